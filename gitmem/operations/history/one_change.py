"""One commit, whole, for a person who is about to undo it."""

from typing import Any

from gitmem.base.errors import GitmemError
from gitmem.base.times import iso
from gitmem.memory.session import Needs, Session
from gitmem.operations.history import versions
from gitmem.operations.history.memory_revert import as_text, undoing
from gitmem.operations.operation import operation
from gitmem.operations.proposals.previews import diff_of

_FILES = 20


@operation(Needs.DISK)
def one_change(session: Session, named: str) -> dict[str, Any]:
    """What it did; and what undoing it would do today, or why it cannot be undone."""
    commit, branch = versions.find_change(session, named)
    today, changes = session.snapshot.branch(branch), session.store.own_changes(commit)

    def read(path: str, blob: str | None) -> str | None:
        return as_text(path, session.store.read_blob(blob) if blob else None)

    shown = {
        "commit": commit.id,
        "client": commit.client,
        "time": iso(commit.time),
        "subject": commit.message.subject,
        "proposal": commit.message.proposal,
        "diff": diff_of(
            {each.path: (read(each.path, each.old), read(each.path, each.new)) for each in changes[:_FILES]}
        ),
        "moreFiles": len(changes[_FILES:]),
    }
    try:
        files = list(undoing(session, commit, branch, today).items())[:_FILES]
    except GitmemError as error:
        return shown | {"undoDiff": None, "whyNot": error.message}
    texts = {path: (as_text(path, today.read(path)), as_text(path, data)) for path, data in files}
    return shown | {"undoDiff": diff_of(texts), "whyNot": None}
