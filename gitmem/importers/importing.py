"""Storing records in batches, each at most once however often it is imported."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC

from gitmem import attachments, limits, metadata, paths
from gitmem.access import Caller
from gitmem.errors import Busy, GitmemError, Invalid, Unavailable
from gitmem.importers.records import Record, Skipped
from gitmem.markdown import entries
from gitmem.markdown.entries import Entry
from gitmem.memory import Memory
from gitmem.operations.base import require_text
from gitmem.paths import Location
from gitmem.session import Session
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.text import check_storable, counted, one_line, to_json
from gitmem.times import in_zone, iso
from gitmem.writing import Change, check_file

_BATCH_RECORDS = 5000
_BATCH_BYTES = 16 * limits.MIB


@dataclass
class Report:
    imported: int = 0
    already_there: int = 0
    attachments: int = 0
    skipped: list[Skipped] = field(default_factory=list)


class Import:
    def __init__(self, memory: Memory, caller: Caller, client: str | None, *, dry_run: bool) -> None:
        self._memory = memory
        self._caller = caller
        self._client = client
        self._dry_run = dry_run
        # The content of each entry by id, hashed; and the tips that this knowledge is of.
        self._known: dict[str, int] = {}
        self._tips: dict[str, str] | None = None
        self.report = Report()

    def run(self, items: Iterable[Record | Skipped]) -> Report:
        for batch in self._batches(items):
            self._memory.call(self._caller, lambda session: self._store(session, batch), create=True)  # noqa: B023
        return self.report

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

    def _store(self, session: Session, batch: list[Record]) -> None:
        session.rights.identity()
        if self._tips is None:
            with session.view() as view:
                self._tips = view.tips()
                self._known = {entry_id: hash(text) for entry_id, text in view.entry_texts()}
        by_branch = defaultdict(list)
        for record in batch:
            try:
                branch, entry = self._checked(session, record)
            except (Busy, Unavailable):
                raise
            except GitmemError as error:
                self.report.skipped.append(Skipped(record.where, f"{error.message} {error.hint}"))
                continue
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
        private = metadata.is_private(record.metadata)
        branch = paths.branch_of(client, private)
        session.rights.require_write(Location(paths.notes_folder(client, private), branch))
        check_storable(require_text(record.content, "content"), "`content`")
        limits.CONTENT.check(len(record.content.encode()), "`content`")
        if record.id and not entries.ID.fullmatch(record.id):
            raise Invalid("`id` is not 1 to 64 letters, digits, `-` or `_`.", "Put other names in `key`.")
        if record.time and not 1000 <= record.time.year <= 9000:
            raise Invalid("`time` is out of range.", "Use a year from 1000 to 9000.")
        fields = record.metadata and to_json(metadata.check(record.metadata))
        session.writer.scan(content=record.content, metadata=fields or None, key=record.key, id=record.id)
        time = record.time and in_zone(record.time, session.config.zone)
        entry_id = record.id or (
            entries.keyed_id(client, private, record.key)
            if record.key
            else entries.derived_id(branch, iso(time.astimezone(UTC)) if time else "", record.content)
        )
        return branch, Entry(
            entry_id,
            time or session.now,
            record.content,
            record.key,
            record.metadata,
            record.updated and in_zone(record.updated, session.config.zone),
        )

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
            meanwhile = {
                entry_id
                for c in changes
                if Location(c.path, branch).holds_entries
                for entry_id in entries.ids_in(session.store.read_text(c.new))
            }
            notes = session.daily_notes(branch, version)
            fresh = [pair for pair in new if pair[0].id not in meanwhile]
            files = notes.files([notes.add(entry) for entry, _ in fresh])
            files |= {path: data for _, attached in fresh for path, data in attached.items()}
            added = len(fresh)
            return Change(files, Message(f"Import {counted(added, 'entry', 'entries')}"))

        tips[branch] = session.commit(branch, build)
        return added
