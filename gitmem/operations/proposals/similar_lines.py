"""Lines that a proposal may repeat or contradict, on main and in other open proposals."""

import heapq
from collections.abc import Iterable
from typing import NotRequired

from gitmem.base.text import one_line
from gitmem.memory.session import Session
from gitmem.operations.notes.similar_notes import usable_vectors
from gitmem.operations.operation import Provenance
from gitmem.operations.proposals import previews
from gitmem.review.proposal import Proposal
from gitmem.rules.branches import MAIN
from gitmem.search.likeness import Gist
from gitmem.search.similar import Candidate, Comparison, close_to_the_best

_SHOWN = 8
# Of the lines in other open proposals, how many are weighed against one line.
_WEIGHED = 200
# A line, and its terms.
_Offered = tuple[Candidate, frozenset[str]]


class SimilarLine(Provenance):
    text: str
    line: NotRequired[int]
    proposal: NotRequired[str]


def similar_lines(
    session: Session, proposal: Proposal, added: list[str], going: list[str], others: Iterable[Proposal]
) -> list[SimilarLine]:
    """For the lines that it adds. The lines that it removes are left out."""
    view, known, vectors = session.view(), session.known_projects(), usable_vectors(session)
    offered = [each for other in others for each in _lines_of(session, other)]
    scored: list[tuple[float, Candidate]] = []
    for line in added[: previews.LINES_COMPARED]:
        comparison = Comparison(view, known, vectors, line, previews.page_project(session, proposal))
        on_main = (each for each in comparison.trusted_lines() if each.text not in going)
        # Apart, so that many like proposals cannot hide the trusted line.
        for found in (comparison.likeliest(on_main), comparison.likeliest(_sharing_most(line, offered))):
            scored += found[: min(len(close_to_the_best(found)), _SHOWN)]
    scored.sort(key=lambda pair: (isinstance(pair[1].found, Proposal), -pair[0]))
    once = {(each.found.id, each.line, each.text): each for _, each in scored}
    return [_shown(each) for each in list(once.values())[:_SHOWN]]


def _lines_of(session: Session, proposal: Proposal) -> list[_Offered]:
    def with_terms() -> list[tuple[str, frozenset[str]]]:
        return [(line, Gist.of(line, "").terms) for line in previews.said_by(session, proposal)[0]]

    project, lines = (
        previews.page_project(session, proposal),
        previews.remembered(("terms", proposal.change.id), with_terms),
    )
    return [(Candidate(line, project, proposal), terms) for line, terms in lines]


def _sharing_most(line: str, offered: list[_Offered]) -> list[Candidate]:
    terms = Gist.of(line, "").terms
    return [each for each, _ in heapq.nlargest(_WEIGHED, offered, key=lambda pair: len(terms & pair[1]))]


def _shown(candidate: Candidate) -> SimilarLine:
    found, text = candidate.found, one_line(candidate.text, 240)
    if isinstance(found, Proposal):
        return SimilarLine(text=text, path=found.target[:200], client=found.client, curated=False, proposal=found.id)
    return SimilarLine(text=text, path=found.location.path, client=MAIN, curated=True, line=candidate.line)
