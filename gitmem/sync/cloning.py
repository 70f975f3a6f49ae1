"""A new store from a remote or a bundle."""

import time
from collections.abc import Callable

from gitmem.base.errors import Conflict, NotFound
from gitmem.memory.memory import WHOLE_STORE, Memory
from gitmem.memory.session import Needs, Session
from gitmem.rules.branches import MAIN
from gitmem.rules.config import Config
from gitmem.rules.store_places import is_store
from gitmem.store import commit_checks
from gitmem.store.annex import annex_of
from gitmem.store.refs import Tips
from gitmem.store.store import ROOT_REF, Store
from gitmem.sync.connection import Connection, check_arrivals
from gitmem.sync.remote import URL_SETTING, SyncRecord


def create_from(
    memory: Memory,
    url: str,
    config: Config,
    finish: Callable[[Store, Tips], None],
    *,
    interactive: bool = False,
    if_taken: str = "Choose another folder with --root.",
) -> int:
    """The store appears whole, or not at all. Returns how many branches it has."""
    taken = Conflict(f"There is a store at {memory.places.store} already.", if_taken)

    def fill(store: Store) -> None:
        with annex_of(store) as annex:
            connection = Connection(annex, url, config, interactive=interactive)
            if not (tips := connection.fetch()):
                raise NotFound(
                    f"{connection.shown} is empty.", "On the machine that has the memory, run `gitmem sync` first."
                )
            annex.let_in()
        store.refs.swap(ROOT_REF, None, commit_checks.roots_of(store, tips[MAIN])[-1].id)
        for branch, tip in tips.items():
            store.refs.swap(branch, None, tip)
        store.note_cloning()
        finish(store, tips)

    def first_call(session: Session) -> int:
        session.after_outside_change()
        return len(session.store.all_tips())

    with memory.failures_explained():
        if is_store(memory.places.store) or not Store.create(memory.places.store, fill):
            raise taken
    return memory.call(WHOLE_STORE, first_call, Needs.FRESH_DISK)


def clone(memory: Memory, url: str, *, interactive: bool) -> int:
    def finish(store: Store, tips: Tips) -> None:
        check_arrivals(store, tips, {}, memory.config())
        store.set_setting(URL_SETTING, url)
        SyncRecord(time.time(), time.time(), tips=dict(tips)).save(store)

    joining = "To join it with the remote's, run `gitmem remote URL` and then `gitmem sync --join`."
    return create_from(memory, url, memory.config(), finish, interactive=interactive, if_taken=joining)
