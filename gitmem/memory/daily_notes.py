"""Filing entries in a client's daily notes."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo
from itertools import count

from gitmem.base import limits
from gitmem.markdown import entries
from gitmem.store.repository import Version


class DailyNotes:
    """The notes of one branch at one version, as entries are added to them."""

    def __init__(self, version: Version, folder: str, workspace: Version, zone: tzinfo | None) -> None:
        self._version = version
        self._folder = folder
        self._workspace = workspace
        self._zone = zone
        self._open: dict[str, int] = {}
        self._notes: dict[str, bytearray] = {}

    def add(self, entry: entries.Entry) -> str:
        """Returns the path that it went to."""
        local = entry.time.astimezone(self._zone)
        day = local.date().isoformat()
        path = self.open_path(day)
        note = self._note(path)
        note += entries.addition(note, day, replace(entry, clock=f"{local:%H:%M}"))
        return path

    def open_path(self, day: str) -> str:
        """A long day goes on in a new file, so that its last write costs the same as its first."""
        for part in count(self._open.get(day, 1)):
            path = self._path(day, part)
            full = self._version.blob(self._path(day, part + 1)) or len(self._note(path)) >= limits.DAILY_NOTE_BYTES
            if not full and not self._workspace.blob(path):
                self._open[day] = part
                return path
        raise AssertionError

    def files(self, changed: Sequence[str]) -> dict[str, bytes | None]:
        return {path: bytes(self._notes[path]) for path in dict.fromkeys(changed)}

    def _path(self, day: str, part: int) -> str:
        return f"{self._folder}{day}{f'-{part}' if part > 1 else ''}.md"

    def _note(self, path: str) -> bytearray:
        if path not in self._notes:
            self._notes[path] = bytearray(self._version.read(path) or b"")
        return self._notes[path]
