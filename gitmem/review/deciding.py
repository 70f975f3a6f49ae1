"""Accepting and closing proposals, and catching up with crashes and with plain git.

An acceptance moves two refs: `decisions`, which settles any race, and then main. Before either, it writes a journal
file and holds a flock on it. A journal that nobody holds is an acceptance to finish.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from gitmem.base import locks
from gitmem.base.errors import Busy, Conflict, GitmemError, Unavailable
from gitmem.base.times import iso
from gitmem.review import decisions
from gitmem.review.decisions import Decision, Verdict, decision_on
from gitmem.review.proposal import Proposal, read_proposal
from gitmem.review.queue import ID, Queue
from gitmem.review.replay import OwnEdit, Wording, replay
from gitmem.rules.branches import DECISIONS, MAIN, PROPOSALS
from gitmem.store import walks
from gitmem.store.message import Message
from gitmem.store.repository import Commit, Version
from gitmem.store.writing import Change, Writer, encoded

_SETTLED_MAIN = "refs/gitmem/settled/main"
_SETTLED_DECISIONS = "refs/gitmem/settled/decisions"


@dataclass(frozen=True)
class _Acceptance:
    """What the journal of an acceptance holds."""

    decision: Decision
    wording: Wording | None


class Decider:
    def __init__(self, queue: Queue, writer: Writer) -> None:
        self._queue = queue
        self._writer = writer
        self._store = writer.store
        self._journals = writer.store.local / "accepting"

    def close(self, proposal: Proposal, status: Verdict, comment: str) -> str:
        """Reject or withdraw."""
        self._decide(decision_on(proposal, status, self._writer.author, iso(self._writer.now), comment))
        self._queue.remove_branch(proposal.id)
        return self._store.branch(DECISIONS).commit

    def accept(self, proposal: Proposal, comment: str, wording: Wording | None) -> str:
        decision = decision_on(proposal, "accepted", self._writer.author, iso(self._writer.now), comment)
        if isinstance(wording, OwnEdit) and wording.path:
            decision = replace(decision, target=wording.path)
        # Built first, so that a conflict or a secret stops it before anything is decided.
        main = self._store.branch(MAIN)
        try:
            merge = self._merge(proposal, decision, wording, main)
        except GitmemError:
            if self._queue.decision(proposal.id):
                raise self._queue.already_decided(proposal.id) from None
            raise
        with self._journal(decision, wording):
            self._decide(decision)
            if not self._store.refs.swap(MAIN, main.commit, merge):
                merge = self._finish(proposal, decision, wording)
            self._queue.remove_branch(proposal.id)
        return merge

    def is_accepting(self) -> bool:
        """Whether any process is between the two steps of an acceptance."""
        return bool(os.listdir(self._journals))

    def finish_interrupted(self) -> None:
        for name in os.listdir(self._journals):
            with suppress(FileNotFoundError), open(self._journals / name, "rb") as journal:
                if locks.try_lock(journal.fileno()) and os.fstat(journal.fileno()).st_nlink:
                    # Empty: its writer has not taken the lock yet, and will notice the removal.
                    self._resume(journal.read())
                    os.unlink(self._journals / name)

    def settle(self) -> None:
        """Make the decisions agree with main, after changes that came from outside."""
        self._notice_merges()
        self._check_acceptances()

    def _decide(self, decision: Decision) -> None:
        if not decisions.record(self._writer, decision):
            raise self._queue.already_decided(decision.id)

    def _merge(self, proposal: Proposal, decision: Decision, wording: Wording | None, main: Version) -> str:
        texts = replay(self._store, proposal, main, wording)
        message = Message(
            f"Accept {proposal.id} from {proposal.client}: {decision.target}",
            decision.comment,
            proposal=proposal.id,
            proposed_by=proposal.client,
            accepted_by=decision.by,
            reworded="" if wording is None else "yes",
        )
        change = Change({path: encoded(text) for path, text in texts.items()}, message, [proposal.tip])
        return self._writer.prepare(MAIN, main, change)

    def _finish(self, proposal: Proposal, decision: Decision, wording: Wording | None) -> str:
        def merged(tip: str | None) -> str:
            main = self._store.version(tip or self._store.main)
            if self._store.contains(main.commit, proposal.change.id):
                return main.commit
            try:
                return self._merge(proposal, decision, wording, main)
            except (Busy, Unavailable):
                raise
            except GitmemError:
                decisions.reopen(self._writer, decision)
                raise

        return self._store.refs.advance(MAIN, merged)

    @contextmanager
    def _journal(self, decision: Decision, wording: Wording | None) -> Iterator[None]:
        """Stays behind only if the process dies, or fails in a way that may pass."""
        while True:
            path = self._journals / os.urandom(8).hex()
            with open(path, "xb") as journal:
                if not (locks.try_lock(journal.fileno()) and os.fstat(journal.fileno()).st_nlink):
                    continue
                # Not synced: if a power cut takes it, settle() reopens the proposal.
                journal.write(json.dumps(asdict(_Acceptance(decision, wording))).encode())
                journal.flush()
                try:
                    yield
                except Conflict:
                    path.unlink()
                    raise
                path.unlink()
                return

    def _resume(self, journal: bytes) -> None:
        from pydantic import TypeAdapter, ValidationError  # slow to load, and hooks seldom need it

        try:
            acceptance = TypeAdapter(_Acceptance).validate_json(journal)
        except ValidationError:
            return  # cut short before anything was decided
        decision = acceptance.decision
        if self._queue.decision(decision.id) != decision:
            return
        acceptor = Decider(self._queue, replace(self._writer, acting_for=decision.by))
        try:
            acceptor._finish(self._queue.decided(decision), decision, acceptance.wording)
        except (Busy, Unavailable):
            raise
        except GitmemError:
            return  # reopened
        self._queue.remove_branch(decision.id)

    def _in_progress(self) -> set[str]:
        ids = set()
        for name in os.listdir(self._journals):
            with suppress(FileNotFoundError, ValueError):
                ids.add(json.loads(Path(self._journals, name).read_bytes())["decision"]["id"])
        return ids

    def _notice_merges(self) -> None:
        """A proposal that main holds is accepted, whoever merged it."""
        store = self._store
        main, settled = store.main, store.refs.read(_SETTLED_MAIN)
        if main == settled:
            return
        new = {commit.id: commit for commit in store.commits(main, [settled])}
        ours = {commit.parents[-1] for commit in new.values() if commit.message.accepted_by}
        merged = {c.message.proposal: c.id for c in new.values() if c.is_proposal}
        if any(commit.client.startswith("git:") for commit in new.values()):
            tips = store.refs.tips(PROPOSALS)
            for branch, tip in tips.items():
                proposal_id = branch.removeprefix(PROPOSALS)
                change = read_proposal(store, proposal_id, tip, main).change
                if change.id in new and tip not in ours:
                    merged.setdefault(proposal_id, change.id)
        for proposal_id, change_id in merged.items():
            earlier = self._queue.decision(proposal_id)
            if ID.fullmatch(proposal_id) and not (earlier and earlier.status == "accepted"):
                self._record_merge(proposal_id, change_id, new, earlier)
        store.refs.swap(_SETTLED_MAIN, settled, main)

    def _record_merge(self, proposal_id: str, change: str, new: dict[str, Commit], earlier: Decision | None) -> None:
        store = self._store
        # The oldest commit on main's own line that holds the change brought it in.
        line = [commit for commit in _line(store.main, new) if store.contains(commit.id, change)]
        merge = line[-1] if line else new[change]
        tip = store.refs.read(PROPOSALS + proposal_id) or (earlier.tip if earlier else change)
        base = store.merge_base(merge.parents[0], change) if merge.parents else None
        proposal = read_proposal(store, proposal_id, tip, store.main, base)
        # A fast-forward leaves no trace of who made it.
        by = merge.client if merge.id != change and merge.client.startswith("git:") else "git:someone"
        by = merge.message.accepted_by or by
        decision = decision_on(proposal, "accepted", by, iso(merge.time), "Merged with git.")
        overruled = f"{earlier.status} by {earlier.by}" if earlier else ""
        decisions.record(self._writer, replace(decision, overruled=overruled), replacing=earlier)
        self._queue.remove_branch(proposal_id)

    def _check_acceptances(self) -> None:
        """An acceptance counts only if main holds the proposal. Decided proposals leave proposals/."""
        store = self._store
        tip, settled = store.refs.read(DECISIONS), store.refs.read(_SETTLED_DECISIONS)
        if tip == settled:
            return
        blobs = (change.new for change in store.changes(settled, tip) if change.new)
        arrived = list(filter(None, (Decision.decode(store.read_blob(blob)) for blob in blobs)))
        # In this order: an acceptance that is no longer in progress has moved main.
        in_progress, main = self._in_progress(), store.main
        many = len(arrived) > 20
        on_main = set(walks.ancestry(store, [main])) if many else set()
        for decision in arrived:
            if decision.id in in_progress or not store.find_commit(decision.tip):
                continue
            unproven = decision.status == "accepted" and decision.tip not in on_main
            if unproven and not store.contains(main, self._queue.decided(decision).change.id):
                decisions.reopen(self._writer, decision)
            else:
                self._queue.remove_branch(decision.id)
        if not in_progress:
            store.refs.swap(_SETTLED_DECISIONS, settled, tip)


def _line(tip: str, commits: dict[str, Commit]) -> Iterator[Commit]:
    while commit := commits.get(tip):
        yield commit
        tip = commit.parents[0] if commit.parents else ""
