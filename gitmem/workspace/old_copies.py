"""Telling an edit of a file from an old copy of it: an editor's old buffer, a restored folder, or `git stash`.

One cannot always tell. So each rule here picks the outcome that loses nothing and trusts nothing new.
"""

from collections.abc import Callable, Container
from dataclasses import dataclass, field
from datetime import datetime

from gitmem.base.text import is_blank
from gitmem.history.undo import statements
from gitmem.markdown import entries
from gitmem.markdown.blocks import atx_heading
from gitmem.markdown.diff import changed_lines, hunks
from gitmem.markdown.lines import Document
from gitmem.markdown.merge_files import merge_file
from gitmem.markdown.moves import is_telling
from gitmem.markdown.scrubber import STAND_IN, entries_in
from gitmem.markdown.stand_ins import replaced_parts
from gitmem.rules.paths import Location
from gitmem.workspace.revisions import FileHistory, Revision, lines_of

_BULLETS = ("- ", "* ", "+ ")
_HOW_TO_DELETE = "To delete it for good, use memory_update in delete mode (gitmem update --mode delete)."


@dataclass(frozen=True)
class Sighting:
    """A file that differs from what it last held. None is no file."""

    location: Location
    # What it last held on disk, what its branch holds, and what is on disk now.
    base: str | None
    head: str | None
    disk: str | None
    history: FileHistory
    mirrored: bool

    @property
    def is_gone(self) -> bool:
        return is_blank(self.disk or "") and not is_blank(self.head or "")


@dataclass
class Outcome:
    # What the branch is to hold.
    stored: str | None
    # Whether the disk won a conflict with the branch.
    overrode: bool = False
    # For the owner to decide, on main: the file with what the edit dropped, and the file as an old copy would have it.
    dropped: list[str | None] = field(default_factory=list)
    held_back: str | None = None
    # For status.
    notice: str | None = None


def judge(file: Sighting, moved: Callable[[], Container[str]], now: datetime) -> Outcome:
    """`moved` gives the statements and lines that have just turned up in other files, and so have not been dropped."""
    if file.is_gone and _is_kept_when_gone(file) and not _was_renamed(file, moved()):
        how = "vanished from disk" if file.disk is None else "was emptied on disk"
        return Outcome(file.head, notice=f"{file.location.path} {how}, and was put back. {_HOW_TO_DELETE}")
    return _judge_trusted(file, moved, now) if file.location.curated else _judge_notes(file, moved)


def _is_kept_when_gone(file: Sighting) -> bool:
    return file.location.curated or (file.mirrored and file.history.has_tool_text)


def _was_renamed(file: Sighting, moved: Container[str]) -> bool:
    said = statements(file.location, file.base).keys() or lines_of(file.base)
    return file.disk is None and bool(said) and sum(each in moved for each in said) * 2 > len(said)


def _judge_trusted(file: Sighting, moved: Callable[[], Container[str]], now: datetime) -> Outcome:
    merged = merge_file(file.location, file.base, file.head, file.disk)
    since = None if file.disk is None else file.history.since_version(file.disk)
    added = set(filter(is_telling, lines_of(merged.theirs) - lines_of(file.head)))
    if file.base is None and file.head is not None:
        if lines_of(file.disk) == lines_of(file.head):
            return Outcome(file.head)
        offer = merged.theirs if since is None else file.disk
        return _put_back(file, offer if added else None)
    revived = {line for line, remover in file.history.removers(added).items() if remover.by_tool}
    if revived and since is not None:
        return _put_back(file, merged.theirs)
    outcome = Outcome(merged.theirs, bool(merged.clashes))
    other_side = merged.ours
    if revived and (kept := _without_revived(file.head, merged.theirs, revived)) != merged.theirs:
        outcome.stored, outcome.held_back = kept, merged.theirs
        outcome.notice = (
            f"An edit of {file.location.path} brought back text that had been removed. The rest of it was recorded, "
            "and that text was offered as a proposal for the owner."
        )
        other_side = _without_revived(file.head, other_side, revived)
    restored = _with_dropped_text(file, other_side, since, moved, now)
    if restored != outcome.stored:
        # If it both drops what is new and brings back what is old, it is an old buffer, and only the first is asked.
        outcome.dropped, outcome.held_back = [restored], None
        outcome.notice = (
            f"An edit of {file.location.path} dropped text, as an old copy would. That text was offered back as a "
            "proposal for the owner. Anything that had been removed earlier stays out."
        )
    return outcome


def _put_back(file: Sighting, offer: str | None) -> Outcome:
    notice = (
        f"{file.location.path} on disk was an old or unknown copy, so it was not recorded, and today's was put back."
    )
    if offer is None:
        notice += " To make that change all the same, use memory_update (gitmem update)."
    else:
        notice += " What it held was offered as a proposal for the owner."
    return Outcome(file.head, held_back=offer, notice=notice)


def _without_revived(head: str | None, edited: str | None, revived: set[str]) -> str | None:
    """The edited file, less what it brings back. Text that is part of something new, as in a code block, stays."""
    before, after = Document(head or ""), Document(edited or "")
    mended = []
    for hunk in hunks(before.lines, after.lines):
        old, new = before.lines[hunk.start : hunk.end], after.lines[hunk.new_start : hunk.new_end]
        back = {line for line in new if line.strip() in revived}
        said = [line for line in new if is_telling(line) and not atx_heading(line)]
        if said and back.issuperset(said):
            mended.append((hunk.new_start, hunk.new_end, old))
        elif items := {line for line in back if line.startswith(_BULLETS)}:
            mended.append((hunk.new_start, hunk.new_end, [line for line in new if line not in items]))
    return after.spliced(*mended) if mended else edited


