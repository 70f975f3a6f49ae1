"""A Memos database. Only notes and what hangs on them are read: no settings, password hashes or storage keys."""

import json
import re
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gitmem.base import limits
from gitmem.base.errors import Invalid
from gitmem.base.text import one_line
from gitmem.importers.records import Record, Skipped
from gitmem.markdown import entries
from gitmem.markdown.metadata import Metadata
from gitmem.rules import paths
from gitmem.rules.branches import OWNER

DATABASE_NAMES = ("memos_prod.db", "memos_dev.db")


@contextmanager
def snapshot(file: Path) -> Iterator[sqlite3.Connection]:
    """Through SQLite's backup, since Memos may be running: the file without its WAL can look sound and be empty."""
    with (
        tempfile.TemporaryDirectory(prefix="gitmem-import-") as folder,
        closing(sqlite3.connect(Path(folder, "copy.db"))) as copy,
    ):
        try:
            with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as source:
                copy.execute("PRAGMA synchronous = OFF")
                source.backup(copy)
            copy.row_factory = sqlite3.Row
            copy.text_factory = lambda data: data.decode(errors="surrogateescape")
            yield copy
        except (sqlite3.Error, IndexError) as error:
            raise Invalid(
                f"{file} cannot be read as a Memos database: {error}", "It must be from Memos 0.22 or later."
            ) from None


