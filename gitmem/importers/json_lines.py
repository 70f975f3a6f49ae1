"""JSON Lines: an entry a line."""

import base64
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, islice
from typing import Any, TextIO

from pydantic import BaseModel, ConfigDict, field_validator

from gitmem.base import limits
from gitmem.base.errors import GitmemError, Invalid
from gitmem.base.text import embedded_json
from gitmem.base.times import iso
from gitmem.currency.records import Record as AnyRecord
from gitmem.currency.records import notes_named_by
from gitmem.importers import knowledge_graph
from gitmem.importers.records import Record, Skipped
from gitmem.markdown.metadata import Metadata
from gitmem.memory.session import Needs, Session
from gitmem.operations.arguments import JsonObject, OptionalLabel, validated
from gitmem.operations.operation import operation
from gitmem.rules.attachments import from_base64
from gitmem.rules.project_groups import Rename
from gitmem.rules.projects import asks_for_one
from gitmem.search.view import Found

# An exported line holds all of its entry's attachments.
_LONGEST_LINE = 512 * limits.MIB


class Line(BaseModel):
    # An unknown key is refused, since `"visibility": "private"` in the wrong place must not be passed over.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    content: str
    client: OptionalLabel = None
    id: OptionalLabel = None
    time: datetime | None = None
    key: OptionalLabel = None
    metadata: JsonObject = None
    updated: datetime | None = None
    # Of one of gitmem's own records.
    record: dict[str, Any] = {}
    # Its project's identity.
    place: dict[str, Any] = {}
    # By file name, in base64.
    attachments: dict[str, str] = {}

    @field_validator("time", "updated", mode="before")
    @classmethod
    def _iso_only(cls, value: Any) -> datetime | None:
        try:
            return datetime.fromisoformat(value.strip().upper()) if value != "" else None
        except (ValueError, AttributeError):
            raise ValueError("is not ISO 8601, such as 2027-01-02T14:00:00Z") from None


def _objects(file: TextIO) -> Iterator[tuple[str, dict[str, Any]] | Skipped]:
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE + 1), ""), 1):
        where = f"line {number}"
        if len(line) > _LONGEST_LINE:
            while line and not line.endswith("\n"):
                line = file.readline(limits.MIB)
            yield Skipped(where, "It is over the limit of 512 MiB for a line.")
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
    objects = _objects(file)
    first = list(islice(objects, 20))
    if any(_is_of_a_transcript(item[1]) for item in first if not isinstance(item, Skipped)):
        raise Invalid(
            "That is the transcript of a conversation, which is not a source of notes.",
            "For what the client has remembered, run `gitmem import claude` or `gitmem import codex`.",
        )
    for item in chain(first, objects):
        if isinstance(item, Skipped):
            yield item
            continue
        where, fields = item
        try:
            if knowledge_graph.is_graph_line(fields):
                yield from knowledge_graph.records(where, fields)
                continue
            line = validated(Line, _lower_cased(fields))
            attached = {name: from_base64(data) for name, data in line.attachments.items()}
            plain = line.model_dump(exclude={"metadata", "attachments"})
            yield Record(where, metadata=Metadata(line.metadata or {}), attachments=attached, **plain)
        except GitmemError as error:
            yield Skipped(where, error.message)


def _is_of_a_transcript(fields: dict[str, Any]) -> bool:
    """As Claude Code, Codex or OpenClaw write one."""
    return "type" in fields and not fields.keys().isdisjoint({"sessionId", "parentUuid", "parentId", "payload"})


def _lower_cased(fields: dict[str, Any]) -> dict[str, Any]:
    lowered = {key.strip().lower(): value for key, value in fields.items()}
    if len(lowered) < len(fields):
        raise Invalid("A key is there twice, in different letter cases.", "Remove one.")
    return lowered


@operation(Needs.DISK)
def export(session: Session, project: str | None) -> list[str]:
    """A line for each entry that the caller may read, oldest first. A project's export has no private ones."""
    notes = session.view().entries()
    if asks_for_one(project):
        notes = iter(_of_project(session, session.known_projects().existing(project)))
    return [embedded_json(line) + "\n" for line in _exported(session, notes)]


def _of_project(session: Session, project: str) -> list[Found]:
    """Its notes, and then the records about them or about its name."""
    view, known = session.view(), session.known_projects()
    notes = [each for each in view.entries_of_projects(known.spellings(project) or [""]) if not each.location.private]
    ids, keys = {each.entry_id for each in notes}, set(known.keys_of(project))

    def is_about_them(record: AnyRecord | None) -> bool:
        return not (
            keys.isdisjoint(record.keys) if isinstance(record, Rename) else ids.isdisjoint(notes_named_by(record))
        )

    return notes + [each for each in view.records() if not each.location.private and is_about_them(each.record)]


def _exported(session: Session, notes: Iterable[Found]) -> Iterator[dict[str, Any]]:
    for found in notes:
        entry, location = found.entry, found.location
        assert entry
        # The branch has the last word, whatever a hand edit did to the metadata.
        hidden = {"visibility": "private"} if location.private and not entry.metadata.is_private else {}
        line = {"id": entry.id, "client": location.client, "time": iso(entry.time), "content": entry.content}
        files = session.snapshot.branch(location.branch).files(location.attachments_of(entry.id)).items()
        attached = {
            path.rpartition("/")[2]: base64.b64encode(session.store.read_blob(blob)).decode() for path, blob in files
        }
        extras = {
            "key": entry.key,
            "metadata": entry.metadata | hidden,
            "updated": entry.updated and iso(entry.updated),
            "place": entry.place,
            "record": entry.record,
            "attachments": attached,
        }
        yield line | {name: value for name, value in extras.items() if value}
