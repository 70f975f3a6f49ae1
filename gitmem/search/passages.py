"""Cutting a file into what a search returns: entries, sections and claims."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from gitmem.base.times import parsed_time
from gitmem.markdown import entries, wiki
from gitmem.markdown.blocks import Block, body_start, outline
from gitmem.markdown.claims import status_of
from gitmem.markdown.entries import Entry
from gitmem.markdown.lines import Document
from gitmem.markdown.statements import placed_claims
from gitmem.rules import paths, projects
from gitmem.rules.paths import Location, is_markdown

_PASSAGE_CHARS = 900
_DATE_IN_NAME = re.compile(r"\d{4}-\d\d-\d\d")
_DESCRIBING_FIELDS = ("aliases", "tags", "description", "summary", "questions")


@dataclass(frozen=True)
class Passage:
    first_line: int
    last_line: int
    text: str
    # Titles and headings that it stands under. Searched, but not shown.
    context: str = ""
    time: datetime | None = None
    entry: entries.Entry | None = None
    # Of a claim; empty if it has none.
    status: str | None = None
    # The line that opens the block of code in which it starts, if it does.
    fence: str | None = None


def of_note(location: Location, text: str, first_line: int = 1) -> Iterator[Passage]:
    """Entries, and whatever a person wrote between them. `text` may be a note's tail."""
    position, line, day = 0, first_line, _day_of(location.path)
    name = _name_of(location)
    for placed in entries.parse(text):
        yield from _loose_text(text[position : placed.start], line, name, day)
        offset, entry = first_line - 1, placed.entry
        yield Passage(placed.first_line + offset, placed.last_line + offset, entry.content, "", entry.time, entry)
        position, line = placed.end, placed.last_line + first_line
    yield from _loose_text(text[position:], line, name, day)


def of_file(location: Location, text: str, page: wiki.Page | None) -> Iterator[Passage]:
    lines = Document(text).lines
    day, name = _day_of(location.path), _name_of(location)
    start, title = 0, name
    if page:
        title, day = page.title, day or parsed_time(page.fields.get("updatedAt"))
        if not page.problem:
            start = body_start(lines)
            yield from _front_matter(lines[:start], page, day)
    is_named_otherwise = page and not set(name.lower().split()) <= set(wiki.slugify(title).split("-"))
    context = f"{title} {name}" if is_named_otherwise else title
    found = list(_sections(lines, start, context, day, skip_empty=page is not None))
    yield from found or ([Passage(start + 1, max(len(lines), 1), title, "", day)] if title else [])


def _name_of(location: Location) -> str:
    """The words of a file's name and folders that a person chose: not its date, nor what gitmem's layout gives it."""
    if location.is_attachment:
        return location.path.rpartition("/")[2]
    layout = f"{paths.notes_folder(location.client, location.private)}|{paths.inbox_folder(location.client)}"
    own = re.sub(rf"^(?:{layout}|{projects.PAGES}|{paths.SYNTHESES}|memory/|wiki/|MEMORY)|\.\w+$", "", location.path)
    return " ".join(re.sub(r"\d{4}-\d\d-\d\d(?:-\d+\b)?|[/_-]", " ", own).split())


def _loose_text(text: str, first_line: int, name: str, day: datetime | None) -> Iterator[Passage]:
    if text and not re.fullmatch(r"\ufeff?\s*(# [\d-]+\s*)?", text):
        for each in _sections(Document(text).lines, 0, name, day, skip_empty=False):
            yield replace(each, first_line=each.first_line + first_line - 1, last_line=each.last_line + first_line - 1)


def _front_matter(lines: list[str], page: wiki.Page, time: datetime | None) -> Iterator[Passage]:
    for line, text, claim in placed_claims(lines, page.claims):
        yield Passage(line, line, text, page.title, time, status=status_of(claim or {}))
    values = [page.fields[key] for key in _DESCRIBING_FIELDS if page.fields.get(key)]
    if values:
        described = "\n".join(", ".join(map(str, value)) if isinstance(value, list) else str(value) for value in values)
        yield Passage(1, len(lines), described, page.title, time)


def _sections(
    lines: list[str], start: int, title: str, time: datetime | None, *, skip_empty: bool
) -> Iterator[Passage]:
    structure = outline(lines, start)
    found = structure.headings
    fences = {number: lines[span.start].strip() for span in structure.code for number in span[1:]}
    trail: list[Block] = []
    for number, heading in enumerate([None, *found]):
        first = heading.start if heading else start
        following = found[number] if number < len(found) else None
        trail = [each for each in trail if heading and each.level < heading.level]
        body = [n for n in range(first, following.start if following else len(lines)) if _has_text(lines[n])]
        has_subsections = heading and following and following.level > heading.level
        if len(body) > bool(heading) or (body and not skip_empty and not has_subsections):
            for part in _parts(lines, body):
                above = [each.title for each in [*trail, *([heading] if heading and part[0] != first else [])]]
                # A marker leaves an empty line, so that a line's place in the text gives its number in the file.
                text = "\n".join("" if wiki.MARKER_LINE.match(line) else line for line in lines[part[0] : part[-1] + 1])
                context = " ".join(dict.fromkeys([title, *above]))
                yield Passage(part[0] + 1, part[-1] + 1, text, context, time, fence=fences.get(part[0]))
        trail += [heading] if heading else []


def _has_text(line: str) -> bool:
    return bool(line.strip()) and not wiki.MARKER_LINE.match(line)


def _parts(lines: list[str], numbers: list[int]) -> Iterator[list[int]]:
    """Runs of about a paragraph or two, cut between paragraphs or list items where that is possible."""
    part: list[int] = []
    size = 0
    for number in numbers:
        at_break = len(part) > 1 and (number > part[-1] + 1 or lines[number].startswith(("- ", "* ")))
        if part and size + len(lines[number]) > (_PASSAGE_CHARS if at_break else 3 * _PASSAGE_CHARS):
            yield part
            part, size = [], 0
        part.append(number)
        size += len(lines[number]) + 1
    if part:
        yield part


def day_in_name(path: str) -> str | None:
    found = _DATE_IN_NAME.search(path)
    return found[0] if found else None


def _day_of(path: str) -> datetime | None:
    return parsed_time(f"{day_in_name(path)}T12:00")


def names_of(entry: Entry) -> set[str]:
    """The slugs by which a [[link]] can mean a note: its title, its aliases, and the file that it was imported from."""
    slugs = set(map(wiki.slugify, entry.metadata.title + entry.metadata.aliases))
    if is_markdown(file := entry.metadata.imported_file or entry.key or ""):
        slugs.add(wiki.slugify(wiki.stem(file)))
    return slugs - {""}
