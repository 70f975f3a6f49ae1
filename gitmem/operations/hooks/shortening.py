"""Fitting a trusted file into the start of a conversation. Whole sections are left out, and named."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gitmem.base.text import one_line, printable, to_json
from gitmem.markdown.blocks import Block, body_start, outline
from gitmem.rules import paths
from gitmem.rules.projects import Projects

# For the names of the sections that were left out.
_NAMES_BYTES = 700
_OF_A_PROJECT = re.compile(r"(?i)^\W*(?:project|repo|repository)\s*[:—–-]")
_OF_PROJECTS = re.compile(r"(?i)\W*(?:\w+ )?(?:projects|repos|repositories)\W*")
# The order in which sections are kept.
_THIS_PROJECT, _GENERAL, _OTHER_PROJECT = range(3)


class _Section(NamedTuple):
    """A heading and its text, up to the next heading of any level."""

    heading: Block
    end: int
    above: list[Block]


def json_size(text: str) -> int:
    return len(to_json(text).encode())


def first_lines(lines: list[str], room: int, how_to_get_more: str) -> str:
    """As many lines as fit. `how_to_get_more` may have {} for the number of the first that is left out."""
    lines = list(map(printable, lines[: max(room, 1)]))
    if json_size(whole := "".join(f"{line}\n" for line in lines)) <= room:
        return whole
    room -= json_size(how_to_get_more) + 10
    kept = [line for line in lines if (room := room - json_size(line)) >= 0]
    return "".join(f"{line}\n" for line in [*kept, how_to_get_more.format(len(kept) + 1)])


def whole_sections(path: str, lines: list[str], room: int, known: Projects, get: str) -> str:
    """`get` is what the reader calls memory_get."""
    lines = list(map(printable, lines))
    sizes = list(map(json_size, lines))  # a line's two quotes take the room of its escaped line end
    sections = list(_sections(lines)) if sum(sizes) + 2 > room else []
    opening = range(sections[0].heading.start if sections else len(lines))
    names_room = min(_NAMES_BYTES, room // 3)
    left = room - sum(sizes[: len(opening)]) - names_room - len(path) - len(get) - 110
    if left < 0 or not sections:  # it fits, or has no sections to drop
        where = f"path {path}" + (", from {}" if path == paths.MEMORY_FILE else "")
        return first_lines(lines, room, f"({path} is cut here. Read the rest with {get}, {where}.)")
    kept, dropped, has_cut_wanted = set(opening), [], False
    for rank, section in sorted(((_rank(each, lines, known), each) for each in sections), key=lambda pair: pair[0]):
        headings = (number for each in section.above for number in range(each.start, each.end))
        needed = {*headings, *range(section.heading.start, section.end)} - kept
        if (size := sum(sizes[number] for number in needed)) <= left and not (
            rank == _OTHER_PROJECT and has_cut_wanted
        ):
            kept, left = kept | needed, left - size
        else:
            dropped.append(section.heading.title)
            has_cut_wanted = has_cut_wanted or rank != _OTHER_PROJECT
    shown = "\n".join(lines[number] for number in sorted(kept)).rstrip("\n")
    return f"{shown}\n\n{_left_out(path, dropped, left + names_room, get)}\n"


def _sections(lines: list[str]) -> Iterator[_Section]:
    """Those with text of their own. A file's one title is no section, but part of its opening."""
    found = outline(lines, body_start(lines)).headings
    if found and all(found[0].level < each.level for each in found[1:]):
        found = found[1:]
    above: list[Block] = []
    for heading, end in zip(found, [*(each.start for each in found[1:]), len(lines)], strict=False):
        above = [each for each in above if each.level < heading.level]
        if any(map(str.strip, lines[heading.end : end])):
            yield _Section(heading, end, above)
        above = [*above, heading]


def _rank(section: _Section, lines: list[str], known: Projects) -> int:
    """Whose a section is, by the nearest heading that says so, or else by most of its lines."""
    trail = [*section.above, section.heading]
    for at in reversed(range(len(trail))):
        if named := known.mentioned_in(trail[at].title):
            return _THIS_PROJECT if known.current in named else _OTHER_PROJECT
        if _OF_A_PROJECT.match(trail[at].title) or (at and _OF_PROJECTS.fullmatch(trail[at - 1].title)):
            return _OTHER_PROJECT  # one that has no notes yet
    said = [line for line in lines[section.heading.end : section.end] if line.strip()][:20]
    mentions = [known.mentioned_in(line) for line in said]
    if sum(map(bool, mentions)) * 2 <= len(mentions):
        return _GENERAL
    return _THIS_PROJECT if any(known.current in each for each in mentions) else _OTHER_PROJECT


def _left_out(path: str, titles: list[str], room: int, get: str) -> str:
    shortened = (one_line(title, 60) for title in titles)
    named = [title for title in shortened if (room := room - json_size(title) - 1) >= 0]
    more = f", and {len(titles) - len(named)} more" if len(named) < len(titles) else ""
    return f"(Left out for room: {'; '.join(named)}{more}. Read one with {get}, path {path} and its `heading`.)"
