"""One call on a memory: who asks, at what time, and what they may read and write."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from enum import Flag, auto
from functools import cached_property
from typing import TYPE_CHECKING

from gitmem.base.errors import Busy, GitmemError, Invalid, NotFound
from gitmem.base.text import one_line
from gitmem.base.times import parse_when
from gitmem.currency.records import Record, fields_of
from gitmem.markdown import entries
from gitmem.memory.daily_notes import DailyNotes
from gitmem.memory.parts import Parts
from gitmem.review.deciding import Decider
from gitmem.rules import paths, projects
from gitmem.rules.access import Caller, Rights
from gitmem.rules.branches import DECISIONS, MAIN, WORKSPACE, Branch
from gitmem.rules.config import Config
from gitmem.rules.identity import Identity, named
from gitmem.rules.paths import Location
from gitmem.rules.projects import Projects, Stored, projects_of
from gitmem.search.currency import Currency
from gitmem.search.decision_log import DecisionLog
from gitmem.search.outdated import Sources
from gitmem.search.project_facts import stored_projects
from gitmem.search.view import Found, View
from gitmem.store.checkouts import Checkout, checkout_at
from gitmem.store.message import Message
from gitmem.store.repository import GitError, Version
from gitmem.store.snapshot import Snapshot
from gitmem.store.writing import Change, Writer

if TYPE_CHECKING:
    from gitmem.search.embeddings import Vectors


class Needs(Flag):
    """What must be brought up to date before a call reads. A file that it names is always looked at."""

    NOTHING = 0
    # Direct edits of the files on disk: from a scan that may be a second or two old, or from a new one.
    DISK = auto()
    FRESH_DISK = auto()
    # Decisions that were made with plain git, or on another machine.
    PROPOSALS = auto()


class Jobs:
    """Where a call hands over background work. This one does none; a server or a command brings its own."""

    def after_write(self) -> None: ...

    def start(self, job: str) -> None: ...

    def sync_soon(self) -> None: ...


class Session:
    def __init__(self, parts: Parts, config: Config, rights: Rights, now: datetime, jobs: Jobs) -> None:
        self.parts = parts
        self.config = config
        self.rights = rights
        self.now = now.astimezone(config.zone)
        self.jobs = jobs
        self.places, self.store, self.queue, self.workspace = parts.places, parts.store, parts.queue, parts.workspace
        self.writer = Writer(self.store, config, self.now, rights)
        self.own_writer = replace(self.writer, rights=None)
        self.wrote = False
        self._views: dict[tuple[Branch, ...] | None, View] = {}
        self._currency: Currency | None = None
        self._sources: Sources | None = None
        self._reads_in: str | None = None
        self._projects: tuple[View, Projects] | None = None
        self._renew_snapshot()

    def prepare(self, needs: Needs) -> None:
        """Finish what a killed process began, bring up to date what is needed, and only then take the snapshot."""
        decider = Decider(self.queue, self.own_writer)
        decider.finish_interrupted()
        self.workspace.catch_up()
        if needs & (Needs.DISK | Needs.FRESH_DISK):
            self.workspace.scan(force=Needs.FRESH_DISK in needs)
        if Needs.PROPOSALS in needs:
            decider.settle()
        self._renew_snapshot()

    @cached_property
    def checkout(self) -> Checkout:
        """Where the caller works. It is found anew for each call, since a remote may be added."""
        folder = self.rights.caller.folder
        return checkout_at(folder, self.places.root, lambda: self.parts.machine) if folder else Checkout()

    @cached_property
    def here(self) -> Identity:
        """The caller's project, as it is named or found."""
        if name := self.rights.caller.project:
            return Identity("" if name == projects.ANY else named(name, repr(name[:80])))
        found = self.checkout.identity
        return (
            found._replace(first_commit=self.parts.seen_checkouts.first_commit(self.checkout)) if found.name else found
        )

    @cached_property
    def git_branch(self) -> str:
        """The branch that is checked out where the caller works, unless it has named another project."""
        name = self.known_projects([]).here.name if self.rights.caller.may_abbreviate else self.here.name
        return self.checkout.branch if name and name == self.checkout.identity.name else ""

    def known_projects(self, branches: Sequence[Branch] | None = None) -> Projects:
        view = self.view(branches)
        if not self._projects or self._projects[0] is not view:
            self._projects = view, self._projects_in(view)
        return self._projects[1]

    def projects_at_once(self) -> Projects:
        """For a write, which never waits for the index, and never fails with it."""
        with suppress(GitmemError, OSError, GitError, sqlite3.Error):
            with suppress(Busy):
                self.view(at_once=True)
                return self.known_projects()
            return self.known_projects([])
        return projects_of(Stored(), self.here)

    def _projects_in(self, view: View) -> Projects:
        caller, here = self.rights.caller, self.here
        stored = stored_projects(view)
        if here.name and here.is_only_a_name:
            found = self.checkout.identity
            others = projects_of(stored, Identity() if found.is_only_a_name else found)
            label = others.meant_by(here.name) if caller.may_abbreviate else here.name
            here = others.identity_for(label)
        return projects_of(stored, here)

    def page_of(self, project: str, *, to_read: bool = False) -> str:
        """A project's own trusted page. One that has none may read a page that it shares with a namesake."""
        if not project:
            raise Invalid(
                "`project` means the current project's page, but this is not in a project.",
                f"Use MEMORY.md, `project:NAME`, or a page's path such as {projects.page_of('acme/billing-api')}.",
            )
        self._record(projects.page_of(project))
        known = self.known_projects()
        return next(iter(known.pages_of(project) if to_read else ()), None) or known.page_to_write(project)

    def project_of_page(self, path: str) -> str:
        """The stored name of the project whose page this is, or would be. Empty for any other file."""
        return self.known_projects().stored_for_page(path) if projects.of_page(path) else ""

    def when(self, text: str, *, day_end: bool = False) -> datetime:
        return parse_when(text, self.now, self.config.zone, day_end=day_end)

    def path(self, raw: str, *, to_read: bool = False) -> str:
        if projects.is_page_alias(raw):
            _, colon, name = raw.partition(":")
            known = self.known_projects()
            return self.page_of(known.existing(name) if colon else known.current, to_read=to_read)
        return paths.normalise(raw, self.workspace.disk.roots() if raw.lstrip().startswith("/") else None)

    def locate(self, path: str) -> Location:
        """Record any direct edit of a file, and say where it is. No rule is applied, and no problem raised."""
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

    def held_back(self, *only: str) -> list[str]:
        """Warnings of the files that are left alone on disk: of these, or else of all that the caller may read."""
        held = self.workspace.held_back()
        wanted = set(map(paths.fold, only))
        return [held[path] for path in held if (not only or paths.fold(path) in wanted) and self.may_know_of(path)]

    def to_read(self, raw: str) -> Location:
        """Locate a file, with any direct edit of it recorded. What the caller may not read is not found."""
        path = self.path(raw, to_read=True)
        problem, location = self._record(path), self.snapshot.locate(path)
        if not self.rights.reads(location):
            raise no_such_file(path)
        if problem and not self.snapshot.branch(location.branch).blob(location.path):
            raise problem
        return location

    def to_write(self, raw: str) -> Location:
        path = self.path(raw)
        problem, location = self._record(path), self.snapshot.locate(path)
        if not self.rights.writes(location):
            # In the caller's own spelling: the stored one would show that the file exists.
            self.rights.require_write(Location(path, location.branch))
        # Agents load trusted memory from the disk, so a change that cannot reach the file is none.
        if problem := problem or (self.workspace.outside_link(path) if location.curated else None):
            raise problem
        return location

    def commit(self, branch: Branch, build: Callable[[Version], Change | None]) -> str:
        def build_on(version: Version) -> Change | None:
            if version.commit != self.snapshot.branch(branch).commit:  # another writer has come between
                self._renew_snapshot()
            return build(version)

        commit = self.writer.commit(branch, build_on)
        self.after_write(branch)
        return commit

    def record_entry(self, record: Record, words: str) -> entries.Entry:
        """`words` are for a person who reads the file."""
        return entries.Entry(entries.random_id(), self.now, words, record=fields_of(record))

    def add_records(self, records: Sequence[Record], subject: str, branch: Branch | None = None) -> str:
        """Keep gitmem's own records in one commit; by default, on the caller's shared branch."""
        branch = branch or Branch.of(self.rights.identity())
        new = [self.record_entry(each, subject) for each in records]
        self.to_write(self.daily_notes(branch, self.snapshot.branch(branch)).open_path(str(self.now.date())))

        def build(version: Version) -> Change:
            notes = self.daily_notes(branch, version)
            return Change(notes.files([notes.add(each) for each in new]), Message(subject))

        return self.commit(branch, build)

    def after_write(self, branch: Branch) -> None:
        self.wrote = True
        self.parts.last_writes.note(self.store, branch)
        self.jobs.after_write()
        self._renew_snapshot()
        if self.config.mirrors(branch):
            # The commit is on disk, so the write stands; the next call tries the files again.
            with suppress(GitmemError, OSError, GitError, sqlite3.Error):
                self.workspace.catch_up(wait=True)

    def after_outside_change(self) -> None:
        """Follow branches that were moved by a push, a sync or a purge."""
        Decider(self.queue, self.own_writer).settle()
        self.after_write(MAIN)

    def view(self, branches: Sequence[Branch] | None = None, *, at_once: bool = False) -> View:
        """The index. Naming branches spares bringing the others up to date. `at_once` is as in Index.reading."""
        wanted = None if branches is None else tuple(branches)
        if wanted not in self._views:
            sql = self.parts.index.reading(self.snapshot, wanted, at_once=at_once)
            self._views = {wanted: View(sql, self.parts.index.common_terms, self.rights, self.config.curators)}
        return self._views[wanted]

    def read_in(self, project: str) -> None:
        """From here on, judge what is true as in this project, which the caller has asked about."""
        self._reads_in, self._currency = project, None

    def currency(self) -> Currency:
        """Which notes are still true, as far as the caller can see, where it is."""
        view = self.view()
        if not self._currency or self._currency.view is not view:
            self._currency, self._sources = self._currency_in(view, self.known_projects()), None
        return self._currency

    def _currency_in(self, view: View, known: Projects) -> Currency:
        project = known.current if self._reads_in is None else self._reads_in
        return Currency(view, known, self.now, project, self.git_branch if project == known.current else "")

    def sources(self) -> Sources:
        """Which trusted lines have outlived their sources."""
        currency, is_external = self.currency(), self.rights.is_external
        if not self._sources:
            if is_external:
                shared = View(currency.view.sql, {}, Rights(Caller(), self.config), self.config.curators)
                currency = self._currency_in(shared, self._projects_in(shared))
            self._sources = Sources(currency, self.snapshot.branch(MAIN).text, names_notes=not is_external)
        return self._sources

    def decision_log(self) -> DecisionLog:
        return DecisionLog(self.view([DECISIONS]).sql, self.rights)

    def vectors(self) -> "Vectors | None":
        """Raises Unavailable if a model is configured and cannot be used."""
        if not (name := self.config.embedding_model):
            return None
        from gitmem.search.embeddings import Vectors, load_model

        if not self.parts.vectors or self.parts.vectors.model.name != name:
            self.parts.vectors = Vectors(self.parts.index, load_model(name))
        self.view()  # the vectors are of the passages that the index has
        return self.parts.vectors

    def readable_tips(self) -> dict[Branch, str]:
        return {branch: tip for branch, tip in self.snapshot.content_tips().items() if self.rights.reads_branch(branch)}

    def daily_notes(self, branch: Branch, version: Version) -> DailyNotes:
        folder = paths.notes_folder(branch.client, private=branch.is_private)
        return DailyNotes(version, folder, self.snapshot.branch(WORKSPACE), self.config.zone)

    def find_entry(self, entry_id: str) -> Found:
        if (found := self.view().entry(entry_id.strip())) is None:
            raise no_such_entry(entry_id)
        return found

    def _record(self, path: str) -> GitmemError | None:
        passes = self.workspace.passes
        problem = self.workspace.record(path)
        if self.workspace.passes != passes:
            self._renew_snapshot()
        return problem

    def _renew_snapshot(self) -> None:
        """The snapshot changes only when this call has itself moved a branch, or is about to."""
        self.snapshot = Snapshot(self.store, self.config)
        self._views = {}


def is_entry_id(target: str) -> bool:
    return bool(entries.ID.fullmatch(target.strip())) and target.strip().lower() != projects.THIS_PAGE


def no_such_file(path: str) -> NotFound:
    if project := projects.of_page(path):
        hint = "A change to it makes it: propose one with memory_propose_update (gitmem propose)."
        return NotFound(f"The project {project} has no trusted page yet ({path}).", hint)
    return NotFound(f"There is no file {path}.", "Find files with memory_list or memory_search.")


def no_such_entry(entry_id: str) -> NotFound:
    return NotFound(
        f"There is no entry {one_line(entry_id, 80)}.", "Give an id from memory_search, or a path that ends in .md."
    )
