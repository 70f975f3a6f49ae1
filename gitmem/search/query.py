"""What a query asks for. All of it is text: there is no query syntax."""

import re
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import pairwise

from gitmem.search.dates import Days, named_days
from gitmem.search.tokens import WHOLE, expand, is_unspaced, run_terms, terms_of, unspaced_runs

_STOP_WORDS = """
a about after all also am an and any are as at be been before being both but by can could d did do does doing during
each for from had has have having he her here hers him his how i if in into is it its just ll m many me might more
most much my of on or other our re s shall she should so some such t than that the their them then there these they
this those to too us ve very was we were what when where which while who whom whose why will with would you your
а без бы был была были было в во вы где да для до его ее если есть же за и из или им их к как какая какие каких
какого какое какой каком когда кто ли мы на над не него о об он она они оно от по под почему при с сколько со так
также то у чем чего что это этот я
"""
# Question words, which say nothing about where the answer is.
_UNSPACED_STOPS = re.compile("为什么|什么|怎么|怎样|如何|哪里|哪些|哪个|多少|是否|ですか|ますか|무엇|[吗呢哪谁]")
_MOST_TERMS = 128


@dataclass(frozen=True)
class Query:
    text: str
    # With each one's weight.
    terms: dict[str, float]
    # Runs of terms that earn a bonus by standing together: an identifier, a run of Chinese, two words in a row.
    exact: list[str]
    pairs: list[tuple[str, str]]
    days: list[Days]


@cache
def _stop_terms() -> frozenset[str]:
    return frozenset(_STOP_WORDS.split())


def telling_terms(text: str) -> list[str]:
    """The terms, less those of stop words."""
    words = [word for token in _UNSPACED_STOPS.sub(" ", text).split() for word in re.split("['’]", token)]
    kept = [word for word in words if word.strip('?!.,;:"()').lower() not in _stop_terms() or word in ("IT", "US")]
    return terms_of(" ".join(kept)).split()


def parse_query(text: str, today: date) -> Query:
    days, undated = named_days(text, today)
    sequence = telling_terms(text) or terms_of(text).split()
    dated_only = set(sequence) - set(terms_of(undated).split()) if days else set()
    terms = {term: _weight(term, term in dated_only) for term in sequence[: _MOST_TERMS * 4]}
    terms = dict(sorted(terms.items(), key=lambda pair: -pair[1])[:_MOST_TERMS])

    exact = [f" {term} " for term in terms if term.startswith(WHOLE) and re.search(r"[\d_./:@]", term)]
    exact += [f" {' '.join(run_terms(run))} " for run in unspaced_runs(text) if len(run) > 1]
    plain = [expand(word) for word in text.split()]
    pairs = [(a, b) for a, b in pairwise(plain) if a in terms and b in terms]
    return Query(text, terms, exact[:16], pairs[:16], days)


def _weight(term: str, names_a_day: bool) -> float:
    return 0.3 if names_a_day else 0.6 if len(term) == 1 and is_unspaced(term) else 1.0
