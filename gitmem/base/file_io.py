"""Durable files and locks that die with their process."""

import errno
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gitmem.base.errors import Busy

Signature = tuple[int, int, int, int]


def signature(path: Path | str) -> Signature | None:
    """Changes whenever the file does, to within the clock's tick."""
    try:
        found = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def inode(path: Path | str) -> int:
    """0 if there is no such file."""
    return (signature(path) or (0,))[0]


def is_settled(changed_ns: int) -> bool:
    """Whether a further change would show in the times: one within the same tick of the clock would not."""
    return time.time() - changed_ns / 1e9 > (0.02 if changed_ns % 10**9 else 2.0)


def sync(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's cache. F_FULLFSYNC empties that, of libgit2's writes too."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY):  # as on a network share
                raise
    os.fsync(descriptor)


def sync_folder(folder: Path | str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def write_new(path: Path, data: bytes, mode: int = 0o666) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(data)
        file.flush()
        sync(file.fileno())


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Readers see the old file or the new. An existing file keeps its mode, and a link stays a link."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        write_new(staged, data, mode)
        if path.exists():
            staged.chmod(path.stat().st_mode & 0o7777)
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)
    sync_folder(path.parent)


def keep_written(path: Path, data: bytes, mode: int = 0o600) -> None:
    if not path.exists() or path.read_bytes() != data:
        write_atomically(path, data, mode)


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(path: Path | str, wait: float, holder: str, *, shared: bool = False) -> Iterator[None]:
    """Hold a lock, or raise Busy after `wait` seconds. `holder` says, for that refusal, who is in the way."""
    with lock_if_free(path, wait, shared=shared) as held:
        if not held:
            raise Busy(holder, "Nothing was changed. Try again.")
        yield


@contextmanager
def lock_if_free(path: Path | str, wait: float = 0, *, shared: bool = False) -> Iterator[bool]:
    """For work that may be left to whoever has the lock. Yields whether it was had."""
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        deadline, pause = time.monotonic() + wait, 0.0005
        while not (held := try_lock(descriptor, shared=shared)) and time.monotonic() < deadline:
            time.sleep(pause)
            pause = min(pause * 1.5, 0.01)
        yield held
    finally:
        os.close(descriptor)
