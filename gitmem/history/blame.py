"""Where lines came from. git's blame finds the last commit to place a line; moves and undos are looked through."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cache
from typing import NamedTuple

from gitmem.markdown.diff import changed_lines
from gitmem.markdown.lines import Document
from gitmem.markdown.moves import is_telling, same_lines, section_titles
from gitmem.store import walks
from gitmem.store.repository import Commit, Repository

# With tools, a move is two calls: one removes the line and one adds it, in either order.
_ONE_MOVE = timedelta(minutes=10)


class Trail(NamedTuple):
    # The merges that brought a line in, and last the commit that wrote it.
    commits: list[Commit]
    # Where that commit has the line, from 1.
    path: str
    line: int


class _Earlier(NamedTuple):
    commit: str
    path: str
    # By a line's place in the later text, its place here. Both count from 0.
    lines: dict[int, int]
    # Whether the later commit merged this one in, and so belongs on the trail.
    merged: bool = False


def blame(repository: Repository, tip: str, path: str, lines: Sequence[int]) -> dict[int, Trail]:
    """Lines count from 1. A change of line ends or indentation is no change."""
    trails: dict[int, Trail] = {}
    at_tip = Counter(map(str.strip, _lines(repository, tip, path)))
    # Each search has a version of a file, the merges passed so far, and by a line's number there its number at the tip.
    searches: list[tuple[str, str, list[Commit], dict[int, int]]] = [(tip, path, [], {line: line for line in lines})]
    while searches:
        start, start_path, merges, wanted = searches.pop()
        for (commit, name), found in _placed_by(repository, start, start_path, wanted):
            for earlier in _earlier_places(repository, commit, name, at_tip):
                older = {earlier.lines[n - 1] + 1: found.pop(n) for n in list(found) if n - 1 in earlier.lines}
                if older:
                    searches.append((earlier.commit, earlier.path, [*merges, commit] if earlier.merged else [], older))
                if not found:
                    break
            trails |= {line: Trail([*merges, commit], name, there) for there, line in found.items()}
    return trails


def _placed_by(
    repository: Repository, tip: str, path: str, wanted: dict[int, int]
) -> list[tuple[tuple[Commit, str], dict[int, int]]]:
    """Group `wanted` by the commit and file that last placed each line, numbered as that commit has them."""
    groups: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    lines = _lines(repository, tip, path)
    twins = {text for text, count in Counter(lines).items() if count > 1 and is_telling(text)}
    titles = cache(lambda commit, name: section_titles(_lines(repository, commit, name)))
    for number, commit_id, name, there in walks.blamed_lines(repository, tip, path, wanted):
        if lines[number - 1] in twins and titles(tip, path)[number - 1] != titles(commit_id, name)[there - 1]:
            # git may have taken it for its twin in another section, so it is followed one change at a time.
            groups[_last_change(repository, tip, path), path][number] = wanted[number]
        else:
            groups[commit_id, name][there] = wanted[number]
    return [((repository.commit(commit_id), name), found) for (commit_id, name), found in groups.items()]


def _last_change(repository: Repository, tip: str, path: str) -> str:
    blob = repository.version(tip).blob(path)
    commits = repository.first_parents(tip)
    return next(
        each.id for each in commits if not each.parents or repository.version(each.parents[0]).blob(path) != blob
    )


def _earlier_places(repository: Repository, commit: Commit, path: str, at_tip: Counter[str]) -> Iterator[_Earlier]:
    """The versions that a commit may have taken a file's lines from, likeliest first."""
    if not commit.parents:
        return
    lines, parent = _lines(repository, commit.id, path), commit.parents[0]
    is_acceptance = commit.message.accepted_by

    def same_in(other: str) -> dict[int, int]:
        return {now: was for was, now in same_lines(_lines(repository, other, path), lines).items()}

    if len(commit.parents) > 1 and not is_acceptance:
        yield _Earlier(commit.parents[1], path, same_in(commit.parents[1]), merged=True)
    undone = repository.find_commit(commit.undoes)
    if undone and undone.parents:
        yield _Earlier(undone.parents[0], path, same_in(undone.parents[0]))
    yield _Earlier(parent, path, same_in(parent))
    yield from _removed_by(repository, commit, lines)
    if is_acceptance:
        return
    # The first half of a move may be a copy, whose original was removed afterwards.
    before = _lines(repository, parent, path)
    yield _Earlier(parent, path, _by_text(lines, before, {text for text, count in at_tip.items() if count == 1}))
    previous = repository.commit(parent)
    if previous.client == commit.client and abs(commit.time - previous.time) <= _ONE_MOVE:
        yield from _removed_by(repository, previous, lines) if not previous.undoes else ()


def _removed_by(repository: Repository, commit: Commit, lines: list[str]) -> Iterator[_Earlier]:
    for change in repository.own_changes(commit):
        if change.old:
            old, new = (Document(repository.read_text(blob) or "").lines for blob in (change.old, change.new))
            removed = set(map(str.strip, changed_lines(old, new)[1]))
            yield _Earlier(commit.parents[0], change.path, _by_text(lines, old, removed))


def _by_text(lines: list[str], earlier: list[str], texts: set[str]) -> dict[int, int]:
    places = {line.strip(): at for at, line in enumerate(earlier) if line.strip() in texts and is_telling(line)}
    return {at: places.pop(line.strip()) for at, line in enumerate(lines) if line.strip() in places}


def _lines(repository: Repository, commit: str, path: str) -> list[str]:
    return Document(repository.version(commit).text(path) or "").lines
