"""Markdown as HTML. Notes are untrusted: raw HTML stays text, and the only pictures are a note's own attachments."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markupsafe import Markup, escape

from gitmem.base.text import printable
from gitmem.markdown import wiki
from gitmem.rules.paths import fold

PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
# Stands for the | of a [[link|text]] while tables are parsed. `printable` leaves none in a text.
_PIPE = "\x02"
_HAS_DIRECTION = (
    "paragraph_open",
    "heading_open",
    "list_item_open",
    "bullet_list_open",
    "ordered_list_open",
    "td_open",
    "th_open",
)


@dataclass
class Links:
    """Where one page's links lead. It is rendered once to learn which there are, and again when they are known."""

    # By the target and the id of the note that has the link.
    known: Mapping[tuple[str, str], Any] = field(default_factory=dict)
    wanted: set[tuple[str, str]] = field(default_factory=set)

    def attributes(self, target: str, heading: str, note_id: str) -> dict[str, str]:
        self.wanted.add(link := (target, note_id))
        if not (found := self.known.get(link)):
            return {"href": f"/wiki?title={quote(target)}", "class": "missing", "title": "There is no such page yet"}
        return {"href": address_of(found) + (f"#{_anchor(heading)}" if heading else "")}


def address_of(text: Mapping[str, Any]) -> str:
    """Of a note, a trusted line or a file."""
    if "id" in text:
        return f"/notes/{quote(text['id'])}"
    if "line" in text:
        return f"/origins/{quote(text['path'])}#L{text['line']}"
    return f"/{'wiki' if text['path'].startswith('wiki/') else 'files'}/{quote(text['path'])}"


def direction_of(text: str) -> str:
    """By most of its letters. A browser goes by the first, and a Hebrew sentence may well start with `npm`."""
    kinds = [] if text.isascii() else list(map(unicodedata.bidirectional, text[:1000]))
    return "rtl" if kinds.count("R") + kinds.count("AL") > kinds.count("L") / 2 else "ltr"


def as_html(text: str, links: Links, note: Mapping[str, Any]) -> Markup:
    guarded = wiki.LINK.sub(lambda link: link[0].replace("\\|", "|").replace("|", _PIPE), printable(text))
    html = _markdown.render(guarded, {"links": links, "note": note})
    return Markup(html.replace(_PIPE, "|"))


def pictures_beside(note: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """A note's pictures that its text does not place."""
    placed = fold(unquote(" ".join(re.findall(r"!\[[^\]]*\]\(([^)]*)\)", note["snippet"]))))
    return [each for each in _pictures(note) if fold(each["name"]) not in placed]


def _pictures(note: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [each for each in note.get("attachments", ()) if each["name"].lower().endswith(PICTURES)]


def _anchor(heading: str) -> str:
    return f"h-{wiki.slugify(heading)}"


def _wiki_link(state: StateInline, silent: bool) -> bool:
    if not (found := wiki.LINK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        named, _, shown = found[0][2:-2].partition(_PIPE)
        target, _, heading = named.partition("#")
        attributes = state.env["links"].attributes(target.strip(), heading, state.env["note"].get("id", ""))
        state.push("link_open", "a", 1).attrs = attributes
        state.push("text", "", 0).content = shown or named
        state.push("link_close", "a", -1)
    state.pos = found.end()
    return True


def _finish(state: StateCore) -> None:
    """Give each block its direction and each heading its anchor, and resolve links to files beside this one."""
    waiting = []
    for token in state.tokens:
        token.attrs.pop("style", None)  # a cell's alignment, which the CSP would refuse
        if token.type in _HAS_DIRECTION:
            waiting.append(token)
        if token.type != "inline":
            continue
        for block in waiting:
            block.attrs["dir"] = direction_of(token.content)
            if block.type == "heading_open" and not state.env["note"]:
                block.attrs["id"] = _anchor(token.content)
        waiting = []
        for link in (child for child in token.children or () if child.type == "link_open"):
            if file := re.fullmatch(r"(?:\./)?([^/:#][^:#]*\.md)(?:#(.*))?", unquote(str(link.attrs["href"]))):
                link.attrs = state.env["links"].attributes(file[1], file[2] or "", state.env["note"].get("id", ""))


def _image(_: Any, tokens: Sequence[Any], at: int, __: Any, env: Mapping[str, Any]) -> str:
    source, label = unquote(tokens[at].attrs["src"]), tokens[at].content
    for picture in _pictures(env["note"]):
        if fold(source.removeprefix("./")) in (fold(picture["name"]), fold(picture["path"])):
            return f'<img src="/raw/{quote(picture["path"])}" alt="{escape(label or picture["name"])}">'
    return f'<span class="muted">[image: {escape(printable(label or source))}]</span>'


_markdown = MarkdownIt("commonmark", {"html": False, "breaks": True, "linkify": True, "tasklists": True})
_markdown.enable(["table", "strikethrough", "linkify"])
assert _markdown.linkify
_markdown.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # or setup.py and README.md would be addresses
_markdown.inline.ruler.before("link", "wiki_link", _wiki_link)
_markdown.core.ruler.push("finish", _finish)
_markdown.add_render_rule("image", _image)
