"""The proposal that follows a save of trusted memory, in case its editor had an old version open."""

from collections import Counter
from collections.abc import Callable, Collection
from datetime import datetime
from difflib import SequenceMatcher, get_close_matches

from gitmem.markdown.blocks import atx_heading
from gitmem.markdown.diff import hunks
from gitmem.markdown.lines import Document
from gitmem.markdown.moves import is_telling
from gitmem.workspace.revisions import FileHistory, Revision, counted_lines

_ALIKE = 0.8
# Past these, which are pairs of lines and characters, an edited line counts as dropped.
_MOST_COMPARED, _LONGEST_COMPARED = 2000, 2000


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
    typed = (has - had).keys() - removers.keys()
    recent = history.recent_news(set(dropped), now)
    typed = typed if len(recent) * len(typed) <= _MOST_COMPARED else set()
    news = {line for line, revision in recent.items() if not _was_edited(line, revision, typed)}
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


def _was_edited(line: str, revision: Revision, typed: Collection[str]) -> bool:
    """Whether a new line was made from this one, and not from the one that a tool had replaced with it."""
    if len(line) > _LONGEST_COMPARED or not (edited := get_close_matches(line, typed, 1, _ALIKE)):
        return False
    replaced = get_close_matches(edited[0], revision.removed_lines(), 1, _ALIKE)
    to_line, *to_replaced = (SequenceMatcher(None, each, edited[0]).ratio() for each in (line, *replaced))
    return to_line > max(to_replaced, default=0)


def _take(counts: Counter[str], line: str) -> bool:
    """Whether the line is among those counted. If so, one fewer is left."""
    counts[line.strip()] -= 1
    return counts[line.strip()] >= 0
