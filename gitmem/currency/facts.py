"""What a verdict is made from."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple


class Note(NamedTuple):
    id: str
    writer: str
    time: datetime
    # As it is stored. Empty for a global note.
    project: str = ""
    # Empty for one that was written on the default git branch.
    side_branch: str = ""
    is_handoff: bool = False
    is_archived: bool = False
    expires: str = ""
    # Tells apart two notes that have one id, and orders those of one instant.
    number: int = 0


class Link(NamedTuple):
    """Someone's word that a newer note supersedes this one."""

    newer_id: str
    # None if it has been deleted. Then the link counts only through what superseded it in turn.
    newer: Note | None
    # Empty if that is not known.
    by: str
    # The stored name of the newer note's project.
    project: str


class Said(NamedTuple):
    """All that has been said of one note, as far as the reader may know."""

    links: Sequence[Link] = ()
    is_closed: bool = False
    # Who has called it untrue, and the proposal that it was the source of.
    retired_by: Sequence[str] = ()
    rejected_in: str = ""


@dataclass(frozen=True)
class Reader:
    """Where and when a note is read."""

    now: datetime
    # With the owner.
    curators: Collection[str]
    # Whether text that is stored under a name is given where the reader is.
    is_here: Callable[[str], bool]
    # Whether text that is stored under the first name is given in the project of the second.
    is_within: Callable[[str, str], bool]
    git_branch: str = ""
