"""Claude Code's own memory: a folder of Markdown for each project, named after the project's path."""

import json
import os
import re
import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from gitmem.base import limits
from gitmem.base.errors import NotFound
from gitmem.importers import markdown_folder
from gitmem.importers.records import Record, Skipped, Source
from gitmem.rules import projects
from gitmem.rules.store_places import absolute, is_claude_memory
from gitmem.store.work_trees import project_in


def read() -> Source:
    top = absolute(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude") / "projects"
    items: list[Record | Skipped] = []
    for folder in sorted(filter(Path.is_dir, top.glob("*/memory"))):
        origin, project = on_this_machine(folder), project_of(folder)
        for each in markdown_folder.walk(folder)[0]:
            item = markdown_folder.record_of(each, folder, origin, project) if isinstance(each, Path) else each
            name = f"{folder.parent.name}/{item.where}"
            if isinstance(item, Skipped):
                items.append(Skipped(name, item.reason))
            elif item.content.strip():  # it makes its index before it has anything to put there
                items.append(replace(item, where=name, key=name, client="claude"))
    if not items:
        raise NotFound(
            f"Claude Code has no memory in {top}.", "If it keeps its files elsewhere, set CLAUDE_CONFIG_DIR."
        )
    return Source(items, len(items))


def on_this_machine(folder: Path) -> str:
    """A client's memory has the same path on every machine, and other notes on each."""
    return f"{socket.gethostname()}:{markdown_folder.short_path(folder)}"


def project_of(folder: Path) -> str:
    """The project that one of Claude Code's memory folders is about. Empty for any other folder."""
    if not is_claude_memory(folder):
        return ""
    slug = folder.parent.name
    named = [path for path in _folders_worked_in(folder.parent) if _slug(str(path)) == slug]
    existing = sorted(_decoded(Path("/"), slug), key=lambda path: not (path / ".git").exists())
    if path := next(iter([*named, *existing]), None):
        return project_at(path)
    return projects.spelled(_unexplained(Path("/"), slug))


def project_at(folder: Path) -> str:
    """The project of a folder that a client once worked in. One that is gone, or no repository, gives its name."""
    if folder.resolve() in (Path.home().resolve(), Path("/")):
        return ""
    return (project_in(folder, Path("/")) if folder.is_dir() else "") or projects.spelled(folder.name)


def _slug(path: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", path)


def _folders_worked_in(folder: Path) -> Iterator[Path]:
    """From Claude Code's settings and the starts of its transcripts, of which nothing else is kept."""
    settings = absolute(os.environ.get("CLAUDE_CONFIG_DIR") or "~") / ".claude.json"
    with suppress(OSError, ValueError, KeyError, TypeError):
        yield from map(Path, json.loads(settings.read_bytes())["projects"])
    for transcript in islice(folder.glob("*.jsonl"), 3):
        with suppress(OSError, ValueError), transcript.open("rb") as file:
            if found := re.search(rb'"cwd": ?("[^"]+")', file.read(limits.MIB)):
                yield from (path := Path(json.loads(found[1])), *path.parents)


def _steps(folder: Path, slug: str) -> Iterator[tuple[Path, str]]:
    """The folders in this one that the slug may go on with, each with the rest of the slug."""
    with suppress(OSError):
        for child in sorted(folder.iterdir()):
            if f"{slug}-".startswith(start := f"-{_slug(child.name)}-") and child.is_dir():
                yield child, slug[len(start) - 1 :]


def _decoded(folder: Path, slug: str) -> Iterator[Path]:
    """The folders that have this slug. A dash in it may be a slash, a dot, a space or a dash."""
    for child, rest in _steps(folder, slug):
        yield from _decoded(child, rest) if rest else [child]


def _unexplained(folder: Path, slug: str) -> str:
    """The end of a slug whose folder is gone: what follows the folders that are still there."""
    return min((_unexplained(*step) for step in _steps(folder, slug)), key=len, default=slug.strip("-"))
