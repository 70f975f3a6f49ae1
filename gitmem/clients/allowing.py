"""Rules that allow a tool. Without one, Claude Code and Gemini CLI ask before each call, and headless refuse it."""

from pathlib import Path
from typing import Any

import tomlkit

from gitmem import operations
from gitmem.clients.written import Written
from gitmem.rules.tool_names import CHANGING_TOOLS, SERVER_NAME, name_for


def harmless_tools(*, is_curator: bool) -> list[str]:
    """Those that only read or add. A curator's wiki_update changes trusted memory, so that asks too."""
    harmless = (tool.name for tool in operations.everything() if not (tool.destructive or tool.for_curators))
    return [name for name in harmless if not (is_curator and name == "wiki_update")]


def tools_for_the_hook(program: str | None, *, is_curator: bool) -> list[str]:
    """Those whose approval the hook has a say in. Codex asks by itself, so there it only lets one call through."""
    return [*CHANGING_TOOLS, *(["wiki_update"] if is_curator else [])] if program == "claude" else ["memory_update"]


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


def set_claude_rules(settings: dict[str, Any], written: Written, rules: list[str]) -> None:
    """Of the rules that gitmem has added, keep just these, and add those that are missing."""
    present = settings.get("permissions", {}).get("allow", [])
    allowed = [rule for rule in present if rule in rules or rule not in written.rules]
    missing = [rule for rule in rules if rule not in allowed]
    written.rules = [rule for rule in rules if rule in written.rules or rule in missing]
    if allowed + missing != present:
        settings.setdefault("permissions", {})["allow"] = allowed + missing
        written.drop_if_emptied(settings, "permissions", "allow")


def rules_in_a_row(settings: dict[str, Any]) -> list[str]:
    """0.2.0 kept no record of its rules. It added, together and in its order, all that were not there before."""
    present = settings.get("permissions", {}).get("allow", [])
    for rules in (claude_rules(is_curator=each) for each in (False, True)):
        for at in range(len(present)):
            row = [rule for rule in rules if rule not in present[:at]]
            if row and present[at : at + len(row)] == row:
                return row
    return []
