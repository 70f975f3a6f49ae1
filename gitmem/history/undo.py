"""Undoing one commit on top of all that came later."""

from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches

from gitmem.base.errors import Conflict
from gitmem.base.text import one_line
from gitmem.markdown import entries, wiki
from gitmem.markdown.merge import describe_clashes
from gitmem.markdown.merge_files import merge_file
from gitmem.markdown.statements import statements_in
from gitmem.rules.branches import MAIN, Branch
from gitmem.rules.paths import Location
from gitmem.rules.projects import of_page
from gitmem.store.repository import Commit, Version
from gitmem.store.trees import FileChange
from gitmem.store.writing import encoded

_HINT = "Nothing was changed. Revert the later change first, or edit the text with memory_update."
_ALIKE, _MOST_COMPARED = 0.85, 20


def stands_undone(commits: Iterable[str], undos: Iterable[tuple[str, str]]) -> bool:
    """Whether a change is undone now, since an undo can be undone in turn.

    `commits` made the change. `undos` has each undo's own id and the id of what it undid, oldest first.
    """
    leaves_undone = dict.fromkeys(commits, False)
    undone_now = False
    for undo, target in undos:
        if target in leaves_undone:
            undone_now = leaves_undone[undo] = not leaves_undone[target]
    return undone_now


def undone(commit: Commit, branch: Branch, today: Version) -> dict[str, bytes | None]:
    """The files that change, and their new contents. Raises Conflict unless they really are rid of the change."""
    repository = today.repository
    files: dict[str, bytes | None] = {}
    for change in repository.own_changes(commit):
        change = change._replace(path=_where_it_is_now(commit, change, today))
        location, current = Location(change.path, branch), today.blob(change.path)
        if current == change.new:
            files[change.path] = repository.read_blob(change.old) if change.old else None
        else:
            if current != change.old:
                files[change.path] = encoded(_merged(commit, location, change, today))
            _check_gone(commit, location, change, today, files.get(change.path, today.read(change.path)))
        if location.holds_entries and change.path in files:
            after = (files[change.path] or b"").decode(errors="replace")
            for entry_id in entries.ids_in(today.text(change.path)) - entries.ids_in(after):
                files |= dict.fromkeys(today.files(location.attachments_of(entry_id)))
    return {path: data for path, data in files.items() if data != today.read(path)}


def _where_it_is_now(commit: Commit, change: FileChange, today: Version) -> str:
    """A project's page moves when the project is renamed, or joined to another."""
    if not (change.new and of_page(change.path)) or today.blob(change.path):
        return change.path
    repository, location = today.repository, Location(change.path, MAIN)
    said = statements(location, repository.read_text(change.new))
    for later in repository.changes(commit.id, today.commit):
        was, now = (statements(location, repository.read_text(blob)) for blob in (later.old, later.new))
        if of_page(later.path) and (now - was) & said:
            return later.path
    return change.path


def statements(location: Location, text: str | None) -> Counter[str]:
    """What a file says, without its frame: a note's entries by id; else its claims, and lines other than headings."""
    if location.holds_entries:
        return Counter(f"the entry {entry_id}" for entry_id in entries.ids_in(text))
    return Counter(each.text for each in statements_in(location.path, text or ""))


def _merged(commit: Commit, location: Location, change: FileChange, today: Version) -> str | None:
    what = f"{commit.id[:7]} cannot be undone, since {location.path} has changed since"
    if location.is_attachment:
        raise Conflict(f"{what}.", _HINT)
    made, before = (today.repository.read_text(blob) for blob in (change.new, change.old))
    if before is None and made is not None and not location.holds_entries:
        # Undoing the file's creation must leave a frame for what was added to it later.
        before = wiki.emptied(made) if location.path.startswith("wiki/") else ""
    merged = merge_file(location, made, today.text(location.path), before)
    if merged.clashes:
        raise Conflict(f"{what}: {describe_clashes(merged.clashes)}.", _HINT)
    return merged.ours


def _check_gone(commit: Commit, location: Location, change: FileChange, today: Version, result: bytes | None) -> None:
    """What the commit added may since have been copied, or moved to another file, where no merge would find it."""
    if location.is_attachment:
        return
    repository = today.repository
    before, made = (statements(location, repository.read_text(blob)) for blob in (change.old, change.new))
    added = made - before
    left = statements(location, (result or b"").decode(errors="replace")) - before
    remains = [(text, location.path) for text in added if left[text]]
    missing = added.keys() - statements(location, today.text(location.path)).keys()
    for later in repository.changes(commit.id, today.commit) if missing else ():
        other = Location(later.path, location.branch)
        if not other.is_attachment:
            was, now = (statements(other, repository.read_text(blob)) for blob in (later.old, later.new))
            arrived = list(now - was - (before if other == location else Counter()))
            remains += [(text, later.path) for text in _among(arrived, missing, by_likeness=not other.holds_entries)]
    if remains:
        text, path = remains[0]
        raise Conflict(
            f"{commit.id[:7]} cannot be undone: what it added was moved, copied or changed since, and "
            f"{one_line(text, 200)!r} would stay in {path}.",
            "Nothing was changed. Revert that later change first, or remove the text with memory_update.",
        )


def _among(lines: list[str], wanted: set[str], *, by_likeness: bool) -> list[str]:
    """A line that was moved may have been touched up too. Comparing is quadratic, so only a few are tried so."""
    same = [line for line in lines if line in wanted]
    tried = sorted(wanted)[:_MOST_COMPARED] if by_likeness and not same else []
    return same or [line for text in tried for line in get_close_matches(text, lines, n=1, cutoff=_ALIKE)]
