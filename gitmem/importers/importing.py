"""Storing records in batches. Importing a source again adds what is new, and follows what has changed."""

import tempfile
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import count
from pathlib import Path

from gitmem.base import limits
from gitmem.base.errors import Conflict, GitmemError, Invalid
from gitmem.base.text import counted, one_line, printable, to_json
from gitmem.base.times import in_zone
from gitmem.currency.old_forms import is_record
from gitmem.currency.records import Retirement, read_record
from gitmem.importers.earlier_imports import SUBJECT, EarlierImports
from gitmem.importers.records import Record, Skipped, Source
from gitmem.markdown import entries
from gitmem.markdown.entries import Entry
from gitmem.memory.memory import Memory
from gitmem.memory.session import Needs, Session
from gitmem.operations.notes.bulk_edits import change_notes
from gitmem.operations.notes.checks import check_note, with_visibility
from gitmem.operations.notes.places import moved
from gitmem.operations.operation import task
from gitmem.rules import attachments, paths
from gitmem.rules.access import Caller
from gitmem.rules.branches import OWNER, Branch, is_client
from gitmem.rules.paths import Location
from gitmem.rules.project_groups import Rename
from gitmem.rules.projects import projects_of
from gitmem.rules.store_places import Places, is_store
from gitmem.search.view import Found
from gitmem.store import walks
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.writing import Change, check_file

_BATCH_RECORDS = 5000
_BATCH_BYTES = 16 * limits.MIB


@dataclass
class Report:
    imported: int = 0
    updated: int = 0
    already_there: int = 0
    # Imported earlier, and deleted in gitmem since.
    deleted_here: int = 0
    attachments: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Options:
    # Whose notes they become, and of which project, in place of what the source says.
    client: str | None
    project: str | None
    dry_run: bool


@task()
def import_source(memory: Memory, caller: Caller, source: Source, options: Options) -> Report:
    places = memory.places
    if not options.dry_run or is_store(places.store):
        return Import(memory, caller, source, options).run()
    with tempfile.TemporaryDirectory() as scratch:  # a preview makes no store, so it gets an empty one to try
        config = places.config if places.config.exists() else Path(scratch, "store/config.json")
        return Import(Memory(Places(Path(scratch), Path(scratch, "store"), config)), caller, source, options).run()


