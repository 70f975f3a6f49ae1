from typing_extensions import TypedDict

from gitmem.errors import Conflict
from gitmem.history import log
from gitmem.history.undo import own_changes, undone
from gitmem.operations import paging, past
from gitmem.operations.base import Arguments, Label, Operation
from gitmem.session import Session
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.text import counted
from gitmem.writing import Change


class Revert(Arguments):
    commit: Label


class Reverted(TypedDict):
    commit: str
    paths: list[str]


class AlreadyUndone(Conflict):
    pass


def revert(session: Session, arguments: Revert) -> Reverted:
    session.rights.identity()
    commit, branch = past.find_change(session, arguments.commit)
    for change in own_changes(session.store, commit):
        session.to_write(change.path)
    files: dict[str, bytes | None] = {}

    def build(version: Version) -> Change:
        nonlocal files
        try:
            files = undone(commit, branch, version)
        except Conflict:
            # Later text that stands where the undone text stood looks like a change to it.
            if not log.is_reverted(session.store, version.commit, commit):
                raise
            files = {}
        if not files:
            raise AlreadyUndone(f"What {commit.id[:7]} did is already undone.", "No action is needed.")
        where = next(iter(files)) if len(files) == 1 else counted(len(files), "file")
        return Change(files, Message(f"Revert {commit.id[:7]} in {where}", trailers={"Reverts": commit.id}))

    return Reverted(commit=session.commit(branch, build), paths=paging.take(files, paging.room_beside(""))[0])


OPERATION = Operation(
    "memory_revert",
    "Undo one commit from memory_history, as a new commit that keeps all later changes. Only where you may write.",
    Revert,
    Reverted,
    revert,
    scopes=("write",),
    route="POST /commits/{commit}/revert",
    destructive=True,
)
