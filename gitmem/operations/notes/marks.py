"""What a result says of a note that is not simply current."""

from typing_extensions import TypedDict

from gitmem.memory.session import Session
from gitmem.search.view import Found


class Marks(TypedDict, total=False):
    superseded: bool
    # The latest corrections. There are none for a handoff whose successor has been closed.
    supersededBy: list[str]
    expired: bool
    expires: str
    handoff: bool
    gitBranch: str


def marks_of(session: Session, note: Found) -> Marks:
    standing, metadata, marks = session.currency().of(note), note.metadata, Marks()
    if standing.superseded:
        marks.update({"superseded": True, "supersededBy": standing.correction_ids})
    if standing.expired:
        marks["expired"] = True
    if metadata.expires:
        marks["expires"] = metadata.expires[:40]
    if metadata.handoff:
        marks["handoff"] = True
        if metadata.git_branch:
            marks["gitBranch"] = metadata.git_branch[:200]
    return marks
