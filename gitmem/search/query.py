"""What a query asks for. All of it is text: there is no query syntax."""

import re
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from gitmem.search import tense
from gitmem.search.dates import Days, named_days
from gitmem.search.stop_words import without_stop_words
from gitmem.search.terms import WHOLE, derived_forms, expand, is_unspaced, run_terms, terms_of, unspaced_runs
from gitmem.search.topics import topics_in

_MOST_TERMS = 128
_PHRASE_TERMS = 24
# A topic that the query names; the topic of a tool that it names; and the very word, beside its stem.
TOPIC_WEIGHT, KIN_WEIGHT, DERIVED_WEIGHT = 1.0, 0.3, 0.15
_LEFT_OFF = re.compile(
    r"(?i)\b(?:le(?:ft|ave) (?:\w+ )?off|hand-?(?:offs?|overs?)|unfinished|half[- ](?:done|finished)|pick up where"
    r"|where (?:\w+ ){1,4}(?:stop|stopped|got to|get to)|in the middle of|last session)\b"
)
_GO_ON = re.compile(
    r"(?i)\b(?:continue|resume|carry on|go on|pick(?:ing)? up|next|left|remain(?:s|ing)?|in (?:progress|flight)"
    r"|stopped|pending|outstanding|status|where (?:was|were|am|are)|(?:was|were) (?:\w+ ){1,3}(?:working|doing))\b"
)
_OF_WORK = re.compile(
    r"(?i)\b(?:work(?:ing)?|tasks?|steps?|things?|anything|something|agent|claude|codex|openclaw|last|time|previous"
    r"|current(?:ly)?|now|still|open|here|repo|repository|project|branch|please|let|done|up)\b"
)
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
    # The whole query, if it is short enough that it may stand as a phrase somewhere.
    phrase: str
    asks_where_work_stopped: bool
    asks_of_the_past: bool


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
    whole = terms_of(text)
    # Keywords, or a saying of little but stop words. A question that a note repeats is no sign that it has the answer.
    is_phrase = (
        1 < len(whole.split()) <= _PHRASE_TERMS and not days and (whole.split() == sequence or len(sequence) < 2)
    )
    terms |= dict.fromkeys(topics_in(whole), KIN_WEIGHT)
    terms |= dict.fromkeys(topics_in(whole, named_only=True), TOPIC_WEIGHT)
    terms |= dict.fromkeys(derived_forms(without_stop_words(wanted))[:_MOST_TERMS], DERIVED_WEIGHT)
    past = bool(days) or tense.asks_of_the_past(text)
    stopped = not days and asks_where_work_stopped(text)
    return Query(text, terms, exact[:16], pairs[:16], days, whole if is_phrase else "", stopped, past)


def asks_where_work_stopped(text: str) -> bool:
    """A word such as "continue" or "next" asks that only if the query is about nothing else."""
    return bool(
        _LEFT_OFF.search(text) or (_GO_ON.search(text) and not telling_terms(_OF_WORK.sub(" ", _GO_ON.sub(" ", text))))
    )


def _weight(term: str, names_a_day: bool) -> float:
    return 0.3 if names_a_day else 0.6 if len(term) == 1 and is_unspaced(term) else 1.0
