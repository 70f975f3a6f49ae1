"""What an append says of the earlier text that the new note may repeat or replace."""

import sqlite3
from contextlib import suppress
from typing import TYPE_CHECKING, NotRequired

from gitmem.base.errors import Busy, GitmemError, Unavailable
from gitmem.base.text import one_line
from gitmem.base.times import iso
from gitmem.markdown.entries import Entry
from gitmem.memory.session import Session
from gitmem.operations.notes.marks import git_branch_of
from gitmem.operations.operation import Provenance, provenance
from gitmem.search.rows import kind_of
from gitmem.search.similar import Candidate, Comparison, close_to_the_best
from gitmem.search.view import Found
from gitmem.store.repository import GitError

if TYPE_CHECKING:
    from gitmem.search.embeddings import Vectors

_MOST, _MOST_HANDOFFS, _TEXT_CHARS = 3, 5, 400


class Similar(Provenance):
    text: str
    # A note has `id` and `time`, and a trusted line has `line`.
    id: NotRequired[str]
    time: NotRequired[str]
    line: NotRequired[int]
    project: NotRequired[str]
    handoff: NotRequired[bool]
    gitBranch: NotRequired[str]


def similar_to(session: Session, entry: Entry) -> list[Similar] | None:
    """None if that cannot be told at once. The note is stored by now, so no failure here may become the write's."""
    about = entry.metadata
    if kind_of(entry) or about.reply_to or about.captured or "read" not in session.rights.caller.scopes:
        return []
    try:
        return _similar_to(session, entry)
    except Busy:
        session.jobs.start("index")
    except (GitmemError, OSError, GitError, sqlite3.Error):
        pass  # the next search meets it too, and mends it or says so
    return None


def usable_vectors(session: Session) -> "Vectors | None":
    """Without the model, likeness goes by words. A search says why."""
    with suppress(Unavailable):
        return session.vectors()
    return None


def _similar_to(session: Session, entry: Entry) -> list[Similar]:
    view, known = session.view(at_once=True), session.known_projects()
    if entry.metadata.handoff:
        others = session.currency().open_handoffs([known.resolve(entry.project.encode())], entry.metadata.git_branch)
        return [shown_note(session, each) for each in others if each.entry_id != entry.id][:_MOST_HANDOFFS]
    comparison = Comparison(view, known, usable_vectors(session), entry.content, entry.project.encode())
    notes = (
        each for each in comparison.notes(session.currency()) if (each.shown_as or each).found.entry_id != entry.id
    )
    best = close_to_the_best(comparison.likeliest([*notes, *comparison.trusted_lines()]))
    once = {(each.found.id, each.line): each for each in best}
    return [_shown(session, each) for each in list(once.values())[:_MOST]]


def _shown(session: Session, candidate: Candidate) -> Similar:
    shown = shown_note(session, candidate.found)
    return shown | {"text": one_line(candidate.text, _TEXT_CHARS), "line": candidate.line} if candidate.line else shown


def shown_note(session: Session, found: Found) -> Similar:
    similar = Similar(**provenance(found.location), text=one_line(found.text, _TEXT_CHARS))  # type: ignore[typeddict-item]
    if found.entry:
        similar.update({"id": found.entry.id, "time": iso(found.entry.time)})
    if found.project:
        similar["project"] = session.known_projects().resolve(found.project)
    if branch := git_branch_of(found):
        similar["gitBranch"] = branch
    return similar | {"handoff": True} if found.metadata.handoff else similar


def how_to_settle(entry_id: str, similar: list[Similar], *, is_curator: bool, is_handoff: bool) -> str:
    if is_handoff:
        return (
            "These handoffs are open too. If one is done, or yours takes its place, call memory_update with "
            '{"target":"ITS ID","metadata":{"closed":true}}. Leave those about other work.'
        )
    told = []
    if any("id" in each for each in similar):
        told.append(
            "If your note makes one of these notes untrue, repeats it, or finishes that handoff, call memory_update "
            f'with {{"target":"{entry_id}","metadata":{{"supersedes":"ITS ID"}}}}.'
        )
    if any("line" in each for each in similar):
        tool = "memory_update" if is_curator else "memory_propose_update"
        told.append(f"If it makes a trusted line untrue, call {tool} on its path, in replace mode.")
    return " ".join([*told, "If they are only related, do nothing."])
