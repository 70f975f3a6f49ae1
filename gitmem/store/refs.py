"""Refs, moved by compare-and-swap under git's own `.lock` protocol.

libgit2's locks outlive a killed process and block the branch for good. Here the lock is a hard link to a private
file that its owner holds a flock on, so anyone can tell a dead gitmem's lock from a live one, or from git's.
"""

import os
import random
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from gitmem.base import file_io, locks, system
from gitmem.base.errors import Busy, Unavailable
from gitmem.base.text import one_line
from gitmem.rules import paths
from gitmem.rules.branches import Branch

HEADS = "refs/heads/"
_ID = re.compile(rb"[0-9a-f]{40}")
_LOCK_WAIT = 5.0
_RACE_WAIT = 60.0
# By branch, the commit that it is at.
Tips = Mapping[Branch, str]
Tip = TypeVar("Tip", bound=str | None)


def attempts() -> Iterator[None]:
    """Yield again and again, with a growing pause between. After a minute, raise Busy."""
    deadline, longest = time.monotonic() + _RACE_WAIT, 0.004
    while time.monotonic() < deadline:
        yield
        time.sleep(random.uniform(0.001, longest))
        longest = min(longest * 2, 0.05)
    raise Busy("Other writers kept moving this branch, so nothing was written.", "Try again.")


def full_name(name: str) -> str:
    return name if name.startswith("refs/") else HEADS + name


class RefCopy(NamedTuple):
    """A ref that a file syncer has set aside under another name, with whatever commits only it holds."""

    # Below the repository's folder: a ref's name, or a copy of packed-refs.
    file: str
    # The ref that it is a copy of. For a branch, without refs/heads/.
    branch: Branch
    tip: str

    def describe(self) -> str:
        return (
            f"A file syncer has left {one_line(self.file, 200)} in the store, so part of {self.branch} may be hidden."
        )


