"""gitmem's own records. Each is kept as an entry with a `record` in its header, so it syncs and can be undone."""

import re
from dataclasses import dataclass
from typing import Any

from gitmem.markdown.entries import derived_id

# How 0.2.0 stored dismissals: by the items' ids, which are hashes of their text.
_HASHED_DISMISSALS = re.compile(r'"dismissesItems": ?"([^"]*)"')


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

    def fields(self) -> dict[str, Any]:
        return {"kind": "dismissal", "item": self.item, "about": list(self.about)}


def read_record(fields: dict[str, Any]) -> Dismissal | None:
    """None for one that is damaged, or of a kind that this version does not know."""
    match fields:
        case {"kind": "dismissal", "item": str(item), "about": list(about)}:
            return Dismissal(item, tuple(map(str, about)))
    return None


def hashed_dismissals(text: str) -> list[str]:
    return [each for ids in _HASHED_DISMISSALS.findall(text) for each in ids.split() if not each.startswith("purged-")]
