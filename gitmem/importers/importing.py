"""Storing records in batches, each at most once however often it is imported."""

import tempfile
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from gitmem.base import limits
from gitmem.base.errors import Conflict, GitmemError, Invalid, Unavailable
from gitmem.base.text import counted, one_line
from gitmem.base.times import in_zone
from gitmem.importers.records import Record, Skipped
from gitmem.markdown import entries
from gitmem.markdown.entries import Entry
from gitmem.memory.memory import Memory
from gitmem.memory.session import Needs, Session
from gitmem.operations.notes.checks import check_note
from gitmem.operations.operation import task
from gitmem.rules import attachments, paths
from gitmem.rules.access import Caller
from gitmem.rules.paths import Location
from gitmem.rules.store_places import Places, is_store
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.writing import Change, check_file

_BATCH_RECORDS = 5000
_BATCH_BYTES = 16 * limits.MIB


@dataclass
class Report:
    imported: int = 0
    already_there: int = 0
    attachments: int = 0
    skipped: list[Skipped] = field(default_factory=list)


@task()
def import_source(
    memory: Memory, caller: Caller, items: Iterable[Record | Skipped], client: str | None, *, dry_run: bool
) -> Report:
    places = memory.places
    if not dry_run or is_store(places.store):
        return Import(memory, caller, client, dry_run=dry_run).run(items)
    with tempfile.TemporaryDirectory() as scratch:  # a preview makes no store, so it gets an empty one to try
        config = places.config if places.config.exists() else Path(scratch, "store/config.json")
        empty = Memory(Places(Path(scratch), Path(scratch, "store"), config))
        return Import(empty, caller, client, dry_run=True).run(items)


