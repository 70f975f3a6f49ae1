"""Which commits a listing of history shows, and which came before or after some time."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import dropwhile, islice

from gitmem.base.times import utc_now
from gitmem.history.undo import stands_undone
from gitmem.review.queue import Queue
from gitmem.store import walks
from gitmem.store.repository import Commit, Repository


def walk(
    repository: Repository,
    tips: Sequence[str],
    *,
    path: str | None = None,
    client: str | None = None,
    since: datetime | None = None,
    after: str | None = None,
) -> Iterator[Commit]:
    """Commits, newest first, from `after` on. `client` made each, or proposed what it accepts.

    With a path, merges that left it alone are among them, so check each commit's own changes.
    """
    # If every merge is an acceptance, first parents tell all, and git's path filters make that fast.
    straight = bool(path) and not walks.has_other_merges(repository, tips)
    ids = walks.newest_first(repository, tips, path, client, first_parents=straight)
    if after:
        ids = islice(dropwhile(lambda commit: commit != after, ids), 1, None)
    if since:
        ids = _among(made_since(repository, tips, since), ids)
    return map(repository.commit, ids)


def _among(wanted: set[str], ids: Iterator[str]) -> Iterator[str]:
    for commit in ids if wanted else ():
        if commit in wanted:
            yield commit
            wanted.remove(commit)
            if not wanted:
                return


def made_since(repository: Repository, tips: Sequence[str], moment: datetime) -> set[str]:
    """The commits that are dated then or later, and those that build on one, whatever their own clock said.

    git's --since stops at the first commit that looks older, and so misses all that is behind one slow clock.
    """
    start, now = int(moment.timestamp()), utc_now().timestamp()
    since: set[str] = set()
    future: set[str] = set()
    for commit, time, parents in walks.dated_ancestry(repository, tips):
        if start <= time <= now or not since.isdisjoint(parents):
            since.add(commit)
        elif start <= time:
            future.add(commit)  # from a fast clock, so it says nothing of the commits that follow it
    return since | future


def is_told_by_its_merge(commit: Commit, queue: Queue) -> bool:
    """A proposal's own commits are on main once it is accepted, but the merge commit is what changed main."""
    if not commit.message.proposal or commit.message.accepted_by:
        return False
    decision = queue.decision(commit.message.proposal)
    return not (decision and decision.merged_with_git and commit.is_proposal)


def as_of(repository: Repository, tip: str, moment: datetime) -> str | None:
    later = made_since(repository, [tip], moment + timedelta(seconds=1))
    line = walks.newest_first(repository, [tip], None, None, first_parents=True)
    return next((each for each in line if each not in later), None)


def is_undone(repository: Repository, tip: str, commit: Commit) -> bool:
    return stands_undone(
        [commit.id], ((undo.id, undo.undoes) for undo in walks.undos_after(repository, tip, commit.id))
    )
