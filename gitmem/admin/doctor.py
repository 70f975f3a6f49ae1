"""Checks of the config, the store, locks, the index and the mirror. A fix never discards data."""

import os
import shlex
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from gitmem import operations
from gitmem.admin import stored_leaks
from gitmem.admin.finding import Finding
from gitmem.base import system
from gitmem.base.errors import Conflict, GitmemError
from gitmem.base.text import counted, one_line
from gitmem.clients import openclaw
from gitmem.clients.known import Client, known_clients
from gitmem.clients.plan import Plan
from gitmem.clients.standing import parts_of
from gitmem.markdown import entries
from gitmem.memory.memory import WHOLE_STORE, Memory
from gitmem.memory.session import Needs, Session
from gitmem.operations.memory_status import lost_writes, project_warnings
from gitmem.operations.notes.project_relatives import how_to_join
from gitmem.operations.operation import invoke, task
from gitmem.operations.setting_up import check_model
from gitmem.review.deciding import Decider
from gitmem.review.proposal import read_proposal
from gitmem.review.queue import ID
from gitmem.rules import paths
from gitmem.rules.access import Caller, Rights
from gitmem.rules.branches import EXTERNAL, MAIN, PROPOSALS
from gitmem.store import commit_checks, upkeep
from gitmem.store.annex import annex_of
from gitmem.store.git import GitFailed
from gitmem.store.message import Message
from gitmem.store.refs import RefCopy
from gitmem.store.repository import Version
from gitmem.store.store import Store
from gitmem.store.trees import blob_id
from gitmem.store.writing import Change
from gitmem.sync.connection import Connection
from gitmem.sync.merging import Merger
from gitmem.sync.remote import URL_SETTING, Standing, private_on_remote, tips_to_send
from gitmem.workspace import disk
from gitmem.workspace.workspace import describe_copy


@task()
def examine(memory: Memory, caller: Caller, *, fix: bool) -> dict[str, list[Finding]]:
    """Run every check. Fixes run as they are found, since a later check may need an earlier one's.

    It checks the whole store, but names only the files that the caller may read.
    """
    memory.ensure_store(create=False)
    report: dict[str, list[Finding]] = {}

    def run(name: str, check: Callable[[], Iterable[Finding]]) -> None:
        found = report.setdefault(name, [])
        try:
            with memory.failures_explained():
                for finding in check():
                    found.append(finding)
                    if fix and finding.fix:
                        finding.fix()
                        finding.fixed = True
        except GitmemError as error:
            found.append(Finding(error.message, error.hint))

    def in_session(session: Session) -> list[Finding]:
        for name, check in _SESSION_CHECKS.items():
            run(name, partial(check, session))
        return []

    run("config", lambda: _config(memory))
    run("locks", lambda: _locks(Store(memory.places.store)))
    usable = all(finding.fixed or finding.advisory for finding in report["config"])
    if usable:  # before git's own check, which would take a copy's name for damage
        run("copies", lambda: _ref_copies(memory, caller))
    run("store", lambda: _store(Store(memory.places.store)))
    if usable:
        run("index", lambda: invoke(memory, caller, check_model) or ())
        run("store", lambda: memory.call(caller, in_session, Needs.PROPOSALS))  # a failure to open is the store's
        if not (caller.client or "").startswith(EXTERNAL):
            for name, client in known_clients().items():
                if found := list(_client(memory, name, client)):
                    report.setdefault(name, []).extend(found)
    for name in ("openclaw", "remote"):  # of no interest to someone who does not use it
        if not report.get(name):
            report.pop(name, None)
    return report


def _client(memory: Memory, name: str, client: Client) -> Iterator[Finding]:
    """What is wrong with a client's set-up is only advice, unless its server cannot start."""
    try:
        parts = parts_of(name, client, memory.places, is_curator=name in memory.config().curators)
    except GitmemError as error:
        yield Finding(error.message, "", advisory=True)
        return
    for part in parts:
        advice = "" if part.in_place or part.by_choice else f"Run `gitmem connect {name}`."
        yield Finding(f"{part.name}: {part.told}.", advice, advisory=not part.is_broken, is_well=part.in_place)


