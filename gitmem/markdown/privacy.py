"""The ways in which a text or its metadata asks to be private. Whatever asks is kept private, or refused."""

import re
from collections.abc import Mapping
from typing import Any

from gitmem.markdown import entries
from gitmem.markdown.metadata import Metadata
from gitmem.markdown.tags import tags_in

HEADER_SIZE = 16_000
_YES, _NO = {"true", "yes", "y", "on", "1"}, {"false", "no", "n", "off", "0"}
_PRIVATE = {"private", "secret", "confidential", "me", "only me"}
# With these keys a note is shared only if the value plainly says so.
MEANS_SHARED = {"private": _NO, "visibility": {"shared", "public", "protected"}}
# These have other uses too, so the value must plainly say private.
_MEANS_PRIVATE = (
    dict.fromkeys(("confidential", "secret", "sensitive"), _YES)
    | dict.fromkeys(("shared", "share", "public"), _NO)
    | dict.fromkeys(("scope", "access", "audience", "sharing", "classification"), _PRIVATE)
    | {"privacy": _YES | _PRIVATE}
)
# Spares nearly every text the parsing of a header, and the loading of YAML.
_HAS_HEADER = r"\ufeff?\s*(?:---|\+\+\+|\{|(?:- )?[\w-]+:: )"
_CODE = r"(?ms)^ {0,3}```.*?(?:^ {0,3}```|\Z)|`[^`\n]*`"
_TAGS = ("private", "confidential")
# Wider than a tag, since people put one in brackets or emphasis. `](#private)` is a link and `a.#private` is code.
_MARK = rf"(?i)</?private>|(?<![^\W_])(?<![/&#])(?<!\]\()(?<!this\.)#(?:{'|'.join(_TAGS)})(?![^\W_]|[-_]+[^\W_])"


def may_ask(text: str) -> bool:
    """A quick test that nearly every text fails."""
    return any(map(text.lower().__contains__, _TAGS))


def fields_ask(fields: Mapping[str, Any]) -> bool:
    """By a key such as `private` or `isPrivate`. Some programs nest their fields."""
    for key, value in fields.items():
        name = re.sub("^is|[^a-z]", "", str(key).strip().lower())
        said = {str(each).strip().lower() for each in (value if isinstance(value, list) else [value])} - {"none", ""}
        if not said <= MEANS_SHARED.get(name, said) or not said.isdisjoint(_MEANS_PRIVATE.get(name, ())):
            return True
        if isinstance(value, dict) and fields_ask(value):
            return True
    return False


def words_ask(text: str, tags: list[str]) -> bool:
    """By the tag #private, or by <private>. Neither counts in code."""
    if not may_ask(" ".join([text, *tags])):
        return False
    is_tagged = any(tag.lower().partition("/")[0] in _TAGS for tag in tags_in(text, tags))
    return is_tagged or bool(re.search(_MARK, re.sub(_CODE, "", text)))


def header_asks(text: str) -> bool:
    if not re.match(_HAS_HEADER, text):
        return False
    from gitmem.markdown.file_headers import header_says_private

    return header_says_private(text[:HEADER_SIZE])


def text_asks(text: str) -> bool:
    return header_asks(text) or words_ask(text, [])


def note_asks(content: str, metadata: Metadata) -> bool:
    return fields_ask(metadata) or header_asks(content) or words_ask(content, metadata.tags)


def parts_that_ask(text: str) -> set[str]:
    """The ids of a file's entries that ask, and the lines of its other text that do."""
    rest = entries.without(text, lambda _: True)
    lines = [line for line in rest.split("\n") if re.search(_MARK, line)] if words_ask(rest, []) else []
    notes = (note.id for note in entries.by_id(text).values() if note_asks(note.content, note.metadata))
    return {*notes, *map(str.strip, lines)}