def _with_dropped_text(
    file: Sighting, edited: str | None, since: list[Revision] | None, moved: Callable[[], Container[str]], now: datetime
) -> str | None:
    """The edited file, with what its editor may never have seen put back."""
    before, after = Document(file.head or ""), Document(edited or "")
    added, removed = changed_lines(before.lines, after.lines)
    gone = set(map(str.strip, removed)) - set(map(str.strip, added))
    if not (gone := {line for line in gone if line not in moved()}):
        return edited
    if since is not None and not added:
        return file.head
    looked_at = [each for each in file.history.revisions if each.is_recent(now)] if since is None else since
    writers = {line: writer for line, writer in file.history.writers(gone, looked_at).items() if writer.is_news}
    # An old buffer also brings back the lines that the dropped ones had replaced.
    replaced = {line for old, new in map(Revision.parts, set(writers.values())) for line in old - new}
    restored = []
    for hunk in hunks(before.lines, after.lines):
        dropped = before.lines[hunk.start : hunk.end]
        if any(line.strip() in writers for line in dropped):
            own = [line for line in after.lines[hunk.new_start : hunk.new_end] if line.strip() not in replaced]
            news = [line for line in dropped if line.strip() in writers or not line.strip()]
            restored.append((hunk.new_start, hunk.new_end, news + own))
    return after.spliced(*restored) if restored else edited


def _judge_notes(file: Sighting, moved: Callable[[], Container[str]]) -> Outcome:
    base, disk, notice = file.base, file.disk, None
    since = None if disk is None else file.history.since_version(disk)
    has_no_base = base is None and (file.head is not None or file.history.was_deleted_by_tool)
    if since and (has_no_base or (_lacks_what_tools_did(file, since) and not _only_moved_out(file, moved))):
        return _put_back(file, None) if file.mirrored else Outcome(file.head)
    if has_no_base and disk is not None and file.head is not None:
        base = _familiar_part(file, disk)
    elif file.location.holds_entries:
        lost = [each for each in _last_entries_lacking(base, disk) if f"the entry {each}" not in moved()]
        returned = _entry_versions(disk) - _entry_versions(base) - _entry_versions(file.head)
        removers = file.history.removers(returned, _entry_versions)
        revived = [version.partition(" ")[0] for version, remover in removers.items() if remover.by_tool]
        # Without them in the base, the branch has added them, and the disk has done nothing to them.
        base = base and entries.without(base, lambda entry: entry.id in lost + revived)
        disk = disk and entries.without(disk, lambda entry: entry.id in revived)
        if revived or not entries.ids_in(file.head).isdisjoint(lost):
            notice = (
                f"{file.location.path} on disk lacked its last entries, or had outdated ones, as an old copy would. "
                "Those entries stay as they were. To change or delete one, use memory_update on its id."
            )
    merged = merge_file(file.location, base, file.head, disk)
    return Outcome(merged.theirs, bool(merged.clashes), notice=notice)


def _lacks_what_tools_did(file: Sighting, since: list[Revision]) -> bool:
    return file.mirrored and any(revision.by_tool for revision in since)


def _only_moved_out(file: Sighting, moved: Callable[[], Container[str]]) -> bool:
    had, has = statements(file.location, file.head), statements(file.location, file.disk)
    return bool(had - has) and not has - had and all(each in moved() for each in had - has)


def _entry_versions(text: str | None) -> set[str]:
    return {f"{each.entry.id} {each.entry.metadata} {each.entry.content}" for each in entries.parse(text or "")}


def holds_purged_text(file: Sighting, purged_times: Container[str]) -> bool:
    """Whether a file with no base, as at a clone, still has what a purge took out of the store's version.

    This machine was never told the text. But the store's lines show where it stood, and the root when its entries were.
    """
    disk = (file.disk or "").encode()
    if any(time in purged_times for _, time in entries_in(disk)):
        return True
    texts = [(revision.repository.read_text(revision.new) or "").encode() for revision in file.history.revisions]
    known = {line.strip() for text in texts for line in text.split(b"\n")}
    new_lines = [line.strip() for line in disk.split(b"\n") if line.strip() not in known]
    scrubbed = known - {line.strip() for line in disk.split(b"\n")}
    return any(replaced_parts(line, old) for old in scrubbed if STAND_IN.search(old) for line in new_lines)


def _familiar_part(file: Sighting, disk: str) -> str | None:
    """A base for a file that has none: what it holds that the branch has ever had. The rest is new."""
    texts = [revision.repository.read_text(revision.new) or "" for revision in file.history.revisions]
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


def _last_entries_lacking(base: str | None, disk: str | None) -> list[str]:
    """Removing an entry from among others is a deletion. Lacking the last ones is what an older copy does."""
    had, has = list(entries.by_id(base)), entries.ids_in(disk)
    last_kept = max((at for at, entry_id in enumerate(had) if entry_id in has), default=-1)
    return had[last_kept + 1 :]
