"""Entries in a daily note. Content is a block quote, so none of it can forge an entry or swallow the next.

## 14:03
<!-- gitmem:entry {"id":"5f0c…","time":"2027-01-02T14:03:22+08:00"} -->
> The queue listens on port 5672.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from gitmem.base.errors import Invalid
from gitmem.base.text import check_storable, embedded_json
from gitmem.base.times import iso
from gitmem.markdown.blocks import outline
from gitmem.markdown.lines import line_end, split_lines
from gitmem.markdown.metadata import Metadata
from gitmem.rules.branches import Branch
from gitmem.rules.identity import Identity

ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_MARK = "<!-- gitmem:entry "
_ENTRY = re.compile(
    r"^(?:\r?\n)?(?:## (\d\d:\d\d)[ \t]*\r?\n(?:\r?\n)?)?"
    r"<!-- gitmem:entry (\{[^\n]*\}) -->[ \t]*(\r?\n)(?:\r?\n)*+((?:>[^\n]*+(?:\n|\Z))++)",
    re.MULTILINE,
)
_HEADER_KEYS = frozenset({"id", "time", "updated", "key", "metadata", "place", "record"})
_HEADING_CHARS = 40
_MAY_OPEN_BLOCK = re.compile(rb"\n(?:```|~~~|<(?!!-- gitmem:entry ))")
_QUOTE = re.compile(r"(?:^|(?<=\r))> ?", re.MULTILINE)
# Markdown renderers end a line at a lone CR too.
_LONE_CR = re.compile(r"\r(?=[^\n])")


@dataclass(frozen=True)
class Entry:
    id: str
    time: datetime
    content: str
    key: str | None = None
    metadata: Metadata = field(default_factory=Metadata)
    updated: datetime | None = field(default=None, compare=False)
    # The time on the user's clock, for the heading.
    clock: str = field(default="", compare=False)
    # What a later version has added to the header.
    unknown: dict[str, Any] = field(default_factory=dict)
    # If it is one of gitmem's own records, and no note: its fields, as currency/records.py reads them.
    record: dict[str, Any] = field(default_factory=dict)
    # Its project's identity, and any side branch that it was written on. Notes from before 0.3.0 have none.
    place: dict[str, Any] = field(default_factory=dict)

    @property
    def project(self) -> Identity:
        return Identity.read(self.place, self.metadata.project)

    @property
    def side_branch(self) -> str:
        return str(self.place.get("sideBranch", "")) if self.metadata.project else ""


class Placed(NamedTuple):
    """An entry and its place in a file: characters [start, end), and the 1-based lines of its content."""

    entry: Entry
    start: int
    end: int
    first_line: int
    last_line: int


def random_id() -> str:
    return os.urandom(8).hex()


def derived_id(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def keyed_id(client: str, private: bool, key: str) -> str:
    return derived_id(client, "private" if private else "shared", key)


def imported_id(branch: Branch, time: datetime | None, content: str) -> str:
    """The id for a record with no id or key, such that importing it again adds nothing."""
    return derived_id(branch, iso(time.astimezone(UTC)) if time else "", content)


def render(entry: Entry, eol: str = "\n") -> str:
    """An entry's lines, starting with the blank one that sets it apart."""
    header: dict[str, Any] = {"id": entry.id, "time": iso(entry.time)}
    if entry.updated:
        header["updated"] = iso(entry.updated)
    if entry.key is not None:
        header["key"] = entry.key
    if entry.metadata:
        header["metadata"] = entry.metadata
    if entry.place:
        header["place"] = entry.place
    if entry.record:
        header["record"] = entry.record
    header |= entry.unknown
    quoted = [f"> {line}" if line else ">" for line in _LONE_CR.sub("\r> ", entry.content).split("\n")]
    return eol.join(
        ["", f"## {entry.clock or format(entry.time, '%H:%M')}", f"{_MARK}{embedded_json(header)} -->", *quoted, ""]
    )


