"""An entry's metadata: any JSON object, in which a few keys have a meaning."""

import json
import re
from collections.abc import Callable
from typing import Any

from gitmem.base import limits
from gitmem.base.errors import Invalid
from gitmem.base.text import check_storable


def _is_names(value: Any) -> bool:
    return all(isinstance(each, str) for each in (value if isinstance(value, list) else [value]))


_MEANINGS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "tags": (_is_names, "a list of strings"),
    "author": (lambda value: isinstance(value, str), "a string"),
    "visibility": (lambda value: str(value).lower() in ("shared", "private"), "`shared` or `private`"),
    "pinned": (lambda value: isinstance(value, bool), "true or false"),
    "archived": (lambda value: isinstance(value, bool), "true or false"),
    "links": (_is_names, "a list of entry ids or paths"),
    "replyTo": (lambda value: isinstance(value, str), "an entry id"),
    "reaction": (lambda value: isinstance(value, str) and 0 < len(value) <= 32, "an emoji or a short word"),
    "filterName": (lambda value: isinstance(value, str) and bool(re.fullmatch(r"[\w-]{1,64}", value)), "one word"),
    "supersedes": (_is_names, "an entry id, or a list of them"),
}


def names(value: Any) -> list[str]:
    """A key that takes one string or a list of them. Notes can be edited by hand, so anything else is passed over."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def is_private(metadata: dict[str, Any]) -> bool:
    return str(metadata.get("visibility")).lower() == "private"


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


def check(metadata: dict[str, Any]) -> dict[str, Any]:
    limits.METADATA.check(len(storable_json(metadata, "`metadata`")), "`metadata`")
    for key, value in metadata.items():
        if key != "visibility" and key.strip().lower() == "visibility":
            # Taking it for an ordinary key would publish a note that was meant to be private.
            raise Invalid(f"`metadata` has the key {key!r}.", "Spell it `visibility`.")
        if value is not None and key in _MEANINGS and not _MEANINGS[key][0](value):
            raise Invalid(f"`metadata.{key}` must be {_MEANINGS[key][1]}.", "Mend it and send it again.")
    return metadata
