"""The notes by day, with the calendar and the tags to find one's way by."""

from collections import Counter
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any

from gitmem.base.errors import Invalid
from gitmem.base.times import in_zone
from gitmem.memory.session import Needs, Session
from gitmem.operations import paging
from gitmem.operations.browsing.notes import card_of
from gitmem.operations.notes.memory_search import Search, selection_of
from gitmem.operations.operation import operation
from gitmem.rules import projects
from gitmem.search.selection import Selection
from gitmem.search.view import Found

_PAGE, _PINS = 30, 50


@operation(Needs.DISK)
def timeline(session: Session, wanted: Search, *, older_than: str | None, newer_than: str | None) -> dict[str, Any]:
    """One page, newest first. It is a log, so notes that are no longer current stay in it, marked."""
    with selection_of(session, wanted) as selection:
        selection = _in_project(session, selection, wanted.project)
        notes, has_more = _next_ones(session, selection, newer_than or older_than, newest_first=not newer_than)
        if newer_than and not has_more:  # that is the first page, which should be a full one
            newer_than, (notes, has_more) = None, _next_ones(session, selection, None, newest_first=True)
        elif newer_than:
            notes.reverse()
        is_first = not (older_than or newer_than)
        pins = islice(replace(selection, pinned=True).timeline(session.view()), _PINS) if is_first else ()
        return {
            "cards": [card_of(session, each) for each in notes],
            "pins": [card_of(session, each) for each in pins if session.currency().of(each).is_current],
            "newer": _place(notes[0]) if notes and not is_first else None,
            "older": _place(notes[-1]) if notes and (has_more or newer_than) else None,
        }


@operation(Needs.NOTHING)
def notes_by_day(session: Session, wanted: Search, month: date) -> Counter[date]:
    """How many each day of a month has."""
    first = in_zone(datetime.combine(month.replace(day=1), time()), session.config.zone)
    with selection_of(session, wanted) as selection:
        # A dated file counts on its own day, in whatever zone.
        around = replace(
            _in_project(session, selection, wanted.project), since=first - timedelta(1), until=first + timedelta(32)
        )
        return Counter(
            date.fromisoformat(day) if day else datetime.fromtimestamp(moment, session.config.zone).date()
            for moment, day in around.dates(session.view())
        )


@operation(Needs.NOTHING)
def project_overview(session: Session, name: str) -> dict[str, Any]:
    """A project's trusted page, if it has one, and where work on it stopped."""
    project = session.known_projects().existing(name)
    page = session.locate(session.page_of(project, to_read=True)) if project else None
    session.read_in(project)
    stopped = session.currency().where_work_stopped([project], "")
    return {
        "page": page and page.path,
        "hasPage": bool(page and session.snapshot.text(page)),
        "handoffs": [card_of(session, each) for each in stopped[:5]],
    }


def _in_project(session: Session, selection: Selection, name: str | None) -> Selection:
    if not projects.asks_for_one(name):
        return selection
    known = session.known_projects()
    session.read_in(project := known.existing(name))
    return replace(selection, projects=known.spellings(project) or [""])


def _next_ones(
    session: Session, selection: Selection, beyond: str | None, *, newest_first: bool
) -> tuple[list[Found], bool]:
    place = None
    if beyond:
        try:
            place = float(beyond.partition("_")[0]), paging.numbers(beyond.partition("_")[2])[0]
        except (ValueError, Invalid):
            raise Invalid("That is no place in the timeline.", "Start again from the newest notes.") from None
    found = selection.in_time_order(session.view(), place, newest_first=newest_first)
    wanted = (each for each in found if not selection.state or session.currency().admits(each, selection.state))
    notes = list(islice(wanted, _PAGE + 1))
    return notes[:_PAGE], len(notes) > _PAGE


def _place(found: Found) -> str:
    return f"{found.time}_{found.id}"
