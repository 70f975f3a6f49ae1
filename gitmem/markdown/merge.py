"""The one three-way text merge. It never writes conflict markers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from gitmem.base.text import one_line
from gitmem.markdown.blocks import atx_heading
from gitmem.markdown.diff import changes, hunks
from gitmem.markdown.lines import Document, join_lines
from gitmem.markdown.moves import Side, is_telling, same_lines

_BULLETS = ("- ", "* ", "+ ")


class Clash(NamedTuple):
    """Lines that the two sides changed differently. `line` is 1-based, in ours."""

    line: int
    ours: Sequence[str]
    theirs: Sequence[str]

    def describe(self) -> str:
        def quote(lines: Sequence[str]) -> str:
            return repr(one_line(" / ".join(lines[:20]), 200)) if lines else "nothing"

        return f"line {self.line} now has {quote(self.ours)} where the change has {quote(self.theirs)}"


def describe_clashes(clashes: Sequence[Clash]) -> str:
    return "; ".join(clash.describe() for clash in clashes[:5])


@dataclass(frozen=True)
class Merged:
    """The result with each side winning the clashes. Without clashes the two are the same. None is no file."""

    ours: str | None
    theirs: str | None
    clashes: list[Clash] = field(default_factory=list)

    def mirrored(self) -> "Merged":
        """The same merge, with the two sides swapped."""
        return Merged(self.theirs, self.ours, [Clash(line, theirs, ours) for line, ours, theirs in self.clashes])


class _MergedLines(NamedTuple):
    ours: list[str]
    theirs: list[str]
    clashes: list[Clash]


class _Change(NamedTuple):
    start: int
    end: int
    side: int
    lines: Sequence[str]


def trivial_merge(base: str | None, ours: str | None, theirs: str | None) -> Merged | None:
    if theirs in (base, ours):
        return Merged(ours, ours)
    return Merged(theirs, theirs) if ours == base else None


def merge_text(base: str | None, ours: str | None, theirs: str | None) -> Merged:
    if trivial := trivial_merge(base, ours, theirs):
        return trivial
    sides = Document(ours or ""), Document(theirs or "")
    if ours is None or theirs is None:
        return Merged(ours, theirs, [Clash(1, sides[0].lines, sides[1].lines)])
    original = Document(base or "")
    common = original.lines if base is not None else _common_lines(sides[0].lines, sides[1].lines)
    merged = _merge_with_moves(common, sides[0].lines, sides[1].lines)

    # A side that converted the file's line ends or BOM did so on purpose.
    converted = base is not None and (sides[1].bom, sides[1].eol) != (original.bom, original.eol)
    style = sides[1 if converted and original.lines else 0]
    first, second = (_with_headings_apart(lines, [side.lines for side in sides]) for lines in merged[:2])
    text = dressed(first, style)
    return Merged(text, dressed(second, style) if merged.clashes else text, merged.clashes)


def _with_headings_apart(lines: list[str], sides: list[list[str]]) -> list[str]:
    """A heading keeps the blank line above it, though a diff counted that as part of a neighbour that has gone."""
    crowded = {line for side in sides for above, line in pairwise(side) if above and line.startswith("#")}
    spaced = {line for side in sides for above, line in pairwise(side) if not above and line.startswith("#")} - crowded
    result: list[str] = []
    for line in lines:
        result += ["", line] if line in spaced and result and result[-1] else [line]
    return result


def _common_lines(ours: list[str], theirs: list[str]) -> list[str]:
    """The base of a file that both sides added. Fences and blank lines count only beside a line that tells."""
    common: list[str] = []
    shared = same_lines(ours, theirs)
    for _, pairs in groupby(enumerate(sorted(shared)), key=lambda pair: (pair[1] - pair[0], shared[pair[1]] - pair[0])):
        run = [ours[number] for _, number in pairs]
        if any(map(is_telling, run)):
            common += run
    return common


def _merge_with_moves(base: list[str], ours: list[str], theirs: list[str]) -> _MergedLines:
    mine, other = Side(base, ours), Side(base, theirs)
    unmoved = list(range(len(base)))
    if mine.order == other.order == unmoved:
        return _merge_in_place(base, ours, theirs)
    if (order := _merged_order(unmoved, mine.order, other.order)) is not None:
        merged, whole = _merge_in_order(base, order, mine, other)
        if whole and (merged.clashes or _accounts_for_every_line(base, ours, theirs, merged.ours)):
            return merged

    # No one order suits both. Each result has its own side's, and those of the other's changes that fit it.
    first = _merge_in_order(base, mine.order, mine, other)[0].ours
    second = _merge_in_order(base, other.order, mine, other)[0].theirs
    if not all(_accounts_for_every_line(base, ours, theirs, each, disputed=True) for each in (first, second)):
        first, second = ours, theirs
    clashes = [
        Clash(hunk.start + 1, first[hunk.start : hunk.end], second[hunk.new_start : hunk.new_end])
        for hunk in hunks(first, second)
    ]
    return _MergedLines(first, second, clashes)


def _merged_order(unmoved: list[int], ours: list[int], theirs: list[int]) -> list[int] | None:
    """The moves of both sides together, by merging the line numbers as if they were text. None if they clash."""
    if unmoved in (ours, theirs) or ours == theirs:
        return theirs if ours == unmoved else ours
    merged = _merge_in_place(*(list(map(str, numbers)) for numbers in (unmoved, ours, theirs)))
    order = list(map(int, merged.ours))
    return order if not merged.clashes and sorted(order) == unmoved else None


def _merge_in_order(base: list[str], order: list[int], mine: Side, other: Side) -> tuple[_MergedLines, bool]:
    """The merge, and whether every change could follow its lines."""
    (ours, ours_torn), (theirs, theirs_torn) = mine.carried_to(order), other.carried_to(order)
    return _merge_in_place([base[number] for number in order], ours, theirs), not (ours_torn or theirs_torn)


def _accounts_for_every_line(
    base: list[str], ours: list[str], theirs: list[str], result: list[str], *, disputed: bool = False
) -> bool:
    """Moves are found by text, which can mislead where lines repeat. So the result is checked by counting.

    In a `disputed` result one side's changes may have lost, so either side's own count will do.
    """
    was, mine, other, now = (Counter(map(str.strip, lines)) for lines in (base, ours, theirs, result))
    for line in filter(is_telling, was):
        changes_made = mine[line] - was[line], other[line] - was[line]
        both = was[line] + sum(changes_made)
        # Two sides that each removed a copy, or added one, may have meant the same one.
        once = was[line] + max(changes_made, key=abs) if changes_made[0] * changes_made[1] > 0 else both
        if disputed:
            if not min(both, mine[line], other[line]) <= now[line] <= max(both, mine[line], other[line]):
                return False
        elif not min(both, once) <= now[line] <= max(both, once, int(bool(atx_heading(line)))):
            return False  # but a heading that one side removed stays for what the other added under it
    return True


def _merge_in_place(base: list[str], ours: list[str], theirs: list[str]) -> _MergedLines:
    """The merge of sides that have moved nothing."""
    made = [
        _Change(hunk.start, hunk.end, side, lines[hunk.new_start : hunk.new_end])
        for side, lines in enumerate((ours, theirs))
        for hunk in changes(base, lines)
    ]
    regions = list(_regions(sorted(made, key=lambda change: change[:3])))
    results: tuple[list[str], list[str]] = [], []
    clashes = []
    position = ours_shift = 0
    for number, region in enumerate(regions):
        start, end = region[0].start, max(change.end for change in region)
        mine, other = (_applied(base, start, end, [c for c in region if c.side == side]) for side in (0, 1))
        settled = _settle(region, mine, other)
        if settled is None:
            settled = _items_kept(base, region)
        if settled is None:
            clashes.append(Clash(start + ours_shift + 1, mine, other))
        elif not settled and number + 1 < len(regions):
            settled = _heading_still_needed(base[start:end], end, regions[number + 1])
        for result, own in zip(results, (mine, other), strict=True):
            result += base[position:start]
            result += own if settled is None else settled
        position = end
        ours_shift += len(mine) - (end - start)
    return _MergedLines(results[0] + base[position:], results[1] + base[position:], clashes)


def _regions(changes: list[_Change]) -> Iterator[list[_Change]]:
    """Changes grouped where they overlap, or insert at one place. Neighbours stay apart."""
    region: list[_Change] = []
    end = 0
    for change in changes:
        same_insertion = bool(region) and region[-1].start == region[-1].end == change.start == change.end
        repeats_insertion = bool(region) and change.start == end and _repeats(region[-1], change)
        if region and change.start >= end and not same_insertion and not repeats_insertion:
            yield region
            region = []
        region.append(change)
        end = max(end, change.end)
    if region:
        yield region


def _repeats(first: _Change, second: _Change) -> bool:
    """Whether one side inserts what the other added as part of its change to the line next door."""
    if first.side == second.side:
        return False
    insertion, change = (first, second) if first.start == first.end else (second, first)
    filled = any(line.strip() for line in insertion.lines)
    return insertion.start == insertion.end and filled and _contains(change.lines, insertion.lines)


def _applied(base: list[str], start: int, end: int, changes: list[_Change]) -> list[str]:
    lines: list[str] = []
    for change in changes:
        lines += base[start : change.start]
        lines += change.lines
        start = change.end
    return lines + base[start:end]


def _settle(region: list[_Change], ours: list[str], theirs: list[str]) -> list[str] | None:
    if len(region) == 1:
        return list(region[0].lines)
    if not any(change.lines for change in region):
        return []
    if ours == theirs:
        return ours
    # One side did all that the other did, and added more. This makes a second merge of one edit harmless.
    shorter, longer = sorted((ours, theirs), key=len)
    if shorter and _touched(region, 0) == _touched(region, 1) and _contains(longer, shorter):
        return longer
    if all(change.start == change.end for change in region):
        # Text that opens a section goes last, or the other text would land under its heading. So does a mere gap.
        ours_goes_last = not any(ours) or (_has_heading(ours) and any(theirs) and not _starts_section(theirs))
        return theirs + ours if ours_goes_last else ours + theirs
    if len(region) == 2 and _repeats(*region):
        return list(max(region, key=lambda change: change.end - change.start).lines)
    return None


def _items_kept(base: list[str], region: list[_Change]) -> list[str] | None:
    """List items stand by themselves. One that was added among those that the other side removed is no conflict."""
    removal, *added = region
    if any(change.side == removal.side or change.start != change.end for change in added):
        return None
    removed = [line for line in base[removal.start : removal.end] if line and not atx_heading(line)]
    new = [line for change in added for line in change.lines]
    if not all(line.startswith(_BULLETS) for line in [*removed, *new, *removal.lines]):
        return None
    headings = [_last_heading(base[removal.start : change.start]) for change in added]
    if any(each != headings[0] for each in headings):
        return None
    return [*removal.lines, *headings[0], *(line for line in new if line not in removal.lines)]


def _touched(region: list[_Change], side: int) -> set[int]:
    return {line for change in region if change.side == side for line in range(change.start, change.end)}


def _contains(lines: Sequence[str], part: Sequence[str]) -> bool:
    return "\n".join(["", *part, ""]) in "\n".join(["", *lines, ""])


def _has_heading(lines: Sequence[str]) -> bool:
    return any(map(atx_heading, lines))


def _starts_section(lines: Sequence[str]) -> bool:
    return _has_heading([line for line in lines if line.strip()][:1])


def _heading_still_needed(deleted: list[str], end: int, following: list[_Change]) -> list[str]:
    """When one side removes a section and the other adds to it, the heading stays with what was added."""
    added = following[0]
    adds_text = added.start == added.end == end and any(added.lines) and not _starts_section(added.lines)
    return _last_heading(deleted) if adds_text else []


def _last_heading(lines: list[str]) -> list[str]:
    """The last heading among these lines, with the blank lines around it."""
    if not _has_heading(lines):
        return []
    at = max(number for number, line in enumerate(lines) if atx_heading(line))
    return [line for n, line in enumerate(lines) if n == at or (abs(n - at) == 1 and not line.strip())]


def dressed(lines: list[str], style: Document) -> str:
    """The lines as text, with the very bytes of `style` wherever it has them."""
    raw: list[str] = []
    position = 0
    for hunk in hunks(style.lines, lines):
        raw += style.raw[position : hunk.start]
        raw += [line + style.eol for line in lines[hunk.new_start : hunk.new_end]]
        position = hunk.end
    return style.bom + join_lines(raw + style.raw[position:], style.eol)
