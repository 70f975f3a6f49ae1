"""Adding text to a section, and replacing or removing one."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence

from gitmem.base.errors import NotFound
from gitmem.base.text import is_blank, one_line
from gitmem.markdown.blocks import Block, atx_heading, body_start, outline
from gitmem.markdown.headings import Headings, as_line, describe, wanted_heading
from gitmem.markdown.lines import BOM, Document, split_lines

_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])\s")
_LISTS = ("bullet_list", "ordered_list")
_LAST_UPDATED = re.compile(r"[\W_]*(?:last (?:updated|modified|reviewed|edited)|updated\W{0,3}:|最[后後終]更新)", re.I)
_EMPHASISED = re.compile(r"\s*([*_]).*\1\W?$")

OPENING = ""
Splice = tuple[int, int, list[str]]


class Sections:
    """A text, or its lines `within` a range, by section."""

    def __init__(self, text: str, within: tuple[int, int] | None = None) -> None:
        self._document = Document(text)
        self._lines = self._document.lines
        self._within = within
        self._first, self._last = within or (body_start(self._lines), len(self._lines))
        self._outline = outline(self._lines, self._first, self._last)
        self.headings = Headings(self._outline.headings)

    def appended(self, parts: Iterable[tuple[str | None, str]]) -> str:
        """The text with each content added to the section that its heading names, or with no heading at the end.

        The heading OPENING stands for the text before the first heading.
        """
        added: dict[int, list[str]] = {}
        new_sections: list[str] = []
        for heading, content in parts:
            is_opening, heading = heading == OPENING, heading or None
            block = _without_heading(as_block(content), heading)
            if not block:
                continue
            section = self.headings.find(heading) if heading else None
            if heading and not section:
                new_sections += ["", as_line(wanted_heading(heading, 3 if self._within else 2)), "", *block]
            elif (place := self._place(block, section)) is not None:
                if is_opening and self.headings.all:
                    place = self._end_of_text(self._first, self.headings.all[0].start)
                added[place] = [*added[place], "", *block] if place in added else block
        if new_sections:
            place = self._end_of_text(self._first, self._last)
            added[place] = added[place] + new_sections if place in added else new_sections[1:]
        return self._document.spliced(*(self._set_apart(place, place, added[place]) for place in sorted(added)))

    def rewritten(self, heading: str, content: str) -> str:
        """The text with all that stands under a heading, subsections too, replaced."""
        section = self._the_only(heading)
        end = self._end_of_text(section.end, self.end_of(section))
        start = next((number for number in range(section.end, end) if self._lines[number].strip()), end)
        return self._document.spliced(self._set_apart(start, end, _without_heading(as_block(content), heading)))

    def without(self, heading: str) -> str:
        """The text without a section and its subsections. The footer of the whole text stays."""
        section, end = self.span(heading)
        start = section.start
        if self.end_of(section) == self._last:
            while start > self._first and not self._lines[start - 1].strip():
                start -= 1
        return self._document.spliced((start, end, []))

    def span(self, heading: str) -> tuple[Block, int]:
        """A section's heading, and the line before which it and its subsections end."""
        section = self._the_only(heading)
        end = self.end_of(section)
        return section, self._end_of_text(section.end, end) if end == self._last else end

    def end_of(self, section: Block, *, with_subsections: bool = True) -> int:
        found = self.headings.all
        for at in range(bisect_left(found, section.end, key=lambda each: each.start), len(found)):
            if not with_subsections or found[at].level <= section.level:
                return found[at].start
        return self._last

    def _the_only(self, heading: str) -> Block:
        if section := self.headings.find(heading, only_one=True):
            return section
        raise NotFound(
            f"There is no section {one_line(heading, 80)!r}.",
            f"The headings are: {describe(self.headings.all) or 'none'}.",
        )

    def _place(self, block: list[str], section: Block | None) -> int | None:
        """The line before which a block goes. None if it stands there already."""
        if section is None:
            there = stands_in(block, self._lines[self._first : self._last])
            return None if there else self._end_of_text(self._first, self._last)
        searched_to = self.end_of(section, with_subsections=any(map(atx_heading, block)))
        if stands_in(block, self._lines[section.end : searched_to]):
            return None
        # Plain text goes before the first subsection, or it would read as part of the last one.
        return self._end_of_text(section.end, self.end_of(section, with_subsections=bool(atx_heading(block[0]))))

    def _end_of_text(self, start: int, end: int) -> int:
        """Where the text of lines [start, end) stops: before any footer, and before blank lines."""
        blocks = self._outline.blocks
        inside = blocks[slice(*(bisect_left(blocks, line, key=lambda each: each.start) for line in (start, end)))]
        if footer := self._footer(inside):
            end = footer.start
        while end > start and not self._lines[end - 1].strip():
            end -= 1
        return end

    def _footer(self, blocks: list[Block]) -> Block | None:
        """The first block of what only rounds a section off: a rule, and remarks such as "Last updated"."""
        text_end = len(blocks)
        while text_end and blocks[text_end - 1].kind in ("paragraph", "html_block", "blockquote"):
            text_end -= 1
        remarks = [self._lines[block.start] for block in blocks[text_end:] if block.kind != "html_block"]
        if text_end and blocks[text_end - 1].kind == "hr":
            # Rules also stand between the paragraphs of a log, which goes on at its end.
            follows_list = text_end > 1 and blocks[text_end - 2].kind in _LISTS
            if follows_list or all(_LAST_UPDATED.match(line) or _EMPHASISED.match(line) for line in remarks):
                return blocks[text_end - 1]
        return blocks[-1] if remarks and _LAST_UPDATED.match(self._lines[blocks[-1].start]) else None

    def _set_apart(self, start: int, end: int, block: list[str]) -> Splice:
        """A block in place of lines [start, end), with what keeps it from running into its neighbours."""
        lines = self._lines
        if start == end:
            at_top = start == 0 or (self._within and start == self._first)
            if not at_top and not _continues(lines[start - 1], block[0]):
                block = ["", *block]
            if self._outline.closer and start > self._outline.blocks[-1].start:
                block = [self._outline.closer, *block]
        if end < self._last and lines[end].strip():
            block = [*block, ""]
        if start == 0 and block[0].rstrip() == "---":
            block = ["\\---", *block[1:]]  # or it would open front matter
        return start, end, block


def append(text: str, content: str, heading: str | None) -> str:
    return Sections(text).appended([(heading, content)])


def as_block(content: str) -> list[str]:
    """Content as whole lines that cannot swallow what follows them."""
    lines = split_lines(content.lstrip(BOM))
    filled = [number for number, line in enumerate(lines) if not is_blank(line)]
    lines = lines[filled[0] : filled[-1] + 1] if filled else []
    closer = outline(lines).closer
    return [*lines, closer] if closer else lines


def stands_in(block: Sequence[str], lines: Sequence[str]) -> bool:
    def joined(some: Sequence[str]) -> str:
        return "".join(f"\n{line.rstrip()}" for line in some if line.strip()) + "\n"

    return joined(block) in joined(lines)


def _without_heading(block: list[str], heading: str | None) -> list[str]:
    """Callers often start their content with the heading that they have named."""
    own = atx_heading(block[0]) if heading and len(block) > 1 else None
    return as_block("\n".join(block[1:])) if own and Headings([own]).find(heading or "") else block


def _continues(previous: str, first: str) -> bool:
    """Whether a block goes on the list or table that ends with `previous`, and so needs no blank line."""
    if _LIST_ITEM.match(first):
        return bool(_LIST_ITEM.match(previous)) or previous.startswith("  ")
    return first.startswith("|") and previous.startswith("|")
