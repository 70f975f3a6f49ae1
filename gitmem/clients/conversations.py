"""What the hooks remember between one event and the next, and when each client last ran. It holds nobody's text."""

import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from gitmem.base.text import fingerprint
from gitmem.rules.store_places import Places, is_store

# Set for a server that `connect` itself starts, which is no sign that the client does.
TRIAL_VARIABLE = "GITMEM_TRIAL"
_KEPT_SECONDS = 30 * 86400


@dataclass
class Conversation:
    # A hash of the client and its own id for the conversation.
    name: str
    # What the model has been given, as prompt_context names it; and a hash of the last text at a start.
    offered: list[str] = field(default_factory=list)
    start_text: str = ""
    # Since the start, the last note or the last reminder: that time, and the prompts.
    since: float = field(default_factory=time.time)
    prompts: int = 0
    reminders: int = 0
    # How many the person was last told of.
    proposals: int = 0
    # A hash of its captured note.
    captured: str = ""

    @staticmethod
    def load(places: Places, client: str | None, session_id: str) -> "Conversation":
        name = fingerprint(f"{client} {session_id}")
        with suppress(OSError, ValueError, TypeError):
            if session_id:
                return Conversation(**json.loads((_folder(places) / name).read_bytes()))
        return Conversation(name if session_id else "")

    def save(self, places: Places) -> None:
        """It is only a cache, so it is not synced to the disk."""
        if self.name:
            with suppress(OSError):
                (_made_folder(places) / self.name).write_text(json.dumps(asdict(self)))


def forget_old(places: Places) -> None:
    with suppress(OSError):
        for file in _folder(places).iterdir():
            if "." not in file.name and file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()


def note_run(places: Places, client: str, part: str, *, at: float | None = None) -> None:
    with suppress(OSError):
        if is_store(places.store):
            (mark := _made_folder(places) / f"{fingerprint(client)}.{part}").touch()
            os.utime(mark, (at, at) if at else None)


def last_run(places: Places, client: str, part: str) -> float | None:
    try:
        return (_folder(places) / f"{fingerprint(client)}.{part}").stat().st_mtime
    except FileNotFoundError:
        return None


def _folder(places: Places) -> Path:
    return places.store / "cache/conversations"


def _made_folder(places: Places) -> Path:
    """It never makes the store's own folder, which may be on a disk that is not mounted."""
    for folder in (_folder(places).parent, _folder(places)):
        folder.mkdir(mode=0o700, exist_ok=True)
    return _folder(places)
