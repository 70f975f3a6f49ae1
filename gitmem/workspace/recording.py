"""Turning direct edits into commits by `disk`."""

import json
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import starmap
from typing import Any

from gitmem.base.errors import GitmemError, SecretFound
from gitmem.base.secret_scan import PURGED_HINT
from gitmem.base.text import counted
from gitmem.history.undo import statements
from gitmem.review.queue import Queue
from gitmem.rules import paths
from gitmem.rules.paths import Location
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.trees import blob_id
from gitmem.store.writing import Change, Writer, check_file, encoded
from gitmem.workspace.old_copies import Sighting, holds_purged_text, judge
from gitmem.workspace.revisions import FileHistory, histories, lines_of
from gitmem.workspace.state import State, Swap, Tracked

_RESCUE_REASON = (
    "A direct edit of {path} dropped or overrode this text.\n"
    "Accept to bring it back, as after an editor saved an old copy. Reject if that was meant."
)
_HELD_REASON = (
    "{path} on disk had text that was removed earlier, or that this store has never had, as an old copy would.\n"
    "It was not recorded. Accept to store it. Reject if it came from `git stash`, a restored folder or the like."
)
_MOST_NOTICES = 20


@dataclass(frozen=True)
class DiskEdit:
    location: Location
    # The file before the edit, with the signature that it has now; or the displaced file that the edit went to.
    row: Tracked | Swap
    data: bytes | None
    # The file that `data` is from, if that is a file syncer's copy of this one, to be merged in and removed.
    copy: str | None = None


@dataclass
class _Plan:
    # Gives what has just turned up in any of the edited files, and so was moved and not dropped.
    moved: Callable[[], set[str]]
    files: dict[str, bytes | None] = field(default_factory=dict)
    tracked: list[Tracked] = field(default_factory=list)
    swaps: list[Swap] = field(default_factory=list)
    blobs: list[tuple[str, bytes]] = field(default_factory=list)
    # By path on main: the file with the text that the edit pushed out.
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
        moved = cache(
            lambda: {each for branch, own in by_branch.items() for each in self._arrived(before[branch], own)}
        )
        return [refusal for branch, own in by_branch.items() for refusal in self._record_on(branch, own, moved)]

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
        self, branch: str, edits: list[DiskEdit], moved: Callable[[], set[str]]
    ) -> list[tuple[DiskEdit, GitmemError]]:
        plan = _Plan(moved)
        journal: dict[str, Any] = {}

        def recorded(tip: str | None) -> str | None:
            nonlocal plan, journal
            version = self._store.version(tip or self._store.root)
            plan = self._plan(version, edits, moved)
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

    def _plan(self, version: Version, edits: list[DiskEdit], moved: Callable[[], set[str]]) -> _Plan:
        plan = _Plan(moved)
        folders: dict[str, str] = {}
        locations = []
        for edit in edits:
            folder, slash, name = version.spelling(edit.location.path).rpartition("/")
            locations.append(
                Location(folders.setdefault(paths.fold(folder), folder) + slash + name, edit.location.branch)
            )
        past = histories(self._store, version.commit, [location.path for location in locations])
        for location, edit in zip(locations, edits, strict=True):
            try:
                self._add(plan, version, location, edit, past[location.path])
            except GitmemError as error:
                plan.refused.append((edit, error))
        return plan

    def _add(self, plan: _Plan, version: Version, location: Location, edit: DiskEdit, history: FileHistory) -> None:
        config, path = self._writer.config, location.path
        base, head = self.base_of(edit.row), version.read(path)
        if edit.data is not None:
            check_file(location, head if base is None else base, edit.data, config)
        sighting = Sighting(
            location, _text(base), _text(head), _text(edit.data), history, config.mirrors(location.branch)
        )
        root = self._store.commit(self._store.root).message
        if base is None and root.replaces and holds_purged_text(sighting, root.purged.replace("at:", "").split()):
            raise SecretFound(f"{path} has text that was purged from the store, so it was not stored.", PURGED_HINT)
        outcome = judge(sighting, plan.moved, self._writer.now)
        result = encoded(outcome.stored)
        if result is not None and result != edit.data:
            check_file(location, head, result, config)
        if result != head:
            plan.files[path] = result
        if outcome.overrode and head is not None and not location.curated:
            plan.files[paths.conflict_copy(path, blob_id(head))] = head
        for text in outcome.dropped:
            plan.rescues[path] = text
        if outcome.held_back is not None:
            plan.held[path] = outcome.held_back
        if edit.copy:
            plan.files |= {edit.copy: None} if version.blob(edit.copy) else {}
            return
        if outcome.notice:
            plan.notices[path] = outcome.notice
        blob = None if edit.data is None else blob_id(edit.data)
        if blob and edit.data is not None and edit.data != result:
            plan.blobs.append((blob, edit.data))
        if isinstance(edit.row, Swap):
            plan.swaps.append(edit.row._replace(base=blob))
        else:
            plan.tracked.append(edit.row._replace(base=blob))

    def _arrived(self, version: Version, edits: list[DiskEdit]) -> set[str]:
        """The lines and statements that these edits add. An old copy of a file that a tool deleted adds none."""
        past = histories(self._store, version.commit, [edit.location.path for edit in edits])
        found: set[str] = set()
        for edit in edits:
            location, new = edit.location, _text(edit.data)
            if not past[location.path].was_deleted_by_tool:
                old = version.text(location.path)
                found |= (lines_of(new) - lines_of(old)) | (
                    statements(location, new) - statements(location, old)
                ).keys()
        return found


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="replace")


def _message(version: Version, plan: _Plan) -> Message:
    if len(plan.files) > 1:
        return Message(f"Record direct edits of {counted(len(plan.files), 'file')}")
    [(path, data)] = plan.files.items()
    what = "the deletion of" if data is None else "a direct edit of" if version.blob(path) else "the new file"
    return Message(f"Record {what} {path}")
