"""Knowing a purged text on sight, without keeping it.

Each text leaves a salted hash. A weak secret could be guessed from that, so the hashes stay on this machine: they are
in no commit and no archive.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from gitmem.base import file_io
from gitmem.base.errors import Unavailable

FILE_NAME = "purged.json"


@dataclass(frozen=True)
class PurgedText:
    # In bytes. `ends` has the first and the last, in hex, so that few places need hashing.
    length: int
    ends: str
    salt: str
    digest: str

    @staticmethod
    def of(text: str) -> "PurgedText":
        plain, salt = _plain(text), os.urandom(16).hex()
        return PurgedText(len(plain), (plain[:1] + plain[-1:]).hex(), salt, _hashed(salt, plain))

    @property
    def fingerprint(self) -> str:
        return self.digest[:12]

    def find(self, text: str) -> str | None:
        """The purged text, if it stands in this one: bare, quoted in an entry, or escaped in JSON."""
        first, last = [re.escape(bytes([end])) for end in bytes.fromhex(self.ends)] or [b".", b"."]
        pattern = re.compile(b"%b(?=.{%d}%b)" % (first, self.length - 2, last), re.DOTALL)
        for form in _forms(text):
            candidates = (form[found.start() : found.start() + self.length] for found in pattern.finditer(form))
            if found := next((each for each in candidates if _hashed(self.salt, each) == self.digest), None):
                return found.decode()
        return None

    def start_in(self, text: str) -> int:
        """Roughly where a text that holds it does, for the line's number in a refusal."""
        found = self.find(text) or ""
        return max(text.find(found), 0) or max(text.find(found.partition(" ")[0]), 0)


@dataclass(frozen=True)
class Purged:
    """All that has been purged on this machine."""

    texts: list[PurgedText] = field(default_factory=list)
    # Entries, by the start of their header: the id and the time.
    entries: list[PurgedText] = field(default_factory=list)
    # Names that had been derived from a purged text, and what each became.
    renamed: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def parse(data: bytes) -> "Purged":
        if not data:
            return Purged()
        from pydantic import TypeAdapter, ValidationError  # slow to load, and hooks seldom need it

        try:
            return TypeAdapter(Purged).validate_json(data)
        except ValidationError:
            raise Unavailable(
                f"The store's {FILE_NAME} is damaged.", "Delete it. Text that was purged can then be stored again."
            ) from None

    @staticmethod
    def load(store_folder: Path) -> "Purged":
        return Purged.parse(read_record(store_folder))

    def save(self, store_folder: Path) -> None:
        file_io.write_atomically(store_folder / FILE_NAME, json.dumps(asdict(self)).encode())


def adopt_marks(store_folder: Path, marks: str) -> None:
    """A store that 0.1.0 purged has these hashes in its root commit's `Purged` trailer."""
    found = re.findall(r"text:(\d+):(\w+):(\w+)", marks)
    if found and not read_record(store_folder):
        Purged([PurgedText(int(length), "", salt, digest) for length, salt, digest in found]).save(store_folder)


def read_record(store_folder: Path) -> bytes:
    try:
        with open(f"{store_folder}/{FILE_NAME}", "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return b""


def _hashed(salt: str, text: bytes) -> str:
    return hashlib.sha256(salt.encode() + text).hexdigest()


def _plain(text: str) -> bytes:
    return b" ".join(text.encode(errors="replace").replace(b"\n>", b"\n").split())


def _forms(text: str) -> Iterator[bytes]:
    yield _plain(text)
    if "\\" in text:
        yield _plain(text.replace('\\"', '"').replace("\\n", " ").replace("\\\\", "\\"))
