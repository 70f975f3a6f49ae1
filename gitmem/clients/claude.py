"""Claude Code asks before every call of a tool, and `claude -p` refuses it, unless a rule allows that tool."""

from typing import Any

from gitmem import operations
from gitmem.rules.tool_names import name_for


def allow_rules(*, is_curator: bool) -> list[str]:
    """The tools that only read or add. A curator's wiki_update changes trusted memory, so that asks too."""
    harmless = (tool.name for tool in operations.everything() if not (tool.destructive or tool.for_curators))
    return [name_for("claude", name) for name in harmless if not (is_curator and name == "wiki_update")]


def set_rules(settings: dict[str, Any], rules: list[str]) -> None:
    """Of the rules that gitmem makes, have just these. One that the person has added for another tool stays."""
    ours, present = allow_rules(is_curator=False), settings.get("permissions", {}).get("allow", [])
    allowed = [rule for rule in present if rule in rules or rule not in ours]
    allowed += [rule for rule in rules if rule not in allowed]
    if allowed == present:
        return
    settings.setdefault("permissions", {})["allow"] = allowed
    if not allowed:
        del settings["permissions"]["allow"]
    if not settings["permissions"]:
        del settings["permissions"]
