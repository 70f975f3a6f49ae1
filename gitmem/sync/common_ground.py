"""The base against which two machines' versions of a branch are merged.

It is the last commit that both had. On main it also gets what each did by itself and both did alike: the proposals
that both accepted, and the sections that both opened. So those are there once, and either side's undo or wording holds.
"""

from contextlib import suppress
from dataclasses import replace

from gitmem.base.errors import Conflict, Invalid, NotFound
from gitmem.history.undo import stands_undone
from gitmem.markdown import wiki
from gitmem.markdown.blocks import body_start, outline
from gitmem.markdown.headings import as_line
from gitmem.markdown.lines import Document
from gitmem.markdown.sections import Sections
from gitmem.review.proposal import Proposal, read_proposal
from gitmem.review.replay import replay_file
from gitmem.rules.branches import MAIN, Branch
from gitmem.store import walks
from gitmem.store.repository import Commit, Version
from gitmem.store.store import Store
from gitmem.store.trees import EMPTY_TREE
from gitmem.store.writing import encoded


def common_ground(store: Store, branch: Branch, first: str, second: str) -> Version:
    if branch != MAIN:
        return _last_shared(store, first, second, [])
    sides = [_Side(store, first, second), _Side(store, second, first)]
    # In the first side's order, so that at most the second seems to have moved anything.
    shared = {each.id: each for side, other in (sides, sides[::-1]) for each in side.accepted if other.holds(each)}
    base = _last_shared(store, first, second, list(shared.values()))
    texts: dict[str, str | None] = {}
    for proposal in shared.values():
        in_base = bool(base.commit) and store.contains(base.commit, proposal.change.id)
        if in_base or all(proposal.id in side.undone for side in sides):
            continue
        for path in proposal.targets:
            with suppress(Conflict, Invalid, NotFound):  # it built on something that only one side had
                texts[path] = replay_file(store, proposal, path, texts.get(path, base.text(path)))
    for change in store.changes(first, second):
        if text := texts.get(change.path, base.text(change.path)):
            with suppress(Invalid):  # a page whose markers do not pair up
                texts[change.path] = _with_new_sections(text, *map(store.read_text, (change.old, change.new)))
    files = {path: encoded(text) for path, text in texts.items() if text != base.text(path)}
    return replace(base, tree=store.write_tree(base.tree, files)) if files else base


class _Side:
    """What one machine has done with proposals since the two last met."""

    def __init__(self, store: Store, tip: str, other_tip: str) -> None:
        self._store, self._tip = store, tip
        commits = list(store.commits(tip, [other_tip], oldest_first=True))
        merges = [commit for commit in commits if commit.message.accepted_by]
        undos = [(commit.id, target) for commit in commits if (target := commit.undoes)]
        self._merged_by_hand = not all(commit.by_gitmem for commit in commits)
        self._ids = {merge.message.proposal for merge in merges}
        self.accepted = [
            read_proposal(store, each.message.proposal, each.parents[-1], each.parents[0]) for each in merges
        ]
        self.undone = {merge.message.proposal for merge in merges if stands_undone([merge.id], undos)}

    def holds(self, proposal: Proposal) -> bool:
        """Whether this side accepted a proposal. It goes by the id, since both machines may have made the same."""
        if proposal.id in self._ids:
            return True
        return self._merged_by_hand and self._store.contains(self._tip, proposal.change.id)


def _last_shared(store: Store, first: str, second: str, shared: list[Proposal]) -> Version:
    """A proposal that both hold is a common ancestor too, but it stands for the main that it was made on."""
    if not store.merge_base(first, second):
        return Version(store, "", EMPTY_TREE)
    made_on = {commit.id: each.base for each in shared for commit in store.commits(each.tip, [each.base])}
    bases = {made_on.get(commit, commit) for commit in walks.merge_bases(store, first, second)}
    commits = map(store.commit, walks.independent(store, bases))
    return store.version(min(commits, key=_is_part_of_a_proposal).id)


def _is_part_of_a_proposal(commit: Commit) -> bool:
    return bool(commit.message.proposal) and not commit.message.accepted_by


def _with_new_sections(base: str, first: str | None, second: str | None) -> str:
    known, in_first, in_second = map(_heading_lines, (base, first, second))
    new = "\n\n".join(line for line in in_first if line in in_second and line not in known)
    notes = wiki.block_range(Document(base).lines, wiki.HUMAN)
    return Sections(base, within=notes).appended([(None, new)])


def _heading_lines(text: str | None) -> dict[str, None]:
    lines = Document(text or "").lines
    return dict.fromkeys(map(as_line, outline(lines, body_start(lines)).headings))
