"""Files that are attached to an entry: their paths, and what kind each is."""

import base64
import re

from gitmem.base import limits
from gitmem.base.errors import Invalid
from gitmem.base.text import one_line
from gitmem.rules import paths

# By content, never by name. SVG is left out, since it can hold scripts.
_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


def path_for(note: paths.Location, entry_id: str, name: str) -> str:
    if not name.strip().strip(".") or "/" in name:
        raise Invalid(f"{one_line(name, 80)!r} is not a file name.", "Give a name with no folder, such as diagram.png.")
    return paths.normalise(note.attachments_of(entry_id) + name.strip())


def image_type(data: bytes) -> str | None:
    return next((kind for kind, magic in _IMAGES.items() if re.match(magic, data)), None)


def as_text(data: bytes) -> str | None:
    """None for a file that is not text."""
    try:
        return None if b"\0" in data else data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None


def from_base64(encoded: str) -> bytes:
    """Decode base64 in either alphabet, wrapped or not, or as a data: URL. Any other character is refused."""
    plain = "".join(re.sub(r"^data:[^,]{0,200};base64,", "", encoded).split()).rstrip("=")
    limits.ATTACHMENT.check(len(plain) * 3 // 4, "The attachment")
    try:
        return base64.b64decode(plain + "=" * (-len(plain) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise Invalid("The attachment's data is not base64.", "Encode the file's bytes as base64.") from None
