"""A memory, open in one thread."""

import errno
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TypeVar

from gitmem.base import purge_record
from gitmem.base.database import is_damage
from gitmem.base.errors import Busy, Invalid, NotFound, Unavailable
from gitmem.base.times import utc_now
from gitmem.memory.parts import Parts, identity_of
from gitmem.memory.session import Jobs, Needs, Session
from gitmem.rules.access import Caller, Rights
from gitmem.rules.branches import OWNER
from gitmem.rules.config import Config, parse_config
from gitmem.rules.store_places import STORE_IN_ROOT, Places, is_claude_memory, is_remembered, is_store, remember_store
from gitmem.store import purge_lock, upkeep
from gitmem.store.checkouts import checkout_at
from gitmem.store.last_writes import LastWrites
from gitmem.store.repository import GitError
from gitmem.store.store import Store

T = TypeVar("T")
# For commands that act on the whole store, outside the read rule.
WHOLE_STORE = Caller(OWNER, pinned=True)


class Memory:
    def __init__(self, places: Places, clock: Callable[[], datetime] = utc_now, jobs: Jobs | None = None) -> None:
        self.places = places
        self.clock = clock
        self.jobs = jobs or Jobs()
        # A server makes a missing store for any call. A command makes one only to write to it.
        self.reading_creates_store = True
        self._has_seen_store = False
        self._purge_journal = purge_lock.purge_journal(places.store)
        self._parts: Parts | None = None
        self._config: tuple[tuple[bytes, bytes], Config] | None = None

    def config(self) -> Config:
        """Read at every call, so that a client that is removed is out at once."""
        file = self.places.config
        try:
            data = file.read_bytes()
        except OSError as error:
            if file.is_symlink() or error.errno != errno.ENOENT or file != self.places.store / "config.json":
                raise Unavailable(
                    f"The config {file} cannot be read: {error.strerror}.",
                    "Nobody is let in until it can be. Create it (`{}` is enough), or unset MCP_MEMORY_CONFIG.",
                ) from None
            data = b"{}"
        record = purge_record.read_record(self.places.store)
        if not self._config or self._config[0] != (data, record):
            self._config = (data, record), parse_config(data, str(file), purge_record.Purged.parse(record))
        return self._config[1]

    def ensure_store(self, *, create: bool) -> None:
        places = self.places
        if not is_store(places.store):
            where = places.root if places.store == places.root / STORE_IN_ROOT else places.store
            if self._has_seen_store or is_remembered(places):
                raise Unavailable(
                    f"The gitmem store that was in {where} is not there now, and no empty one was made in its place.",
                    "If its disk is not mounted, mount it. If it has moved, the owner runs `gitmem init --default "
                    "FOLDER` and connects each client again. To start afresh there, the owner runs `gitmem init`.",
                )
            if not create:
                raise NotFound(f"There is no gitmem store in {where}.", "Run `gitmem init`, or point --root at one.")
            self.create_store()
            if places.guessed:  # or the next command, from another folder, would make a second
                remember_store(places)
        self._has_seen_store = True

    def create_store(self) -> None:
        """Even where one has gone missing. If there is one already, it stays as it is."""
        if not is_store(self.places.store):
            if is_claude_memory(self.places.root):  # what Claude Code wrote there would be trusted without review
                raise Invalid(
                    f"{self.places.root} is Claude Code's own memory, of which only the index would be read.",
                    "Run `gitmem init` in another folder, and then `gitmem import claude`.",
                )
            with self.failures_explained():
                if Store.create(self.places.store, lambda store: store.start_history(self.clock())):
                    LastWrites(self.places).forget()

    def for_another_thread(self) -> "Memory":
        other = Memory(self.places, self.clock, self.jobs)
        other._has_seen_store = self._has_seen_store
        return other

    def open(self, *, create: bool) -> Parts:
        if self._parts and self._parts.identity != identity_of(self.places):
            self.close()
        if not self._parts:
            self.ensure_store(create=create)
            self._parts = Parts(self.places, self.config(), self.clock)
        return self._parts

    def prepare(self, caller: Caller) -> None:
        """What a server does as it starts. Reading the workspace waits for the first call, after the handshake."""
        Rights(caller, self.config())
        with self.failures_explained():
            self.open(create=True)

    def is_off_for(self, caller: Caller) -> bool:
        """Whether the person has turned gitmem off where the caller works. It needs no store."""
        return bool(caller.folder and checkout_at(caller.folder, self.places.root, str).is_off)

    def close(self) -> None:
        if self._parts:
            self._parts.close()
        self._parts = None

    def call(
        self, caller: Caller, work: Callable[[Session], T], needs: Needs = Needs.NOTHING, *, create: bool = False
    ) -> T:
        """Run `work` for an admitted caller. Failures of the machine come out as gitmem's own errors."""
        rights = Rights(caller, self.config())
        with self.failures_explained():
            if not self._parts:
                self.open(create=create)
            with self._between_purges(), self._session(rights, create=create) as session:
                try:
                    session.prepare(needs)
                    return work(session)
                except sqlite3.DatabaseError as error:
                    if not is_damage(error) or session.wrote:
                        raise
                    session.parts.index.database.discard()
                    session.workspace.state.database.discard_if_damaged()
                session.prepare(needs)
                return work(session)

    def call_alone(self, work: Callable[[Session], T]) -> T:
        """Run `work` on the whole store, with every other call waiting and all direct edits recorded first."""
        with self.failures_explained(), self._alone(), self._session(Rights(WHOLE_STORE, self.config())) as session:
            session.prepare(Needs.FRESH_DISK | Needs.PROPOSALS)
            return work(session)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Take the purge lock exclusively, and finish any purge that was cut short."""
        store = self.open(create=False).store
        with upkeep.held_off(store), purge_lock.exclusive(store.folder):
            if self._purge_journal.exists():
                from gitmem.purge.moving import finish_move

                finish_move(self.open(create=False))
            yield

    @contextmanager
    def _between_purges(self) -> Iterator[None]:
        while True:
            with purge_lock.shared(self.places.store):
                if not self._purge_journal.exists():
                    yield
                    return
            with self._alone():
                pass

    @contextmanager
    def _session(self, rights: Rights, *, create: bool = False) -> Iterator[Session]:
        """Open a session. The caller must hold the purge lock."""
        parts = self.open(create=create)
        parts.store.refresh()
        # Read again, since the call may have waited for a purge, which adds to what is refused.
        parts.workspace.config = config = self.config()
        recorded = parts.workspace.recorded
        try:
            yield Session(parts, config, rights, self.clock(), self.jobs)
        finally:
            if parts.workspace.recorded != recorded:
                self.jobs.after_write()
            parts.index.database.stop_reading()

    @contextmanager
    def failures_explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, GitError, sqlite3.Error) as error:
            if "database is locked" in str(error):
                raise Busy("Another gitmem process is still building the search index.", "Try again.") from error
            raise Unavailable(
                f"The store at {self.places.store} cannot be used: {error}",
                "Check that its disk has room and is writable, then try again. `gitmem doctor` checks the store.",
            ) from error
