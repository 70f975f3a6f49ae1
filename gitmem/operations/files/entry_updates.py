"""memory_update on one entry: its text, its metadata, its project and its links."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gitmem.base.errors import Conflict, Invalid
from gitmem.markdown import edits, entries, privacy
from gitmem.markdown.edit import Edit
from gitmem.markdown.entries import Entry
from gitmem.markdown.merge import merge_text
from gitmem.markdown.metadata import Metadata
from gitmem.memory.session import Session, no_such_entry
from gitmem.operations.files.editing import Editing, base_version, edit_of, verb_of
from gitmem.operations.notes import links, places
from gitmem.operations.notes.checks import as_stored, check_filter, check_note, check_reply
from gitmem.rules.identity import Identity
from gitmem.rules.paths import Location
from gitmem.search.view import Found
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.writing import Change, check_shareable, marked_private


def update_entry(session: Session, note: Found, arguments: Editing, asked: Metadata) -> tuple[str, list[str]]:
    """Returns the last commit, and warnings."""
    only_metadata = bool(asked) and arguments.content is None and arguments.mode == "append"
    if only_metadata:
        arguments.refuse("heading", "old", "base", because="with no `content`, only the metadata changes")
    if arguments.mode == "delete" and not arguments.heading:
        arguments.refuse("metadata", because="delete mode removes the entry")
    plan = links.relinking(session, note, as_stored(session, asked))
    commit, warnings, project = session.snapshot.branch(note.location.branch).commit, [], note.project
    if plan.changes or plan.dropped or not only_metadata:
        if not session.rights.writes(note.location) and note.location.client != session.rights.client:
            raise links.not_the_writers(session, note)
        location = session.to_write(note.location.path)
        _check_stays_as_private(location, plan.changes)
        moving_to = None
        if "project" in plan.changes:
            known, name = session.known_projects(), plan.changes.pop("project")
            label = "" if name is None else places.destination(known, name)
            if label != known.resolve(note.project):
                moving_to, warnings = known.identity_for(label), places.if_new(known, label)
                project = moving_to.encode()
        edit = None if only_metadata else edit_of(session, arguments, location)
        change = partial(_with_metadata, session, plan, moving_to)
        commit = _commit(session, note, edit, base_version(session, arguments.base, location.branch), change)
    commit = [commit, *plan.keep_records(session, note.entry_id)][-1]
    return commit, warnings + links.standing_elsewhere(session, note.entry_id, project, asked.supersedes)


def _check_stays_as_private(location: Location, changes: Metadata) -> None:
    if "visibility" in changes and changes.is_private != location.private:
        raise Invalid(
            "An entry's visibility is fixed once it is written, since history keeps it where it was.",
            "Write a new entry, and delete this one.",
        )
    if not location.private and privacy.note_asks("", changes):
        raise marked_private("The entry")


def _with_metadata(session: Session, plan: links.Relinking, moving_to: Identity | None, entry: Entry) -> Entry:
    """`supersedes` adds to what is there, or marking a second note would bring the first one back."""
    before, changes = entry, plan.changes
    metadata = entry.metadata.changed(changes)
    kept = [each for each in entry.metadata.supersedes if each not in plan.dropped]
    if (linked := list(dict.fromkeys(kept + changes.supersedes))) != metadata.supersedes:
        metadata = metadata.changed({"supersedes": linked or None})
    if changes.keys() & {"replyTo", "reaction"}:
        check_reply(session, metadata)
    if moving_to is not None:
        entry = places.moved(entry, moving_to)
    elif "gitBranch" in changes and entry.side_branch:
        entry = places.moved(entry, entry.project, changes.git_branch)
    if metadata.handoff and not before.metadata.handoff:
        entry, known = places.placed(entry, entry.project, entry.side_branch), session.known_projects()
        if "gitBranch" not in metadata and known.resolve(entry.project.encode()) == known.current:
            metadata = metadata.changed({"gitBranch": session.git_branch or None})
    return replace(entry, metadata=metadata.changed({"project": entry.metadata.get("project")}))


def _commit(
    session: Session, note: Found, edit: Edit | None, base: Version | None, change: Callable[[Entry], Entry]
) -> str:
    location, entry_id = note.location, note.entry_id

    def build(version: Version) -> Change | None:
        text = version.text(location.path) or ""
        if not (placed := entries.find(text, entry_id)):
            raise no_such_entry(entry_id)
        stored, as_read = placed.entry, _as_read(base, location, placed.entry)
        files: dict[str, bytes | None] = {}
        if edit and edit.mode == "delete" and not edit.heading:
            if as_read != stored:
                raise Conflict(f"The entry {entry_id} has changed since `base`.", "Nothing was deleted. Read it again.")
            files = dict.fromkeys(version.files(location.attachments_of(entry_id)))
            left = [session.record_entry(each, links.KEPT) for each in links.links_to_keep(replace(note, entry=stored))]
        else:
            entry = replace(change(stored), content=_content(edit, stored, as_read) if edit else stored.content)
            if entry == stored:
                return None
            check_note(session, entry, before=stored)
            if edit and not location.private:
                check_shareable(entry.content, "The entry")
            if entry.metadata.filter_name and (edit or entry.metadata.filter_name != stored.metadata.filter_name):
                check_filter(session, entry.content)
            left = [replace(entry, updated=session.now)]
        files[location.path] = entries.replaced(text, placed, *left).encode()
        subject = f"{verb_of(edit) if edit else 'Set metadata of'} entry {entry_id}"
        return Change(files, Message(subject, changed_entry=entry_id))

    return session.commit(location.branch, build)


def _as_read(base: Version | None, location: Location, entry: Entry) -> Entry:
    if base is None:
        return entry
    if not (placed := entries.find(base.text(location.path) or "", entry.id)):
        raise Invalid(f"`base` is older than the entry {entry.id}.", "Pass the `commit` from memory_get on that entry.")
    return placed.entry


def _content(edit: Edit, entry: Entry, as_read: Entry) -> str:
    name = f"the entry {entry.id}"
    if edit.mode == "append":
        edits.check_append(edit.content, entry.content)
    if edit.mode == "rewrite" and not edit.heading:
        content = edit.content
    else:
        content = edits.apply_to_text(edit, name, as_read.content)
        if edit.mode != "replace" and not as_read.content.endswith("\n"):
            content = content.removesuffix("\n").removesuffix("\r")
    merged = merge_text(*(text + "\n" for text in (as_read.content, entry.content, content)))
    return (edits.settled(name, merged) or "").removesuffix("\n")
