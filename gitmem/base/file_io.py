"""Writing files so that they survive a power cut, and telling whether a file has changed."""

import os
import time
from pathlib import Path

from gitmem.base import system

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


def sync_folder(folder: Path | str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        system.sync(descriptor)
    finally:
        os.close(descriptor)


def write_new(path: Path, data: bytes, mode: int = 0o666) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(data)
        file.flush()
        system.sync(file.fileno())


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
