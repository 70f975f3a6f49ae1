"""Replacing a file without losing an edit that lands at the same moment.

The new file is exchanged with the old one, which is then still there to be read. The journal has the new file's
inode first, so that after a crash it is plain whether the exchange happened.
"""

import errno
import os
import time
from contextlib import suppress
from pathlib import Path

from gitmem.base import file_io, system
from gitmem.workspace.state import State, Swap, Tracked

_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)


class Swapper:
    def __init__(self, state: State, staging: Path) -> None:
        self._state = state
        self._staging = staging

    def put(self, tracked: Tracked, target: str, blob: str | None, data: bytes | None) -> bool:
        """Make the file hold `data`, or remove it. False if it appeared or vanished meanwhile."""
        folder = Path(target).parent
        folder.mkdir(parents=True, exist_ok=True)
        self._staging.mkdir(mode=0o700, exist_ok=True)
        name = f".gitmem-{os.urandom(6).hex()}"
        try:
            return self._put(tracked, target, blob, data, self._staging / name)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
        return self._put(tracked, target, blob, data, folder / name)  # a wiki root on another disk

    def settle(self, swap: Swap, written_ns: int = 0) -> bool:
        """Bring the state up to date with a swap, and return whether it happened."""
        spare = swap.staged + ".old"
        if os.path.exists(spare) and not os.path.exists(swap.staged):
            os.rename(spare, swap.staged)
        found = os.stat(swap.staged) if os.path.exists(swap.staged) else None
        if swap.base is None:
            happened = bool(swap.inode) and (found is None or found.st_nlink > 1)
        else:
            happened = found is not None and found.st_ino != swap.inode and (bool(swap.inode) or swap.new is None)
        done = [Tracked(swap.path, swap.name, swap.new)] if happened else []
        writes = [(swap.path, written_ns)] if happened else []
        if happened and swap.base:
            self._state.save([*done, swap._replace(inode=None)], writes=writes)
        else:
            self._state.save(done, drop=[swap], writes=writes)
            for leftover in (swap.staged, spare):
                Path(leftover).unlink(missing_ok=True)
        return happened

    def _put(self, tracked: Tracked, target: str, blob: str | None, data: bytes | None, staged: Path) -> bool:
        swap = Swap(str(staged), tracked.path, tracked.name, tracked.base, "", 0, blob, time.time())
        written_ns = time.time_ns()
        try:
            if data is not None:
                file_io.write_new(staged, data)
                status = staged.stat()
                swap, written_ns = swap._replace(inode=status.st_ino), status.st_mtime_ns
            self._state.save([swap])
            if data is None:
                os.rename(target, staged)
            elif tracked.base is None:
                os.link(staged, target)
            else:
                _replace(str(staged), target)
            # Before the state says so: after a power cut, the old file would pass for a revert.
            file_io.sync_folder(os.path.dirname(target))
        except (FileNotFoundError, FileExistsError):
            pass
        except OSError:
            self.settle(swap)
            raise
        return self.settle(swap, written_ns)


def _replace(staged: str, target: str) -> None:
    old = os.stat(target)
    os.chmod(staged, old.st_mode & 0o7777)
    with suppress(PermissionError):
        os.chown(staged, old.st_uid, old.st_gid)
    try:
        system.exchange(staged, target)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        # A second name keeps the old file, though not one that is renamed into place in the same instant.
        os.link(target, staged + ".old")
        os.replace(staged, target)
