"""Writing a commit's objects so that they are on the disk before anything can point to them.

libgit2 writes and syncs one object after another, so a commit waits for the disk five times. Here the disk is set to
work on each file as it is written, and only then is each synced and given its name. Git's batch mode syncs just once,
but that is safe only on file systems where one sync covers other files.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pygit2.enums import ObjectType

from gitmem.base import system
from gitmem.store.trees import object_header, object_id

# Well below any limit on open files.
_MOST_WAITING = 32


class LooseObjects:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._depth = 0
        # By the object's id: the file that holds it so far, and its descriptor.
        self._waiting: dict[str, tuple[str, int]] = {}

    @contextmanager
    def together(self) -> Iterator[None]:
        """What is written inside cannot be read until the outermost block has ended."""
        self._depth += 1
        try:
            yield
            if self._depth == 1:
                self._put_in_place()
        finally:
            self._depth -= 1
            if not self._depth:
                self._close_all()

    def write(self, kind: ObjectType, data: bytes) -> str:
        """An object that is there already is replaced, which mends one that a power cut left empty."""
        name = object_id(kind, data)
        with self.together():
            if len(self._waiting) >= _MOST_WAITING:
                self._put_in_place()
            if name not in self._waiting:
                staged = f"{self._folder}/tmp_obj_{os.urandom(8).hex()}"
                descriptor = os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o444)
                self._waiting[name] = staged, descriptor
                with open(descriptor, "wb", closefd=False) as file:
                    # Not compressed: that takes longer than the write, and packing soon does it better.
                    file.write(zlib.compress(object_header(kind, data) + data, 0))
                system.start_writing_out(descriptor)
        return name

    def _put_in_place(self) -> None:
        for _, descriptor in self._waiting.values():
            os.fsync(descriptor)  # on macOS, the full sync of the ref that follows empties the drive's cache
        for name, (staged, descriptor) in list(self._waiting.items()):
            self._rename(staged, f"{self._folder}/{name[:2]}/{name[2:]}")
            del self._waiting[name]
            os.close(descriptor)

    def _rename(self, staged: str, target: str) -> None:
        # Packing removes the folders that it empties, perhaps the one that was just made for this object.
        for _ in range(3):
            with suppress(FileNotFoundError):
                return os.rename(staged, target)
            os.makedirs(os.path.dirname(target), exist_ok=True)
        return os.rename(staged, target)

    def _close_all(self) -> None:
        while self._waiting:
            _, (staged, descriptor) = self._waiting.popitem()
            os.close(descriptor)
            with suppress(OSError):
                os.unlink(staged)
