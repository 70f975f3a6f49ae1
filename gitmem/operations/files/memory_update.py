from dataclasses import replace
from typing import NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.base.errors import Conflict, Forbidden, Invalid
from gitmem.base.text import is_blank
from gitmem.markdown import edits, entries, privacy, wiki
from gitmem.markdown.edit import Edit
from gitmem.markdown.entries import Entry
from gitmem.markdown.headings import as_line
from gitmem.markdown.lines import Document
from gitmem.markdown.merge import merge_text
from gitmem.markdown.metadata import Metadata
from gitmem.memory.session import Needs, Session, is_entry_id, no_such_entry
from gitmem.operations.arguments import JsonObject, Label, OptionalLabel, for_curators
from gitmem.operations.files.editing import (
    Editing,
    Sources,
    base_version,
    checked_sources,
    edit_of,
    stamp,
    warnings_after,
)
from gitmem.operations.notes.checks import (
    as_stored,
    check_filter,
    check_note,
    check_relations,
    names_private_note,
    with_git_branch,
    with_named_project,
)
from gitmem.operations.operation import tool
from gitmem.operations.paging import add_warnings
from gitmem.rules.access import Rights
from gitmem.rules.paths import Location
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.writing import Change, check_shareable, edited, encoded, marked_private

_VERBS = {"append": "Append to", "replace": "Replace text in", "promote": "Promote a draft to"}


class Update(Editing):
    target: Label = Field(description="A path, an entry id, or `project`.")
    metadata: JsonObject = Field(
        None, description="Keys to set on an entry, such as supersedes, expires, pinned or archived; null removes one."
    )
    move_to: OptionalLabel = for_curators("With `heading`: move that section to this trusted file, or to `project`.")
    sources: Sources = for_curators("Ids of the notes that a trusted line rests on.")


class Updated(TypedDict):
    path: str
    commit: str
    warnings: NotRequired[list[str]]


@tool("PATCH /files/{path}", Needs.DISK, role=Rights.identity, scopes=("write",), destructive=True)
def memory_update(session: Session, arguments: Update) -> Updated:
    """Change or delete an entry or file of your own; a curator also MEMORY.md and wiki/syntheses/. History keeps the
    old text. If it is refused for trusted memory, use memory_propose_update."""
    if arguments.move_to:
        return _move_section(session, arguments, arguments.move_to)
    location = None if is_entry_id(arguments.target) else session.to_write(arguments.target)
    if not (location and location.curated):
        arguments.refuse("sources", because="only trusted memory keeps them")
    if not location:
        return _update_entry(session, arguments)
    if arguments.metadata:
        raise Invalid("Only an entry has metadata.", "Give the entry's id as `target`.")
    if location.is_attachment and (arguments.mode != "delete" or arguments.heading):
        raise Invalid("An attachment can only be deleted.", "Use memory_attach to replace it.")
    edit, base = edit_of(session, arguments, location), base_version(session, arguments.base, location.branch)
    message = Message(f"{_verb(edit)} {location.path}", sources=" ".join(checked_sources(session, arguments.sources)))

    def build(version: Version) -> Change:
        text = edited(edit, location, version, base)
        if message.sources and text == version.text(location.path):
            raise Invalid(
                f"{location.path} says that already, so there is no new line for `sources` to go with.",
                "To confirm a line that is flagged as outdated, dismiss its item in memory_tidy (gitmem tidy).",
            )
        return Change({location.path: encoded(text)}, message)

    return _updated(session, location, session.commit(location.branch, build))


def _move_section(session: Session, arguments: Update, destination: str) -> Updated:
    """Both files change in one commit, which is how `why` can follow the lines."""
    arguments.refuse("content", "mode", "old", "metadata", "sources", because="`moveTo` moves a section as it is")
    source, target, heading = session.to_write(arguments.target), session.to_write(destination), arguments.heading
    if not heading or source == target or not (source.curated and target.curated):
        raise Invalid(
            "`moveTo` moves a section from one file of trusted memory to another.",
            "Give its `heading`, and two files such as MEMORY.md and wiki/syntheses/projects/acme/api.md.",
        )
    base = base_version(session, arguments.base, source.branch)

    def build(version: Version) -> Change:
        left, text = edited(Edit("delete", heading=heading), source, version, base), version.text(source.path) or ""
        section, end = edits.sections_with(heading, text).span(heading)
        lines = Document(text).lines
        notes = wiki.block_range(lines, wiki.HUMAN) if wiki.names_the_notes(heading) else None
        lines = lines[slice(*notes or (section.end, end))]
        if any(map(wiki.MARKER_LINE.match, lines)) or is_blank("".join(lines)):
            raise Invalid(f"{as_line(section)} is empty, or is part of the page's frame.", "Name a section of text.")
        arrival = Edit("append", "\n".join(lines), as_line(section), **stamp(session))
        arrived = edits.apply(arrival, target, version.text(target.path))
        subject = f"Move {section.title} from {source.path} to {target.path}"
        return Change({source.path: encoded(left), target.path: encoded(arrived)}, Message(subject))

    return _updated(session, target, session.commit(source.branch, build))


