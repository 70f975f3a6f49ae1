"""What a query asks for. All of it is text: there is no query syntax."""

import re
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from gitmem.search.dates import Days, named_days
from gitmem.search.stop_words import without_stop_words
from gitmem.search.terms import WHOLE, expand, is_unspaced, run_terms, terms_of, unspaced_runs

_MOST_TERMS = 128
_ACTIVITY = re.compile(r"(?i)\b(?:work(?:ed|ing)?|do(?:ne|ing)|happen(?:ed)?|here|this (?:repo|repository|project))\b")


@dataclass(frozen=True)
class Query:
    text: str
    # With each one's weight.
    terms: dict[str, float]
    # Runs of terms that earn a bonus by standing together: an identifier, a run of Chinese, two words in a row.
    exact: list[str]
    pairs: list[str]
    days: list[Days]


def telling_terms(text: str) -> list[str]:
    return terms_of(without_stop_words(text)).split()


def parse_query(text: str, today: date) -> Query:
    days, undated = named_days(text, today)
    # In "what was I working on here last Tuesday", only the day says what is wanted.
    asks_only_when = bool(days) and not telling_terms(_ACTIVITY.sub(" ", undated))
    wanted = _ACTIVITY.sub(" ", text) if asks_only_when else text
    sequence = telling_terms(wanted) or terms_of(wanted).split()
    dated_only = set(sequence) - set(terms_of(undated).split()) if days else set()
    terms = {term: _weight(term, term in dated_only) for term in sequence[: _MOST_TERMS * 4]}
    terms = dict(sorted(terms.items(), key=lambda pair: -pair[1])[:_MOST_TERMS])

    exact = [f" {term} " for term in terms if term.startswith(WHOLE) and re.search(r"[\d_./:@]", term)]
    exact += [f" {' '.join(run_terms(run))} " for run in unspaced_runs(text) if len(run) > 1]
    plain = [expand(word) for word in text.split()]
    pairs = [f" {a} {b} " for a, b in pairwise(plain) if a in terms and b in terms]
    return Query(text, terms, exact[:16], pairs[:16], days)


def _weight(term: str, names_a_day: bool) -> float:
    return 0.3 if names_a_day else 0.6 if len(term) == 1 and is_unspaced(term) else 1.0
