from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.base.errors import Forbidden, GitmemError, Invalid
from gitmem.base.text import is_blank, one_line, to_json
from gitmem.currency.records import Retirement
from gitmem.markdown.edit import Mode
from gitmem.memory.session import Needs, Session
from gitmem.operations import paging
from gitmem.operations.arguments import ANY_CASE, Content, OneOrMore, OptionalLabel, Remark, for_curators, require_text
from gitmem.operations.files.editing import Editing, Heading, base_version, edit_of, warnings_after
from gitmem.operations.operation import tool
from gitmem.operations.paging import add_warnings
from gitmem.operations.proposals import previews
from gitmem.review.deciding import Decider
from gitmem.review.proposal import Proposal
from gitmem.review.replay import OwnEdit, Wording, only_target, recorded_edit
from gitmem.rules import projects
from gitmem.rules.access import Rights
from gitmem.rules.branches import DECISIONS, MAIN, OWNER
from gitmem.rules.paths import Location


class Review(Editing):
    id: OneOrMore
    action: Annotated[Literal["accept", "reject", "comment", "withdraw"], ANY_CASE]
    comment: Remark = Field("", description="Your reason. The proposer sees it.")
    untrue: bool = for_curators(
        "With reject: it is false, so retire the proposer's notes that it rests on.", default=False
    )
    content: Content | None = for_curators("With accept: your wording of the text that it adds, or of its replacement.")
    mode: Annotated[Mode, ANY_CASE] = for_curators(
        "With accept, on a conflict or to replace a line that it contradicts: your own edit, as in memory_update.",
        default="append",
    )
    target: OptionalLabel = for_curators("With accept: store it in MEMORY.md, or on its `project`'s page, instead.")
    heading: Heading = for_curators("The section, with `mode` or `target`.")
    old: Content | None = for_curators("Text that occurs once.")
    base: OptionalLabel = for_curators("`commit` from memory_get.")


class Reviewed(TypedDict):
    id: str
    status: str
    commit: str
    # What an acceptance stored.
    diff: NotRequired[str]
    # The ids of the notes that `untrue` took out of search.
    retired: NotRequired[list[str]]
    warnings: NotRequired[list[str]]


class Refused(TypedDict):
    id: str
    code: str
    message: str


class ReviewedSeveral(TypedDict):
    results: list[Reviewed]
    # These stay as they were.
    failed: list[Refused]


@tool(
    "POST /proposals/{id}/review", Needs.PROPOSALS, role=Rights.identity, scopes=("review", "propose"), destructive=True
)
def memory_review(session: Session, arguments: Review) -> Reviewed | ReviewedSeveral:
    """Comment on proposals, or withdraw your own. Only a curator may accept or reject, after reading them."""
    rights, action = session.rights, arguments.action
    rights.require_any_scope(("review",) if action in ("accept", "reject") else ("propose",))
    if action != "accept":
        arguments.refuse(
            "content", "mode", "target", "heading", "old", "base", because="it is for accept; a reason is `comment`"
        )
    if arguments.untrue and action != "reject":
        raise Invalid("`untrue` goes with a rejection.", "Set `action` to reject, or leave it out.")
    if isinstance(arguments.id, str):
        return _review(session, arguments.id, arguments)
    ids = list(dict.fromkeys(map(str.strip, arguments.id)))
    if len(ids) > 1:
        arguments.refuse("content", "mode", "old", "base", because="one wording cannot stand for several proposals")
    return _review_each(session, ids, arguments)


def _review_each(session: Session, ids: list[str], arguments: Review) -> ReviewedSeveral:
    """One failure does not stop the rest."""
    result = ReviewedSeveral(results=[], failed=[])
    errors = []
    for proposal_id in ids:
        try:
            result["results"].append(_review(session, proposal_id, arguments))
        except GitmemError as error:
            errors.append(error)
            result["failed"].append(
                Refused(id=one_line(proposal_id, 64), code=error.code, message=one_line(error.message, 120))
            )
    if not result["results"]:
        raise errors[0]
    for each in result["results"][:-1]:  # only the last one's warnings of a file's size still hold
        each.pop("warnings", None)
    diffs = {each["id"]: each.pop("diff") for each in result["results"] if "diff" in each}
    room = paging.even_share(
        [len(to_json(diff)) for diff in diffs.values()], paging.room_beside(result) - 12 * len(diffs)
    )
    for each in result["results"]:
        if each["id"] in diffs and room > 1:
            each["diff"] = paging.shortened(diffs[each["id"]], room)
    return result


