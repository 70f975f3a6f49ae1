"""Turning direct edits into commits by `disk`."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from itertools import starmap
from typing import Any

from gitmem.base.errors import GitmemError, SecretFound
from gitmem.base.secret_scan import PURGED_HINT
from gitmem.base.text import counted
from gitmem.markdown import entries
from gitmem.review.queue import Queue
from gitmem.rules import paths
from gitmem.rules.branches import Branch
from gitmem.rules.paths import Location
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.trees import blob_id
from gitmem.store.writing import Change, Writer, check_file, encoded
from gitmem.workspace.old_copies import Sighting, Timing
from gitmem.workspace.revisions import histories, lines_of
from gitmem.workspace.saves import Arrivals, judge
from gitmem.workspace.state import State, Swap, Tracked

_RESCUE_REASON = (
    "A save of {path} dropped new text, or brought back text that had been removed.\n"
    "Accept to take that back, as after an editor saved an old version. Reject if it was meant.\n"
    "A line that you reworded counts as dropped, so accepting puts the old one back beside yours."
)
_HELD_REASON = (
    "An old copy of {path} on disk had text that today's lacks.\n"
    "Today's was put back. Accept to store the old text. Reject if it came from `git stash` or the like."
)
_MOST_NOTICES = 20


@dataclass(frozen=True)
class DiskEdit:
    location: Location
    # The file before the edit, with the signature that it has now; or the displaced file that the edit went to.
    row: Tracked | Swap
    data: bytes | None
    timing: Timing | None = None
    # The file that `data` is from, if that is a file syncer's copy of this one, to be merged in and removed.
    copy: str | None = None


@dataclass
class _Plan:
    arrivals: Callable[[], Arrivals]
    files: dict[str, bytes | None] = field(default_factory=dict)
    tracked: list[Tracked] = field(default_factory=list)
    swaps: list[Swap] = field(default_factory=list)
    blobs: list[tuple[str, bytes]] = field(default_factory=list)
    # By path on main: the file as it would be, had the save been made on its latest version.
    rescues: dict[str, str | None] = field(default_factory=dict)
    # By path on main: the file as an old copy would have it.
    held: dict[str, str] = field(default_factory=dict)
    notices: dict[str, str] = field(default_factory=dict)
    refused: list[tuple[DiskEdit, GitmemError]] = field(default_factory=list)


def problem_of(error: GitmemError) -> str:
    return json.dumps([error.code, error.message, error.hint])


class Recorder:
    """Records edits. The caller must hold the mirror's lock."""

    def __init__(self, state: State, writer: Writer, queue: Queue) -> None:
        self._state = state
        self._writer = writer
        self._store = writer.store
        self._queue = queue

    def record(self, edits: list[DiskEdit]) -> list[tuple[DiskEdit, GitmemError]]:
        """One commit for each branch. Returns the edits that may not be stored, and why."""
        by_branch = defaultdict(list)
        for edit in edits:
            by_branch[edit.location.branch].append(edit)
        before = {branch: self._store.branch(branch) for branch in by_branch}
        files = (file for branch, own in by_branch.items() for file in self._sightings(before[branch], own))
        arrivals = cache(lambda: _arrivals(files))
        return [refusal for branch, own in by_branch.items() for refusal in self._record_on(branch, own, arrivals)]

    def finish(self, journal: dict[str, Any]) -> None:
        """Note what a commit recorded, if it landed. Recording an edit twice could pass for a conflict."""
        store, commit = self._store, journal["commit"]
        if not (store.has(commit) and store.contains(store.branch(journal["branch"]).commit, commit)):
            self._state.save(recording=None)
            return
        for path, text in journal["rescues"].items():
            self._queue.offer_back(self._writer, store.version(commit), path, text, _RESCUE_REASON.format(path=path))
        for path, text in journal.get("held", {}).items():
            reason, key = _HELD_REASON.format(path=path), blob_id(text.encode())
            self._queue.offer_back(self._writer, store.version(commit), path, text, reason, key)
        notices = self._state.facts().get("notices", {})
        notices |= {path: (time.time(), notice) for path, notice in journal.get("notices", {}).items()}
        latest = dict(sorted(notices.items(), key=lambda pair: pair[1][0])[-_MOST_NOTICES:])
        rows: list[Tracked | Swap] = [
            *starmap(Tracked, journal.get("files", ())),
            *starmap(Swap, journal.get("swaps", ())),
        ]
        self._state.save(rows, recording=None, notices=latest or None)

    def base_of(self, row: Tracked | Swap) -> bytes | None:
        if row.base is None:
            return None
        kept = self._state.blob(row.base)
        return kept if kept is not None or not self._store.has(row.base) else self._store.read_blob(row.base)

    def _record_on(
        self, branch: Branch, edits: list[DiskEdit], arrivals: Callable[[], Arrivals]
    ) -> list[tuple[DiskEdit, GitmemError]]:
        plan = _Plan(arrivals)
        journal: dict[str, Any] = {}

        def recorded(tip: str | None) -> str | None:
            nonlocal plan, journal
            version = self._store.version(tip or self._store.root)
            plan = self._plan(version, edits, arrivals)
            if plan.files:
                message = _message(version, plan)._replace(raced="yes" if isinstance(edits[0].row, Swap) else "")
                tip = self._writer.prepare(branch, version, Change(plan.files, message))
            journal = {"branch": branch, "commit": tip or version.commit, "rescues": plan.rescues, "held": plan.held}
            journal |= {"notices": plan.notices, "files": plan.tracked, "swaps": plan.swaps}
            self._state.save(blobs=plan.blobs, recording=journal)
            return tip

        self._store.refs.advance(branch, recorded)
        self.finish(journal)
        return plan.refused

    def _sightings(self, version: Version, edits: list[DiskEdit]) -> Iterator[Sighting]:
        folders: dict[str, str] = {}
        spelled = []
        for edit in edits:
            folder, slash, name = version.spelling(edit.location.path).rpartition("/")
            spelled.append(folders.setdefault(paths.fold(folder), folder) + slash + name)
        past = histories(self._store, version.commit, spelled)
        for path, edit in zip(spelled, edits, strict=True):
            base, head, disk = _text(self.base_of(edit.row)), version.text(path), _text(edit.data)
            location = Location(path, edit.location.branch)
            yield Sighting(location, base, head, disk, past[path], edit.timing, is_spare=bool(edit.copy))

    def _plan(self, version: Version, edits: list[DiskEdit], arrivals: Callable[[], Arrivals]) -> _Plan:
        plan = _Plan(arrivals)
        for sighting, edit in zip(self._sightings(version, edits), edits, strict=True):
            try:
                self._add(plan, version, sighting, edit)
            except GitmemError as error:
                plan.refused.append((edit, error))
        return plan

    def _add(self, plan: _Plan, version: Version, sighting: Sighting, edit: DiskEdit) -> None:
        config, location, path = self._writer.config, sighting.location, sighting.location.path
        base, head = self.base_of(edit.row), version.read(path)
        if edit.data is not None:
            check_file(location, head if base is None else base, edit.data, config)
        root = self._store.commit(self._store.root).message
        if base is None and root.replaces and _was_purged(sighting, root):
            raise SecretFound(f"{path} has text that was purged from the store, so it was not stored.", PURGED_HINT)
        outcome = judge(sighting, plan.arrivals, self._writer.now)
        result = encoded(outcome.stored)
        if result is not None and result != edit.data:
            check_file(location, head, result, config)
        if result != head:
            plan.files[path] = result
        if outcome.overrode and head is not None and not location.curated:
            plan.files[paths.conflict_copy(path, blob_id(head))] = head
        for text in outcome.offer or ():
            if sighting.why_old and text:
                plan.held[path] = text
            else:
                plan.rescues[path] = text
        if edit.copy:
            plan.files |= {edit.copy: None} if version.blob(edit.copy) else {}
            return
        if notice := " ".join(filter(None, [outcome.notice, _if_newer_than_store(sighting, version)])):
            plan.notices[path] = notice
        blob = None if edit.data is None else blob_id(edit.data)
        if blob and edit.data is not None and edit.data != result:
            plan.blobs.append((blob, edit.data))
        if isinstance(edit.row, Swap):
            plan.swaps.append(edit.row._replace(base=blob))
        else:
            plan.tracked.append(edit.row._replace(base=blob))


