"""Line differences, by libgit2's xdiff: difflib is quadratic on long files."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pygit2 import Patch
from pygit2.enums import DiffOption

# Patience matches the lines that occur once first. The default would rather match two blank lines than one heading.
_FLAGS = DiffOption.FORCE_TEXT | DiffOption.INDENT_HEURISTIC | DiffOption.PATIENCE


class Hunk(NamedTuple):
    """Old lines [start, end) become new lines [new_start, new_end)."""

    start: int
    end: int
    new_start: int
    new_end: int


def hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    if old == new:
        return []
    # The patch points into these buffers, so they must outlive it.
    before, after = _encoded(old), _encoded(new)
    found = []
    for hunk in Patch.create_from(before, after, flag=_FLAGS, context_lines=0).hunks:
        start = hunk.old_start - bool(hunk.old_lines)
        new_start = hunk.new_start - bool(hunk.new_lines)
        found.append(Hunk(start, start + hunk.old_lines, new_start, new_start + hunk.new_lines))
    return found


def changes(old: Sequence[str], new: Sequence[str]) -> Iterator[Hunk]:
    """The hunks, but line for line where the counts agree, so that only lines which both sides changed can clash."""
    for hunk in hunks(old, new):
        if hunk.end - hunk.start == hunk.new_end - hunk.new_start:
            for was, now in zip(range(hunk.start, hunk.end), range(hunk.new_start, hunk.new_end), strict=True):
                yield Hunk(was, was + 1, now, now + 1)
        else:
            yield hunk


def changed_lines(old: Sequence[str], new: Sequence[str]) -> tuple[list[str], list[str]]:
    """The lines added and the lines removed, leaving out blank ones."""
    added: list[str] = []
    removed: list[str] = []
    for hunk in hunks(old, new):
        added += filter(str.strip, new[hunk.new_start : hunk.new_end])
        removed += filter(str.strip, old[hunk.start : hunk.end])
    return added, removed


def unified(path: str, old: str | None, new: str | None, context: int = 3) -> str:
    if old == new:
        return ""
    before, after = (old or "").encode(), (new or "").encode()
    patch = Patch.create_from(before, after, flag=_FLAGS, context_lines=context).data
    # git cuts the label after a hunk's numbers at a byte count, which can split a character.
    body = patch[patch.find(b"\n@@") + 1 :].decode(errors="ignore") if b"\n@@" in patch else ""
    source, target = "/dev/null" if old is None else f"a/{path}", "/dev/null" if new is None else f"b/{path}"
    return f"--- {source}\n+++ {target}\n{body}"


def unchanged_lines(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The place in each of every line that both have."""
    was = now = 0
    for hunk in [*hunks(old, new), Hunk(len(old), 0, len(new), 0)]:
        yield from zip(range(was, hunk.start), range(now, hunk.new_start), strict=True)
        was, now = hunk.end, hunk.new_end


def _encoded(lines: Sequence[str]) -> bytes:
    return ("\n".join(lines) + "\n").encode() if lines else b""