def _review(session: Session, proposal_id: str, arguments: Review) -> Reviewed:
    rights, action, comment = session.rights, arguments.action, arguments.comment
    client = rights.identity()
    proposal, decision = previews.find_proposal(session, proposal_id)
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
    session.after_write(DECISIONS)
    result = Reviewed(id=proposal.id, status=status, commit=commit)
    if arguments.untrue:
        _retire_sources(session, proposal, result)
    return result


def _retire_sources(session: Session, proposal: Proposal, result: Reviewed) -> None:
    """Only those that the proposer wrote, or citing a note would be a way to have it removed."""
    notes = list(filter(None, map(session.view().entry, proposal.sources)))
    may_go = proposal.client != OWNER or session.rights.is_owner
    retired = [each.entry_id for each in notes if may_go and each.location.client == proposal.client]
    if retired:
        session.add_records([Retirement(each, proposal.id) for each in retired], f"Retire the sources of {proposal.id}")
    result["retired"] = retired
    if left := [each.entry_id for each in notes if each.entry_id not in retired]:
        add_warnings(result, [f"Its sources {', '.join(left[:10])} stay, as another's word. Correct them if need be."])


def _accept(session: Session, proposal: Proposal, arguments: Review) -> Reviewed:
    for path in proposal.targets:
        session.to_write(path)
    if not session.rights.is_owner and (reason := previews.preview(session, proposal).for_owner):
        raise Forbidden(f"You may not accept this proposal. {reason}", "Leave it for the owner, or reject it.")
    wording = _wording(session, proposal, arguments)
    commit = Decider(session.queue, session.writer).accept(proposal, arguments.comment, wording)
    session.after_write(MAIN)
    result = Reviewed(id=proposal.id, status="accepted", commit=commit)
    stored = previews.texts_of(session, session.store.commit(commit).parents[0], commit)
    warnings = warnings_after(session, commit, stored) if stored else ["Main already said this, so nothing changed."]
    add_warnings(result, warnings, previews.diff_of(stored))
    return result


def _wording(session: Session, proposal: Proposal, arguments: Review) -> Wording | None:
    elsewhere = _other_file(session, proposal, arguments.target) if arguments.target else None
    if elsewhere and "mode" not in arguments.model_fields_set:
        arguments = _as_own_append(session, proposal, arguments)
    if "mode" in arguments.model_fields_set:
        if arguments.mode == "delete" and not arguments.heading and proposal.mode != "delete":
            raise Invalid(
                f"That would delete all of {proposal.target}, which the proposal does not ask for.",
                "To turn the proposal down, reject it. To delete the file, use memory_update.",
            )
        edit = edit_of(session, arguments, elsewhere or session.locate(only_target(proposal)))
        base = base_version(session, arguments.base, MAIN)
        return OwnEdit(edit, base.commit if base else None, elsewhere.path if elsewhere else None)
    arguments.refuse("heading", "old", "base", because="it belongs to your own edit of the file, which needs `mode`")
    if arguments.content is not None and is_blank(arguments.content):
        raise Invalid("The wording is empty.", "Give the words to store, or accept or reject the proposal as it is.")
    return arguments.content


def _other_file(session: Session, proposal: Proposal, target: str) -> Location | None:
    """Where a curator sends a proposal. None if it goes there anyway."""
    if target.strip().lower() == projects.THIS_PAGE:
        if not (stored := previews.project_of(session, proposal)):  # the curator's own project would be a guess
            path = projects.page_of("acme/billing-api")
            raise Invalid(
                "This proposal was not made in a project.", f"Give the page's path as `target`, such as {path}."
            )
        target = session.page_of(session.known_projects().label_of(stored))
    if not (location := session.to_write(target)).curated:
        raise Invalid(
            f"{location.path} is not trusted memory.", "Give MEMORY.md, `project`, or a page in wiki/syntheses/."
        )
    return None if location.path == session.locate(only_target(proposal)).path else location


def _as_own_append(session: Session, proposal: Proposal, arguments: Review) -> Review:
    """The arguments that add a proposal's text, or the curator's wording of it, to another file."""
    [(path, texts)] = previews.as_proposed(session, proposal).items()
    edit = recorded_edit(proposal, Location(path, MAIN), *texts)
    if not edit or edit.mode != "append":
        raise Invalid(
            f"This proposal does more than add text to {path}, so it cannot be sent elsewhere as it is.",
            "Give your own edit of the other file, with `mode` and `content`.",
        )
    content = edit.content if arguments.content is None else arguments.content
    return arguments.model_copy(
        update={"mode": "append", "content": content, "heading": arguments.heading or edit.heading}
    )
