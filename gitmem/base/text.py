"""Keeping anyone's text harmless where it is shown, and JSON as gitmem writes it."""

import hashlib
import json
import re
import unicodedata
from typing import Any, Literal

from gitmem.base.errors import Invalid
from gitmem.base.secret_scan import mask

_CONTROL = "\x00-\x08\x0b-\x1f\x7f-\x9f"
# Zero-width, direction-changing, filler and tag characters: a model reads them and a person does not.
_INVISIBLE = (
    "\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180e\u200b-\u200f\u2028-\u202e\u2060-\u206f\u3164\ufeff\uffa0"
    "\ufff9-\ufffb\ud800-\udfff\U000e0000-\U000e01ef"
)
# One variation selector styles an emoji; a run of them carries data.
_HIDDEN = re.compile(f"[{_CONTROL}{_INVISIBLE}]|[\ufe00-\ufe0f]{{2,}}")
_DRIVES_TERMINAL = re.compile(f"[{_CONTROL}\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff\ud800-\udfff]|<(?=!--)|(?<=--)>")
# To the re module a mark is no word character, except for the two of half-width kana.
_MANY_MARKS = r"((?:[^\w\x00-\x7f]|[\uff9e\uff9f]){32})"


def visible(text: str) -> str:
    """Spell out control and invisible characters, as in <U+202E>."""
    return _HIDDEN.sub(lambda found: "".join(f"<U+{ord(c):04X}>" for c in found[0]), text.replace("\r\n", "\n"))


def printable(text: str) -> str:
    """Spell out only what can drive a terminal or reorder a line, leaving emoji and Persian as they are."""
    return _DRIVES_TERMINAL.sub(lambda found: f"<U+{ord(found[0]):04X}>", text.replace("\r\n", "\n"))


def one_line(text: str, width: int) -> str:
    """Shorten a text for a subject or a message. It is masked first, since half a secret is not recognised."""
    line = " ".join(visible(mask(text[: width * 2 + 400])).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def is_blank(text: str) -> bool:
    return not text.replace("\ufeff", "").strip()


def check_storable(text: str, what: str) -> None:
    if _UNSTORABLE.search(text):
        raise Invalid(
            f"{what} holds a NUL, a lone surrogate or bytes that are not UTF-8.", "Remove them and send it again."
        )


def to_json(value: Any) -> str:
    return _ENCODER.encode(value)


def escape_json(encoded: str) -> str:
    """The same JSON, made safe for a terminal, an HTML comment, a trailer or a YAML value."""
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded)


def embedded_json(value: Any) -> str:
    return escape_json(to_json(value))


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def normalized(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """Python sorts a run of combining marks in quadratic time, so a run longer than any language has goes in pieces."""
    return "".join(unicodedata.normalize(form, piece) for piece in re.split(_MANY_MARKS, text))


def fingerprint(text: str) -> str:
    """To tell later whether a text is still the same, without keeping it."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]
