from typing import Any

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.base import limits
from gitmem.base.errors import Conflict, Forbidden, Invalid
from gitmem.base.text import one_line, to_json
from gitmem.history import log
from gitmem.markdown import entries, metadata
from gitmem.markdown.entries import Entry
from gitmem.memory.session import Session
from gitmem.operations.arguments import Arguments, Content, Metadata, Operation, OptionalLabel, require_text
from gitmem.rules import paths
from gitmem.search.view import Found
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.writing import Change


class Append(Arguments):
    content: Content = Field(description="One self-contained note, in Markdown.")
    metadata: Metadata = Field(
        None,
        description="Any JSON. Known keys: tags, author, visibility (shared|private), pinned, archived, links, "
        "filterName, and with an entry id: replyTo (+ reaction), supersedes (a correction).",
    )
    key: OptionalLabel = Field(None, description="Makes a retry safe: the same key stores one note.")


class Appended(TypedDict):
    id: str
    path: str
    commit: str


def append(session: Session, arguments: Append) -> Appended:
    client, content = session.rights.identity(), require_text(arguments.content, "content")
    session.writer.scan(content=content, metadata=to_json(arguments.metadata), key=arguments.key)
    fields = check_relations(session, arguments.metadata or {})
    if fields.get("filterName"):
        check_filter(session, content)
    private = metadata.is_private(fields)
    entry_id = entries.keyed_id(client, private, arguments.key) if arguments.key else entries.random_id()
    entry = Entry(entry_id, session.now, content, arguments.key, fields)
    branch = paths.branch_of(client, private)
    session.to_write(session.daily_notes(branch, session.snapshot.branch(branch)).open_path(str(session.now.date())))
    path, earlier = "", None

    def build(version: Version) -> Change | None:
        nonlocal path, earlier
        # The index is at least as new as `version`, and the swap fails if the branch has moved since.
        if arguments.key and (earlier := _keyed(session, branch, arguments.key)):
            return None
        notes = session.daily_notes(branch, version)
        path = notes.add(entry)
        return Change(notes.files([path]), Message(f"Note: {one_line(content, 66)}", trailers={"Entry": entry_id}))

    commit = session.commit(branch, build)
    return _repeated(session, earlier, entry) if earlier else Appended(id=entry_id, path=path, commit=commit)


def check_relations(session: Session, fields: dict[str, Any]) -> dict[str, Any]:
    """The entries that metadata names must exist. A reply to a private note is private unless it says otherwise."""
    if fields.get("reaction") and not fields.get("replyTo"):
        raise Invalid("A `reaction` needs `replyTo`.", "Set metadata.replyTo to the id of the entry.")
    rights = session.rights
    for corrected in map(session.find_entry, metadata.names(fields.get("supersedes"))):
        if (
            rights.client in session.config.curators
            and not rights.is_curator
            and corrected.location.client != rights.client
        ):
            raise Forbidden(
                "A curator's correction hides the older note, so it needs a pinned identity.",
                "Have MCP_MEMORY_CLIENT_ID set for this server, or reply to the note instead.",
            )
    if fields.get("replyTo") and session.find_entry(fields["replyTo"]).location.private:
        return fields | {"visibility": fields.get("visibility") or "private"}
    return fields


def check_filter(session: Session, expression: str) -> None:
    from gitmem.search.filters import Filter

    limits.QUERY.check(len(expression), "The filter")
    Filter(expression, session.now)


def _keyed(session: Session, branch: str, key: str) -> Found | None:
    with session.view([branch]) as view:
        return next(view.passages("p.key = ? AND f.branch = ?", [key, branch]), None)


def _repeated(session: Session, earlier: Found, entry: Entry) -> Appended:
    entry_id = (earlier.entry or entry).id
    if earlier.text != entry.content:
        raise Conflict(
            f"This key was already used, for the entry {entry_id}, with other content.",
            "Use a new key for a new note, or change that entry with memory_update.",
        )
    path, tip = earlier.location.path, session.store.branch(earlier.location.branch).commit
    return Appended(id=entry_id, path=path, commit=log.adding_entry(session.store, [tip], entry_id, path) or tip)


OPERATION = Operation(
    "memory_append",
    "Save a note in your own daily log. Use it whenever you learn something worth recalling later: a decision, "
    "a preference, a fix, a result. Other agents can search it at once. Never include secrets.",
    Append,
    Appended,
    append,
    scopes=("write",),
    route="POST /notes",
)
