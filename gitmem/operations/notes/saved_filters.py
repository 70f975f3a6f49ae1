"""Filters saved by name. Each is an entry whose content is the expression, so it syncs and has a history."""

import re
from typing import Any

from gitmem.base import limits
from gitmem.base.errors import NotFound
from gitmem.base.text import one_line
from gitmem.memory.memory import Memory
from gitmem.memory.session import Needs, Session
from gitmem.operations import call_tool
from gitmem.operations.operation import invoke, operation, task
from gitmem.rules.access import Caller
from gitmem.search.filters import STRING_LITERAL, Filter

_REFERENCE = re.compile(rf"{STRING_LITERAL}|@([\w-]+)")


@operation(Needs.DISK)
def list_filters(session: Session) -> dict[str, dict[str, str]]:
    """The caller's filters by name, and the curators' where it has none of that name. The latest counts."""
    view, client = session.view(), session.rights.client
    usable = (each for each in view.saved_filters() if each.location.client in (client, *view.curators))
    return {
        name: {"name": name, "client": each.location.client, "filter": each.text, "id": each.entry.id}
        for each in sorted(usable, key=lambda each: each.location.client == client)
        if each.entry and (name := each.entry.metadata.filter_name.lower())
    }


@task()
def remove_filter(memory: Memory, caller: Caller, name: str) -> dict[str, Any]:
    """Delete the caller's filter of that name, and the earlier ones that it stood in front of."""
    removed = None
    while (saved := invoke(memory, caller, list_filters).get(name)) and saved["client"] == caller.client:
        removed = call_tool(memory, caller, "memory_update", {"target": saved["id"], "mode": "delete"})
    if not removed:
        raise NotFound(f"You have no filter @{name}.", "`gitmem filter list` shows them.")
    return removed


def compile_filter(session: Session, expression: str) -> Filter:
    saved = list_filters.handler(session) if "@" in expression else {}

    def expanded(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        if found[1].lower() not in saved:
            raise NotFound(
                f"There is no saved filter @{one_line(found[1], 64)}. Saved: {', '.join(saved) or 'none'}.",
                "Save one with memory_append: the expression as `content`, and its name as metadata.filterName.",
            )
        return f"({saved[found[1].lower()]['filter']}\n)"

    whole = _REFERENCE.sub(expanded, expression)
    limits.QUERY.check(len(whole) - 3 * expression.count("@"), "The filter")
    return Filter(whole, session.now, session.known_projects().resolve)
