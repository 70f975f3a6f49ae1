"""Templates, and Markdown as HTML. Notes are untrusted: raw HTML stays text, and no image is fetched."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse

from gitmem.base.text import printable, visible
from gitmem.markdown import wiki
from gitmem.markdown.claims import is_contested
from gitmem.markdown.marked_diff import marked


def _wiki_link(state: StateInline, silent: bool) -> bool:
    if not (found := wiki.LINK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("link_open", "a", 1).attrs = {"href": f"/wiki/{quote(wiki.address_of_link(found[1]))}"}
        state.push("text", "", 0).content = found[0][2:-2].rpartition("|")[2]
        state.push("link_close", "a", -1)
    state.pos = found.end()
    return True


def _image_as_text(_: Any, tokens: Any, at: int, *__: Any) -> str:
    return f'<span class="muted">[image: {escape(tokens[at].content or tokens[at].attrs["src"])}]</span>'


def _without_style(renderer: Any, tokens: Any, at: int, *rest: Any) -> str:
    tokens[at].attrs.pop("style", None)  # the CSP would refuse it
    return str(renderer.renderToken(tokens, at, *rest))


_markdown = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
_markdown.inline.ruler.before("link", "wiki_link", _wiki_link)
_markdown.add_render_rule("image", _image_as_text)
for _cell in ("th_open", "td_open"):
    _markdown.add_render_rule(_cell, _without_style)


def markdown(text: str) -> Markup:
    return Markup(_markdown.render(printable(text)))


def _shown(value: Any) -> Any:
    return printable(value) if type(value) is str else value


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "markdown": markdown,
    "without_frame": wiki.without_frame,
    "marked": marked,
    "visible": visible,
    "contested": is_contested,
    "when": lambda stamp: stamp[:16].replace("T", " "),
    # Exactly, for a field that comes back.
    "verbatim": escape,
}


def page(template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(values).encode(errors="replace"), status)
