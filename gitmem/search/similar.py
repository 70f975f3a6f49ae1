"""Lines that a proposal may repeat or contradict, on main and in other open proposals."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NotRequired

from typing_extensions import TypedDict

from gitmem.base.text import one_line
from gitmem.review.proposal import Proposal
from gitmem.rules import paths
from gitmem.search.query import telling_terms
from gitmem.search.view import View

_LINES_COMPARED = 40
_PASSAGES = 30
_SHOWN = 8
_ALIKE = 0.4
# Front matter and markers are the same on every page.
_BOILERPLATE = ("#", "<!--", "---", "pageType:", "id:", "- id:", "title:", "sourceIds:", '- "gitmem:', "updatedAt:")


class SimilarLine(TypedDict):
    text: str
    path: str
    client: str
    curated: bool
    line: NotRequired[int]
    proposal: NotRequired[str]


def similar_lines(
    view: View, added: list[str], deleted: list[str], others: Iterable[tuple[Proposal, list[str]]]
) -> list[SimilarLine]:
    wanted = [terms for line in added if (terms := _terms(line))][:_LINES_COMPARED]
    if not wanted:
        return []
    going = set(deleted)
    candidates = [line for line in _on_main(view, wanted) if line["text"] not in going]
    for proposal, lines in others:
        about = {"path": proposal.target[:200], "client": proposal.client, "proposal": proposal.id}
        candidates += [SimilarLine(text=line, curated=False, **about) for line in lines]  # type: ignore[typeddict-item]
    scored = [(_likeness(_terms(each["text"]), wanted), each["curated"], each) for each in candidates]
    best = sorted((each for each in scored if each[0] >= _ALIKE), key=lambda each: each[:2], reverse=True)
    return [line | {"text": one_line(line["text"], 240)} for _, _, line in best[:_SHOWN]]


def _on_main(view: View, wanted: list[frozenset[str]]) -> Iterator[SimilarLine]:
    ids = {
        passage for terms in wanted for passage in view.best_on_main(sorted(terms)[:40], _PASSAGES // len(wanted) + 2)
    }
    for found in view.by_ids(ids).values():
        for number, line in enumerate(found.text.split("\n"), found.first_line):
            yield SimilarLine(text=line, path=found.location.path, client=paths.MAIN, curated=True, line=number)


@lru_cache(maxsize=4096)
def _terms(line: str) -> frozenset[str]:
    line = line.strip()
    return frozenset(() if line.startswith(_BOILERPLATE) else telling_terms(line.removeprefix("text:")[:2000]))


def _likeness(terms: frozenset[str], wanted: list[frozenset[str]]) -> float:
    """Between the share of the shorter line's terms that both have, and the share of all their terms."""
    best = 0.0
    for other in wanted:
        if (shared := len(terms & other)) >= min(2, len(terms), len(other)) and shared:
            best = max(best, (shared / min(len(terms), len(other)) + shared / len(terms | other)) / 2)
    return best
