"""Claude Code's own memory: a folder of Markdown for each project, named after the project's path."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from gitmem.base import limits
from gitmem.importers import markdown_folder
from gitmem.importers.records import Record, Skipped, Source
from gitmem.rules.identity import Identity
from gitmem.rules.store_places import absolute, find_places, is_claude_memory
from gitmem.store.checkouts import checkout_at
from gitmem.store.work_trees import repository_tops


def read(folders: Sequence[Path] | None = None) -> Source:
    """Some of its memory folders, or by default all."""
    items: list[Record | Skipped] = []
    warnings = []
    for folder in folders or _memory_folders():
        project, *others = _projects_of(folder)
        if others:
            warnings.append(
                f"{folder} went to {project.name or 'no project'}, but may be about {others[0].name or 'none'} too."
            )
        for each in markdown_folder.walk(folder)[0]:
            item = markdown_folder.record_of(each, folder, project) if isinstance(each, Path) else each
            name = f"{folder.parent.name}/{item.where}"
            if isinstance(item, Skipped):
                items.append(Skipped(name, item.reason))
            elif item.content.strip():  # it makes its index before it has anything to put there
                items.append(replace(item, where=name, key=name, client="claude"))
    if not items and not folders:
        warnings.append(f"Claude Code has no memory in {_top()}. If it keeps it elsewhere, set CLAUDE_CONFIG_DIR.")
    return Source(items, len(items), warnings=warnings)


def folders_about(folder: Path) -> list[Path]:
    """The memory folders that Claude Code uses when it works in this folder: its own, or its repository's."""
    slugs = {_slug(str(each)) for each in (folder, *repository_tops(folder))}
    return [each for slug in sorted(slugs) if (each := _top() / slug / "memory").is_dir()]


def has_changed(folder: Path, since: float) -> bool:
    """A file's time can lag the clock by a tick, or by two seconds on some disks."""
    return any(file.stat().st_ctime > since - 2 for file in folder.rglob("*") if file.is_file())


def _top() -> Path:
    return absolute(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude") / "projects"


def _memory_folders() -> list[Path]:
    return sorted(filter(Path.is_dir, _top().glob("*/memory")))


def project_of(folder: Path) -> Identity:
    """The project that one of Claude Code's memory folders is about. Empty for any other folder."""
    return _projects_of(folder)[0] if is_claude_memory(folder) else Identity()


def _projects_of(folder: Path) -> list[Identity]:
    """The likeliest first. There can be several, since a-b and a/b have one slug."""
    slug = folder.parent.name
    named = [path for path in _folders_worked_in(folder.parent) if _slug(str(path)) == slug]
    if found := named or sorted(_decoded(Path("/"), slug), key=lambda path: not (path / ".git").exists()):
        return list(dict.fromkeys(map(project_at, found)))
    return [project_at(_as_far_as_it_is_there(Path("/"), slug))]


def project_at(folder: Path) -> Identity:
    """The project of a folder that a client once worked in, without this machine's mark."""
    return checkout_at(folder, find_places(os.environ).root, str).identity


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


def _as_far_as_it_is_there(folder: Path, slug: str) -> Path:
    """The path of a folder that is gone: the folders that are still there, and then the rest of its slug."""
    deeper = (_as_far_as_it_is_there(*step) for step in _steps(folder, slug))
    return min(deeper, key=lambda path: len(path.name), default=folder / slug.strip("-"))