def _config(memory: Memory) -> Iterator[Finding]:
    config = memory.config()
    if config.unknown:
        yield Finding(f"gitmem does not use the keys {', '.join(config.unknown)}.", "Remove them.", advisory=True)
    if misspelt := sorted(set(config.tools or ()) - set(operations.NAMES)):
        yield Finding(f"`tools` has names that are no tool's: {', '.join(misspelt)}.", "Mend them.", advisory=True)
    for curator in config.curators:
        if not config.allows(curator):
            problem = f"The curator {curator} is not in allowedClients."
            yield Finding(problem, "Add it, or decide proposals yourself.", advisory=True)


def _locks(store: Store) -> Iterator[Finding]:
    for lock in store.refs.lock_files():
        if not (status := _lasting(lock)):
            continue
        name = os.path.relpath(lock, store.git_dir)
        if store.refs.is_dead(lock):
            advice = "The next write to that branch removes it."
            yield Finding(f"A killed gitmem left {name}.", advice, lambda: store.refs.break_if_dead(lock), True)  # noqa: B023
        elif store.refs.is_ours(status.st_ino):
            yield Finding(
                f"A gitmem process that is still alive holds {name}.", "If it is stopped, resume it or end it."
            )
        elif _may_be_held(lock, status):
            advice = f"Wait for it. If no git command is at work on the store, run: rm {shlex.quote(lock)}"
            yield Finding(f"A running program may hold {name}, which blocks that branch.", advice)
        else:
            yield Finding(f"A git command that died left {name}, which blocks that branch.", _FIX, Path(lock).unlink)


def _lasting(lock: str) -> os.stat_result | None:
    """A lock in ordinary use is gone in milliseconds."""
    try:
        before = os.stat(lock)
        time.sleep(0.3)
        return before if os.stat(lock).st_ctime_ns == before.st_ctime_ns else None
    except FileNotFoundError:
        return None


def _may_be_held(lock: str, status: os.stat_result) -> bool:
    """git closes a lock's file while it still holds it, so any git that is older than the lock could be its owner."""
    reading, ages = disk.read(lock, wait=0), system.ages_of_processes("git")
    # The system knows a process's start only to within a second or two.
    is_older = ages is None or any(time.time() - age < status.st_mtime + 2 for age in ages)
    return is_older or bool(reading and reading.in_use)


def _ref_copies(memory: Memory, caller: Caller) -> Iterator[Finding]:
    rights, store = Rights(caller, memory.config()), Store(memory.places.store)
    by_file: dict[str, list[RefCopy]] = {}
    for copy in store.refs.copies():
        by_file.setdefault(copy.file, []).append(copy)
    for copies in by_file.values():
        named = next((copy.describe() for copy in copies if rights.reads_branch(copy.branch)), None)
        problem = named or "A file syncer has left a copy of a branch in the store."
        if all(store.has(copy.tip) for copy in copies):
            merge = partial(memory.call, WHOLE_STORE, partial(_merge_ref_copies, copies=copies))
            yield Finding(problem, f"{_OWNERS_FIX} {_NO_SYNCER}", merge if rights.is_owner else None)
        else:
            yield Finding(problem, f"Its commits are not here yet. Let the syncer finish. {_NO_SYNCER}")


def _merge_ref_copies(session: Session, copies: list[RefCopy]) -> None:
    store = session.store
    tips = {copy.branch: copy.tip for copy in copies if commit_checks.is_known_branch(copy.branch)}
    if not all(store.merge_base(store.main, tip) for tip in tips.values()):
        raise Conflict(
            f"{copies[0].file} is of another history, such as the one before a purge, so it was not merged.",
            f"If nothing in it is wanted, delete that file from {store.git_dir}.",
        )
    Merger(session.own_writer, session.queue).merge_all(tips)
    store.refs.remove_copy(copies[0].file)
    session.after_outside_change()


def _doubled_entries(session: Session) -> Iterator[Finding]:
    pairs = [pair for pair in session.view().doubled_entries() if session.rights.reads(pair[0])]
    for original, copy in pairs:
        fix = partial(_keep_entries_once, session, original, copy) if session.rights.is_owner else None
        yield Finding(
            f"{copy.path} has entries that {original.path} has too, so their ids are doubled.", _OWNERS_FIX, fix
        )


