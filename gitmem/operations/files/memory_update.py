from collections.abc import Sequence
from typing import NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.base.errors import Invalid
from gitmem.base.text import is_blank
from gitmem.markdown import edits, wiki
from gitmem.markdown.edit import Edit
from gitmem.markdown.headings import as_line
from gitmem.markdown.lines import Document
from gitmem.markdown.metadata import Metadata
from gitmem.memory.session import Needs, Session, is_entry_id
from gitmem.operations.arguments import JsonObject, Label, OptionalLabel, for_curators
from gitmem.operations.files.editing import (
    Editing,
    Sources,
    base_version,
    checked_sources,
    edit_of,
    stamp,
    verb_of,
    warnings_after,
)
from gitmem.operations.files.entry_updates import update_entry
from gitmem.operations.operation import tool
from gitmem.operations.paging import add_warnings
from gitmem.rules.access import Rights
from gitmem.rules.paths import Location
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.writing import Change, edited, encoded


class Update(Editing):
    target: Label = Field(description="A path, an entry id, or `project`.")
    metadata: JsonObject = Field(
        None,
        description="Keys to set on an entry: supersedes, notSupersedes, closed, expires, archived…; null removes one.",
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
        note = session.find_entry(arguments.target)
        commit, warnings = update_entry(session, note, arguments, Metadata(arguments.metadata or {}))
        return _updated(session, note.location, commit, warnings)
    if arguments.metadata:
        raise Invalid("Only an entry has metadata.", "Give the entry's id as `target`.")
    if location.is_attachment and (arguments.mode != "delete" or arguments.heading):
        raise Invalid("An attachment can only be deleted.", "Use memory_attach to replace it.")
    edit, base = edit_of(session, arguments, location), base_version(session, arguments.base, location.branch)
    message = Message(f"{verb_of(edit)} {location.path}", sources=" ".join(checked_sources(session, arguments.sources)))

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
    base, project = base_version(session, arguments.base, source.branch), session.project_of_page(target.path)

    def build(version: Version) -> Change:
        left, text = edited(Edit("delete", heading=heading), source, version, base), version.text(source.path) or ""
        section, end = edits.sections_with(heading, text).span(heading)
        lines = Document(text).lines
        notes = wiki.block_range(lines, wiki.HUMAN) if wiki.names_the_notes(heading) else None
        lines = lines[slice(*notes or (section.end, end))]
        if any(map(wiki.MARKER_LINE.match, lines)) or is_blank("".join(lines)):
            raise Invalid(f"{as_line(section)} is empty, or is part of the page's frame.", "Name a section of text.")
        arrival = Edit("append", "\n".join(lines), as_line(section), **stamp(session), project=project)
        arrived = edits.apply(arrival, target, version.text(target.path))
        subject = f"Move {section.title} from {source.path} to {target.path}"
        return Change({source.path: encoded(left), target.path: encoded(arrived)}, Message(subject))

    return _updated(session, target, session.commit(source.branch, build))


def _updated(session: Session, location: Location, commit: str, warnings: Sequence[str] = ()) -> Updated:
    result = Updated(path=location.path, commit=commit)
    add_warnings(result, [*warnings, *warnings_after(session, commit, [location.path])])
    return result
