"""Undoing one commit on top of all that came later."""

from gitmem.errors import Conflict
from gitmem.markdown import entries, wiki
from gitmem.markdown.merge import describe_clashes
from gitmem.markdown.merge_files import merge_file
from gitmem.paths import Location
from gitmem.store.repository import Commit, Repository, Version
from gitmem.store.trees import FileChange
from gitmem.writing import encoded

_HINT = "Nothing was changed. Revert the later change first, or edit the text with memory_update."


def own_changes(repository: Repository, commit: Commit) -> list[FileChange]:
    return repository.changes(commit.parents[0], commit.id) if commit.parents else []


def undone(commit: Commit, branch: str, today: Version) -> dict[str, bytes | None]:
    """The files that change, and their new contents."""
    repository = today.repository
    files: dict[str, bytes | None] = {}
    for change in own_changes(repository, commit):
        location, current = Location(change.path, branch), today.blob(change.path)
        if current == change.new:
            files[change.path] = repository.read_blob(change.old) if change.old else None
        elif current != change.old:
            files[change.path] = encoded(_merged(commit, location, change, today))
        if location.holds_entries and change.path in files:
            after = (files[change.path] or b"").decode(errors="replace")
            for entry_id in entries.ids_in(today.text(change.path)) - entries.ids_in(after):
                files |= dict.fromkeys(today.files(location.attachments_of(entry_id)))
    return {path: data for path, data in files.items() if data != today.read(path)}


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
