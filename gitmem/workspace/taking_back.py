"""The proposal that follows a save of trusted memory, in case its editor had an old version open."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime

from gitmem.markdown.blocks import atx_heading
from gitmem.markdown.diff import hunks
from gitmem.markdown.lines import Document
from gitmem.markdown.moves import is_telling
from gitmem.workspace.revisions import FileHistory, counted_lines


def taken_back(
    head: str | None, saved: str | None, history: FileHistory, moved: Callable[[], set[str]], now: datetime
) -> str | None:
    """The saved file, with what a tool wrote in the last day put back, and without what had been removed before.

    `moved` gives the lines that have just turned up in another file.
    """
    had, has = counted_lines(head), counted_lines(saved)
    dropped = Counter({line: count for line, count in (had - has).items() if is_telling(line) and line not in moved()})
    removers = history.removers({line: had[line] for line in has - had if is_telling(line)})
    before, after = Document(head or ""), Document(saved or "")
    # Even a line that looks edited: its like may have been typed into a buffer that never had it.
    news = history.recent_news(set(dropped), now)
    # A heading that comes back says nothing by itself.
    if not news and all(map(atx_heading, removers)):
        return saved
    # A line that comes back may have pushed out the one that had replaced it.
    replacements = {line for revision in set(removers.values()) for line in revision.added_lines()}
    to_restore = Counter({line: count for line, count in dropped.items() if line in news | replacements})
    to_remove = Counter({line: has[line] - had[line] for line in removers})
    changes = []
    for hunk in hunks(before.lines, after.lines):
        old, new = before.lines[hunk.start : hunk.end], after.lines[hunk.new_start : hunk.new_end]
        restored = [at for at, line in enumerate(old) if not is_telling(line) or _take(to_restore, line)]
        kept = [line for line in new if not _take(to_remove, line)]
        if kept != new or any(is_telling(old[at]) for at in restored):
            # What was saved goes where the line that it replaces was, or else last.
            place = next((at for at in range(len(old)) if at not in restored), len(old))
            above, below = ([old[at] for at in restored if (at < place) == is_above] for is_above in (True, False))
            changes.append((hunk.new_start, hunk.new_end, above + (kept if any(map(is_telling, kept)) else []) + below))
    result = after.spliced(*changes)
    return result if result.strip() or head is not None else None


def _take(counts: Counter[str], line: str) -> bool:
    """Whether the line is among those counted. If so, one fewer is left."""
    counts[line.strip()] -= 1
    return counts[line.strip()] >= 0
