"""Merging the files of two versions of one branch."""

from dataclasses import dataclass, field

from gitmem.markdown import entries, project_pages
from gitmem.markdown.merge import Merged
from gitmem.markdown.merge_files import merge_file
from gitmem.rules import paths, projects
from gitmem.rules.branches import Branch
from gitmem.rules.paths import Location
from gitmem.store.repository import Version
from gitmem.store.trees import blob_id
from gitmem.store.writing import encoded

Files = dict[str, bytes | None]


@dataclass
class Plan:
    tree: str
    # By path on main: the file with our side of each conflict.
    overruled: dict[str, str | None] = field(default_factory=dict)


def merge_trees(branch: Branch, base: Version, ours: Version, theirs: Version, *, ours_first: bool) -> Plan:
    """Where they conflict theirs stands, and ours is kept beside it or, on main, reported.

    `ours_first` says whose text goes first where both added some at one place.
    """
    store = ours.repository
    files: Files = {}
    overruled = {}
    for change in store.trees.changes(base.tree, theirs.tree):
        location = Location(ours.spelling(change.path), branch)
        path, mine = location.path, ours.blob(location.path)
        if mine == change.new:
            continue
        files[path] = theirs.read(change.path)
        if mine != change.old and location.is_attachment:
            files |= {paths.conflict_copy(path, mine): ours.read(path)} if mine else {}
        elif mine != change.old:
            was, here, there = map(store.read_text, (change.old, mine, change.new))
            if location.curated and (aside := _page_moved_aside(path, here, there, ours, theirs)):
                files |= aside
                continue
            merged = merge_file(location, was, *((here, there) if ours_first else (there, here)))
            merged = merged if ours_first else merged.mirrored()
            files[path] = encoded(merged.theirs)
            if merged.clashes and location.curated:
                overruled[path] = merged.ours
            elif merged.clashes and mine:
                files[paths.conflict_copy(path, mine)] = _our_side(store.read_blob(mine), merged, location)
    _make_way(ours, files)
    result = Version(store, "", store.write_tree(ours.tree, files))
    return Plan(store.write_tree(result.tree, _tidied_entries(branch, base, result, ours, theirs)), overruled)


def _page_moved_aside(path: str, here: str | None, there: str | None, ours: Version, theirs: Version) -> Files:
    """Two machines have each given a page of one name to a project of their own. Ours takes a longer name."""
    own = project_pages.identity_of(path, here)
    if not (here and own.is_another_than(project_pages.identity_of(path, there))):
        return {}
    names = [*own.longer_names(), f"{own.name}-{blob_id(here.encode())[:7]}"]
    free = next(each for each in map(projects.page_of, names) if not (ours.blob(each) or theirs.blob(each)))
    return {free: encoded(project_pages.stating(free, here, own))}


def _make_way(ours: Version, files: Files) -> None:
    """Move our files aside for a file of theirs where we have a folder, or the reverse."""
    for path in [path for path, data in files.items() if data is not None]:
        folders = (path[:at] for at, letter in enumerate(path) if letter == "/")
        in_the_way = {folder: (folder, blob) for folder in folders if (blob := ours.blob(folder))}
        in_the_way |= {inner: (path, blob) for inner, blob in ours.files(path + "/").items()}
        for old, (clashing, blob) in in_the_way.items():
            if files.get(old, b"") is not None:
                files[paths.conflict_copy(clashing, blob) + old[len(clashing) :]] = ours.read(old)
                files[old] = None


def _tidied_entries(branch: Branch, base: Version, result: Version, ours: Version, theirs: Version) -> Files:
    """A key that two machines used on different days is one entry. An entry's attachments stay or go with it."""
    store = result.repository
    before: set[str] = set()
    in_dispute: set[str] = set()
    places: dict[str, list[tuple[str, entries.Entry]]] = {}
    for change in store.trees.changes(base.tree, result.tree):
        if Location(change.path, branch).holds_entries:
            before |= entries.ids_in(store.read_text(change.old))
            for placed in entries.parse(store.read_text(change.new) or ""):
                places.setdefault(placed.entry.id, []).append((change.path, placed.entry))
        elif not paths.is_attachment(change.path):
            in_dispute |= entries.ids_in(store.read_text(change.new))  # a conflict copy
    files: Files = {}
    kept = in_dispute | places.keys()
    for entry_id in before - kept:
        files |= dict.fromkeys(result.files(Location("", branch).attachments_of(entry_id)))
    for deleting, editing in ((ours, theirs), (theirs, ours)):
        for entry_id in _deleted_entries(branch, base, deleting) & kept:
            attached = editing.files(Location("", branch).attachments_of(entry_id))
            files |= {path: editing.read(path) for path in attached}
    for entry_id, found in places.items():
        their_own = [each for each in found if len(found) > 1 and entries.find(theirs.text(each[0]) or "", entry_id)]
        for path, entry in (each for each in found if their_own and each not in their_own):
            text = (files.get(path) or result.read(path) or b"").decode(errors="replace")
            if double := entries.find(text, entry_id):
                files[path] = entries.replaced(text, double).encode()
            if entry.content != their_own[0][1].content:
                block = entries.render(entry).encode()
                files[paths.conflict_copy(path, blob_id(block))] = block
    return files


def _deleted_entries(branch: Branch, base: Version, side: Version) -> set[str]:
    store = side.repository
    notes = [each for each in store.trees.changes(base.tree, side.tree) if Location(each.path, branch).holds_entries]
    before = {entry_id for change in notes for entry_id in entries.ids_in(store.read_text(change.old))}
    return before - {entry_id for change in notes for entry_id in entries.ids_in(store.read_text(change.new))}


def _our_side(whole: bytes, merged: Merged, location: Location) -> bytes:
    """What a conflict copy holds. Of a daily note, only the entries in dispute, or search would find others twice."""
    if not location.holds_entries:
        return whole
    standing = entries.by_id(merged.theirs)
    return entries.without(merged.ours or "", lambda entry: standing.get(entry.id) == entry).encode()
