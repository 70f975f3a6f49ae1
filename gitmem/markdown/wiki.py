"""Pages in OpenClaw's memory-wiki format."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import unquote

from gitmem.base.errors import Conflict, Invalid
from gitmem.base.text import is_blank, normalized, one_line
from gitmem.base.times import parsed_time
from gitmem.markdown import sections
from gitmem.markdown.blocks import body_start, outline
from gitmem.markdown.claims import Claim, claims_of, is_older, upserted_claims, with_free_ids
from gitmem.markdown.edit import Edit
from gitmem.markdown.entries import derived_id
from gitmem.markdown.front_matter import FrontMatter
from gitmem.markdown.headings import as_line, wanted_heading
from gitmem.markdown.lines import Document, split_lines
from gitmem.rules import paths, projects

HUMAN = "<!-- openclaw:human:start -->", "<!-- openclaw:human:end -->"
GENERATED = "<!-- openclaw:wiki:generated:start -->", "<!-- openclaw:wiki:generated:end -->"
RELATED = "<!-- openclaw:wiki:related:start -->", "<!-- openclaw:wiki:related:end -->"
_MARKER = re.compile(r"<(?=!--\s*openclaw:)", re.IGNORECASE)
LINK = re.compile(r"\[\[([^\[\]|#\n]{1,200})(?:[|#][^\[\]\n]{0,200})?\]\]")
_FILE_LINK = re.compile(r"\]\((?:\./)?([^\s():/]{1,200}\.md)\)")
# A line that only marks structure, on a page or in a daily note.
MARKER_LINE = re.compile(r"\s*<!-- (?:openclaw:[\w:]+|gitmem:entry .*) -->\s*$")
_STALE_AFTER = timedelta(days=90)
_SLUG_BYTES = 200


@dataclass(frozen=True)
class Page:
    title: str
    claims: list[Claim]
    fields: dict[str, Any]
    # Why the front matter could not be read. The page is still text.
    problem: Invalid | None = None


def slugify(name: str) -> str:
    kept = (c if unicodedata.category(c)[0] in "LNM" else " " for c in normalized("NFC", name).lower())
    slug = "-".join("".join(kept).split())
    if len(slug.encode()) > _SLUG_BYTES:
        return f"{slug.encode()[: _SLUG_BYTES - 20].decode(errors='ignore')}-{derived_id(slug)[:8]}"
    return slug


def are_namesakes(first: str, second: str) -> bool:
    """Whether two titles share a slug but name different things, as C, C++ and C# do. `Q3 Plan` is just `q3-plan`."""
    return slugify(first) == slugify(second) and _spelled_out(first) != _spelled_out(second)


def second_slug(title: str) -> str:
    """The slug of a page whose plain slug a namesake has taken."""
    return slugify(f"{title} {derived_id(_spelled_out(title))[:6]}")


def _spelled_out(title: str) -> str:
    def tells(letter: str) -> bool:
        return letter in "#&@%" or unicodedata.category(letter) in ("Sm", "Sc")

    dotted = re.sub(r"(?<!\S)\.(?=\w)", " dot ", title)  # as in .NET
    return slugify("".join(f" {ord(letter)} " if tells(letter) else letter for letter in dotted))


def stem(path: str) -> str:
    return path.rpartition("/")[2][:-3]


def links_in(text: str) -> list[str]:
    """The targets of [[wiki links]], and of Markdown links to a file beside this one."""
    named = [name.strip().rstrip("\\") for name in LINK.findall(text)] if "[[" in text else []
    return named + [unquote(name) for name in _FILE_LINK.findall(text)] if ".md)" in text else named


def slug_of_link(target: str) -> str:
    return slugify(target.removesuffix(".md").rpartition("/")[2])


def address_of_link(target: str) -> str:
    """What to ask wiki_get for: the slug, unless that would lose what tells C++ from C."""
    name, slug = target.strip().rpartition("/")[2], slug_of_link(target)
    return name if are_namesakes(name, slug) else slug


def read(path: str, text: str) -> Page:
    try:
        fields, problem = FrontMatter(text).fields, None
    except Invalid as error:
        fields, problem = {}, error
    return Page(str(fields.get("title") or _first_title(text) or stem(path)), claims_of(fields), fields, problem)


def _first_title(text: str) -> str:
    lines = Document(text).lines
    return next((each.title for each in outline(lines, body_start(lines)).headings if each.level == 1), "")


def is_stale(updated: Any, now: datetime) -> bool:
    moment = parsed_time(updated)
    return bool(moment and now - moment > _STALE_AFTER)


def block_range(lines: Sequence[str], markers: tuple[str, str]) -> tuple[int, int] | None:
    """The lines between a pair of markers."""
    starts, ends = ([n for n, line in enumerate(lines) if line.strip() == marker] for marker in markers)
    if not starts and not ends:
        return None
    if len(starts) != 1 or len(ends) != 1 or ends[0] < starts[0]:
        raise Invalid(
            f"The marker at line {max(starts + ends) + 1} of the page is not one of a single start and end pair.",
            "Mend the markers first, by hand or with memory_update in replace mode.",
        )
    return starts[0] + 1, ends[0]


def notes_of(text: str) -> str:
    """What people and agents wrote on a page: its human notes or, on a plain page, all below the title."""
    lines = Document(text).lines
    if human := block_range(lines, HUMAN):
        return "\n".join(lines[human[0] : human[1]]).strip("\n")
    body = sections.as_block("\n".join(lines[body_start(lines) :]))
    return "\n".join(body[1:] if body and body[0].startswith("# ") else body).strip("\n")