class Refs:
    """A name is a branch unless it starts with `refs/`."""

    def __init__(self, git_dir: Path, private_dir: Path) -> None:
        self._git_dir = str(git_dir)
        self._private_dir = private_dir
        self._packed_file = f"{git_dir}/packed-refs"
        self._packed_cache: tuple[file_io.Signature | None, dict[str, str]] = None, {}

    def read(self, name: str) -> str | None:
        # Loose before packed: pack-refs writes the packed file before it removes the loose ones.
        return self._loose(full_name(name)) or self._packed().get(full_name(name))

    def names(self, prefix: str) -> list[str]:
        """The refs below a prefix that ends in a slash, spelled as the prefix is."""
        full = full_name(prefix)
        found = {name for name in self._walk(full) if not name.endswith(".lock")}
        found.update(name for name in self._packed() if name.startswith(full))
        return sorted(prefix + name[len(full) :] for name in found)

    def tips(self, prefix: str) -> dict[str, str]:
        return {name: tip for name in self.names(prefix) if (tip := self.read(name))}

    def branches(self) -> dict[Branch, str]:
        """The tip of every branch, also of any that a person made with git."""
        return {Branch(name.removeprefix(HEADS)): tip for name, tip in self.tips(HEADS).items()}

    def copies(self, *, with_proposals: bool = True) -> list[RefCopy]:
        """The refs that a file syncer has set aside. Leaving out the proposals spares listing them."""
        with os.scandir(f"{self._git_dir}/{HEADS}") as listing:
            tops = [(HEADS + entry.name, entry.is_dir()) for entry in listing]
        folders = [f"{name}/" for name, is_folder in tops if is_folder and name != HEADS + "proposals"]
        names = [name for name, is_folder in tops if not is_folder]
        names += [name for folder in folders for name in self._walk(folder)]
        names = self.names("refs/") if with_proposals else names
        found = [(name, name, self.read(name)) for name in names if paths.ref_copied_from(name)]
        for file in os.listdir(self._git_dir):
            if paths.ref_copied_from(file) == "packed-refs":
                found += [(file, name, tip) for name, tip in _parse_packed(f"{self._git_dir}/{file}").items()]
        originals = ((file, paths.ref_copied_from(name) or name, tip) for file, name, tip in found)
        return [RefCopy(file, Branch(name.removeprefix(HEADS)), tip) for file, name, tip in originals if tip]

    def remove_copy(self, file: str) -> None:
        if file.startswith("refs/"):
            self.swap(file, self.read(file), None)
        else:
            os.unlink(f"{self._git_dir}/{file}")

    def advance(self, name: str, next_tip: Callable[[str | None], Tip]) -> Tip:
        """Move a ref to what `next_tip` makes of its tip, asking again after a lost race. None is no ref."""
        for _ in attempts():
            tip = self.read(name)
            new = next_tip(tip)
            if new == tip or self.swap(name, tip, new):
                break
        return new

    def swap(self, name: str, old: str | None, new: str | None) -> bool:
        """Move, create (old is None) or delete (new is None) a ref, durably, if it is still at `old`."""
        if self.read(name) != old:
            return False
        path = f"{self._git_dir}/{full_name(name)}"
        with self._lock(path, f"{new or old}\n".encode()) as lock:
            if self.read(name) != old:
                return False
            if new:
                lock.commit()
            else:
                self._unpack(full_name(name))
                with suppress(FileNotFoundError):
                    os.unlink(path)
        with suppress(FileNotFoundError):  # git removes a folder that a deletion left empty
            file_io.sync_folder(os.path.dirname(path))
        return True

    def lock_files(self) -> list[str]:
        of_refs = [f"{self._git_dir}/{name}" for name in self._walk("refs/") if name.endswith(".lock")]
        return of_refs + [path for path in [self._packed_file + ".lock"] if os.path.exists(path)]

    def is_ours(self, inode: int) -> bool:
        with os.scandir(self._private_dir) as listing:
            return any(entry.inode() == inode for entry in listing)

    def is_dead(self, lock: str) -> bool:
        with self._if_dead(lock) as dead:
            return dead

    def break_if_dead(self, lock: str) -> bool:
        with self._if_dead(lock) as dead:
            if dead:
                os.unlink(lock)
            return dead

    @contextmanager
    def _if_dead(self, lock: str) -> Iterator[bool]:
        """Whether a killed gitmem left the lock. The flock, held meanwhile, keeps two breakers apart."""
        try:
            descriptor = os.open(lock, os.O_RDONLY)
        except FileNotFoundError:
            yield False
            return
        try:
            inode = os.fstat(descriptor).st_ino
            yield locks.try_lock(descriptor) and self.is_ours(inode) and file_io.inode(lock) == inode
        finally:
            os.close(descriptor)

    def sweep(self, older_than: float) -> None:
        """Remove dead locks, and then the private files of processes that are gone."""
        leftovers = []
        for path in self._private_dir.iterdir():
            with suppress(FileNotFoundError), path.open("rb") as file:
                if path.stat().st_mtime < older_than and locks.try_lock(file.fileno()):
                    leftovers.append(path)
        for lock in self.lock_files():
            self.break_if_dead(lock)
        still_locks = {found[0] for lock in self.lock_files() if (found := file_io.signature(lock))}
        for path in leftovers:
            if (found := file_io.signature(path)) and found[0] not in still_locks:
                path.unlink(missing_ok=True)

    @contextmanager
    def _lock(self, path: str, content: bytes) -> Iterator["_Lock"]:
        private = self._private_dir / os.urandom(8).hex()
        descriptor = os.open(private, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
        lock = _Lock(path, descriptor)
        try:
            while not locks.try_lock(descriptor):  # a sweep may be looking at it
                time.sleep(0.001)
            lock.write(content)
            self._link(private, lock.name)
            try:
                yield lock
            finally:
                if not lock.committed:
                    os.unlink(lock.name)
        finally:
            private.unlink(missing_ok=True)
            os.close(descriptor)

    def _link(self, private: Path, lock: str) -> None:
        deadline = time.monotonic() + _LOCK_WAIT
        for _ in attempts():
            try:
                os.link(private, lock)
                return
            except FileNotFoundError:
                os.makedirs(os.path.dirname(lock), exist_ok=True)
                file_io.sync_folder(os.path.dirname(os.path.dirname(lock)))
            except FileExistsError:
                if not self.break_if_dead(lock) and time.monotonic() > deadline:
                    raise Busy(
                        f"Another program holds the lock {os.path.relpath(lock, self._git_dir)} in the store.",
                        "Try again. If it lasts, a git command may have died there: run `gitmem doctor`.",
                    ) from None

    def _unpack(self, name: str) -> None:
        # Always locked, as git does, or a running pack-refs could bring the ref back.
        with self._lock(self._packed_file, b"") as lock:
            if name in self._packed():
                entry = rb"(?m)^[0-9a-f]{40} " + re.escape(os.fsencode(name)) + rb"\n(\^.*\n)?"
                lock.write(re.sub(entry, b"", Path(self._packed_file).read_bytes()))
                lock.commit()
                file_io.sync_folder(self._git_dir)

    def _loose(self, name: str) -> str | None:
        try:
            descriptor = os.open(f"{self._git_dir}/{name}", os.O_RDONLY)
            try:
                content = os.read(descriptor, 64)
            finally:
                os.close(descriptor)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None
        if not _ID.match(content):
            raise Unavailable(f"The ref {name} in the store is damaged.", "Run `gitmem doctor`.")
        return content[:40].decode()

    def _packed(self) -> dict[str, str]:
        current = file_io.signature(self._packed_file)
        if current != self._packed_cache[0]:
            self._packed_cache = current, _parse_packed(self._packed_file) if current else {}
        return self._packed_cache[1]

    def _walk(self, prefix: str) -> Iterator[str]:
        try:
            with os.scandir(f"{self._git_dir}/{prefix}") as listing:
                found = [(prefix + entry.name, entry.is_dir()) for entry in listing]
        except (FileNotFoundError, NotADirectoryError):
            return
        for name, is_folder in found:
            yield from self._walk(name + "/") if is_folder else [name]


def _parse_packed(file: str) -> dict[str, str]:
    lines = os.fsdecode(Path(file).read_bytes()).split("\n")
    return {line[41:]: line[:40] for line in lines if line[40:41] == " " and line[0] != "#"}


class _Lock:
    def __init__(self, path: str, descriptor: int) -> None:
        self.name = path + ".lock"
        self.committed = False
        self._path = path
        self._descriptor = descriptor

    def write(self, content: bytes) -> None:
        if content:
            with open(self._descriptor, "wb", closefd=False) as file:
                file.write(content)
            system.sync(self._descriptor)

    def commit(self) -> None:
        os.rename(self.name, self._path)
        self.committed = True
