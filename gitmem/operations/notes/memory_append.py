from dataclasses import replace
from typing import NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.base.errors import Conflict
from gitmem.base.text import one_line
from gitmem.markdown import entries
from gitmem.markdown.metadata import DESCRIPTION, Metadata
from gitmem.memory.session import Needs, Session
from gitmem.operations import paging
from gitmem.operations.arguments import Arguments, Content, JsonObject, OptionalLabel
from gitmem.operations.notes.checks import check_filter, check_note, check_relations, with_project
from gitmem.operations.operation import tool
from gitmem.rules import paths
from gitmem.rules.access import Rights
from gitmem.search.view import Found
from gitmem.store import walks
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.writing import Change


class Append(Arguments):
    content: Content = Field(description="One self-contained note, in Markdown.")
    metadata: JsonObject = Field(None, description=DESCRIPTION)
    key: OptionalLabel = Field(None, description="Makes a retry safe: the same key stores one note.")


class Appended(TypedDict):
    id: str
    path: str
    commit: str
    # Left out for a global note.
    project: NotRequired[str]
    warnings: NotRequired[list[str]]


@tool("POST /notes", Needs.NOTHING, role=Rights.identity, creates=True, scopes=("write",))
def memory_append(session: Session, arguments: Append) -> Appended:
    """Save a note in your own daily log. Use it whenever you learn something worth recalling later: a decision, a
    preference, a fix, a result. Other agents can search it at once. Never include secrets."""
    client, content, key = session.rights.identity(), arguments.content, arguments.key
    metadata = Metadata(arguments.metadata or {})
    metadata.check()
    entry = entries.Entry(entries.random_id(), session.now, content, key, with_project(session, metadata))
    check_note(session, entry)
    if metadata.filter_name:
        check_filter(session, content)
    metadata = check_relations(session, entry.metadata)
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
    paging.add_warnings(result, warnings)
    project = earlier.project if earlier else metadata.project
    return result | {"project": project} if project else result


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
