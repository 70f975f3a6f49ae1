"""Calls pass this gate together and never wait for each other. Only a purge, which rewrites history, shuts it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gitmem import files
from gitmem.errors import Busy
from gitmem.places import LOCAL_FOLDER

_WAIT = 120.0


@contextmanager
def passing(store: Path) -> Iterator[None]:
    local = f"{store}/.git/{LOCAL_FOLDER}"
    if not files.signature(local):
        yield
        return
    # Without the turnstile, calls that overlap could keep a purge out for ever.
    with files.locked(f"{local}/turnstile", _WAIT, shared=True) as through:
        pass
    with files.locked(f"{local}/gate", _WAIT if through else 0, shared=True) as inside:
        if not inside:
            raise Busy("The owner is purging the store's history.", "Try again in a minute.")
        yield


@contextmanager
def shut(store: Path) -> Iterator[None]:
    local = f"{store}/.git/{LOCAL_FOLDER}"
    with files.locked(f"{local}/turnstile", _WAIT), files.locked(f"{local}/gate", _WAIT) as alone:
        if not alone:
            raise Busy("Another gitmem process is in the middle of a long call.", "Try again when it has finished.")
        yield
