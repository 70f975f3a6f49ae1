"""Moving a store onto a new history, and leaving nothing of the old one on the disk."""

import os
import shutil
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from gitmem import files, incoming, paths
from gitmem.access import Rights
from gitmem.errors import Busy
from gitmem.memory import WHOLE_STORE, Memory
from gitmem.purge.scrubber import Scrubber
from gitmem.session import Session
from gitmem.store import gate, upkeep
from gitmem.store.annex import remove_abandoned
from gitmem.store.git import GitFailed
from gitmem.store.refs import full_name
from gitmem.store.store import ROOT_REF, Store
from gitmem.store.trees import blob_id
from gitmem.workspace import disk
from gitmem.workspace.reconcile import DISPLACED_SECONDS
from gitmem.workspace.swap import Swapper

T = TypeVar("T")


def alone(memory: Memory, work: Callable[[Session], T]) -> T:
    """Run with every other call waiting, and with all direct edits recorded first."""
    with memory.failures_explained():
        store = memory.open(create=False).store
        with files.locked(upkeep.lock_file(store), 600) as tidy, gate.shut(store.folder):
            if not tidy:
                raise Busy("The store is being packed.", "Try again in a few minutes.")
            session = memory.session(Rights(WHOLE_STORE, memory.config()), memory.config())
            session.catch_up()
            session.look_at_disk(force=True)
            session.settle_proposals()
            return work(session)


def move_to(session: Session, old: Mapping[str, str], new: Mapping[str, str], scrubber: Scrubber) -> None:
    """`old` is every branch as it was read; the move fails if plain git has changed one since."""
    store = session.store
    local = store.refs.tips("refs/")
    wanted = {full_name(branch): tip for branch, tip in new.items()} | {
        ROOT_REF: incoming.roots_of(store, new[paths.MAIN])[-1].id
    }
    expected = {name: tip for name, tip in local.items() if not name.startswith("refs/heads/")}
    expected |= {full_name(branch): tip for branch, tip in old.items()}
    commands = [
        f"update {name} {wanted.get(name, '0' * 40)} {expected.get(name, '0' * 40)}\n" for name in {*local, *wanted}
    ]
    for lock in store.refs.lock_files():
        store.refs.break_if_dead(lock)
    try:
        store.git.run("update-ref", "--stdin", stdin="".join(commands).encode(errors="surrogateescape"))
    except GitFailed as error:
        raise Busy(
            f"A branch changed or is locked, so history was not replaced: {error.message}", "Try again."
        ) from None
    _scrub_disk(session, scrubber)
    session.settle_proposals()
    _drop_unreachable(store)
    session.index.database.close()
    shutil.rmtree(store.folder / "cache", ignore_errors=True)


def files_on_disk(session: Session, scrubber: Scrubber) -> dict[str, bytes]:
    """By name, the Markdown files that hold the text, whoever's they are."""
    on_disk = session.workspace.disk
    contents = ((name, Path(on_disk.file(name)).read_bytes()) for name in on_disk.scan({}))
    return {name: data for name, data in contents if scrubber.content(data) != data or scrubber.path(name) != name}


def _scrub_disk(session: Session, scrubber: Scrubber) -> None:
    workspace, state = session.workspace, session.workspace.state
    swapper = Swapper(state, session.store.folder / "staging")
    for name, data in files_on_disk(session, scrubber).items():
        clean, row, real = scrubber.content(data), state.file(name), workspace.disk.real_file(name) or ""
        if row and row.base == blob_id(data) and clean != data:
            # As the file's new base, so that the change is not taken for an edit.
            state.save(blobs=[(blob_id(clean), clean), (blob_id(data), data)])
            swapper.put(row, real, blob_id(clean), clean)
        elif clean != data:
            files.write_atomically(Path(real), clean)
        if (renamed := scrubber.path(name)) and renamed != name:
            os.renames(real, workspace.disk.file(renamed))
            if row := state.file(name):
                state.save([row._replace(path=scrubber.path(row.path) or row.path, name=renamed)], drop=[row])
    for row in state.files():
        # The base of a file that is left alone may be about to go with the old history.
        if row.base and (
            base := state.blob(row.base) or (session.store.has(row.base) and session.store.read_blob(row.base))
        ):
            clean = scrubber.content(base)
            reading = disk.read(workspace.disk.file(row.name)) if clean == base else None
            if clean != base or (reading and not session.config.mirrors(session.snapshot.locate(row.path).branch)):
                state.save([row._replace(base=blob_id(clean), signature="")], blobs=[(blob_id(clean), clean)])
    workspace.rewrite_all()
    for _ in range(3):
        if state.swaps():
            time.sleep(DISPLACED_SECONDS)
            workspace.catch_up(wait=True)
    state.save(drop=state.swaps())
    shutil.rmtree(session.store.folder / "staging", ignore_errors=True)
    state.forget_unused_blobs()
    state.database.sql.execute("VACUUM")
    state.database.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _drop_unreachable(store: Store) -> None:
    """Safe only because the gate is shut: beside writers, this would take objects that are about to land."""
    objects = store.git_dir / "objects"
    for folder in (objects / "info/commit-graphs", store.git_dir / "logs"):
        shutil.rmtree(folder, ignore_errors=True)
    for pattern in (
        "info/commit-graph",
        "pack/*.keep",
        "pack/tmp_*",
        "pack/.tmp-*",
        "tmp_obj*",
        "../FETCH_HEAD",
        "../ORIG_HEAD",
    ):
        for path in objects.glob(pattern):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    remove_abandoned(store)
    store.git.run("repack", "-a", "-d", "-q", "-n", "--window-memory=64m")
    store.git.run("prune", "--expire=now")
    store.git.run(*upkeep.WRITE_GRAPH)
    store.refresh()
