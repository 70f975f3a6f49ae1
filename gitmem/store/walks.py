"""Questions about history. The git command answers them: with a commit graph it is 100 times faster than libgit2."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from gitmem.store.message import TRAILERS
from gitmem.store.repository import Commit, Repository
from gitmem.store.trees import FileChange

_FIRST_CHUNK = 40
# Past this many, git is quicker at listing every change than at matching each against the paths.
_MOST_PATHS = 100
_RAW_CHANGE = re.compile(r"\x01([0-9a-f]{40})|:\d{6} \d{6} ([0-9a-f]{40}) ([0-9a-f]{40}) \w+\0([^\0]*)")
_BLAMED_LINE = re.compile(r"^([0-9a-f]{40}) (\d+) (\d+).*\n(?:[^\t\n].*\n)*?filename (.*)", re.MULTILINE)
_PARENTS_FIRST = "--topo-order", "--reverse"


def _rev_list(repository: Repository, tips: Iterable[str], *options: str, hidden: Iterable[str] = ()) -> str:
    revisions = [*tips, *(f"^{commit}" for commit in hidden)]
    return repository.git.run("rev-list", "--stdin", *options, stdin="\n".join(revisions).encode())


def _only(*files: str | None) -> list[str]:
    return ["--", *(f":(literal){path}" for path in files if path)]


def newest_first(
    repository: Repository, tips: Sequence[str], path: str | None, client: str | None, *, first_parents: bool
) -> Iterator[str]:
    """Commits' ids, read in growing chunks. `client` made each commit, or proposed what it accepts."""
    # --full-history, or a change and its undoing would both be left out as making no difference.
    options = ["--first-parent"] if first_parents else ["--date-order", "--full-history"]
    if client:
        options += ["--fixed-strings", *(f"--grep={TRAILERS[each]}: {client}" for each in ("client", "proposed_by"))]
    skip, chunk = 0, _FIRST_CHUNK
    while True:
        ids = _rev_list(repository, tips, *options, f"--skip={skip}", f"--max-count={chunk}", *_only(path)).split()
        yield from ids
        if len(ids) < chunk:
            return
        skip, chunk = skip + chunk, chunk * 8


def ancestry(repository: Repository, tips: Iterable[str]) -> list[str]:
    """Every commit that the tips hold, each after its parents."""
    return _rev_list(repository, tips, *_PARENTS_FIRST).split()


def dated_ancestry(
    repository: Repository, tips: Iterable[str], hidden: Iterable[str] = ()
) -> Iterator[tuple[str, int, list[str]]]:
    """The id, time and parents of each commit that only the tips hold, each after its parents."""
    listed = _rev_list(repository, tips, "--timestamp", "--parents", *_PARENTS_FIRST, hidden=hidden)
    return ((commit, int(time), parents) for time, commit, *parents in map(str.split, listed.splitlines()))


def first_commits(repository: Repository, tip: str) -> list[Commit]:
    return list(map(repository.commit, _rev_list(repository, [tip], "--max-parents=0").split()))


def has_other_merges(repository: Repository, tips: Iterable[str], hidden: Iterable[str] = ()) -> bool:
    """Whether any merge is something other than the acceptance of a proposal."""
    options = "-1", "--merges", "--invert-grep", f"--grep=^{TRAILERS['accepted_by']}: "
    return bool(_rev_list(repository, tips, *options, hidden=hidden))


def last_about_entry(repository: Repository, tips: Iterable[str], entry_id: str, path: str | None = None) -> str | None:
    """The last commit that appended an entry to this file or, without a path, that appended or changed it."""
    patterns = (
        f"--grep=^{TRAILERS[each]}: {entry_id}$" for each in (["entry"] if path else ["entry", "changed_entry"])
    )
    return _rev_list(repository, tips, "-1", *patterns, *_only(path)).strip() or None


