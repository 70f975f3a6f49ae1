"""Walking history. The git command does the walk: with a commit graph it is a hundred times faster than libgit2."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import dropwhile, islice
from weakref import WeakKeyDictionary

from gitmem.base.times import utc_now
from gitmem.history.undo import stands_undone, undone_commit
from gitmem.review.queue import Queue
from gitmem.store.repository import Commit, Repository

_FIRST_CHUNK = 40
_straight: WeakKeyDictionary[Repository, set[str]] = WeakKeyDictionary()


def walk(
    repository: Repository,
    tips: Sequence[str],
    *,
    path: str | None = None,
    client: str | None = None,
    since: datetime | None = None,
    after: str | None = None,
) -> Iterator[Commit]:
    """Newest first, going on `after` a commit if one is named. `client` made each, or proposed what it accepts.

    With a path, merges that left it alone are among them, so check each commit's own changes.
    """
    # --full-history, or a change and its undoing would both be left out as making no difference.
    options = ["--first-parent"] if path and _is_straight(repository, tips) else ["--date-order", "--full-history"]
    if client:
        options += ["--fixed-strings", f"--grep=Client: {client}", f"--grep=Proposed-by: {client}"]
    ids = _listed(repository, tips, options, path)
    if after:
        ids = islice(dropwhile(lambda commit: commit != after, ids), 1, None)
    if since:
        ids = _among(made_since(repository, tips, since), ids)
    return map(repository.commit, ids)


def _listed(repository: Repository, tips: Sequence[str], options: list[str], path: str | None) -> Iterator[str]:
    """In growing chunks, so that a first page does not wait for all of history."""
    skip, chunk = 0, _FIRST_CHUNK
    while True:
        limits = [f"--skip={skip}", f"--max-count={chunk}", "--", *([f":(literal){path}"] if path else [])]
        ids = repository.git.run("rev-list", "--stdin", *options, *limits, stdin="\n".join(tips).encode()).split()
        yield from ids
        if len(ids) < chunk:
            return
        skip, chunk = skip + chunk, chunk * 8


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
    options = "--timestamp", "--parents", "--topo-order", "--reverse", "--stdin"
    listed = repository.git.run("rev-list", *options, stdin="\n".join(tips).encode())
    start, now = int(moment.timestamp()), utc_now().timestamp()
    since: set[str] = set()
    future: set[str] = set()
    for stamp, commit, *parents in map(str.split, listed.splitlines()):
        if start <= int(stamp) <= now or not since.isdisjoint(parents):
            since.add(commit)
        elif start <= int(stamp):
            future.add(commit)  # from a fast clock, so it says nothing of the commits that follow it
    return since | future


def _is_straight(repository: Repository, tips: Sequence[str]) -> bool:
    """Whether every merge is an acceptance. Then first parents tell all, and git's path filters make that fast."""
    known = _straight.setdefault(repository, set())
    if not known.issuperset(tips):
        revisions = "\n".join([*tips, *(f"^{tip}" for tip in known)]).encode()
        if repository.git.run(
            "rev-list", "-1", "--merges", "--invert-grep", "--grep=^Accepted-by: ", "--stdin", stdin=revisions
        ):
            return False
        _straight[repository] = {*tips, *(known if len(known) < _FIRST_CHUNK else ())}
    return True


def is_told_by_its_merge(commit: Commit, queue: Queue) -> bool:
    """A proposal's own commits are on main once it is accepted, but the merge commit is what changed main."""
    trailers = commit.message.trailers
    if "Proposal" not in trailers or "Accepted-by" in trailers:
        return False
    decision = queue.decision(trailers["Proposal"])
    return not (decision and decision.merged_with_git and "Operation" in trailers)


def as_of(repository: Repository, tip: str, moment: datetime) -> str | None:
    later = made_since(repository, [tip], moment + timedelta(seconds=1))
    return next((each for each in _listed(repository, [tip], ["--first-parent"], None) if each not in later), None)


def adding_entry(repository: Repository, tips: Sequence[str], entry_id: str, path: str | None = None) -> str | None:
    """The last commit that appended the entry or, without a path, changed it."""
    trailer = "Entry" if path else "(Entry|Changed-entry)"
    arguments = [
        "-1",
        "-E",
        f"--grep=^{trailer}: {entry_id}$",
        "--stdin",
        "--",
        *([f":(literal){path}"] if path else []),
    ]
    return repository.git.run("rev-list", *arguments, stdin="\n".join(tips).encode()).strip() or None


def is_undone(repository: Repository, tip: str, commit: Commit) -> bool:
    options = "--topo-order", "--reverse", "--grep=^Reverts: ", "--grep=^This reverts commit "
    undos = map(repository.commit, repository.git.run("rev-list", *options, tip, f"^{commit.id}").split())
    return stands_undone([commit.id], ((undo.id, undone_commit(undo) or "") for undo in undos))
