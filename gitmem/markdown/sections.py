"""Headings, code fences and front matter, and adding text under a heading."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gitmem.markdown.lines import Document, split_lines
from gitmem.paths import fold

_ATX = re.compile(r" {0,3}(#{1,6})(?:[ \t]+(.*))?$")
_UNDERLINE = re.compile(r" {0,3}(=+|-{2,})[ \t]*$")
_FENCE = re.compile(r" {0,3}(`{3,}+(?!.*`)|~{3,}+)(.*)")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])\s")


class Heading(NamedTuple):
    line: int
    level: int
    title: str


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


def fenced_lines(lines: Sequence[str]) -> tuple[set[int], str]:
    """The lines inside code fences, and the fence that is left open, if any."""
    inside: set[int] = set()
    fence, opened = "", 0
    for number, line in enumerate(lines):
        if ("```" in line or "~~~" in line) and (found := _FENCE.match(line)):
            if not fence:
                fence, opened = found[1], number
            elif found[1].startswith(fence) and not found[2].strip():
                inside.update(range(opened, number + 1))
                fence = ""
    return inside | set(range(opened, len(lines)) if fence else ()), fence


def atx_heading(line: str, number: int = 0) -> Heading | None:
    if not (found := _ATX.match(line)):
        return None
    title = (found[2] or "").strip()
    unclosed = title.rstrip("#")
    return Heading(number, len(found[1]), unclosed.strip() if unclosed.endswith(" ") else title)


def headings(lines: Sequence[str], start: int | None = None) -> list[Heading]:
    start = body_start(lines) if start is None else start
    code = fenced_lines(lines[start:])[0]
    found = []
    for number in range(start, len(lines)):
        line = lines[number]
        if not line or line[0] not in "#=- " or number - start in code:
            continue
        if heading := atx_heading(line, number):
            found.append(heading)
        elif number > start and _UNDERLINE.match(line) and _is_setext_title(lines, number - 1, start):
            found.append(Heading(number - 1, 1 if "=" in line else 2, lines[number - 1].strip()))
    return found


def _is_setext_title(lines: Sequence[str], number: int, start: int) -> bool:
    alone = number == start or not lines[number - 1].strip()
    return alone and lines[number][:1].isalnum() and not _LIST_ITEM.match(lines[number])


def wanted_heading(heading: str, level: int = 2) -> Heading:
    return atx_heading(heading.strip()) or atx_heading(f"{'#' * level} {heading.strip()}") or Heading(0, level, heading)


def find_heading(found: Sequence[Heading], heading: str) -> Heading | None:
    """Of several with that title: the one at the level asked for, else the shallowest, else the first."""
    wanted = wanted_heading(heading)
    title = fold(wanted.title).split()
    matches = [each for each in found if fold(each.title).split() == title]
    if atx_heading(heading.strip()):
        # `## Prefs` does not mean the `### Prefs` of some `## Alice`.
        first_peer = next((each.line for each in found if each.level == wanted.level), None)
        matches = [
            each for each in matches if each.level <= wanted.level or first_peer is None or each.line < first_peer
        ]
    return min(matches, key=lambda each: (each.level != wanted.level, each.level), default=None)


def section_end(found: Sequence[Heading], heading: Heading, total: int, *, with_subsections: bool) -> int:
    later = (each for each in found if each.line > heading.line)
    return next((each.line for each in later if not with_subsections or each.level <= heading.level), total)


def as_block(content: str) -> list[str]:
    """Content as whole lines that cannot swallow what follows them."""
    lines = split_lines(content.lstrip("\ufeff"))
    filled = [number for number, line in enumerate(lines) if line.strip()]
    lines = lines[filled[0] : filled[-1] + 1] if filled else []
    code, fence = fenced_lines(lines)
    prose = "\n".join(["", *(line.lstrip() for number, line in enumerate(lines) if number not in code)])
    return lines + [fence] * bool(fence) + ["-->"] * (prose.rfind("\n<!--") > prose.rfind("-->"))


def stands_in(block: Sequence[str], lines: Sequence[str]) -> bool:
    def joined(some: Sequence[str]) -> str:
        return "".join(f"\n{line.rstrip()}" for line in some if line.strip()) + "\n"

    return joined(block) in joined(lines)


def append(text: str, content: str, heading: str | None, within: tuple[int, int] | None = None) -> str:
    """Add content at the end of the text (or of the lines `within`), or of its section `heading`."""
    document = Document(text)
    lines, block = document.lines, as_block(content)
    first, last = within or (body_start(lines), len(lines))
    start, end = first, last
    if heading:
        found = headings(lines[:last], first)
        wanted = wanted_heading(heading, 3 if within else 2)
        if (own := atx_heading(block[0])) and len(block) > 1 and find_heading([own], heading):
            block = as_block("\n".join(block[1:]))
        if section := find_heading(found, heading):
            start = section.line + 1
            # Plain text goes before the first subsection, or it would read as part of the last one.
            end = section_end(found, section, last, with_subsections=atx_heading(block[0]) is not None)
            if stands_in(
                block, lines[start : section_end(found, section, last, with_subsections=any(map(atx_heading, block)))]
            ):
                return text
        else:
            block = [f"{'#' * wanted.level} {wanted.title}", "", *block]
    elif stands_in(block, lines[start:end]):
        return text

    position = end
    while position > start and not lines[position - 1].strip():
        position -= 1
    if position and not (within and position == first) and not _continues(lines[position - 1], block[0]):
        block = ["", *block]
    if open_fence := fenced_lines(lines[first:position])[1]:
        block = [open_fence, *block]
    if position == end < last:
        block = [*block, ""]
    if not position and block[0].rstrip() == "---":
        block = ["\\---", *block[1:]]  # or it would open front matter
    return document.spliced((position, position, block))


def _continues(previous: str, first: str) -> bool:
    if _LIST_ITEM.match(first):
        return bool(_LIST_ITEM.match(previous)) or previous.startswith("  ")
    return first.startswith("|") and previous.startswith("|")
