"""A sync: fetch, check, merge, push. It never forces, and holds nothing that a write would wait for."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from gitmem.base import locks
from gitmem.base.errors import Conflict, GitmemError, Invalid, SecretFound
from gitmem.base.refusals import failure
from gitmem.memory.memory import WHOLE_STORE, Memory
from gitmem.memory.session import Needs, Session
from gitmem.purge.following import adopt_purged_history
from gitmem.review.deciding import Decider
from gitmem.review.decisions import read_decision
from gitmem.rules.branches import DECISIONS, MAIN, PROPOSALS, Branch
from gitmem.store import commit_checks
from gitmem.store.annex import annex_of
from gitmem.store.refs import Tips, attempts
from gitmem.store.repository import Repository
from gitmem.store.store import Store
from gitmem.sync.connection import Connection, RemoteMoved, check_arrivals, check_for_secrets
from gitmem.sync.merging import Merger
from gitmem.sync.remote import URL_SETTING, SyncRecord, local_path, private_on_remote, tips_to_send

Relation = Literal["empty", "related", "unrelated", "purged there", "purged here", "purged on both"]
_ROUNDS = 5
_REFUSALS: dict[Relation, tuple[str, str]] = {
    "unrelated": (
        "is another gitmem store, which shares no history with this one",
        "To merge the two for good, the owner runs `gitmem sync --join`.",
    ),
    "purged there": (
        "was purged, and this machine still has the old history",
        "The owner runs `gitmem sync --follow`. It moves this machine to the new history, with its unsent work.",
    ),
    "purged on both": (
        "was purged, and so was this machine, separately",
        "The owner runs `gitmem sync --follow`, which keeps both purges, and then `gitmem purge --push`.",
    ),
    "purged here": (
        "still has the history from before the purge",
        "To replace it, the owner runs `gitmem purge --push`.",
    ),
}


@dataclass
class Synced:
    remote: str
    received: list[str] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # False if the remote still holds something that was purged here, so that nothing could be sent.
    in_step: bool = True


def relation(repository: Repository, ours: str, theirs: str | None) -> Relation:
    if theirs is None:
        return "empty"
    if repository.contains(ours, theirs):
        return "related"
    here, there = (commit_checks.roots_of(repository, tip) for tip in (ours, theirs))
    if commit_checks.replaced_roots(there) & {root.id for root in here}:
        return "purged there"
    if commit_checks.replaced_roots(here) & {root.id for root in there}:
        return "purged here"
    if {root.id for root in here} & {root.id for root in there}:
        return "related"
    # Purged on both sides: joining them would bring each one's secret back.
    return "purged on both" if commit_checks.replaced_roots(here) & commit_checks.replaced_roots(there) else "unrelated"


def refusal(connection: Connection, how: Relation) -> Conflict:
    return Conflict(f"{connection.shown} {_REFUSALS[how][0]}. Nothing was changed.", _REFUSALS[how][1])


class Sync:
    def __init__(self, memory: Memory, *, interactive: bool = False) -> None:
        self._memory = memory
        self._interactive = interactive

    @property
    def store(self) -> Store:
        return self._memory.open(create=False).store

    @contextmanager
    def turn(self, wait: float = 3600) -> Iterator[None]:
        in_the_way = "Another sync is under way."
        with self._memory.failures_explained(), locks.locked(self.store.local / "sync.lock", wait, in_the_way):
            yield

    @contextmanager
    def connection(self, url: str | None = None) -> Iterator[Connection]:
        if not (url := url or self.store.setting(URL_SETTING)):
            raise Invalid("No remote is set.", "Set one with `gitmem remote URL`.")
        with annex_of(self.store) as annex:
            # git writes a file for each branch that it fetches, but not for one that is there already.
            last_seen = SyncRecord.load(self.store).tips
            annex.set_branches(dict(last_seen.items() & self.store.all_tips().items()))
            yield Connection(annex, url, self._memory.config(), interactive=self._interactive)

    def set_remote(self, url: str | None) -> Relation:
        """Checks that it answers, and that it is empty or a store. None removes the remote."""
        how: Relation = "empty"
        with self.turn():
            if url and Path(local_path(url) or "/").resolve().is_relative_to(self.store.folder.resolve()):
                raise Invalid("That is the store itself.", "Give a repository elsewhere, best on another disk.")
            if url:
                with self.connection(url) as connection:
                    how = relation(connection.annex, self.store.main, connection.fetch().get(MAIN))
            self.store.set_setting(URL_SETTING, url)
            SyncRecord(archived_at=SyncRecord.load(self.store).archived_at).save(self.store)
        return how

    def run(self, *, join: bool = False, follow: bool = False, wait: float = 3600) -> Synced:
        with self.turn(wait):
            return self.run_in_turn(join=join, follow=follow)

    def run_in_turn(self, *, join: bool = False, follow: bool = False) -> Synced:
        result = Synced("")
        try:
            for left in reversed(range(_ROUNDS)):
                try:
                    with self.connection() as connection:
                        tips = self._exchange(connection, result, join=join, follow=follow)
                    break
                except RemoteMoved:
                    if not left:
                        raise
        except GitmemError as error:
            record, shown = SyncRecord.load(self.store), failure(error)["error"]
            record.tried_at, record.failures = time.time(), record.failures + 1
            record.problem = f"{shown['message'].rstrip('.')}. {shown['hint']}"
            record.save(self.store)
            raise
        now = time.time()
        record = SyncRecord(now, now, tips=tips, archived_at=SyncRecord.load(self.store).archived_at)
        record.save(self.store)
        result.warnings += private_on_remote(record, self._memory.config(), lambda _: True)
        return result

    def _exchange(self, connection: Connection, result: Synced, *, join: bool, follow: bool) -> dict[Branch, str]:
        result.remote = connection.shown
        theirs, config = connection.fetch(), self._memory.config()
        how = relation(connection.annex, self.store.main, theirs.get(MAIN))
        following = follow and how in ("purged there", "purged on both")
        if how in _REFUSALS and not following and not (join and how == "unrelated"):
            raise refusal(connection, how)
        # What was purged here is about to be taken out of a history that is followed, so it is no obstacle.
        check_arrivals(connection.annex, theirs, self.store.all_tips(), config, refuse_purged=not following)
        if following:
            if adopt_purged_history(self._memory, connection.annex, theirs):
                result.in_step = False
                result.warnings.append("The remote still has what was purged here. Run `gitmem purge --push`.")
                return theirs
            # What the remote has beyond our branches went with the old objects, so it is fetched once more.
            raise RemoteMoved("The remote was purged again during the sync.", "Try again.")
        connection.annex.let_in()
        needs = Needs.FRESH_DISK | Needs.PROPOSALS
        wanted = self._memory.call(WHOLE_STORE, lambda session: _merge(session, theirs, result), needs)
        if wanted:
            try:
                check_for_secrets(self.store, {branch: tip for branch, tip in wanted.items() if tip}, theirs, config)
            except SecretFound as error:
                advice = "Nothing was pushed. Remove it with `gitmem purge`. " + error.hint.rpartition(". ")[2]
                raise SecretFound(error.message.replace(", so it was not stored", ""), advice) from None
            connection.push(wanted)
            result.sent = sorted(wanted)
        return {branch: tip for branch, tip in (theirs | wanted).items() if tip}


def _merge(session: Session, theirs: Tips, result: Synced) -> dict[Branch, str | None]:
    """Returns what to push."""
    result.received = sorted({*result.received, *Merger(session.own_writer, session.queue).merge_all(theirs)})
    session.after_outside_change()
    for _ in attempts():
        ours = tips_to_send(session.store, session.config)
        # An acceptance that is half done would be reopened on the other machines.
        session.prepare(Needs.NOTHING)
        if not Decider(session.queue, session.own_writer).is_accepting() and ours[MAIN] == session.store.main:
            break
    wanted: dict[Branch, str | None] = {branch: tip for branch, tip in ours.items() if tip != theirs.get(branch)}
    decisions = session.store.version(ours.get(DECISIONS) or session.store.root)
    for branch in {*wanted, *theirs}:
        if branch.is_proposal and read_decision(decisions, branch.removeprefix(PROPOSALS)):
            wanted[branch] = None
    return {branch: tip for branch, tip in wanted.items() if tip or branch in theirs}
