"""A folder of Markdown files: an entry for each, known by its path."""

import os
import re
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from gitmem.base import limits
from gitmem.base.errors import GitmemError, NotFound
from gitmem.base.text import counted
from gitmem.importers.records import Record, Skipped, Source
from gitmem.markdown import file_headers
from gitmem.markdown.metadata import Metadata
from gitmem.rules.identity import NO_PROJECT, Identity
from gitmem.rules.store_places import short_path
from gitmem.search.passages import day_in_name
from gitmem.store.work_trees import ignore_rule


def read(source: Path, project: Identity = NO_PROJECT) -> Source:
    found, ignored = ([source], []) if source.is_file() else walk(source)
    if not found and ignored:
        raise NotFound(f"git ignores all that {source} holds, such as {ignored[0]}.", "Name that itself, to import it.")
    if not found:
        raise NotFound(
            f"{source} holds no Markdown files and no Memos database.", "To import JSON Lines, name the file."
        )
    items = (record_of(each, source, project) if isinstance(each, Path) else each for each in found)
    left_out = f"{counted(len(ignored), 'path')} that git ignores, such as {ignored[0]}" if ignored else ""
    return Source(items, len(found), warnings=[f"Left out {left_out}. Name one to import it."] if ignored else [])


def walk(source: Path) -> tuple[list[Path | Skipped], list[str]]:
    """The Markdown files, with the folders that cannot be read; and the names of what git ignores."""
    found: list[Path | Skipped] = []
    ignored = []

    def visit(folder: Path, is_ignored: Callable[[Path], bool]) -> None:
        for path in sorted(folder.iterdir()):
            name = str(path.relative_to(source.parent))
            if path.name.startswith(".") or not (path.is_dir() or is_note_file(path.name)):
                continue
            if path.match("logseq/bak") or path.match("logseq/version-files"):  # old copies of its pages
                continue
            if path.name == "node_modules" or is_ignored(path):
                ignored.append(name)
            elif not path.is_dir():
                found.append(path)
            elif path.is_symlink():
                if not path.resolve().is_relative_to(source.resolve()):  # or it is taken under its own name
                    found.append(Skipped(name, "It is a link to a folder elsewhere. Import that by itself."))
            elif not os.access(path, os.R_OK | os.X_OK):
                found.append(Skipped(name, "It is a folder that cannot be read."))
            else:
                visit(path, ignore_rule(path) if (path / ".git").exists() else is_ignored)

    visit(source, ignore_rule(source))
    return found, ignored


def is_note_file(name: str) -> bool:
    return name.lower().endswith((".md", ".markdown"))


def record_of(file: Path, source: Path, project: Identity) -> Record | Skipped:
    folder = source.parent if file == source else source
    name = str(file.relative_to(source.parent))
    try:
        if not file.is_file() or (file != source and not file.resolve().is_relative_to(source.resolve())):
            return Skipped(name, "It is a link that leads outside the folder, or is no ordinary file.")
        limits.CONTENT.check(file.stat().st_size, "It")
        text = file.read_text(encoding="utf-8-sig", errors="surrogateescape").strip("\n")
        fields, saved = file_headers.fields_of(text), datetime.fromtimestamp(int(file.stat().st_mtime), UTC)
    except GitmemError as error:
        return Skipped(name, error.message)
    except OSError as error:
        return Skipped(name, f"It cannot be read: {error.strerror}.")
    titles = [str(each) for each in map(fields.get, ("title", "name")) if isinstance(each, str | int) and each]
    metadata = Metadata.of(
        title=titles[0][:300] if titles else file.stem,
        aliases=[*titles[1:], *file_headers.listed(fields, "aliases", "alias")][:20],
        tags=file_headers.listed(fields, "tags", "tag"),
        visibility=file_headers.is_private(text, fields) and "private",
        project=project.name,
        importedFrom=short_path(folder),
        importedFile=str(file.relative_to(folder)),
    )
    time, problems = file_headers.time_of(fields)
    time = time or file_headers.time_of({"date": day_in_name(re.sub("[_.]", "-", file.name))})[0] or saved
    warnings = [f"{problem}. The note is dated {time:%Y-%m-%d} instead." for problem in problems]
    return Record(name, text, time=time, key=name, metadata=metadata, place=project.fields(), warnings=warnings)
