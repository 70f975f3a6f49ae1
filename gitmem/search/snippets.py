"""The part of a passage that matched."""

import re
from collections import Counter
from collections.abc import Mapping

from gitmem.markdown.blocks import outline
from gitmem.search.terms import derived_forms, expand

SNIPPET_CHARS = 500
_PIECE = re.compile(r"[!-~]{1,120}|\S{1,12}")
_LEAD = 60
_FENCES = ("```", "~~~")


def snippet(
    text: str, terms: Mapping[str, float], fence: str | None = None, size: int = SNIPPET_CHARS
) -> tuple[str, int]:
    """The window that holds the most of the terms, and the character at which it starts.

    `fence` opens the block of code in which the text starts, if it does.
    """
    start = 0
    if len(text) > size:
        first = _densest(text, terms)
        start = max(0, min(first - _LEAD, len(text) - size))
        if start and (gap := re.search(r"\n|\s(?!.*\n)", text[start:first])):
            start += gap.end()
    elif not fence:
        return text, 0
    end = start + size
    window = text[start:end].strip("\n").rstrip()
    opening = _open_fence(f"{fence or ''}\n{text[:start]}")
    if start:
        # On a line of its own before a fence, which would otherwise be none.
        window = "…" + ("\n" if window.lstrip().startswith(_FENCES) else "") + window
    window = (f"{opening}\n" if opening else "") + window
    if end < len(text):
        window += "\n…" if window.endswith(_FENCES) else "…"
    if left_open := _open_fence(window):
        window += "\n" + left_open[: len(left_open) - len(left_open.lstrip(left_open[0]))]
    return window, start


def _open_fence(text: str) -> str | None:
    """The line that opens the block of code in which a text ends, if it does."""
    if not any(fence in text for fence in _FENCES):
        return None
    lines = [*text.removesuffix("\n").split("\n"), ""]
    last = next((span for span in outline(lines).code if span.stop >= len(lines)), None)
    opening = re.search(r"(?:```|~~~).{0,60}", lines[last.start]) if last else None
    return opening[0] if opening else None


def _densest(text: str, terms: Mapping[str, float]) -> int:
    pieces = _PIECE.finditer(text) if terms else ()
    hits = [(piece.start(), matched) for piece in pieces if (matched := terms.keys() & _terms_in(piece[0]))]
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


def _terms_in(piece: str) -> list[str]:
    return [*expand(piece).split(), *derived_forms(piece)]
