"""Packing, the commit graph and sweeping. Every step of `tidy` is safe beside writers, and safe to kill.

Only a purge prunes: otherwise an object that no ref holds may be part of a commit that is about to land.
"""

import math
import os
import shutil
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from gitmem.base import limits, locks
from gitmem.store.annex import remove_abandoned
from gitmem.store.git import Git, GitFailed
from gitmem.store.store import Store
from gitmem.store.trees import blob_id

# Loose objects are counted in 16 of the 256 folders. Each commit leaves five, and a copy of its whole file.
_SAMPLED = [f"{n:x}0" for n in range(16)]
_WRITE_GRAPH = ("commit-graph", "write", "--reachable", "--split", "--changed-paths", "--no-progress")
_DUE_OBJECTS = 1000
_DUE_BYTES = 24 * limits.MIB
_DUE_PACKS = 24
_LEFTOVER_SECONDS = 3600
_LONGEST_PACKING_SECONDS = 600


def is_due(git_dir: Path) -> bool:
    count = size = 0
    for folder in _SAMPLED:
        with suppress(FileNotFoundError), os.scandir(f"{git_dir}/objects/{folder}") as listing:
            for entry in listing:
                count += 16
                size += 16 * entry.stat().st_size
    packs = sum(name.endswith(".pack") for name in os.listdir(f"{git_dir}/objects/pack"))
    return count > _DUE_OBJECTS or size > _DUE_BYTES or packs > _DUE_PACKS


def lock_file(store: Store) -> Path:
    return store.local / "upkeep.lock"


def held_off(store: Store) -> AbstractContextManager[None]:
    """Wait for any packing that is under way, and let none start."""
    return locks.locked(lock_file(store), _LONGEST_PACKING_SECONDS, "The store is being packed.")


def tidy(store: Store) -> bool:
    """False if another process is at it."""
    with open(lock_file(store), "ab+") as lock:
        if not locks.try_lock(lock.fileno()):
            return False
        # git inherits the lock, so no git of an earlier run is alive; and that run was killed if it left its mark.
        _sweep(store, after_a_kill=bool(os.fstat(lock.fileno()).st_size))
        os.write(lock.fileno(), b"running")
        store.git.run("repack", "-d", "-q", "-n", "--geometric=2", "--window-memory=64m", holding=lock.fileno())
        store.git.run(*_WRITE_GRAPH, holding=lock.fileno())
        lock.truncate(0)
    return True


def check_objects(store: Store, *, strict: bool = False) -> None:
    """Raise GitFailed, with git's own report, if any object is damaged or missing."""
    with held_off(store):  # fsck takes a file that packing has just removed for a damaged one
        store.git.run("fsck", "--no-dangling", "--no-progress", *(["--strict"] if strict else []))


def drop_unreachable(store: Store) -> None:
    """Remove every object that no ref holds. The caller must hold the purge lock, or writes would lose objects."""
    folders = ("objects/info/commit-graph*", "objects/tmp_obj*", "logs", "FETCH_HEAD", "ORIG_HEAD")
    for pattern in (*folders, "objects/pack/*.keep", "objects/pack/tmp_*", "objects/pack/.tmp-*"):
        for path in store.git_dir.glob(pattern):
            _remove(path, math.inf)
    remove_abandoned(store)
    store.git.run("repack", "-a", "-d", "-q", "-n", "--window-memory=64m")
    store.git.run("prune", "--expire=now")
    store.git.run(*_WRITE_GRAPH)
    store.refresh()


def prune_remote(path: str) -> bool:
    """Remove the objects that no ref holds from a remote on this machine. Returns whether that worked."""
    for git_dir in (Path(path, ".git"), Path(path), Path(f"{path}.git")):
        if (git_dir / "objects").is_dir():
            with suppress(GitFailed):
                Git(git_dir).run("reflog", "expire", "--expire=now", "--all")
                Git(git_dir).run("gc", "--quiet", "--prune=now")
                return True
            break
    return False


def _sweep(store: Store, *, after_a_kill: bool) -> None:
    objects, long_ago = store.git_dir / "objects", time.time() - _LEFTOVER_SECONDS
    store.refs.sweep(long_ago)
    own = ("pack/.tmp-*", "info/commit-graphs/*.lock", "info/commit-graphs/tmp_graph*")
    for pattern in (*own, "tmp_obj*", "??/tmp_obj*", "pack/tmp_*"):
        for path in objects.glob(pattern):
            _remove(path, time.time() + 1 if after_a_kill and pattern in own else long_ago)
    for path in store.folder.glob(".git-new-*"):
        _remove(path, long_ago)
    for path in store.folder.glob("staging/.gitmem-*"):
        with suppress(FileNotFoundError):
            if store.has(blob_id(path.read_bytes())):  # or it could be the only copy of an edit
                _remove(path, long_ago)


def _remove(path: Path, if_before: float) -> None:
    with suppress(FileNotFoundError):
        if path.stat().st_ctime < if_before:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
