"""gitmem's hooks in a client's settings. The user's own keep their places, since Codex trusts each by its place."""

import json
import re
from collections.abc import Iterator
from typing import Any

from gitmem.clients.known import Events
from gitmem.clients.launch import Launch
from gitmem.clients.written import Written
from gitmem.rules.tool_names import name_for

Group = dict[str, Any]
# One word, as shlex.quote writes it.
_WORD = r"""(?:[\w@%+=:,./-]|'[^']*'|"'")++"""
# The whole command, as any release has written it. The docs let a person add --budget.
_OUR_COMMAND = re.compile(
    rf"(?:env(?: (?='?MCP_MEMORY_){_WORD})+ )?(?='?/){_WORD}(?:(?<=/gitmem)|(?<=/gitmem')) context --hook"
    rf"(?: --capture| --root {_WORD}| --as {_WORD}| --budget[ =]\d+)*"
)


def wanted_hooks(events: Events, launch: Launch, approved: list[str], *, capture: bool) -> dict[str, Group]:
    """By event. Only the stop's command has --capture, so that turning it on or off changes no other.

    `approved` are the tools whose approval the hook has a say in.
    """

    def group(*, captures: bool = False) -> Group:
        command = launch.hook_command(capture=captures)
        return {"hooks": [{"type": "command", "command": command, "timeout": events.timeout}]}

    wanted = {event: group() for event in (*events.starts, events.prompt)}
    if events.approval:
        wanted[events.approval] = {"matcher": "|".join(name_for("claude", tool) for tool in approved)} | group()
    return wanted | ({events.stop: group(captures=True)} if capture else {})


def snippet(hooks: dict[str, Group]) -> str:
    return json.dumps({"hooks": {event: [group] for event, group in hooks.items()}}, indent=2) + "\n"


def is_ours(command: Any) -> bool:
    return isinstance(command, str) and bool(_OUR_COMMAND.fullmatch(command))


def calls_gitmem(command: Any) -> bool:
    """Also a command of the person's own, which runs gitmem's hook among other things."""
    return isinstance(command, str) and "gitmem" in command and " context --hook" in command


def commands_in(settings: Any) -> dict[str, str]:
    """By event, the command that runs gitmem's hook."""
    return {event: hook["command"] for event, _, _, hook in placed_in(settings) if calls_gitmem(hook.get("command"))}


def persons_own_in(settings: Any) -> set[str]:
    """The events at which a command of the person's own runs gitmem's hook."""
    commands = ((event, hook.get("command")) for event, _, _, hook in placed_in(settings))
    return {event for event, command in commands if calls_gitmem(command) and not is_ours(command)}


def keep_budgets(wanted: dict[str, Group], settings: Any) -> None:
    for event, _, _, present in placed_in(settings):
        for hook in wanted.get(event, {}).get("hooks", ()) if is_ours(present.get("command")) else ():
            hook["command"] += "".join(re.findall(r" --budget[ =]\d+", present["command"])[:1])


def placed_in(settings: Any) -> Iterator[tuple[str, int, int, Any]]:
    """Each hook, after its event, its group's place there, and its own place in the group."""
    for event, groups in settings.get("hooks", {}).items():
        for group_at, group in enumerate(groups if isinstance(groups, list) else ()):
            for hook_at, hook in enumerate(group.get("hooks", ())):
                yield event, group_at, hook_at, hook


def set_hooks(settings: dict[str, Any], written: Written, wanted: dict[str, Group], *, keep_places: bool) -> None:
    """With `keep_places`, an empty group is left where one of gitmem's stood before one of the user's."""
    with_ours = [event for event, _, _, hook in placed_in(settings) if is_ours(hook.get("command"))]
    for event in dict.fromkeys([*with_ours, *wanted]):
        ours, groups = wanted.get(event), settings.setdefault("hooks", {}).setdefault(event, [])
        gaps = [at for at, group in enumerate(groups) if f"{event}:{at}" in written.gaps and group == {"hooks": []}]
        for at, group in enumerate(groups):
            for hook in [each for each in group.get("hooks", ()) if is_ours(each.get("command"))]:
                if ours:
                    _update(group, hook, ours)
                    ours = None
                else:
                    group["hooks"].remove(hook)
                    gaps += [] if group["hooks"] else [at]
        if ours:
            at = gaps.pop(0) if gaps else len(groups)
            groups[at : at + 1] = [ours]
        for at in sorted(gaps, reverse=True):
            groups[at] = {"hooks": []}
            if not keep_places or at == len(groups) - 1:
                del groups[at]
                gaps.remove(at)
        written.gaps = [each for each in written.gaps if not each.startswith(f"{event}:")]
        written.gaps += [f"{event}:{at}" for at in gaps]
        written.drop_if_emptied(settings, "hooks", event)


def _update(group: Group, hook: dict[str, Any], wanted: Group) -> None:
    """All else, such as a timeout or a matcher that the person has set, stays."""
    hook["command"] = wanted["hooks"][0]["command"]
    matcher, is_alone = group.get("matcher", ""), len(group["hooks"]) == 1
    if is_alone and "matcher" in wanted and re.fullmatch(rf"(?:{name_for('claude', '')}\w+\|?)+", matcher):
        group["matcher"] = wanted["matcher"]
    elif is_alone and matcher == "startup|resume|clear|compact":  # as 0.1.0 wrote it, which leaves out a fork
        del group["matcher"]
