"""Changing many notes at once, as one commit on each branch."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from gitmem.markdown import entries
from gitmem.markdown.entries import Entry
from gitmem.memory.session import Session
from gitmem.rules.branches import Branch
from gitmem.search.view import Found
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.writing import Change


def change_notes(
    session: Session, notes: Iterable[Found], change: Callable[[Entry], Entry | None], subject: str
) -> list[str]:
    """Returns the commits. None deletes a note. All files are checked first, so a refusal leaves nothing half done."""
    wanted: dict[Branch, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for found in notes:
        if found.entry:
            wanted[found.location.branch][found.location.path].add(found.entry.id)
    for path in (path for files in wanted.values() for path in files):
        session.to_write(path)

    def build(files: dict[str, set[str]], version: Version) -> Change:
        changed = {path: entries.with_changed(version.text(path) or "", ids, change) for path, ids in files.items()}
        return Change({path: text.encode() for path, text in changed.items() if text}, Message(subject))

    return [session.commit(branch, partial(build, files)) for branch, files in wanted.items()]
