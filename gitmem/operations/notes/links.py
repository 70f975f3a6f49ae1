"""Saying that a note supersedes another, or that a handoff is closed, and taking that back.

A writer's own link is in its note's metadata. Any other is a record, on the branch of whoever made it.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from gitmem.base.errors import Forbidden, Invalid
from gitmem.base.text import to_json
from gitmem.currency.records import Closing, Record, Supersession
from gitmem.markdown.metadata import Metadata
from gitmem.memory.session import Session
from gitmem.operations.notes.bulk_edits import change_notes
from gitmem.operations.notes.checks import check_supersedes
from gitmem.rules.branches import Branch
from gitmem.rules.identity import GLOBAL
from gitmem.search.view import Found

KEPT = "A link of a deleted note"


@dataclass
class Relinking:
    """What an update asks of a note's links. All of it is checked before any of it is done."""

    # The rest of the update's metadata, with `supersedes` only for the note's own new links.
    changes: Metadata
    # The ids to take out of the note's own `supersedes`.
    dropped: list[str] = field(default_factory=list)
    added: dict[Branch, list[Record]] = field(default_factory=lambda: defaultdict(list))
    removed: list[Found] = field(default_factory=list)

    def keep_records(self, session: Session, entry_id: str) -> list[str]:
        """Returns the commits."""
        commits = change_notes(session, self.removed, lambda _: None, f"Take back a mark on entry {entry_id}")
        for branch, records in self.added.items():
            told = "Close the handoff {}" if isinstance(records[0], Closing) else "Mark what entry {} supersedes"
            commits.append(session.add_records(records, told.format(entry_id), branch))
        return commits


def relinking(session: Session, note: Found, asked: Metadata) -> Relinking:
    plan = Relinking(asked.changed({"supersedes": None, "notSupersedes": None}))
    if "notSupersedes" in asked and (not asked.not_supersedes or set(asked.supersedes) & set(asked.not_supersedes)):
        raise Invalid("`notSupersedes` names no link to take off.", "Give an id that this note supersedes now.")
    if asked.not_supersedes or ("supersedes" in asked and asked["supersedes"] is None):
        _take_off(session, note, asked.not_supersedes, plan)
    if asked.supersedes:
        _link(session, note, asked, plan)
    if "closed" in asked and note.metadata.handoff:
        _close_or_reopen(session, note, plan.changes.pop("closed"), plan)
    return plan


def _link(session: Session, note: Found, asked: Metadata, plan: Relinking) -> None:
    rights, own = session.rights, []
    is_writer = note.location.client == rights.client
    for older in check_supersedes(session, asked.supersedes, note.entry_id):
        if note.location.private or (is_writer and not older.location.private):
            own.append(older.entry_id)
            continue
        if not (rights.is_curator or older.location.client == rights.client):
            raise not_the_writers(session, note)
        branch = _branch_for_record(session, older)
        links = session.currency().links_from(note)
        if not any(name == older.entry_id and each.location.branch == branch for name, each in links):
            plan.added[branch].append(Supersession(note.entry_id, older.entry_id, note.project))
    if own:
        plan.changes["supersedes"] = asked["supersedes"] if own == asked.supersedes else own


def _take_off(session: Session, note: Found, ids: list[str], plan: Relinking) -> None:
    """With no ids, all that the caller may."""
    links = [(name, each) for name, each in session.currency().links_from(note) if name in ids or not ids]
    own = [(name, each) for name, each in links if _may_take_back(session, each)]
    for name in ids or dict.fromkeys(name for name, _ in links if not own):
        if name not in dict(links):
            raise Invalid(f"{note.entry_id} has no link to {name[:64]}.", "memory_get shows what it supersedes.")
        if name not in dict(own):
            maker = dict(links)[name].location.client
            raise Forbidden(f"{maker} made that link.", "Only whoever made a link, or the owner, can take it off.")
    plan.dropped = [name for name, each in own if not each.is_record]
    plan.removed += [each for _, each in own if each.is_record]


def _close_or_reopen(session: Session, handoff: Found, closed: object, plan: Relinking) -> None:
    currency = session.currency()
    closings, verdict = currency.closings_of(handoff), currency.of(handoff)
    if not isinstance(closed, bool | None):
        raise Invalid("`metadata.closed` must be true or false.", "true closes the handoff, and false opens it again.")
    if closed:
        branch = _branch_for_record(session, handoff)
        if all(each.location.branch != branch for each in closings):
            plan.added[branch].append(Closing(handoff.entry_id))
    elif verdict.corrections:
        raise Invalid(
            f"The note {verdict.correction_ids[0]} has closed this handoff.",
            "Take its link off with metadata.notSupersedes, or write a new handoff.",
        )
    elif other := next((each for each in closings if not _may_take_back(session, each)), None):
        raise Forbidden(f"{other.location.client} closed this handoff.", "Write a new one.")
    else:
        plan.removed += closings


def _branch_for_record(session: Session, about: Found) -> Branch:
    """One that names a private note is private too."""
    return about.location.branch if about.location.private else Branch.of(session.rights.identity())


def _may_take_back(session: Session, saying: Found) -> bool:
    return session.rights.is_owner or saying.location.client == session.rights.client


def links_to_keep(note: Found) -> list[Supersession]:
    """What stays of a note that is deleted, so that a chain through it does not bring an older note back."""
    return (
        [] if note.is_record else [Supersession(note.entry_id, each, note.project) for each in note.metadata.supersedes]
    )


def not_the_writers(session: Session, note: Found) -> Forbidden:
    advice = (
        'To close this handoff, give just {"closed":true} as `metadata`.'
        if note.metadata.handoff
        else f"To correct it, save your own note with memory_append, with metadata.supersedes set to {note.entry_id}."
    )
    return Forbidden(
        f"{session.rights.client} may not write {note.location.path}: the note is {note.location.client}'s.", advice
    )


def standing_elsewhere(session: Session, newer_id: str, stored: str, older_ids: list[str]) -> list[str]:
    """Warnings of the links that hold only in the newer note's project, whose stored name is given."""
    warnings = []
    for older in filter(None, map(session.view().entry, older_ids)) if stored and older_ids else ():
        known = session.known_projects()
        own, its = known.resolve(stored), known.resolve(older.project)
        if not known.belongs(older.project, own):
            call = to_json({"target": newer_id, "metadata": {"project": its or GLOBAL}})
            warnings.append(
                f"{older.entry_id} is {f'of {its}' if its else GLOBAL}, so it is superseded only in {own}, and stands "
                f"elsewhere. To correct it everywhere, call memory_update with {call}."
            )
    return warnings[:3]
