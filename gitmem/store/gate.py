"""Calls pass this gate together and never wait for each other. Only a purge, which rewrites history, shuts it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gitmem.base import file_io
from gitmem.rules.store_places import LOCAL_FOLDER

_WAIT = 120.0
_PURGING = "The owner is purging the store's history."


@contextmanager
def passing(store: Path) -> Iterator[None]:
    local = f"{store}/.git/{LOCAL_FOLDER}"
    if not file_io.signature(local):
        yield
        return
    # Without the turnstile, calls that overlap could keep a purge out for ever.
    with file_io.locked(f"{local}/turnstile", _WAIT, _PURGING, shared=True):
        pass
    with file_io.locked(f"{local}/gate", _WAIT, _PURGING, shared=True):
        yield


@contextmanager
def shut(store: Path) -> Iterator[None]:
    local = f"{store}/.git/{LOCAL_FOLDER}"
    with (
        file_io.locked(f"{local}/turnstile", _WAIT, _PURGING),
        file_io.locked(f"{local}/gate", _WAIT, "Another gitmem process is in the middle of a long call."),
    ):
        yield


def purge_journal(store: Path) -> Path:
    """It exists from the moment that a purge starts to change the store until it has finished."""
    return Path(f"{store}/.git/{LOCAL_FOLDER}/purging.json")
