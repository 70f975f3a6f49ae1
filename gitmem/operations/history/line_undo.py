"""Working out the call that takes one line back, and leaves all others as they are."""

from typing import Any

from typing_extensions import TypedDict

from gitmem.base.errors import Conflict
from gitmem.base.text import to_json, visible
from gitmem.history.blame import Trail
from gitmem.history.undo import statements, undone
from gitmem.markdown import entries
from gitmem.markdown.blocks import atx_heading
from gitmem.markdown.diff import changed_lines, changes, unified
from gitmem.markdown.lines import Document, split_lines
from gitmem.rules.paths import Location
from gitmem.store.repository import Version

_LONGEST_CALL = 3000


class Call(TypedDict):
    tool: str
    arguments: dict[str, Any]


def undoing_line(location: Location, today: Version, line: int, trail: Trail, commit: str) -> Call | None:
    """A revert if `commit` brought just that line or entry, else an edit. None if the line is too long to quote."""
    text = today.text(location.path) or ""
    lines = Document(text).lines
    in_entries = entries.parse(text) if location.holds_entries else ()
    entry = next((each.entry for each in in_entries if each.first_line - 2 <= line <= each.last_line), None)
    if _reverts_only(f"the entry {entry.id}" if entry else lines[line - 1].strip(), location, today, commit):
        return Call(tool="memory_revert", arguments={"commit": commit[:10]})
    return replacing_line(location.path, text, line, _replaced_line(today, trail))


def replacing_line(path: str, text: str, line: int, new: str | None) -> Call | None:
    """The edit that swaps one line of a file, or removes it. None if the line is too long to quote."""
    lines = Document(text).lines
    old = lines[line - 1]
    if old.strip() and visible(old) == old and text.count(old) == 1:
        edit = {"mode": "replace", "old": old, "content": new or ""}
    else:
        changed = [*lines[: line - 1], *([new] if new else []), *lines[line:]]
        before, after = ("".join(f"{each}\n" for each in some) for some in (lines, changed))
        edit = {"mode": "patch", "content": unified(path, before, after, context=1)}
    call = Call(tool="memory_update", arguments={"target": path} | edit)
    return call if len(to_json(call)) <= _LONGEST_CALL else None


def _reverts_only(statement: str, location: Location, today: Version, commit: str) -> bool:
    try:
        files = undone(today.repository.commit(commit), location.branch, today)
    except Conflict:
        return False
    if [path for path in files if not Location(path, location.branch).is_attachment] != [location.path]:
        return False
    texts = today.text(location.path) or "", (files[location.path] or b"").decode(errors="replace")
    # The heading that came with a line may go with it, but no other.
    headings = [line for line in changed_lines(*map(split_lines, texts))[1] if atx_heading(line)]
    if len(headings) > 1 and not location.holds_entries:
        return False
    before, after = (statements(location, text) for text in texts)
    brought_back = after - before
    # In a page's front matter, a claim's text is only part of its line.
    removed = [text in statement for text in (before - after).elements()]
    return removed == [True] and brought_back.total() <= 1


def _replaced_line(today: Version, trail: Trail) -> str | None:
    """What stood there before, if the line was written as a change to one other."""
    written = trail.commits[-1]
    versions = map(today.repository.version, [*written.parents[:1], written.id])
    *before, after = (Document(version.text(trail.path) or "").lines for version in versions)
    for change in changes(before[0], after) if before else ():
        if (change.new_start, change.new_end) == (trail.line - 1, trail.line) and change.end - change.start == 1:
            return before[0][change.start]
    return None
