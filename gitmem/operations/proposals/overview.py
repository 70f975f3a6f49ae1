"""How the queue stands for one caller: what is open, and what became of its own proposals."""

from itertools import islice

from typing_extensions import TypedDict

from gitmem.memory.session import Session
from gitmem.operations import paging
from gitmem.review.proposal import Proposal

_RECENT_DECISIONS = 10


class Decided(TypedDict):
    id: str
    status: str
    target: str
    by: str
    time: str
    comment: str
    # Accepted, but in the curator's own words; and accepted, but taken back since. memory_proposals shows more.
    reworded: bool
    undone: bool


def visible_open(session: Session) -> list[Proposal]:
    return [each for each in session.queue.open_proposals() if session.rights.reads_proposals_of(each.client)]


def recent_decisions(session: Session) -> list[Decided]:
    log = session.decision_log()
    return [
        Decided(
            id=each.id[:64],
            status=each.status,
            target=paging.shortened(each.target, 100),
            by=each.by[:80],
            time=each.time[:32],
            comment=paging.shortened(each.comment, 400),
            reworded=outcome.reworded,
            undone=outcome.undone,
        )
        for each in islice(log.proposed_by(session.rights.client), _RECENT_DECISIONS)
        for outcome in [log.outcome_of(each)]
    ]