def addition(note: bytes | bytearray, title: str, entry: Entry) -> bytes:
    """The bytes that add an entry to a daily note."""
    eol = line_end(note[: note.find(b"\n") + 1].decode(errors="replace"))
    lead = f"# {title}{eol}" if not note else "" if note.endswith(b"\n") else eol
    # A hand edit may have left a fence or a comment open. Entries are quoted, so there is seldom any to look for.
    if _MAY_OPEN_BLOCK.search(note) and (closer := outline(split_lines(note.decode(errors="replace"))).closer):
        lead += closer + eol
    return (lead + render(entry, eol)).encode()


def parse(text: str, start: int = 0) -> Iterator[Placed]:
    """The entries of a note. Whatever else it holds, a damaged entry too, is ordinary text."""
    line, counted_to = 1, 0
    for found in _ENTRY.finditer(text, start) if _MARK in text else ():
        quoted = found[4].replace("\r\n", "\n") if found[3] == "\r\n" else found[4]
        if entry := _entry(found[2], found[1] or "", _QUOTE.sub("", quoted.removesuffix("\n"))):
            line += text.count("\n", counted_to, found.start(4))
            counted_to = found.start(4)
            yield Placed(entry, found.start(), found.end(), line, line + entry.content.count("\n"))


def ids_in(text: str | None) -> set[str]:
    return set(by_id(text))


def find(text: str, entry_id: str) -> Placed | None:
    if (mentioned := text.find(f'"{entry_id}"')) < 0:
        return None
    start = max(text.rfind("\n", 0, mentioned) - _HEADING_CHARS, 0)
    return next((placed for placed in parse(text, start) if placed.entry.id == entry_id), None)


def replaced(text: str, placed: Placed, *new: Entry) -> str:
    """The note with these entries, or none, in place of one."""
    return text[: placed.start] + "".join(render(each, line_end(text)) for each in new) + text[placed.end :]


def without(text: str, unwanted: Callable[[Entry], bool]) -> str:
    return _with_each(text, lambda entry: None if unwanted(entry) else entry)


def with_changed(text: str, ids: Container[str], change: Callable[[Entry], Entry | None]) -> str:
    return _with_each(text, lambda entry: change(entry) if entry.id in ids else entry)


def _with_each(text: str, change: Callable[[Entry], Entry | None]) -> str:
    """In one pass. None removes an entry, and one that is not changed keeps its very text."""
    pieces, position, eol = [], 0, line_end(text)
    for placed in parse(text):
        if (new := change(placed.entry)) != placed.entry:
            pieces += [text[position : placed.start], render(new, eol) if new else ""]
            position = placed.end
    return "".join(pieces) + text[position:]


def by_id(text: str | None) -> dict[str, Entry]:
    return {placed.entry.id: placed.entry for placed in parse(text or "")}


def check_unforged(old: str, new: str) -> None:
    """An edit of a whole file may change or drop entries, but may not make one up."""

    def headers(text: str) -> list[str]:
        return [line.strip() for line in text.split("\n") if line.startswith(_MARK)]

    after = headers(new)
    if len(set(after)) < len(after) - len(headers(old)) + len(set(headers(old))) or set(after) - set(headers(old)):
        raise Invalid(
            "This edit would add or alter an entry's `gitmem:entry` line.",
            "Add entries with memory_append, and change one with memory_update on its id.",
        )


def _entry(header: str, clock: str, content: str) -> Entry | None:
    try:
        fields = json.loads(header, parse_constant=str)
        if "\\u" in header:
            check_storable(json.dumps(fields, ensure_ascii=False), "")
        time = datetime.fromisoformat(fields["time"])
        updated = datetime.fromisoformat(fields["updated"]) if "updated" in fields else None
        key, metadata = fields.get("key"), fields.get("metadata", {})
        record, place = fields.get("record", {}), fields.get("place", {})
        are_objects = type(metadata) is type(record) is type(place) is dict
        sound = ID.fullmatch(fields["id"]) and isinstance(key, str | None) and are_objects
    except (ValueError, KeyError, TypeError, RecursionError, Invalid):
        return None
    if not sound or not time.tzinfo:
        return None
    unknown = {name: value for name, value in fields.items() if name not in _HEADER_KEYS}
    return Entry(fields["id"], time, content, key, Metadata(metadata), updated, clock, unknown, record, place)
