"""Where a file's lines came from."""

from itertools import groupby
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from gitmem.base.errors import NotFound
from gitmem.base.text import visible
from gitmem.base.times import iso
from gitmem.currency.trusted_lines import Outdated
from gitmem.history.blame import blame
from gitmem.markdown.lines import Document
from gitmem.memory.session import Needs, Session, no_such_file
from gitmem.operations import paging
from gitmem.operations.history.line_undo import Call, undoing_line
from gitmem.operations.operation import operation
from gitmem.operations.proposals.memory_proposals import Source, sources_of
from gitmem.review.decisions import Decision
from gitmem.rules import paths
from gitmem.rules.branches import DISK
from gitmem.store.repository import Commit


class Origin(TypedDict):
    # `edit` is a direct edit of the file, `write` a tool call, and `git` a commit made by hand.
    kind: Literal["proposal", "edit", "write", "git"]
    # For a proposal, the commit that brought it to main: the one to revert.
    commit: str
    client: str
    time: str
    proposal: str | None
    proposedBy: str | None
    acceptedBy: str | None
    rationale: str | None
    sources: list[str]
    text: NotRequired[str]
    sourceNotes: NotRequired[list[Source]]
    outdated: NotRequired[Outdated]
    comment: NotRequired[str]
    reworded: NotRequired[bool]
    # The call that takes back this line and no other, for a caller that may.
    undo: NotRequired[Call]


class Run(TypedDict):
    first: int
    lines: list[str]
    origin: Origin
    outdated: list[Outdated]


def origin_of(session: Session, location: paths.Location, line: int) -> Origin:
    version = session.snapshot.branch(location.branch)
    if (text := version.text(location.path)) is None:
        raise no_such_file(location.path)
    lines = Document(text).lines
    if line > len(lines):
        raise NotFound(f"{location.path} has only {len(lines)} lines.", "Find the line's number with memory_get.")
    trail = blame(session.store, version.commit, location.path, [line])[line]
    origin, decision = _outline(session, location, trail.commits)
    if session.rights.writes(location) and (call := undoing_line(location, version, line, trail, origin["commit"])):
        origin["undo"] = call
    origin["text"] = paging.shortened(visible(lines[line - 1][:1000]), 1000)
    if location.curated and (outdated := session.sources().outdated_in(location.path, line, line)):
        origin["outdated"] = outdated[0]
    sources = [] if decision or session.rights.is_external else trail.commits[-1].message.sources.split()
    if decision and session.rights.reads_proposals_of(decision.client):
        proposal = session.queue.decided(decision)
        origin["rationale"] = paging.shortened(visible(proposal.rationale), 3000)
        origin["comment"] = paging.shortened(decision.comment, 500)
        origin["reworded"] = bool(trail.commits[-1].message.reworded)
        sources = proposal.sources
    if sources or "rationale" in origin:
        origin["sources"] = paging.take(sources, 1200)
        origin["sourceNotes"] = paging.take(sources_of(session, sources), paging.room_beside(origin) - 1500)
    return origin


@operation(Needs.PROPOSALS)
def runs_of_origin(session: Session, path: str) -> list[Run]:
    """The whole file, in runs of lines that came together."""
    location = session.to_read(path)
    version = session.snapshot.branch(location.branch)
    lines = [] if location.is_attachment else Document(version.text(location.path) or "").lines
    found = blame(session.store, version.commit, location.path, range(1, len(lines) + 1)) if lines else {}
    trails = {number: trail.commits for number, trail in found.items()}
    runs = (list(numbers) for _, numbers in groupby(sorted(trails), key=lambda number: trails[number][-1].id))
    return [
        Run(
            first=run[0],
            lines=lines[run[0] - 1 : run[-1]],
            origin=_outline(session, location, trails[run[0]])[0],
            outdated=session.sources().outdated_in(location.path, run[0], run[-1]) if location.curated else [],
        )
        for run in runs
    ]


def _outline(session: Session, location: paths.Location, trail: list[Commit]) -> tuple[Origin, Decision | None]:
    written = trail[-1]
    decision = _decision_behind(session, written) if location.curated else None
    commit = next((each for each in trail if decision and not each.message.sync), written)
    origin = Origin(
        kind="git" if written.client.startswith("git:") else "edit" if written.client == DISK else "write",
        commit=commit.id,
        client=commit.client,
        time=iso(commit.time),
        proposal=None,
        proposedBy=None,
        acceptedBy=None,
        rationale=None,
        sources=[],
    )
    if decision:
        acceptor = written.message.accepted_by or decision.by
        origin.update(
            {"kind": "proposal", "proposal": decision.id, "proposedBy": decision.client, "acceptedBy": acceptor}
        )
    return origin, decision


def _decision_behind(session: Session, commit: Commit) -> Decision | None:
    if proposal_id := commit.message.proposal:
        return session.queue.decision(proposal_id)
    if not commit.client.startswith("git:"):
        return None
    # A branch that was pushed and merged by hand has no trailer to go by.
    pushed, holds = session.decision_log().accepted_from_plain_git(), session.store.contains
    return next((each for each in pushed if holds(each.tip, commit.id) and not holds(each.base, commit.id)), None)
