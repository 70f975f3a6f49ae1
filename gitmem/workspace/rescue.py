"""Finding the recent text that a direct edit dropped, which may be an editor saving an old buffer."""

from collections.abc import Container
from datetime import datetime, timedelta

from gitmem import paths
from gitmem.markdown.diff import hunks
from gitmem.markdown.lines import Document
from gitmem.store.repository import Version

_RECENT = timedelta(days=1)


def with_recent_text(main: Version, path: str, edited: str | None, moved: Container[str], now: datetime) -> str | None:
    """The edited file, plus what gitmem put there in the last day and it dropped. A line in `moved` only moved."""
    before, after = Document(main.text(path) or ""), Document(edited or "")
    changes = hunks(before.lines, after.lines)
    gone = {
        line for c in changes for line in before.lines[c.start : c.end] if line.strip() and line.strip() not in moved
    }
    if not gone:
        return edited
    added, removed = _recent_lines(main, path, gone, now)
    restored = []
    for change in changes:
        dropped = before.lines[change.start : change.end]
        if any(line in added and line in gone for line in dropped):
            # An old buffer also brings back the lines that the dropped ones had replaced.
            own = [line for line in after.lines[change.new_start : change.new_end] if line not in removed]
            restored.append((change.new_start, change.new_end, [line for line in dropped if line in added] + own))
    return after.spliced(*restored) if restored else edited


def lines_added(before: str | None, after: str | None) -> set[str]:
    old, new = Document(before or "").lines, Document(after or "").lines
    return {line.strip() for change in hunks(old, new) for line in new[change.new_start : change.new_end]}


def _recent_lines(main: Version, path: str, wanted: set[str], now: datetime) -> tuple[set[str], set[str]]:
    repository = main.repository
    added: set[str] = set()
    removed: set[str] = set()
    for commit in repository.first_parents(main.commit):
        if not commit.parents or now - commit.time > _RECENT or not wanted:
            break
        new, old = (repository.version(each).blob(path) for each in (commit.id, commit.parents[0]))
        if new == old:
            continue
        lines, earlier = (Document(repository.read_text(blob) or "").lines for blob in (new, old))
        # Text that the editor's own saves wrote cannot be news to its buffer.
        unseen = commit.client != paths.DISK or commit.message.trailers.keys() & {"Raced", "Sync"}
        for change in hunks(earlier, lines):
            wanted = wanted.difference(lines[change.new_start : change.new_end])
            if unseen:
                added.update(lines[change.new_start : change.new_end])
                removed.update(earlier[change.start : change.end])
    return added, removed
