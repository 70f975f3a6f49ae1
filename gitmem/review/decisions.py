"""The `decisions` branch: a small file for each decided proposal, with the proposal's commits as a parent."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, Literal, get_args
from urllib.parse import quote

from gitmem.base.text import escape_json, visible
from gitmem.review.proposal import Proposal
from gitmem.rules.branches import DECISIONS, PROPOSALS
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.writing import Change, Writer

Verdict = Literal["accepted", "rejected", "withdrawn"]
FIELDS = ("id", "status", "client", "by", "time", "target", "comment", "tip", "base", "overruled")


@dataclass(frozen=True)
class Decision:
    id: str
    status: Verdict
    # Who proposed it, and who decided.
    client: str
    by: str
    time: str
    target: str
    comment: str
    # The proposal's last commit, and the main that it was made on.
    tip: str
    base: str
    # How another machine decided it, if differently.
    overruled: str = ""
    # What a later version has added to the record.
    unknown: dict[str, Any] = field(default_factory=dict)

    @property
    def merged_with_git(self) -> bool:
        return self.by.startswith("git:")

    def encode(self) -> bytes:
        record = {name: getattr(self, name) for name in FIELDS} | self.unknown
        return (escape_json(json.dumps(record, ensure_ascii=False, indent=1)) + "\n").encode()

    @staticmethod
    def decode(data: bytes | None) -> "Decision | None":
        try:
            record = json.loads(data or b"")
        except (ValueError, RecursionError):
            return None
        if not isinstance(record, dict) or record.get("status") not in get_args(Verdict):
            return None
        known = {name: record.pop(name, "" if name == "overruled" else None) for name in FIELDS}
        return Decision(**known, unknown=record) if all(isinstance(value, str) for value in known.values()) else None


def decision_on(proposal: Proposal, status: Verdict, by: str, time: str, comment: str = "") -> Decision:
    return Decision(
        proposal.id, status, proposal.client, by, time, proposal.target, visible(comment), proposal.tip, proposal.base
    )


def file_of(proposal_id: str) -> str:
    # Spread over folders, so that a decision costs the same however many came before.
    folder = hashlib.sha256(proposal_id.encode(errors="replace")).hexdigest()[:2]
    return f"{folder}/{quote(proposal_id, safe='', errors='replace')}.json"


def read_decision(decisions: Version, proposal_id: str) -> Decision | None:
    return Decision.decode(decisions.read(file_of(proposal_id)))


def record(writer: Writer, decision: Decision, replacing: Decision | None = None) -> bool:
    """Store a decision. Of several that race, exactly one gets True."""
    won = False

    def build(version: Version) -> Change | None:
        nonlocal won
        won = read_decision(version, decision.id) == replacing
        subject = f"{decision.status.capitalize()} {decision.id}: {decision.target}"
        message = Message(subject, decision.comment, proposal=decision.id, decision=decision.status)
        return Change({file_of(decision.id): decision.encode()}, message, [decision.tip]) if won else None

    writer.commit(DECISIONS, build)
    return won


def reopen(writer: Writer, decision: Decision) -> None:
    """Take back an acceptance that never reached main."""
    message = Message(f"Reopen {decision.id}: its merge is not on main", proposal=decision.id)

    def build(version: Version) -> Change | None:
        if read_decision(version, decision.id) != decision:
            return None
        writer.store.refs.swap(PROPOSALS + decision.id, None, decision.tip)
        return Change({file_of(decision.id): None}, message)

    writer.commit(DECISIONS, build)
