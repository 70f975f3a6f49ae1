"""Each client: where its settings are, and the commands of its own that change them."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from gitmem.clients.launch import Launch
from gitmem.rules.store_places import absolute
from gitmem.rules.tool_names import SERVER_NAME

Add = Callable[[str, dict[str, str]], list[str]]


@dataclass(frozen=True)
class Events:
    """What a client calls the events that gitmem's hook is for."""

    starts: tuple[str, ...] = ("SessionStart", "SubagentStart")
    prompt: str = "UserPromptSubmit"
    stop: str = "Stop"
    # Where a hook can spare the person a question about one call.
    approval: str | None = None
    # In the client's own unit.
    timeout: int = 10


@dataclass(frozen=True)
class Client:
    title: str
    settings: Path | None = None
    # The keys that lead to its MCP servers.
    servers: tuple[str, ...] = ("mcpServers",)
    program: str | None = None
    add: Add | None = None
    remove: tuple[str, ...] = ()
    # Arguments that make it connect without a model, and a pattern for what it prints if that did not fail.
    probe: tuple[tuple[str, ...], str] | None = None
    hooks: Path | None = None
    events: Events | None = None
    note: str = ""
    # Variables that it gives a server only if the server's `env_vars` names them.
    passed_on: tuple[str, ...] = ()

    def passing_on(self, already: list[Any]) -> dict[str, Any]:
        """The part of the server's entry that names those variables, after any of the person's own."""
        missing = [name for name in self.passed_on if name not in already]
        return {"env_vars": [*already, *missing]} if missing else {}

    def snippet(self, launch: Launch) -> str:
        nested: dict[str, Any] = {SERVER_NAME: launch.entry() | self.passing_on([])}
        for key in reversed(self.servers):
            nested = {key: nested}
        if self.settings and self.settings.suffix == ".toml":
            return tomlkit.dumps(nested)
        return json.dumps(nested, indent=2) + "\n"


def _each(flag: str, variables: dict[str, str]) -> list[str]:
    return [word for name, value in variables.items() for word in (flag, f"{name}={value}")]


def _folder(variable: str, default: str) -> Path:
    return absolute(os.environ.get(variable) or default)


def openclaw_path(path: str) -> Path:
    """To OpenClaw, ~ is OPENCLAW_HOME if that is set."""
    home = os.environ.get("OPENCLAW_HOME", "").strip()
    is_moved = home not in ("", "undefined", "null") and path.partition("/")[0] == "~"
    return absolute(home + path[1:] if is_moved else path)


def openclaw_folder() -> Path:
    profile = os.environ.get("OPENCLAW_PROFILE", "default")
    usual = "~/.openclaw" if profile in ("", "default") else f"~/.openclaw-{profile}"
    return openclaw_path(os.environ.get("OPENCLAW_STATE_DIR") or usual)


def known_clients() -> dict[str, Client]:
    codex, gemini = _folder("CODEX_HOME", "~/.codex"), _folder("GEMINI_CLI_HOME", "~") / ".gemini/settings.json"
    return {
        "claude": Client(
            "Claude Code",
            _folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json",
            program="claude",
            add=lambda command, env: ["mcp", "add", "--scope", "user", SERVER_NAME, *_each("-e", env), "--", command],
            remove=("mcp", "remove", "--scope", "user", SERVER_NAME),
            probe=(
                ("mcp", "get", SERVER_NAME),
                "Connected|Not checked",
            ),  # it checks none in a folder that it does not trust
            events=Events(approval="PreToolUse"),
            hooks=_folder("CLAUDE_CONFIG_DIR", "~/.claude") / "settings.json",
        ),
        "codex": Client(
            "Codex",
            codex / "config.toml",
            ("mcp_servers",),
            program="codex",
            remove=("mcp", "remove", SERVER_NAME),
            hooks=codex / "hooks.json",
            events=Events(approval="PermissionRequest"),
            # For a sync over SSH, and for the dates of notes.
            passed_on=("SSH_AUTH_SOCK", "TZ"),
        ),
        "openclaw": Client(
            "OpenClaw",
            openclaw_path(os.environ.get("OPENCLAW_CONFIG_PATH") or str(openclaw_folder() / "openclaw.json")),
            ("mcp", "servers"),
            program="openclaw",
            add=lambda command, env: ["mcp", "add", SERVER_NAME, "--command", command, *_each("--env", env)],
            remove=("mcp", "unset", SERVER_NAME),
            probe=(("mcp", "probe", SERVER_NAME, "--json"), f"{SERVER_NAME}__memory_search"),
        ),
        "gemini": Client(
            "Gemini CLI",
            gemini,
            program="gemini",
            add=lambda command, env: ["mcp", "add", "-s", "user", *_each("-e", env), SERVER_NAME, command],
            remove=("mcp", "remove", "-s", "user", SERVER_NAME),
            hooks=gemini,
            events=Events(("SessionStart",), "BeforeAgent", "AfterAgent", timeout=10_000),
            note="Gemini CLI starts MCP servers only in folders that you have told it to trust.",
        ),
        "cursor": Client("Cursor", absolute("~/.cursor/mcp.json")),
    }
