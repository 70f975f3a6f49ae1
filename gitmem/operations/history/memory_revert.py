from typing import NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.base.errors import Conflict
from gitmem.base.text import counted
from gitmem.history import log
from gitmem.history.undo import undone
from gitmem.memory.session import Needs, Session
from gitmem.operations import paging
from gitmem.operations.arguments import Arguments, Label
from gitmem.operations.files.editing import warnings_after
from gitmem.operations.history import versions
from gitmem.operations.operation import tool
from gitmem.operations.proposals.previews import Texts, diff_of
from gitmem.rules import paths
from gitmem.rules.access import Rights
from gitmem.rules.branches import Branch
from gitmem.store.message import Message
from gitmem.store.repository import Commit, Version
from gitmem.store.writing import Change


class Revert(Arguments):
    commit: Label
    dry_run: bool = Field(False, description="Only show the diff.")


class Reverted(TypedDict):
    # After a dry run, the branch's tip, which has not moved.
    commit: str
    paths: list[str]
    diff: str
    warnings: NotRequired[list[str]]


class AlreadyUndone(Conflict):
    pass


@tool("POST /commits/{commit}/revert", Needs.NOTHING, role=Rights.identity, scopes=("write",), destructive=True)
def memory_revert(session: Session, arguments: Revert) -> Reverted:
    """Undo one commit from memory_history, as a new commit that keeps all later changes. Only where you may write."""
    commit, branch = versions.find_change(session, arguments.commit)
    for change in session.store.own_changes(commit):
        session.to_write(change.path)
    texts: Texts = {}

    def build(version: Version) -> Change | None:
        texts.clear()
        files = undoing(session, commit, branch, version)
        texts.update({path: (as_text(path, version.read(path)), as_text(path, data)) for path, data in files.items()})
        where = next(iter(files)) if len(files) == 1 else counted(len(files), "file")
        message = Message(f"Revert {commit.id[:7]} in {where}", reverts=commit.id)
        return None if arguments.dry_run else Change(files, message)

    tip = session.commit(branch, build)
    result = Reverted(commit=tip, paths=paging.take(texts, 3000), diff="")
    paging.add_warnings(result, [] if arguments.dry_run else warnings_after(session, tip, texts), diff_of(texts))
    return result


def undoing(session: Session, commit: Commit, branch: Branch, version: Version) -> dict[str, bytes | None]:
    # Asked first: the same text may have been added again since, and a second click must not remove that.
    if log.is_undone(session.store, version.commit, commit) or not (files := undone(commit, branch, version)):
        raise AlreadyUndone(f"What {commit.id[:7]} did is already undone.", "No action is needed.")
    return files


def as_text(path: str, data: bytes | None) -> str | None:
    if data is None:
        return None
    return f"(an attachment of {len(data):,} bytes)\n" if paths.is_attachment(path) else data.decode(errors="replace")
