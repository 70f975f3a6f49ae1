"""Templates, and the filters that they use."""

import re
import secrets
from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse

from gitmem.base.phrases import call_in_words, why_outdated
from gitmem.base.text import counted, fingerprint, printable, visible
from gitmem.base.times import parsed_time
from gitmem.markdown import wiki
from gitmem.markdown.claims import is_contested
from gitmem.markdown.marked_diff import marked
from gitmem.operations.arguments import ARGUMENTS_ARE
from gitmem.rules.tool_names import TOOL_NAME
from gitmem.web import markdown

# The fields in which a person writes, whose text is never dropped.
TYPED = ("content", "wording", "comment", "text", "title")


class Draft:
    """What was typed in a form that was not carried out. It goes back into that form or, failing that, is shown."""

    def __init__(self, fields: Mapping[str, str]) -> None:
        self._fields = fields
        self._is_placed = False

    def get(self, form: str, name: str, default: str = "") -> str:
        if self._fields.get("form") != form:
            return default
        self._is_placed = True
        return self._fields.get(name, default)

    def unplaced(self) -> list[str]:
        texts = [] if self._is_placed else [self._fields.get(name, "") for name in TYPED]
        return [text for text in texts if text.strip() and text.strip() != self._fields.get("original", "").strip()]


def for_a_person(advice: str) -> str:
    """Without the sentences that tell a model which tool to call, or which arguments it has."""
    sentences = re.split(r"(?<=\.) ", advice)
    return " ".join(each for each in sentences if not TOOL_NAME.search(each) and not each.startswith(ARGUMENTS_ARE))


@pass_context
def _markdown(context: Context, text: str, note: Mapping[str, Any] | None = None) -> Markup:
    return markdown.as_html(text, context["links"], note or {})


@pass_context
def _local(context: Context, stamp: object) -> datetime | None:
    moment = parsed_time(stamp)
    return moment and moment.astimezone(context["zone"])


@pass_context
def _when(context: Context, stamp: object, pattern: str = "%Y-%m-%d %H:%M %Z") -> str:
    """In the memory's zone, which it names. A day, or text that is no time, stays as it is."""
    moment = _local(context, stamp)
    if not moment or len(str(stamp)) <= len("2027-01-02"):
        return str(stamp)
    return Markup('<time datetime="{}">{}</time>').format(moment.isoformat(), moment.strftime(pattern))


@pass_context
def _day_of(context: Context, card: Mapping[str, Any]) -> date | None:
    moment = _local(context, card["time"]) if "time" in card else parsed_time(card.get("day"))
    return moment and moment.date()


def _shown(value: Any) -> Any:
    return printable(value) if type(value) is str else value


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals["new_token"] = secrets.token_urlsafe
_templates.filters |= {
    "markdown": _markdown,
    "when": _when,
    "day_of": _day_of,
    "address": markdown.address_of,
    "direction": markdown.direction_of,
    "pictures_beside": markdown.pictures_beside,
    "without_frame": wiki.without_frame,
    "marked": marked,
    "visible": visible,
    "contested": is_contested,
    "counted": counted,
    "why_outdated": why_outdated,
    "in_words": call_in_words,
    "for_a_person": for_a_person,
    "fingerprint": fingerprint,
    # Exactly, for a field that comes back.
    "verbatim": escape,
}


def page(template: str, status: int = 200, /, *, typed: Mapping[str, str], **values: Any) -> HTMLResponse:
    html = _templates.get_template(template).render(values, draft=Draft(typed))
    return HTMLResponse(html.encode(errors="replace"), status)
