"""What a note must pass, whether it is appended, updated or imported."""

from gitmem.base import limits
from gitmem.base.errors import Forbidden, Invalid
from gitmem.base.text import check_storable, to_json
from gitmem.markdown.entries import Entry
from gitmem.markdown.metadata import Metadata
from gitmem.memory.session import Session
from gitmem.operations.arguments import require_text


def check_note(session: Session, note: Entry, before: Entry | None = None) -> None:
    """Refuse a note that may not be stored. In an update, only the parts that differ from `before` are checked."""
    if not before or note.content != before.content:
        check_storable(require_text(note.content, "content"), "`content`")
        limits.CONTENT.check(len(note.content.encode()), "The entry" if before else "`content`")
        session.config.scanner.check(note.content, "`content`", known=lambda: before.content if before else "")
    if not before:
        session.writer.scan(key=note.key, id=note.id)
    if note.metadata != (before.metadata if before else {}):
        note.metadata.check()
        known = to_json(before.metadata) if before else ""
        session.config.scanner.check(to_json(note.metadata), "`metadata`", known=lambda: known)
        if note.metadata.reaction and not note.metadata.reply_to:
            raise Invalid("A `reaction` needs `replyTo`.", "Set metadata.replyTo to the id of the entry.")
    if note.metadata.filter_name:
        from gitmem.search.filters import Filter

        limits.QUERY.check(len(note.content), "The filter")
        Filter(note.content, session.now)


def check_relations(session: Session, metadata: Metadata) -> Metadata:
    """The entries that it names must exist. A reply to a private note is made private, unless it says otherwise.

    An import cannot ask this, since the entry that a record names may come later in it.
    """
    rights = session.rights
    only_claims_to_curate = rights.client in session.config.curators and not rights.is_curator
    for corrected in map(session.find_entry, metadata.supersedes):
        if only_claims_to_curate and corrected.location.client != rights.client:
            raise Forbidden(
                "A curator's correction hides the older note, so it needs a pinned identity.",
                "Have MCP_MEMORY_CLIENT_ID set for this server, or reply to the note instead.",
            )
    if metadata.reply_to and session.find_entry(metadata.reply_to).location.private:
        return metadata.changed({"visibility": metadata.visibility or "private"})
    return metadata
