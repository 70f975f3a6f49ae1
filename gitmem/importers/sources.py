"""Telling what kind of thing is being imported."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gitmem.base.errors import NotFound
from gitmem.importers import json_lines, markdown_folder, memos
from gitmem.importers.records import Record, Skipped
from gitmem.rules import paths
from gitmem.rules.store_places import absolute


@dataclass(frozen=True)
class Source:
    items: Iterator[Record | Skipped]
    # For a progress bar: the whole amount, if known; and the amount done, given how many items have been taken.
    total: int | None
    done: Callable[[int], int] = lambda taken: taken


@contextmanager
def open_source(name: str) -> Iterator[Source]:
    path = absolute(name)
    if name != "-" and not path.exists():
        raise NotFound(f"There is no file or folder {name}.", "Check the path.")
    candidates = [] if name == "-" else [path, *(path / each for each in memos.DATABASE_NAMES)]
    if database := next(filter(_is_sqlite, candidates), None):
        with memos.snapshot(database) as copy:
            service = memos.Memos(copy, database.parent)
            yield Source(service.read(), service.count())
    elif name != "-" and (path.is_dir() or paths.is_markdown(name)):
        if not (files := markdown_folder.markdown_files(path)):
            raise NotFound(
                f"{name} holds no Markdown files and no Memos database.", "To import JSON Lines, name the file."
            )
        yield Source(markdown_folder.read(path, files), len(files))
    else:
        with open(0 if name == "-" else path, encoding="utf-8", errors="surrogateescape") as file:
            size = os.fstat(file.fileno()).st_size if file.seekable() else None
            yield Source(json_lines.read(file), size, lambda _: os.lseek(file.fileno(), 0, os.SEEK_CUR) if size else 0)


def _is_sqlite(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"
