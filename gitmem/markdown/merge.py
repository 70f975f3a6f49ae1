"""The one three-way text merge. It never writes conflict markers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gitmem.markdown.diff import Hunk, hunks
from gitmem.markdown.lines import Document, join_lines
from gitmem.markdown.sections import atx_heading
from gitmem.text import one_line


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
    if merged := trivial_merge(base, ours, theirs):
        return merged
    sides = Document(ours or ""), Document(theirs or "")
    if ours is None or theirs is None:
        return Merged(ours, theirs, [Clash(1, sides[0].lines, sides[1].lines)])
    original = Document(base or "")
    common = original.lines if base is not None else _common_lines(sides[0].lines, sides[1].lines)
    changes = [change for side in (0, 1) for change in _changes(common, sides[side].lines, side)]
    regions = list(_regions(sorted(changes, key=lambda change: change[:3])))

    results: tuple[list[str], list[str]] = [], []
    clashes = []
    position = ours_shift = 0
    for number, region in enumerate(regions):
        start, end = region[0].start, max(change.end for change in region)
        mine, other = (_applied(common, start, end, [c for c in region if c.side == side]) for side in (0, 1))
        settled = _settle(region, mine, other)
        if settled is None:
            clashes.append(Clash(start + ours_shift + 1, mine, other))
        elif not settled and number + 1 < len(regions):
            settled = _heading_still_needed(common[start:end], end, regions[number + 1])
        for result, own in zip(results, (mine, other), strict=True):
            result += common[position:start]
            result += own if settled is None else settled
        position = end
        ours_shift += len(mine) - (end - start)

    # A side that converted the file's line ends or BOM did so on purpose.
    converted = base is not None and (sides[1].bom, sides[1].eol) != (original.bom, original.eol)
    style = sides[1 if converted and original.lines else 0]
    first = dressed(results[0] + common[position:], style)
    return Merged(first, dressed(results[1] + common[position:], style) if clashes else first, clashes)


def _common_lines(ours: list[str], theirs: list[str]) -> list[str]:
    """The base of a file that both sides added. Code fences and blank lines are alike by chance, so are left out."""
    common: list[str] = []
    position = 0
    for hunk in [*hunks(ours, theirs), Hunk(len(ours), 0, 0, 0)]:
        run = ours[position : hunk.start]
        if any(line.strip() and not line.lstrip().startswith(("```", "~~~")) for line in run):
            common += run
        position = hunk.end
    return common


def _changes(base: list[str], side_lines: list[str], side: int) -> Iterator[_Change]:
    for start, end, new_start, new_end in hunks(base, side_lines):
        if end - start == new_end - new_start:
            # Line for line, so that only the lines that both sides changed can clash.
            for step in range(end - start):
                yield _Change(start + step, start + step + 1, side, [side_lines[new_start + step]])
        else:
            yield _Change(start, end, side, side_lines[new_start:new_end])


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
        # Text that opens a section goes last, or the other text would land under its heading.
        return theirs + ours if _has_heading(ours) and not _starts_section(theirs) else ours + theirs
    if len(region) == 2 and _repeats(*region):
        return list(max(region, key=lambda change: change.end - change.start).lines)
    return None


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
    if added.start != end or added.end != end or _starts_section(added.lines) or not _has_heading(deleted):
        return []
    at = max(number for number, line in enumerate(deleted) if atx_heading(line))
    return [line for n, line in enumerate(deleted) if n == at or (abs(n - at) == 1 and not line.strip())]


def dressed(lines: list[str], style: Document) -> str:
    """The lines as text, with the very bytes of `style` wherever it has them."""
    raw: list[str] = []
    position = 0
    for hunk in hunks(style.lines, lines):
        raw += style.raw[position : hunk.start]
        raw += [line + style.eol for line in lines[hunk.new_start : hunk.new_end]]
        position = hunk.end
    return style.bom + join_lines(raw + style.raw[position:], style.eol)
