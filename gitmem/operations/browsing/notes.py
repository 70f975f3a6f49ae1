"""Notes as a person reads them: whole, with their pictures, and with what they answer or what has replaced them."""

from itertools import islice
from typing import Any

from gitmem.base.text import one_line
from gitmem.markdown.entries import derived_id
from gitmem.memory.session import Needs, Session
from gitmem.operations.notes.memory_search import hit_of
from gitmem.operations.notes.related import attachments_of, related_to
from gitmem.operations.operation import operation
from gitmem.search.passages import day_in_name
from gitmem.search.snippets import snippet
from gitmem.search.view import Found

Card = dict[str, Any]
_CARD_CHARS, _RELATED_AT_ONCE = 1500, 200


def card_of(session: Session, found: Found, *, whole: bool = False) -> Card:
    """A search's hit, with more of its text."""
    text = found.text if whole else snippet(found.text, {}, found.fence, _CARD_CHARS)[0]
    card: Card = {**hit_of(session, session.known_projects(), found, 0, {}), "snippet": text}
    card["isCut"] = not whole and len(found.text) > _CARD_CHARS
    return with_surroundings(session, card) if found.entry else card | {"day": day_in_name(found.location.path)}


def with_surroundings(session: Session, hit: Card) -> Card:
    """Add what a list shows beside a note."""
    view = session.view()
    if not (note := view.entry(hit["id"]) if "id" in hit else None):
        return hit
    parent, corrections = view.entry(note.metadata.reply_to), session.currency().corrections(note)
    return hit | {
        "author": note.metadata.author,
        "captured": note.metadata.captured,
        "attachments": attachments_of(session.snapshot.branch(note.location.branch), note.location, note.entry_id),
        "parent": parent and one_line(parent.text, 80),
        "corrections": [
            {"id": each.entry_id, "client": each.location.client, "text": one_line(each.text, 200)}
            for each in corrections[:3]
        ],
        "replies": sum(not each.metadata.reaction for each in islice(view.linking_to("replyTo", note.entry_id), 1000)),
    }


@operation(Needs.NOTHING)
def cards_of(session: Session, hits: list[Card]) -> list[Card]:
    return [with_surroundings(session, hit) | {"isCut": hit["snippet"].rstrip("`~\n").endswith("…")} for hit in hits]


@operation(Needs.DISK)
def whole_note(session: Session, entry_id: str, skip: int = 0) -> Card:
    """`skip` is how many of its comments and links to leave out, for a later page."""
    location = session.to_read(session.find_entry(entry_id).location.path)
    note = session.find_entry(entry_id)
    assert note.entry
    related = list(islice(related_to(session.view(), note.entry), skip, skip + _RELATED_AT_ONCE + 1))
    shown: Card = {kind: [] for kind in ("comments", "reactions", "links", "backlinks")}
    for kind, each in related[:_RELATED_AT_ONCE]:
        if kind != "reactions" and "id" in each:
            each = card_of(session, session.find_entry(each["id"]), whole=kind == "comments")
        shown[kind].append(each)
    replaced = filter(None, map(session.view().entry, dict(session.currency().links_from(note))))
    return (
        card_of(session, note, whole=True)
        | shown
        | {
            "replaces": [card_of(session, each) for each in replaced],
            "version": derived_id(note.text),
            "commit": session.snapshot.branch(location.branch).commit,
            "nextSkip": skip + _RELATED_AT_ONCE if len(related) > _RELATED_AT_ONCE else None,
        }
    )
