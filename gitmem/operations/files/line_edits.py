"""Editing some lines of a file, as a person does in a box of text."""

from typing import Any

from gitmem.base.errors import Invalid
from gitmem.base.text import is_blank
from gitmem.markdown import wiki
from gitmem.markdown.lines import Document, split_lines
from gitmem.memory.session import Needs, Session
from gitmem.operations.arguments import validated
from gitmem.operations.files.memory_update import Update, memory_update
from gitmem.operations.history import versions
from gitmem.operations.operation import operation
from gitmem.rules.access import Rights


@operation(Needs.DISK)
def lines_to_edit(session: Session, path: str, line: int | None, *, whole: bool) -> dict[str, Any]:
    """One line; or a wiki page's notes, without its frame; or the whole file. The lines are [start, end), from 0."""
    location = session.to_read(path)
    version = session.snapshot.branch(location.branch)
    lines = Document(version.text(location.path) or "").lines
    if location.is_attachment or (line and line > len(lines)):
        raise Invalid(f"{location.path} has no such text to edit.", "Open the file again.")
    notes = None if whole or line or not location.path.startswith("wiki/") else wiki.block_range(lines, wiki.HUMAN)
    start, end = (line - 1, line) if line else notes or (0, len(lines))
    span = {"start": start, "end": end, "isWhole": (start, end) == (0, len(lines))}
    return {"path": location.path, "base": version.commit, "text": "\n".join(lines[start:end])} | span


@operation(Needs.DISK, role=Rights.identity, scopes=("write",))
def replace_lines(session: Session, path: str, base: str, span: tuple[int, int], text: str) -> Any:
    """The lines are those of the file at `base`. What has changed since is kept, or is a conflict."""
    location = session.to_write(path)
    before = versions.version_of(session, location.branch, base).text(location.path)
    if before is None:  # appending also gives a new page its frame
        return memory_update.handler(session, validated(Update, {"target": location.path, "content": text}))
    lines = Document(before).lines
    lines[slice(*span)] = [] if is_blank(text) else split_lines(text)
    rewrite = {"mode": "rewrite", "base": base, "content": "".join(f"{line}\n" for line in lines)}
    return memory_update.handler(session, validated(Update, {"target": location.path} | rewrite))
