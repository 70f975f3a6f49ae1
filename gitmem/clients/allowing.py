"""Rules that allow a tool. Without one, Claude Code and Gemini CLI ask before each call, and headless refuse it."""

from pathlib import Path
from typing import Any

import tomlkit

from gitmem import operations
from gitmem.rules.tool_names import SERVER_NAME, name_for


def harmless_tools(*, is_curator: bool) -> list[str]:
    """Those that only read or add. A curator's wiki_update changes trusted memory, so that asks too."""
    harmless = (tool.name for tool in operations.everything() if not (tool.destructive or tool.for_curators))
    return [name for name in harmless if not (is_curator and name == "wiki_update")]


def gemini_policy_file(settings: Path) -> Path:
    return settings.with_name("policies") / f"{SERVER_NAME}.toml"


def gemini_policy(*, is_curator: bool) -> bytes:
    """At a low priority, so that any rule of the person's own goes first."""
    rule = {"mcpName": SERVER_NAME, "decision": "allow", "priority": 1}
    return tomlkit.dumps(
        {"rule": [rule | {"toolName": name} for name in harmless_tools(is_curator=is_curator)]}
    ).encode()


def claude_rules(*, is_curator: bool) -> list[str]:
    return [name_for("claude", name) for name in harmless_tools(is_curator=is_curator)]


def set_claude_rules(settings: dict[str, Any], rules: list[str]) -> None:
    """Of the rules that gitmem makes, have just these. One that the person has added for another tool stays."""
    ours, present = claude_rules(is_curator=False), settings.get("permissions", {}).get("allow", [])
    allowed = [rule for rule in present if rule in rules or rule not in ours]
    allowed += [rule for rule in rules if rule not in allowed]
    if allowed == present:
        return
    settings.setdefault("permissions", {})["allow"] = allowed
    if not allowed:
        del settings["permissions"]["allow"]
    if not settings["permissions"]:
        del settings["permissions"]
