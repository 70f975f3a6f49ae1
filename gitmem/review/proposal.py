"""What a proposal is, read from its commits."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from gitmem.base.text import embedded_json
from gitmem.markdown.edit import Edit
from gitmem.rules import paths
from gitmem.rules.branches import DISK, MAIN, PROPOSALS, Branch
from gitmem.rules.identity import Identity, spelled
from gitmem.store.message import Message
from gitmem.store.repository import Commit, Repository

# The others are told in full by their diff.
REPLAYED_MODES = ("append", "replace", "promote")


@dataclass(frozen=True)
class Proposal:
    id: str
    # The last comment, the commit that holds the change, and the main that it was made on.
    tip: str
    change: Commit
    base: str
    targets: list[str]
    rationale: str
    comments: list[Commit]
    # None for a branch that was made with plain git.
    operation: dict[str, Any] | None

    @property
    def branch(self) -> Branch:
        return Branch(PROPOSALS + self.id)

    @property
    def client(self) -> str:
        return self.change.client

    @property
    def target(self) -> str:
        return ", ".join(self.targets)

    @property
    def mode(self) -> str:
        return str(self.operation.get("mode")) if self.operation else "patch"

    @property
    def sources(self) -> list[str]:
        return self.change.message.sources.split()

    @property
    def made_in(self) -> str:
        """The stored name of the project that its proposer was working in."""
        message = self.change.message
        return Identity.decode(message.place).encode() if "=" in message.place else spelled(message.project)

    @cached_property
    def place(self) -> str:
        """Its place in the queue. git's own times stop at the second."""
        millisecond = self.change.message.millisecond[:3]
        return f"{int(self.change.time.timestamp()):012}:{millisecond}:{self.id}"

    @property
    def restores(self) -> bool:
        """Whether it offers back text that a direct edit or a sync pushed out."""
        return self.client == DISK


def operation_trailer(edit: Edit) -> str:
    kept = asdict(edit) if edit.mode in REPLAYED_MODES else {"mode": edit.mode, "heading": edit.heading}
    return embedded_json({key: value for key, value in kept.items() if value})


def proposal_message(edit: Edit, rationale: str, sources: Sequence[str] = ()) -> Message:
    subject = f"Propose: {rationale.strip().splitlines()[0]}"
    return Message(subject, rationale, operation=operation_trailer(edit), sources=" ".join(sources))


def read_proposal(repository: Repository, proposal_id: str, tip: str, main: str, base: str | None = None) -> Proposal:
    comments = []
    for change in repository.first_parents(tip):
        if change.is_proposal or not change.parents or repository.commit(change.parents[0]).tree != change.tree:
            break
        if len(change.parents) == 1:
            comments.append(change)
        else:  # two machines commented at once
            comments += [c for c in repository.commits(change.parents[1], [change.parents[0]]) if _is_comment(c)]
    operation = None
    if change.is_proposal and change.message.proposal == proposal_id:
        operation = _parsed(change.message.operation)
    if operation:
        base, rationale = change.parents[0], change.message.body
    else:
        base = base or repository.merge_base(main, change.id) or change.id
        own = [commit.message for commit in repository.commits(change.id, [base])] or [change.message]
        rationale = "\n\n".join(f"{each.subject}\n\n{each.body}".strip() for each in reversed(own))
    targets = [each.path for each in repository.changes(base, change.id)]
    comments.reverse()  # the order of the commits settles ties
    comments.sort(key=lambda comment: comment.time)
    return Proposal(proposal_id, tip, change, base, targets, rationale, comments, operation)


def is_well_formed(repository: Repository, proposal: Proposal) -> bool:
    changes = repository.changes(proposal.base, proposal.change.id)
    return bool(changes) and all(each.regular and paths.belongs_on(each.path, MAIN) for each in changes)


def _is_comment(commit: Commit) -> bool:
    return commit.message.subject.startswith("Comment")


def _parsed(operation: str) -> dict[str, Any] | None:
    try:
        value = json.loads(operation)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
