"""Finding things as they were, within the caller's read rights."""

import re

from gitmem.base.errors import Invalid, NotFound
from gitmem.base.text import one_line
from gitmem.history import log
from gitmem.memory.session import Session, no_such_entry
from gitmem.rules import paths
from gitmem.rules.branches import WORKSPACE, Branch
from gitmem.store import walks
from gitmem.store.repository import Commit, Version


def version_of(session: Session, branch: Branch, named: str) -> Version:
    """The version at a commit. It must be of that branch: any other could hold text that was never accepted."""
    commit = session.store.find_commit(named)
    if commit is None or not session.store.contains(session.snapshot.branch(branch).commit, commit.id):
        raise NotFound(
            f"{one_line(named, 50)} is not a commit of this file's branch.",
            "Pass a `commit` from memory_get or memory_history.",
        )
    return session.store.version(commit.id)


def version_at(session: Session, branch: Branch, at: str | None) -> Version:
    """A branch's version at a commit, or at a time. A day means its end, and None is now."""
    if not at:
        return session.snapshot.branch(branch)
    if re.fullmatch(r"(?!(?:19|20)\d{6}$)[0-9a-fA-F]{6,40}", at.strip()):
        return version_of(session, branch, at)
    store, tip = session.store, session.snapshot.branch(branch).commit
    return store.version(log.as_of(store, tip, session.when(at, day_end=True)) or store.root)


def entry_location(session: Session, entry_id: str) -> paths.Location:
    """The file that holds an entry or, if it was deleted, that held it."""
    if found := session.view().entry(entry_id):
        return session.to_read(found.location.path)
    if commit := walks.last_about_entry(session.store, list(session.readable_tips().values()), entry_id):
        for change in session.store.own_changes(session.store.commit(commit)):
            if not paths.is_attachment(change.path):
                return session.to_read(change.path)
    raise no_such_entry(entry_id)


def find_change(session: Session, named: str) -> tuple[Commit, Branch]:
    """A commit, and the branch whose files it changed."""
    store = session.store
    commit = store.find_commit(named)
    changed = [change.path for change in store.own_changes(commit)] if commit else []
    for branch in (paths.claimed_branch(changed[0]), WORKSPACE) if commit and changed else ():
        readable = all(
            paths.belongs_on(path, branch) and session.rights.reads(paths.Location(path, branch)) for path in changed
        )
        if commit and readable and store.contains(session.snapshot.branch(branch).commit, commit.id):
            return commit, branch
    if commit and not changed and commit.message.accepted_by and store.contains(store.main, commit.id):
        raise Invalid(
            f"{commit.id[:7]} accepted what main said already, so it changed nothing.", "No action is needed."
        )
    raise NotFound(f"There is no change {one_line(named, 50)}.", "Take a `commit` from memory_history.")
