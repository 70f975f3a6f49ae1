"""The open store, queue, index and workspace of one memory."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from gitmem.base import file_io
from gitmem.base.purge_record import adopt_marks
from gitmem.review.queue import Queue
from gitmem.rules.config import Config
from gitmem.rules.store_places import Places, remember_places
from gitmem.search.index import Index
from gitmem.store.checkouts import machine_mark
from gitmem.store.last_writes import LastWrites
from gitmem.store.seen_checkouts import SeenCheckouts
from gitmem.store.store import Store
from gitmem.workspace.workspace import Workspace

if TYPE_CHECKING:
    from gitmem.search.embeddings import Vectors


class Parts:
    """What is kept open from call to call."""

    def __init__(self, places: Places, config: Config, clock: Callable[[], datetime]) -> None:
        self.places = places
        self.store = Store(places.store)
        self.store.check_format()
        self.identity = identity_of(places)
        with suppress(OSError):  # a read-only store can still be read
            self.store.keep_out_of_git()
            self.store.install_hooks()
            remember_places(places)
            self._adopt_marks_once()
        self.seen_checkouts = SeenCheckouts(self.store.folder / "cache")
        self.last_writes = LastWrites(places)
        self.queue = Queue(self.store)
        self.index = Index(self.store, self.queue)
        self.vectors: Vectors | None = None
        self.workspace = Workspace(places, self.store, self.queue, config, clock)

    @cached_property
    def machine(self) -> str:
        return machine_mark(self.store)

    def _adopt_marks_once(self) -> None:
        """Only a new root, as a clone or a followed purge brings, can have any more."""
        done = self.store.local / f"marks-{self.store.root[:12]}"
        if not done.exists():
            adopt_marks(self.places.store, self.store.commit(self.store.root).message.purged)
            for earlier in self.store.local.glob("marks-*"):
                earlier.unlink()
            done.touch()

    def close(self) -> None:
        self.index.database.close()
        self.workspace.state.database.close()


def identity_of(places: Places) -> tuple[int, file_io.Signature | None]:
    """Changes when the store is replaced, or its history is."""
    git_dir = f"{places.store}/.git"
    return file_io.inode(git_dir), file_io.signature(f"{git_dir}/refs/gitmem/root")
