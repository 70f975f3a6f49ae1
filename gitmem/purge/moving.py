"""Moving a store onto a new history, and leaving nothing of the old one on the disk."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from gitmem.base import file_io, limits
from gitmem.base.errors import Busy
from gitmem.base.purge_record import Purged, PurgedText
from gitmem.history.stored_secrets import stored_secrets
from gitmem.memory.parts import Parts
from gitmem.purge.scrubber import Scrubber
from gitmem.rules.branches import MAIN
from gitmem.rules.config_editing import change_setting
from gitmem.store import commit_checks, upkeep
from gitmem.store.git import GitFailed
from gitmem.store.purge_lock import purge_journal
from gitmem.store.refs import Tips, full_name
from gitmem.store.store import ROOT_REF, Store
from gitmem.store.trees import blob_id
from gitmem.workspace import disk
from gitmem.workspace.state import DISPLACED_SECONDS
from gitmem.workspace.swap import Swapper
from gitmem.workspace.workspace import Workspace


@dataclass(frozen=True)
class _Move:
    """The journal. While it exists no call goes on, and the next one finishes the move."""

    # Refs by their full names.
    old: dict[str, str]
    new: dict[str, str]
    scrubber: Scrubber
    # The fingerprints of the secrets that the old history holds, if the config allows any.
    secrets_before: list[str] = field(default_factory=list)


def move_to(parts: Parts, old: Tips, new: Tips, scrubber: Scrubber) -> None:
    """Put the new branches in place. The caller must hold the purge lock.

    The move fails if plain git has changed a branch since `old` was read.
    """
    store = parts.store
    before = {name: tip for name, tip in store.refs.tips("refs/").items() if not name.startswith("refs/heads/")}
    before |= {full_name(branch): tip for branch, tip in old.items()}
    after = {full_name(branch): tip for branch, tip in new.items()}
    after[ROOT_REF] = commit_checks.roots_of(store, new[MAIN])[-1].id
    secrets = list(stored_secrets(store)) if parts.workspace.config.allowed_secrets else []
    move = _Move(before, after, scrubber, secrets)
    file_io.write_atomically(purge_journal(store.folder), json.dumps(asdict(move)).encode())
    finish_move(parts)


def finish_move(parts: Parts) -> None:
    """Every step can be taken twice."""
    store, journal = parts.store, purge_journal(parts.store.folder)
    move = TypeAdapter(_Move).validate_python(json.loads(journal.read_bytes()))
    try:
        _move_refs(store, move)
    except GitFailed as error:
        if store.refs.tips("refs/").items().isdisjoint(move.new.items() - move.old.items()):
            journal.unlink()
        raise Busy(
            f"A branch changed or is locked, so history was not replaced: {error.message}", "Try again."
        ) from None
    _remember(store, move.scrubber)
    parts.last_writes.forget()
    # An allowance is a plain hash of the secret, and the config goes into archives.
    if move.secrets_before and (gone := set(move.secrets_before) - stored_secrets(store).keys()):
        change_setting(parts.places, "allowedSecrets", lambda allowed: [each for each in allowed if each not in gone])
    parts.workspace.look_up_wiki()
    _scrub_disk(parts.workspace, store, move.scrubber)
    upkeep.drop_unreachable(store)
    parts.index.database.close()
    shutil.rmtree(store.folder / "cache", ignore_errors=True)
    for leftover in journal.parent.glob(f".{journal.name}.*"):
        leftover.unlink()
    journal.unlink()
    file_io.sync_folder(journal.parent)


def _move_refs(store: Store, move: _Move) -> None:
    now = store.refs.tips("refs/")
    if now.get(ROOT_REF) == move.new[ROOT_REF] and now.items().isdisjoint(move.old.items() - move.new.items()):
        return  # they have moved, and the disk may have been recorded on them since
    changing = {name for name in {*now, *move.new} if now.get(name) != move.new.get(name)}
    store.move_together({name: (move.old.get(name), move.new.get(name)) for name in changing})


def _remember(store: Store, scrubber: Scrubber) -> None:
    """Record what was purged, so that an old copy of a file cannot bring it back."""

    def with_new(marks: list[PurgedText], texts: list[str]) -> list[PurgedText]:
        return marks + [PurgedText.of(text) for text in texts if not any(mark.find(text) for mark in marks)]

    known = Purged.load(store.folder)
    texts, entries = (
        with_new(known.texts, scrubber.texts),
        with_new(known.entries, [e.header for e in scrubber.entries]),
    )
    Purged(texts, entries, known.renamed | scrubber.renamed).save(store.folder)


def markdown_on_disk(workspace: Workspace) -> Iterator[tuple[str, bytes]]:
    """Each file's name and bytes. A file that is over the limit, or cannot be read, is none of gitmem's."""
    for name in workspace.disk.scan({}):
        with suppress(OSError):
            reading = disk.read(workspace.disk.file(name))
            if reading and len(reading.data) <= limits.FILE.most:
                yield name, reading.data


def files_holding(workspace: Workspace, scrubber: Scrubber) -> dict[str, bytes]:
    found = markdown_on_disk(workspace)
    return {name: data for name, data in found if scrubber.content(data) != data or scrubber.path(name) != name}


def _scrub_disk(workspace: Workspace, store: Store, scrubber: Scrubber) -> None:
    state = workspace.state
    swapper = Swapper(state, store.folder / "staging")
    for swap in state.swaps():
        if swap.inode is not None:
            swapper.settle(swap)
    for name, data in files_holding(workspace, scrubber).items():
        clean, row, real = scrubber.content(data), state.file(name), workspace.disk.real_file(name) or ""
        if row and row.base == blob_id(data) and clean != data:
            # As the file's new base, so that the change is not taken for an edit.
            state.save(blobs=[(blob_id(clean), clean), (blob_id(data), data)])
            swapper.put(row, real, blob_id(clean), clean)
        elif clean != data:
            file_io.write_atomically(Path(real), clean)
        if (renamed := scrubber.path(name)) and renamed != name:
            os.renames(real, workspace.disk.file(renamed))
            if row := state.file(name):
                state.save([row._replace(path=scrubber.path(row.path) or row.path, name=renamed)], drop=[row])
    for row in state.files():
        # The base of a file that is left alone may be about to go with the old history.
        if row.base and (base := state.blob(row.base) or (store.has(row.base) and store.read_blob(row.base))):
            clean = scrubber.content(base)
            reading = disk.read(workspace.disk.file(row.name)) if clean == base else None
            if clean != base or (reading and not workspace.is_mirrored(row.path)):
                state.save([row._replace(base=blob_id(clean), signature="")], blobs=[(blob_id(clean), clean)])
    workspace.rewrite_all()
    for _ in range(3):
        if state.swaps():
            time.sleep(DISPLACED_SECONDS)
            workspace.catch_up(wait=True)
    state.save(drop=state.swaps(), notices=None)
    shutil.rmtree(store.folder / "staging", ignore_errors=True)
    state.forget_unused_blobs()
    state.database.erase_deleted()
