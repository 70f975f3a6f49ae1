"""Other programs' settings files: read leniently, and changed with all else kept."""

import codecs
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import json5
import tomlkit

from gitmem.base import file_io
from gitmem.base.errors import Invalid

T = TypeVar("T")


def read(file: Path, *, comments: bool = True) -> Any:
    """With `comments` false, a JSON file that has them is refused, since writing it would drop them."""
    text = file.read_bytes().decode("utf-8-sig", errors="surrogateescape") if file.exists() else ""
    try:
        if file.suffix == ".toml":
            return tomlkit.parse(text)
        try:
            settings = json.loads(text) if text.strip() else {}
        except ValueError:
            if not comments:
                raise
            settings = json5.loads(text)
        if isinstance(settings, dict):
            return settings
        raise ValueError("it is not an object")
    except ValueError as error:
        raise Invalid(f"{file} cannot be read: {error}", "Mend it, and run this again. It was not changed.") from None


def has_comments(file: Path) -> bool:
    read(file)
    try:
        read(file, comments=False)
    except Invalid:
        return True
    return False


def below(settings: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def table_at(file: Path, keys: tuple[str, ...]) -> dict[str, Any]:
    found = below(read(file), keys)
    if not isinstance(found, dict | None):
        raise _unexpected(file)
    return dict(found or {})


def _unexpected(file: Path) -> Invalid:
    return Invalid(f"{file} is not laid out as expected.", "Mend it, and run this again. It was not changed.")


def inspect(file: Path, look: Callable[[Any], T]) -> T:
    try:
        return look(read(file))
    except (AttributeError, TypeError):
        raise _unexpected(file) from None


def changed(file: Path, change: Callable[[Any], object]) -> bytes | None:
    """The file's new content, or None if `change` leaves it as it is."""
    before, after = read(file, comments=False), read(file, comments=False)
    try:
        change(after)
    except (AttributeError, TypeError):
        raise _unexpected(file) from None
    if after == before:
        return None
    was = file.read_bytes() if file.exists() else b""
    if file.suffix == ".toml":
        data = tomlkit.dumps(after).encode(errors="surrogateescape")
    else:
        data = (json.dumps(after, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")
    data = re.sub(rb"\r?\n", b"\r\n", data) if b"\r\n" in was else data
    return codecs.BOM_UTF8 + data if was.startswith(codecs.BOM_UTF8) else data


def change(file: Path, how: Callable[[Any], object]) -> None:
    if (content := changed(file, how)) is not None:
        file_io.write_atomically(file, content)