class Import:
    def __init__(self, memory: Memory, caller: Caller, source: Source, options: Options) -> None:
        self._memory = memory
        self._caller = caller
        self._source = source
        self._options = options
        # By id, hashes of each entry's content and metadata; and the tips that this knowledge is of.
        self._known: dict[str, tuple[int, int]] = {}
        self._tips: dict[str, str] = {}
        self._private: set[str] = set()
        # The ids that this run has met, so that a second record with one does not pass for a change to the first.
        self._met: set[str] = set()
        # Replies and corrections that came before their subjects, and so do not know yet whether they are private.
        self._waiting: list[Record] = []
        self.report = Report(warnings=list(source.warnings))

    def run(self) -> Report:
        for batch in _batches(self._source.items):
            self._store_batch(batch)
        while waiting := self._waiting:
            self._waiting = []
            waiting_ids = {record.id for record in waiting}
            # One whose subject is itself waiting goes in a later round, unless they go round in a circle.
            can_go_on = any(waiting_ids.isdisjoint(_subjects(record)) for record in waiting)
            self._store_batch(waiting, unborn=waiting_ids if can_go_on else ())
        return self.report

    def _store_batch(self, batch: Sequence[Record | Skipped], unborn: Container[str | None] | None = None) -> None:
        """A record waits if its subject is among the `unborn`; by default, if that has not been seen yet."""
        self._memory.call(self._caller, lambda session: self._store(session, batch, unborn), Needs.DISK, create=True)

    def _store(self, session: Session, batch: Sequence[Record | Skipped], unborn: Container[str | None] | None) -> None:
        if not self._tips:
            self._learn(session)
        new, changed = defaultdict(list), []
        self._is_familiar = cache(partial(self._has_mostly_these_files, session, batch))
        for record in batch:
            if isinstance(record, Skipped):
                self.report.skipped.append(record)
                continue
            try:
                if ready := self._with_visibility(record, unborn):
                    branch, entry = self._checked(session, ready)
                    if self._is_new(branch, entry):
                        new[branch].append((entry, self._attachments(session, ready, branch, entry.id)))
                        self.report.warnings += [f"{record.where}: {each}" for each in record.warnings]
                    elif entry.id in self._known and (change := self._change(session, branch, entry)):
                        changed.append(change)
                    self._met.add(entry.id)
            except GitmemError as error:
                self.report.skipped.append(Skipped(record.where, f"{error.message} {error.hint}"))
        self._update(session, changed)
        for branch, added in new.items():
            stored = len(added) if self._options.dry_run else self._commit(session, branch, added)
            self.report.imported += stored
            self.report.already_there += len(added) - stored

    def _learn(self, session: Session) -> None:
        session.rights.identity()
        view, named = session.view(), self._options.project
        known = session.known_projects()
        self._project = known.identity_for(known.meant_by(named, "--project")) if named else None
        self._known = {entry_id: (hash(text), hash(metadata)) for entry_id, text, metadata in view.entry_texts()}
        self._private = view.private_entry_ids()
        store, tips = session.store, session.readable_tips()
        self._machine = store.machine_mark()
        self._earlier = cache(lambda branch: EarlierImports(store, branch, tips.get(branch)))
        self._changed_by_tools = cache(lambda: walks.changed_entries(store, tips.values()))
        self._tips = view.tips()

    def _with_visibility(self, record: Record, unborn: Container[str | None] | None) -> Record | None:
        """The record as it will be stored, private or not. None if that depends on a note that is still to come."""
        about = record.metadata
        if not about.is_private and any(
            each not in self._known and each not in self._private and (unborn is None or each in unborn)
            for each in _subjects(record)
        ):
            self._waiting.append(record)
            return None
        about = with_visibility(
            record.content,
            about,
            corrects_private=not self._private.isdisjoint(about.supersedes),
            replies_to_private=about.reply_to.strip() in self._private,
        )
        if record.id and about.is_private:
            self._private.add(record.id)  # even if it is skipped
        return replace(record, metadata=about)

    def _client_of(self, session: Session, record: Record) -> str:
        return (self._options.client or record.client or session.rights.identity()).strip().lower()

    def _checked(self, session: Session, record: Record) -> tuple[Branch, Entry]:
        client, private = self._client_of(session, record), record.metadata.is_private
        if not is_client(client):
            raise Invalid(
                f"{one_line(client, 70)!r} is not a client's name.", "Use one such as claude or external:bot."
            )
        if client not in (OWNER, record.client) and isinstance(read_record(record.record), Rename | Retirement):
            raise Invalid(
                f"It is a curator's record ({one_line(record.content, 120)}), which has no force as {client}'s.",
                "Import without --client to keep it.",
            )
        branch = Branch.of(client, private)
        session.rights.require_write(Location(paths.notes_folder(client, private), branch))
        if record.id and not entries.ID.fullmatch(record.id):
            raise Invalid("`id` is not 1 to 64 letters, digits, `-` or `_`.", "Put other names in `key`.")
        if record.time and not 1000 <= record.time.year <= 9000:
            raise Invalid("`time` is out of range.", "Use a year from 1000 to 9000.")
        time, updated = (each and in_zone(each, session.config.zone) for each in (record.time, record.updated))
        entry = Entry(record.id or "", time or session.now, record.content, record.key, record.metadata, updated)
        entry = self._placed(session, branch, replace(entry, record=record.record, place=record.place))
        check_note(session, entry)
        if private and entry.key and (shared := self._keyed(entry, client, private=False).id) in self._known:
            raise _private_now(shared)
        if entry.key and not entry.id:
            entry = self._keyed(entry, client, private=private)
        entry = entry if entry.id else replace(entry, id=entries.imported_id(branch, time, record.content))
        if private:
            self._private.add(entry.id)
        return branch, entry

    def _placed(self, session: Session, branch: Branch, entry: Entry) -> Entry:
        """A file's entry with this machine's mark. It joins the project that its folder's notes are in now."""
        if entry.metadata.imported_file and not self._source.restores:
            folder, project = f"{self._machine}:{entry.metadata.imported_from}", entry.project
            entry = replace(entry, metadata=entry.metadata.changed({"importedFrom": folder}))
            sibling = self._earlier(branch).by_folder.get(folder) if self._source.is_one_project else None
            found = session.view().entry(sibling) if sibling else None
            if (
                found
                and found.entry
                and found.project
                and not (found.entry.project.is_old and found.project == project.name)
            ):
                entry = moved(entry, found.entry.project)
            elif project.name:
                here = project._replace(folder=project.folder and session.parts.machine + project.folder)
                entry = moved(entry, projects_of(session.known_projects().stored, here).here)
        if self._project is None or is_record(entry):
            return entry
        return moved(entry, self._project, entry.side_branch if entry.project.name == self._project.name else "")

    def _keyed(self, entry: Entry, client: str, *, private: bool) -> Entry:
        """The entry with its id. If another file's note has its key, it gets one that names its folder too."""
        entry, origin = (
            replace(entry, id=entries.keyed_id(client, private, entry.key or "")),
            entry.metadata.imported_from,
        )
        if not origin or self._source.restores:
            return entry
        earlier = self._earlier(Branch.of(client, private))
        if found := earlier.note_of(entry, self._met, partial(self._is_familiar, origin.partition(":")[2])):
            return replace(entry, id=found)
        name = entry.key
        longer = (f"{origin}:{name}{f' ({number})' if number > 1 else ''}" for number in count(1))
        while entry.id in self._known or entry.id in earlier.versions:
            entry = replace(entry, key=(key := next(longer)), id=entries.keyed_id(client, private, key))
        return entry

    def _has_mostly_these_files(self, session: Session, batch: Sequence[Record | Skipped], origin: str) -> bool:
        """Whether, of a folder's files whose names are taken, most are there with the very same text."""
        same = []
        for record in batch:
            if isinstance(record, Record) and record.key and record.metadata.imported_from == origin:
                entry_id = entries.keyed_id(
                    self._client_of(session, record), record.metadata.is_private, printable(record.key)
                )
                if entry_id in self._known:
                    same.append(self._known[entry_id][0] == hash(record.content))
        return sum(same) * 2 > len(same)

    def _is_new(self, branch: Branch, entry: Entry) -> bool:
        if entry.id in self._known:
            return False
        may_be_deleted = not self._source.restores and entry.id in self._changed_by_tools()
        if may_be_deleted and entry.id in self._earlier(branch).versions:
            self.report.deleted_here += 1
            return False
        self._known[entry.id] = _hashes(entry)
        return True

    def _change(self, session: Session, branch: Branch, entry: Entry) -> tuple[Found, Entry] | None:
        """The stored entry and what it is to become, if its source has changed."""
        differs = self._known[entry.id] != _hashes(entry) and entry.id not in self._met
        found = session.view().entry(entry.id) if differs else None
        if found and found.entry and found.location.branch == branch and entry.id in self._earlier(branch).versions:
            named = self._project is not None or self._source.restores
            if (new := self._earlier(branch).followed(found.entry, entry, may_change_project=named)) != found.entry:
                return found, replace(new, updated=entry.updated or session.now)
        elif found and entry.metadata.is_private and not found.location.private:
            raise _private_now(entry.id)
        elif self._known[entry.id][0] != hash(entry.content):
            raise Conflict(f"The entry {entry.id} is there, with other content.", "It was left as it is.")
        self.report.already_there += 1
        return None

    def _update(self, session: Session, changed: list[tuple[Found, Entry]]) -> None:
        by_id = {new.id: (found.entry, new) for found, new in changed}

        def updated(stored: Entry) -> Entry:
            seen, new = by_id[stored.id]
            if replace(stored, unknown={}) != seen:
                raise Conflict(f"The entry {stored.id} was changed during the import.", "Run it again.")
            return replace(stored, content=new.content, metadata=new.metadata, place=new.place, updated=new.updated)

        if not self._options.dry_run:
            subject = f"{SUBJECT}changes to {counted(len(changed), 'entry', 'entries')}"
            change_notes(session, (found for found, _ in changed), updated, subject)
        self.report.updated += len(changed)

    def _attachments(self, session: Session, record: Record, branch: Branch, entry_id: str) -> dict[str, bytes]:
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

    def _commit(self, session: Session, branch: Branch, new: list[tuple[Entry, dict[str, bytes]]]) -> int:
        tips, added = self._tips, 0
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
            return Change(files, Message(f"{SUBJECT}{counted(added, 'entry', 'entries')}"))

        tips[branch] = session.commit(branch, build)
        return added


def _batches(items: Iterable[Record | Skipped]) -> Iterator[list[Record | Skipped]]:
    batch: list[Record | Skipped] = []
    size = 0
    for item in items:
        batch.append(item)
        if isinstance(item, Record):
            size += len(item.content) + sum(map(len, item.attachments.values()))
        if len(batch) == _BATCH_RECORDS or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _private_now(entry_id: str) -> Conflict:
    return Conflict(
        f"It is private now, but was imported earlier as the shared entry {entry_id}.",
        f"Remove that with `gitmem purge --entry {entry_id}`, and import again.",
    )


def _hashes(entry: Entry) -> tuple[int, int]:
    return hash(entry.content), hash(to_json(entry.metadata))


def _subjects(record: Record) -> list[str]:
    """The notes that make a record private if they are."""
    about = record.metadata
    return about.supersedes + ([about.reply_to.strip()] if about.reply_to.strip() and not about.visibility else [])
