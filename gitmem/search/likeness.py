"""How likely it is that one text repeats or replaces another. Appends, proposals and tidying share this measure.

It only chooses what to show. Words cannot tell a correction from its neighbour, so a model or a person judges.
"""

import math
import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from gitmem.search import tense
from gitmem.search.query import telling_terms
from gitmem.search.terms import WHOLE, terms_of
from gitmem.search.topics import TOPIC, topics_in

# The least likeness that is worth showing: by words alone, and with a model's cosine as half of it.
LEAST, LEAST_WITH_MEANING, MEANING = 0.11, 0.21, 0.5
# A shared topic says more than a shared word. A whole identifier says less, since its parts count too.
TOPIC_WEIGHT, WHOLE_WEIGHT = 2.0, 0.5
# For texts of two projects, and for one of a project against a global one.
OTHER_PROJECT, ONE_GLOBAL = 0.3, 0.7
# A text that announces a change is likelier to replace something. A report of work done stays true.
ANNOUNCES, REPORTS = 1.3, 0.65
# Rarity is reckoned as if the memory had at least this many passages, or a new one would have no rare words.
_SMALLEST_MEMORY = 200
_CHARS = 2000


class Gist(NamedTuple):
    terms: frozenset[str]
    # Its full name. Empty for global text.
    project: str
    announces_change: bool
    reports_work: bool

    @staticmethod
    def of(text: str, project: str) -> "Gist":
        terms, announces, reports = _read(text[:_CHARS])
        return Gist(terms, project, announces, reports)


@lru_cache(maxsize=4096)
def _read(text: str) -> tuple[frozenset[str], bool, bool]:
    terms = frozenset(map(sys.intern, [*telling_terms(text), *topics_in(terms_of(text))]))  # thousands are kept
    return terms, tense.announces_change(text), tense.only_reports_work(text)


class Measure:
    """The likeness of earlier texts to a new one."""

    def __init__(self, new: Gist, counts: Mapping[str, int], total: int) -> None:
        """`counts` says how many of the `total` passages hold each of its terms."""
        self._new = new
        self._weights = {term: _share(term) * rarity(counts[term], total) for term in new.terms}
        self._mean_weight = sum(self._weights.values()) / (len(new.terms) or 1)

    def of(self, old: Gist, cosine: float | None = None) -> float:
        """The cosine of the two sets of terms, weighted by rarity. The old text's own terms count as average ones."""
        new = self._new
        shared = sum(map(self._weights.__getitem__, new.terms & old.terms))
        likeness = shared and shared / self._mean_weight / math.sqrt(len(new.terms) * len(old.terms))
        if cosine is not None:
            likeness = (1 - MEANING) * likeness + MEANING * max(cosine, 0)
        if new.project != old.project:
            likeness *= OTHER_PROJECT if new.project and old.project else ONE_GLOBAL
        if old.reports_work:
            likeness *= REPORTS
        return likeness * ANNOUNCES if new.announces_change else likeness


def rarity(count: int, total: int) -> float:
    return math.log(1 + max(total, _SMALLEST_MEMORY) / (count + 0.5))


def _share(term: str) -> float:
    return TOPIC_WEIGHT if term[0] == TOPIC else WHOLE_WEIGHT if term[0] == WHOLE else 1.0
