"""For people who work on the store with git itself: running it there, and what its hooks do at a push."""

import os
from collections.abc import Iterable
from pathlib import Path

from gitmem.memory.memory import WHOLE_STORE, Memory
from gitmem.memory.session import Needs, Session
from gitmem.operations.operation import operation, task
from gitmem.rules.access import Caller, Rights
from gitmem.rules.config import parse_config
from gitmem.rules.store_places import LOCAL_FOLDER
from gitmem.store import walks
from gitmem.store.refs import Refs
from gitmem.store.repository import Repository
from gitmem.sync.push_hooks import Push, after_push, guard_remote, parse_updates


@task()
def run_git(memory: Memory, _: Caller, arguments: list[str]) -> int:
    git = memory.call(WHOLE_STORE, lambda session: session.store.git, Needs.DISK | Needs.PROPOSALS)
    return git.run_for_user(arguments)


@operation(Needs.NOTHING, role=Rights.require_curator)
def commit_graph(session: Session) -> str:
    return walks.drawn_graph(session.store)


@task()
def install_hook(_: Memory, __: Caller, repository: Path) -> Path:
    return guard_remote(repository)


@task()
def check_push(memory: Memory, _: Caller, git_dir: Path, lines: Iterable[str]) -> None:
    """`memory` is the one whose repository this is, if it is a store's. A remote has only the default config."""
    repository = Repository(git_dir, quarantine=os.environ.get("GIT_QUARANTINE_PATH"))
    is_store = (git_dir / LOCAL_FOLDER).is_dir()
    config = memory.config() if is_store else parse_config(b"{}", "")
    Push(repository, Refs(git_dir, git_dir / LOCAL_FOLDER), config, parse_updates(lines), is_store=is_store).check()


@task()
def follow_push(memory: Memory, _: Caller, lines: Iterable[str]) -> None:
    updates = parse_updates(lines)
    memory.call(WHOLE_STORE, lambda session: after_push(session, updates), Needs.PROPOSALS)
