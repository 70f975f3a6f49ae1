"""What it takes to undo all that one client has done since some time."""

from typing_extensions import TypedDict

from gitmem.base.errors import Invalid
from gitmem.base.text import one_line
from gitmem.base.times import iso
from gitmem.history import log
from gitmem.history.undo import own_changes, undone_commit
from gitmem.memory.session import Session
from gitmem.operations.proposals.memory_proposals import visible_open
from gitmem.rules import paths


class Step(TypedDict):
    # `revert` a commit, or `reject` a proposal.
    action: str
    id: str
    time: str
    summary: str


def plan(session: Session, client: str, since: str) -> list[Step]:
    """Newest first, so that each change is undone before the one that it built on."""
    client = client.strip().lower()
    if not paths.is_client(client) and client != paths.DISK:
        raise Invalid(f"{one_line(client, 70)!r} is not a client's name.", "Use one such as codex or external:bot.")
    start = session.when(since)
    session.look_at_disk(force=True)
    session.settle_proposals()
    steps = [
        Step(
            action="reject",
            id=each.id,
            time=iso(each.change.time),
            summary=one_line(f"{each.target}: {each.rationale}", 100),
        )
        for each in visible_open(session)
        if each.client == client
    ]
    already_undone = set()
    for commit in log.walk(session.store, list(session.readable_tips().values()), since=start):
        trailers = commit.message.trailers
        if commit.id in already_undone or log.is_told_by_its_merge(commit, session.queue):
            continue
        if client in (commit.client, trailers.get("Proposed-by")):
            if "Sync" not in trailers and own_changes(session.store, commit):
                steps.append(Step(action="revert", id=commit.id, time=iso(commit.time), summary=commit.message.subject))
        elif undone := undone_commit(commit):
            already_undone.add(undone)
    return steps
