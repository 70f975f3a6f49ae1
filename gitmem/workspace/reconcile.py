"""One pass, under the mirror's lock, that makes some files and their branches agree."""

import os
import shutil
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from gitmem.base.errors import Unavailable
from gitmem.review.queue import Queue
from gitmem.rules import paths
from gitmem.store.snapshot import Snapshot
from gitmem.store.trees import blob_id
from gitmem.store.writing import Writer
from gitmem.workspace import disk as disk_files
from gitmem.workspace.disk import Disk, Reading
from gitmem.workspace.old_copies import Timing
from gitmem.workspace.recording import DiskEdit, Recorder, problem_of
from gitmem.workspace.state import DISPLACED_SECONDS, State, Swap, Tracked
from gitmem.workspace.swap import Swapper

# After this long, a file that is still open for writing is taken as it is.
_SAVING_SECONDS = 10.0
_ROUNDS = 8


class Reconciler:
    def __init__(self, state: State, disk: Disk, writer: Writer, queue: Queue) -> None:
        self._state = state
        self._disk = disk
        self._store = writer.store
        self._config = writer.config
        self._recorder = Recorder(state, writer, queue)
        self._swapper = Swapper(state, writer.store.folder / "staging")
        # Paths to come back to, and for some the reason that status should give.
        self.unfinished: dict[str, str | None] = {}
        self.recorded = 0

    def recover(self) -> list[str]:
        """Finish what a killed process began, and take in late writes to displaced files. Returns paths to look at."""
        if journal := self._state.facts().get("recording"):
            self._recorder.finish(journal)
        for swap in self._state.swaps():
            if swap.inode is not None:
                self._swapper.settle(swap)
        return self._check_displaced()

    def run(self, names: Mapping[str, str | None], *, deletions: bool = False) -> None:
        """`names` has the disk's spelling of each path, where known. Only a full scan can judge `deletions`."""
        for _ in range(_ROUNDS):
            again = self._write_out(self._take_in(names, deletions))
            names = dict.fromkeys([*again, *self._check_displaced()])
            if not names:
                return
        self.unfinished |= dict.fromkeys(names)

    def merge_copy(self, copy: str, original: str) -> None:
        """Merge a file syncer's copy into its original, as a file with no known base, and then remove it."""
        location, real = Snapshot(self._store, self._config).locate(original), self._disk.file(copy)
        if not (reading := disk_files.read(real)):
            return
        for _, error in self._recorder.record(
            [DiskEdit(location, Tracked(original, original), reading.data, copy=copy)]
        ):
            raise error
        self._state.save(drop=[Tracked(copy, copy)])
        os.unlink(real)

    def _take_in(self, names: Mapping[str, str | None], deletions: bool) -> list[paths.Location]:
        """Record what changed on disk. Returns the files that may now be written."""
        snapshot = Snapshot(self._store, self._config)
        edits, rows, ready = [], [], []
        for path, name in names.items():
            location, known = snapshot.locate(path), self._state.file(path)
            if not name:
                name = (
                    known.name if known and os.path.lexists(self._disk.file(known.name)) else self._disk.name_of(path)
                )
            real = self._disk.real_file(name)
            if real is None or location.is_attachment:
                continue
            row = Tracked(location.path, name, known.base if known else None)
            try:
                reading = disk_files.read(real)
            except OSError as error:
                unreadable = Unavailable(f"{location.path} cannot be read: {error.strerror}.", "Mend its permissions.")
                rows.append(row._replace(problem=problem_of(unreadable)))
                continue
            if self._half_saved(reading, row) or (reading is None and row.base and not deletions):
                self.unfinished[path] = None
                continue
            row = row._replace(signature=reading.signature if reading else "")
            if (reading and blob_id(reading.data)) != row.base:
                changed = reading.changed_ns if reading else disk_files.vanished_at(Path(real))
                timing = Timing(Path(real), changed, self._state.last_write(path), self._store.cloned_ns)
                edits.append(DiskEdit(location, row, reading.data if reading else None, timing))
            elif row != known and (known or reading):
                rows.append(row)
            ready.append(location)
        refused = self._recorder.record(edits)
        self.recorded += len(edits) - len(refused)
        rows += [
            edit.row._replace(problem=problem_of(error)) for edit, error in refused if isinstance(edit.row, Tracked)
        ]
        if rows:
            self._state.save(rows)
        left_alone = {edit.location for edit, _ in refused}
        return [location for location in ready if location not in left_alone and self._config.mirrors(location.branch)]

    def _half_saved(self, reading: Reading | None, row: Tracked | Swap) -> bool:
        if reading is None or not reading.in_use or reading.age > _SAVING_SECONDS:
            return False
        # Whole lines added to a file that stays open, as a log does, are safe to take.
        base = self._recorder.base_of(row)
        return not (base and reading.data.startswith(base) and (reading.data == base or reading.data.endswith(b"\n")))

    def _write_out(self, locations: Iterable[paths.Location]) -> list[str]:
        """Returns the paths that appeared or vanished under our hands."""
        snapshot = Snapshot(self._store, self._config)
        again = []
        for location in locations:
            version, path = snapshot.branch(location.branch), location.path
            blob = version.blob(version.spelling(path))
            row = self._state.file(path) or Tracked(path, self._disk.name_of(path))
            if blob == row.base or not (real := self._disk.real_file(row.name)):
                continue
            try:
                if not self._swapper.put(row, real, blob, self._store.read_blob(blob) if blob else None):
                    if os.path.isdir(real):
                        raise IsADirectoryError(0, "a folder is in its place")
                    again.append(path)
            except OSError as error:
                self.unfinished[path] = f"{path} is committed, but could not be updated on disk: {error.strerror}."
        return again

    def _check_displaced(self) -> list[str]:
        changed, done = [], []
        for swap in self._state.swaps():
            expired = not 0 <= time.time() - swap.time <= DISPLACED_SECONDS
            if not expired and disk_files.current_signature(swap.staged) == swap.signature:
                continue
            reading = disk_files.read(swap.staged)
            if self._half_saved(reading, swap):
                continue
            if reading and blob_id(reading.data) != swap.base:
                changed.append(swap.path)
                location = Snapshot(self._store, self._config).locate(swap.path)
                if self._recorder.record([DiskEdit(location, swap._replace(signature=""), reading.data)]):
                    # It may not be stored, so it goes back where its writer will find it.
                    shutil.move(swap.staged, self._disk.file(paths.conflict_copy(swap.name, blob_id(reading.data))))
            elif reading is None or (expired and not reading.in_use):
                Path(swap.staged).unlink(missing_ok=True)
                done.append(swap)
            elif not swap.signature and not reading.in_use:
                self._state.save([swap._replace(signature=disk_files.current_signature(swap.staged) or "")])
        if done:
            self._state.save(drop=done)
        return changed