def _arrivals(files: Iterable[Sighting]) -> Arrivals:
    """An old copy brings nothing."""
    found = Arrivals(set(), set())
    for file in (each for each in files if not each.why_old):
        found.lines.update(lines_of(file.disk) - lines_of(file.head))
        found.entry_ids.update(entries.ids_in(file.disk) - entries.ids_in(file.head))
    return found


def _if_newer_than_store(file: Sighting, version: Version) -> str | None:
    """Only gitmem writes an entry's header, so a new one that is later than the branch is of a write that was lost."""
    known = entries.ids_in(file.base) | entries.ids_in(file.head)
    new = (entry for entry in entries.by_id(file.disk).values() if entry.id not in known)
    last_write = version.repository.commit(version.commit).time + timedelta(seconds=1)  # git's times stop at the second
    if not any(entry.time >= last_write for entry in new):
        return None
    return (
        f"{file.location.path} on disk had entries that are newer than the store, and they were taken in. If .gitmem "
        "was restored from an old copy, notes that have no file on disk are missing; a remote may have them."
    )


def _was_purged(file: Sighting, root: Message) -> bool:
    from gitmem.purge.stand_ins import holds_purged_text

    return holds_purged_text(file.disk or "", file.history.texts(), root.purged.replace("at:", "").split())


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="replace")


def _message(version: Version, plan: _Plan) -> Message:
    if len(plan.files) > 1:
        return Message(f"Record direct edits of {counted(len(plan.files), 'file')}")
    [(path, data)] = plan.files.items()
    what = "the deletion of" if data is None else "a direct edit of" if version.blob(path) else "the new file"
    return Message(f"Record {what} {path}")
