"""Ranking: FTS5 finds candidates, and they are scored again with their neighbours, dates, authors and exact forms."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from gitmem.search.index import BRANCH_SHIFT
from gitmem.search.query import Query
from gitmem.search.selection import Selection
from gitmem.search.tokens import terms_of
from gitmem.search.view import View, any_of

CANDIDATES = 60
POSTINGS = 1500
K1, B = 1.2, 0.75
PREVIOUS, NEAR = 0.6, 0.45
DATE_BONUS, AUTHOR_BONUS, EXACT_BONUS, PAIR_BONUS = 0.8, 0.3, 0.5, 0.2


class Scored(NamedTuple):
    id: int
    score: float


class _Candidate(NamedTuple):
    id: int
    length: int
    terms: str
    time: float | None
    day: str | None
    author: str | None
    client: str


class Ranking:
    def __init__(self, view: View, query: Query, selection: Selection) -> None:
        self._view = view
        self._query = query
        self._where, self._values = selection.sql(view)
        self._counts = {term: self._count(term) for term in query.terms}
        total = view.passage_count + 1
        self.weights = {
            term: query.terms[term] * math.log(1 + (total - min(count, total) + 0.5) / (count + 0.5))
            for term, count in self._counts.items()
            if count or view.has_granted_files
        }

    def hits(self) -> Iterator[Scored]:
        """Best first, and on to the very last match, in an order that holds from page to page."""
        best = self._rescored(self._candidates())
        yield from best
        seen = {hit.id for hit in best}
        floor = best[-1].score if best else 1.0
        for passage_id in self._matching(list(self.weights), limit=-1):
            if passage_id not in seen:
                seen.add(passage_id)
                yield Scored(passage_id, floor / 2)
        yield from (Scored(each, floor / 4) for each in self._on_named_days(limit=-1) if each not in seen)

    def _count(self, term: str) -> int:
        query = "SELECT count(*) FROM words WHERE words MATCH ? AND rowid BETWEEN ? AND ?"
        return sum(self._view.sql.execute(query, [f'"{term}"', *span]).fetchone()[0] for span in self._view.id_ranges)

    def _candidates(self) -> list[int]:
        # Scoring every passage that holds a common word is what makes a large index slow, and it adds little.
        by_rarity = sorted(self.weights, key=self._counts.__getitem__)
        rare: list[str] = []
        postings = 0
        for term in by_rarity:
            postings += self._counts[term]
            if rare and postings > POSTINGS:
                break
            rare.append(term)
        found = self._matching(rare, CANDIDATES)
        if len(found) < CANDIDATES // 4 and len(rare) < len(by_rarity):
            found += self._matching(by_rarity[len(rare) :], CANDIDATES)
        if self._query.days:
            dated = self._matching(by_rarity, CANDIDATES // 2, *self._days_condition())
            found += dated if len(dated) >= CANDIDATES // 4 else dated + self._on_named_days(CANDIDATES // 4)
        return found

    def _matching(
        self, terms: list[str], limit: int, condition: str = "1", values: list[Any] | None = None
    ) -> list[int]:
        if not terms:
            return []
        query = (
            f"SELECT p.id FROM words CROSS JOIN passages p ON p.id = words.rowid "
            f"WHERE words MATCH ? AND {condition} AND {self._where} "
            f"ORDER BY bm25(words), p.id >> {BRANCH_SHIFT} != {self._view.main_no}, p.time DESC LIMIT {limit}"
        )
        return [row[0] for row in self._view.sql.execute(query, [any_of(terms), *(values or ()), *self._values])]

    def _days_condition(self) -> tuple[str, list[Any]]:
        days = self._query.days
        each = ("p.day BETWEEN ? AND ?" if len(span.first) > 5 else "substr(p.day, 6) BETWEEN ? AND ?" for span in days)
        return f"({' OR '.join(each)})", [end for span in days for end in span]

    def _on_named_days(self, limit: int) -> list[int]:
        if not self._query.days:
            return []
        condition, values = self._days_condition()
        query = (
            f"SELECT id FROM passages p WHERE {condition} AND {self._where} ORDER BY day DESC, time DESC LIMIT {limit}"
        )
        return [row[0] for row in self._view.sql.execute(query, [*values, *self._values])]

    def _rescored(self, ids: list[int]) -> list[Scored]:
        around = {passage_id + step for passage_id in ids for step in (-2, -1, 0, 1, 2)}
        query = (
            "SELECT id, length, terms, time, day, author, client FROM passages p "
            f"WHERE id IN ({','.join(map(str, around))}) AND {self._where}"
        )
        pool = [_Candidate(*row) for row in self._view.sql.execute(query, self._values)]
        own, with_context = self._term_scores(pool)
        top = max((with_context[each] for each in own), default=1.0)
        scored = []
        authors: dict[str, bool] = {}
        for candidate in pool:
            dated = bool(self._query.days and candidate.day) and any(
                s.holds(candidate.day or "") for s in self._query.days
            )
            if candidate.id not in own and not dated:
                continue  # a neighbour alone is no hit
            score = with_context.get(candidate.id, 0.0) / top + DATE_BONUS * dated + self._exactness(candidate.terms)
            author = candidate.author or candidate.client
            if author not in authors:
                authors[author] = author != "main" and any(t in self._query.terms for t in terms_of(author).split())
            score += AUTHOR_BONUS * authors[author]
            curated = candidate.id >> BRANCH_SHIFT == self._view.main_no
            scored.append((round(score, 4), curated, candidate.time or 0, candidate.id))
        return [Scored(passage_id, score) for score, _, _, passage_id in sorted(scored, reverse=True)]

    def _term_scores(self, pool: list[_Candidate]) -> tuple[set[int], dict[int, float]]:
        """BM25, where a term that a passage lacks may count at a discount from a neighbour that has it."""
        mean = self._view.mean_length
        rows = [(each.id, each.terms, K1 * (1 - B + B * each.length / mean)) for each in pool]
        matched: set[int] = set()
        totals: dict[int, float] = {}
        for term, weight in self.weights.items():
            padded = f" {term} "
            scores = {
                passage_id: weight * count / (count + damping)
                for passage_id, terms, damping in rows
                if (count := terms.count(padded))
            }
            matched.update(scores)
            best = dict(scores)
            for passage_id, score in scores.items():
                for step, share in ((1, PREVIOUS), (2, NEAR), (-1, NEAR), (-2, NEAR)):
                    if score * share > best.get(passage_id + step, 0.0):
                        best[passage_id + step] = score * share
            for passage_id, score in best.items():
                totals[passage_id] = totals.get(passage_id, 0.0) + score
        return matched, totals

    def _exactness(self, terms: str) -> float:
        exact, pairs = self._query.exact, self._query.pairs
        bonus = EXACT_BONUS * sum(run in terms for run in exact) / len(exact) if exact else 0.0
        return bonus + (PAIR_BONUS * sum(f" {a} {b} " in terms for a, b in pairs) / len(pairs) if pairs else 0.0)
