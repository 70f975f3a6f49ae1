from dataclasses import replace
from typing import NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.base.errors import Conflict
from gitmem.base.text import one_line
from gitmem.base.times import has_passed
from gitmem.markdown import entries
from gitmem.markdown.metadata import DESCRIPTION, SCHEMA, Metadata
from gitmem.memory.session import Needs, Session
from gitmem.operations import paging
from gitmem.operations.arguments import Arguments, Content, JsonObject, OptionalLabel
from gitmem.operations.notes.checks import (
    as_stored,
    check_filter,
    check_note,
    check_relations,
    with_git_branch,
    with_project,
)
from gitmem.operations.notes.similar_notes import Similar, how_to_settle, similar_to
from gitmem.operations.operation import tool
from gitmem.rules import paths
from gitmem.rules.access import Rights
from gitmem.search.view import Found
from gitmem.store import walks
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.writing import Change, check_shareable


class Append(Arguments):
    content: Content = Field(description="One self-contained fact, in Markdown.")
    metadata: JsonObject = Field(None, description=DESCRIPTION, json_schema_extra={"properties": SCHEMA})
    key: OptionalLabel = Field(None, description="Makes a retry safe: the same key stores one note.")


class Appended(TypedDict):
    id: str
    path: str
    commit: str
    # Left out for a global note.
    project: NotRequired[str]
    # Left out while the index is being built.
    similar: NotRequired[list[Similar]]
    # What to do about them.
    hint: NotRequired[str]
    warnings: NotRequired[list[str]]


@tool("POST /notes", Needs.NOTHING, role=Rights.identity, creates=True, scopes=("write",))
def memory_append(session: Session, arguments: Append) -> Appended:
    """Save a note whenever you learn something worth recalling: a decision, a preference, a fix; and before you stop
    with work unfinished. Never include secrets. Read `similar` in the result: if your note outdates one, say so."""
    client, content, key = session.rights.identity(), arguments.content, arguments.key
    metadata = with_project(session, as_stored(session, Metadata(arguments.metadata or {})))
    entry = entries.Entry(entries.random_id(), session.now, content, key, with_git_branch(session, metadata))
    check_note(session, entry)
    if metadata.filter_name:
        check_filter(session, content)
    metadata = check_relations(session, entry.metadata)
    if not metadata.is_private:
        check_shareable(content, "`content`")
    entry_id = entries.keyed_id(client, metadata.is_private, key) if key else entry.id
    entry = replace(entry, id=entry_id, metadata=metadata)
    branch = paths.branch_of(client, metadata.is_private)
    session.to_write(session.daily_notes(branch, session.snapshot.branch(branch)).open_path(str(session.now.date())))
    path, earlier = "", None

    def build(version: Version) -> Change | None:
        nonlocal path, earlier
        # The index is at least as new as `version`, and the swap fails if the branch has moved since.
        if key and (earlier := session.view([branch]).entry_with_key(branch, key)):
            return None
        notes = session.daily_notes(branch, version)
        path = notes.add(entry)
        return Change(notes.files([path]), Message(f"Note: {one_line(content, 66)}", entry=entry_id))

    warnings = _if_new_project(session, metadata.project) if (arguments.metadata or {}).get("project") else []
    commit = session.commit(branch, build)
    result = _repeated(session, earlier, entry) if earlier else Appended(id=entry_id, path=path, commit=commit)
    if project := earlier.project if earlier else metadata.project:
        result["project"] = project
    if (similar := similar_to(session, (earlier and earlier.entry) or entry)) is not None:
        result["similar"] = similar
    if similar:
        result["hint"] = how_to_settle(
            result["id"], similar, is_curator=session.rights.is_curator, is_handoff=metadata.handoff
        )
    if has_passed(metadata.expires, session.now):
        warnings.append(f"`expires` is in the past (today is {session.now:%Y-%m-%d}), so searches leave this note out.")
    paging.add_warnings(result, warnings)
    return result


def _if_new_project(session: Session, project: str) -> list[str]:
    """A name that was typed, and that nothing has yet, may be a slip."""
    known = session.known_projects()
    if not project or not known.all or known.resolve(project) in known.all:
        return []
    return [f"This is the first note of a new project, {project}. The others are: {known.listed()}."]


def _repeated(session: Session, earlier: Found, entry: entries.Entry) -> Appended:
    entry_id = (earlier.entry or entry).id
    if earlier.text != entry.content:
        raise Conflict(
            f"This key was already used, for the entry {entry_id}, with other content.",
            "Use a new key for a new note, or change that entry with memory_update.",
        )
    path, tip = earlier.location.path, session.snapshot.branch(earlier.location.branch).commit
    return Appended(id=entry_id, path=path, commit=walks.last_about_entry(session.store, [tip], entry_id, path) or tip)
