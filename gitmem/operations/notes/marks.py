"""What a result says of a note that is not simply current."""

from typing_extensions import TypedDict

from gitmem.memory.session import Session
from gitmem.search.view import Found


class Marks(TypedDict, total=False):
    superseded: bool
    # The latest corrections or, for a handoff, the notes that closed it.
    supersededBy: list[str]
    expired: bool
    expires: str
    handoff: bool
    closed: bool
    gitBranch: str
    # The rejected proposal that it was a source of; and whether the curator called it untrue.
    rejected: str
    retired: bool


def marks_of(session: Session, note: Found) -> Marks:
    verdict, metadata, marks = session.currency().of(note), note.metadata, Marks()
    if verdict.corrections:
        marks.update({"superseded": True, "supersededBy": verdict.correction_ids})
    if verdict.is_expired:
        marks["expired"] = True
    if metadata.expires:
        marks["expires"] = metadata.expires[:40]
    if metadata.handoff:
        marks["handoff"] = True
    if verdict.is_closed:
        marks["closed"] = True
    if branch := git_branch_of(note):
        marks["gitBranch"] = branch
    if verdict.rejected_in:
        marks["rejected"] = verdict.rejected_in
    if verdict.is_retired:
        marks["retired"] = True
    return marks


def git_branch_of(note: Found) -> str:
    """A handoff's, or the side branch that any other note was written on."""
    return (note.metadata.git_branch if note.metadata.handoff else note.entry.side_branch if note.entry else "")[:200]
