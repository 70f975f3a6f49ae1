"""Finding the section that a caller names, though the file may dress its heading up."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from gitmem.base.errors import Invalid
from gitmem.base.text import one_line
from gitmem.markdown.blocks import Block, atx_heading
from gitmem.rules.paths import fold

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?)\\.?"
)
_DATE = (
    r"(?:\b(?:(?:last )?updated|as of|since):? )?\b("
    r"\d{4}[-/.]\d\d?(?:[-/.]\d\d?)?(?:[ t]\d\d:\d\d)?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d{4}年\d\d?月(?:\d\d?日)?"
    rf"|(?:\d\d? )?{_MONTH}(?: \d\d?(?:st|nd|rd|th)?)?,? \d{{4}}|{_MONTH} \d\d?(?:st|nd|rd|th)?|\d\d? {_MONTH})\b"
)
_TAG = r"(?<![^\s(\[{])#([^\W\d_][\w/-]*)"
# A + or # at the end of a word is part of it, as in C++ and C#.
_WORD = r"[^\W_]+[+#]*"


class _Title(NamedTuple):
    words: tuple[str, ...]
    dates: frozenset[str]
    tags: frozenset[str]
    emoji: frozenset[str]

    def may_mean(self, other: "_Title") -> bool:
        """`Meeting 2027-01-02` does not mean `Meeting` or another day's, and `✅ Tasks` does not mean `❌ Tasks`."""
        pairs = (self.tags, other.tags), (self.emoji, other.emoji)
        return self.dates <= other.dates and all(mine <= theirs or theirs <= mine for mine, theirs in pairs)


class Headings:
    """The headings of one text, to look titles up in."""

    def __init__(self, found: Sequence[Block]) -> None:
        self.all = found
        self._by_title: dict[str, list[Block]] = defaultdict(list)
        self._first_at_level: dict[int, int] = {}
        for heading in found:
            self._by_title[_plain(heading.title)].append(heading)
            self._first_at_level.setdefault(heading.level, heading.start)

    def find(self, heading: str, *, only_one: bool = False) -> Block | None:
        """The heading with that title or, failing that, the one that differs only by emoji, emphasis, tags or a date.

        Of several with the very title, it is the one at the level asked for, else the shallowest, else the first.
        With `only_one`, for an edit that removes text, there is no such choosing but by a level that is spelled out.
        """
        wanted, level_given = wanted_heading(heading), atx_heading(heading.strip()) is not None
        exact = self._by_title.get(_plain(wanted.title), [])
        matches = [each for each in exact if not level_given or self._level_fits(each, wanted.level)]
        if matches and not only_one:
            return min(matches, key=lambda each: (each.level != wanted.level, each.level))
        if not matches:
            matches = [each for each in self._near(wanted) if not level_given or self._level_fits(each, wanted.level)]
        if level_given:
            matches = [each for each in matches if each.level == wanted.level] or matches
        if len(matches) > 1:
            raise Invalid(
                f"Several headings match {one_line(heading, 80)!r}: {describe(matches)}.",
                "Give `heading` exactly as the file has it. For one of two that are the same, use replace mode.",
            )
        return matches[0] if matches else None

    def _near(self, wanted: Block) -> list[Block]:
        title = _title(wanted.title)
        return [each for each in self._by_words.get(title.words, []) if title.may_mean(_title(each.title))]

    @cached_property
    def _by_words(self) -> dict[tuple[str, ...], list[Block]]:
        grouped = defaultdict(list)
        for heading in self.all:
            if words := _title(heading.title).words:
                grouped[words].append(heading)
        return grouped

    def _level_fits(self, heading: Block, level: int) -> bool:
        """`## Prefs` does not mean the `### Prefs` of some `## Alice`."""
        return heading.level <= level or heading.start < self._first_at_level.get(level, heading.end)


def wanted_heading(heading: str, level: int = 2) -> Block:
    """What a `heading` argument stands for. It may come with its #s, or without."""
    line = heading.strip()
    return atx_heading(line) or atx_heading(f"{'#' * level} {line}") or Block("heading", 0, 1, level, line)


def as_line(heading: Block) -> str:
    return f"{'#' * heading.level} {heading.title}"


def describe(headings: Sequence[Block]) -> str:
    listed = ", ".join(f"{one_line(as_line(each), 80)!r} (line {each.start + 1})" for each in headings[:12])
    return listed + (" and more" if len(headings) > 12 else "")


def _plain(title: str) -> str:
    return " ".join(fold(title).split())


@lru_cache(maxsize=1024)
def _title(title: str) -> _Title:
    text = _plain(title)[:1000]
    dates, tags = (frozenset(re.findall(pattern, text)) for pattern in (_DATE, _TAG))
    text = re.sub(_TAG, " ", re.sub(_DATE, " ", text))
    emoji = frozenset(letter for letter in text if unicodedata.category(letter) == "So")
    # To the re module a vowel sign is no letter, though it tells words apart. A variation selector does not.
    spelled = (
        f"m{ord(letter)}" if unicodedata.category(letter) in ("Mn", "Mc") and letter != "\ufe0f" else letter
        for letter in text
    )
    return _Title(tuple(re.findall(_WORD, "".join(spelled))), dates, tags, emoji)