def undos_after(repository: Repository, tip: str, commit: str) -> list[Commit]:
    """The later commits that undo something, oldest first."""
    patterns = f"--grep=^{TRAILERS['reverts']}: ", "--grep=^This reverts commit "
    return list(
        map(repository.commit, _rev_list(repository, [tip], *_PARENTS_FIRST, *patterns, hidden=[commit]).split())
    )


def made_by_hand(repository: Repository, tips: Iterable[str], hidden: Iterable[str]) -> list[Commit]:
    listed = _rev_list(repository, tips, "--no-commit-header", "--format=%H %ce", hidden=hidden)
    return [repository.commit(line[:40]) for line in listed.split("\n") if line and not line.endswith("@gitmem")]


def merge_bases(repository: Repository, first: str, second: str) -> list[str]:
    return repository.git.run("merge-base", "--all", first, second).split()


def independent(repository: Repository, commits: Iterable[str]) -> list[str]:
    """Those of the commits that none of the others holds."""
    return repository.git.run("merge-base", "--independent", *sorted(commits)).split()


def blamed_lines(
    repository: Repository, tip: str, path: str, lines: Collection[int]
) -> Iterator[tuple[int, str, str, int]]:
    """For each line: its number, the last commit to place it, and the path and number that it has there."""
    options = "--line-porcelain", "-w", "--first-parent", f"-L{min(lines)},{max(lines)}"
    for commit, there, here, name in _BLAMED_LINE.findall(repository.git.run("blame", *options, tip, "--", path)):
        if int(here) in lines:
            yield int(here), commit, path if name.startswith('"') else name, int(there)


def changed_entries(repository: Repository, tips: Iterable[str]) -> set[str]:
    """The ids of all the entries that a tool has changed or deleted."""
    name = TRAILERS["changed_entry"]
    options = "--no-commit-header", f"--grep=^{name}: ", f"--format=%(trailers:key={name},valueonly)"
    return set(_rev_list(repository, tips, *options).split())


def file_changes(
    repository: Repository, tip: str, wanted: Collection[str], subject: str = "", hidden: Iterable[str] = ()
) -> Iterator[tuple[str, FileChange]]:
    """Every change to these files, and perhaps to others, newest first and each with its commit. No file means all.

    With `subject`, only of the commits whose subjects start with that.
    """
    options = "--full-history", "--date-order", "--diff-merges=first-parent", "--raw", "--no-abbrev", "--no-renames"
    pathspecs = _only(*wanted) if len(wanted) <= _MOST_PATHS else _only()
    chosen = [f"--grep=^{subject}"] if subject else []
    revisions = tip, *(f"^{commit}" for commit in hidden)
    listed, commit_id = (
        repository.git.run("log", *options, *chosen, "-z", "--format=%x01%H", *revisions, *pathspecs),
        "",
    )
    for commit, old, new, path in _RAW_CHANGE.findall(listed):
        commit_id = commit or commit_id
        if path:
            yield commit_id, FileChange(path, old if old.strip("0") else None, new if new.strip("0") else None)


def named_blobs(repository: Repository, tips: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Every version of every file that the tips' histories hold, each with a path that it has had."""
    listed = _rev_list(repository, tips, "--objects", "--filter=object:type=blob")
    return ((line[:40], line[41:]) for line in listed.split("\n") if line[41:])


def every_object(repository: Repository) -> Iterator[tuple[str, str, bytes]]:
    """The id, kind and bytes of each blob and commit, whether or not a ref holds it."""
    options = "--batch-all-objects", "--unordered", "--batch-check=%(objectname) %(objecttype)"
    for name, kind in map(str.split, repository.git.run("cat-file", *options).splitlines()):
        if kind in ("blob", "commit"):
            yield name, kind, repository.read_blob(name)


def drawn_graph(repository: Repository) -> str:
    """Main and the clients' branches, as `git log --graph` draws them."""
    return repository.git.run("log", "--graph", "--topo-order", "--format=%h %<(8)%an %s%d", "main", "--branches=ns")
