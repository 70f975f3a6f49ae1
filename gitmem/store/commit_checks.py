"""Checks on commits that gitmem did not make here: pushed by a person, or on their way to or from a remote."""

import re
from collections.abc import Sequence

from gitmem.base.errors import GitmemError, Invalid
from gitmem.base.text import one_line
from gitmem.rules import paths
from gitmem.rules.branches import DECISIONS, MAIN, Branch
from gitmem.rules.config import Config
from gitmem.store import walks
from gitmem.store.repository import Commit, Repository
from gitmem.store.store import is_root
from gitmem.store.trees import FileChange
from gitmem.store.writing import check_form, check_no_secret

_DECISION_FILE = re.compile(r"[0-9a-f]{2}/[\w%.~-]+\.json", re.ASCII)


def is_known_branch(branch: Branch) -> bool:
    return branch.holds_files or branch == DECISIONS or branch.is_proposal


def roots_of(repository: Repository, tip: str) -> list[Commit]:
    """The gitmem root commits that a tip holds. Refuses a newer format."""
    return list(filter(is_root, walks.first_commits(repository, tip)))


def replaced_roots(roots: Sequence[Commit]) -> set[str]:
    """The roots of the histories that a purge has replaced."""
    return {old for root in roots for old in root.message.replaces.split()}


def check_paths(branch: Branch, changes: Sequence[FileChange]) -> None:
    for change in changes:
        if change.new and not (change.regular and _fits(change.path, branch)):
            cause = "is a link or a submodule" if not change.regular else f"does not belong on {branch}"
            raise Invalid(
                f"{one_line(change.path, 200)} {cause}.",
                "main and proposals hold MEMORY.md and wiki/syntheses/*.md; ns/<client> holds that client's folders.",
            )


def check_commit(repository: Repository, branch: Branch | None, commit: Commit, config: Config) -> None:
    """A secret that one commit adds and the next removes is still in history. Without a branch, only secrets count."""
    try:
        config.scanner.check(commit.text, "its message")
        for change in _new_in(repository, commit):
            if branch:
                # The commits of decided proposals are parents on `decisions`.
                on_main = branch == DECISIONS and paths.is_protected(change.path)
                check_paths(MAIN if on_main else branch, [change])
            if change.new and change.regular:
                old = repository.read_blob(change.old) if change.old and repository.has(change.old) else None
                new = repository.read_blob(change.new)
                if branch:
                    check_form(paths.Location(change.path, branch), new)
                check_no_secret(change.path, old, new, config)
    except GitmemError as error:
        raise type(error)(f"Commit {commit.id[:7]}: {error.message}", error.hint) from None


def _new_in(repository: Repository, commit: Commit) -> list[FileChange]:
    """A commit's changes. Those of a merge are what differs from every parent."""
    first = commit.parents[0] if commit.parents else None
    parents = [repository.version(other) for other in commit.parents[1:]]
    return [c for c in repository.changes(first, commit.id) if all(parent.blob(c.path) != c.new for parent in parents)]


def _fits(path: str, branch: Branch) -> bool:
    if branch == DECISIONS:
        return bool(_DECISION_FILE.fullmatch(path))
    return paths.belongs_on(path, MAIN if branch.is_proposal else branch)
