"""What a proposal is, read from its commits, and what it would do to today's main."""

import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from gitmem import paths
from gitmem.errors import Conflict, GitmemError, Invalid
from gitmem.markdown import edits
from gitmem.markdown.diff import hunks
from gitmem.markdown.edits import Edit
from gitmem.markdown.lines import Document
from gitmem.markdown.merge import Clash, Merged
from gitmem.markdown.merge_files import merge_file
from gitmem.markdown.patch import looks_like_diff
from gitmem.paths import Location
from gitmem.store.repository import Commit, Repository, Version
from gitmem.text import embedded_json

# The others are told in full by their diff.
REPLAYED_MODES = ("append", "replace", "promote")


@dataclass(frozen=True)
class Proposal:
    id: str
    # The last comment, the commit that holds the change, and the main that it was made on.
    tip: str
    change: Commit
    base: str
    targets: list[str]
    rationale: str
    comments: list[Commit]
    # None for a branch that was made with plain git.
    operation: dict[str, Any] | None

    @property
    def branch(self) -> str:
        return paths.PROPOSALS + self.id

    @property
    def client(self) -> str:
        return self.change.client

    @property
    def target(self) -> str:
        return ", ".join(self.targets)

    @property
    def mode(self) -> str:
        return str(self.operation.get("mode")) if self.operation else "patch"

    @property
    def sources(self) -> list[str]:
        return self.change.message.trailers.get("Sources", "").split()

    @cached_property
    def place(self) -> str:
        """Its place in the queue. git's own times stop at the second."""
        millisecond = self.change.message.trailers.get("Millisecond", "")[:3]
        return f"{int(self.change.time.timestamp()):012}:{millisecond}:{self.id}"

    @property
    def restores(self) -> bool:
        """Whether it offers back text that a direct edit or a sync pushed out."""
        return self.client == paths.DISK


def operation_trailer(edit: Edit) -> str:
    kept = asdict(edit) if edit.mode in REPLAYED_MODES else {"mode": edit.mode}
    return embedded_json({key: value for key, value in kept.items() if value})


def is_proposal_commit(commit: Commit) -> bool:
    trailers = commit.message.trailers
    return "Proposal" in trailers and "Operation" in trailers


def read_proposal(repository: Repository, proposal_id: str, tip: str, main: str, base: str | None = None) -> Proposal:
    comments = []
    for change in repository.first_parents(tip):
        if is_proposal_commit(change) or not change.parents or repository.commit(change.parents[0]).tree != change.tree:
            break
        if len(change.parents) == 1:
            comments.append(change)
        else:  # two machines commented at once
            comments += [c for c in repository.commits(change.parents[1], [change.parents[0]]) if _is_comment(c)]
    operation = None
    if is_proposal_commit(change) and change.message.trailers["Proposal"] == proposal_id:
        operation = _parsed(change.message.trailers["Operation"])
    if operation:
        base, rationale = change.parents[0], change.message.body
    else:
        base = base or repository.merge_base(main, change.id) or change.id
        own = [commit.message for commit in repository.commits(change.id, [base])] or [change.message]
        rationale = "\n\n".join(f"{each.subject}\n\n{each.body}".strip() for each in reversed(own))
    targets = [each.path for each in repository.changes(base, change.id)]
    comments.reverse()  # the order of the commits settles ties
    comments.sort(key=lambda comment: comment.time)
    return Proposal(proposal_id, tip, change, base, targets, rationale, comments, operation)


def is_well_formed(repository: Repository, proposal: Proposal) -> bool:
    changes = repository.changes(proposal.base, proposal.change.id)
    return bool(changes) and all(each.regular and paths.belongs_on(each.path, paths.MAIN) for each in changes)


