"""Seeing that lines have moved, and carrying another side's changes along with them.

A diff shows a move as a deletion and an insertion. Merged as such, a line that the other side removed would come
back. So the merge first puts the base and both sides in one order, and only then compares them.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate

from gitmem.markdown.blocks import outline
from gitmem.markdown.diff import Hunk, changes, unchanged_lines

_FENCES = ("```", "~~~")
_WORD_OR_EMOJI = re.compile("[^\\W_]|[\u2600-\u27bf\U0001f300-\U0001faff]")


def is_telling(line: str) -> bool:
    """Blank lines, rules and code fences are alike by chance, so they cannot show where anything went."""
    return bool(_WORD_OR_EMOJI.search(line)) and not line.lstrip().startswith(_FENCES)


def same_lines(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Map each line that stayed or moved from its place in `old` to its place in `new`."""
    stayed = _stayed_lines(old, new)
    return stayed | _moved_lines(old, new, stayed)


def section_titles(lines: Sequence[str]) -> list[str]:
    """For each line, the title of the heading above it."""
    titles = {heading.start: heading.title for heading in outline(lines).headings}
    return list(accumulate(range(len(lines)), lambda title, at: titles.get(at, title), initial=""))[1:]


def _stayed_lines(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """A diff may take a line for its twin in another section. Such twins are paired by their sections instead."""
    stayed = dict(unchanged_lines(old, new))
    counts = Counter(old)
    twins = [at for at in stayed if counts[old[at]] > 1 and is_telling(old[at])]
    if twins:
        was_in, now_in = section_titles(old), section_titles(new)
        still_there = set(zip(new, now_in, strict=True))
        for at in twins:
            if was_in[at] != now_in[stayed[at]] and (old[at], was_in[at]) in still_there:
                del stayed[at]
    return stayed


def _moved_lines(old: Sequence[str], new: Sequence[str], stayed: dict[int, int]) -> dict[int, int]:
    kept = set(stayed.values())
    gone = [at for at in range(len(old)) if at not in stayed and is_telling(old[at])]
    texts = Counter(old[at].strip() for at in gone)
    arrived = [at for at, line in enumerate(new) if at not in kept and line.strip() in texts]
    moved: dict[int, int] = {}
    rounds = [([""] * len(old), [""] * len(new))]
    if len(arrived) > len({new[at].strip() for at in arrived}) or any(texts[new[at].strip()] > 1 for at in arrived):
        rounds.insert(0, (section_titles(old), section_titles(new)))  # twins go by their sections first
    for was_in, now_in in rounds:
        arrivals: dict[tuple[str, str], deque[int]] = defaultdict(deque)
        for at in sorted(set(arrived) - set(moved.values())):
            arrivals[new[at].strip(), now_in[at]].append(at)
        for at in gone:
            if at not in moved and (waiting := arrivals.get((old[at].strip(), was_in[at]))):
                moved[at] = waiting.popleft()
    return moved


class Side:
    """One side of a merge, as an order of the base's lines and then changes to them in that order."""

    def __init__(self, base: Sequence[str], lines: Sequence[str]) -> None:
        self._base = base
        self.lines = lines
        self.order = _order(base, lines)

    def carried_to(self, order: list[int]) -> tuple[list[str], list[Hunk]]:
        """This side's lines, had it put the base in that order; and the changes that the order tears apart."""
        if order == self.order:
            return list(self.lines), []
        target = _Layout(self._base, order)
        becomes = {number: [line] for number, line in enumerate(self._base)}
        inserted: dict[int, list[str]] = defaultdict(list)
        torn = []
        for change in changes(self._own.lines, self.lines):
            numbers, new = self.order[change.start : change.end], self.lines[change.new_start : change.new_end]
            if not numbers:
                inserted[self._anchor(change.start, new, target)] += new
            elif self._holds_together(numbers, new, target):
                first = next((number for number in numbers if is_telling(self._base[number])), numbers[0])
                becomes |= {number: [] for number in numbers} | {first: list(new)}
            else:
                torn.append(change)
        return [*inserted[-1], *(line for number in order for line in becomes[number] + inserted[number])], torn

    @cached_property
    def _own(self) -> "_Layout":
        return _Layout(self._base, self.order)

    def _holds_together(self, numbers: list[int], new: Sequence[str], target: "_Layout") -> bool:
        if not any(new) and not any(self._base[number].lstrip().startswith(_FENCES) for number in numbers):
            return True  # plain lines can be removed one by one, wherever each went
        places = [target.place[number] for number in numbers if self._base[number].strip()]
        if not places:
            return True
        between = [line for line in target.lines[places[0] : places[-1] + 1] if line.strip()]
        return places == sorted(places) and len(between) == len(places)

    def _anchor(self, at: int, new: Sequence[str], target: "_Layout") -> int:
        """The base line that an insertion follows; -1 is the top. It stays in its section if its neighbour left."""
        if at == 0 or new[0].startswith((" ", "\t")):
            return self.order[at - 1] if at else -1
        section = self._own.section_of(self.order[at - 1])
        while at and target.section_of(self.order[at - 1]) != section:
            at -= 1
        return self.order[at - 1] if at else -1


class _Layout:
    """The base's lines in some order."""

    def __init__(self, base: Sequence[str], order: list[int]) -> None:
        self._order = order
        self.lines = [base[number] for number in order]
        self.place = {number: at for at, number in enumerate(order)}

    @cached_property
    def _headings(self) -> list[int]:
        return [heading.start for heading in outline(self.lines).headings]

    def section_of(self, number: int) -> int:
        """The base line that is the heading above this one, or -1."""
        above = bisect_right(self._headings, self.place[number])
        return self._order[self._headings[above - 1]] if above else -1


def _order(base: Sequence[str], lines: Sequence[str]) -> list[int]:
    """The base's line numbers, in the order that this side has those lines."""
    stayed = _stayed_lines(base, lines)
    moved = _moved_lines(base, lines, stayed)
    if not moved:
        return list(range(len(base)))
    places = {number: at for number, at in stayed.items() if is_telling(base[number])} | moved
    # Each line's key is the place of the matched line that it travels with, and whether it goes before or after that.
    keys = {number: (at, 0, number) for number, at in places.items()}
    matched = set(places.values())
    for before, run, after in _unmatched_runs(len(base), places):
        was_changed = any(is_telling(base[number]) for number in run)
        new_before = after is not None and _meets_new_text(lines, range(places[after] - 1, -1, -1), matched)
        start = -1 if before is None else places[before]
        new_after = _meets_new_text(lines, range(start + 1, len(lines)), matched)
        # A line that was changed stays beside its new text.
        goes_with_next = was_changed and new_before and not new_after
        place = (places[after], -1) if goes_with_next and after is not None else (start, 1)
        keys |= {number: (*place, number) for number in run}
    return sorted(keys, key=keys.__getitem__)


def _unmatched_runs(count: int, places: dict[int, int]) -> Iterator[tuple[int | None, range, int | None]]:
    """Each run of base lines that have no place, with the matched lines before and after it."""
    matched = sorted(places)
    for before, after in zip([None, *matched], [*matched, None], strict=True):
        if run := range(0 if before is None else before + 1, count if after is None else after):
            yield before, run, after


def _meets_new_text(lines: Sequence[str], walk: range, matched: set[int]) -> bool:
    nearest = next((at for at in walk if is_telling(lines[at])), None)
    return nearest is not None and nearest not in matched
