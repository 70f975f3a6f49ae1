"""gitmem's hooks in a client's settings. The user's own keep their places, since Codex trusts each by its place."""

import json
import re
from collections.abc import Iterator
from typing import Any

from gitmem.clients.known import Events
from gitmem.clients.launch import Launch
from gitmem.rules.tool_names import name_for

Group = dict[str, Any]


def wanted_hooks(events: Events, launch: Launch, *, capture: bool) -> dict[str, Group]:
    """By event. Only the stop's command has --capture, so that turning it on or off changes no other."""

    def group(*, captures: bool = False) -> Group:
        command = launch.hook_command(capture=captures)
        return {"hooks": [{"type": "command", "command": command, "timeout": events.timeout}]}

    wanted = {event: group() for event in (*events.starts, events.prompt)}
    if events.approval:
        wanted[events.approval] = {"matcher": name_for("claude", "memory_update")} | group()
    return wanted | ({events.stop: group(captures=True)} if capture else {})


def snippet(hooks: dict[str, Group]) -> str:
    return json.dumps({"hooks": {event: [group] for event, group in hooks.items()}}, indent=2) + "\n"


def is_ours(command: Any) -> bool:
    return isinstance(command, str) and "gitmem" in command and " context --hook" in command


def commands_in(settings: Any) -> dict[str, str]:
    """By event, the command of gitmem's hook."""
    return {event: hook["command"] for event, hook in _ours_in(settings).items()}


def keep_tuning(wanted: dict[str, Group], settings: Any) -> None:
    """Carry over the timeout and the budget that the person may have given each hook."""
    for event, present in _ours_in(settings).items():
        for hook in wanted.get(event, {}).get("hooks", ()):
            hook["timeout"] = present.get("timeout", hook["timeout"])
            hook["command"] += "".join(re.findall(r" --budget[ =]\d+", present["command"])[:1])


def placed_in(settings: Any) -> Iterator[tuple[str, int, int, Any]]:
    """Each of gitmem's hooks, after its event, its group's place there, and its own place in the group."""
    for event, groups in settings.get("hooks", {}).items():
        for group_at, group in enumerate(groups if isinstance(groups, list) else ()):
            for hook_at, hook in enumerate(group.get("hooks", ())):
                if is_ours(hook.get("command")):
                    yield event, group_at, hook_at, hook


def _ours_in(settings: Any) -> dict[str, Any]:
    return {event: hook for event, _, _, hook in placed_in(settings)}


def set_hooks(settings: dict[str, Any], wanted: dict[str, Group], *, keep_places: bool) -> None:
    """With `keep_places`, an empty group is left where one of gitmem's stood before one of the user's."""
    for event in dict.fromkeys([*commands_in(settings), *wanted]):
        groups, ours = [], wanted.get(event)
        for group in settings.setdefault("hooks", {}).get(event, []):
            theirs = [hook for hook in group.get("hooks", ()) if not is_ours(hook.get("command"))]
            if theirs:
                groups.append(group | {"hooks": theirs})
            elif ours:
                groups.append(ours)
                ours = None
            elif keep_places:
                groups.append({"hooks": []})
        groups += [ours] if ours else []
        while groups and not groups[-1]["hooks"]:
            groups.pop()
        settings["hooks"][event] = groups
        if not groups:
            del settings["hooks"][event]
        if not settings["hooks"]:
            del settings["hooks"]