def replay(
    repository: Repository, proposal: Proposal, main: Version, wording: str | None = None
) -> dict[str, str | None]:
    """Each target's text if the proposal were accepted now. Raises Conflict, naming the lines."""
    if wording is not None and len(proposal.targets) > 1:
        raise Invalid("This proposal changes several files, so one wording cannot stand for it.", _REDO_HINT)
    base, proposed = repository.version(proposal.base), repository.version(proposal.change.id)
    result = {}
    for path in proposal.targets:
        location = Location(main.spelling(path), paths.MAIN)
        texts = base.text(path), main.text(location.path), proposed.text(path)
        edit = recorded_edit(proposal, location, texts[0], texts[2])
        if wording is None:
            result[location.path] = _replayed(edit, location, *texts)
        else:
            result[location.path] = _reworded(edit, location, wording, *texts)
            edits.check_unforged(location, texts[1], result[location.path])
    return result


def recorded_edit(proposal: Proposal, location: Location, base: str | None, proposed: str | None) -> Edit | None:
    """The operation, if it really makes the diff: a pushed commit could claim anything."""
    if not proposal.operation or proposal.mode not in REPLAYED_MODES:
        return None
    try:
        edit = Edit(**proposal.operation)
        return edit if edits.apply(edit, location, base) == proposed else None
    except (GitmemError, TypeError, AttributeError, IndexError):
        return None


_REDO_HINT = "Reject it, and make the change with memory_update."


def _replayed(
    edit: Edit | None, location: Location, base: str | None, today: str | None, proposed: str | None
) -> str | None:
    if today == base:
        return proposed
    if edit and edit.mode != "replace":
        return edits.apply(edit, location, today)
    merged = merge_file(location, base, today, proposed)
    if not merged.clashes:
        return merged.ours
    # Another word on the same line may have changed, which a replacement need not mind.
    if edit and edit.old and today and today.replace("\r\n", "\n").count(edit.old.replace("\r\n", "\n")) == 1:
        return edits.apply(edit, location, today)
    raise _conflict(location.path, merged.clashes)


def _reworded(
    edit: Edit | None, location: Location, wording: str, base: str | None, today: str | None, proposed: str | None
) -> str | None:
    if looks_like_diff(wording):
        return edits.apply(Edit("patch", wording), location, today)
    if today and edits.is_copy_of(wording, today, share=0.8):
        return edits.styled_like(wording, today)
    if edit and edit.mode != "replace":
        return edits.apply(replace(edit, content=wording), location, today)
    if edit:
        reworded = replace(edit, content=wording)
        proposed = edits.apply(reworded, location, base)
        try:
            return _replayed(reworded, location, base, today, proposed)
        except Conflict:
            return merge_file(location, base, today, proposed).theirs
    if today is None or proposed is None or any(edits.is_copy_of(wording, each, 0.5) for each in (today, proposed)):
        return edits.styled_like(wording, today or "")
    return _in_place_of_the_change(wording, today, merge_file(location, base, today, proposed))


def _in_place_of_the_change(wording: str, today: str, merged: Merged) -> str:
    # The wording stands for the lines in dispute or, if there are none, for all that the proposal changes.
    start = Document(merged.ours or "") if merged.clashes else Document(today)
    places = hunks(start.lines, Document(merged.theirs or "").lines)
    if len(places) != 1:
        raise Invalid(
            "This proposal changes several places, so it is not clear what the wording replaces.",
            "Send the whole file, or a unified diff, as `content`.",
        )
    return start.spliced((places[0].start, places[0].end, Document(wording).lines))


def _conflict(path: str, clashes: list[Clash]) -> Conflict:
    return Conflict(
        f"The proposal conflicts with {path} as it is now: {'; '.join(c.describe() for c in clashes[:5])}.",
        "Nothing was changed. Accept it with your own wording in `content`, or reject it.",
    )


def _is_comment(commit: Commit) -> bool:
    return commit.message.subject.startswith("Comment")


def _parsed(operation: str) -> dict[str, Any] | None:
    try:
        value = json.loads(operation)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
