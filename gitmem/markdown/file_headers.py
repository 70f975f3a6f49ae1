"""What a Markdown file says of itself in its front matter, however loosely that was written."""

import re
import tomllib
import warnings
from datetime import UTC, date, datetime
from typing import Any

from gitmem.base.errors import Invalid
from gitmem.base.text import one_line
from gitmem.markdown.blocks import body_start
from gitmem.markdown.front_matter import FrontMatter
from gitmem.markdown.lines import BOM, Document
from gitmem.markdown.metadata import names
from gitmem.markdown.privacy import MEANS_SHARED, fields_ask, words_ask

_PRIVACY_LINE = re.compile(
    r"""(?im)(?:^|[{,])[ \t"'-]*(private|visibility)["']? ?(?:::?|=)[ \t"']*(\w+)["']?[ \t]*(?:$|[,}])"""
)
_TOML = re.compile(r"\s*\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"([\w -]{1,40}?) ?[:=](?: (.*)|$)")
_LOGSEQ_FIELD = re.compile(r"(?m)^(?:- |  )?([\w-]+):: +(.*)")
_FREE_TEXT = ("title", "name", "description", "summary")
_DATE_KEYS = ("date", "created", "date created", "created at", "creation date", "created date")


def fields_of(text: str) -> dict[str, Any]:
    """The fields in YAML or, as Hugo has it, in TOML; and Logseq's. Their keys are in lower case, with spaces."""
    toml = _TOML.match(text)
    try:
        fields = tomllib.loads(toml[1]) if toml else FrontMatter(text).fields
    except (Invalid, tomllib.TOMLDecodeError, RecursionError):
        lines = Document(text).lines
        fields = _line_by_line(toml[1].split("\n") if toml else lines[1 : body_start(lines) - 1])
    fields = dict(_LOGSEQ_FIELD.findall(text.partition("\n\n")[0])) | fields
    return {re.sub("[_-]", " ", key.lower()): value for key, value in fields.items()}


def _line_by_line(lines: list[str]) -> dict[str, Any]:
    """Read what does not parse, such as `description: House rule: lint first`, or text between two rules."""
    fields: dict[str, Any] = {}
    key = ""
    for line in lines:
        if found := _FIELD.match(line) if line[:1].strip() and not line.startswith("- ") else None:
            key, value = found[1].lower(), (found[2] or "").strip()
            listed = value.startswith("[") and not value.startswith("[[")
            fields[key] = [_unquoted(each) for each in value.strip("[]").split(",")] if listed else _unquoted(value)
        elif key and line.lstrip().startswith("- "):
            fields[key] = [*filter(None, names(fields[key])), _unquoted(line.lstrip()[2:])]
        plainly_shared = found and key in MEANS_SHARED and not fields_ask({key: fields[key]}) and fields[key]
        if re.search(r"(?i)\b(private|visibility)\b", line) and not (plainly_shared or (found and key in _FREE_TEXT)):
            raise Invalid(
                f"Its front matter does not parse, and may mean that it is private: {one_line(line, 80)!r}.",
                "Mend it, and import it again.",
            )
    return fields


def _unquoted(value: str) -> str:
    return value.strip().strip("\"'")


def listed(fields: dict[str, Any], *keys: str) -> list[str]:
    """The items of a list, which may also be written as one string with commas."""
    items = (item for key in keys for item in _flattened(fields.get(key)))
    return [plain for item in items if (plain := item.strip().removeprefix("[[").removesuffix("]]"))]


def _flattened(value: Any) -> list[str]:
    if isinstance(value, list):  # an unquoted [[link]] is a list in a list
        return [item for each in value for item in ([each] if isinstance(each, str) else _flattened(each))]
    return str(value).split(",") if isinstance(value, str | int) else []


def header_says_private(text: str) -> bool:
    """As an import would have it, but by the header alone: further down, a text may just quote `"private": true`."""
    text = text.removeprefix(BOM).replace("\r\n", "\n").lstrip("\n")
    # Front matter that is JSON, or is never closed, is the first paragraph.
    is_unparsed = text.startswith(("---", "+++", "{")) and not body_start(text.split("\n"))
    try:
        return is_private(text.partition("\n\n")[0] if is_unparsed else "", fields_of(text))
    except Invalid:
        return True


def is_private(text: str, fields: dict[str, Any]) -> bool:
    # Also by the look of its first lines, for front matter in a form that is not parsed, such as JSON.
    unparsed = ({key: value} for key, value in _PRIVACY_LINE.findall("\n".join(text.split("\n")[:40])))
    # Some programs put spaces between tags.
    tags = [word for tag in listed(fields, "tags", "tag") for word in tag.split()]
    return words_ask(text, tags) or any(map(fields_ask, [fields, *unparsed]))


def time_of(fields: dict[str, Any]) -> tuple[datetime | None, list[str]]:
    """When it was written, if it says so plainly. If not, the reason for each date that could not be used."""
    problems = []
    for key in _DATE_KEYS:
        try:
            if (value := fields.get(key)) not in (None, "", []):
                return _as_time(value), []
        except ValueError as error:
            quoted = "" if isinstance(value, dict) else f", {one_line(str(value), 60)!r},"
            problems.append(f"Its `{key}`{quoted} {error}")
    return None, problems


def _as_time(value: Any) -> datetime:
    from dateutil import parser

    while isinstance(value, list) and len(value) == 1:  # YAML reads an unquoted [[2024-03-05]] as lists
        value = value[0]
    text = (value.isoformat() if isinstance(value, date) else str(value)).strip().strip("[]")[:200]
    if re.fullmatch(r"1\d{9}(\d{3})?", text):  # seconds or milliseconds since 1970
        return datetime.fromtimestamp(int(text[:10]), UTC)
    text = re.sub(r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]", r"\1-\2-\3", text)
    # It is read in two ways, so that neither a missing part nor the order of day and month is guessed.
    ways = (datetime(2000, 1, 1), False), (datetime(2004, 3, 3), not re.match(r"\d{4}", text))  # noqa: DTZ001
    try:
        with warnings.catch_warnings(action="ignore"):  # of a zone's name that it does not know
            first, second = (parser.parse(text, default=default, dayfirst=dayfirst) for default, dayfirst in ways)
    except (ValueError, OverflowError):
        raise ValueError("is not a date") from None
    if not 1000 <= first.year <= 9000:  # such as Hugo's 0001-01-01 for none
        raise ValueError("is not a real date")
    if first.date() == second.date():
        return first
    if (first.year, first.month, first.day) == (second.year, second.day, second.month):
        raise ValueError(f"is ambiguous: it could be {first:%Y-%m-%d} or {second:%Y-%m-%d}")
    raise ValueError("is not a whole date")
