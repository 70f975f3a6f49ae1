"""The block structure of Markdown, as markdown-it-py reads it: headings, lists, code, comments and rules."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# Parsed after a text. If it does not come out as a heading, the text has left a fence or a comment open.
_PROBE = "# probe"
_HTML_ENDS = (
    (r"<!--", "-->"),
    (r"<\?", "?>"),
    (r"<!\[CDATA\[", "]]>"),
    (r"<![a-z]", ">"),
    (r"<(script|pre|style|textarea)(?![^\s>])", r"</\1>"),
)
_LONGEST_CACHED = 8192


class Block(NamedTuple):
    """A block at the top level: lines [start, end)."""

    # markdown-it's name: heading, paragraph, bullet_list, ordered_list, fence, html_block, hr, table and so on.
    kind: str
    start: int
    end: int
    # Of a heading.
    level: int = 0
    title: str = ""


class Outline(NamedTuple):
    blocks: list[Block]
    # The lines of fenced code, also inside a list or a quotation.
    code: list[range]
    # The line that would close a fence or comment which is open at the end. None if there is none.
    closer: str | None

    @property
    def headings(self) -> list[Block]:
        return [block for block in self.blocks if block.kind == "heading"]

    def code_lines(self) -> set[int]:
        return {number for span in self.code for number in span}


def outline(lines: Sequence[str], start: int = 0, end: int | None = None) -> Outline:
    """The structure of lines [start, end), numbered as in `lines`.

    The parser takes about 10 ms for 1,000 lines, and most edits change one section. So the text is parsed a section
    at a time, and sections that were seen before are not parsed again.
    """
    end = len(lines) if end is None else end
    cuts = [start, *(number for number in range(start + 1, end) if lines[number].startswith("#")), end]
    blocks: list[Block] = []
    code: list[range] = []
    closer = None
    at, step = 0, 1
    while at < len(cuts) - 1:
        first, last = cuts[at], cuts[min(at + step, len(cuts) - 1)]
        piece, ends_cleanly = _parsed("".join(f"{line}\n" for line in lines[first:last]))
        if last < end and not (ends_cleanly and atx_heading(lines[last])):
            step *= 2  # that `#` was no heading
            continue
        blocks += [block._replace(start=block.start + first, end=block.end + first) for block in piece.blocks]
        code += [range(span.start + first, span.stop + first) for span in piece.code]
        closer = piece.closer
        at, step = at + step, 1
    return Outline(blocks, code, closer)


def atx_heading(line: str) -> Block | None:
    """The heading that one line would be by itself, as `## Ports` is."""
    blocks = _parsed(f"{line}\n")[0].blocks if line.lstrip(" ").startswith("#") else []
    return blocks[0] if blocks and blocks[0].kind == "heading" else None


def front_matter_range(lines: Sequence[str]) -> tuple[int, int] | None:
    """The lines of the two `---` that enclose the front matter."""
    first = next((number for number, line in enumerate(lines) if line.strip()), None)
    if first is None or lines[first].rstrip() != "---":
        return None
    last = next((n for n in range(first + 1, len(lines)) if lines[n].rstrip() in ("---", "...")), None)
    return None if last is None else (first, last)


def body_start(lines: Sequence[str]) -> int:
    enclosed = front_matter_range(lines)
    return enclosed[1] + 1 if enclosed else 0


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Past its nesting limit the parser skips the rest of the text, and the default is reached by ten nested lists.
    return MarkdownIt("commonmark", {"maxNesting": 200}).enable("table").disable("reference")


def _parsed(text: str) -> tuple[Outline, bool]:
    return _parse_cached(text) if len(text) <= _LONGEST_CACHED else _parse(text)


def _parse(text: str) -> tuple[Outline, bool]:
    """The outline of whole lines, and whether a heading on the next line would count."""
    parser, count = _parser(), text.count("\n")
    tokens: list[Token] = []
    parser.block.parse(text + _PROBE, parser, {}, tokens)
    blocks, code = [], []
    for token, following in pairwise([*tokens, tokens[-1]]):
        if token.map is None or token.map[0] >= count:
            continue
        start, end = token.map[0], min(token.map[1], count)
        if token.type == "fence":
            code.append(range(start, end))
        if token.level == 0 and token.type == "heading_open":
            blocks.append(Block("heading", start, end, int(token.tag[1]), " ".join(following.content.split("\n"))))
        elif token.level == 0:
            blocks.append(Block(token.type.removesuffix("_open"), start, end))
    ends_cleanly = tokens[-1].type == "heading_close"
    return Outline(blocks, code, None if ends_cleanly else _closer_of(tokens[-1])), ends_cleanly


_parse_cached = lru_cache(maxsize=512)(_parse)


def _closer_of(token: "Token") -> str | None:
    """None for HTML such as a <div>, which any blank line ends."""
    if token.type == "fence":
        return token.markup
    for opening, closing in _HTML_ENDS:
        if found := re.match(opening, token.content.lstrip(), re.IGNORECASE):
            return found.expand(closing)
    return None
