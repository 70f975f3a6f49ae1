"""One call on a memory: who asks, at what time, and what they may read and write."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from gitmem.base.errors import GitmemError, Invalid, NotFound
from gitmem.base.text import one_line
from gitmem.base.times import parse_when
from gitmem.markdown import entries
from gitmem.memory.daily_notes import DailyNotes
from gitmem.memory.parts import Parts
from gitmem.review.deciding import Decider
from gitmem.rules import paths
from gitmem.rules.access import Rights
from gitmem.rules.config import Config
from gitmem.rules.paths import Location
from gitmem.search.view import Found, View
from gitmem.store.repository import GitError, Version
from gitmem.store.snapshot import Snapshot
from gitmem.store.writing import Change, Writer

if TYPE_CHECKING:
    from gitmem.memory.memory import Memory
    from gitmem.search.embeddings import Vectors


class Session:
    def __init__(self, memory: "Memory", parts: Parts, config: Config, rights: Rights) -> None:
        self.places = memory.places
        self._on_write, self.start_job = memory.on_write, memory.start_job
        self.parts = parts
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

    def may_know_of(self, name: str | None) -> bool:
        """Whether the caller may be told of a file on disk or, for None, of the workspace as a whole."""
        if name is None:
            return not self.rights.is_external
        try:
            return self.rights.reads(self.snapshot.locate(paths.clean(name)))
        except Invalid:
            # A name that cannot be stored may still be that of a private file.
            return self.rights.is_owner or (not self.rights.is_external and "/private/" not in name.lower())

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
        # Agents load trusted memory from the disk, so a change that cannot reach the file is none.
        if problem := self._record(path) or (location.curated and self.workspace.outside_link(path)):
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

        if not self.parts.vectors or self.parts.vectors.model.name != name:
            self.parts.vectors = Vectors(self.index, load_model(name))
        return self.parts.vectors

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
