"""What earlier imports brought in, read from history, so that the next can tell the source's changes from gitmem's."""

from dataclasses import replace
from functools import cached_property

from gitmem.base.errors import Conflict
from gitmem.markdown import entries
from gitmem.markdown.entries import Entry
from gitmem.rules.paths import Location
from gitmem.rules.store_places import absolute
from gitmem.store import walks
from gitmem.store.refs import Tips
from gitmem.store.store import Store

# Every commit of an import starts so.
SUBJECT = "Import "


class EarlierImports:
    def __init__(self, store: Store, tips: Tips) -> None:
        self._store = store
        self._tips = tips
        self._by_branch: dict[str, dict[str, Entry]] = {}

    @cached_property
    def changed_by_tools(self) -> set[str]:
        return walks.changed_entries(self._store, self._tips.values())

    def as_in_source(self, branch: str, entry_id: str) -> Entry | None:
        """An entry with only what imports have put in it. None if none has."""
        if branch not in self._by_branch:
            self._by_branch[branch] = self._replayed(branch) if branch in self._tips else {}
        return self._by_branch[branch].get(entry_id)

    def _replayed(self, branch: str) -> dict[str, Entry]:
        found: dict[str, Entry] = {}
        for _, change in reversed(list(walks.file_changes(self._store, self._tips[branch], [], SUBJECT))):
            if Location(change.path, branch).holds_entries:
                before, after = (entries.by_id(self._store.read_text(blob)) for blob in (change.old, change.new))
                for entry_id, entry in after.items():
                    if entry_id not in before:
                        found[entry_id] = entry
                    elif entry_id in found and entry != before[entry_id]:
                        found[entry_id] = with_changes(found[entry_id], before[entry_id], entry)
        return found


def with_changes(entry: Entry, old: Entry, new: Entry) -> Entry:
    """An entry with the content and the metadata keys that differ between `old` and `new` made as in `new`."""
    keys = [key for key in old.metadata | new.metadata if old.metadata.get(key) != new.metadata.get(key)]
    metadata = entry.metadata.changed({key: new.metadata.get(key) for key in keys})
    return replace(entry, content=entry.content if old.content == new.content else new.content, metadata=metadata)


def followed(stored: Entry, last: Entry, source: Entry) -> Entry:
    """A stored entry with what has changed in its source since the `last` import."""
    if source.content != last.content and stored.content not in (last.content, source.content):
        raise Conflict(
            f"It has changed, but so has the entry {stored.id} in gitmem, which was left as it is.",
            "Make the two the same, on either side, and later changes will be followed again.",
        )
    # Leaving --project out takes no note out of its project, and a vault on a second machine changes nothing.
    kept = {"project": source.metadata.get("project", last.metadata.get("project"))}
    kept["importedFrom"] = last.metadata.imported_from or source.metadata.imported_from or None
    return with_changes(stored, last, replace(source, metadata=source.metadata.changed(kept)))


def is_same_source(earlier: Entry, entry: Entry, *, folder_is_familiar: bool) -> bool:
    """Whether two files of one name are one note, and not those of two folders that are both called `memory`."""
    was, now = earlier.metadata, entry.metadata
    if was.imported_from == now.imported_from:
        return True
    if (was.imported_from and absolute(was.imported_from).exists()) or "" != was.project != now.project != "":
        return False
    # The folder has moved, or is on another machine; or 0.1.0 imported it, which recorded no folder.
    return folder_is_familiar or earlier.content == entry.content
