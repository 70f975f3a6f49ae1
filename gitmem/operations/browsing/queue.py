"""The queue as a person walks it: the page that one proposal is on, and its neighbours."""

from typing import Any

from gitmem.memory.session import Needs, Session
from gitmem.operations.operation import operation
from gitmem.operations.proposals import previews
from gitmem.operations.proposals.memory_proposals import listed_decision, listed_proposal, of_project
from gitmem.operations.proposals.overview import visible_open

_PAGE = 25


@operation(Needs.DISK | Needs.PROPOSALS)
def queue_around(session: Session, status: str, project: str | None, proposal_id: str | None) -> dict[str, Any]:
    """With no id, round the first. One that has just been decided keeps its place among the open ones."""
    is_wanted, log = of_project(session, project), session.decision_log()
    chosen, decision = previews.find_proposal(session, proposal_id) if proposal_id else (None, None)
    decisions = {each.id: each for each in log.with_status(status)} if status != "open" else {}
    if status == "open":
        waiting = [*filter(is_wanted, visible_open(session)), *([chosen] if chosen else [])]
        ids = list(dict.fromkeys(each.id for each in sorted(waiting, key=lambda each: each.place)))
    else:
        ids = [each.id for each in decisions.values() if not project or is_wanted(session.queue.decided(each))]
        ids = [chosen.id, *ids] if chosen and chosen.id not in ids else ids
    at = ids.index(chosen.id) if chosen else 0
    first = at - at % _PAGE

    def listed(each: str) -> Any:
        proposal, decided = previews.find_proposal(session, each)
        return (
            listed_decision(session, decided, log.outcome_of(decided))
            if decided
            else listed_proposal(session, proposal)
        )

    def id_at(place: int) -> str | None:
        return ids[place] if 0 <= place < len(ids) else None

    return {
        "listed": list(map(listed, ids[first : first + _PAGE])),
        "chosen": id_at(at),
        "position": at + 1,
        "total": len(ids),
        "previous": id_at(at - 1),
        # After the last one is decided, those that were passed over are next.
        "next": id_at(at + 1) or (ids[0] if decision and status == "open" and at else None),
        "earlierPage": id_at(first - 1),
        "laterPage": id_at(first + _PAGE),
    }
