"""What a file says, line by line and without its frame."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from gitmem.markdown import wiki
from gitmem.markdown.blocks import atx_heading, body_start
from gitmem.markdown.claims import Claim
from gitmem.markdown.diff import changed_lines
from gitmem.markdown.lines import Document
from gitmem.markdown.moves import is_telling

# The lines that gitmem writes into a page by itself. None has room for a sentence.
_FRAME = re.compile(
    r"---|claims:(?: \[\])?|sourceIds:.{0,3}|pageType: synthesis|## (?:Notes|Summary)|<!-- openclaw:[\w:]{1,40} -->"
    r'|(?:- )?(?:id|updatedAt|draftedBy): \S{1,120}|(?:- |sourceIds: \[)"gitmem:\S{1,80}'
    r'|gitmemProject: "?name=\S{1,1000}'
)


class Statement(NamedTuple):
    # From 1.
    line: int
    text: str
    claim: Claim | None = None


@lru_cache(maxsize=16)
def statements_in(path: str, text: str) -> list[Statement]:
    """A page's claims, and the lines that are no heading, marker or rule."""
    lines = Document(text).lines
    start = body_start(lines)
    claims = wiki.read(path, text).claims if path.startswith("wiki/") else []
    said = (
        Statement(number, line.strip())
        for number, line in enumerate(lines[start:], start + 1)
        if is_telling(line) and not wiki.MARKER_LINE.match(line) and not atx_heading(line)
    )
    return [*placed_claims(lines[:start], claims), *said]


def placed_claims(front_matter: list[str], claims: list[Claim]) -> list[Statement]:
    """Each claim, at the line of its `text`."""
    text_lines = iter([number for number, line in enumerate(front_matter, 1) if re.match(r"[\s-]+text:", line)])
    return [Statement(next(text_lines, 1), str(claim.get("text", "")), claim) for claim in claims]


def statements_changed(path: str, old: str | None, new: str | None) -> tuple[list[str], list[str]]:
    """The texts that were added, and those that were removed. One that only moved is neither."""
    before, after = (Counter(each.text for each in statements_in(path, text or "")) for text in (old, new))
    return list((after - before).elements()), list((before - after).elements())


def lines_changed(path: str, old: str | None, new: str | None) -> tuple[list[str], list[str]]:
    """Every line that was added, and every one that was removed, but for blank ones and a page's frame."""
    added, removed = changed_lines(*(Document(text or "").lines for text in (old, new)))
    if not path.startswith("wiki/"):
        return added, removed
    return [line for line in added if not is_frame(line)], [line for line in removed if not is_frame(line)]


def is_frame(line: str) -> bool:
    return bool(_FRAME.fullmatch(line.strip()))
