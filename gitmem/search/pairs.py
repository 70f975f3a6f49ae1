"""Pairs of texts that may be one fact, among many at once."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from gitmem.search import likeness
from gitmem.search.likeness import Gist, Measure

if TYPE_CHECKING:
    from gitmem.search.embeddings import Vectors

# Of the earlier texts that have a term, only the latest are candidates, so the work grows no faster than the texts.
_PER_TERM = 40
_CANDIDATES, _BY_MEANING = 12, 4
# Nobody has asked about these texts, so they must be more alike than for a writer's `similar`.
_STRICTER = 1.7


class Pair(NamedTuple):
    likeness: float
    # Places among the texts.
    later: int
    earlier: int


def likely_pairs(texts: Sequence[str], gists: Sequence[Gist], vectors: "Vectors | None") -> list[Pair]:
    """For each text, the likeliest of those before it, if any is alike enough. The likeliest pairs come first."""
    return sorted(_pairs(texts, gists, vectors), reverse=True)


def _pairs(texts: Sequence[str], gists: Sequence[Gist], vectors: "Vectors | None") -> Iterator[Pair]:
    counts = Counter(term for gist in gists for term in gist.terms)
    holders: dict[tuple[str, str], list[int]] = defaultdict(list)
    for at, gist in enumerate(gists):
        shared: Counter[int] = Counter()
        for term in sorted(gist.terms):
            for project in dict.fromkeys([gist.project, ""]):
                shared.update(holders[project, term][-_PER_TERM:])
            holders[gist.project, term].append(at)
        measure = Measure(gist, counts, len(gists))
        scored = sorted(
            ((measure.of(gists[other]), other) for other, _ in shared.most_common(_CANDIDATES)), reverse=True
        )
        least = likeness.LEAST
        if vectors and scored and vectors.model.knows_language_of(texts[at][:500]):
            others = [other for _, other in scored[:_BY_MEANING]]
            cosines = vectors.cosines_between(texts[at], [texts[other] for other in others])
            scored = [(measure.of(gists[other], cosine), other) for other, cosine in zip(others, cosines, strict=True)]
            least = likeness.LEAST_WITH_MEANING
        if scored and max(scored)[0] >= least * _STRICTER:
            yield Pair(max(scored)[0] / least, at, max(scored)[1])
