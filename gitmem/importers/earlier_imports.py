"""What earlier imports brought in, read from history, so that the next can tell the source's changes from gitmem's."""

from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import replace

from gitmem.base.errors import Conflict
from gitmem.markdown import entries
from gitmem.markdown.entries import Entry
from gitmem.rules.branches import Branch
from gitmem.rules.paths import Location
from gitmem.rules.store_places import absolute
from gitmem.store import walks
from gitmem.store.store import Store

# Every commit of an import starts so.
SUBJECT = "Import "


class EarlierImports:
    """The imports to one branch. A version of an entry here has only what imports have put in it."""

    def __init__(self, store: Store, branch: Branch, tip: str | None) -> None:
        self._machine = store.machine_mark()
        # By id, oldest first.
        self.versions: dict[str, list[Entry]] = {}
        for _, change in reversed(list(walks.file_changes(store, tip, [], SUBJECT))) if tip else ():
            if Location(change.path, branch).holds_entries:
                self._replay(*(entries.by_id(store.read_text(blob)) for blob in (change.old, change.new)))
        files = [each for versions in self.versions.values() for each in versions if each.metadata.imported_file]
        self._by_file = {_file_of(each): each.id for each in files}
        self.by_folder = {each.metadata.imported_from: each.id for each in files}
        self._by_text = defaultdict(list)
        for each in files:
            self._by_text[each.content].append(each.id)

    def _replay(self, before: dict[str, Entry], after: dict[str, Entry]) -> None:
        for entry_id, entry in after.items():
            if entry_id not in before:
                self.versions[entry_id] = [entry]
            elif entry_id in self.versions and entry != before[entry_id]:
                self.versions[entry_id].append(_with_changes(self.versions[entry_id][-1], before[entry_id], entry))

    def note_of(self, file: Entry, taken: Container[str], is_familiar: Callable[[], bool]) -> str | None:
        """The id of the note that a file has already become, if it has. `file.id` is the id of its name.

        It is the note of this very file; or of one with its text that has gone, as after a rename; or of one with its
        name that has gone, if its folder `is_familiar`. Folders of one name, such as two called `memory`, stay apart.
        """
        if (found := self._by_file.get(_file_of(file))) and self._is_still(found, file):
            return found
        for entry_id in [*self._by_text.get(file.content, ()), file.id]:
            if entry_id in self.versions and entry_id not in taken and self._may_have_become(entry_id, file):
                has_its_text = any(each.content == file.content for each in self.versions[entry_id])
                if has_its_text or is_familiar():
                    return entry_id
        return None

    def followed(self, stored: Entry, source: Entry, *, may_change_project: bool) -> Entry:
        """A stored entry with what has changed in its source since the last import."""
        *older, last = self.versions[stored.id]
        was_here, is_changed = self._is_here(last), source.content != last.content
        if is_changed and last.metadata.imported_file and not was_here and source.content in [e.content for e in older]:
            return stored  # this machine's copy of the source is behind another's
        if is_changed and stored.content not in (last.content, source.content):
            raise Conflict(
                f"It has changed, but so has the entry {stored.id} in gitmem, which was left as it is.",
                "Make the two the same, on either side, and later changes will be followed again.",
            )
        kept = [] if may_change_project or not last.metadata.project else ["project"]
        # The same file, reached from another folder or on another machine, is no change.
        if last.metadata.imported_file and (_file_of(last) == _file_of(source) or not (was_here or is_changed)):
            kept += ["importedFrom", "importedFile"]
        unchanged = {key: last.metadata[key] for key in kept}
        return _with_changes(stored, last, replace(source, metadata=source.metadata.changed(unchanged)))

    def _is_still(self, entry_id: str, file: Entry) -> bool:
        """A note that has followed its file to a new name here is not that of a new file with the old name."""
        last = self.versions[entry_id][-1]
        return not self._is_here(last) or _file_of(last) == _file_of(file)

    def _may_have_become(self, entry_id: str, file: Entry) -> bool:
        last = self.versions[entry_id][-1]
        if "" != last.metadata.project != file.metadata.project != "" and entry_id != file.id:
            return False
        path = _file_of(last).partition(":")[2]
        return not (
            self._is_here(last) and any(absolute(each).exists() for each in (path, path.partition(".md#")[0] + ".md"))
        )

    def _is_here(self, entry: Entry) -> bool:
        return entry.metadata.imported_from.startswith(f"{self._machine}:")


def _file_of(entry: Entry) -> str:
    return f"{entry.metadata.imported_from}/{entry.metadata.imported_file}"


def _with_changes(entry: Entry, old: Entry, new: Entry) -> Entry:
    """An entry with the content and the metadata keys that differ between `old` and `new` made as in `new`."""
    keys = [key for key in old.metadata | new.metadata if old.metadata.get(key) != new.metadata.get(key)]
    metadata = entry.metadata.changed({key: new.metadata.get(key) for key in keys})
    entry = replace(entry, place=new.place) if "project" in keys else entry
    return replace(entry, content=entry.content if old.content == new.content else new.content, metadata=metadata)
