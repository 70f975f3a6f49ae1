"""A memory, open in one thread, and one call's session on it."""

import errno
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from gitmem import files, paths
from gitmem.access import Caller, Rights
from gitmem.config import Config, parse_config
from gitmem.database import is_damage
from gitmem.errors import Busy, GitmemError, NotFound, Unavailable
from gitmem.markdown import entries
from gitmem.notes import DailyNotes
from gitmem.paths import Location
from gitmem.places import STORE_IN_ROOT, Places, is_store, remember_places
from gitmem.review.deciding import Decider
from gitmem.review.queue import Queue
from gitmem.search.index import Index
from gitmem.search.view import Found, View
from gitmem.store import gate
from gitmem.store.repository import GitError, Version
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.text import one_line
from gitmem.times import parse_when, utc_now
from gitmem.workspace.workspace import Workspace
from gitmem.writing import Change, Writer

if TYPE_CHECKING:
    from gitmem.search.embeddings import Vectors

T = TypeVar("T")
# For commands that act on the whole store, outside the read rule.
WHOLE_STORE = Caller(paths.OWNER, pinned=True)


class Parts:
    """What is kept open from call to call."""

    def __init__(self, places: Places, config: Config, clock: Callable[[], datetime]) -> None:
        self.store = Store(places.store)
        self.store.check_format()
        self.identity = _identity(places)
        with suppress(OSError):  # a read-only store can still be read
            self.store.keep_out_of_git()
            self.store.install_hooks()
            remember_places(places)
        self.queue = Queue(self.store)
        self.index = Index(self.store)
        self.vectors: Vectors | None = None
        self.workspace = Workspace(places, self.store, self.queue, config, clock)

    def close(self) -> None:
        self.index.database.close()
        self.workspace.state.database.close()


class Memory:
    def __init__(self, places: Places, clock: Callable[[], datetime] = utc_now) -> None:
        self.places = places
        self.clock = clock
        # For starting background jobs, which is the interface's choice.
        self.on_write: Callable[[], object] = lambda: None
        self.start_job: Callable[[str], object] = lambda _: None
        self._parts: Parts | None = None
        self._config: tuple[bytes, Config] | None = None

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
        if not self._config or self._config[0] != data:
            self._config = data, parse_config(data, str(file))
        return self._config[1]

    def ensure_store(self, *, create: bool) -> None:
        places = self.places
        if is_store(places.store):
            return
        if not create:
            where = places.root if places.store == places.root / STORE_IN_ROOT else places.store
            raise NotFound(f"There is no gitmem store in {where}.", "Run `gitmem init`, or point --root at one.")
        Store.create(places.store, lambda store: store.start_history(self.clock()))

    def open(self, *, create: bool) -> Parts:
        if self._parts and self._parts.identity != _identity(self.places):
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

    def close(self) -> None:
        if self._parts:
            self._parts.close()
        self._parts = None

    def call(self, caller: Caller, work: Callable[["Session"], T], *, create: bool = False) -> T:
        """Run `work` for an admitted caller. Failures of the machine come out as gitmem's own errors."""
        config = self.config()
        rights = Rights(caller, config)
        with self.failures_explained():
            if not self._parts:
                self.open(create=create)
            with gate.passing(self.places.store):
                session = self.session(rights, config, create=create)
                try:
                    session.catch_up()
                    return work(session)
                except sqlite3.DatabaseError as error:
                    if not is_damage(error) or session.wrote:
                        raise
                    session.index.database.discard()
                    session.workspace.state.database.discard_if_damaged()
                session.catch_up()
                return work(session)

    def session(self, rights: Rights, config: Config, *, create: bool = False) -> "Session":
        """For one who has passed the gate, or shut it."""
        parts = self.open(create=create)
        parts.store.refresh()
        parts.workspace.config = config
        return Session(self, parts, config, rights)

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


