"""The purge lock. Calls share it, and never wait for each other. A purge, which rewrites history, holds it alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gitmem.base import file_io, locks
from gitmem.rules.store_places import LOCAL_FOLDER

_WAIT = 120.0
_PURGING = "The owner is purging the store's history."


@contextmanager
def shared(store: Path) -> Iterator[None]:
    local = f"{store}/.git/{LOCAL_FOLDER}"
    if not file_io.signature(local):
        yield
        return
    # A waiting purge holds this first lock. Without it, calls that overlap could keep the purge out for ever.
    with locks.locked(f"{local}/turnstile", _WAIT, _PURGING, shared=True):
        pass
    with locks.locked(f"{local}/gate", _WAIT, _PURGING, shared=True):
        yield


@contextmanager
def exclusive(store: Path) -> Iterator[None]:
    local = f"{store}/.git/{LOCAL_FOLDER}"
    with (
        locks.locked(f"{local}/turnstile", _WAIT, _PURGING),
        locks.locked(f"{local}/gate", _WAIT, "Another gitmem process is in the middle of a long call."),
    ):
        yield


def purge_journal(store: Path) -> Path:
    """It exists from the moment that a purge starts to change the store until it has finished."""
    return Path(f"{store}/.git/{LOCAL_FOLDER}/purging.json")
