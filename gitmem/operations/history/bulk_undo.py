"""Undoing all that one client has done since some time."""

from collections.abc import Callable

from typing_extensions import TypedDict

from gitmem.base.errors import GitmemError, Invalid
from gitmem.base.text import one_line
from gitmem.base.times import iso
from gitmem.history import log
from gitmem.memory.memory import Memory
from gitmem.memory.session import Needs, Session
from gitmem.operations import call_tool
from gitmem.operations.history.memory_revert import AlreadyUndone
from gitmem.operations.operation import operation, task
from gitmem.operations.proposals.overview import visible_open
from gitmem.rules.access import Caller
from gitmem.rules.branches import DISK, is_client


class Step(TypedDict):
    # `revert` a commit, or `reject` a proposal.
    action: str
    id: str
    time: str
    summary: str


@operation(Needs.FRESH_DISK | Needs.PROPOSALS)
def plan_undo(session: Session, client: str, since: str) -> list[Step]:
    """List the steps, newest first, so that each change is undone before the one that it built on."""
    client = client.strip().lower()
    if not is_client(client) and client != DISK:
        raise Invalid(f"{one_line(client, 70)!r} is not a client's name.", "Use one such as codex or external:bot.")
    start = session.when(since)
    steps = []
    for each in visible_open(session):
        if each.client == client:
            summary = one_line(f"{each.target}: {each.rationale}", 100)
            steps.append(Step(action="reject", id=each.id, time=iso(each.change.time), summary=summary))
    already_undone = set()
    for commit in log.walk(session.store, list(session.readable_tips().values()), since=start):
        if commit.id in already_undone or log.is_told_by_its_merge(commit, session.queue):
            continue
        if client in (commit.client, commit.message.proposed_by):
            if not commit.message.sync and session.store.own_changes(commit):
                steps.append(Step(action="revert", id=commit.id, time=iso(commit.time), summary=commit.message.subject))
        elif commit.undoes:
            already_undone.add(commit.undoes)
    return steps


@task()
def undo_steps(
    memory: Memory, caller: Caller, client: str, steps: list[Step], progress: Callable[[int], object]
) -> tuple[list[dict[str, str]], list[str]]:
    """Returns the steps that failed, each with its reason, and the ids of those that had been undone already."""
    failed, gone = [], []
    rejection = {"action": "reject", "comment": f"All of {client}'s recent work was undone."}
    for done, step in enumerate(steps):
        progress(done)
        try:
            if step["action"] == "revert":
                call_tool(memory, caller, "memory_revert", {"commit": step["id"]})
            else:
                call_tool(memory, caller, "memory_review", {"id": step["id"]} | rejection)
        except AlreadyUndone:
            gone.append(step["id"])
        except GitmemError as error:
            failed.append({"id": step["id"], "reason": error.message})
    return failed, gone
