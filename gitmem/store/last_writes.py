"""A note, outside the store, of each branch's last write. It shows when an old copy has taken the store's place.

It is in the user's own settings, and is not synced to the disk: losing it costs only a warning.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitmem.base.text import fingerprint
from gitmem.rules.branches import PROPOSALS, Branch
from gitmem.rules.store_places import Places
from gitmem.store.store import Store


class Write(NamedTuple):
    commit: str
    time: int
    branch: Branch

    @staticmethod
    def parse(data: bytes) -> "Write | None":
        with suppress(ValueError):
            commit, when, branch = data.decode().split()
            return Write(commit, int(when), Branch(branch))
        return None


class LastWrites:
    def __init__(self, places: Places) -> None:
        self.folder = places.user_settings and places.user_settings / "writes" / fingerprint(ascii(str(places.store)))

    def note(self, store: Store, branch: Branch) -> None:
        if not self.folder or not (tip := store.refs.read(branch)):
            return
        name = PROPOSALS if branch.is_proposal else branch
        file = f"{self.folder}/{name.replace('/', ' ').strip()}"
        with suppress(OSError):
            if not os.path.exists(file):
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(os.open(file, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0) as mark:
                last = Write.parse(data := mark.read(200))
                if last and last.commit not in store.commit(tip).parents and _is_missing(store, last):
                    Path(f"{file} {last.commit}").write_bytes(data)  # or this write would hide the loss
                os.pwrite(mark.fileno(), f"{tip} {int(time.time()):012} {name}".encode(), 0)

    def missing(self, store: Store) -> Iterator[Write]:
        for file in self.folder.glob("*") if self.folder else ():
            with suppress(OSError):
                if (write := Write.parse(file.read_bytes())) and _is_missing(store, write):
                    yield write

    def forget(self) -> None:
        """For a store whose history starts anew."""
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)


def _is_missing(store: Store, write: Write) -> bool:
    if not store.find_commit(write.commit):
        return True
    # A proposal's branch goes when it is decided.
    return not write.branch.is_proposal and not store.contains(store.branch(write.branch).commit, write.commit)
