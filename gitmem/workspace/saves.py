"""What a changed file means for its branch. A save stands, whole; an old copy does not; entries are records."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from gitmem.markdown import entries
from gitmem.markdown.lines import Document
from gitmem.markdown.merge_files import merge_file
from gitmem.markdown.moves import is_telling
from gitmem.markdown.statements import statements_in
from gitmem.workspace.old_copies import Sighting
from gitmem.workspace.revisions import lines_of
from gitmem.workspace.taking_back import taken_back

_HOW_TO_DELETE = "To delete it for good, use memory_update in delete mode (gitmem update --mode delete)."


class Arrivals(NamedTuple):
    """What has just turned up in any of the saved files, and so was moved and not dropped."""

    lines: set[str]
    entry_ids: set[str]


@dataclass
class Outcome:
    # What the branch is to hold.
    stored: str | None
    # On main, the file as a proposal offers it to the owner. None is a proposal to delete it.
    offer: tuple[str | None] | None = None
    # Elsewhere: the save won a conflict, so the branch's side is kept beside it.
    overrode: bool = False
    # For status.
    notice: str | None = None


def judge(file: Sighting, arrivals: Callable[[], Arrivals], now: datetime) -> Outcome:
    path, is_trusted = file.location.path, file.location.curated
    if file.is_gone and is_trusted and not _was_renamed(file, arrivals()):
        how = "vanished from disk" if file.disk is None else "was emptied on disk"
        return Outcome(file.head, notice=f"{path} {how}, and was put back. {_HOW_TO_DELETE}")
    # What is new in another file that was there before a clone is merged in, since no proposal can keep it.
    if (
        file.why_old
        and (is_trusted or file.is_earlier_version)
        and not (file.is_gone and _was_renamed(file, arrivals()))
    ):
        return _put_back(file)
    return _trusted_save(file, arrivals, now) if is_trusted else _other_save(file, arrivals)


def _was_renamed(file: Sighting, arrivals: Arrivals) -> bool:
    lines = Document(file.base or "").lines
    said = {lines[each.line - 1].strip() for each in statements_in(file.location.path, file.base or "")}
    said = said or lines_of(file.base)
    return file.disk is None and len(said & arrivals.lines) * 2 > len(said)


def _put_back(file: Sighting) -> Outcome:
    notice = f"{file.location.path} on disk was an old copy ({file.why_old}), so today's was put back."
    if not (file.location.curated and any(map(is_telling, lines_of(file.disk) - lines_of(file.head)))):
        return Outcome(file.head, notice=f"{notice} To make that change all the same, make it in an editor.")
    # One that is no earlier version may be newer, or another's, so it only adds.
    offer = file.disk if file.is_earlier_version else merge_file(file.location, None, file.head, file.disk).theirs
    return Outcome(file.head, (offer,), notice=f"{notice} What it held is offered to the owner as a proposal.")


def _trusted_save(file: Sighting, arrivals: Callable[[], Arrivals], now: datetime) -> Outcome:
    merged = merge_file(file.location, file.base, file.head, file.disk)
    offer = taken_back(file.head, merged.ours, file.history, lambda: arrivals().lines, now)
    if offer == merged.theirs:
        return Outcome(merged.theirs)
    notice = (
        f"A save of {file.location.path} dropped new text, or brought back text that had been removed. It stands, and "
        "a proposal offers the owner to take that back."
    )
    return Outcome(merged.theirs, (offer,), notice=notice)


def _other_save(file: Sighting, arrivals: Callable[[], Arrivals]) -> Outcome:
    path, base, told = file.location.path, file.base, []
    if base is None and file.head is not None and file.disk is not None:
        base = _familiar_part(file, file.disk)
    elif file.location.holds_entries:
        had, stored, saved = (entries.by_id(text) for text in (base, file.head, file.disk))
        lacking = {each for each in _last_lacking(list(had), saved) if each not in arrivals().entry_ids}
        # Its header is from before a tool's change, so the save cannot have been made on top of that change.
        raced = {each for each in had.keys() & saved.keys() if saved[each].updated != had[each].updated}
        # Without them in the base, the branch has added them, and the save has not taken them out.
        base = base and entries.without(base, lambda entry: entry.id in lacking | raced)
        if not lacking.isdisjoint(stored):
            told.append(f"{path} on disk lacked its last entries, which were put back. Delete an entry by its id.")
        if new := saved.keys() - had.keys() - stored.keys():
            ever = {each for text in file.history.texts() for each in entries.ids_in(text)}
            if back := sorted(new & ever)[:5]:
                told.append(f"A save of {path} brought back entries that had been deleted: {', '.join(back)}.")
    merged = merge_file(file.location, base, file.head, file.disk)
    if merged.clashes and file.head is not None:
        told.append(
            f"A save of {path} undid a change that was made meanwhile. That is kept in a conflict copy beside it."
        )
    if merged.theirs is None and file.history.last_written_by_tool:
        told.append(f"{path} was deleted on disk, and so from the memory. `gitmem history {path}` has its text.")
    return Outcome(merged.theirs, overrode=bool(merged.clashes), notice=" ".join(told) or None)


def _last_lacking(had: list[str], saved: dict[str, entries.Entry]) -> list[str]:
    """Cutting an entry from among others deletes it. Lacking the last ones is what any older copy does."""
    return had[max((at for at, entry_id in enumerate(had) if entry_id in saved), default=-1) + 1 :]


def _familiar_part(file: Sighting, disk: str) -> str | None:
    """A base for a file that has none: what it holds that the branch has ever had. The rest is new."""
    texts = list(file.history.texts())
    known_lines = {line for text in texts for line in lines_of(text)}

    def familiar(text: str) -> str:
        return "".join(line for line in Document(text).raw if line.strip() in known_lines)

    if not file.location.holds_entries:
        return familiar(disk) if any(map(is_telling, lines_of(disk) & known_lines)) else None
    known: dict[str, list[entries.Entry]] = {}
    for placed in (placed for text in texts for placed in entries.parse(text)):
        known.setdefault(placed.entry.id, []).append(placed.entry)
    base, position = "", 0
    for placed in entries.parse(disk):
        base += familiar(disk[position : placed.start])
        base += disk[placed.start : placed.end] if placed.entry in known.get(placed.entry.id, ()) else ""
        position = placed.end
    return base + familiar(disk[position:])
