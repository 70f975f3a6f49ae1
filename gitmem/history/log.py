"""Walking history. The git command does the walk: with a commit graph it is a hundred times faster than libgit2."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from weakref import WeakKeyDictionary

from gitmem.markdown.diff import unchanged_lines
from gitmem.markdown.lines import Document
from gitmem.review.queue import Queue
from gitmem.store.repository import Commit, Repository

_FIRST_CHUNK = 40
_straight: WeakKeyDictionary[Repository, set[str]] = WeakKeyDictionary()
_BLAMED_LINE = re.compile(r"^([0-9a-f]{40}) (\d+) (\d+).*\n(?:[^\t\n].*\n)*?filename (.*)", re.MULTILINE)


def walk(
    repository: Repository,
    tips: Sequence[str],
    *,
    path: str | None = None,
    author: str | None = None,
    since: datetime | None = None,
    until: int | None = None,
    skip: int = 0,
) -> Iterator[Commit]:
    """Newest first. With a path, merges that left it alone are among them, so check each commit's own changes."""
    # --full-history, or a change and its undoing would both be left out as making no difference.
    options = ["--first-parent"] if path and _is_straight(repository, tips) else ["--date-order", "--full-history"]
    options += [f"--max-age={max(int(since.timestamp()), 0)}"] if since else []
    options += [f"--min-age={until}"] if until else []
    options += ["--fixed-strings", f"--author={author} <"] if author else []
    chunk = _FIRST_CHUNK
    while True:
        limits = [f"--skip={skip}", f"--max-count={chunk}", "--", *([f":(literal){path}"] if path else [])]
        ids = repository.git.run("rev-list", "--stdin", *options, *limits, stdin="\n".join(tips).encode()).split()
        yield from map(repository.commit, ids)
        if len(ids) < chunk:
            return
        skip, chunk = skip + chunk, chunk * 4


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
    age = f"--min-age={max(int(moment.timestamp()), 0)}"
    return repository.git.run("rev-list", "-1", "--first-parent", age, tip).strip() or None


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


def is_reverted(repository: Repository, tip: str, commit: Commit) -> bool:
    return bool(repository.git.run("rev-list", "-1", f"--grep=^Reverts: {commit.id}$", tip, f"^{commit.id}"))


def blame(repository: Repository, tip: str, path: str, lines: Sequence[int]) -> dict[int, list[Commit]]:
    """For each line: the merges that brought it to `tip`, and last the commit that wrote it. Line ends do not count."""
    span = f"-L{min(lines)},{max(lines)}"
    told = repository.git.run("blame", "--line-porcelain", "-w", "--first-parent", span, tip, "--", path)
    # By commit and the file's name there: each line's number there, and its number here.
    groups: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for commit_id, there, here, name in _BLAMED_LINE.findall(told):
        groups[commit_id, path if name.startswith('"') else name][int(there)] = int(here)
    trails: dict[int, list[Commit]] = {}
    for (commit_id, name), numbers in groups.items():
        commit = repository.commit(commit_id)
        trails |= {here: [commit] for here in numbers.values()}
        if len(commit.parents) > 1 and "Accepted-by" not in commit.message.trailers:
            old, new = (
                Document(repository.version(each).text(name) or "").lines for each in (commit.parents[1], commit_id)
            )
            merged_in = {was + 1: numbers[now + 1] for was, now in unchanged_lines(old, new) if now + 1 in numbers}
            further = blame(repository, commit.parents[1], name, list(merged_in)) if merged_in else {}
            trails |= {here: [commit, *further[there]] for there, here in merged_in.items()}
    return trails