def _keep_entries_once(session: Session, original: paths.Location, copy: paths.Location) -> None:
    """The copy keeps what only it has. Its version of an entry, if different, is kept beside the original."""

    def build(version: Version) -> Change:
        standing, text = entries.by_id(version.text(original.path)), version.text(copy.path) or ""
        differing = (each for each in entries.by_id(text).values() if standing.get(each.id, each) != each)
        blocks = [entries.render(each).encode() for each in differing]
        files: dict[str, bytes | None] = {paths.conflict_copy(original.path, blob_id(each)): each for each in blocks}
        text = entries.without(text, lambda entry: entry.id in standing)
        says_more = not set(text.split("\n")) <= {"", *(version.text(original.path) or "").split("\n")}
        files[copy.path] = text.encode() if says_more else None
        return Change(files, Message(f"Remove doubled entries from {copy.path}"))

    session.commit(copy.branch, build)


def _store(store: Store) -> Iterator[Finding]:
    empty = [path for path in store.git_dir.glob("objects/??/*") if len(path.name) == 38 and not _size(path)]
    if empty:
        problem = f"{counted(len(empty), 'object file is', 'object files are')} empty, as after a power cut."
        yield Finding(problem, _FIX, lambda: list(map(os.unlink, empty)))
    try:
        upkeep.check_objects(store)
    except GitFailed as error:
        if store.refs.copies():
            return  # git reports those as damage, and they have been named
        advice = "Copy the store's folder aside. Then restore a backup, or clone your remote, into a new root."
        yield Finding(f"git fsck found damage: {' '.join(error.stderr.split())[:500]}", advice)
        return
    store.check_format()
    if upkeep.is_due(store.git_dir):
        yield Finding("The store is due for packing.", "That happens after a write.", lambda: upkeep.tidy(store), True)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:  # just packed
        return 1


def _branches(session: Session) -> Iterator[Finding]:
    for proposal_id in session.queue.branch_ids():
        tip = session.store.refs.read(PROPOSALS + proposal_id)
        if tip and not session.queue.on_branch(proposal_id):
            problem = (
                f"proposals/{proposal_id} changes nothing, or more than trusted memory, so it is not in the queue."
            )
            can_close = session.rights.is_owner and ID.fullmatch(proposal_id)
            advice = "See `gitmem git log`. The owner's `gitmem doctor --fix` rejects it, and keeps its commits."
            yield Finding(problem, advice, partial(_reject, session, proposal_id, tip) if can_close else None, True)


def _reject(session: Session, proposal_id: str, tip: str) -> None:
    """Only a decision takes a branch off the remote and the other machines too."""
    proposal = read_proposal(session.store, proposal_id, tip, session.store.main)
    Decider(session.queue, session.writer).close(proposal, "rejected", "It is no change to trusted memory alone.")


def _index(session: Session) -> Iterator[Finding]:
    def rebuild() -> None:
        session.parts.index.database.discard()
        session.prepare(Needs.NOTHING)
        session.view()

    if not session.parts.index.is_sound():
        yield Finding("The search index is damaged. It is only a cache.", _FIX, rebuild)


def _mirror(session: Session) -> Iterator[Finding]:
    workspace = session.workspace
    if not workspace.state.database.is_sound():
        advice = f"{_FIX} Files that differ from their branch are then merged with it."
        yield Finding("The record of the files on disk is damaged.", advice, workspace.state.database.discard)
    session.prepare(Needs.FRESH_DISK)  # only now, since a scan needs that record
    owner = session.rights.is_owner
    for name, original in list(workspace.copies.items()):
        if session.may_know_of(original):
            yield Finding(
                describe_copy(name, original), _OWNERS_FIX, partial(workspace.merge_copy, name) if owner else None
            )
    problems = list(workspace.problems())
    yield from (Finding(problem, "") for path, problem in problems if session.may_know_of(path))
    if not session.rights.is_external and not all(session.may_know_of(path) for path, _ in problems):
        yield Finding("A file that only the owner may know of cannot be stored.", "The owner runs `gitmem doctor`.")
    yield from (Finding(told, "", advisory=True) for path, told in workspace.notices() if session.may_know_of(path))
    warned = {path for path, _ in problems}
    behind = [path for path in _not_mirrored(session) if path not in warned and session.may_know_of(path)]
    if behind:
        problem = f"The store does not match {counted(len(behind), 'file')} on disk, such as {behind[0]}."
        yield Finding(problem, _FIX, workspace.rewrite_all)


