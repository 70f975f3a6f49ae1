"""What a note must pass. Append, update and import all use check_note.

The other checks ask what a note refers to. An import leaves them out: it must take whatever an export can hold.
"""

import re
from collections.abc import Iterable
from datetime import datetime

from gitmem.base import limits
from gitmem.base.errors import Forbidden, Invalid, SecretFound
from gitmem.base.text import check_storable, to_json
from gitmem.base.times import iso, parse_deadline, parsed_time
from gitmem.currency.old_forms import OWN_KEYS
from gitmem.markdown import privacy
from gitmem.markdown.entries import Entry
from gitmem.markdown.metadata import Metadata
from gitmem.memory.session import Session
from gitmem.operations.arguments import require_text
from gitmem.search.view import Found


def check_note(session: Session, note: Entry, before: Entry | None = None) -> None:
    """Refuse a note that may not be stored. In an update, only the parts that differ from `before` are checked."""
    if not before or note.content != before.content:
        check_storable(require_text(note.content, "content"), "`content`")
        limits.CONTENT.check(len(note.content.encode()), "The entry" if before else "`content`")
        session.config.scanner.check(note.content, "`content`", known=lambda: before.content if before else "")
    if not before:
        session.writer.scan(key=note.key, id=note.id, record=to_json(note.record) if note.record else None)
        _check_place(session, note)
    if note.metadata != (before.metadata if before else {}):
        note.metadata.check()
        known = to_json(before.metadata) if before else ""
        session.config.scanner.check(to_json(note.metadata), "`metadata`", known=lambda: known)


def _check_place(session: Session, note: Entry) -> None:
    try:
        session.writer.scan(place=to_json(note.place) if note.place else None)
    except SecretFound as found:
        raise SecretFound(
            "The note would name its project's origin or folder, or its git branch, and one of those has a secret or "
            "purged text. So it was not stored.",
            f"Rename that, or run `git config gitmem.project NAME`. {found.hint.rpartition('. ')[2]}",
        ) from None


def check_filter(session: Session, expression: str) -> None:
    from gitmem.search.filters import Filter

    limits.QUERY.check(len(expression), "The filter")
    Filter(expression, session.now)


def as_stored(session: Session, given: Metadata) -> Metadata:
    """Check the keys that a caller has sent, and spell them as they are stored. A value of None stays, as a removal."""
    given.check()
    if given.get("handoff") is not None and not isinstance(given["handoff"], bool):
        raise Invalid("`metadata.handoff` must be true or false.", "Say where work stopped in `content`.")
    if own := next((key for key in OWN_KEYS if key in given), None):
        raise Invalid(f"gitmem keeps the key `{own}` for itself.", "Leave it out.")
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


def check_reply(session: Session, metadata: Metadata) -> None:
    if metadata.reaction and not metadata.reply_to:
        raise Invalid("A `reaction` needs `replyTo`.", "Set metadata.replyTo to the id of the entry.")
    if metadata.reply_to:
        session.find_entry(metadata.reply_to)


def check_supersedes(session: Session, ids: Iterable[str], entry_id: str = "") -> list[Found]:
    """The notes with these ids, if the note `entry_id`, or else a new one, can supersede them."""
    rights, olders = session.rights, list(map(session.find_entry, dict.fromkeys(ids)))
    only_claims_to_curate = rights.client in session.config.curators and not rights.is_curator
    for older in olders:
        if older.entry_id == entry_id:
            raise Invalid("A note cannot supersede itself.", "Give the id of the older note as `supersedes`.")
        if older.is_record:
            raise Invalid(f"{older.entry_id} is a record of gitmem's own, and no note.", "Give a note's id.")
        if entry_id and session.currency().judge.leads_to(entry_id, older.entry_id):
            raise Invalid(
                f"{older.entry_id} supersedes {entry_id} already, so this would go in a circle.",
                f"Write a new note that supersedes {older.entry_id}.",
            )
        if only_claims_to_curate and older.location.client != rights.client:
            raise Forbidden(
                "A curator's correction hides the older note, so it needs a pinned identity.",
                "Have MCP_MEMORY_CLIENT_ID set for this server, or reply to the note instead.",
            )
    return olders
