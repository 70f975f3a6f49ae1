"""The process that runs one background job: python -m gitmem.admin.job_process JOB [--tethered|LOCK]"""

import os
import select
import signal
import sys
import threading
import time
from contextlib import suppress

from gitmem.admin.job_starter import SYNC_DELAY
from gitmem.base import locks
from gitmem.base.errors import GitmemError
from gitmem.memory.memory import Memory
from gitmem.operations.setting_up import complete_index
from gitmem.rules.store_places import Places, find_places
from gitmem.store import upkeep
from gitmem.store.store import Store


def _end_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes
    os.killpg(0, signal.SIGTERM)


def _sync(places: Places, lock: int) -> int:
    """It outlives its server, which may end at any time after a write. It is started holding the next sync's lock."""
    from gitmem.sync.remote import URL_SETTING, SyncRecord
    from gitmem.sync.syncing import Sync

    memory = Memory(places)
    with suppress(GitmemError):
        sync = Sync(memory)
        while memory.config().auto_sync and sync.store.setting(URL_SETTING):
            pause = max(SYNC_DELAY, SyncRecord.load(sync.store).next_try - time.time())
            server_has_ended = bool(select.select([0], [], [], pause)[0])
            try:
                with sync.turn():
                    locks.unlock(lock)
                    sync.run_in_turn()
            except GitmemError:  # the record has the reason, for status
                if not server_has_ended and locks.try_lock(lock):
                    continue
            if upkeep.is_due(sync.store.git_dir):
                upkeep.tidy(sync.store)
            break
    return 0


def main(job: str, *flags: str) -> int:
    # As an exception, so that a git in a session of its own is ended too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    if "--tethered" in flags:
        threading.Thread(target=_end_with_parent, daemon=True).start()
    places = find_places(os.environ)
    if job == "sync":
        return _sync(places, int(flags[0]))
    os.nice(5)
    if job == "upkeep":
        upkeep.tidy(Store(places.store))
        return 0
    with locks.lock_if_free(places.store / "index.lock") as alone:
        if alone:
            list(complete_index(Memory(places)))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