def _not_mirrored(session: Session) -> Iterator[str]:
    workspace = session.workspace
    for branch in filter(session.config.mirrors, session.store.content_tips()):
        for path, blob in session.snapshot.branch(branch).files().items():
            if paths.can_be_mirrored(path, branch):
                real = workspace.disk.real_file(workspace.disk.name_of(path))
                reading = real and disk.read(real)
                if real and not (reading and blob_id(reading.data) == blob):
                    yield path


def _backup(session: Session) -> Iterator[Finding]:
    standing = Standing.of(session.store, tips_to_send(session.store, session.config))
    if not session.rights.is_external:
        yield from (Finding(warning, "", advisory=not standing.record.problem) for warning in standing.warnings())
    yield from (Finding(warning, "") for warning in lost_writes(session))
    left = private_on_remote(standing.record, session.config, session.rights.reads_branch)
    yield from (Finding(warning, "") for warning in left)


def _remote_ahead(session: Session) -> Iterator[Finding]:
    store, rights = session.store, session.rights
    if rights.is_external or not (url := store.setting(URL_SETTING)):
        return
    try:
        with annex_of(store) as annex:
            theirs = Connection(
                annex, url, replace(session.config, sync_timeout=_ASKING_SECONDS), interactive=False
            ).tips()
    except GitmemError as error:
        yield Finding(error.message, error.hint, advisory=True)
        return
    if store.commit(store.root).message.replaces and theirs.get(MAIN) not in (
        None,
        *filter(store.has, theirs.values()),
    ):
        problem = "This store was purged, and the remote has history that it lacks, which may hold what was purged."
        yield Finding(
            problem, "Run `gitmem sync`. It says if `gitmem purge --push` is still to be done.", advisory=True
        )
    elif ahead := sorted(
        branch for branch, tip in theirs.items() if not store.has(tip) and rights.reads_branch(branch)
    ):
        problem = f"The remote has writes that this store lacks, on {one_line(', '.join(ahead), 200)}."
        yield Finding(problem, "They are another machine's, or this is an old copy. Run `gitmem sync`.", advisory=True)


def _project(session: Session) -> Iterator[Finding]:
    known, relatives = session.known_projects(), how_to_join(session)
    yield from (Finding(told, "", advisory=True) for told in (*project_warnings(known), *relatives.values()))
    if known.current and known.all and known.current not in known.all and not relatives:
        advice = f"If it had another name before, run here: gitmem projects rename OLD {shlex.quote(known.current)}"
        yield Finding(f"Nothing has been saved for {known.current} yet.", advice, advisory=True)


def _openclaw(session: Session) -> Iterator[Finding]:
    if openclaw.lacks_block(session.places.root):
        plan = Plan()
        openclaw.plan_block(plan, session.places.root)
        yield Finding(
            "This is an OpenClaw workspace, and its AGENTS.md lacks gitmem's block. If its agent and gitmem both "
            "write MEMORY.md, OpenClaw stops loading that file.",
            "Run `gitmem connect openclaw`, or `gitmem doctor --fix`.",
            plan.steps[0][1],
        )


_ASKING_SECONDS = 10
_FIX = "Run `gitmem doctor --fix`."
_OWNERS_FIX = "The owner can merge it in with `gitmem doctor --fix`."
_NO_SYNCER = "Keep .gitmem out of file syncers, and give the store a remote instead."
_SESSION_CHECKS: dict[str, Callable[[Session], Iterator[Finding]]] = {
    "proposals": _branches,
    "index": _index,
    "mirror": _mirror,
    "copies": _doubled_entries,
    "secrets": stored_leaks.secrets,
    "privacy": stored_leaks.shared_by_mistake,
    "project": _project,
    "backup": _backup,
    "remote": _remote_ahead,
    "openclaw": _openclaw,
}
