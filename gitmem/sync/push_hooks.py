"""What the git hooks do when someone pushes to a store, or to a self-hosted remote."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gitmem.base.errors import Forbidden, Invalid
from gitmem.memory.session import Session
from gitmem.review.deciding import Decider
from gitmem.review.decisions import read_decision
from gitmem.review.proposal import is_well_formed, read_proposal
from gitmem.review.queue import ID
from gitmem.rules import paths
from gitmem.rules.branches import DECISIONS, MAIN, PROPOSALS, WORKSPACE, Branch
from gitmem.rules.config import Config
from gitmem.store import commit_checks
from gitmem.store.refs import HEADS, Refs
from gitmem.store.repository import GitError, Repository
from gitmem.store.store import install_hooks

_HOOKS_SETTING = "core.hooksPath"


class Update(NamedTuple):
    ref: str
    old: str | None
    new: str | None

    @property
    def branch(self) -> Branch:
        return Branch(self.ref.removeprefix(HEADS))


def parse_updates(lines: Iterable[str]) -> list[Update]:
    rows = (line.split() for line in lines if line.strip())
    return [Update(ref, old if old.strip("0") else None, new if new.strip("0") else None) for old, new, ref in rows]


class Push:
    """`is_store` is false on a remote, which takes a purged history and cannot know what the owner has allowed."""

    def __init__(
        self, repository: Repository, refs: Refs, config: Config, updates: list[Update], *, is_store: bool
    ) -> None:
        self._repository = repository
        self._refs = refs
        self._config = config
        self._updates = {update.branch: update for update in updates}
        self._is_store = is_store

    def check(self) -> None:
        for update in self._updates.values():
            if not update.ref.startswith(HEADS) or not commit_checks.is_known_branch(update.branch):
                raise Invalid(
                    f"{update.ref} is not one of gitmem's branches.",
                    "To propose a change, push it to proposals/<name>.",
                )
        main = self._after(MAIN)
        if not main:
            raise Forbidden("A gitmem store cannot be without main.", "Push main first; it is never deleted.")
        replacing = self._replaces_history(main)
        for update in self._updates.values():
            old = None if replacing else update.old
            if not update.new:
                # A remote may be rid of private notes; the store has them still.
                if old and not (update.branch.is_proposal or (update.branch.is_private and not self._is_store)):
                    raise Forbidden(f"{update.branch} may not be deleted.", "Only a proposal's branch may be.")
                continue
            if old and not self._repository.contains(update.new, old):
                raise Forbidden(
                    f"A forced update of {update.branch} would rewrite history.",
                    "Pull and merge, then push. To take a change back, use `git revert` or `gitmem revert`.",
                )
            self._check_branch(update.branch, old, update.new, main)

    def _after(self, branch: Branch) -> str | None:
        return self._updates[branch].new if branch in self._updates else self._refs.read(branch)

    def _replaces_history(self, main: str) -> bool:
        old = self._refs.read(MAIN)
        if old and (old == main or self._repository.contains(main, old)):
            return False
        roots = commit_checks.roots_of(self._repository, main)
        if not roots:
            raise Invalid("This main is not that of a gitmem store.", "Start from a clone of the store.")
        old_roots = commit_checks.roots_of(self._repository, old) if old and not self._is_store else []
        return not commit_checks.replaced_roots(roots).isdisjoint(root.id for root in old_roots)

    def _check_branch(self, branch: Branch, old: str | None, new: str, main: str) -> None:
        repository = self._repository
        base = old or (None if branch == MAIN else repository.merge_base(main, new))
        if not base and branch != MAIN:
            raise Invalid(f"{branch} shares no history with main.", "Start the branch from a commit of the store.")
        if branch.is_proposal:
            self._check_proposal(branch.removeprefix(PROPOSALS), old, new, main)
        else:
            changes = repository.changes(old, new)
            commit_checks.check_paths(branch, changes)
            for change in changes if branch == WORKSPACE and self._is_store else ():
                claimed = paths.claimed_branch(change.path)
                if not change.old and claimed != branch and self._config.allows(claimed.client):
                    raise Invalid(f"{change.path} does not belong on {branch}.", f"Commit it on {claimed}.")
        for commit in repository.commits(new, [old, None if branch == MAIN else main]):
            if self._is_store or not commit.by_gitmem:
                commit_checks.check_commit(repository, branch, commit, self._config)

    def _check_proposal(self, proposal_id: str, old: str | None, new: str, main: str) -> None:
        repository = self._repository
        if not ID.fullmatch(proposal_id):
            raise Invalid(f"proposals/{proposal_id} is not a usable name.", "Use up to 64 letters, digits and `-_./`.")
        decisions = self._after(DECISIONS)
        if decisions and (decision := read_decision(repository.version(decisions), proposal_id)):
            raise Forbidden(f"proposals/{proposal_id} was already {decision.status}.", "Push it under a new name.")
        proposal = read_proposal(repository, proposal_id, new, main)
        if old and read_proposal(repository, proposal_id, old, main).change.id != proposal.change.id:
            raise Forbidden(
                f"proposals/{proposal_id} is open, and what is being reviewed may not change.",
                "Push your new version under another name. Only comments (empty commits) may be added.",
            )
        if not old and not repository.contains(main, new) and not is_well_formed(repository, proposal):
            commit_checks.check_paths(proposal.branch, repository.changes(proposal.base, new))
            raise Invalid(f"proposals/{proposal_id} changes nothing in trusted memory.", "Commit your change first.")


def after_push(session: Session, updates: list[Update]) -> None:
    """The files on disk follow at once. A deleted proposal is withdrawn, so its name cannot return with other text."""
    for update in updates:
        proposal_id = update.branch.removeprefix(PROPOSALS)
        if update.old and not update.new and not session.queue.decision(proposal_id):
            proposal = read_proposal(session.store, proposal_id, update.old, session.store.main)
            Decider(session.queue, session.own_writer).close(proposal, "withdrawn", "Its branch was deleted with git.")
    session.after_write(MAIN)


def guard_remote(folder: Path) -> Path:
    """Install the pre-receive hook in a bare repository, where it is sure to run and able to."""
    hook = folder / "hooks/pre-receive"
    if not (folder / "objects").is_dir():
        raise Invalid(f"{folder} is not a bare git repository.", "Make one with: git init --bare")
    try:
        repository = Repository(folder)
    except (GitError, ValueError) as error:
        raise Invalid(
            f"The hook could not read {folder}, so it would refuse every push: {error}",
            "Sync works without the hook. To have it, use a repository with SHA-1 ids and with refs as files: "
            "git init --bare --object-format=sha1 --ref-format=files",
        ) from None
    own_hooks = repository.setting(_HOOKS_SETTING)
    foreign = hook.exists() and b"gitmem hook pre-receive" not in hook.read_bytes()
    if foreign or (own_hooks and (folder / own_hooks).resolve() != hook.parent.resolve()):
        raise Invalid(
            f"{folder} has hooks of its own, in {hook if foreign else own_hooks}.",
            "Have its pre-receive hook call `gitmem hook pre-receive`.",
        )
    install_hooks(folder, ["pre-receive"])
    repository.set_setting(_HOOKS_SETTING, "hooks")  # or a global setting would send git to another folder
    return hook
