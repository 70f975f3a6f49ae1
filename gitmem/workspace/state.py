"""What gitmem last knew of each file on disk, and the journal that makes each step safe to cut short."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from gitmem.base.database import Database
from gitmem.base.text import fingerprint
from gitmem.rules.paths import fold

# A writer that opened a file just before it was swapped out may write to it just after.
DISPLACED_SECONDS = 1.0
_SCHEMA = """
CREATE TABLE files (key TEXT PRIMARY KEY, path, name, base, signature, problem) WITHOUT ROWID;
CREATE TABLE swaps (staged TEXT PRIMARY KEY, path, name, base, signature, inode, new, time) WITHOUT ROWID;
CREATE TABLE blobs (id TEXT PRIMARY KEY, data);
CREATE TABLE facts (key TEXT PRIMARY KEY, value) WITHOUT ROWID
"""
_ADDITIONS = """
CREATE TABLE IF NOT EXISTS writes (key TEXT PRIMARY KEY, time) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS held_back ON files (key) WHERE problem NOTNULL
"""


class Tracked(NamedTuple):
    path: str
    # As the disk spells it.
    name: str
    # The blob that the file last held, as far as the store knows. Edits are changes from it.
    base: str | None = None
    # Empty when the file was too fresh for its times to prove anything.
    signature: str = ""
    # JSON of [code, message, hint], for a file that is left alone.
    problem: str | None = None


class Swap(NamedTuple):
    """A file being put in place, and afterwards the one that it displaced, which a slow writer may still change."""

    staged: str
    path: str
    name: str
    base: str | None
    signature: str
    # Of the staged file, until the swap is known to have happened; then None.
    inode: int | None
    new: str | None
    time: float


class State:
    def __init__(self, path: Path) -> None:
        self.database = Database(path, _SCHEMA, 1, _ADDITIONS)

    def file(self, path: str) -> Tracked | None:
        row = self.database.sql.execute("SELECT * FROM files WHERE key = ?", [fold(path)]).fetchone()
        return Tracked(*row[1:]) if row else None

    def files(self, *, with_problem: bool = False) -> list[Tracked]:
        condition = "problem NOTNULL" if with_problem else "1"
        return [Tracked(*row[1:]) for row in self.database.sql.execute(f"SELECT * FROM files WHERE {condition}")]

    def last_write(self, path: str) -> int:
        """When gitmem last wrote or removed a file, in nanoseconds by its disk's clock. 0 if that is not known."""
        row = self.database.sql.execute("SELECT time FROM writes WHERE key = ?", [_digest(path)]).fetchone()
        return row[0] if row else 0

    def signatures(self) -> dict[str, str]:
        return dict(self.database.sql.execute("SELECT name, signature FROM files"))

    def swaps(self) -> list[Swap]:
        return [Swap(*row) for row in self.database.sql.execute("SELECT * FROM swaps ORDER BY time")]

    def oldest_swap(self) -> float | None:
        """0 if one is unfinished."""
        query = "SELECT min(iif(inode IS NULL, time, 0)) FROM swaps"
        return self.database.sql.execute(query).fetchone()[0]  # type: ignore[no-any-return]

    def facts(self) -> dict[str, Any]:
        return {key: json.loads(value) for key, value in self.database.sql.execute("SELECT * FROM facts")}

    def blob(self, blob: str) -> bytes | None:
        row = self.database.sql.execute("SELECT data FROM blobs WHERE id = ?", [blob]).fetchone()
        return row[0] if row else None

    def save(
        self,
        rows: Iterable[Tracked | Swap] = (),
        *,
        drop: Iterable[Tracked | Swap] = (),
        blobs: Iterable[tuple[str, bytes]] = (),
        writes: Iterable[tuple[str, int]] = (),
        **facts: Any,
    ) -> None:
        """One transaction. `blobs` are bases that no commit holds. A fact that is None is removed."""
        with self.database.transaction() as sql:
            for row in rows:
                if isinstance(row, Swap):
                    sql.execute("REPLACE INTO swaps VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
                elif row.base or row.problem:
                    sql.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", (fold(row.path), *row))
                else:
                    sql.execute("DELETE FROM files WHERE key = ?", [fold(row.path)])
            for row in drop:
                if isinstance(row, Swap):
                    sql.execute("DELETE FROM swaps WHERE staged = ?", [row.staged])
                else:
                    sql.execute("DELETE FROM files WHERE key = ?", [fold(row.path)])
            sql.executemany("REPLACE INTO blobs VALUES (?, ?)", blobs)
            sql.executemany("REPLACE INTO writes VALUES (?, ?)", [(_digest(path), time) for path, time in writes])
            for key, value in facts.items():
                sql.execute("DELETE FROM facts WHERE key = ?", [key])
                if value is not None:
                    sql.execute("INSERT INTO facts VALUES (?, ?)", [key, json.dumps(value)])

    def forget_unused_blobs(self) -> None:
        used = "SELECT base FROM files WHERE base NOTNULL UNION SELECT base FROM swaps WHERE base NOTNULL"
        if self.database.sql.execute("SELECT 1 FROM blobs").fetchone():
            self.database.sql.execute(f"DELETE FROM blobs WHERE id NOT IN ({used})")


def _digest(path: str) -> str:
    """A file's name may be purged after the file has gone."""
    return fingerprint(fold(path))
