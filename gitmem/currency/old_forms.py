"""What 0.1.0 and 0.2.0 stored, in today's terms.

It is read as it stands and never rewritten, so every machine reads it alike, whenever it arrives.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from gitmem.currency.records import Closing, Record, read_record
from gitmem.markdown.entries import Entry
from gitmem.markdown.metadata import names
from gitmem.rules.branches import EXTERNAL
from gitmem.rules.identity import name_key, spelled
from gitmem.rules.project_groups import Rename

# Dismissals were stored by the items' ids, which are hashes of their text.
_HASHED_DISMISSALS = re.compile(r'"dismissesItems": ?"([^"]*)"')
# The web page closed a handoff with a note of just these words.
_CLOSING_NOTE = "This handoff is closed."
OWN_KEYS = ("dismissesItems", "alsoSupersedes")


def record_in(entry: Entry) -> Record | None:
    about = entry.metadata
    if entry.record or entry.place:
        return read_record(entry.record)
    if old := _text(entry, "renamedFrom"):
        return Rename((name_key(spelled(old)), name_key(about.project)), about.project) if about.project else None
    return Closing(about.supersedes[0]) if entry.content == _CLOSING_NOTE and len(about.supersedes) == 1 else None


def is_record(entry: Entry) -> bool:
    return bool(entry.record or record_in(entry) or dismissed_by(entry))


def dismissed_by(entry: Entry) -> list[str]:
    return _text(entry, "dismissesItems").split()


def hashed_dismissals(text: str) -> list[str]:
    return [each for ids in _HASHED_DISMISSALS.findall(text) for each in ids.split() if not each.startswith("purged-")]


def copied_links(entry: Entry) -> list[str]:
    """What a note's own targets had superseded. These count only where one of those targets has been deleted."""
    return names(entry.metadata.get("alsoSupersedes"))


def handoff_queue(entry: Entry) -> str | None:
    """For a handoff from when each closed the one before it: the project that it was then in."""
    if not entry.metadata.handoff:
        return None
    return entry.metadata.project if not entry.place else next(iter(names(entry.place.get("queue"))), None)


class OldHandoff(NamedTuple):
    id: str
    queue: str
    git_branch: str
    writer: str
    is_private: bool


def taken_over(handoffs: Iterable[OldHandoff], renames: Iterable[Rename], old_names: Iterable[str]) -> dict[str, str]:
    """For each that a later one closed, the id of the last. They come oldest first.

    It took one in the same project and on the same git branch; but no external client's closed another's, and no
    private one closes a shared one.
    """
    today = {key.removeprefix(name_key("")): rename.name for rename in renames for key in rename.keys}
    long_names = {name: today.get(name, name) for name in (*old_names, *today) if "/" in name}

    def project(name: str) -> str:
        name = today.get(name, name)
        longer = {new for old, new in long_names.items() if old.endswith(f"/{name}")}
        return longer.pop() if len(longer) == 1 else name

    closed: dict[str, str] = {}
    # By project and branch, the last of each writer's, shared and private.
    last: dict[tuple[str, str], dict[tuple[str, bool], str]] = {}
    for each in reversed(list(handoffs)):
        later = last.setdefault((project(each.queue), each.git_branch), {})
        for (writer, is_private), its_id in later.items():
            if (writer == each.writer or not writer.startswith(EXTERNAL)) and (each.is_private or not is_private):
                closed.setdefault(each.id, its_id)
        later.setdefault((each.writer, each.is_private), each.id)
    return closed


def _text(entry: Entry, key: str) -> str:
    value = entry.metadata.get(key)
    return value if isinstance(value, str) else ""
