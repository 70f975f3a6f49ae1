"""A folder of Markdown files: an entry for each, known by its path."""

import os
import re
import tomllib
from collections.abc import Iterator
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from gitmem.base import limits
from gitmem.base.errors import GitmemError, Invalid
from gitmem.importers.records import Record, Skipped
from gitmem.markdown.front_matter import FrontMatter
from gitmem.markdown.metadata import Metadata, names
from gitmem.rules import paths
from gitmem.search.passages import day_in_name

_MEANS_SHARED = {"private": ("false", "no", "n", "off", "0"), "visibility": ("shared", "public", "protected")}
_FIELD_LINE = re.compile(
    r"""(?im)(?:^|[{,])[ \t"'-]*(private|visibility)["']? ?(?:::?|=)[ \t"']*(\w+)["']?[ \t]*(?:$|[,}])"""
)


def markdown_files(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    found = []
    for folder, folders, files in os.walk(source):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(folder, name) for name in files if paths.is_markdown(name) and not name.startswith(".")]
    return sorted(found)


def read(source: Path, files: list[Path]) -> Iterator[Record | Skipped]:
    for file in files:
        name = str(file.relative_to(source.parent))
        try:
            if not file.is_file() or (file != source and not file.resolve().is_relative_to(source.resolve())):
                yield Skipped(name, "It is a link that leads outside the folder, or is no ordinary file.")
                continue
            limits.CONTENT.check(file.stat().st_size, "It")
            yield _record(name, file)
        except GitmemError as error:
            yield Skipped(name, error.message)
        except OSError as error:
            yield Skipped(name, f"It cannot be read: {error.strerror}.")


def _record(name: str, file: Path) -> Record:
    text = file.read_text(encoding="utf-8-sig", errors="surrogateescape").strip("\n")
    # Front matter that does not parse is refused, since it may say that the note is private.
    fields = {key.lower(): value for key, value in _front_matter(text).items()}
    tags = [tag.strip() for listed in names(fields.get("tags")) for tag in listed.split(",")]
    # Also by the look of its first lines, for front matter in a form that is not parsed, such as Logseq's or JSON.
    unparsed = ({key: value} for key, value in _FIELD_LINE.findall("\n".join(text.split("\n")[:40])))
    private = any(map(_may_be_private, [fields, *unparsed])) or "private" in (tag.lstrip("#").lower() for tag in tags)
    metadata = Metadata.of(title=file.stem, tags=tags, visibility=private and "private")
    time = _first_time(fields.get("date"), fields.get("created"), day_in_name(file.name))
    time = time or datetime.fromtimestamp(int(file.stat().st_mtime), UTC)
    return Record(name, text, time=time, key=name, metadata=metadata)


def _front_matter(text: str) -> dict[str, Any]:
    """A file's front matter, in YAML or, as Hugo and Zola have it, in TOML."""
    if not (toml := re.match(r"\s*\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*$", text, re.DOTALL | re.MULTILINE)):
        return FrontMatter(text).fields
    try:
        return tomllib.loads(toml[1])
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Invalid(f"Its front matter is not valid TOML: {error}.", "Mend it, and import it again.") from None


def _may_be_private(fields: dict[str, Any]) -> bool:
    """A note is shared only if what it says of that plainly means so. Some programs nest their fields."""
    for key, value in fields.items():
        shared = _MEANS_SHARED.get(key.strip().lower())
        said = {str(each).strip().lower() for each in (value if isinstance(value, list) else [value])}
        if (shared and not said <= {*shared, "none", ""}) or (isinstance(value, dict) and _may_be_private(value)):
            return True
    return False


def _first_time(*values: Any) -> datetime | None:
    for value in values:
        try:
            return datetime.fromisoformat(str(value) if isinstance(value, date) else value)
        except (TypeError, ValueError):
            continue
    return None
