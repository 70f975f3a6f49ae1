"""The remote, syncing with it, and archives."""

from pathlib import Path
from typing import Any

from gitmem.memory.memory import WHOLE_STORE, Memory
from gitmem.operations.memory_status import conflict_copies, disk_warnings, disputes
from gitmem.operations.operation import task
from gitmem.rules.access import Caller, require_owner
from gitmem.rules.store_places import remember_store
from gitmem.sync import archive, cloning
from gitmem.sync.remote import URL_SETTING, checked_url, without_credentials
from gitmem.sync.syncing import Relation, Sync, Synced


@task()
def remote_url(memory: Memory, _: Caller) -> str | None:
    return without_credentials(Sync(memory).store.setting(URL_SETTING) or "") or None


@task(owner_only="set the remote")
def set_remote(memory: Memory, _: Caller, url: str | None, *, interactive: bool) -> Relation:
    memory.ensure_store(create=bool(url))
    return Sync(memory, interactive=interactive).set_remote(url and checked_url(url))


@task()
def sync_now(memory: Memory, caller: Caller, *, join: bool, follow: bool, interactive: bool) -> Synced:
    if join or follow:
        require_owner(caller, "join two stores" if join else "move this store to another history")
    synced = Sync(memory, interactive=interactive).run(join=join, follow=follow)
    synced.warnings += memory.call(WHOLE_STORE, lambda session: [*disputes(session), *conflict_copies(session, None)])
    return synced


@task()
def write_backup(memory: Memory, _: Caller, file: Path) -> dict[str, Any]:
    return archive.write_backup(memory, file)


@task()
def copy_store(memory: Memory, caller: Caller, source: Path | str, *, interactive: bool) -> tuple[int, list[str]]:
    """Make the store from an archive's path or a remote's URL. Returns how many branches it has, and warnings."""
    if isinstance(source, Path):
        branches = archive.restore(memory, source)
    else:
        branches = cloning.clone(memory, checked_url(source), interactive=interactive)
    remember_store(memory.places)
    return branches, memory.call(caller, lambda session: list(disk_warnings(session)))
