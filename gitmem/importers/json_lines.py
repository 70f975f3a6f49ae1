"""JSON Lines: an entry a line."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any, TextIO

from pydantic import BaseModel, ConfigDict, field_validator

from gitmem import limits
from gitmem.errors import GitmemError, Invalid
from gitmem.importers.records import Record, Skipped
from gitmem.memory import Session
from gitmem.metadata import is_private
from gitmem.operations.base import Metadata, OptionalLabel, validated
from gitmem.times import iso


class Line(BaseModel):
    # An unknown key is refused, since `"visibility": "private"` in the wrong place must not be passed over.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    content: str
    client: OptionalLabel = None
    id: OptionalLabel = None
    time: datetime | None = None
    key: OptionalLabel = None
    metadata: Metadata = None

    @field_validator("time", mode="before")
    @classmethod
    def _iso_only(cls, value: Any) -> datetime | None:
        try:
            return datetime.fromisoformat(value.strip().upper()) if value != "" else None
        except (ValueError, AttributeError):
            raise ValueError("is not ISO 8601, such as 2027-01-02T14:00:00Z") from None


def objects(file: TextIO) -> Iterator[tuple[str, dict[str, Any]] | Skipped]:
    for number, line in enumerate(iter(lambda: file.readline(limits.REQUEST.most + 1), ""), 1):
        where = f"line {number}"
        if len(line) > limits.REQUEST.most:
            while line and not line.endswith("\n"):
                line = file.readline(limits.MIB)
            yield Skipped(where, limits.REQUEST.refusal("It").message)
        elif line := line.strip().lstrip("\ufeff"):
            try:
                value = json.loads(line)
            except (ValueError, RecursionError):
                value = None
            if isinstance(value, dict):
                yield where, value
            else:
                yield Skipped(where, "It is not one JSON object in UTF-8, on one line.")


def read(file: TextIO) -> Iterator[Record | Skipped]:
    for item in objects(file):
        if isinstance(item, Skipped):
            yield item
            continue
        where, fields = item
        try:
            line = validated(Line, _lower_cased(fields))
        except GitmemError as error:
            yield Skipped(where, error.message)
        else:
            yield Record(where, line.content, line.client, line.id, line.time, line.key, line.metadata or {})


def _lower_cased(fields: dict[str, Any]) -> dict[str, Any]:
    lowered = {key.strip().lower(): value for key, value in fields.items()}
    if len(lowered) < len(fields):
        raise Invalid("A key is there twice, in different letter cases.", "Remove one.")
    return lowered


def export(session: Session) -> Iterator[dict[str, Any]]:
    """Every entry that the caller may read, oldest first."""
    with session.view() as view:
        for found in view.passages("p.entry NOTNULL", order="p.time, p.id"):
            entry, location = found.entry, found.location
            assert entry
            # The branch has the last word, whatever a hand edit did to the metadata.
            hidden = {"visibility": "private"} if location.private and not is_private(entry.metadata) else {}
            line = {"id": entry.id, "client": location.client, "time": iso(entry.time), "content": entry.content}
            extras = {"key": entry.key, "metadata": entry.metadata | hidden}
            yield line | {name: value for name, value in extras.items() if value}
