"""What a proposal would do to today's main, as it stands or in a curator's own words."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from pydantic_core import ValidationError

from gitmem.base.errors import Conflict, GitmemError, Invalid, NotFound
from gitmem.base.text import one_line
from gitmem.markdown import edits
from gitmem.markdown.diff import hunks
from gitmem.markdown.edit import Edit
from gitmem.markdown.lines import Document
from gitmem.markdown.merge import Clash, describe_clashes
from gitmem.markdown.merge_files import merge_file
from gitmem.review.proposal import REPLAYED_MODES, Proposal
from gitmem.rules.branches import MAIN
from gitmem.rules.paths import Location
from gitmem.store.repository import Repository, Version
from gitmem.store.writing import edited

_EDIT_HINT = (
    "Nothing was changed. Accept it with your own edit of today's file, which names its `mode` (with `old`, `heading` "
    "or `base`, as in memory_update); or reject it."
)


@dataclass(frozen=True)
class OwnEdit:
    """A curator's edit of today's file, which stands in for the proposal's."""

    edit: Edit
    # The commit of main that the curator had read.
    base: str | None = None
    # The file that it goes to, if the curator sends it to another than the one proposed.
    path: str | None = None


# A plain text stands for what the proposal adds, or for its replacement.
Wording = str | OwnEdit


def replay(
    repository: Repository, proposal: Proposal, main: Version, wording: Wording | None = None
) -> dict[str, str | None]:
    """Each target's text if the proposal were accepted now. Raises Conflict, naming the lines."""
    targets = {main.spelling(path): path for path in proposal.targets}
    if wording is None:
        return {name: replay_file(repository, proposal, path, main.text(name)) for name, path in targets.items()}
    location = Location(main.spelling(only_target(proposal)), MAIN)
    if isinstance(wording, OwnEdit):
        location = Location(main.spelling(wording.path), MAIN) if wording.path else location
        base = repository.version(wording.base) if wording.base else None
        return {location.path: edited(wording.edit, location, main, base)}
    return {location.path: _reworded(repository, proposal, location, main, wording)}


def replay_file(repository: Repository, proposal: Proposal, path: str, today: str | None) -> str | None:
    base, proposed = _texts(repository, proposal, path)
    if today == base:
        return proposed
    location = Location(path, MAIN)
    edit, heading = recorded_edit(proposal, location, base, proposed), (proposal.operation or {}).get("heading")
    if edit or not isinstance(heading, str) or proposal.mode not in ("delete", "rewrite"):
        return _replayed(edit, location, base, today, proposed)
    deletion = Edit("delete", heading=heading)
    try:
        if edits.apply(deletion, location, base) == proposed:
            return edits.without_section(deletion, location, base, today)
        result = _replayed(None, location, base, today, proposed)
        edits.check_confined(heading, location, today, result)
    except (Conflict, NotFound) as error:
        raise Conflict(error.message, _EDIT_HINT) from None
    return result


def only_target(proposal: Proposal) -> str:
    if len(proposal.targets) > 1:
        raise Invalid(
            "This proposal changes several files, so one wording cannot stand for it.",
            "Reject it, and make the change with memory_update.",
        )
    return proposal.targets[0]


def recorded_edit(proposal: Proposal, location: Location, base: str | None, proposed: str | None) -> Edit | None:
    """The operation, if it really makes the diff: a pushed commit could claim anything."""
    if not proposal.operation or proposal.mode not in REPLAYED_MODES:
        return None
    try:
        edit = _edit_validator()(proposal.operation)
        return edit if edits.apply(edit, location, base) == proposed else None
    except (GitmemError, ValidationError):
        return None


@cache
def _edit_validator() -> Callable[[object], Edit]:
    from pydantic import TypeAdapter  # slow to load, and hooks seldom need it

    return TypeAdapter(Edit).validate_python


def _texts(repository: Repository, proposal: Proposal, path: str) -> tuple[str | None, str | None]:
    """A target before the proposal's change, and after it."""
    return repository.version(proposal.base).text(path), repository.version(proposal.change.id).text(path)


