"""Starting work that no request should wait for, each job in a process of its own."""

import atexit
import os
import random
import subprocess
import sys
import threading
import time
from contextlib import suppress

from gitmem.memory.session import Jobs
from gitmem.rules.store_places import Places
from gitmem.store import upkeep

# A sync job's exit code when it must be tried again: another is under way, or the last one failed.
TRY_AGAIN = 75
_UPKEEP_CHECK_SHARE = 0.1
_SYNC_DELAY = 2.0
_SYNC_EVERY = 300.0


class JobStarter(Jobs):
    """A server's jobs are `tethered`: they end when it does, even if it is killed. A command's outlive it."""

    def __init__(self, places: Places, *, tethered: bool) -> None:
        self._places = places
        self._tethered = tethered
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._written = threading.Event()
        self._turn = threading.Lock()

    def after_write(self) -> None:
        if not self._tethered and not self._written.is_set():
            atexit.register(self._pack_if_due)  # a command looks once, as it ends, however many writes it has made
        self._written.set()
        if self._tethered and random.random() < _UPKEEP_CHECK_SHARE:
            self._pack_if_due()

    def _pack_if_due(self) -> None:
        with suppress(OSError):
            if upkeep.is_due(self._places.store / ".git"):
                self.start("upkeep")

    def start(self, job: str) -> None:
        """Start a job, unless this process has it running already."""
        with self._turn, suppress(OSError):
            if last := self._running.get(job):
                if last.poll() is None:
                    return
                if last.stdin:
                    last.stdin.close()
            self._running[job] = self._spawn(job)

    def keep_syncing(self) -> None:
        """Sync shortly after the start, which sends what a killed process left; after writes; and now and then."""
        threading.Thread(target=self._sync_for_ever, daemon=True).start()

    def _sync_for_ever(self) -> None:
        pause = _SYNC_DELAY
        while True:
            time.sleep(pause)
            self._written.clear()
            again = False
            with suppress(OSError):
                if b'[remote "origin"]' in (self._places.store / ".git/config").read_bytes():
                    with self._spawn("sync") as job:
                        again = job.wait() == TRY_AGAIN
            pause = min(pause * 2, _SYNC_EVERY) if again else _SYNC_DELAY
            if not again:
                self._written.wait(_SYNC_EVERY)

    def _spawn(self, job: str) -> "subprocess.Popen[bytes]":
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("MCP_MEMORY_")}
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "gitmem.admin.job_process", job, *(["--tethered"] if self._tethered else [])],
            stdin=subprocess.PIPE if self._tethered else subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=inherited | self._places.variables(),
            start_new_session=True,
        )
