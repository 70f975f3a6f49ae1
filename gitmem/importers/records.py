"""What every importer yields: entries to store, and things that it had to skip."""

from dataclasses import dataclass, field
from datetime import datetime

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


@dataclass(frozen=True)
class Skipped:
    where: str
    reason: str
