"""The earlier notes and trusted lines that a new text may repeat or replace."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from gitmem.markdown.claims import CONTESTED
from gitmem.markdown.statements import statements_in
from gitmem.rules.projects import Projects
from gitmem.search import likeness
from gitmem.search.currency import Currency
from gitmem.search.index import BRANCH_SHIFT
from gitmem.search.likeness import Gist, Measure
from gitmem.search.rows import digest_of
from gitmem.search.selection import in_projects
from gitmem.search.view import Found, View, any_of, rarest

if TYPE_CHECKING:
    from gitmem.search.embeddings import Vectors

_NOTES, _TRUSTED_PASSAGES = 16, 6
# Only the likeliest by words are compared by meaning too, since each may have to be embedded.
_BY_MEANING = 10
_NEAR, _NEAR_IN_ANY_PROJECT = 6, 60
# What is much less alike than the best is left out.
_SHARE_OF_BEST = 0.55


class Candidate(NamedTuple):
    text: str
    project: str
    # The note, or the trusted passage with the number of the line. Or else whatever the caller compares with.
    found: Any
    line: int = 0
    # For a superseded note, its latest correction: that is what a new text could replace.
    shown_as: "Candidate | None" = None


class Comparison:
    """One new text, to be compared with the memory."""

    def __init__(self, view: View, known: Projects, vectors: "Vectors | None", text: str, project: str) -> None:
        self._view, self._known, self._text = view, known, text
        self._vectors = vectors if vectors and vectors.model.knows_language_of(text[:500]) else None
        self._gist = Gist.of(text, known.resolve(project))
        # A project's text replaces nothing in another project. Global text may speak for any.
        self._ours = in_projects(["", *known.spellings(self._gist.project)]) if project else "1"
        counts = view.rough_counts(self._gist.terms)
        self._measure = Measure(self._gist, counts, view.passage_count)
        self._rare = rarest(counts)
        # All of them, unless main is large.
        for_main = rarest(counts, view.trusted_count / max(view.passage_count, 1))
        self._weights = {any_of([term]): view.rarity(counts[term]) for term in for_main}

    def notes(self, currency: Currency) -> Iterator[Candidate]:
        """Current notes, and superseded ones that stand for their corrections."""
        for note in {each.id: each for each in (*self._best_notes(), *self._near)}.values():
            verdict = currency.of(note)
            if note.metadata.captured:
                continue
            if note.entry and verdict.is_current:
                yield Candidate(note.text, note.project, note)
            elif verdict.is_superseded:
                latest = currency.corrections(note)[0]
                yield Candidate(note.text, note.project, note, 0, Candidate(latest.text, latest.project, latest))

    def trusted_lines(self) -> Iterator[Candidate]:
        near = (each for each in self._near if each.location.curated)
        for passage in {each.id: each for each in (*self._best_on_main(), *near)}.values():
            if passage.status is None:
                for number, text, _ in statements_in("", f"\n{passage.text}"):
                    yield Candidate(text, passage.project, passage, passage.first_line + number - 2)
            elif passage.status not in CONTESTED:
                yield Candidate(passage.text, passage.project, passage, passage.first_line)

    def likeliest(self, candidates: Iterable[Candidate]) -> list[tuple[float, Candidate]]:
        """Those that are alike enough to show, the likeliest first."""
        gists = [(Gist.of(each.text, self._known.resolve(each.project)), each) for each in candidates]
        gists.sort(key=lambda pair: -self._measure.of(pair[0]))
        cosines: Sequence[float | None] = [None] * len(gists)
        if self._vectors:
            near = {found.id for found in self._near}
            gists[_BY_MEANING:] = [pair for pair in gists[_BY_MEANING:] if pair[1].found.id in near][:_BY_MEANING]
            cosines = self._vectors.cosines_between(self._text, [each.text for _, each in gists])
        scored = [(self._measure.of(gist, cosine), each) for (gist, each), cosine in zip(gists, cosines, strict=True)]
        scored.sort(key=lambda pair: -pair[0])
        least = likeness.LEAST_WITH_MEANING if self._vectors else likeness.LEAST
        return [(score, each.shown_as or each) for score, each in scored if score >= least]

    @cached_property
    def _near(self) -> list[Found]:
        """The passages that are closest in meaning. They may share no word."""
        if not self._vectors:
            return []
        digests = self._vectors.nearest_to(self._text, _NEAR_IN_ANY_PROJECT)
        wanted = f"p.digest IN ({','.join(map(str, digests))}) AND {self._ours} AND p.kind ISNULL AND NOT p.archived"
        found = self._view.passages(wanted)
        return sorted(found, key=lambda each: digests.index(digest_of(each.text)))[:_NEAR]

    def _best_notes(self) -> Iterable[Found]:
        query = (
            "SELECT p.id FROM words CROSS JOIN passages p INDEXED BY narrow ON p.id = words.rowid WHERE words MATCH ? "
            f"AND kind ISNULL AND NOT archived AND p.id >> {BRANCH_SHIFT} != {self._view.main_no} "
            f"AND {self._ours} AND {self._view.readable('p.id')} "
            f"ORDER BY bm25(words), time DESC LIMIT {_NOTES}"
        )
        return self._found(query, any_of(self._rare)) if self._rare else ()

    def _best_on_main(self) -> Iterable[Found]:
        """FTS5's own bm25() would first count each term in every branch."""
        first = self._view.main_no << BRANCH_SHIFT
        query = (
            "SELECT p.id FROM json_each(?) term CROSS JOIN words CROSS JOIN passages p ON p.id = words.rowid "
            f"WHERE words MATCH term.key AND words.rowid BETWEEN {first} AND {first + (1 << BRANCH_SHIFT) - 1} "
            f"AND {self._ours} AND {self._view.readable('p.id')} GROUP BY p.id "
            f"ORDER BY sum(term.value) / (1 + p.length / {2 * self._view.mean_length}) DESC LIMIT {_TRUSTED_PASSAGES}"
        )
        return self._found(query, json.dumps(self._weights))

    def _found(self, query: str, argument: str) -> Iterable[Found]:
        ids = [row[0] for row in self._view.sql.execute(query, [argument])]
        return map(self._view.by_ids(ids).__getitem__, ids) if ids else ()


def close_to_the_best(scored: Sequence[tuple[float, Candidate]]) -> list[Candidate]:
    return [each for score, each in scored if score >= _SHARE_OF_BEST * scored[0][0]]
