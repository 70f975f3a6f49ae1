"""What Codex needs beside the server and the hooks: time for the server to start, and trust in the hooks."""

import json
import subprocess
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from pydantic.alias_generators import to_snake

from gitmem.clients import settings_files
from gitmem.clients.hook_settings import is_ours, placed_in

# By default Codex begins without a server that takes over a second. It waits only as long as the servers need.
GRACE, GRACE_MILLISECONDS = "mcp_optional_startup_grace_ms", 8000
_MARK = "set by gitmem connect"
_ASKING_SECONDS = 30


def has_grace(config: Any) -> bool:
    given = config.get(GRACE)
    return isinstance(given, int) and given >= GRACE_MILLISECONDS


def set_grace(config: Any, *, on: bool) -> None:
    """The comment keeps any value that the person had, to put back."""
    if on and not has_grace(config):
        was = f"; was {config[GRACE]}" if GRACE in config else ""
        config[GRACE] = GRACE_MILLISECONDS
        config.item(GRACE).comment(_MARK + was)
    elif not on and GRACE in config and _MARK in (comment := config.item(GRACE).trivia.comment):
        if (was := comment.partition("; was ")[2]).isdigit():
            config[GRACE] = int(was)
            config.item(GRACE).trivia.comment = config.item(GRACE).trivia.comment_ws = ""
        else:
            del config[GRACE]


def untrusted_hooks(is_wanted: Callable[[Any], bool] = is_ours) -> dict[str, str] | None:
    """By Codex's key for it, the hash of each such hook of the user's that it would skip. None if it does not say."""
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "gitmem", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {}},
    ]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with (
        suppress(OSError, ValueError, LookupError, TypeError, AttributeError, StopIteration),
        subprocess.Popen(["codex", "app-server"], cwd=Path.home(), encoding="utf-8", **pipes) as server,
    ):
        assert server.stdin and server.stdout
        deadline = threading.Timer(_ASKING_SECONDS, server.terminate)
        deadline.start()
        try:
            print(*map(json.dumps, requests), sep="\n", file=server.stdin, flush=True)
            reply = next(each for each in map(json.loads, server.stdout) if each.get("id") == 2)
        finally:
            deadline.cancel()
            server.terminate()
        hooks = (hook for hook in reply["result"]["data"][0]["hooks"] if hook["source"] == "user")
        skipped = (hook for hook in hooks if hook["trustStatus"] != "trusted" and is_wanted(hook.get("command")))
        return {hook["key"]: hook["currentHash"] for hook in skipped}
    return None


def trust(config: Path, commands: set[str]) -> bool:
    """Record trust in the hooks that run just these commands, as Codex does when a person says yes. Returns whether
    Codex then trusts them."""

    def record(settings: Any) -> None:
        hooks = settings.setdefault("hooks", tomlkit.table(is_super_table=True))
        state = hooks.setdefault("state", tomlkit.table(is_super_table=True))
        for key, digest in (untrusted or {}).items():
            state.setdefault(key, tomlkit.table())["trusted_hash"] = digest

    if untrusted := untrusted_hooks(commands.__contains__):
        settings_files.change(config, record)
        untrusted = untrusted_hooks(commands.__contains__)
    return untrusted == {}


def trust_places(except_events: Collection[str], settings: Any) -> set[str]:
    """How Codex's keys for gitmem's hooks end: the event, and the hook's place."""
    return {
        f"{to_snake(event)}:{group_at}:{hook_at}"
        for event, group_at, hook_at, hook in placed_in(settings)
        if event not in except_events and is_ours(hook.get("command"))
    }


def drop_trust(config: Any, file: Path, places: set[str]) -> None:
    """A key starts with the hooks' file, which Codex names with links followed."""
    state = settings_files.below(config, ("hooks", "state")) or {}
    for key in list(state):
        named, *place = key.rsplit(":", 3)
        if ":".join(place) in places and Path(named).resolve() == file.resolve():
            del state[key]
            if not state:
                del config["hooks"]["state"]
            if not config["hooks"]:
                del config["hooks"]
