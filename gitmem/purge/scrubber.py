"""Removing a text in every form in which gitmem may have stored it, or a whole entry."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property

from gitmem.base.text import embedded_json, visible
from gitmem.markdown import wiki
from gitmem.rules.paths import attachments_folder

# Not in square brackets, which would break a YAML value.
PURGED = "(purged)"
# Whatever a purge leaves in place of a text, or of a name that was a hash of it.
STAND_IN = re.compile(rb"\(purged\)|purged-[0-9a-f]{8}|conflict-0000[0-9a-f]{4}")
SHORTEST = 4
_SHORTEST_SLUG = 8
# An entry's header with the heading above it, even if a hand edit has damaged the rest.
_HEADER = re.compile(
    rb'^(?:\r?\n)?(?:## \d\d:\d\d[ \t]*\r?\n(?:\r?\n)?)?<!-- gitmem:entry [^\n]*?"id": ?"(?P<id>[\w-]+)"'
    rb'(?:[^\n]*?"time": ?"(?P<time>[^"\n]*)")?[^\n]*\n?',
    re.MULTILINE,
)


@dataclass(frozen=True)
class PurgedEntry:
    id: str
    # A key that is used again gives the same id at another time, and that is another note.
    time: str
    # Every line that it has had, to know them by if a hand edit has broken its quoting.
    lines: list[str] = field(default_factory=list)

    @property
    def header(self) -> str:
        return f'"id":"{self.id}","time":"{self.time}"'


def entries_in(data: bytes) -> dict[tuple[str, str], list[str]]:
    """The lines that are plainly each entry's, by its id and time: those that follow its header with no gap."""
    found = {}
    for header, rest in _blocks(data):
        own = re.split(rb"\n\s*\n", rest.strip(), maxsplit=1)[0]
        found[_name(header)] = [_unquoted(line) for line in own.split(b"\n")]
    return found


def _blocks(data: bytes) -> list[tuple[re.Match[bytes], bytes]]:
    """Each entry's header, and all that stands between it and the next."""
    headers = list(_HEADER.finditer(data)) if b"gitmem:entry" in data else []
    ends = [*(header.start() for header in headers[1:]), len(data)]
    return [(header, data[header.end() : end]) for header, end in zip(headers, ends, strict=False)]


def _name(header: re.Match[bytes]) -> tuple[str, str]:
    return header["id"].decode(), (header["time"] or b"").decode(errors="replace")


def _unquoted(line: bytes) -> str:
    return line.strip().removeprefix(b">").strip().decode(errors="replace")


def _pattern(text: str) -> str:
    """Bare; quoted in an entry; indented in a message; on one line in a subject; escaped in JSON."""
    parts = []
    for piece in re.findall(r"\s+|\S", text.strip()):
        if piece.isspace():
            parts.append(r"(?:[\r\n]> ?|\s|\\[nrt]){1,200}")
            continue
        forms = {piece, visible(piece), json.dumps(piece)[1:-1], embedded_json(piece)[1:-1]}
        forms |= {f"\\u{ord(piece):04x}", "&lt;"} if piece in "<>" else {"''"} if piece == "'" else set()
        longest_first = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
        parts.append(f"(?:{longest_first})" if len(forms) > 1 else longest_first)
    return "".join(parts)


@dataclass(frozen=True)
class Scrubber:
    texts: list[str] = field(default_factory=list)
    entries: list[PurgedEntry] = field(default_factory=list)
    # Names that are hashes of a purged text, and so could confirm a guess of it, each with its random replacement.
    renamed: dict[str, str] = field(default_factory=dict)

    @cached_property
    def _texts(self) -> re.Pattern[bytes] | None:
        # A slug is made from a page's name, and is in its path and its ids.
        slugs = {slug for slug in map(wiki.slugify, self.texts) if len(slug) >= _SHORTEST_SLUG}
        ordered = sorted({*self.texts, *slugs}, key=len, reverse=True)
        return re.compile("|".join(map(_pattern, ordered)).encode()) if ordered else None

    def content(self, data: bytes) -> bytes:
        if any(entry.id.encode() in data for entry in self.entries):
            data = self._without_entries(data)
        return self._without_texts(data)

    def message(self, message: str) -> str:
        text = self._in(message)
        subject, newline, rest = text.partition("\n")
        if any(f"\nEntry: {entry.id}\n" in message for entry in self.entries):
            subject = f"Note: {PURGED}"
        for secret in (" ".join(each.split()) for each in self.texts):
            # A subject is cut short, perhaps in the middle of the text.
            lengths = range(min(len(secret), 100), SHORTEST - 1, -1)
            if cut := next((length for length in lengths if subject.endswith(secret[:length] + "…")), 0):
                subject = subject[: -cut - 1] + PURGED
        return subject + newline + rest

    def path(self, path: str) -> str | None:
        """None for an attachment of a purged entry."""
        if any(f"/{attachments_folder(entry.id)}" in path for entry in self.entries):
            return None
        return self._in(path)

    def _without_entries(self, data: bytes) -> bytes:
        doomed = {(entry.id, entry.time): set(entry.lines) for entry in self.entries}
        for header, rest in reversed(_blocks(data)):
            if (known := doomed.get(_name(header))) is not None:
                lines = rest.split(b"\n")
                last = max((at for at, line in enumerate(lines) if _unquoted(line) in known - {""}), default=-1)
                while last + 1 < len(lines) and lines[last + 1].strip():
                    last += 1
                data = data[: header.start()] + b"\n".join(lines[last + 1 :]) + data[header.end() + len(rest) :]
        return data

    def _without_texts(self, data: bytes) -> bytes:
        for old, new in self.renamed.items():
            data = data.replace(old.encode(), new.encode())
        return self._texts.sub(PURGED.encode(), data) if self._texts else data

    def _in(self, text: str) -> str:
        return self._without_texts(text.encode(errors="surrogateescape")).decode(errors="surrogateescape")
