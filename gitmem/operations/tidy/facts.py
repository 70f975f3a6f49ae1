"""Items about what the memory says: two texts that may be one fact, and notes that are worth trusting."""

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

from gitmem.history.blame import blame
from gitmem.markdown.claims import is_contested
from gitmem.markdown.statements import Statement, statements_in
from gitmem.memory.session import Session
from gitmem.operations.history.line_undo import Call
from gitmem.operations.notes.similar_notes import Similar, shown_note, usable_vectors
from gitmem.operations.tidy.items import ONE_FACT_CHARS, Chore, as_one_line, chore_of, correcting, trusted_line
from gitmem.rules import paths, projects
from gitmem.rules.branches import EXTERNAL, MAIN
from gitmem.search.likeness import Gist
from gitmem.search.pairs import Pair, likely_pairs
from gitmem.search.selection import Selection
from gitmem.search.view import Found

# Only the latest are compared. `project` reaches further back.
MOST_NOTES, MOST_LINES = 3000, 2000
# With more notes than this still to embed, likeness goes by words.
_EMBEDDED_AT_ONCE = 300


class _Line(NamedTuple):
    path: str
    statement: Statement


class Facts:
    """The trusted lines, and after them the current shared notes, oldest first."""

    def __init__(self, session: Session, files: list[str], only: list[str] | None) -> None:
        """`only` has the stored names of the projects to keep to, where "" is global text."""
        self._session, self._files, self._only = session, files, only

    def similar(self) -> Iterator[Chore]:
        for _, later, earlier in self._pairs:
            new, old = self._facts[later], self._facts[earlier]
            if isinstance(new, _Line):
                assert isinstance(old, _Line)
                if projects.of_page(new.path) and not projects.of_page(old.path):
                    # A project's line cannot stand for one that all projects are told. It may be an exception to it.
                    if self._gists[later].terms != self._gists[earlier].terms:
                        continue
                    old, new = new, old
                why, call = "Two trusted lines may say one thing, so the first could go.", self._correcting(old, None)
            elif isinstance(old, Found):
                if self._are_linked(old, new):
                    continue
                why, call = self._why_alike(old, new), _superseding(old, new)
            elif self._gists[later].terms != self._gists[earlier].terms and self._is_news_to(old, new):
                why, call = self._taking_in(old, new)
            else:
                continue
            about = (each.entry_id if isinstance(each, Found) else each.statement.text for each in (old, new))
            yield chore_of("similar", about, why + _if_aside(new), [self._shown(old), self._shown(new)], call)

    def to_promote(self) -> Iterator[Chore]:
        """Not a note that is like a trusted line or a later note: that pair comes first."""
        dismissed = self._session.view().dismissed
        waiting = {each for item, _ in self.similar() if item["id"] not in dismissed for each in item.get("ids", ())}
        trusted = {later for _, later, earlier in self._pairs if isinstance(self._facts[earlier], _Line)}
        proposed = {source for each in self._session.queue.open_proposals() for source in each.sources}
        left_out, found = waiting | proposed | self._sources, []
        for at, note in reversed(list(enumerate(self._facts))):
            if not isinstance(note, Found) or at in trusted or note.entry_id in left_out:
                continue
            if (reason := self._worth(note, self._gists[at])) and as_one_line(note):
                found.append((reason, note))
        for (_, why), note in sorted(found, key=lambda pair: pair[0]):
            yield chore_of("promote", [note.entry_id], why + _if_aside(note), [self._shown(note)], self._adding(note))

    def _taking_in(self, line: _Line, note: Found) -> tuple[str, Call | None]:
        """Why a later note bears on a trusted line, and what to do about it."""
        if note.project and not projects.of_page(line.path):
            # One project's note must not rewrite what all of them are told.
            why = f"This later note may differ from the trusted line, but it speaks only for {self._name(note)}."
            return why, self._adding(note) if as_one_line(note) else None
        return "This later note may make the trusted line untrue.", self._correcting(line, note)

    def _adding(self, note: Found) -> Call:
        target = self._session.page_of(self._name(note)) if note.project else paths.MEMORY_FILE
        arguments = {"target": target, "content": f"- {as_one_line(note)}", "sources": [note.entry_id]}
        return Call(tool="memory_update", arguments=arguments)

    def _is_news_to(self, line: _Line, note: Found) -> bool:
        """Not if it is a source of trusted text, if the line is flagged already, or if the line is the later one."""
        session, number = self._session, line.statement.line
        if not note.entry or note.entry_id in self._sources or session.sources().outdated_in(line.path, number, number):
            return False
        main = session.snapshot.branch(MAIN).commit
        return blame(session.store, main, line.path, [number])[number].commits[-1].time <= note.entry.time

    def _worth(self, note: Found, gist: Gist) -> tuple[int, str] | None:
        """Why a note may be worth trusting, and the rank of that reason."""
        about, writer = note.metadata, note.location.client
        if about.expires or gist.reports_work or writer.startswith(EXTERNAL):
            return None
        if about.pinned:
            return 0, f"{writer} has pinned this note."
        olders = (self._session.view().entry(each) for each, _ in self._session.currency().links_from(note))
        if any(older and not older.metadata.handoff for older in olders):
            return 1, "This fact has been written down more than once, and this is its latest form."
        if not note.project and not about.imported_from and self._session.known_projects().all:
            return 2, "This note is meant to hold in every project."
        return None

    @cached_property
    def _sources(self) -> set[str]:
        return self._session.sources().all_ids()

    @cached_property
    def _facts(self) -> list[_Line | Found]:
        main, currency = self._session.snapshot.branch(MAIN), self._session.currency()
        lines = (
            _Line(path, each)
            for path in self._files
            for each in statements_in(path, main.text(path) or "")
            if len(each.text) <= ONE_FACT_CHARS and not (each.claim and is_contested(each.claim))
        )
        notes = (
            note
            for note in Selection(shared_only=True, captured=False, projects=self._only).timeline(currency.view)
            if len(note.text) <= ONE_FACT_CHARS
            and not (note.metadata.handoff or note.metadata.reply_to)
            and currency.of(note).is_current
        )
        latest = sorted(islice(notes, MOST_NOTES), key=lambda note: (note.entry and note.entry.time, note.id))
        return [*islice(lines, MOST_LINES), *latest]

    @cached_property
    def _gists(self) -> list[Gist]:
        resolve, page_of = self._session.known_projects().resolve, cache(self._session.project_of_page)
        return [
            Gist.of(_text(each), resolve(each.project if isinstance(each, Found) else page_of(each.path)))
            for each in self._facts
        ]

    @cached_property
    def _pairs(self) -> list[Pair]:
        texts, vectors = list(map(_text, self._facts)), usable_vectors(self._session)
        if vectors and vectors.count_missing() > _EMBEDDED_AT_ONCE:
            self._session.jobs.start("index")
            vectors = None
        return likely_pairs(texts, self._gists, vectors)

    def _shown(self, fact: _Line | Found) -> Similar:
        return shown_note(self._session, fact) if isinstance(fact, Found) else trusted_line(self._session, *fact)

    def _correcting(self, line: _Line, note: Found | None) -> Call | None:
        return correcting(self._session, *line, note)

    def _name(self, note: Found) -> str:
        return self._session.known_projects().resolve(note.project)

    def _are_linked(self, one: Found, other: Found) -> bool:
        """A link that holds only in one project leaves both notes current elsewhere."""
        leads_to = self._session.currency().judge.leads_to
        return leads_to(one.entry_id, other.entry_id) or leads_to(other.entry_id, one.entry_id)

    def _why_alike(self, old: Found, new: Found) -> str:
        where = f", in {self._name(new)} alone" if new.project and self._name(old) != self._name(new) else ""
        return f"The later note may repeat or replace the earlier{where}."


def _if_aside(fact: _Line | Found) -> str:
    branch = fact.entry.side_branch if isinstance(fact, Found) and fact.entry else ""
    return f" It was written on the git branch {branch[:100]}, which may have been abandoned." if branch else ""


def _superseding(old: Found, new: Found) -> Call:
    return Call(tool="memory_update", arguments={"target": new.entry_id, "metadata": {"supersedes": old.entry_id}})


def _text(fact: _Line | Found) -> str:
    return fact.text if isinstance(fact, Found) else fact.statement.text
