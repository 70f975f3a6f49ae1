"""Merging a remote's branches into the store's. Where two texts conflict, the remote's stands and ours is kept too."""

from dataclasses import replace
from datetime import datetime

from gitmem.review.decisions import Decision
from gitmem.review.proposal import Proposal, read_proposal
from gitmem.review.queue import Queue
from gitmem.rules import paths
from gitmem.rules.branches import DECISIONS, DISK, MAIN, PROPOSALS, WORKSPACE, Branch
from gitmem.store.message import Message
from gitmem.store.refs import Tips
from gitmem.store.repository import Version
from gitmem.store.writing import Change, Writer
from gitmem.sync.common_ground import common_ground
from gitmem.sync.tree_merge import Plan, merge_trees

_LOST_TO_REMOTE = (
    "This machine's text in {path} conflicted with the remote's, which stands.\n"
    "Accept to use this machine's text instead. Reject to keep the remote's."
)


class Merger:
    def __init__(self, writer: Writer, queue: Queue) -> None:
        self._writer = writer
        self._store = writer.store
        self._queue = queue

    def merge_all(self, theirs: Tips) -> list[Branch]:
        """Returns the branches that moved. Main goes before the decisions, which depend on what it holds."""
        order = sorted(theirs, key=lambda branch: (branch.is_proposal, branch == DECISIONS))
        named = ((self._name_here(branch, theirs[branch]), theirs[branch]) for branch in order)
        moved = [branch for branch, tip in named if self._merge_branch(branch, tip)]
        if MAIN in theirs:
            self._offer_back_conflicts(theirs[MAIN])
        if moved:
            self._move_shadowed_aside()
        return moved

    def _name_here(self, branch: Branch, tip: str) -> Branch:
        if not branch.is_proposal:
            return branch
        return Branch(PROPOSALS + self._queue.id_to_keep(branch.removeprefix(PROPOSALS), tip))

    def _merge_branch(self, branch: Branch, theirs: str) -> bool:
        before = self._store.refs.read(branch)
        after = self._store.refs.advance(branch, lambda ours: self._merged(branch, ours, theirs))
        return after not in (before, None) and not (before and self._store.contains(before, theirs))

    def _merged(self, branch: Branch, ours: str | None, theirs: str) -> str | None:
        store, is_proposal = self._store, branch.is_proposal
        if ours == theirs or (is_proposal and self._queue.decision(branch.removeprefix(PROPOSALS))):
            return ours
        if not ours:
            return theirs
        if store.contains(ours, theirs):
            return ours
        if is_proposal:
            return self._merged_proposal(branch.removeprefix(PROPOSALS), ours, theirs)
        if store.contains(theirs, ours):
            return theirs
        plan = self._plan_decisions(ours, theirs) if branch == DECISIONS else self._plan(branch, ours, theirs)
        return self._commit(branch, plan.tree, [ours, theirs], conflicts="yes" if plan.overruled else "")

    def _commit(self, branch: Branch, tree: str, parents: list[str], **trailers: str) -> str:
        # Not scanned again: all of its text is on one side or the other, perhaps by another machine's allowance.
        message = Message(f"Sync {branch} with the remote", sync="merge", client=DISK, **trailers)
        return self._store.write_commit(tree, parents, message, DISK, self._writer.now)

    def _plan(self, branch: Branch, ours_tip: str, theirs_tip: str) -> Plan:
        ours, theirs = self._store.version(ours_tip), self._store.version(theirs_tip)
        # By age and not by side, so that the text is the same whichever machine syncs first.
        earlier, later = sorted((ours_tip, theirs_tip), key=self._age)
        base = common_ground(self._store, branch, earlier, later)
        return merge_trees(branch, base, ours, theirs, ours_first=earlier == ours_tip)

    def _age(self, tip: str) -> tuple[datetime, str]:
        return self._store.commit(tip).time, tip

    def _move_shadowed_aside(self) -> None:
        """A folder can be a client's on one machine, and the workspace's on another."""

        def build(workspace: Version) -> Change:
            files: dict[str, bytes | None] = {}
            for branch in self._store.content_tips().keys() - {MAIN, WORKSPACE}:
                client, own = branch.client, self._store.branch(branch)
                for folder in (paths.notes_folder(client), paths.inbox_folder(client)):
                    for path, blob in workspace.files(folder).items():
                        if own.blob(path):
                            files[path] = None
                        if own.blob(path) not in (None, blob):
                            files[paths.conflict_copy(path, blob)] = workspace.read(path)
            return Change(files, Message("Move aside files that a client's branch has too"))

        self._writer.commit(WORKSPACE, build)

    def _offer_back_conflicts(self, their_main: str) -> None:
        """Propose our side of each conflict, for every unpushed merge, so that a crash after one loses nothing."""
        store = self._store
        for merge in list(store.commits(store.main, [their_main])):
            if merge.message.conflicts:
                for path, text in self._plan(MAIN, *merge.parents).overruled.items():
                    self._queue.offer_back(
                        self._writer, store.version(merge.id), path, text, _LOST_TO_REMOTE.format(path=path)
                    )

    def _plan_decisions(self, ours: str, theirs: str) -> Plan:
        """Both sides' records. If that brings back an acceptance that was reopened, settling reopens it again."""
        store = self._store
        files: dict[str, bytes | None] = {}
        for change in store.changes(ours, theirs):
            mine, other = (
                Decision.decode(store.read_blob(blob)) if blob else None for blob in (change.old, change.new)
            )
            if other:
                files[change.path] = (self._one_of(mine, other) if mine else other).encode()
        return Plan(store.write_tree(store.commit(ours).tree, files))

    def _one_of(self, first: Decision, second: Decision) -> Decision:
        """The same on every machine: an acceptance that main holds, else the earlier decision."""

        def rank(decision: Decision) -> tuple[bool, bool, str, bytes]:
            accepted = decision.status == "accepted"
            held = accepted and self._store.contains(self._store.main, self._queue.decided(decision).change.id)
            return not held, accepted, decision.time, decision.encode()

        winner, loser = sorted((first, second), key=rank)
        differently = f"{loser.status} by {loser.by}" if loser.status != winner.status else ""
        overruled = winner.overruled or differently or loser.overruled
        return replace(winner, overruled=overruled, unknown=loser.unknown | winner.unknown)

    def _merged_proposal(self, proposal_id: str, ours: str, theirs: str) -> str:
        """Comments from both sides. The change stays ours unless the remote's is the very same operation."""
        store = self._store
        mine, other = (read_proposal(store, proposal_id, tip, store.main) for tip in (ours, theirs))
        same = mine.change.id == other.change.id or _same_operation(mine, other)
        if same and store.contains(theirs, ours):
            return theirs
        parents = [theirs, ours] if same else [ours, theirs]
        return self._commit(mine.branch, store.commit(parents[0]).tree, parents, proposal=proposal_id)


def _same_operation(first: Proposal, second: Proposal) -> bool:
    if not (first.operation and second.operation and (first.client, first.targets) == (second.client, second.targets)):
        return False
    replayed = "content" in first.operation or "claims" in first.operation
    return first.operation | {"time": ""} == second.operation | {"time": ""} and (
        replayed or first.change.tree == second.change.tree
    )
