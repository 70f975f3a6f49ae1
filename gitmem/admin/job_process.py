"""The process that runs one background job: python -m gitmem.admin.job_process JOB [--tethered]"""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator

from gitmem.admin.job_starter import TRY_AGAIN
from gitmem.base import file_io
from gitmem.base.errors import GitmemError
from gitmem.memory.memory import WHOLE_STORE, Memory
from gitmem.memory.session import Session
from gitmem.rules.store_places import Places, find_places
from gitmem.store import upkeep
from gitmem.store.store import Store

_EMBEDDED_AT_ONCE = 256


def _end_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes
    os.killpg(0, signal.SIGTERM)


def _sync(places: Places) -> int:
    from gitmem.sync.remote import URL_SETTING, Record
    from gitmem.sync.syncing import Sync

    memory = Memory(places)
    try:
        sync = Sync(memory)
        if not (memory.config().auto_sync and sync.store.setting(URL_SETTING)):
            return 0
        if time.time() < Record.load(sync.store).next_try:
            return TRY_AGAIN
        sync.run(wait=0)
    except GitmemError:
        return TRY_AGAIN  # the record has the reason, for status
    if upkeep.is_due(sync.store.git_dir):
        upkeep.tidy(sync.store)
    return 0


def embed_missing(memory: Memory) -> Iterator[tuple[int, int]]:
    """Yields how many are done, and of how many. A call for each few, so that a purge need not wait for all."""

    def some(session: Session) -> tuple[int, int]:
        session.look_at_disk()
        vectors = session.vectors()
        return (vectors.fill(_EMBEDDED_AT_ONCE), vectors.count_missing()) if vectors else (0, 0)

    done, left = 0, 1
    while left:
        filled, left = memory.call(WHOLE_STORE, some)
        done += filled
        yield done, done + left


def main(job: str, *flags: str) -> int:
    # As an exception, so that a git in a session of its own is ended too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    if "--tethered" in flags:
        threading.Thread(target=_end_with_parent, daemon=True).start()
    places = find_places(os.environ)
    if job == "sync":
        return _sync(places)
    os.nice(5)
    if job == "upkeep":
        upkeep.tidy(Store(places.store))
        return 0
    with file_io.lock_if_free(places.store / "embed.lock") as alone:
        for _ in embed_missing(Memory(places)) if alone else ():
            pass
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