class Memos:
    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database = database
        self._folder = folder.resolve()
        self._tables = {row[0] for row in database.execute("SELECT name FROM sqlite_master")}
        self._memos = {row["id"]: row for row in database.execute("SELECT id, uid, visibility FROM memo")}
        self._ids = {number: _entry_id(row["uid"] or number) for number, row in self._memos.items()}
        self._authors = {row[0]: row[1] for row in self._rows("user", "id, username")}
        # Before 0.24, pins have a table of their own.
        self._pinned = {row[0] for row in self._rows("memo_organizer", "memo_id, pinned") if row[1]}
        self._parents: dict[int, int] = {}
        self._links: dict[int, list[str]] = defaultdict(list)
        for memo, related, kind in self._rows("memo_relation", "memo_id, related_memo_id, type"):
            if related in self._memos and kind == "COMMENT":
                self._parents[memo] = related
            elif related in self._memos:
                self._links[memo].append(self._ids[related])
        self._attachment_table = "attachment" if "attachment" in self._tables else "resource"
        self._attached: dict[int, list[sqlite3.Row]] = defaultdict(list)
        for row in self._rows(
            self._attachment_table, "id, filename, memo_id, storage_type, reference, length(blob) AS size"
        ):
            self._attached[row["memo_id"]].append(row)

    def count(self) -> int:
        return len(self._memos) + len(self._rows("reaction", "id"))

    def read(self) -> Iterator[Record | Skipped]:
        for memo in self._database.execute("SELECT * FROM memo ORDER BY created_ts, id"):
            yield from self._memo(memo)
        # Before 0.24, a reaction names its memo by number, and afterwards by uid.
        numbers = {f"memos/{row[column]}": row["id"] for column in ("id", "uid") for row in self._memos.values()}
        for reaction in self._rows("reaction", "*"):
            fields = dict(reaction)
            yield self._reaction(
                fields, fields["memo_id"] if "memo_id" in fields else numbers.get(fields["content_id"])
            )
        for memo, rows in self._attached.items():
            if memo not in self._memos:
                yield from (Skipped(_named(row), "It belongs to no memo.") for row in rows)

    def _rows(self, table: str, columns: str) -> list[sqlite3.Row]:
        return self._database.execute(f'SELECT {columns} FROM "{table}"').fetchall() if table in self._tables else []

    def _is_private(self, memo: int) -> bool:
        """A comment is no more visible than what it is on."""
        line = [memo]
        while (parent := self._parents.get(line[-1])) is not None and parent not in line:
            line.append(parent)
        return any(self._memos[each]["visibility"] not in ("PUBLIC", "PROTECTED") for each in line)

    def _metadata(self, creator: int, memo: int, **more: Any) -> Metadata:
        return Metadata.of(author=self._authors.get(creator), visibility=self._is_private(memo) and "private", **more)

    def _memo(self, memo: sqlite3.Row) -> Iterator[Record | Skipped]:
        number = memo["id"]
        files: dict[str, bytes] = {}
        for row in self._attached.get(number, ()):
            data = self._bytes_of(row)
            if isinstance(data, str):
                yield Skipped(_named(row), data)
                continue
            name = re.sub(r"[/\\\0-\x1f]", "_", str(row["filename"] or "")).lstrip(". ") or "file"
            files[f"{row['id']}-{name}" if paths.fold(name) in map(paths.fold, files) else name] = data
        metadata = self._metadata(
            memo["creator_id"],
            number,
            tags=_tags(memo["payload"]),
            pinned=bool(dict(memo).get("pinned")) or number in self._pinned,
            location=_location(memo["payload"]),
            archived=memo["row_status"] == "ARCHIVED",
            replyTo=self._ids.get(self._parents.get(number, -1)),
            links=self._links.get(number),
        )
        content = str(memo["content"] or "")
        content = content if content.strip() else ", ".join(files)
        created, updated = _time(memo["created_ts"]), _time(memo["updated_ts"])
        where, updated = f"memo {memo['uid']}", None if updated == created else updated
        yield Record(where, content, OWNER, self._ids[number], created, None, metadata, files, updated)

    def _reaction(self, reaction: dict[str, Any], memo: int | None) -> Record | Skipped:
        where, emoji = f"reaction {reaction['id']}", str(reaction["reaction_type"])
        if memo is None or memo not in self._memos:
            return Skipped(where, "It belongs to no memo.")
        metadata = self._metadata(reaction["creator_id"], memo, replyTo=self._ids[memo], reaction=emoji)
        entry_id = "memos-" + entries.derived_id(self._ids[memo], str(reaction["creator_id"]), ascii(emoji))
        return Record(where, emoji, OWNER, entry_id, _time(reaction["created_ts"]), None, metadata)

    def _bytes_of(self, row: sqlite3.Row) -> bytes | str:
        """An attachment's bytes, or the reason that they cannot be had."""
        too_large = limits.ATTACHMENT.refusal("It").message
        if row["storage_type"] in ("S3", "EXTERNAL"):
            return f"It is a remote attachment ({row['storage_type']}), which is not fetched."
        if row["storage_type"] != "LOCAL":
            if (row["size"] or 0) > limits.ATTACHMENT.most:
                return too_large
            query = f'SELECT CAST(blob AS BLOB) FROM "{self._attachment_table}" WHERE id = ?'
            data: bytes | None = self._database.execute(query, [row["id"]]).fetchone()[0]
            return "The database has no bytes for it." if data is None else data
        # It may be a path inside Memos's container, so each tail of it is tried under the data folder.
        parts = str(row["reference"]).replace("\\", "/").split("/")
        starts = range(1, max(len(parts) - 1, 2)) if not parts[0] or parts[0].endswith(":") else [0]
        found = (self._folder.joinpath(*parts[start:]).resolve() for start in starts if "\0" not in row["reference"])
        file = next((each for each in found if each.is_relative_to(self._folder) and each.is_file()), None)
        if file is None or file.name.startswith(DATABASE_NAMES):
            return "Its file is missing, or is outside the data folder's assets."
        return too_large if file.stat().st_size > limits.ATTACHMENT.most else file.read_bytes()


def _entry_id(uid: object) -> str:
    return f"memos-{uid}" if entries.ID.fullmatch(f"memos-{uid}") else f"memos-{entries.derived_id(ascii(uid))}"


def _named(attachment: sqlite3.Row) -> str:
    return f"attachment {one_line(str(attachment['filename']), 80)}"


def _time(seconds: Any) -> datetime | None:
    try:
        return datetime.fromtimestamp(seconds, UTC)
    except (TypeError, ValueError, OverflowError, OSError):
        return None


def _tags(payload: Any) -> list[str]:
    try:
        fields = json.loads(payload)
        return [tag for tag in fields.get("tags") or fields["property"]["tags"] if isinstance(tag, str)]
    except (ValueError, TypeError, KeyError, AttributeError):
        return []


def _location(payload: Any) -> dict[str, Any]:
    try:
        place = json.loads(payload, parse_constant=str)["location"]
        return {key: place[key] for key in ("placeholder", "latitude", "longitude") if key in place}
    except (ValueError, TypeError, KeyError):
        return {}
