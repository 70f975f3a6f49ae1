"""From ranked passages to what a search returns: the current answer first, and each text once."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter

from gitmem.currency.verdicts import State
from gitmem.markdown.claims import CONTESTED
from gitmem.search import tense
from gitmem.search.currency import Currency
from gitmem.search.likeness import Gist, Measure
from gitmem.search.ranking import Ranking
from gitmem.search.view import Found, View

_READ_AT_ONCE = 10
# Above any score that words can earn.
_ASKED_FOR = 4.0
# How many hits are compared with the best, the least share of its score that one needs, and how alike they must be.
_COMPARED, _NEWS_SHARE, _NEWS_LIKENESS = 5, 0.3, 0.25
Hit = tuple[Found, float]


def answers(
    ranking: Ranking, currency: Currency, state: State | None, asked_for: Sequence[Found] = ()
) -> Iterator[Hit]:
    """Best first, each with its score. `asked_for` goes before all the rest."""
    first = ((note, _ASKED_FOR) for note in asked_for if ranking.selects(note.id))
    hits = _corrections_first(_read(ranking, currency.view), currency, ranking)
    shown = _each_text_once(hit for hit in chain(first, hits) if currency.admits(hit[0], state))
    yield from _news_first(list(islice(shown, _COMPARED)), currency)
    yield from shown


def _corrections_first(hits: Iterable[Hit], currency: Currency, ranking: Ranking) -> Iterator[Hit]:
    """Before each hit, the notes that correct it, with its score. A note may come more than once."""
    for found, score in hits:
        yield from ((each, score) for each in currency.going_before(found) if ranking.selects(each.id))
        yield found, score


def _news_first(hits: list[Hit], currency: Currency) -> list[Hit]:
    """Writers do not always say what they supersede. A later note that is much alike, and tells of a change, goes
    before the best hit. Both stay."""
    if not hits or not (best := hits[0][0]).entry or hits[0][1] >= _ASKED_FOR:
        return hits
    view, resolve = currency.view, currency.projects.resolve
    least, news = hits[0][1] * _NEWS_SHARE, []
    for note, score in hits[1:]:
        if (
            note.entry
            and not note.metadata.captured
            and note.entry.time > best.entry.time
            and resolve(note.project) == resolve(best.project)
            and score >= least
            and tense.announces_change(note.text)
        ):
            old, new = (Gist.of(each.text, resolve(each.project)) for each in (best, note))
            if Measure(new, view.rough_counts(new.terms), view.passage_count).of(old) >= _NEWS_LIKENESS:
                news.append((note.entry.time, note))
    if not news:
        return hits
    latest = max(news, key=itemgetter(0))[1]
    return [(latest, hits[0][1]), *(hit for hit in hits if hit[0] is not latest)]


def _each_text_once(hits: Iterable[Hit]) -> Iterator[Hit]:
    seen = set()
    for found, score in hits:
        # A claim that is marked says something else than its bare text does.
        said = " ".join(found.text.split()), found.status if found.status in CONTESTED else None
        if said not in seen:
            seen.add(said)
            yield found, score


def _read(ranking: Ranking, view: View) -> Iterator[Hit]:
    hits = ranking.hits()
    while some := list(islice(hits, _READ_AT_ONCE)):
        found = view.by_ids(hit.id for hit in some)
        yield from ((found[hit.id], hit.score) for hit in some)
