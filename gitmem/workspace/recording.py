"""Turning direct edits into commits by `disk`."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from gitmem import paths
from gitmem.errors import GitmemError
from gitmem.markdown.merge_files import merge_file
from gitmem.paths import Location
from gitmem.review.queue import Queue
from gitmem.store.message import Message
from gitmem.store.refs import attempts
from gitmem.store.repository import Version
from gitmem.store.trees import blob_id
from gitmem.text import counted
from gitmem.workspace.rescue import lines_added, with_recent_text
from gitmem.workspace.state import State, Swap, Tracked
from gitmem.writing import Change, Writer, check_file, encoded

_RESCUE_REASON = (
    "A direct edit of {path} dropped or overrode this text.\n"
    "Accept to bring it back, as after an editor saved an old copy. Reject if that was meant."
)


@dataclass(frozen=True)
class DiskEdit:
    location: Location
    # The file before the edit, with the signature that it has now; or the displaced file that the edit went to.
    row: Tracked | Swap
    data: bytes | None


@dataclass
class _Plan:
    files: dict[str, bytes | None] = field(default_factory=dict)
    rows: list[Tracked | Swap] = field(default_factory=list)
    blobs: list[tuple[str, bytes]] = field(default_factory=list)
    # By path on main: the file with the text that the edit pushed out.
    rescues: dict[str, str | None] = field(default_factory=dict)
    refused: list[tuple[DiskEdit, GitmemError]] = field(default_factory=list)


def problem_of(error: GitmemError) -> str:
    return json.dumps([error.code, error.message, error.hint])


class Recorder:
    """To be used under the mirror's lock."""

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
        return [refusal for branch, own in by_branch.items() for refusal in self._record_on(branch, own)]

    def finish(self, journal: dict[str, Any]) -> None:
        """Note what a commit recorded, if it landed. Recording an edit twice could pass for a conflict."""
        store, commit = self._store, journal["commit"]
        if not (store.has(commit) and store.contains(store.branch(journal["branch"]).commit, commit)):
            self._state.save(recording=None)
            return
        for path, text in journal["rescues"].items():
            self._queue.offer_back(self._writer, store.version(commit), path, text, _RESCUE_REASON.format(path=path))
        rows = [Swap(*row) if len(row) == len(Swap._fields) else Tracked(*row) for row in journal["rows"]]
        self._state.save(rows, recording=None)

    def base_of(self, row: Tracked | Swap) -> bytes | None:
        if row.base is None:
            return None
        kept = self._state.blob(row.base)
        return kept if kept is not None or not self._store.has(row.base) else self._store.read_blob(row.base)

    def _record_on(self, branch: str, edits: list[DiskEdit]) -> list[tuple[DiskEdit, GitmemError]]:
        for _ in attempts():
            tip = self._store.refs.read(branch)
            version = self._store.version(tip or self._store.root)
            plan = self._plan(version, edits)
            commit = version.commit
            if plan.files:
                raced = {"Raced": "yes"} if isinstance(edits[0].row, Swap) else {}
                commit = self._writer.prepare(branch, version, Change(plan.files, _message(version, plan, raced)))
            journal = {"branch": branch, "commit": commit, "rows": plan.rows, "rescues": plan.rescues}
            self._state.save(blobs=plan.blobs, recording=journal)
            if not plan.files or self._store.refs.swap(branch, tip, commit):
                self.finish(journal)
                return plan.refused
        raise AssertionError

    def _plan(self, version: Version, edits: list[DiskEdit]) -> _Plan:
        plan = _Plan()
        folders: dict[str, str] = {}
        outcomes = {}
        for edit in edits:
            folder, slash, name = version.spelling(edit.location.path).rpartition("/")
            location = Location(folders.setdefault(paths.fold(folder), folder) + slash + name, edit.location.branch)
            try:
                outcomes[location.path] = self._add(plan, version, location, edit)
            except GitmemError as error:
                plan.refused.append((edit, error))
        if edits[0].location.curated:
            moved = {line for path, (_, text) in outcomes.items() for line in lines_added(version.text(path), text)}
            for path, (result, other_side) in outcomes.items():
                if (kept := with_recent_text(version, path, other_side, moved, self._writer.now)) != result:
                    plan.rescues[path] = kept
        return plan

    def _add(self, plan: _Plan, version: Version, location: Location, edit: DiskEdit) -> tuple[str | None, str | None]:
        """Returns the merge with the disk winning any conflict, and with the branch winning."""
        base, head = self.base_of(edit.row), version.read(location.path)
        if edit.data is not None:
            check_file(location, head if base is None else base, edit.data, self._writer.config)
        texts = (None if data is None else data.decode(errors="replace") for data in (base, head, edit.data))
        merged = merge_file(location, *texts)
        result = encoded(merged.theirs)
        if result is not None and result != edit.data:
            check_file(location, head, result, self._writer.config)
        if result != head:
            plan.files[location.path] = result
        if merged.clashes and head is not None and not location.curated:
            plan.files[paths.conflict_copy(location.path, blob_id(head))] = head
        blob = None if edit.data is None else blob_id(edit.data)
        if blob and edit.data is not None and edit.data != result:
            plan.blobs.append((blob, edit.data))
        plan.rows.append(edit.row._replace(base=blob))
        return merged.theirs, merged.ours


def _message(version: Version, plan: _Plan, trailers: dict[str, str]) -> Message:
    if len(plan.files) > 1:
        return Message(f"Record direct edits of {counted(len(plan.files), 'file')}", trailers=trailers)
    [(path, data)] = plan.files.items()
    what = "the deletion of" if data is None else "a direct edit of" if version.blob(path) else "the new file"
    return Message(f"Record {what} {path}", trailers=trailers)
