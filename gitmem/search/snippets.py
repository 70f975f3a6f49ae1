"""The part of a passage that matched."""

import re
from collections import Counter
from collections.abc import Mapping

from gitmem.search.terms import expand

SNIPPET_CHARS = 500
_PIECE = re.compile(r"[!-~]{1,120}|\S{1,12}")
_LEAD = 60


def snippet(text: str, terms: Mapping[str, float]) -> tuple[str, int]:
    """The window that holds the most of the terms, and the character at which it starts."""
    if len(text) <= SNIPPET_CHARS:
        return text, 0
    first = _densest(text, terms)
    start = max(0, min(first - _LEAD, len(text) - SNIPPET_CHARS))
    if start and (gap := re.search(r"\n|\s(?!.*\n)", text[start:first])):
        start += gap.end()
    end = start + SNIPPET_CHARS
    return f"{'…' if start else ''}{text[start:end].strip()}{'…' if end < len(text) else ''}", start


def _densest(text: str, terms: Mapping[str, float]) -> int:
    pieces = _PIECE.finditer(text) if terms else ()
    hits = [(piece.start(), matched) for piece in pieces if (matched := terms.keys() & expand(piece[0]).split())]
    inside: Counter[str] = Counter()
    best, best_score, left = 0, 0.0, 0
    for position, matched in hits:
        inside.update(matched)
        while position - hits[left][0] > SNIPPET_CHARS - 2 * _LEAD:
            inside.subtract(hits[left][1])
            left += 1
        if (score := sum(terms[term] for term, count in inside.items() if count)) > best_score:
            best, best_score = hits[left][0], score
            if all(inside[term] for term in terms):
                break
    return best
