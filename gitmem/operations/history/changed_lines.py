"""What a commit changed, in a few lines: a note's own text, and a page's lines, without any frame."""

from collections.abc import Sequence

from typing_extensions import TypedDict

from gitmem.base.text import to_json, visible
from gitmem.markdown import diff, entries
from gitmem.markdown.entries import Entry
from gitmem.markdown.lines import Document
from gitmem.markdown.statements import lines_changed
from gitmem.memory.session import Session
from gitmem.operations import paging
from gitmem.rules import paths
from gitmem.store.trees import FileChange

_FILES, _LINES, _LINE_CHARS, _ROOM = 3, 8, 300, 700
Lines = tuple[list[str], list[str]]


class ChangedLines(TypedDict, total=False):
    added: list[str]
    removed: list[str]
    # It changed more than is shown.
    truncated: bool
    # The notes that it added, changed or removed.
    ids: list[str]


def changed_lines(session: Session, changes: Sequence[FileChange], only_entry: str | None) -> ChangedLines:
    added: list[str] = []
    removed: list[str] = []
    ids: list[str] = []
    for change in changes[:_FILES]:
        if not change.regular or not paths.is_markdown(change.path) or paths.is_attachment(change.path):
            continue
        old, new = (session.store.read_text(blob) or "" for blob in (change.old, change.new))
        pairs = _changed_entries(old, new, only_entry) if change.path.startswith("memory/") else {}
        ids += pairs
        parts = [_of_entry(*pair) for pair in list(pairs.values())[: _LINES + 1]]
        for more, fewer in parts or [lines_changed(change.path, old, new)]:
            added += more
            removed += fewer
    shown = ChangedLines(added=_first(added), removed=_first(removed))
    if len(changes) > _FILES or [shown["added"], shown["removed"]] != [
        list(map(visible, added)),
        list(map(visible, removed)),
    ]:
        shown["truncated"] = True
    return shown | {"ids": ids[:3]} if ids else shown


def _first(lines: list[str]) -> list[str]:
    return paging.take(
        (paging.shortened(visible(line[: 2 * _LINE_CHARS]), _LINE_CHARS) for line in lines[:_LINES]), _ROOM
    )


def _changed_entries(old: str, new: str, only: str | None) -> dict[str, tuple[Entry | None, Entry | None]]:
    if new.startswith(old):  # an append costs the same however long the day's note is
        old, new = "", new[len(old) :]
    before, after = entries.by_id(old), entries.by_id(new)
    changed = (each for each in before | after if before.get(each) != after.get(each) and only in (None, each))
    return {each: (before.get(each), after.get(each)) for each in changed}


def _of_entry(old: Entry | None, new: Entry | None) -> Lines:
    added, removed = diff.changed_lines(*(Document(each.content if each else "").lines for each in (old, new)))
    if old and new:
        for lines, one, other in ((added, new, old), (removed, old, new)):
            own = {key: value for key, value in one.metadata.items() if other.metadata.get(key) != value}
            lines += [f"metadata: {to_json(own)}"] if own else []
    return added, removed
