"""SQLite as gitmem uses it: shared by processes, and never the only copy of anything."""

import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gitmem.base import file_io, locks

_BUSY_SECONDS = 120
_BRIEF_MILLISECONDS = 500


class Outdated(sqlite3.DatabaseError):
    """The contents no longer fit the store."""


class Database:
    """Starts afresh when its file is gone or of another version."""

    def __init__(self, path: Path, schema: str, version: int, additions: str = "") -> None:
        """`additions` bring a file of this version up to date, where starting afresh would lose something."""
        self._additions = additions
        self.path = path
        self._schema = schema
        self._version = version
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    @property
    def sql(self) -> sqlite3.Connection:
        return self._connection or self._connect()

    def refresh(self) -> None:
        if self._connection and (file_io.inode(self.path) != self._inode or self._stored_version() != self._version):
            self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def discard(self) -> None:
        """Remove the file, unless another process has replaced it already."""
        self.close()
        with self._setting_up():
            if file_io.inode(self.path) == self._inode or not self._inode:
                self._remove()

    def discard_if_damaged(self) -> None:
        if not self.is_sound():
            self.discard()

    def is_sound(self) -> bool:
        try:
            # Not quick_check, which in SQLite 3.40 finds NULLs that are not there.
            return bool(self.sql.execute("PRAGMA integrity_check").fetchone()[0] == "ok")
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                return False
            raise

    def erase_deleted(self) -> None:
        """Leave no trace of deleted rows in the file or its log."""
        self.sql.execute("VACUUM")
        self.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def start_reading(self) -> sqlite3.Connection:
        """Hold the contents still for this connection, until `stop_reading` or its next transaction."""
        self.stop_reading()
        self.sql.execute("BEGIN DEFERRED")
        return self.sql

    def stop_reading(self) -> None:
        if self._connection:
            self._connection.rollback()

    @contextmanager
    def transaction(self, *, briefly: bool = False) -> Iterator[sqlite3.Connection]:
        """With `briefly`, it waits only a moment for another writer."""
        self.stop_reading()
        sql = self.sql
        sql.execute(f"PRAGMA busy_timeout = {_BRIEF_MILLISECONDS if briefly else _BUSY_SECONDS * 1000}")
        try:
            sql.execute("BEGIN IMMEDIATE")
        finally:
            sql.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
        with sql:
            yield sql

    def _connect(self) -> sqlite3.Connection:
        with self._setting_up():
            try:
                if file_io.inode(self.path) and self._open() == self._version:
                    self.sql.executescript(self._additions)
                    return self.sql
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    self.close()
                    raise
            self.close()
            self._remove()
            self._open()
            self.sql.execute("PRAGMA journal_mode = WAL")
            self.sql.executescript(
                f"BEGIN; {self._schema}; {self._additions}; PRAGMA user_version = {self._version}; COMMIT"
            )
            return self.sql

    def _open(self) -> int:
        self._connection = sqlite3.connect(
            self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        # Also at exit, or SQLite's log stays, grows, and is read whole by every later process.
        weakref.finalize(self, self._connection.close)
        self._inode = file_io.inode(self.path)
        self._connection.execute("PRAGMA synchronous = NORMAL")
        self._connection.execute("PRAGMA cache_size = -2500")
        self._connection.execute("PRAGMA journal_size_limit = 2000000")
        return self._stored_version()

    def _stored_version(self) -> int:
        return int(self.sql.execute("PRAGMA user_version").fetchone()[0])

    def _remove(self) -> None:
        for suffix in ("-wal", "-shm", ""):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    @contextmanager
    def _setting_up(self) -> Iterator[None]:
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        with locks.locked(
            f"{self.path}.lock", _BUSY_SECONDS, f"Another gitmem process is setting up {self.path.name}."
        ):
            yield


def is_damage(error: sqlite3.DatabaseError) -> bool:
    """Whether a new file would cure an error, as it would not a full disk, a lock or a missing permission."""
    name = getattr(error, "sqlite_errorname", "")
    damaged = name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_IOERR_SHORT", "SQLITE_CONSTRAINT"))
    return damaged or isinstance(error, Outdated) or str(error).startswith(("no such", "Could not decode", "vtable"))
