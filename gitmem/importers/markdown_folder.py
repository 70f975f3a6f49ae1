"""A folder of Markdown files: an entry for each, known by its path."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gitmem import limits, paths
from gitmem.errors import GitmemError
from gitmem.importers.records import Record, Skipped
from gitmem.markdown.front_matter import FrontMatter
from gitmem.metadata import names
from gitmem.search.passages import day_in_name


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
    fields = {key.lower(): value for key, value in FrontMatter(text).fields.items()}
    tags = [tag.strip() for listed in names(fields.get("tags")) for tag in listed.split(",")]
    private = str(fields.get("visibility")).lower() == "private" or str(fields.get("private")).lower() in (
        "true",
        "yes",
    )
    metadata: dict[str, Any] = {"title": file.stem, "tags": tags, "visibility": private and "private"}
    time = _first_time(fields.get("date"), fields.get("created"), day_in_name(file.name))
    time = time or datetime.fromtimestamp(int(file.stat().st_mtime), UTC)
    return Record(name, text, time=time, key=name, metadata={key: value for key, value in metadata.items() if value})


def _first_time(*values: Any) -> datetime | None:
    for value in values:
        try:
            return datetime.fromisoformat(value)
        except (TypeError, ValueError):
            continue
    return None