class Import:
    def __init__(self, memory: Memory, caller: Caller, client: str | None, *, dry_run: bool) -> None:
        self._memory = memory
        self._caller = caller
        self._client = client
        self._dry_run = dry_run
        # The content of each entry by id, hashed; and the tips that this knowledge is of.
        self._known: dict[str, int] = {}
        self._tips: dict[str, str] | None = None
        self._private: set[str] = set()
        # Replies that came before the note that they are on, and so do not know yet whether they are private.
        self._waiting: list[Record] = []
        self.report = Report()

    def run(self, items: Iterable[Record | Skipped]) -> Report:
        for batch in self._batches(items):
            self._store_batch(batch)
        while waiting := self._waiting:
            self._waiting = []
            waiting_ids = {record.id for record in waiting}
            # A reply to a reply that is itself waiting goes in a later round, unless they go round in a circle.
            self._store_batch(
                waiting, unborn=waiting_ids if any(_parent(r) not in waiting_ids for r in waiting) else ()
            )
        return self.report

    def _store_batch(self, batch: list[Record], unborn: Container[str | None] | None = None) -> None:
        """A reply waits if its note is among the `unborn`; by default, if that has not been seen yet."""
        self._memory.call(self._caller, lambda session: self._store(session, batch, unborn), Needs.DISK, create=True)

    def _batches(self, items: Iterable[Record | Skipped]) -> Iterator[list[Record]]:
        batch: list[Record] = []
        size = 0
        for item in items:
            if isinstance(item, Skipped):
                self.report.skipped.append(item)
                continue
            batch.append(item)
            size += len(item.content) + sum(map(len, item.attachments.values()))
            if len(batch) == _BATCH_RECORDS or size > _BATCH_BYTES:
                yield batch
                batch, size = [], 0
        yield batch

    def _store(self, session: Session, batch: list[Record], unborn: Container[str | None] | None) -> None:
        session.rights.identity()
        if self._tips is None:
            view = session.view()
            self._tips = view.tips()
            self._known = {entry_id: hash(text) for entry_id, text in view.entry_texts()}
            self._private = view.private_entry_ids()
        by_branch = defaultdict(list)
        for record in batch:
            if parent := _parent(record):
                if parent in self._private:
                    record = replace(record, metadata=record.metadata.changed({"visibility": "private"}))
                elif parent not in self._known and (unborn is None or parent in unborn):
                    self._waiting.append(record)
                    continue
            if record.id and record.metadata.is_private:
                self._private.add(record.id)  # even if it is skipped
            try:
                branch, entry = self._checked(session, record)
            except GitmemError as error:
                self.report.skipped.append(Skipped(record.where, f"{error.message} {error.hint}"))
                continue
            if entry.metadata.is_private:
                self._private.add(entry.id)
            if entry.id not in self._known:
                self._known[entry.id] = hash(entry.content)
                by_branch[branch].append((entry, self._attachments(session, record, branch, entry.id)))
            elif self._known[entry.id] == hash(entry.content):
                self.report.already_there += 1
            else:
                self.report.skipped.append(Skipped(record.where, f"The entry {entry.id} is there, with other content."))
        for branch, new in by_branch.items():
            added = len(new) if self._dry_run else self._commit(session, branch, new)
            self.report.imported += added
            self.report.already_there += len(new) - added

    def _checked(self, session: Session, record: Record) -> tuple[str, Entry]:
        client = (self._client or record.client or session.rights.identity()).strip().lower()
        if not paths.is_client(client):
            raise Invalid(
                f"{one_line(client, 70)!r} is not a client's name.", "Use one such as claude or external:bot."
            )
        private = record.metadata.is_private
        branch = paths.branch_of(client, private)
        session.rights.require_write(Location(paths.notes_folder(client, private), branch))
        if record.id and not entries.ID.fullmatch(record.id):
            raise Invalid("`id` is not 1 to 64 letters, digits, `-` or `_`.", "Put other names in `key`.")
        if record.time and not 1000 <= record.time.year <= 9000:
            raise Invalid("`time` is out of range.", "Use a year from 1000 to 9000.")
        time, updated = (each and in_zone(each, session.config.zone) for each in (record.time, record.updated))
        entry = Entry(record.id or "", time or session.now, record.content, record.key, record.metadata, updated)
        with suppress(Unavailable):  # without the `cel` extra, a saved filter is taken unchecked
            check_note(session, entry)
        if private and record.key and (shared := entries.keyed_id(client, False, record.key)) in self._known:
            raise Conflict(
                f"It is private now, but was imported earlier as the shared entry {shared}.",
                f"Remove that with `gitmem purge --entry {shared}`, and import again.",
            )
        if record.id:
            return branch, entry
        if record.key:
            return branch, replace(entry, id=entries.keyed_id(client, private, record.key))
        return branch, replace(entry, id=entries.imported_id(branch, time, record.content))

    def _attachments(self, session: Session, record: Record, branch: str, entry_id: str) -> dict[str, bytes]:
        """One that cannot be stored is skipped, and its entry is still taken."""
        kept = {}
        for name, data in record.attachments.items():
            try:
                path = attachments.path_for(Location("", branch), entry_id, name)
                check_file(Location(path, branch), None, data, session.config)
                kept[path] = data
            except GitmemError as error:
                self.report.skipped.append(Skipped(f"attachment {one_line(name, 80)} of {record.where}", error.message))
        self.report.attachments += len(kept)
        return kept

    def _commit(self, session: Session, branch: str, new: list[tuple[Entry, dict[str, bytes]]]) -> int:
        tips = self._tips
        assert tips is not None
        added = 0
        if session.config.mirrors(branch):
            notes = session.daily_notes(branch, session.snapshot.branch(branch))
            for day in {str(entry.time.astimezone(session.config.zone).date()) for entry, _ in new}:
                session.to_write(notes.open_path(day))

        def build(version: Version) -> Change | None:
            nonlocal added
            # Another import of the same file may be running.
            changes = session.store.changes(tips.get(branch), version.commit)
            texts = (session.store.read_text(each.new) for each in changes if Location(each.path, branch).holds_entries)
            meanwhile = {entry_id for text in texts for entry_id in entries.ids_in(text)}
            notes = session.daily_notes(branch, version)
            fresh = [pair for pair in new if pair[0].id not in meanwhile]
            files = notes.files([notes.add(entry) for entry, _ in fresh])
            files |= {path: data for _, attached in fresh for path, data in attached.items()}
            added = len(fresh)
            return Change(files, Message(f"Import {counted(added, 'entry', 'entries')}"))

        tips[branch] = session.commit(branch, build)
        return added


def _parent(record: Record) -> str | None:
    """The note whose visibility a record takes: the one that it replies to, unless it has its own."""
    return None if record.metadata.visibility else record.metadata.reply_to.strip() or None
