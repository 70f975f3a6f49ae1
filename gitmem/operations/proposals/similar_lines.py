"""Lines that a proposal may repeat or contradict, on main and in other open proposals."""

from collections.abc import Iterable
from typing import NotRequired

from gitmem.base.text import one_line
from gitmem.memory.session import Session
from gitmem.operations.notes.similar_notes import usable_vectors
from gitmem.operations.operation import Provenance
from gitmem.operations.proposals import previews
from gitmem.review.proposal import Proposal
from gitmem.rules import paths, projects
from gitmem.search.similar import Candidate, Comparison, close_to_the_best

_SHOWN = 8


class SimilarLine(Provenance):
    text: str
    line: NotRequired[int]
    proposal: NotRequired[str]


def similar_lines(
    session: Session, proposal: Proposal, added: list[str], going: list[str], others: Iterable[Proposal]
) -> list[SimilarLine]:
    """For the lines that it adds. The lines that it removes are left out."""
    view, known, vectors = session.view(), session.known_projects(), usable_vectors(session)
    offered = [
        Candidate(line, _project_of(each), each) for each in others for line in previews.said_by(session, each)[0]
    ]
    scored: list[tuple[float, Candidate]] = []
    for line in added[: previews.LINES_COMPARED]:
        comparison = Comparison(view, known, vectors, line, _project_of(proposal))
        on_main = (each for each in comparison.trusted_lines() if each.text not in going)
        # Apart, so that many like proposals cannot hide the trusted line.
        for found in (comparison.likeliest(on_main), comparison.likeliest(offered)):
            scored += found[: min(len(close_to_the_best(found)), _SHOWN)]
    scored.sort(key=lambda pair: (isinstance(pair[1].found, Proposal), -pair[0]))
    once = {(each.found.id, each.line, each.text): each for _, each in scored}
    return [_shown(each) for each in list(once.values())[:_SHOWN]]


def _project_of(proposal: Proposal) -> str:
    """A line for MEMORY.md is global, wherever it was proposed."""
    return projects.of_page(proposal.targets[0]) if proposal.targets else ""


def _shown(candidate: Candidate) -> SimilarLine:
    found, text = candidate.found, one_line(candidate.text, 240)
    if isinstance(found, Proposal):
        return SimilarLine(text=text, path=found.target[:200], client=found.client, curated=False, proposal=found.id)
    return SimilarLine(text=text, path=found.location.path, client=paths.MAIN, curated=True, line=candidate.line)
