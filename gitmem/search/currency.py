"""The one rule for whether a note is still true. Search, get, the context, proposals and the page all ask it here."""

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import count, islice
from typing import NamedTuple

from gitmem.base.times import has_passed
from gitmem.rules.branches import EXTERNAL
from gitmem.rules.projects import Projects
from gitmem.search.selection import CORRECTS, Selection, State, in_projects
from gitmem.search.view import Found, View

# A handoff's successor is seldom about the same thing, so it inherits only this share of a score.
_HANDOFF_SHARE = 0.5
# Of the conversations that began last, this many are looked at for the one that stopped last.
_CAPTURES = 20


class Standing(NamedTuple):
    # The notes that stand in its place, the latest first.
    corrections: Sequence[Found] = ()
    # It can be with no corrections: a handoff does not come back when the next one is closed.
    superseded: bool = False
    # Superseded by its own writer or a curator, or as a handoff. Otherwise it stays, behind the correction.
    overruled: bool = False
    expired: bool = False

    @property
    def is_current(self) -> bool:
        return not (self.superseded or self.expired)

    @property
    def correction_ids(self) -> list[str]:
        return [each.entry_id for each in self.corrections[:5]]


class Currency:
    def __init__(self, view: View, projects: Callable[[], Projects], now: datetime) -> None:
        self.view = view
        self._projects = projects
        self._now = now
        self._known: dict[int, Standing] = {}
        self._links: dict[str, list[Found]] = {}
        self._latest: dict[int, list[Found]] = {}
        self._last_handoffs: dict[tuple[str, str, str], Found | None] = {}

    def of(self, note: Found) -> Standing:
        if not note.entry:
            return Standing()
        if note.id not in self._known:
            self._known[note.id] = self._standing(note)
        return self._known[note.id]

    def admits(self, note: Found, state: State | None) -> bool:
        """Whether a search shows a note. An archived one gets this far only if it was asked for."""
        standing = self.of(note)
        if state == "expired":
            return standing.expired
        if state == "superseded":
            return standing.superseded
        if state == "handoff":
            return standing.is_current
        return not (standing.overruled or standing.expired) or note.metadata.archived

    def corrections_first(
        self, hits: Iterable[tuple[Found, float]], is_selected: Callable[[Found], bool]
    ) -> Iterator[tuple[Found, float]]:
        """Put before each hit the notes that correct it, with its score. A note may come more than once."""
        waiting: list[tuple[float, int, Found]] = []
        order = count()
        for note, score in hits:
            while waiting and -waiting[0][0] > score:
                inherited, _, handoff = heapq.heappop(waiting)
                yield handoff, -inherited
            for correction in filter(is_selected, self.of(note).corrections):
                if note.metadata.handoff and correction.metadata.handoff:
                    heapq.heappush(waiting, (-score * _HANDOFF_SHARE, next(order), correction))
                else:
                    yield correction, score
            yield note, score
        yield from ((handoff, -inherited) for inherited, _, handoff in sorted(waiting))

    def where_work_stopped(self, projects: Collection[str], git_branch: str) -> list[Found]:
        """The open handoffs of some projects, where "" is none: that of the given git branch first, then the latest.

        With none open, it is what a hook last captured there, unless a handoff has been closed since.
        """
        last = sorted(self._last_handoffs_in(projects), key=_age_order, reverse=True)
        if still_open := [note for note in last if self._is_live(note) and self.of(note).is_current]:
            return sorted(
                still_open,
                key=lambda note: (_is_external(note.location.client), note.metadata.git_branch != git_branch),
            )
        closings = [_changed_at(each) for note in last for each in (note, *self.of(note).corrections)]
        captured = islice(
            Selection(projects=self._stored_names(projects), captured=True).timeline(self.view), _CAPTURES
        )
        latest = max((note for note in captured if self.of(note).is_current), key=_changed_at, default=None)
        return [latest] if latest and all(_changed_at(latest) > closing for closing in closings) else []

    def taken_over_by(self, handoff: Found) -> Found | None:
        """The handoff that was open until this one was written."""
        project = in_projects(self._stored_names([self._projects().resolve(handoff.project)]))
        wanted = f"p.handoff = ? AND p.id != ? AND {project}"
        order = "p.time DESC, p.id DESC LIMIT 1"
        earlier = next(self.view.passages(wanted, [handoff.metadata.git_branch, handoff.id], order), None)
        was_open = earlier and self._is_live(earlier) and not self._latest_corrections(earlier)
        return earlier if earlier and was_open and handoff in self.of(earlier).corrections else None

    def leads_to(self, old_id: str, new_id: str) -> bool:
        """Whether one note supersedes another, directly or through others."""
        seen, waiting = {old_id}, [old_id]
        while waiting:
            later = {note.entry_id for note in self._linking(waiting.pop())}
            if new_id in later:
                return True
            waiting += later - seen
            seen |= later
        return False

    def _last_handoffs_in(self, projects: Collection[str]) -> list[Found]:
        wanted = f"handoff NOTNULL AND {in_projects(self._stored_names(projects))} AND {self.view.readable('id')}"
        query = (
            f"SELECT DISTINCT coalesce(project, ''), handoff, client FROM passages p INDEXED BY handoffs WHERE {wanted}"
        )
        places = [(self._projects().resolve(name), *rest) for name, *rest in self.view.sql.execute(query)]
        return list({note.id: note for place in places if (note := self._last_handoff(*place))}.values())

    def _stored_names(self, projects: Collection[str]) -> list[str]:
        return [name for project in projects for name in self._projects().spellings(project) or [""]]

    def _standing(self, note: Found) -> Standing:
        latest = self._latest_corrections(note)
        overruled = any(
            note.entry_id in each.metadata.supersedes and self._may_overrule(each, note) and self._standing_for(each)
            for each in self._correcting(note)
        )
        standing = Standing(latest, bool(latest), overruled, has_passed(note.metadata.expires, self._now))
        return self._as_handoff(note, standing) if note.metadata.handoff else standing

    def _latest_corrections(self, note: Found) -> list[Found]:
        """The ends of the chains that start here. A chain can be long, so this is a loop and not a recursion."""
        waiting = [note]
        while waiting and note.id not in self._latest:
            corrections = self._correcting(waiting[-1])
            if unknown := [each for each in corrections if each.id not in self._latest]:
                waiting += unknown
                continue
            ends = {end.id: end for each in corrections for end in self._standing_for(each)}
            self._latest[waiting.pop().id] = sorted(ends.values(), key=_age_order, reverse=True)
        return self._latest[note.id]

    def _standing_for(self, correction: Found) -> list[Found]:
        """A correction that was archived, or has expired, counts only through a correction of its own."""
        return self._latest[correction.id] or ([correction] if self._is_live(correction) else [])

    def _correcting(self, note: Found) -> list[Found]:
        """Where two machines have made notes each other's corrections, the newer one stands."""
        return [
            each
            for each in self._linking(note.entry_id)
            if _age_order(each) > _age_order(note) or not self.leads_to(each.entry_id, note.entry_id)
        ]

    def _linking(self, entry_id: str) -> list[Found]:
        if self._has_corrections and entry_id not in self._links:
            linked = f"p.id IN (SELECT source FROM links WHERE {CORRECTS} AND target = ?)"
            self._links[entry_id] = list(self.view.passages(linked, [entry_id]))
        return self._links.get(entry_id, [])

    def _as_handoff(self, note: Found, standing: Standing) -> Standing:
        last = self._last_handoff(
            self._projects().resolve(note.project), note.metadata.git_branch, note.location.client
        )
        if not last or last.id == note.id:
            return standing
        is_open = self._is_live(last) and self.of(last).is_current
        return standing._replace(
            corrections=[*standing.corrections, *([last] if is_open and last not in standing.corrections else [])],
            superseded=True,
            overruled=True,
        )

    def _may_overrule(self, correction: Found, note: Found) -> bool:
        """No agent can hide another's word. A handoff is there for the next agent to take over."""
        writer = correction.location.client
        takes_over = note.metadata.handoff and not _is_external(writer)
        return writer in (note.location.client, *self.view.curators) or takes_over

    def _is_live(self, note: Found) -> bool:
        return not (note.metadata.archived or has_passed(note.metadata.expires, self._now))

    @cached_property
    def _has_corrections(self) -> bool:
        return bool(self.view.sql.execute(f"SELECT 1 FROM links WHERE {CORRECTS}").fetchone())

    def _last_handoff(self, project: str, git_branch: str, writer: str) -> Found | None:
        """The one that stands for this writer's. An external client cannot read others', so it takes over none."""
        place = project, git_branch, writer if _is_external(writer) else ""
        if place not in self._last_handoffs:
            wanted = f"p.handoff = ? AND (p.client = ? OR p.client NOT GLOB '{EXTERNAL}*')"
            wanted += f" AND {in_projects(self._stored_names([project]))}"
            found = self.view.passages(wanted, place[1:], "p.time DESC, p.id DESC LIMIT 1")
            self._last_handoffs[place] = next(found, None)
        return self._last_handoffs[place]


def _is_external(client: str) -> bool:
    return client.startswith(EXTERNAL)


def _changed_at(note: Found) -> datetime:
    assert note.entry
    return note.entry.updated or note.entry.time


def _age_order(note: Found) -> tuple[datetime, int]:
    assert note.entry
    return note.entry.time, note.id
