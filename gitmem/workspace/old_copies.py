"""Knowing an old copy of a file, such as `git stash` or a restored folder leaves. Only evidence makes it one."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gitmem.base.text import is_blank
from gitmem.rules.paths import Location
from gitmem.store.work_trees import was_checked_out_at
from gitmem.workspace.revisions import FileHistory


class Timing(NamedTuple):
    """When a file changed, and what to compare that with. The times are in nanoseconds."""

    file: Path
    # For a file that is missing, when its folder did.
    changed: int
    # When gitmem last wrote it, and when the store was cloned here. 0 is never, or not known.
    written: int
    cloned: int


@dataclass(frozen=True)
class Sighting:
    """A file that differs from what it last held. None is no file."""

    location: Location
    # What it last held on disk, what its branch holds, and what is on disk now.
    base: str | None
    head: str | None
    disk: str | None
    history: FileHistory
    # None for a save that raced with gitmem's own write, whose time proves nothing.
    timing: Timing | None
    # It is a file syncer's copy of the file.
    is_spare: bool = False

    @property
    def is_gone(self) -> bool:
        return is_blank(self.disk or "") and not is_blank(self.head or "")

    @cached_property
    def is_earlier_version(self) -> bool:
        return self.disk is None or self.history.had_earlier(self.disk)

    @cached_property
    def why_old(self) -> str | None:
        """The evidence that it is an old copy, if there is any."""
        if self.is_spare:
            return "a file syncer had set it aside"
        if not (timing := self.timing) or not self.history.revisions or self.disk == self.head:
            return None
        if self.base is None and self.disk is not None and timing.changed <= timing.cloned:
            return "it was there before the clone"
        if not self.is_earlier_version:
            return None
        if self.disk is not None and timing.changed < (timing.written or self.history.last_written_by_tool):
            return "it is older than gitmem's last write"
        return "your own git checked it out" if was_checked_out_at(timing.file, timing.changed) else None
