"""Filters in CEL, over the fields that Memos has. As there, text is compared without regard to case."""

import json
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from gitmem.base.errors import Invalid, TooLarge
from gitmem.base.extras import missing_extra
from gitmem.base.text import one_line
from gitmem.markdown.metadata import Metadata
from gitmem.markdown.tags import tags_in
from gitmem.rules.branches import Branch
from gitmem.rules.identity import GLOBAL

_SECONDS = 20
STRING_LITERAL = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_LINK = re.compile(r"https?://\S|\]\([^)\s]")
_TASK = r"(?m)^\s*(?:[-*+]|\d+[.)]) \[[{}]\]"


class Row(NamedTuple):
    text: str
    client: str
    path: str
    branch: str
    time: float | None
    updated: float | None
    encoded_metadata: str | None
    project: str

    @property
    def metadata(self) -> Metadata:
        return Metadata(json.loads(self.encoded_metadata or "{}"))


def _tags(row: Row) -> list[str]:
    """A row's tags and the tags above each, so that `a` matches `a/b`."""
    parts = (tag.lower().split("/") for tag in tags_in(row.text, row.metadata.tags))
    return list(dict.fromkeys("/".join(each[:depth]) for each in parts for depth in range(1, len(each) + 1)))


# Each field's type, and how to get it. Only those that a filter names are worked out.
FIELDS: dict[str, tuple[str, Callable[[Row], Any]]] = {
    "content": ("STRING", lambda row: row.text.lower()),
    "creator": ("STRING", lambda row: (row.metadata.author or row.client).lower()),
    "client": ("STRING", lambda row: row.client),
    "project": ("STRING", lambda row: row.project or GLOBAL),
    "path": ("STRING", lambda row: row.path.lower()),
    "created_ts": ("TIME", lambda row: row.time or 0),
    "updated_ts": ("TIME", lambda row: row.updated or row.time or 0),
    "now": ("TIME", lambda _: None),
    "pinned": ("BOOL", lambda row: row.metadata.pinned),
    "archived": ("BOOL", lambda row: row.metadata.archived),
    "visibility": ("STRING", lambda row: "private" if Branch(row.branch).is_private else "shared"),
    "tags": ("TAGS", _tags),
    "has_link": ("BOOL", lambda row: bool(_LINK.search(row.text))),
    "has_code": ("BOOL", lambda row: bool(re.search(r"`[^`\n]+`|```|(?m:^~~~)", row.text))),
    "has_task_list": ("BOOL", lambda row: bool(re.search(_TASK.format(" xX"), row.text))),
    "has_incomplete_tasks": ("BOOL", lambda row: bool(re.search(_TASK.format(" "), row.text))),
}
_HINT = f'The fields are {", ".join(FIELDS)}. For example: "ops" in tags && created_ts > now - duration("24h")'


class Filter:
    """One use of a filter, as an SQL function of a row. SQLite would swallow an exception, so a failure is kept."""

    def __init__(self, expression: str, now: datetime, full_name: Callable[[str], str] = str) -> None:
        self._program, self._used, self._stamps = _compiled(expression)
        self._full_name = full_name
        self._now = now.timestamp()
        self._deadline = time.monotonic() + _SECONDS
        self._failure: Invalid | TooLarge | None = None
        self.wants_archived = "archived" in self._used

    def __call__(self, *columns: Any) -> bool:
        if self._failure:
            return False
        row, values = Row._make([*columns[:-1], self._full_name(columns[-1] or "")]), {}
        for name in self._used:
            kind, get = FIELDS[name]
            value = self._now if name == "now" else get(row)
            values[name] = (
                value if kind != "TIME" else datetime.fromtimestamp(value, UTC) if self._stamps else int(value)
            )
        result = self._program.eval(data=values).value()
        if not isinstance(result, bool):
            self._failure = Invalid(f"The filter failed: {one_line(str(result), 200)}.", _HINT)
        elif time.monotonic() > self._deadline:
            self._failure = TooLarge(
                f"The filter took over {_SECONDS} seconds.", "Simplify it, or add a query or a tag."
            )
        return result is True

    def check(self) -> None:
        if self._failure:
            raise self._failure


@lru_cache(maxsize=32)
def _compiled(expression: str) -> tuple[Any, list[str], bool]:
    """The program, the fields that it names, and whether it takes times as timestamps, not as epoch seconds."""
    try:
        from cel_expr_python import cel
    except ImportError:
        raise missing_extra("cel") from None
    source = _as_plain_cel(expression)
    named = set(re.findall(r"\w+", re.sub(STRING_LITERAL, "", source)))
    problems = []
    for stamps in (True, False):
        kinds = {"TIME": cel.Type.TIMESTAMP if stamps else cel.Type.INT, "TAGS": cel.Type.List(cel.Type.STRING)}
        variables = {name: kinds.get(kind) or getattr(cel.Type, kind) for name, (kind, _) in FIELDS.items()}
        try:
            program = cel.NewEnv(variables=variables).compile(source)
        except RuntimeError as error:
            problems.append(re.sub(r"^.*<input>:[\d:-]+ | \(in container.*", "", str(error).partition("\n")[0]))
            continue
        if program.return_type() != cel.Type.BOOL:
            raise Invalid("The filter is not a condition that is true or false.", _HINT)
        return program, [name for name in FIELDS if name in named], stamps
    raise Invalid(f"The filter cannot be used: {one_line(problems[0], 300)}.", _HINT)


def _as_plain_cel(expression: str) -> str:
    """Text in lower case; and Memos's `tag in […]`, `now()` and names for visibility."""
    a_list = rf"\[(?:{STRING_LITERAL}|[\s,])*\]"

    def rewritten(found: re.Match[str]) -> str:
        if found["time"]:
            return found[0]
        text = re.sub(r"\\+.|[^\\]+", lambda part: part[0] if part[0][0] == "\\" else part[0].lower(), found[0])
        if found["visibility"]:
            return re.sub("public|protected", "shared", text)
        return f"tags.exists(t, t{text[3:]})" if found["tag"] else "now" if found["now"] else text

    forms = (
        rf"(?P<time>timestamp\(\s*{STRING_LITERAL})|(?P<visibility>\bvisibility\s*(?:==|!=|in)\s*(?:{STRING_LITERAL}|{a_list}))"
        rf"|(?P<tag>\btag\s+in\s*{a_list})|(?P<now>\bnow\(\))|{STRING_LITERAL}"
    )
    return re.sub(forms, rewritten, expression)
