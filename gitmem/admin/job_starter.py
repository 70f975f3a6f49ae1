"""Starting work that no request should wait for, each job in a process of its own."""

import atexit
import os
import random
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from gitmem.base import locks
from gitmem.memory.session import Jobs
from gitmem.rules.store_places import LOCAL_FOLDER, Places
from gitmem.store import upkeep

# For further writes to gather, and for a server to finish starting.
SYNC_DELAY = 1.0
_UPKEEP_CHECK_SHARE = 0.1
_SYNC_EVERY = 300.0


def next_sync_lock(places: Places) -> Path:
    """Held by the sync that has not looked at the store yet, and so will send all that has been written."""
    return places.store / ".git" / LOCAL_FOLDER / "next-sync.lock"


class JobStarter(Jobs):
    """A server's jobs are `tethered`: but for a sync, they end when it does. A command's outlive it."""

    def __init__(self, places: Places, *, tethered: bool) -> None:
        self._places = places
        self._tethered = tethered
        self._running: list[tuple[str, subprocess.Popen[bytes]]] = []
        self._has_written = False
        self._syncs = False
        self._turn = threading.Lock()

    def after_write(self) -> None:
        if not self._tethered and not self._has_written:
            atexit.register(self._pack_if_due)  # a command looks once, as it ends, however many writes it has made
        self._has_written = True
        if self._tethered and random.random() < _UPKEEP_CHECK_SHARE:
            self._pack_if_due()
        if self._syncs:
            self.sync_soon()

    def _pack_if_due(self) -> None:
        with suppress(OSError):
            if upkeep.is_due(self._places.store / ".git"):
                self.start("upkeep")

    def start(self, job: str) -> None:
        """Start a job, unless this process has it running already."""
        with self._turn, suppress(OSError):
            if not any(name == job and process.poll() is None for name, process in self._running):
                self._spawn(job, *(["--tethered"] if self._tethered else []))

    def keep_syncing(self) -> None:
        """Sync after each write; shortly after the start, which fetches; and now and then."""
        self._syncs = True
        threading.Thread(target=self._sync_for_ever, daemon=True).start()

    def _sync_for_ever(self) -> None:
        time.sleep(SYNC_DELAY)
        while True:
            self.sync_soon()
            time.sleep(_SYNC_EVERY)

    def sync_soon(self) -> None:
        """A client may kill its server as soon as a write is answered, so the job is started before that."""
        with self._turn, suppress(OSError):
            if b'[remote "origin"]' not in (self._places.store / ".git/config").read_bytes():
                return
            with open(next_sync_lock(self._places), "ab") as lock:
                if locks.try_lock(lock.fileno()):
                    self._spawn("sync", str(lock.fileno()), holding=(lock.fileno(),))

    def _spawn(self, job: str, *flags: str, holding: tuple[int, ...] = ()) -> None:
        """The job's input closes when this process ends, even if it is killed."""
        for ended in [each for each in self._running if each[1].poll() is not None]:
            ended[1].communicate()
            self._running.remove(ended)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("MCP_MEMORY_")}
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gitmem.admin.job_process", job, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=inherited | self._places.variables(),
            cwd="/",
            pass_fds=holding,
            start_new_session=True,
        )
        self._running.append((job, process))
