from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from gitmem import paths
from gitmem.errors import Forbidden, Invalid
from gitmem.operations import previews
from gitmem.operations.base import ANY_CASE, Arguments, Content, Label, Operation, Remark, require_text
from gitmem.operations.editing import size_warnings
from gitmem.review.deciding import Decider
from gitmem.review.proposal import Proposal
from gitmem.session import Session


class Review(Arguments):
    id: Label
    action: Annotated[Literal["accept", "reject", "comment", "withdraw"], ANY_CASE]
    comment: Remark = Field("", description="Your reason. The proposer sees it.")
    content: Content | None = Field(None, description="With accept: your own wording, in place of the proposal's.")


class Reviewed(TypedDict):
    id: str
    status: str
    commit: str
    warnings: NotRequired[list[str]]


def review(session: Session, arguments: Review) -> Reviewed:
    rights, action, comment = session.rights, arguments.action, arguments.comment
    client = rights.identity()
    rights.require_any_scope(("review",) if action in ("accept", "reject") else ("propose",))
    wording = arguments.content if arguments.content and arguments.content.strip() else None
    if wording and action != "accept":
        raise Invalid("`content` is the wording to accept with.", "Put a remark or a reason in `comment`.")
    proposal, decision = previews.find_proposal(session, arguments.id)
    if action in ("accept", "reject"):
        rights.require_curator()
    elif action == "withdraw" and proposal.client != client and not rights.is_owner:
        raise Forbidden(f"Only {proposal.client} may withdraw this proposal.", "Comment on it instead.")
    if decision:
        raise session.queue.already_decided(proposal.id)
    session.writer.scan(comment=comment)
    if action == "accept":
        return _accept(session, proposal, comment, wording)
    if action == "comment":
        status, commit = "open", session.queue.comment(session.writer, proposal, require_text(comment, "comment"))
    else:
        verdict: Literal["rejected", "withdrawn"] = "rejected" if action == "reject" else "withdrawn"
        status, commit = verdict, Decider(session.queue, session.writer).close(proposal, verdict, comment)
    session.after_write(paths.DECISIONS)
    return Reviewed(id=proposal.id, status=status, commit=commit)


def _accept(session: Session, proposal: Proposal, comment: str, wording: str | None) -> Reviewed:
    for path in proposal.targets:
        session.to_write(path)
    if not session.rights.is_owner and (reason := previews.preview(session, proposal).for_owner):
        raise Forbidden(f"You may not accept this proposal. {reason}", "Leave it for the owner, or reject it.")
    commit = Decider(session.queue, session.writer).accept(proposal, comment, wording)
    session.after_write(paths.MAIN)
    result = Reviewed(id=proposal.id, status="accepted", commit=commit)
    if paths.MEMORY_FILE in proposal.targets and (
        warnings := size_warnings(paths.MEMORY_FILE, session.store.version(commit).text(paths.MEMORY_FILE), "has")
    ):
        result["warnings"] = warnings
    return result


OPERATION = Operation(
    "memory_review",
    "Decide a proposal after reading it with memory_proposals. Only a curator may accept or reject; anyone may "
    "comment, or withdraw their own. On a conflict, accept with `content`, or reject.",
    Review,
    Reviewed,
    review,
    scopes=("review", "propose"),
    route="POST /proposals/{id}/review",
    destructive=True,
)