class Session:
    def __init__(self, memory: Memory, parts: Parts, config: Config, rights: Rights) -> None:
        self.places = memory.places
        self._on_write, self.start_job = memory.on_write, memory.start_job
        self._parts = parts
        self.config = config
        self.rights = rights
        self.store, self.queue, self.index, self.workspace = parts.store, parts.queue, parts.index, parts.workspace
        self.now = memory.clock().astimezone(config.zone)
        self.writer = Writer(self.store, config, self.now, rights)
        self.own_writer = replace(self.writer, rights=None)
        self.wrote = False

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.store, self.config)

    def catch_up(self) -> None:
        Decider(self.queue, self.own_writer).finish_interrupted()
        self.workspace.catch_up()

    def look_at_disk(self, *, force: bool = False) -> None:
        self.workspace.scan(force=force)
        self._forget_snapshot()

    def settle_proposals(self) -> None:
        Decider(self.queue, self.own_writer).settle()

    def when(self, text: str, *, day_end: bool = False) -> datetime:
        return parse_when(text, self.now, self.config.zone, day_end=day_end)

    def path(self, raw: str) -> str:
        return paths.normalise(raw, self.workspace.disk.roots() if raw.lstrip().startswith("/") else None)

    def locate(self, path: str) -> Location:
        """With any direct edit recorded, and no rule applied. A file that is being left alone is no obstacle."""
        self._record(path)
        return self.snapshot.locate(path)

    def to_read(self, raw: str) -> Location:
        """Locate a file, with any direct edit of it recorded. What the caller may not read is not found."""
        path = self.path(raw)
        if not self.rights.reads(self.snapshot.locate(path)):
            raise no_such_file(path)
        problem = self._record(path)
        location = self.snapshot.locate(path)
        if problem and not self.snapshot.branch(location.branch).blob(location.path):
            raise problem
        return location

    def to_write(self, raw: str) -> Location:
        path = self.path(raw)
        location = self.snapshot.locate(path)
        if not self.rights.writes(location):
            # In the caller's own spelling: the stored one would show that the file exists.
            self.rights.require_write(Location(path, location.branch))
        if problem := self._record(path):
            raise problem
        return self.snapshot.locate(path)

    def commit(self, branch: str, build: Callable[[Version], Change | None]) -> str:
        commit = self.writer.commit(branch, build)
        self.after_write(branch)
        return commit

    def after_write(self, branch: str) -> None:
        self.wrote = True
        self._on_write()
        self._forget_snapshot()
        if self.config.mirrors(branch):
            # The commit is on disk, so the write stands; the next call tries the files again.
            with suppress(GitmemError, OSError, GitError, sqlite3.Error):
                self.workspace.catch_up(wait=True)

    @contextmanager
    def view(self, branches: Iterable[str] | None = None) -> Iterator[View]:
        """The index, with direct edits taken in. Naming branches spares bringing the others up to date."""
        if branches is None:
            self.look_at_disk()
        with self.index.reading(branches) as sql:
            yield View(sql, self.rights, self.config.curators)

    def vectors(self) -> "Vectors | None":
        """Raises Unavailable if a model is configured and cannot be used."""
        if not (name := self.config.embedding_model):
            return None
        from gitmem.search.embeddings import Vectors, load_model

        if not self._parts.vectors or self._parts.vectors.model.name != name:
            self._parts.vectors = Vectors(self.index, load_model(name))
        return self._parts.vectors

    def readable_tips(self) -> dict[str, str]:
        return {branch: tip for branch, tip in self.store.content_tips().items() if self.rights.reads_branch(branch)}

    def daily_notes(self, branch: str, version: Version) -> DailyNotes:
        folder = paths.notes_folder(paths.client_of(branch), private=branch.startswith("private/"))
        return DailyNotes(version, folder, self.snapshot.branch(paths.WORKSPACE), self.config.zone)

    def find_entry(self, entry_id: str) -> Found:
        with self.view() as view:
            found = view.entry(entry_id.strip())
        if found is None:
            raise no_such_entry(entry_id)
        return found

    def _record(self, path: str) -> GitmemError | None:
        problem = self.workspace.record(path)
        self._forget_snapshot()
        return problem

    def _forget_snapshot(self) -> None:
        self.__dict__.pop("snapshot", None)


def is_entry_id(target: str) -> bool:
    return bool(entries.ID.fullmatch(target.strip()))


def no_such_file(path: str) -> NotFound:
    return NotFound(f"There is no file {path}.", "Find files with memory_list or memory_search.")


def no_such_entry(entry_id: str) -> NotFound:
    return NotFound(
        f"There is no entry {one_line(entry_id, 80)}.", "Give an id from memory_search, or a path that ends in .md."
    )


def _identity(places: Places) -> tuple[int, files.Signature | None]:
    """Changes when the store is replaced, or its history is."""
    git_dir = f"{places.store}/.git"
    return (files.signature(git_dir) or (0,))[0], files.signature(f"{git_dir}/refs/gitmem/root")
