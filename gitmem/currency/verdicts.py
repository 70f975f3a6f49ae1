"""Whether a note is still true for one reader in one place. Chains of links are worked out here, and never stored."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Literal, NamedTuple

from gitmem.base.times import has_passed
from gitmem.currency.facts import Link, Note, Reader, Said
from gitmem.rules.branches import OWNER

State = Literal["archived", "expired", "superseded", "handoff"]


class Verdict(NamedTuple):
    # The notes that stand in its place, the latest first. For a handoff, those that closed it.
    corrections: Sequence[Note] = ()
    # It is corrected by someone who may take it out of search. Otherwise it follows its corrections, marked.
    is_overruled: bool = False
    # Each correction is of a git branch that the reader is not on, and that may have been abandoned.
    is_corrected_aside: bool = False
    is_closed: bool = False
    is_expired: bool = False
    is_retired: bool = False
    # The proposal that it was the source of, and that was rejected.
    rejected_in: str = ""

    @property
    def is_superseded(self) -> bool:
        """Closing a handoff does no more than close it."""
        return bool(self.corrections) and not self.is_closed

    @property
    def is_hidden(self) -> bool:
        return self.is_overruled or self.is_expired or self.is_retired

    @property
    def is_current(self) -> bool:
        return not (self.corrections or self.is_closed or self.is_hidden)

    @property
    def is_given(self) -> bool:
        """Whether a hook gives it unasked."""
        return self.is_current or (self.is_corrected_aside and not self.is_hidden)

    @property
    def correction_ids(self) -> list[str]:
        return [each.id for each in self.corrections[:5]]

    def is_listed_for(self, state: State | None) -> bool:
        """Whether a search for notes in this state shows it. An archived one gets this far only if it is asked for."""
        if state == "expired":
            return self.is_expired
        if state == "superseded":
            return bool(self.corrections) or self.is_closed or self.is_retired
        return self.is_current if state == "handoff" else not self.is_hidden


class Judge:
    def __init__(self, said_of: Callable[[str], Said], reader: Reader) -> None:
        self._said_of = cache(said_of)
        self._reader = reader
        self._verdicts: dict[Note, Verdict] = {}
        self._ends: dict[tuple[str, str], list[Note]] = {}

    def verdict(self, note: Note) -> Verdict:
        if note not in self._verdicts:
            self._verdicts[note] = self._judged(note)
        return self._verdicts[note]

    def still_standing(self, note: Note) -> list[Note]:
        """The corrections between a note and its latest ones that nobody who may has taken out of search."""
        between = (link.newer for link in self._all_links_from(note) if link.newer and self._is_live(link.newer))
        return [each for each in between if (its := self.verdict(each)).corrections and not its.is_hidden]

    def leads_to(self, older_id: str, newer_id: str) -> bool:
        """Whether one note supersedes another, directly or through others, in any project."""
        seen, waiting = {older_id}, [older_id]
        while waiting:
            later = {link.newer_id for link in self._said_of(waiting.pop()).links}
            if newer_id in later:
                return True
            waiting += later - seen
            seen |= later
        return False

    def _judged(self, note: Note) -> Verdict:
        said = self._said_of(note.id)
        verdict = Verdict(
            is_expired=has_passed(note.expires, self._reader.now),
            is_retired=self._is_retired(note),
            rejected_in=said.rejected_in,
        )
        if note.is_handoff:
            # One that was handed on stays closed, whatever becomes of the next.
            closers = [
                link.newer
                for link in self._links_from(note.id, note)
                if link.newer and (link.newer.is_handoff or self._is_live(link.newer))
            ]
            is_closed = bool(said.is_closed or closers or self._latest(note))
            return verdict._replace(corrections=sorted(set(closers), key=_age, reverse=True), is_closed=is_closed)
        if not (corrections := self._latest(note)):
            return verdict
        is_overruled = self._is_overruled(note)
        is_aside = not is_overruled and all(map(self._is_on_another_branch, corrections))
        return verdict._replace(corrections=corrections, is_overruled=is_overruled, is_corrected_aside=is_aside)

    def _links_from(self, older_id: str, older: Note) -> Iterator[Link]:
        """Those that hold here. If the older note has been deleted, `older` is the one before it in the chain."""
        for link in self._said_of(older_id).links:
            # Where two machines have made two notes each other's corrections, the later one stands.
            goes_back = (not link.newer or _age(link.newer) <= _age(older)) and self.leads_to(link.newer_id, older_id)
            if not goes_back and self._holds_here(link.project, older):
                yield link

    def _holds_here(self, project: str, older: Note) -> bool:
        """A note of one project corrects a global note, or another project's, only in its own project."""
        reader = self._reader
        if not project or reader.is_here(project):
            return True
        return bool(older.project) and reader.is_within(older.project, project) and not reader.is_here(older.project)

    def _all_links_from(self, note: Note, goes_on: Callable[[Link], bool] = lambda _: True) -> Iterator[Link]:
        """Along every chain, through the links that it `goes_on` from."""
        seen, waiting = {note.id}, [(note.id, note)]
        while waiting:
            older_id, older = waiting.pop()
            for link in self._links_from(older_id, older):
                yield link
                if link.newer_id not in seen and goes_on(link):
                    seen.add(link.newer_id)
                    waiting.append((link.newer_id, link.newer or older))

    def _latest(self, note: Note) -> list[Note]:
        """The ends of the chains that start here. One that is archived, expired or gone only passes a chain on.

        A chain can be long, so this is a loop and not a recursion.
        """
        waiting, begun = [(note.id, note)], set()
        while waiting:
            older_id, older = waiting[-1]
            if (older_id, older.project) in self._ends:
                waiting.pop()
                continue
            steps = [(link.newer_id, link.newer or older, link.newer) for link in self._links_from(older_id, older)]
            if (older_id, older.project) not in begun:
                begun.add((older_id, older.project))
                waiting += [(name, step) for name, step, _ in steps if (name, step.project) not in begun]
                continue
            ends = set()
            for name, step, newer in steps:
                further = [] if newer and newer.is_handoff else self._ends.get((name, step.project), [])
                ends.update(further or ([newer] if newer and self._is_live(newer) else []))
            self._ends[older_id, older.project] = sorted(ends, key=_age, reverse=True)
        return self._ends[note.id, note.project]

    def _is_overruled(self, note: Note) -> bool:
        """Every link up to the first live correction must be by someone who may take this note out of search."""

        def counts(link: Link) -> bool:
            is_writers_aside = link.newer and link.by == link.newer.writer and self._is_on_another_branch(link.newer)
            return self._may_overrule(link.by, note) and not is_writers_aside

        links = self._all_links_from(note, counts)
        return any(counts(link) and link.newer and self._is_live(link.newer) for link in links)

    def _may_overrule(self, client: str, note: Note) -> bool:
        return client in (note.writer, OWNER) or (client in self._reader.curators and note.writer != OWNER)

    def _is_on_another_branch(self, note: Note) -> bool:
        reader = self._reader
        return bool(note.side_branch) and not (note.side_branch == reader.git_branch and reader.is_here(note.project))

    def _is_retired(self, note: Note) -> bool:
        by = self._said_of(note.id).retired_by
        return any(each in self._reader.curators and self._may_overrule(each, note) for each in by)

    def _is_live(self, note: Note) -> bool:
        return not (note.is_archived or has_passed(note.expires, self._reader.now) or self._is_retired(note))


def _age(note: Note) -> tuple[datetime, str, int]:
    return note.time, note.id, note.number
