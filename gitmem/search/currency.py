"""The facts that currency/ judges, read from the index for one reader in one place."""

from collections.abc import Collection, Iterator
from datetime import datetime
from functools import cache, cached_property
from itertools import islice

from gitmem.currency import old_forms
from gitmem.currency.facts import Link, Note, Reader, Said
from gitmem.currency.records import Closing, Retirement, Supersession
from gitmem.currency.verdicts import Judge, State, Verdict
from gitmem.rules.branches import EXTERNAL
from gitmem.rules.identity import Identity
from gitmem.rules.projects import Projects
from gitmem.search.decision_log import DecisionLog
from gitmem.search.index import FIRST_PRIVATE_ID
from gitmem.search.project_facts import old_renames
from gitmem.search.selection import SAYINGS, Selection, in_projects
from gitmem.search.view import Found, View

# Of the conversations that began last, this many are looked at for the one that stopped last.
_CAPTURES = 20
# Of the latest handoffs, so many are looked at, and so many open ones taken.
_HANDOFFS, _OPEN_HANDOFFS = 1000, 20


class Currency:
    def __init__(self, view: View, projects: Projects, now: datetime, project: str, git_branch: str = "") -> None:
        """`project` is where the reader is, or empty."""
        self.view, self.projects = view, projects
        self._notes: dict[int, Found] = {}
        self._sayings = cache(lambda entry_id: view.said_by(SAYINGS, entry_id))
        self._taken_over = cache(self._old_handoffs_closed_on)
        self.in_project = cache(lambda other: Currency(view, projects, now, other))
        reader = Reader(
            now,
            view.curators,
            is_here=lambda stored: bool(project) and projects.belongs(stored, project),
            is_within=lambda stored, other: projects.belongs(stored, projects.label_of(other)),
            git_branch=git_branch,
        )
        self.judge = Judge(self._said_of, reader)

    def of(self, found: Found) -> Verdict:
        return self.judge.verdict(self.note_of(found)) if found.entry else Verdict()

    def note_of(self, found: Found) -> Note:
        assert found.entry
        self._notes[found.id], about = found, found.metadata
        where = found.location.client, found.entry.time, found.project, found.entry.side_branch
        return Note(found.entry.id, *where, about.handoff, about.archived, about.expires, found.id)

    def corrections(self, found: Found) -> list[Found]:
        """The notes that stand in its place, the latest first. For a handoff, those that closed it."""
        return [self._notes[each.number] for each in self.of(found).corrections]

    def going_before(self, found: Found) -> list[Found]:
        """What a search puts before a note: its corrections, and those on the way to them that still stand."""
        if not self.of(found).is_superseded:
            return []
        between = self.judge.still_standing(self.note_of(found))
        return [*self.corrections(found), *(self._notes[each.number] for each in between)]

    def admits(self, found: Found, state: State | None) -> bool:
        """Whether a search shows a note. An archived one gets this far only if it was asked for."""
        return self.of(found).is_listed_for(state) or (found.metadata.archived and state in (None, "archived"))

    def links_from(self, newer: Found) -> list[tuple[str, Found]]:
        """The ids that a note supersedes, each with the note or the record that says so."""
        records = ((each.record, each) for each in self.view.said_by("'newer'", newer.entry_id))
        by_others = [(record.older, each) for record, each in records if isinstance(record, Supersession)]
        return [*((older, newer) for older in newer.metadata.supersedes), *by_others]

    def closings_of(self, handoff: Found) -> list[Found]:
        return [each for each in self._sayings(handoff.entry_id) if isinstance(each.record, Closing)]

    def open_handoffs(self, projects: Collection[str], git_branch: str, since: float = 0) -> list[Found]:
        """Of some projects, where "" is none: those of the given git branch first, and then the latest."""
        latest = self._handoffs_in(projects, since)
        still_open = (each for each in latest if not each.metadata.archived and self.of(each).is_current)
        return sorted(
            islice(still_open, _OPEN_HANDOFFS),
            key=lambda note: (note.location.client.startswith(EXTERNAL), note.metadata.git_branch != git_branch),
        )

    def where_work_stopped(self, projects: Collection[str], git_branch: str, since: float = 0) -> list[Found]:
        return self.open_handoffs(projects, git_branch, since) or self._last_capture(projects)

    def _last_capture(self, projects: Collection[str]) -> list[Found]:
        """What a hook last captured there, unless a handoff has been written or closed since."""
        captured = Selection(projects=self._stored_names(projects), captured=True).timeline(self.view)
        current = (note for note in islice(captured, _CAPTURES) if self.of(note).is_current)
        if not (latest := max(current, key=_changed_at, default=None)):
            return []
        handoffs = islice(self._handoffs_in(projects, 0), _OPEN_HANDOFFS)
        changes = (_changed_at(each) for note in handoffs for each in (note, *self._sayings(note.entry_id)))
        return [latest] if all(_changed_at(latest) > change for change in changes) else []

    def _handoffs_in(self, projects: Collection[str], since: float) -> Iterator[Found]:
        wanted = f"handoff NOTNULL AND time >= ? AND {in_projects(self._stored_names(projects))}"
        latest = f"SELECT id FROM passages p INDEXED BY handoffs WHERE {wanted} AND {self.view.readable('id')}"
        ids = self.view.sql.execute(f"{latest} ORDER BY time DESC, id DESC LIMIT {_HANDOFFS}", [since]).fetchall()
        return (self.view.by_ids(each)[each[0]] for each in ids)

    def _stored_names(self, projects: Collection[str]) -> list[str]:
        return [name for project in projects for name in self.projects.spellings(project) or [""]]

    def _said_of(self, entry_id: str) -> Said:
        links: list[Link] = []
        retired_by, is_closed = [], False
        is_spoken_of, rejected_in, closer = self._at_a_glance(entry_id)
        for each in self._sayings(entry_id) if is_spoken_of else ():
            match record := each.record:
                case Supersession():
                    links.append(self._link(record.newer, each.location.client, record.project))
                case Closing():
                    is_closed = True
                case Retirement():
                    if not self._decisions.was_vindicated(entry_id, record.proposal, _changed_at(each)):
                        retired_by.append(each.location.client)
                case _ if entry_id in each.metadata.supersedes:
                    links.append(Link(each.entry_id, self.note_of(each), each.location.client, each.project))
                case _:  # a link that 0.2.0 copied, for when the note between is deleted
                    links += [
                        Link(name, None, "", "") for name in each.metadata.supersedes if not self.view.entry(name)
                    ]
        return Said(
            [*links, *([self._link(closer, "", "")] if closer else [])],
            is_closed or bool(closer),
            retired_by,
            rejected_in,
        )

    def _link(self, newer_id: str, by: str, project: str) -> Link:
        newer = self.view.entry(newer_id)
        return Link(newer_id, self.note_of(newer), by, newer.project) if newer else Link(newer_id, None, by, project)

    def _at_a_glance(self, entry_id: str) -> tuple[bool, str, str]:
        """Whether anything refers to a note, as to most nothing does; the rejected proposal that it was the source
        of; and the handoff that closed it before 0.3.0."""
        query = (
            f"SELECT EXISTS (SELECT 1 FROM links WHERE links.kind IN ({SAYINGS}) AND target = entry), client, "
            "iif(queue NOTNULL, handoff, NULL), EXISTS (SELECT 1 FROM rejected WHERE about = entry) "
            f"FROM passages WHERE entry = ? AND {self.view.readable('id')}"
        )
        if not (row := self.view.sql.execute(query, [entry_id]).fetchone()):
            return True, "", ""
        is_spoken_of, writer, git_branch, was_rejected = row
        rejected_in = self._decisions.rejection_resting_on(entry_id, writer) if was_rejected else ""
        return is_spoken_of, rejected_in, "" if git_branch is None else self._taken_over(git_branch).get(entry_id, "")

    @cached_property
    def _decisions(self) -> DecisionLog:
        return DecisionLog(self.view.sql, self.view.rights)

    def _old_handoffs_closed_on(self, git_branch: str) -> dict[str, str]:
        query = (
            f"SELECT entry, queue, handoff, client, id >= {FIRST_PRIVATE_ID} FROM passages "
            f"WHERE handoff = ? AND queue NOTNULL AND {self.view.readable('id')} ORDER BY time, id"
        )
        handoffs = map(old_forms.OldHandoff._make, self.view.sql.execute(query, [git_branch]))
        old_names = [each for each in self.projects.stored.identities if Identity.decode(each).is_old]
        return old_forms.taken_over(handoffs, old_renames(self.view), old_names)


def _changed_at(note: Found) -> datetime:
    assert note.entry
    return note.entry.updated or note.entry.time
