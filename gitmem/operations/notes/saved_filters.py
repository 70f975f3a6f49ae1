"""Filters saved by name. Each is an entry whose content is the expression, so it syncs and has a history."""

import re

from gitmem.base import limits
from gitmem.base.errors import NotFound
from gitmem.base.text import one_line
from gitmem.memory.session import Session
from gitmem.search.filters import STRING_LITERAL, Filter
from gitmem.search.view import Found

_REFERENCE = re.compile(rf"{STRING_LITERAL}|@([\w-]+)")


def saved_filters(session: Session) -> dict[str, Found]:
    """The caller's own, and the curators' where it has none of that name. The latest of a name counts."""
    with session.view() as view:
        writers = [*view.curators, session.rights.client]
        found = view.passages(
            "p.id IN (SELECT source FROM links WHERE kind = 'filterName') AND NOT p.archived", order="p.time"
        )
        usable = sorted(
            (each for each in found if each.location.client in writers),
            key=lambda each: each.location.client == writers[-1],
        )
    return {str(each.entry.metadata["filterName"]).lower(): each for each in usable if each.entry}


def compile_filter(session: Session, expression: str) -> Filter:
    saved = saved_filters(session) if "@" in expression else {}

    def expanded(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        if found[1].lower() not in saved:
            raise NotFound(
                f"There is no saved filter @{one_line(found[1], 64)}. Saved: {', '.join(saved) or 'none'}.",
                "Save one with memory_append: the expression as `content`, and its name as metadata.filterName.",
            )
        return f"({saved[found[1].lower()].text}\n)"

    whole = _REFERENCE.sub(expanded, expression)
    limits.QUERY.check(len(whole) - 3 * expression.count("@"), "The filter")
    return Filter(whole, session.now)
