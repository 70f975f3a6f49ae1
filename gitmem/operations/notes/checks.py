"""What a note must pass. Append, update and import all use check_note.

The other checks ask what a note refers to. An import leaves them out: it must take whatever an export can hold.
"""

import re
from collections.abc import Iterable
from datetime import datetime

from gitmem.base import limits
from gitmem.base.errors import Forbidden, Invalid
from gitmem.base.text import check_storable, to_json
from gitmem.base.times import iso, parse_deadline, parsed_time
from gitmem.markdown import privacy
from gitmem.markdown.entries import Entry
from gitmem.markdown.metadata import Metadata
from gitmem.memory.session import Session
from gitmem.operations.arguments import require_text
from gitmem.rules import projects

_EARLIER_KEPT = 5


def check_note(session: Session, note: Entry, before: Entry | None = None) -> None:
    """Refuse a note that may not be stored. In an update, only the parts that differ from `before` are checked."""
    if not before or note.content != before.content:
        check_storable(require_text(note.content, "content"), "`content`")
        limits.CONTENT.check(len(note.content.encode()), "The entry" if before else "`content`")
        session.config.scanner.check(note.content, "`content`", known=lambda: before.content if before else "")
    if not before:
        session.writer.scan(key=note.key, id=note.id, record=to_json(note.record) if note.record else None)
    if note.metadata != (before.metadata if before else {}):
        note.metadata.check()
        known = to_json(before.metadata) if before else ""
        session.config.scanner.check(to_json(note.metadata), "`metadata`", known=lambda: known)


def check_filter(session: Session, expression: str) -> None:
    from gitmem.search.filters import Filter

    limits.QUERY.check(len(expression), "The filter")
    Filter(expression, session.now)


def as_stored(session: Session, given: Metadata) -> Metadata:
    """Check the keys that a caller has sent, and spell them as they are stored. A value of None stays, as a removal."""
    given.check()
    if given.get("handoff") is not None and not isinstance(given["handoff"], bool):
        raise Invalid("`metadata.handoff` must be true or false.", "Say where work stopped in `content`.")
    if "dismissesItems" in given or "alsoSupersedes" in given:
        raise Invalid("gitmem sets `dismissesItems` and `alsoSupersedes` itself.", "Leave that key out.")
    stored = Metadata(given)
    if given.get("expires") is not None:
        stored["expires"] = deadline(session, given.expires, session.now)
    if given.supersedes:
        is_one = isinstance(given["supersedes"], str) and len(given.supersedes) == 1
        stored["supersedes"] = given.supersedes[0] if is_one else given.supersedes
    return stored


def deadline(session: Session, given: str, start: datetime) -> str:
    """`expires` as it is stored. A span counts from `start`."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", given.strip()) and parsed_time(given.strip()):
        return given.strip()
    try:
        return iso(parse_deadline(given, start, session.config.zone).replace(microsecond=0))
    except Invalid:
        raise Invalid(
            "`expires` is not a time.", "Give the note's last day, as in 2027-01-31, or a span such as 7d."
        ) from None


def with_git_branch(session: Session, metadata: Metadata) -> Metadata:
    """A handoff is for the branch that its writer is on, if it is about the project that the writer is in."""
    if metadata.handoff and "gitBranch" not in metadata and metadata.project == session.here and session.git_branch:
        return metadata.changed({"gitBranch": session.git_branch})
    return metadata


def with_project(session: Session, metadata: Metadata) -> Metadata:
    """A new note's metadata. Unless that names a project, a reply or a correction takes its subject's."""
    if metadata.get("project") is not None:
        return with_named_project(session, metadata)
    if about := metadata.reply_to or next(iter(metadata.supersedes), ""):
        project = session.find_entry(about).project
    else:
        project = "" if metadata.filter_name else session.here
    return metadata.changed({"project": project}) if project else metadata


def with_named_project(session: Session, metadata: Metadata) -> Metadata:
    """Spell the project that a caller has named as it is stored. For `global`, the key is left out."""
    name = projects.named(metadata["project"], "`metadata.project`")
    if name and "/" not in name:
        name = session.known_projects().meant_by(name)
    return metadata.changed({"project": name or None})


def with_visibility(content: str, given: Metadata, *, corrects_private: bool, replies_to_private: bool) -> Metadata:
    """A new note is private if it asks to be in any way, or corrects a private one.

    So is a reply to a private one, unless it says otherwise.
    """
    must_be = corrects_private or privacy.note_asks(content, given)
    if given.is_private or not (must_be or (replies_to_private and not given.visibility)):
        return given
    if given.visibility:
        cause = "corrects a private one" if corrects_private else "is marked as private"
        raise Invalid(
            f"`visibility` is shared, but the note {cause}.",
            "Nothing was stored. Leave `visibility` out to keep it private; to share it, take the other out.",
        )
    return given.changed({"visibility": "private"})


def names_private_note(session: Session, ids: Iterable[str]) -> bool:
    return any(session.find_entry(each).location.private for each in ids if each)


def check_relations(session: Session, metadata: Metadata, entry_id: str = "") -> Metadata:
    """The entries that it names must exist."""
    if metadata.reaction and not metadata.reply_to:
        raise Invalid("A `reaction` needs `replyTo`.", "Set metadata.replyTo to the id of the entry.")
    rights = session.rights
    only_claims_to_curate = rights.client in session.config.curators and not rights.is_curator
    earlier: list[str] = []
    for corrected in map(session.find_entry, metadata.supersedes):
        if corrected.entry_id == entry_id:
            raise Invalid("A note cannot supersede itself.", "Give the id of the older note as `supersedes`.")
        if entry_id and session.currency().leads_to(entry_id, corrected.entry_id):
            raise Invalid(
                f"{corrected.entry_id} supersedes {entry_id} already, so this would go in a circle.",
                f"Write a new note that supersedes {corrected.entry_id}.",
            )
        if metadata.is_private or not corrected.location.private:
            earlier += corrected.metadata.supersedes + corrected.metadata.also_supersedes
        if only_claims_to_curate and corrected.location.client != rights.client:
            raise Forbidden(
                "A curator's correction hides the older note, so it needs a pinned identity.",
                "Have MCP_MEMORY_CLIENT_ID set for this server, or reply to the note instead.",
            )
    if metadata.reply_to:
        session.find_entry(metadata.reply_to)
    return metadata.changed({"alsoSupersedes": list(dict.fromkeys(earlier))[:_EARLIER_KEPT] or None})