def without_frame(text: str) -> str:
    """A page with no front matter, no marker lines, and no heading of its frame that has nothing under it."""
    lines = Document(text).lines
    body = "\n".join(line for line in lines[body_start(lines) :] if not MARKER_LINE.match(line))
    return re.sub(r"(?m)^## (?:Notes|Summary|Related)\s*(?=^## |\Z)", "", body)


def new_notes(draft: str, page: str) -> Iterator[tuple[str | None, str]]:
    """The paragraphs and list items of a draft's notes that a page does not have yet, by heading."""
    lines = split_lines(draft)
    found = outline(lines).headings
    there = set(_pieces(split_lines(notes_of(page))))
    for heading, end in zip([None, *found], [*(each.start for each in found), len(lines)], strict=True):
        body = lines[heading.end if heading else 0 : end]
        pieces = list(_pieces(body))
        new = [piece for piece in pieces if piece not in there]
        text = "\n".join(body) if new == pieces else re.sub(r"(?m)^(- .*)\n\n(?=- )", r"\1\n", "\n\n".join(new))
        if new:
            yield as_line(heading) if heading else sections.OPENING, text


def _pieces(lines: list[str]) -> Iterator[str]:
    code = outline(lines).code_lines()
    marked = (
        line if number in code else re.sub(r"^\s*$|^(?=[-*] |#)", "\0", line) for number, line in enumerate(lines)
    )
    return filter(None, (piece.strip("\n") for piece in "\n".join(marked).split("\0")))


def with_related_block_of(text: str, source: str) -> str:
    document, lines = Document(text), Document(source).lines
    own, wanted = block_range(document.lines, RELATED), block_range(lines, RELATED)
    return document.spliced((*own, lines[wanted[0] : wanted[1]])) if own and wanted else text


def emptied(text: str) -> str:
    """The page without its notes and claims."""
    document = Document(text)
    if not (human := block_range(document.lines, HUMAN)):
        return ""
    page = FrontMatter(text := document.spliced((*human, [])))
    return page.with_value("claims", []) if "claims" in page.fields else text


def defused(content: str) -> str:
    return _MARKER.sub("&lt;", content)


def check_unforged(old: str, new: str) -> None:
    """An edit may bring a page its markers, but never a second or unpaired one."""
    for pair in (HUMAN, GENERATED, RELATED):
        before, after = ([text.count(marker) for marker in pair] for text in (old, new))
        if after != before and after not in ([0, 0], [1, 1]):
            raise Invalid(
                f"This edit would leave the page with a repeated or unpaired marker ({pair[0]}).",
                "Leave the page's <!-- openclaw:… --> lines as they are.",
            )


def update(path: str, text: str | None, edit: Edit) -> str:
    """Add to the human notes and upsert claims. All else on the page stays."""
    slug, before, from_draft = slugify(stem(path)), text or "", edit.mode == "promote"
    title = " ".join(edit.title.split()) if edit.title else None
    page = _skeleton(title or projects.of_page(path) or stem(path)) if is_blank(before) else before
    fields = FrontMatter(page).fields
    changes: dict[str, Any] = {}
    if title and title != (present := read(path, page).title):
        if page == before and are_namesakes(title, present):
            raise Conflict(
                f"{path} is the page {one_line(present, 80)!r}, which is not {one_line(title, 80)!r}.",
                f"Give that one a page of its own, such as {path.rpartition('/')[0]}/{second_slug(title)}.md.",
            )
        if not from_draft:  # a draft names only a page that it makes
            changes["title"] = title
    if not is_blank(edit.content):
        parts = (
            list(new_notes(edit.content, page)) if from_draft and not edit.heading else [(edit.heading, edit.content)]
        )
        page = _with_notes(page, parts) if parts else page
    claims = with_free_ids(edit.claims, claims_of(fields), edit.source) if from_draft else edit.claims
    if (upserted := upserted_claims(fields, claims, slug, edit.time)) != (fields.get("claims") or []):
        changes["claims"] = upserted
    if page == before and not changes:
        return before

    if not fields:
        title = title or read(path, page).title
        changes = {"pageType": "synthesis", "id": _page_id(path, slug), "title": title} | changes
    sources = fields.get("sourceIds") or []
    if isinstance(sources, list) and edit.source not in sources:
        changes["sourceIds"] = [*sources, edit.source]
    changes["updatedAt"] = fields["updatedAt"] if is_older({"updatedAt": edit.time}, fields) else edit.time
    for key, value in changes.items():
        page = FrontMatter(page).with_value(key, value)
    if FrontMatter(page).fields != fields | changes:
        raise Invalid(
            "The page's front matter is laid out in a way that cannot be changed safely.",
            "Write it as plain YAML, a key on each line and without aliases.",
        )
    return page


def _page_id(path: str, slug: str) -> str:
    folder = path.removeprefix("wiki/").rpartition("/")[0].replace("syntheses", "synthesis", 1)
    return ".".join(filter(None, [*map(slugify, folder.split("/")), slug]))


def _skeleton(title: str) -> str:
    return "\n".join([f"# {defused(title)}", "", "## Notes", *HUMAN, "", "## Summary", *GENERATED, ""])


def _with_notes(page: str, parts: list[tuple[str | None, str]]) -> str:
    if not block_range(Document(page).lines, HUMAN):
        page = sections.append(page, "\n".join(["## Notes", *HUMAN]), None)
    notes = sections.Sections(page, within=block_range(Document(page).lines, HUMAN))
    return notes.appended(
        (sections.OPENING if heading and names_the_notes(heading) else heading and defused(heading), defused(content))
        for heading, content in parts
    )


def names_the_notes(heading: str) -> bool:
    return paths.fold(wanted_heading(heading).title) == "notes"
