"""An entry's metadata: any JSON object, in which a few keys have a meaning. Each of those is declared once, here."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from gitmem.base import limits
from gitmem.base.errors import Invalid
from gitmem.base.text import check_storable
from gitmem.rules.identity import spelled

T = TypeVar("T")
DESCRIPTION = (
    "Any JSON. Also: tags, pinned, archived, visibility (shared|private), links, replyTo (+ reaction), filterName."
)
# The keys that a model must know when to use.
SCHEMA: dict[str, Any] = {
    "project": {
        "type": "string",
        "description": 'Omit: it is this repository. "global" if true in all, as the user\'s preferences are.',
    },
    "supersedes": {
        "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}],
        "description": "Id of a note that this replaces whole (untrue now, or repeated), or of a handoff it finishes.",
    },
    "expires": {"type": "string", "description": "If true only for a while: its last day (ISO), or a span such as 7d."},
    "handoff": {"type": "boolean", "description": "true if you stop with work unfinished: say what is done and next."},
}


def names(value: Any) -> list[str]:
    """The strings in a value that may be one string or a list of them."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


@dataclass(frozen=True)
class _Key(Generic[T]):
    name: str
    # What a caller must send, and the test of that.
    form: str
    fits: Callable[[Any], object]
    # Notes can be edited by hand, so reading makes the best of any value.
    read: Callable[[Any], T]

    def __get__(self, metadata: dict[str, Any], _: type) -> T:
        return self.read(metadata.get(self.name))


def _flag(name: str) -> _Key[bool]:
    return _Key(name, "true or false", lambda value: isinstance(value, bool), lambda value: value is True)


def _list(name: str, form: str) -> _Key[list[str]]:
    def read(value: Any) -> list[str]:
        if isinstance(value, str) and value.lstrip().startswith("["):  # models often send a list as a string of JSON
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
        return names(value)

    return _Key(name, form, lambda value: names(value) in (value, [value]), read)


def _ids(name: str) -> _Key[list[str]]:
    listed = _list(name, "an entry id, or a list of them")
    return replace(listed, read=lambda value: [each.strip() for each in listed.read(value) if each.strip()])


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _unchecked(name: str, read: Callable[[Any], T]) -> _Key[T]:
    """A key that had no meaning in 0.1.0, so that stored notes and their exports may have any value there."""
    return _Key(name, "", lambda _: True, read)


def _text(name: str, form: str, pattern: str = "(?s).*") -> _Key[str]:
    def fits(value: Any) -> object:
        return isinstance(value, str) and re.fullmatch(pattern, value)

    return _Key(name, form, fits, lambda value: next(iter(names(value)), ""))


class Metadata(dict[str, Any]):
    """All the keys as they were written, with typed access to the known ones."""

    tags = _list("tags", "a list of strings")
    author = _text("author", "a string")
    visibility = _text("visibility", "`shared` or `private`", "(?ai)shared|private")
    pinned = _flag("pinned")
    archived = _flag("archived")
    links = _list("links", "a list of entry ids or paths")
    reply_to = _text("replyTo", "an entry id")
    reaction = _text("reaction", "an emoji or a short word", "(?s).{1,32}")
    filter_name = _text("filterName", "one word", r"[\w-]{1,64}")
    supersedes = _ids("supersedes")
    # In an update: links to take off. It is never stored.
    not_supersedes = replace(_ids("notSupersedes"), fits=lambda _: True)
    # A day, or a time. Any other value means that the note does not expire.
    expires = _unchecked("expires", _as_text)
    handoff = _unchecked("handoff", lambda value: value is True)
    git_branch = _unchecked("gitBranch", _as_text)
    # A hook saved it, and no model chose to.
    captured = _unchecked("capturedByHook", lambda value: value is True)
    # Empty for a note that is global.
    project = _unchecked("project", lambda value: spelled(_as_text(value)))
    # Of an imported file: what [[links]] may call it, and the machine, folder and file that it came from.
    title = _unchecked("title", names)
    aliases = _unchecked("aliases", names)
    imported_from = _unchecked("importedFrom", _as_text)
    imported_file = _unchecked("importedFile", _as_text)

    @staticmethod
    def of(**fields: Any) -> "Metadata":
        """Metadata from named values, without the keys whose values are empty or false."""
        return Metadata({key: value for key, value in fields.items() if value})

    @property
    def is_private(self) -> bool:
        return self.visibility.lower() == "private"

    @property
    def is_reaction(self) -> bool:
        return bool(self.reaction and self.reply_to)

    def changed(self, changes: dict[str, Any]) -> "Metadata":
        """A copy with these keys set. None removes one."""
        return Metadata({key: value for key, value in (self | changes).items() if changes.get(key, True) is not None})

    def check(self) -> None:
        limits.METADATA.check(len(storable_json(self, "`metadata`")), "`metadata`")
        for name, value in self.items():
            if name != "visibility" and name.strip().lower() == "visibility":
                # Taking it for an ordinary key would publish a note that was meant to be private.
                raise Invalid(f"`metadata` has the key {name!r}.", "Spell it `visibility`.")
            if value is not None and name in _KEYS and not _KEYS[name].fits(value):
                raise Invalid(f"`metadata.{name}` must be {_KEYS[name].form}.", "Mend it and send it again.")


_KEYS = {key.name: key for key in vars(Metadata).values() if isinstance(key, _Key)}


def storable_json(value: dict[str, Any], what: str) -> bytes:
    level: list[Any] = [value]
    depth = 0
    while level:
        depth += 1
        limits.METADATA_DEPTH.check(depth, f"The nesting of {what}")
        inner = (item for each in level for item in (each.values() if isinstance(each, dict) else each))
        level = [item for item in inner if isinstance(item, dict | list)]
    try:
        encoded = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    except ValueError:
        raise Invalid(f"{what} holds a number that JSON does not have.", "Leave out NaN and Infinity.") from None
    check_storable(encoded.replace("\\\\", "").replace("\\u0000", "\0"), what)
    return encoded.encode()
