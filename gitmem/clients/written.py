"""What `connect` has put into clients' settings, so that it changes and removes only that."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from gitmem.base import file_io
from gitmem.base.errors import Invalid
from gitmem.base.text import fingerprint
from gitmem.rules.store_places import absolute


@dataclass
class Written:
    """Of one settings file, or one file that gitmem installs whole."""

    # The allow rules that were not there before.
    rules: list[str] = field(default_factory=list)
    # The lists and tables that were there already, though empty, by their dotted keys.
    were_empty: list[str] = field(default_factory=list)
    # Empty groups of hooks that only keep a later one's place, as EVENT:PLACE.
    gaps: list[str] = field(default_factory=list)
    # A fingerprint of a whole file.
    content: str = ""

    @staticmethod
    def load(file: Path) -> "Written | None":
        try:
            return TypeAdapter(Written).validate_json(_record_of(file).read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            raise Invalid(f"{_record_of(file)} is damaged.", "Delete it, and run this again.") from None

    def save(self, file: Path) -> None:
        file_io.keep_written(_record_of(file), json.dumps(asdict(self)).encode())

    def note_empty(self, settings: Any, prefix: str = "") -> None:
        for key, value in settings.items():
            if value in ({}, []) and prefix + key not in self.were_empty:
                self.were_empty.append(prefix + key)
            elif key in ("hooks", "permissions") and isinstance(value, dict):
                self.note_empty(value, f"{key}.")

    def drop_if_emptied(self, settings: dict[str, Any], table: str, key: str) -> None:
        if not settings[table][key] and f"{table}.{key}" not in self.were_empty:
            del settings[table][key]
        if not settings[table] and table not in self.were_empty:
            del settings[table]


def _record_of(file: Path) -> Path:
    return absolute("~/.config/gitmem/connected") / f"{fingerprint(ascii(str(file.resolve())))}.json"
