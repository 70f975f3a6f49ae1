"""What every importer yields: entries to store, and things that it had to skip."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from gitmem.markdown.metadata import Metadata


@dataclass(frozen=True)
class Record:
    # For messages, such as "line 12".
    where: str
    content: str
    client: str | None = None
    id: str | None = None
    # Without an offset, it is in the user's time zone.
    time: datetime | None = None
    key: str | None = None
    metadata: Metadata = field(default_factory=Metadata)
    # By file name.
    attachments: dict[str, bytes] = field(default_factory=dict)
    updated: datetime | None = None
    # As in Entry.
    record: dict[str, Any] = field(default_factory=dict)
    # As in Entry. A folder on this machine may lack the machine's mark.
    place: dict[str, Any] = field(default_factory=dict)
    # What the person should know, though the record is taken.
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Skipped:
    where: str
    reason: str


@dataclass(frozen=True)
class Source:
    items: Iterable[Record | Skipped]
    # For a progress bar: the whole amount, if known; and the amount done, given how many items have been taken.
    total: int | None
    done: Callable[[int], int] = lambda taken: taken
    warnings: Sequence[str] = ()
    # Whether a note that was deleted in gitmem comes back. It does from an export, which may be there to restore it.
    restores: bool = False
    # Whether all the files of one folder are about one project, so that a new one can join the others.
    is_one_project: bool = True
