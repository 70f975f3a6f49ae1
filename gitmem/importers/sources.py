"""Telling what kind of thing is being imported."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from gitmem.base.errors import Invalid, NotFound
from gitmem.importers import claude_memory, codex_memory, json_lines, markdown_folder, memos
from gitmem.importers.records import Source
from gitmem.rules.store_places import absolute

_CLIENTS = {"claude": claude_memory.read, "codex": codex_memory.read}


@contextmanager
def open_source(name: str) -> Iterator[Source]:
    path = absolute(name)
    if read_client := _CLIENTS.get(name.lower()):
        if path.exists():
            raise Invalid(
                f"{name} could be that client's memory, or {path}.",
                f"For the second, write ./{name}. For the first, run this in another folder.",
            )
        yield read_client()
        return
    if name != "-" and not path.exists():
        raise NotFound(f"There is no file or folder {name}.", "Check the path.")
    candidates = [] if name == "-" else [path, *(path / each for each in memos.DATABASE_NAMES)]
    if database := next(filter(_is_sqlite, candidates), None):
        with memos.snapshot(database) as copy:
            service = memos.Memos(copy, database.parent)
            yield Source(service.read(), service.count())
    elif name != "-" and (path.is_dir() or markdown_folder.is_note_file(name)):
        yield markdown_folder.read(path, project=claude_memory.project_of(path))
    else:
        with open(0 if name == "-" else path, encoding="utf-8", errors="surrogateescape") as file:
            size = os.fstat(file.fileno()).st_size if file.seekable() else None
            position = partial(os.lseek, file.fileno(), 0, os.SEEK_CUR)
            yield Source(json_lines.read(file), size, lambda _: position() if size else 0, restores=True)


def _is_sqlite(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"
