"""Ranking: FTS5 finds candidates, which are scored again with their context, dates, authors and exact forms."""

from collections.abc import Callable, Iterator
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any, NamedTuple

from gitmem.markdown.claims import CONTESTED
from gitmem.search.index import BRANCH_SHIFT, FILE_SHIFT
from gitmem.search.preference import Preference
from gitmem.search.query import Query
from gitmem.search.selection import Selection, in_projects
from gitmem.search.terms import DERIVED, terms_of
from gitmem.search.topics import TOPIC
from gitmem.search.view import View, any_of

if TYPE_CHECKING:
    from gitmem.search.embeddings import Cosines

CANDIDATES = 30
# Of each list of candidates, how many are read with their neighbours.
WITH_NEIGHBOURS, FEW = 10, 5
# Candidates come from the rarest terms, up to this many occurrences: scoring every passage with a common word is slow.
POSTINGS = 600
K1, B = 0.9, 0.6
# The share of a term's score that passes to the next passage, and to the others within two places.
PREVIOUS, NEAR = 0.6, 0.45
# The share of a file's best score that each of its passages gets.
SAME_FILE = 0.3
# A rare word also matches by its start, which stands in for the stemmers of other languages, and forgives typing slips.
PREFIX, PREFIX_LETTERS, RARE = 0.3, 5, 3
DATE_BONUS, AUTHOR_BONUS, EXACT_BONUS, PAIR_BONUS = 0.8, 0.3, 0.5, 0.15
# For a passage that has the whole query as a phrase; and what a query of one word loses by a derived form of it.
PHRASE_BONUS, ONLY_DERIVED = 1.0, 0.6
# The weight of a claim that is contested, and of one that is known to be wrong.
CONTESTED_WEIGHT, WRONG_WEIGHT = 0.7, 0.4
# The weight of a note that only reports work done, unless the query asks about the past.
REPORT_WEIGHT = 0.6
# What a hook has captured comes after what someone chose to write.
CAPTURED_WEIGHT = 0.1
# Meaning's share of the score, and the cosine that makes a passage with none of the words a hit.
MEANING, ALIKE = 0.5, 0.25
# The weight of a word that names a project, which other projects' notes are likelier to have than its own.
NAMING = 0.1
SHORT, SHORT_TERMS = 0.3, 20


class Scored(NamedTuple):
    id: int
    score: float


class _Candidate(NamedTuple):
    id: int
    length: int
    terms: str
    time: float | None
    day: str | None
    author: str
    digest: int
    project: str | None
    status: str | None
    reports: bool
    captured: bool


