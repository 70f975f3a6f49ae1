"""gitmem's own records, which are not notes.

Each is kept as an entry with a `record` in its header, so it syncs and can be undone. It is its branch's client's word.
"""

from dataclasses import asdict, dataclass
from typing import Any

from gitmem.markdown.entries import derived_id
from gitmem.rules.project_groups import Rename


@dataclass(frozen=True)
class Supersession:
    """A link that is not in the newer note's own metadata: someone else made it, or one of the two has gone."""

    newer: str
    older: str
    # The stored name of the newer note's project, which says where the link holds once that note has gone.
    project: str = ""


@dataclass(frozen=True)
class Closing:
    handoff: str


@dataclass(frozen=True)
class Retirement:
    """A curator has rejected a proposal as untrue, and this note was its source."""

    note: str
    proposal: str


@dataclass(frozen=True)
class Dismissal:
    """A curator has settled an item of tidying. It holds the item's own words, which a purge can find, and no hash."""

    item: str
    # Notes' ids, trusted lines or a path. For an outdated line: its text, the reason, the source and any corrections.
    about: tuple[str, ...]

    @property
    def item_id(self) -> str:
        """The same on every machine. It is shown, and never stored."""
        if self.item != "outdated" or len(self.about) < 3:
            return f"{self.item}-{derived_id(' '.join(self.about))[:12]}"
        text, reason, source, *corrections = self.about
        flag = {"line": 0, "reason": reason, "source": source} | ({"supersededBy": corrections} if corrections else {})
        return f"{self.item}-{derived_id(text, str(flag))[:12]}"


Record = Supersession | Closing | Retirement | Dismissal | Rename


def fields_of(record: Record) -> dict[str, Any]:
    fields = record._asdict() if isinstance(record, Rename) else asdict(record)
    listed = {key: list(value) if isinstance(value, tuple) else value for key, value in fields.items() if value != ""}
    return {"kind": type(record).__name__.lower(), **listed}


def read_record(fields: dict[str, Any]) -> Record | None:
    """None for one that is damaged, or of a kind that this version does not know."""
    match fields:
        case {"kind": "supersession", "newer": str(newer), "older": str(older)}:
            return Supersession(newer, older, str(fields.get("project", "")))
        case {"kind": "closing", "handoff": str(handoff)}:
            return Closing(handoff)
        case {"kind": "retirement", "note": str(note), "proposal": str(proposal)}:
            return Retirement(note, proposal)
        case {"kind": "dismissal", "item": str(item), "about": list(about)}:
            return Dismissal(item, tuple(map(str, about)))
        case {"kind": "rename", "keys": list(keys), "name": str(name)} if keys and name:
            return Rename(tuple(map(str, keys)), name)
    return None


def notes_named_by(record: Record | None) -> list[str]:
    match record:
        case Supersession(newer, older):
            return [newer, older]
        case Closing(note) | Retirement(note):
            return [note]
    return []
