from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.base.errors import Forbidden, Invalid
from gitmem.base.text import is_blank
from gitmem.markdown.edit import Mode
from gitmem.memory.session import Needs, Session
from gitmem.operations.arguments import ANY_CASE, Content, Label, Remark, require_text
from gitmem.operations.files.editing import Editing, base_version, edit_of, warnings_after
from gitmem.operations.operation import tool
from gitmem.operations.paging import add_warnings
from gitmem.operations.proposals import previews
from gitmem.review.deciding import Decider
from gitmem.review.proposal import Proposal
from gitmem.review.replay import OwnEdit, Wording, only_target
from gitmem.rules import paths
from gitmem.rules.access import Rights


class Review(Editing):
    id: Label
    action: Annotated[Literal["accept", "reject", "comment", "withdraw"], ANY_CASE]
    comment: Remark = Field("", description="Your reason. The proposer sees it.")
    content: Content | None = Field(
        None, description="With accept: your wording of the text that it adds, or of its replacement."
    )
    mode: Annotated[Mode, ANY_CASE] = Field(
        "append", description="With accept: store your own edit of today's file instead, as memory_update would."
    )


class Reviewed(TypedDict):
    id: str
    status: str
    commit: str
    # What an acceptance stored.
    diff: NotRequired[str]
    warnings: NotRequired[list[str]]


@tool(
    "POST /proposals/{id}/review", Needs.PROPOSALS, role=Rights.identity, scopes=("review", "propose"), destructive=True
)
def memory_review(session: Session, arguments: Review) -> Reviewed:
    """Decide a proposal after reading it with memory_proposals. Only a curator may accept or reject; anyone may
    comment, or withdraw their own. On a conflict, or to replace a line that it contradicts, accept with `mode`."""
    rights, action, comment = session.rights, arguments.action, arguments.comment
    client = rights.identity()
    rights.require_any_scope(("review",) if action in ("accept", "reject") else ("propose",))
    if action != "accept":
        arguments.refuse("content", "mode", "heading", "old", "base", because="it is for accept; a reason is `comment`")
    proposal, decision = previews.find_proposal(session, arguments.id)
    if action in ("accept", "reject"):
        rights.require_curator()
    elif action == "withdraw" and proposal.client != client and not rights.is_owner:
        raise Forbidden(f"Only {proposal.client} may withdraw this proposal.", "Comment on it instead.")
    if decision:
        raise session.queue.already_decided(proposal.id)
    session.writer.scan(comment=comment)
    if action == "accept":
        return _accept(session, proposal, arguments)
    if action == "comment":
        status, commit = "open", session.queue.comment(session.writer, proposal, require_text(comment, "comment"))
    else:
        verdict: Literal["rejected", "withdrawn"] = "rejected" if action == "reject" else "withdrawn"
        status, commit = verdict, Decider(session.queue, session.writer).close(proposal, verdict, comment)
    session.after_write(paths.DECISIONS)
    return Reviewed(id=proposal.id, status=status, commit=commit)


def _accept(session: Session, proposal: Proposal, arguments: Review) -> Reviewed:
    for path in proposal.targets:
        session.to_write(path)
    if not session.rights.is_owner and (reason := previews.preview(session, proposal).for_owner):
        raise Forbidden(f"You may not accept this proposal. {reason}", "Leave it for the owner, or reject it.")
    wording = _wording(session, proposal, arguments)
    commit = Decider(session.queue, session.writer).accept(proposal, arguments.comment, wording)
    session.after_write(paths.MAIN)
    result = Reviewed(id=proposal.id, status="accepted", commit=commit)
    stored = previews.texts_of(session, session.store.commit(commit).parents[0], commit)
    warnings = warnings_after(session, commit, stored) if stored else ["Main already said this, so nothing changed."]
    add_warnings(result, warnings, previews.diff_of(stored))
    return result


def _wording(session: Session, proposal: Proposal, arguments: Review) -> Wording | None:
    if "mode" in arguments.model_fields_set:
        edit = edit_of(session, arguments, session.locate(only_target(proposal)))
        base = base_version(session, arguments.base, paths.MAIN)
        return OwnEdit(edit, base.commit if base else None)
    arguments.refuse("heading", "old", "base", because="it belongs to your own edit of the file, which needs `mode`")
    if arguments.content is not None and is_blank(arguments.content):
        raise Invalid("The wording is empty.", "Leave `content` out to accept the proposal as it is, or reject it.")
    return arguments.content
