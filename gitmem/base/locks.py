"""Locks on files. The system releases them when their process dies, so none is ever left behind."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gitmem.base.errors import Busy


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def unlock(descriptor: int) -> None:
    fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def locked(path: Path | str, wait: float, holder: str, *, shared: bool = False) -> Iterator[None]:
    """Hold a lock, or raise Busy after `wait` seconds. `holder` says, for that refusal, who is in the way."""
    with lock_if_free(path, wait, shared=shared) as held:
        if not held:
            raise Busy(holder, "Nothing was changed. Try again.")
        yield


@contextmanager
def lock_if_free(path: Path | str, wait: float = 0, *, shared: bool = False) -> Iterator[bool]:
    """Try for a lock, and yield whether it was had. This is for work that may be left to its holder."""
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        deadline, pause = time.monotonic() + wait, 0.0005
        while not (held := try_lock(descriptor, shared=shared)) and time.monotonic() < deadline:
            time.sleep(pause)
            pause = min(pause * 1.5, 0.01)
        yield held
    finally:
        os.close(descriptor)
