from dataclasses import replace

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.base.errors import Invalid
from gitmem.memory.session import Needs, Session
from gitmem.operations import paging
from gitmem.operations.arguments import Label, Remark, require_text
from gitmem.operations.files.editing import Editing, Sources, base_version, checked_sources, edit_of
from gitmem.operations.operation import tool
from gitmem.operations.proposals.previews import preview
from gitmem.review.proposal import operation_trailer, proposal_message
from gitmem.rules import paths
from gitmem.rules.access import Rights
from gitmem.rules.branches import MAIN
from gitmem.store.trees import blob_id
from gitmem.store.writing import edited


class Propose(Editing):
    target: Label = Field(
        description="`project` if about this repository, MEMORY.md if true everywhere, or wiki/syntheses/<slug>.md."
    )
    rationale: Remark = Field(description="Why this is true and lasting. The curator reads it.")
    sources: Sources = Field(None, description="Ids of notes that support it.")


class Proposed(TypedDict):
    id: str
    ref: str
    status: str
    diff: str
    git: str
    warnings: list[str]


@tool("POST /proposals", Needs.PROPOSALS, role=Rights.require_proposer, creates=True, scopes=("propose",))
def memory_propose_update(session: Session, arguments: Propose) -> Proposed:
    """Ask the curator to change trusted memory, which every agent loads. Propose only durable, checked facts; use
    memory_append for the rest. Nothing changes until it is accepted; memory_status shows the decision."""
    rationale = require_text(arguments.rationale, "rationale")
    path = session.path(arguments.target)
    if not paths.is_protected(path):
        raise Invalid(
            f"{path} is not trusted memory, so it takes no proposals.",
            "Propose to MEMORY.md or wiki/syntheses/. Write your own files with memory_append or memory_update.",
        )
    session.writer.scan(rationale=rationale)
    sources = checked_sources(session, arguments.sources)
    location = session.locate(path)
    edit, main = edit_of(session, arguments, location), session.snapshot.branch(MAIN)
    text = edited(edit, location, main, base_version(session, arguments.base, MAIN))
    if text == main.text(location.path):
        raise Invalid(f"{location.path} already says that, so there is nothing to propose.", "No action is needed.")

    # Two proposals are the same if they would do the same to any main, whenever they were made.
    same_anywhere = replace(edit, time="", content=edit.content.strip() if edit.mode == "append" else edit.content)
    key = f"{location.path} {operation_trailer(same_anywhere)} {blob_id(same_anywhere.content.encode())}"
    here = session.known_projects().here
    about = proposal_message(edit, rationale, sources)._replace(project=here.name, place=here.encode())
    proposal = session.queue.propose(session.writer, main, location.path, text, about, key)
    assert proposal
    session.after_write(proposal.branch)
    seen = preview(session, proposal)
    result = Proposed(
        id=proposal.id,
        ref=f"refs/heads/{proposal.branch}",
        status="open",
        diff="",
        git=session.store.git.diff_command(proposal.branch),
        warnings=seen.warnings,
    )
    result["diff"] = paging.shortened(seen.diff, paging.room_beside(result))
    return result
