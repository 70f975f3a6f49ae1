"""Topics, such as "package manager". A question names the topic, and the note that answers it names the tool.

A passage is indexed with a term for each topic that it touches, and a query asks for those that it names.
The glossary is topics.txt. Raise the index's VERSION when it changes.
"""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gitmem.search.terms import WHOLE, terms_of

# Starts a topic's term. No word's term does.
TOPIC = "@"


class _Phrase(NamedTuple):
    terms: str
    topic: str
    # Whether it is a name of the topic, and not of one thing in it.
    is_name: bool


def topics_in(terms: str, *, named_only: bool = False) -> list[str]:
    """The topics' terms, for a text's terms as `terms_of` gives them."""
    phrases = _phrases_by_first_term()
    words = [term for term in terms.split() if term[0] != WHOLE]
    plain = f" {' '.join(words)} "
    found = (phrase for word in phrases.keys() & words for phrase in phrases[word] if phrase.terms in plain)
    return sorted({phrase.topic for phrase in found if phrase.is_name or not named_only})


@cache
def _phrases_by_first_term() -> dict[str, list[_Phrase]]:
    phrases = defaultdict(list)
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
        if not line or line.startswith("#"):
            continue
        names, things = (part.split(",") for part in line.split(":"))
        topic = TOPIC + names[0].replace(" ", "_")
        for phrase in filter(None, names + things):
            terms = terms_of(phrase)
            phrases[terms.split()[0]].append(_Phrase(terms, topic, phrase in names))
    return dict(phrases)