def _updated(session: Session, location: Location, commit: str) -> Updated:
    result = Updated(path=location.path, commit=commit)
    add_warnings(result, warnings_after(session, commit, [location.path]))
    return result


def _update_entry(session: Session, arguments: Update) -> Updated:
    entry_id = arguments.target.strip()
    found = session.find_entry(entry_id)
    if not session.rights.writes(found.location) and found.location.client != session.rights.client:
        raise Forbidden(
            f"{session.rights.client} may not write {found.location.path}: the note is {found.location.client}'s.",
            f"To {'close this handoff' if found.metadata.handoff else 'correct it'}, save a note of your own with "
            f"memory_append, with metadata.supersedes set to {entry_id}.",
        )
    location = session.to_write(found.location.path)
    only_metadata = arguments.metadata and arguments.content is None and arguments.mode == "append"
    if only_metadata:
        arguments.refuse("heading", "old", "base", because="with no `content`, only the metadata changes")
    edit = None if only_metadata else edit_of(session, arguments, location)
    deletes = bool(edit and edit.mode == "delete" and not edit.heading)
    if deletes:
        arguments.refuse("metadata", because="delete mode removes the entry")
    base = base_version(session, arguments.base, location.branch)
    changes = as_stored(session, Metadata(arguments.metadata or {}))
    if changes.get("project") is not None:
        changes["project"] = with_named_project(session, changes).get("project")
    if "visibility" in changes and changes.is_private != location.private:
        raise Invalid(
            "An entry's visibility is fixed once it is written, since history keeps it where it was.",
            "Write a new entry, and delete this one.",
        )

    if not location.private and privacy.note_asks("", changes):
        raise marked_private("The entry")
    if not location.private and names_private_note(session, changes.supersedes):
        raise Invalid(
            "A shared note cannot supersede a private one, since it would name that to all its readers.",
            "Nothing was changed. Archive the private note, or correct it with a new note, which will be private.",
        )

    def build(version: Version) -> Change | None:
        text = version.text(location.path) or ""
        if not (placed := entries.find(text, entry_id)):
            raise no_such_entry(entry_id)
        as_read = _as_read(base, location, placed.entry)
        files: dict[str, bytes | None] = {}
        if deletes:
            if as_read != placed.entry:
                raise Conflict(f"The entry {entry_id} has changed since `base`.", "Nothing was deleted. Read it again.")
            entry = None
            files = dict.fromkeys(version.files(location.attachments_of(entry_id)))
        else:
            content = _content(edit, placed.entry, as_read) if edit else placed.entry.content
            entry = replace(placed.entry, content=content, metadata=_with_changes(placed.entry.metadata, changes))
            if entry == placed.entry:
                return None
            check_note(session, entry, before=placed.entry)
            if edit and not location.private:
                check_shareable(entry.content, "The entry")
            if entry.metadata.filter_name and (edit or "filterName" in changes):
                check_filter(session, entry.content)
            if changes.keys() & {"replyTo", "reaction", "supersedes"}:
                earlier = check_relations(session, entry.metadata, entry_id).get("alsoSupersedes")
                entry = replace(entry, metadata=entry.metadata.changed({"alsoSupersedes": earlier}))
            if changes.handoff:
                entry = replace(entry, metadata=with_git_branch(session, entry.metadata))
        files[location.path] = entries.replaced(text, placed, entry and replace(entry, updated=session.now)).encode()
        subject = f"{_verb(edit) if edit else 'Set metadata of'} entry {entry_id}"
        return Change(files, Message(subject, changed_entry=entry_id))

    return _updated(session, location, session.commit(location.branch, build))


def _with_changes(metadata: Metadata, changes: Metadata) -> Metadata:
    """`supersedes` adds to what is there, or marking a second note would bring the first one back."""
    changed = metadata.changed(changes)
    if changes.supersedes and set(metadata.supersedes) - set(changes.supersedes):
        changed["supersedes"] = list(dict.fromkeys(metadata.supersedes + changes.supersedes))
    return changed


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


def _verb(edit: Edit) -> str:
    return _VERBS.get(edit.mode, edit.mode.capitalize() + (" a section of" if edit.heading else ""))
