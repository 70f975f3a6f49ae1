"""Finding and reading the workspace's Markdown files."""

import os
import stat
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from gitmem.base import file_io, limits, system
from gitmem.rules import paths

_SAVE_WAIT = 0.05


class Reading(NamedTuple):
    # Cut just past the size limit.
    data: bytes
    signature: str
    # Someone has it open for writing, so it may be half saved.
    in_use: bool
    age: float
    changed_ns: int


def signature_of(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def current_signature(path: Path | str) -> str | None:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return signature_of(status) if stat.S_ISREG(status.st_mode) else None


def vanished_at(path: Path) -> int:
    """When the nearest folder round a missing file last changed, in nanoseconds."""
    return next((found[2] for found in map(file_io.signature, path.parents) if found), 0)


def is_empty(signature: str | None) -> bool:
    return signature is not None and signature.split()[1] == "0"


def read(path: Path | str, wait: float = _SAVE_WAIT) -> Reading | None:
    deadline = time.monotonic() + wait
    while True:
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except (FileNotFoundError, NotADirectoryError):
            return None
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                return None
            in_use = system.is_open_for_writing(descriptor, status)
            if not in_use or time.monotonic() >= deadline:
                status = os.fstat(descriptor)
                with open(descriptor, "rb", closefd=False) as file:
                    data = file.read(min(status.st_size, limits.FILE.most) + 1)
                trusted = file_io.is_settled(status.st_ctime_ns) and not in_use
                signature = signature_of(status) if trusted else ""
                return Reading(data, signature, in_use, time.time() - status.st_ctime, status.st_mtime_ns)
        finally:
            os.close(descriptor)
        time.sleep(0.002)


class Disk:
    """A name is a path as the disk spells it, such as `Memory/notes.md`."""

    def __init__(self, root: Path, wiki: Path | None) -> None:
        self.root = root
        self.wiki = wiki
        self._real_roots = [os.path.realpath(folder) for folder in (wiki, root) if folder]

    def roots(self) -> dict[str, str]:
        """Absolute folders, and the prefix that each stands for in a path."""
        tops = [(self.root, ""), *([(self.wiki, "wiki")] if self.wiki else [])]
        return {spelled: prefix for top, prefix in tops for spelled in (str(top), os.path.realpath(top))}

    def file(self, name: str) -> str:
        return f"{self.wiki}{name[4:]}" if self.wiki and name.startswith("wiki/") else f"{self.root}/{name}"

    def real_file(self, name: str) -> str | None:
        """A file's path with links followed. None if they lead outside the roots, or into a hidden folder."""
        real = os.path.realpath(self.file(name))
        inside = (real.startswith(root + "/") and "/." not in real[len(root) :] for root in self._real_roots)
        return real if any(inside) else None

    def name_of(self, path: str) -> str:
        if os.path.lexists(self.file(path)):
            return path
        parts = path.split("/")
        for depth in range(1 if self.wiki and parts[0] == "wiki" else 0, len(parts)):
            folder = self.file("/".join([*parts[:depth], ""]))
            spelled = _folded_listing(folder, file_io.signature(folder)).get(paths.fold(parts[depth]))
            if spelled is None:
                break
            parts[depth] = spelled
        return "/".join(parts)

    def scan(self, skipped: dict[str, str]) -> dict[str, str]:
        """The signature of every file that counts. `skipped` gets the names that were passed over, and why."""
        wanted = ("memory.md", "memory") if self.wiki else ("memory.md", "memory", "wiki")
        tops = [entry for entry in _entries(str(self.root)) if _is_wanted(entry.name, wanted)]
        found: dict[str, str] = {}
        self._walk("", tops, found, skipped, ())
        if self.wiki:
            self._walk("wiki/", _entries(str(self.wiki)), found, skipped, ())
        return found

    def _walk(
        self,
        prefix: str,
        entries: list[os.DirEntry[str]],
        found: dict[str, str],
        skipped: dict[str, str],
        followed: tuple[str, ...],
    ) -> None:
        for entry in entries:
            name = prefix + entry.name
            if entry.name[0] == ".":
                continue
            try:
                is_folder, links = entry.is_dir(), followed
                if not is_folder and not paths.is_markdown(name):
                    continue
                if entry.is_symlink():
                    if not (real := self.real_file(name)):
                        skipped[name] = "it is a link that leads outside the workspace"
                        continue
                    if real in followed or (os.path.realpath(os.path.dirname(entry.path)) + "/").startswith(real + "/"):
                        continue
                    links = (*followed, real)
                if not is_folder:
                    if stat.S_ISREG((status := entry.stat()).st_mode):
                        found[name] = signature_of(status)
                elif not (self.wiki and entry.name == self.wiki.name and entry.path == str(self.wiki)):
                    self._walk(name + "/", _entries(entry.path), found, skipped, links)
            except FileNotFoundError:
                continue
            except OSError as error:
                skipped[name] = f"it cannot be read ({error.strerror})"


def _is_wanted(name: str, tops: tuple[str, ...]) -> bool:
    return name.lower() in tops or paths.copied_from(name).lower() == "memory.md"


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as listing:
        return list(listing)
    return []


@lru_cache(maxsize=16)
def _folded_listing(folder: str, _version: file_io.Signature | None) -> dict[str, str]:
    return {paths.fold(entry.name): entry.name for entry in _entries(folder)}
