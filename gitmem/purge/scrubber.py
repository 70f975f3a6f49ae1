"""Finding a text in every form in which gitmem may have stored it."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from functools import cached_property

from gitmem.markdown import entries, wiki
from gitmem.paths import attachments_folder
from gitmem.text import embedded_json, visible

# Not in square brackets, which would break a YAML value.
PURGED = "(purged)"
_SHORTEST_SLUG = 8
_SHORTEST_PART = 3


def former_id(commit: str) -> str:
    """How a rewritten commit names the one that it was. Not by its id, which a hosting site may still serve."""
    return hashlib.sha256(commit.encode()).hexdigest()[:20]


def with_former_id(message: str, commit: str) -> str:
    """The `Was` trailer lets another machine tell its unsent commits from those that were rewritten."""
    text = message.rstrip("\n")
    if re.search(r"\nWas: [0-9a-f ]+\Z", text):
        return f"{text} {former_id(commit)}\n"
    has_trailers = re.search(r"\n(\n[A-Z][A-Za-z-]*: .*)+\Z", text)
    return text + ("\n" if has_trailers else "\n\n") + f"Was: {former_id(commit)}\n"


def _pattern(text: str) -> str:
    """Bare; quoted in an entry; indented in a message; on one line in a subject; escaped in JSON."""
    parts = []
    for piece in re.findall(r"\s+|\S", text.strip()):
        if piece.isspace():
            parts.append(r"(?:[\r\n]> ?|\s|\\[nrt]){1,200}")
            continue
        forms = {piece, visible(piece), json.dumps(piece)[1:-1], embedded_json(piece)[1:-1]}
        forms |= {f"\\u{ord(piece):04x}", "&lt;"} if piece in "<>" else {"''"} if piece == "'" else set()
        parts.append(
            re.escape(piece)
            if len(forms) == 1
            else f"(?:{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})"
        )
    return "".join(parts)


@dataclass(frozen=True)
class Scrubber:
    texts: list[str] = field(default_factory=list)
    entry_ids: list[str] = field(default_factory=list)

    @cached_property
    def _texts(self) -> re.Pattern[bytes] | None:
        # A slug is made from a page's name, and is in its path and its ids.
        slugs = {slug for slug in map(wiki.slugify, self.texts) if len(slug) >= _SHORTEST_SLUG}
        ordered = sorted({*self.texts, *slugs}, key=len, reverse=True)
        return re.compile("|".join(map(_pattern, ordered)).encode()) if ordered else None

    def content(self, data: bytes) -> bytes:
        for entry_id in self.entry_ids:
            if f'"{entry_id}"'.encode() in data:
                text = data.decode(errors="surrogateescape")
                while placed := entries.find(text, entry_id):
                    text = entries.replaced(text, placed, None)
                data = text.encode(errors="surrogateescape")
        return self._texts.sub(PURGED.encode(), data) if self._texts else data

    def message(self, message: str) -> str:
        text = self.content(message.encode(errors="surrogateescape")).decode(errors="surrogateescape")
        subject, newline, rest = text.partition("\n")
        if any(f"\nEntry: {entry_id}\n" in text for entry_id in self.entry_ids):
            subject = f"Note: {PURGED}"
        for secret in (" ".join(each.split()) for each in self.texts):
            # A subject is cut short, perhaps in the middle of the text.
            cut = next(
                (n for n in range(min(len(secret), 100), _SHORTEST_PART, -1) if subject.endswith(secret[:n] + "…")), 0
            )
            subject = subject[: -cut - 1] + PURGED if cut else subject
        return subject + newline + rest

    def path(self, path: str) -> str | None:
        """None for an attachment of a purged entry."""
        if any(f"/{attachments_folder(entry_id)}" in path for entry_id in self.entry_ids):
            return None
        return self._in(path)

    def _in(self, text: str) -> str:
        return (
            self._texts.sub(PURGED.encode(), text.encode(errors="surrogateescape")).decode(errors="surrogateescape")
            if self._texts
            else text
        )
