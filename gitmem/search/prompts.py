"""The notes that bear on what a person has just typed. Most prompts have none.

A search always has a best hit, so its scores cannot say that nothing fits. Here a note must share enough rare words.
It goes by words alone, since the person is waiting and a model takes half a second to load.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gitmem.search import likeness
from gitmem.search.currency import Currency
from gitmem.search.query import telling_terms
from gitmem.search.selection import Selection
from gitmem.search.terms import is_unspaced, terms_of
from gitmem.search.topics import TOPIC, topics_in
from gitmem.search.view import Found, View, any_of, rarest

# A word that only one passage has counts 1. The best note needs more than that; a further one, a share of it.
ENOUGH, FURTHER = 1.22, 0.65
EVERYDAY_WORD, NAMED_TOPIC, GLOBAL_NOTE, REPORT, GENERAL_QUESTION = 0.6, 0.6, 0.85, 0.5, 0.6
# Chinese and Japanese are indexed by characters and by pairs, so one word gives several terms.
CHARACTER, CHARACTER_PAIR = 0.15, 0.6
# A long prompt or text shares more words by chance. The usual numbers of terms, and how much the excess counts.
_USUAL_PROMPT, _PROMPT_DAMPING, _LONG_TEXT, _TEXT_DAMPING = 8, 0.15, 60, 0.25
_PROMPT_CHARS, _CANDIDATES, _SHARE_OF_BEST = 2000, 24, 0.4
_ABOUT_OUR_WORK = re.compile(r"(?i)\b(?:we|our|us|here|this|you|my|I)\b")


class Match(NamedTuple):
    found: Found
    # The prompt's own words that it has, or that a note which it corrects has.
    words: list[str]


def bearing_on(prompt: str, currency: Currency, projects: Sequence[str]) -> Iterator[Match]:
    """Current, shared text of these projects, the likeliest first. One text may come twice."""
    prompt, view = prompt[:_PROMPT_CHARS], currency.view
    counts = view.counts([*telling_terms(prompt), *topics_in(terms_of(prompt), named_only=True)])
    weights = _weights(prompt, counts, view.passage_count)
    scored = sorted(_scored(view, weights, rarest(counts), projects), key=lambda each: each[0], reverse=True)
    scored = [each for each in scored if each[0] >= ENOUGH * FURTHER]
    passages, least = view.by_ids(passage_id for _, passage_id, _ in scored), ENOUGH
    for score, passage_id, shared in scored:
        for found in _offered_for(passages[passage_id], currency):
            if score >= least and found.project in projects and not found.location.private:
                least = max(ENOUGH * FURTHER, scored[0][0] * _SHARE_OF_BEST)
                yield Match(found, _words_with(shared, prompt))


def _offered_for(found: Found, currency: Currency) -> list[Found]:
    """A correction comes in a note's place; or, if it is of another git branch, beside it."""
    verdict = currency.of(found)
    corrections = currency.corrections(found)[:1] if verdict.is_superseded else []
    return [*corrections, *([found] if verdict.is_given else [])]


def _weights(prompt: str, counts: dict[str, int], total: int) -> dict[str, float]:
    length = sum(term[0] != TOPIC and term not in _everyday_terms() for term in counts)
    scale = (_USUAL_PROMPT / max(length, 3)) ** _PROMPT_DAMPING / likeness.rarity(1, total)
    if prompt.rstrip().endswith("?") and not _ABOUT_OUR_WORK.search(prompt):
        scale *= GENERAL_QUESTION
    return {term: scale * _share(term) * likeness.rarity(count, total) for term, count in counts.items() if count}


def _share(term: str) -> float:
    if is_unspaced(term):
        return CHARACTER if len(term) == 1 else CHARACTER_PAIR
    if term in _everyday_terms() or (term.isdigit() and len(term) < 3):
        return EVERYDAY_WORD
    return NAMED_TOPIC if term[0] == TOPIC else 1.0


def _scored(
    view: View, weights: dict[str, float], rare: list[str], projects: Sequence[str]
) -> Iterator[tuple[float, int, set[str]]]:
    where, values = Selection(shared_only=True, captured=False, projects=projects).sql(view)
    best = (
        "SELECT p.id FROM words CROSS JOIN passages p INDEXED BY narrow ON p.id = words.rowid "
        f"WHERE words MATCH ? AND {where} ORDER BY bm25(words), time DESC LIMIT {_CANDIDATES}"
    )
    query = f"SELECT id, terms, length, project, reports FROM passages WHERE id IN ({best}) ORDER BY time DESC"
    for passage_id, terms, length, project, reports in view.sql.execute(query, [any_of(rare), *values]) if rare else ():
        shared = weights.keys() & terms.split()
        score = sum(map(weights.__getitem__, shared)) / max(length / _LONG_TEXT, 1) ** _TEXT_DAMPING
        yield score * (1 if project else GLOBAL_NOTE) * (REPORT if reports else 1), passage_id, shared


def _words_with(terms: set[str], prompt: str) -> list[str]:
    words = dict.fromkeys(re.findall(r"\w[\w./+#-]*\w|\w", prompt))
    found = [word for word in words if not terms.isdisjoint([*telling_terms(word), *topics_in(terms_of(word))])]
    # Text without spaces has no words to name, so the pairs of characters stand for them.
    pairs = sorted((term for term in terms if is_unspaced(term) and len(term) > 1), key=prompt.find)
    return [word for word in found if not is_unspaced(word)] + pairs


@cache
def _everyday_terms() -> frozenset[str]:
    _comment, _, words = Path(__file__).with_name("everyday.txt").read_text().partition("\n")
    return frozenset(terms_of(words).split())