def _replayed(
    edit: Edit | None, location: Location, base: str | None, today: str | None, proposed: str | None
) -> str | None:
    if edit and edit.mode != "replace":
        return edits.apply(edit, location, today)
    merged = merge_file(location, base, today, proposed)
    if not merged.clashes:
        return merged.ours
    if edit and base and today and _still_replaceable(edit, base, today, merged.clashes):
        return edits.apply(edit, location, today)
    raise _conflict(location.path, merged.clashes)


def _still_replaceable(edit: Edit, base: str, today: str, clashes: list[Clash]) -> bool:
    """Another word of the same line has changed, which a replacement need not mind; its own words have not."""
    old, new, base, today = (text.replace("\r\n", "\n") for text in (edit.old or "", edit.content, base, today))
    disputed = "\n".join(line for clash in clashes for line in clash.ours)
    is_disputed = any(line in disputed for line in old.split("\n") if line)
    already_made = old in new and new in today
    if today.count(old) != 1 or not is_disputed or already_made:
        return False
    before, now = (text.partition(old) for text in (base, today))
    if any(_word_at(before[side], side) != _word_at(now[side], side) for side in (0, 2)):
        return False
    # And it is that line still, not another that has come to hold the same words.
    lines = Document(base).lines, Document(today).lines
    was, is_now = before[0].count("\n"), now[0].count("\n")
    return any(
        hunk.start <= was < hunk.end and is_now - hunk.new_start == was - hunk.start < hunk.new_end - hunk.new_start
        for hunk in hunks(*lines)
    )


def _word_at(text: str, side: int) -> str:
    """The part of a word that ends the text (side 0), or starts it."""
    found = re.match(r"[A-Za-z0-9_]*", text[:40] if side else text[:-41:-1])
    return found[0] if found else ""


def _reworded(repository: Repository, proposal: Proposal, location: Location, main: Version, text: str) -> str | None:
    base, proposed = _texts(repository, proposal, proposal.targets[0])
    if not (edit := recorded_edit(proposal, location, base, proposed)):
        raise Invalid(
            "A wording with no `mode` is the text that a proposal adds, or its replacement, and this one has neither.",
            _EDIT_HINT,
        )
    if edit.mode == "replace":
        _check_only_replacement(edit, base or "", text)
    edit, today = replace(edit, content=text), main.text(location.path)
    try:
        edits.check_append(text, None if edit.mode == "replace" and edits.is_copy_of(edit.old, today) else today)
    except Invalid:
        raise Invalid(
            "The wording is a diff or a whole file, but with no `mode` it stands only for the proposal's own text.",
            _EDIT_HINT,
        ) from None
    reworded = edits.apply(edit, location, base)
    result = _replayed(edit, location, base, today, reworded)
    edits.check_unforged(location, today, result)
    return result


def _check_only_replacement(proposed: Edit, base: str, text: str) -> None:
    """A diff shows whole lines, so a curator may give a whole line where the proposal replaces a few words of one."""
    before, found, after = base.replace("\r\n", "\n").partition((proposed.old or "").replace("\r\n", "\n"))
    start, end = before.rpartition("\n")[2].strip().lstrip("-* "), after.partition("\n")[0].strip()
    if (proposed.old or "").endswith("\n"):
        end = ""

    def repeats_the_line(wording: str) -> bool:
        said = wording.strip().lstrip("-* ")
        return (len(start) > 3 and said.startswith(start)) or (len(end) > 3 and said.endswith(end))

    if found and repeats_the_line(text) and not repeats_the_line(proposed.content):
        raise Invalid(
            f"The proposal replaces only {one_line(found, 100)!r}, but the wording repeats the rest of that line.",
            "Give just the words that take its place; or use replace mode, with the whole line as `old`.",
        )


def _conflict(path: str, clashes: list[Clash]) -> Conflict:
    return Conflict(f"The proposal conflicts with {path} as it is now: {describe_clashes(clashes)}.", _EDIT_HINT)