class Ranking:
    def __init__(
        self, view: View, query: Query, selection: Selection, preference: Preference, meaning: "Cosines | None"
    ) -> None:
        self._preference = preference
        self._view = view
        self._query = query
        self._meaning = meaning
        self._where, self._values = selection.sql(view)
        self._word_count = sum(term[0] not in (TOPIC, DERIVED) for term in query.terms)
        # A term that ends in * is a prefix.
        self._counts = view.counts(query.terms)
        shares = {term: NAMING if term in preference.naming_terms else share for term, share in query.terms.items()}
        for term in query.terms if self._word_count > 2 else ():
            if self._counts[term] <= RARE and len(term) >= PREFIX_LETTERS and term.isalpha():
                prefix = term[:PREFIX_LETTERS] + "*"
                if (count := view.counts([prefix])[prefix]) > self._counts[term]:
                    self._counts[prefix], shares[prefix] = count, PREFIX
        self.weights = {
            term: shares[term] * view.rarity(count)
            for term, count in self._counts.items()
            if count or view.has_granted_files
        }

    def selects(self, passage_id: int) -> bool:
        query = f"SELECT 1 FROM passages p WHERE id = ? AND {self._where}"
        return bool(self._view.sql.execute(query, [passage_id, *self._values]).fetchone())

    def hits(self) -> Iterator[Scored]:
        """Every match, best first, in an order that holds from page to page."""
        best = self._rescored(self._candidates())
        yield from best
        seen = {hit.id for hit in best}
        floor = best[-1].score if best else 1.0
        for passage_id in self._matching(any_of(self.weights), limit=-1):
            if passage_id not in seen:
                seen.add(passage_id)
                yield Scored(passage_id, floor / 2)
        for passage_id in chain(self._on_named_days(limit=-1), self._in_named_projects()):
            if passage_id not in seen:
                seen.add(passage_id)
                yield Scored(passage_id, floor / 4)

    def _candidates(self) -> list[list[int]]:
        """Several lists, each best first."""
        by_rarity = sorted(self.weights, key=self._counts.__getitem__)
        totals = accumulate(self._counts[term] for term in by_rarity)
        affordable = max(sum(total <= POSTINGS for total in totals), 1)
        rare, common = any_of(by_rarity[:affordable]), any_of(by_rarity[affordable:])
        # If even the rarest is common, the passages that have another term as well are usually enough.
        crowded = bool(common) and self._counts[by_rarity[0]] > POSTINGS
        lists = [self._matching(f"({rare}) AND ({common})", CANDIDATES)] if crowded else []
        if not lists or len(lists[0]) < CANDIDATES:
            # The common terms add to the score of what the rare ones find.
            lists.append(self._matching(f"({rare}) AND ({rare} OR {common})" if common else rare, CANDIDATES))
        if len(lists[-1]) < CANDIDATES // 3:
            lists.append(self._matching(common, CANDIDATES))
        if any(len(found) == CANDIDATES for found in lists):
            # Short passages that hold the words apart could crowd out a long one that holds them together.
            runs = (run.strip() for run in dict.fromkeys([self._query.phrase, *self._query.exact]))
            lists.append(self._matching(any_of(run for run in runs if " " in run), CANDIDATES // 3))
        if self._query.days:
            lists.append(self._matching(any_of(by_rarity), CANDIDATES // 2, *self._days_condition()))
            if len(lists[-1]) < CANDIDATES // 3:
                lists.append(self._on_named_days(CANDIDATES // 3))
        return [*lists, self._nearest_in_meaning()]

    def _matching(self, match: str, limit: int, condition: str = "1", values: list[Any] | None = None) -> list[int]:
        if not match:
            return []
        query = (
            f"SELECT p.id FROM words CROSS JOIN passages p INDEXED BY narrow ON p.id = words.rowid "
            f"WHERE words MATCH ? AND {condition} AND {self._where} "
            f"ORDER BY bm25(words) * {self._preference.sql()}, p.id >> {BRANCH_SHIFT} != {self._view.main_no}, "
            f"p.time DESC LIMIT {limit}"
        )
        return [row[0] for row in self._view.sql.execute(query, [match, *(values or ()), *self._values])]

    def _nearest_in_meaning(self) -> list[int]:
        if not (meaning := self._meaning):
            return []
        # Wider if the selection lets few of the nearest through.
        for count in (4 * CANDIDATES, 100 * CANDIDATES):
            digests = ",".join(map(str, meaning.nearest(count)))
            query = f"SELECT id, digest, project FROM passages p WHERE digest IN ({digests}) AND {self._where}"
            if len(rows := self._view.sql.execute(query, self._values).fetchall()) >= CANDIDATES:
                break
        rows.sort(key=lambda row: -meaning.of(row[1]) * self._preference.weight(row[2]))
        return [row[0] for row in rows[:CANDIDATES]]

    def _days_condition(self) -> tuple[str, list[Any]]:
        days = self._query.days
        each = ("p.day BETWEEN ? AND ?" if len(span.first) > 5 else "substr(p.day, 6) BETWEEN ? AND ?" for span in days)
        return f"({' OR '.join(each)})", [end for span in days for end in span]

    def _on_named_days(self, limit: int) -> list[int]:
        if not self._query.days:
            return []
        condition, values = self._days_condition()
        order = f"{self._preference.sql()} + 0.0 DESC, day DESC, time DESC"
        query = f"SELECT id FROM passages p WHERE {condition} AND {self._where} ORDER BY {order} LIMIT {limit}"
        return [row[0] for row in self._view.sql.execute(query, [*values, *self._values])]

    def _in_named_projects(self) -> Iterator[int]:
        """The latest first. A project's own notes seldom have its name as a word."""
        if self._preference.named:
            named = in_projects(self._preference.named)
            query = (
                f"SELECT id FROM passages p WHERE p.project NOTNULL AND {named} AND {self._where} ORDER BY time DESC"
            )
            yield from (row[0] for row in self._view.sql.execute(query, self._values))

    def _rescored(self, lists: list[list[int]]) -> list[Scored]:
        ids = [each for found in lists for each in found]
        leading = [each for found in lists for each in found[: max(len(found) * WITH_NEIGHBOURS // CANDIDATES, FEW)]]
        around = {passage_id + step for passage_id in leading for step in (-2, -1, 1, 2)}.union(ids)
        query = (
            "SELECT id, length, terms, time, day, coalesce(author, client), digest, project, status, reports, captured "
            f"FROM passages p WHERE id IN (SELECT value FROM json_each(?)) AND {self._where}"
        )
        pool = list(map(_Candidate._make, self._view.sql.execute(query, [str(list(around)), *self._values])))
        matched, scores = self._word_scores(pool)
        if self._meaning:
            self._fuse_meaning(self._meaning, pool, matched, scores)
        days, named = self._query.days, self._named_authors(pool)
        ranked = []
        for each in pool:
            dated = bool(days and each.day) and any(span.holds(each.day or "") for span in days)
            if each.id in matched or dated:  # a neighbour alone is no hit
                score = scores.get(each.id, 0.0) + self._exactness(each.terms)
                score += (DATE_BONUS if dated else 0) + (AUTHOR_BONUS if each.author in named else 0)
                score *= self._weight(each)
                ranked.append((round(score, 4), each.id >> BRANCH_SHIFT == self._view.main_no, each.time or 0, each.id))
        ranked = _with_equals_level(ranked, pool, self._weight)
        return [Scored(passage_id, score) for score, _, _, passage_id in ranked]

    def _weight(self, passage: _Candidate) -> float:
        weight = self._preference.weight(passage.project)
        if passage.captured:
            return weight * CAPTURED_WEIGHT
        if passage.reports and not self._query.asks_of_the_past:
            return weight * REPORT_WEIGHT
        if passage.status in CONTESTED:
            return weight * (CONTESTED_WEIGHT if passage.status == "contested" else WRONG_WEIGHT)
        return weight

    def _word_scores(self, pool: list[_Candidate]) -> tuple[set[int], dict[int, float]]:
        """BM25, where a term that a passage lacks counts at a discount from a neighbour that has it."""
        mean, project_of = self._view.mean_length, {each.id: each.project for each in pool}
        rows = [(each.id, each.terms, K1 * (1 - B + B * each.length / mean)) for each in pool]
        matched: set[int] = set()
        totals: dict[int, float] = {}
        for term, weight in self.weights.items():
            padded = f" {term[:-1]}" if term.endswith("*") else f" {term} "
            own = {
                at: weight * count / (count + damping) for at, terms, damping in rows if (count := terms.count(padded))
            }
            if not any(other.startswith(f"{DERIVED}{term}{DERIVED}") for other in self.weights):
                # The query has the plain word, so a passage that has only words derived from it counts for less.
                derived = f" {DERIVED}{term}{DERIVED}"
                for at, terms, _ in rows:
                    if at in own and terms.count(derived) >= terms.count(padded):
                        own[at] *= 1 - ONLY_DERIVED / self._word_count
            matched.update(own)
            for at, score in _with_neighbours(own, project_of).items():
                totals[at] = totals.get(at, 0.0) + score
        return matched, _with_file(totals, project_of)

    def _fuse_meaning(
        self, meaning: "Cosines", pool: list[_Candidate], matched: set[int], scores: dict[int, float]
    ) -> None:
        # A passage that has no vector yet keeps its score by words.
        cosines = {each.id: cosine for each in pool if (cosine := meaning.of(each.digest))}
        matched.update(at for at, cosine in cosines.items() if cosine >= ALIKE)
        # A very short text is close to many questions, and answers few.
        shares = {each.id: 1 - SHORT * max(0, 1 - each.length / SHORT_TERMS) for each in pool}
        damped = {at: cosine * shares[at] for at, cosine in cosines.items()}
        lowest = min(damped.values(), default=0.0)
        own, project_of = (
            {at: cosine - lowest for at, cosine in damped.items()},
            {each.id: each.project for each in pool},
        )
        by_meaning = _with_file(_with_neighbours(own, project_of), project_of)
        for at in cosines:
            scores[at] = (1 - MEANING) * scores.get(at, 0.0) + MEANING * by_meaning[at]

    def _named_authors(self, pool: list[_Candidate]) -> set[str]:
        authors = {each.author for each in pool} - {"main", "workspace"}
        return {author for author in authors if not self._query.terms.keys().isdisjoint(terms_of(author).split())}

    def _exactness(self, terms: str) -> float:
        bonus = PHRASE_BONUS if self._query.phrase and self._query.phrase in terms else 0.0
        for runs, most in ((self._query.exact, EXACT_BONUS), (self._query.pairs, PAIR_BONUS)):
            for run in runs:
                if run in terms:
                    bonus += most / len(runs)
        return bonus


def _with_neighbours(own: dict[int, float], project_of: dict[int, str | None]) -> dict[int, float]:
    """A day's notes on several projects stand side by side, but only those of one project are each other's context."""
    best = dict(own)
    for at, score in own.items():
        for near, share in ((at + 1, PREVIOUS), (at + 2, NEAR), (at - 1, NEAR), (at - 2, NEAR)):
            if score * share > best.get(near, 0.0) and project_of.get(near) == project_of[at]:
                best[near] = score * share
    return best


def _with_file(scores: dict[int, float], project_of: dict[int, str | None]) -> dict[int, float]:
    """Add to each score a share of the best in its file and project, and scale them so that the best is 1."""
    group = {at: (at >> FILE_SHIFT, project_of.get(at)) for at in scores}
    best: dict[tuple[int, str | None], float] = {}
    for at, score in scores.items():
        if score >= best.get(group[at], 0.0):
            best[group[at]] = score
    top = (1 + SAME_FILE) * max(best.values(), default=0.0) or 1.0
    return {at: (score + SAME_FILE * best[group[at]]) / top for at, score in scores.items()}


def _with_equals_level(
    ranked: list[tuple[float, bool, float, int]], pool: list[_Candidate], weight: Callable[[_Candidate], float]
) -> list[tuple[float, bool, float, int]]:
    """Sort the hits. Passages that say the same get one score; of those, curated goes first, then the newer."""
    terms = {each.id: (each.terms, weight(each)) for each in pool}
    best: dict[tuple[str, float], float] = {}
    for score, _, _, at in ranked:
        best[terms[at]] = max(score, best.get(terms[at], 0.0))
    return sorted(((best[terms[at]], *rest, at) for _, *rest, at in ranked), reverse=True)  # type: ignore[misc]
