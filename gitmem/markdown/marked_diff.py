"""A unified diff as lines to show, with the words that changed marked."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from gitmem.markdown.diff import hunks
from gitmem.markdown.lines import split_lines

Kind = Literal["file", "hunk", "context", "added", "removed"]
_WORD = re.compile(r"[A-Za-z0-9_\u00c0-\u052f]+|[^\S\n]+|.")


class MarkedLine(NamedTuple):
    kind: Kind
    # The line in pieces, each with whether it is a changed word.
    pieces: list[tuple[str, bool]]


def marked(diff: str) -> Iterator[MarkedLine]:
    runs = [(kind, [line for _, line in run]) for kind, run in groupby(_kinds(split_lines(diff)), key=lambda p: p[0])]
    for number, (kind, lines) in enumerate(runs):
        at, partner = (number + 1, "added") if kind == "removed" else (number - 1, "removed")
        others = runs[at][1] if kind in ("added", "removed") and 0 <= at < len(runs) and runs[at][0] == partner else []
        for position, line in enumerate(lines):
            yield MarkedLine(kind, _against(line, others[position]) if position < len(others) else [(line, False)])


def _kinds(lines: list[str]) -> Iterator[tuple[Kind, str]]:
    # Counted, since a removed line that starts with `-- ` looks just like a file's header.
    left = 0
    for line in lines:
        if left and not line.startswith("\\"):
            left -= 2 if line.startswith(" ") else 1
            yield ("added" if line.startswith("+") else "removed" if line.startswith("-") else "context"), line
        elif counts := re.match(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))?", line):
            left = int(counts[1] or 1) + int(counts[2] or 1)
            yield "hunk", line
        elif not line.startswith("\\"):
            yield "file", line


def _against(line: str, other: str) -> list[tuple[str, bool]]:
    words = _WORD.findall(line[1:])
    changed = {n for hunk in hunks(words, _WORD.findall(other[1:])) for n in range(hunk.start, hunk.end)}
    if sum(len(words[n]) for n in changed) > 0.7 * len(line):  # another line altogether
        return [(line, False)]
    runs = groupby(enumerate(words), key=lambda pair: pair[0] in changed)
    return [(line[0], False), *(("".join(word for _, word in run), is_changed) for is_changed, run in runs)]
