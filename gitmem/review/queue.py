"""Opening, finding and commenting on proposals."""

import re
from functools import lru_cache

from gitmem.base import limits
from gitmem.base.errors import Conflict
from gitmem.markdown.edit import Edit
from gitmem.markdown.entries import derived_id
from gitmem.review.decisions import Decision, read_decision
from gitmem.review.proposal import Proposal, is_well_formed, proposal_message, read_proposal
from gitmem.rules.branches import DECISIONS, MAIN, PROPOSALS
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.store import Store
from gitmem.store.writing import Change, Writer, encoded

# What git allows in a branch name, less anything that a shell or a path would mind.
ID = re.compile(r"(?!.*(?:\.\.|//|/\.|\.sync-conflict-|\.lock(?:/|$)))\w[\w./+@-]{0,63}(?<![./])")
_ID_LENGTH = 10


class Queue:
    def __init__(self, store: Store) -> None:
        self._store = store
        # A proposal's change never alters, so a tip says all there is to know.
        self._read = lru_cache(maxsize=20_000)(self._read_open)
        self._open: tuple[object, list[Proposal]] = None, []

    def decision(self, proposal_id: str) -> Decision | None:
        return read_decision(self._store.branch(DECISIONS), proposal_id)

    def decided(self, decision: Decision) -> Proposal:
        return read_proposal(self._store, decision.id, decision.tip, self._store.main, decision.base)

    def on_branch(self, proposal_id: str) -> Proposal | None:
        """The proposal under proposals/, whether or not it has been decided meanwhile."""
        tip = self._store.refs.read(PROPOSALS + proposal_id) if ID.fullmatch(proposal_id) else None
        return self._read(proposal_id, tip) if tip else None

    def branch_ids(self) -> list[str]:
        return [name.removeprefix(PROPOSALS) for name in self._store.refs.names(PROPOSALS)]

    def open_proposals(self) -> list[Proposal]:
        """All of them, oldest first."""
        tips = self._store.refs.tips(PROPOSALS)
        decisions = self._store.branch(DECISIONS)
        if (tips, decisions.commit) != self._open[0]:
            named = ((name.removeprefix(PROPOSALS), tip) for name, tip in tips.items())
            found = (
                self._read(*each) for each in named if ID.fullmatch(each[0]) and not read_decision(decisions, each[0])
            )
            self._open = (tips, decisions.commit), sorted(filter(None, found), key=lambda proposal: proposal.place)
        return self._open[1]

    def propose(
        self, writer: Writer, main: Version, path: str, text: str | None, about: Message, key: str
    ) -> Proposal | None:
        """Open a proposal, or return the open one with the same key. `about` has its rationale and operation.

        gitmem itself makes each only once, so it gets None if that one was decided.
        """
        # An id made from the change lets the creation of one ref settle a race between two equal proposals.
        # It is salted with the root's random mark, which a purge discards, so it confirms no guess of purged text.
        salt = self._store.commit(self._store.root).message.store
        proposal_id = derived_id(salt, writer.author, key)[:_ID_LENGTH]
        while decision := self.decision(proposal_id):
            if not writer.rights:
                return None
            proposal_id = derived_id(proposal_id, decision.tip)[:_ID_LENGTH]
        message = about._replace(proposal=proposal_id, millisecond=f"{writer.now.microsecond // 1000:03}")

        def opened() -> str:
            if writer.rights:
                self._check_room(writer.author)
            return writer.prepare(MAIN, main, Change({path: encoded(text)}, message))

        tip = self._store.refs.advance(PROPOSALS + proposal_id, lambda existing: existing or opened())
        return self._read(proposal_id, tip)

    def offer_back(
        self, writer: Writer, main: Version, path: str, text: str | None, reason: str, key: str | None = None
    ) -> None:
        """Keep the side that lost to a direct edit or a sync as a proposal for the owner, once for each `key`."""
        about = proposal_message(Edit("delete" if text is None else "rewrite"), reason)
        self.propose(writer, main, path, text, about, f"{key or main.commit} {path}")

    def comment(self, writer: Writer, proposal: Proposal, text: str) -> str:
        message = Message(f"Comment on {proposal.id}", text, proposal=proposal.id)

        def commented(tip: str | None) -> str:
            if not tip or self.decision(proposal.id):
                raise self.already_decided(proposal.id)
            return writer.prepare(MAIN, self._store.version(tip), Change({}, message))

        commit = self._store.refs.advance(proposal.branch, commented)
        decision = self.decision(proposal.id)
        if decision and not self._store.contains(decision.tip, commit):
            raise self.already_decided(proposal.id)
        return commit

    def id_to_keep(self, proposal_id: str, tip: str) -> str:
        """The id to keep a branch under: a new one, if someone has pushed new work under a decided name."""
        decision = self.decision(proposal_id)
        if not decision or tip == decision.tip or not self._store.has(decision.tip):
            return proposal_id
        change = read_proposal(self._store, proposal_id, tip, self._store.main).change
        is_known = change.by_gitmem or any(
            self._store.contains(each, change.id) for each in (decision.tip, self._store.main)
        )
        return proposal_id if is_known else f"{proposal_id[:56]}-{change.id[:7]}"

    def remove_branch(self, proposal_id: str) -> None:
        """Remove a decided proposal's branch."""

        def removed(tip: str | None) -> None:
            if tip and (name := self.id_to_keep(proposal_id, tip)) != proposal_id and not self.decision(name):
                self._store.refs.swap(PROPOSALS + name, None, tip)

        if ID.fullmatch(proposal_id):
            self._store.refs.advance(PROPOSALS + proposal_id, removed)

    def already_decided(self, proposal_id: str) -> Conflict:
        decision = self.decision(proposal_id)
        outcome = f"{decision.status} by {decision.by}" if decision else "decided"
        return Conflict(
            f"The proposal {proposal_id} was already {outcome}.",
            "Nothing was changed. See what is still open with memory_proposals.",
        )

    def _read_open(self, proposal_id: str, tip: str) -> Proposal | None:
        proposal = read_proposal(self._store, proposal_id, tip, self._store.main)
        return proposal if is_well_formed(self._store, proposal) else None

    def _check_room(self, client: str) -> None:
        if len(self.branch_ids()) >= limits.OPEN_PROPOSALS.most:
            limits.OPEN_PROPOSALS.check(sum(each.client == client for each in self.open_proposals()) + 1, "One more")
