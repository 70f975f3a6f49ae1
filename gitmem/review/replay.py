"""What a proposal would do to today's main, as it stands or in a curator's own words."""

import re
from dataclasses import replace

from gitmem import paths
from gitmem.errors import Conflict, GitmemError, Invalid
from gitmem.markdown import edits
from gitmem.markdown.diff import hunks
from gitmem.markdown.edits import Edit
from gitmem.markdown.lines import Document
from gitmem.markdown.merge import Clash, Merged, describe_clashes
from gitmem.markdown.merge_files import merge_file
from gitmem.markdown.patch import looks_like_diff
from gitmem.paths import Location
from gitmem.review.proposal import REPLAYED_MODES, Proposal
from gitmem.store.repository import Repository, Version

_WHOLE_HINT = "Send the whole file, or a unified diff, as `content`."
_REDO_HINT = "Reject it, and make the change with memory_update."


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
    if edit and base and today and _still_replaceable(edit, base, today, merged.clashes):
        return edits.apply(edit, location, today)
    raise _conflict(location.path, merged.clashes)


def _still_replaceable(edit: Edit, base: str, today: str, clashes: list[Clash]) -> bool:
    """Another word of the same line has changed, which a replacement need not mind; its own words have not."""
    old, new, base, today = (text.replace("\r\n", "\n") for text in (edit.old or "", edit.content, base, today))
    disputed = "\n".join(line for clash in clashes for line in clash.ours)
    if (
        today.count(old) != 1
        or not any(line in disputed for line in old.split("\n") if line)
        or (old in new and new in today)
    ):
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


def _reworded(
    edit: Edit | None, location: Location, wording: str, base: str | None, today: str | None, proposed: str | None
) -> str | None:
    if looks_like_diff(wording):
        return edits.apply(Edit("patch", wording), location, today)
    if edit:
        if edits.is_copy_of(wording, today or "", 0.8) and not edits.is_copy_of(edit.old or "", today or "", 0.8):
            raise Invalid(
                f"The wording repeats most of {location.path}, but it stands only for the proposal's own text.",
                "Send just that text; or, to change more, a unified diff.",
            )
        reworded = replace(edit, content=wording)
        if edit.mode != "replace":
            return edits.apply(reworded, location, today)
        proposed = edits.apply(reworded, location, base)
        try:
            return _replayed(reworded, location, base, today, proposed)
        except Conflict:
            return merge_file(location, base, today, proposed).theirs
    if today is None or proposed is None:
        return edits.styled_like(wording, today or "")
    if not any(edits.is_copy_of(wording, each, 0.5) for each in (today, proposed)):
        return _in_place_of_the_change(wording, today, merge_file(location, base, today, proposed))
    if Document(wording).lines[:1] not in (Document(each).lines[:1] for each in (today, proposed)):
        raise Invalid(f"The wording is much of {location.path}, but not from its first line.", _WHOLE_HINT)
    return merge_file(location, base, today, edits.styled_like(wording, today)).theirs


def _in_place_of_the_change(wording: str, today: str, merged: Merged) -> str:
    # The wording stands for the lines in dispute or, if there are none, for all that the proposal changes.
    start = Document(merged.ours or "") if merged.clashes else Document(today)
    places = hunks(start.lines, Document(merged.theirs or "").lines)
    if len(places) != 1:
        raise Invalid(
            "This proposal changes several places, so it is not clear what the wording replaces.",
            _WHOLE_HINT,
        )
    return start.spliced((places[0].start, places[0].end, Document(wording).lines))


def _conflict(path: str, clashes: list[Clash]) -> Conflict:
    return Conflict(
        f"The proposal conflicts with {path} as it is now: {describe_clashes(clashes)}.",
        "Nothing was changed. Accept it with your own wording in `content`, or reject it.",
    )
