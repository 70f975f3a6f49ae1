"""Starting work that no request should wait for, each job in a process of its own."""

import os
import random
import subprocess
import sys
from contextlib import suppress

from gitmem.places import Places
from gitmem.store import upkeep

_UPKEEP_CHECK_SHARE = 0.1


class Background:
    """A server's jobs are `tethered`: they end when it does, even if it is killed. A command's outlive it."""

    def __init__(self, places: Places, *, tethered: bool) -> None:
        self._places = places
        self._tethered = tethered
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def after_write(self) -> None:
        with suppress(OSError):
            if (not self._tethered or random.random() < _UPKEEP_CHECK_SHARE) and upkeep.is_due(
                self._places.store / ".git"
            ):
                self._start("upkeep")

    def _start(self, job: str) -> None:
        if last := self._running.get(job):
            if last.poll() is None:
                return
            if last.stdin:
                last.stdin.close()
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("MCP_MEMORY_")}
        self._running[job] = subprocess.Popen(
            [sys.executable, "-P", "-m", "gitmem.jobs", job, *(["--tethered"] if self._tethered else [])],
            stdin=subprocess.PIPE if self._tethered else subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=inherited | self._places.variables(),
            start_new_session=True,
        )
