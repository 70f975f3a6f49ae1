"""Connecting, against stand-ins for the clients' commands. scripts/real_clients.py uses the real ones."""

import fcntl
import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest
from support.world import World

THEIRS = {"theme": "dark", "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo hi"}]}]}}


@pytest.fixture
def home():
    return Path(os.environ["HOME"])


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Installs a command that notes its arguments. No real client is on the PATH."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("git", "env"):
        (folder / name).symlink_to(subprocess.run(["which", name], capture_output=True, text=True).stdout.strip())
    monkeypatch.setenv("PATH", str(folder))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)

    def install(name):
        (folder / name).write_text(f'#!/bin/sh\necho "$*" >>{folder}/calls\necho Connected gitmem__memory_search\n')
        (folder / name).chmod(0o755)
        return folder / "calls"

    return install


def put(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))
    return file


def test_claude_is_registered_with_a_hook_that_works_and_other_settings_stay(world, home, installed):
    calls = installed("claude")
    settings = put(home / ".claude/settings.json", THEIRS)
    put(home / ".claude.json", {"mcpServers": {"memory": {"command": "mcp-memory"}}})
    assert "would run claude mcp add" in world.cli("connect", "claude", "--dry-run", who=None).stdout
    assert (calls.exists(), world.root.exists(), json.loads(settings.read_text())) == (False, False, THEIRS)

    for _ in range(2):
        shown = world.cli("connect", "claude").stdout
    assert "The server answers as claude" in shown
    assert "`memory`, which looks like the old mcp-memory" in shown
    assert calls.read_text().startswith(
        f"mcp add --scope user gitmem -e MCP_MEMORY_ROOT={world.root} -e MCP_MEMORY_CLIENT_ID=claude -- /"
    )
    theirs, ours = json.loads(settings.read_text())["hooks"]["SessionStart"]
    assert [theirs] == THEIRS["hooks"]["SessionStart"]

    world["claude"].add("My own note")
    printed = subprocess.run(ours["hooks"][0]["command"], shell=True, capture_output=True, cwd="/", check=True).stdout
    assert "My own note" in json.loads(printed)["hookSpecificOutput"]["additionalContext"]
    world.cli("connect", "claude", "--remove")
    assert json.loads(settings.read_text()) == THEIRS


def test_a_changed_registration_keeps_the_users_own_settings_for_it(world, home, installed):
    installed("codex")
    old = (
        '# mine\nmodel = "x"\n\n[mcp_servers.gitmem]\ncommand = "old"\nstartup_timeout_sec = 33\nenv = { TZ = "UTC" }\n'
    )
    config = put(home / ".codex/config.toml", old)
    world.cli("connect", "codex")
    assert config.read_text().startswith('# mine\nmodel = "x"\n')
    entry = tomllib.loads(config.read_text())["mcp_servers"]["gitmem"]
    assert (entry["startup_timeout_sec"], entry["env"]["TZ"], entry["env"]["MCP_MEMORY_CLIENT_ID"]) == (
        33,
        "UTC",
        "codex",
    )
    assert world.cli_json("connect", "codex")["steps"] == []


def test_cursor_is_added_to_the_config_and_to_its_own_file(world, home, installed):
    file = put(home / ".cursor/mcp.json", '\ufeff{"mcpServers": {"other": {"command": "x"}}}\r\n')
    world.cli("connect", "cursor", who="claude", code=1)
    world.cli("connect", "Cursor")
    assert list(json.loads(file.read_text())["mcpServers"]) == ["other", "gitmem"]
    assert world.cli_json("config", "allowedClients") == ["openclaw", "claude", "codex", "external:*", "cursor"]
    world.cli("connect", "cursor", "--remove")
    assert json.loads(file.read_text()) == {"mcpServers": {"other": {"command": "x"}}}
    file.write_text("{ // mine\n}")
    assert str(file) in world.cli("connect", "cursor", code=1).stderr
    assert file.read_text() == "{ // mine\n}"


@pytest.mark.parametrize("name", ["claude", "codex", "openclaw", "gemini", "cursor", "external:bot"])
def test_a_client_that_is_not_installed_gets_text_to_paste(world, home, installed, name):
    result = world.cli_json("connect", name)
    snippet = next(iter(result["paste"].values()))
    assert (tomllib if name == "codex" else json).loads(snippet)
    assert f'"{name}"' in snippet
    assert result["tools"]
    assert {path.name for path in home.iterdir()} <= {".config"}


def test_openclaw_gets_the_skill_and_the_block(tmp_path, home, installed):
    installed("openclaw")
    put(home / ".openclaw/openclaw.json", "{ // JSON5\n agents: {defaults: {workspace: '~/ws'}} }")
    agents = home / "ws/AGENTS.md"
    put(agents, "").write_bytes(b"# Mine\r\n\r\nBe kind.\r\n")
    with World(tmp_path / "elsewhere") as apart:
        assert "loads another MEMORY.md" in apart.cli("connect", "openclaw", "--dry-run").stdout
    with World(home / "ws") as world:
        world.cli("init")
        assert "lacks gitmem's block" in world.cli("doctor", code=1).stdout
        for _ in range(2):
            shown = world.cli("connect", "openclaw").stdout
        assert "another MEMORY.md" not in shown
        assert "OpenClaw's wiki is" in shown
        assert "openclaw cron add" in shown
        assert agents.read_bytes().startswith(b"# Mine\r\n\r\nBe kind.\r\n\r\n<!-- gitmem:start -->\r\n")
        assert agents.read_text().count("gitmem:start") == 1
        assert "name: gitmem-curator" in world.read("skills/gitmem-curator/SKILL.md")
        world.cli("doctor")
        world.cli("connect", "openclaw", "--remove")
        assert agents.read_bytes() == b"# Mine\r\n\r\nBe kind.\r\n"


def hook_text(world, who="claude", **variables):
    printed = world.cli("context", "--hook", who=who, **variables).stdout
    assert len(printed.encode()) < 10_000
    [(key, inner)] = json.loads(printed).items()
    assert (key, inner["hookEventName"], len(inner)) == ("hookSpecificOutput", "SessionStart", 2)
    return inner["additionalContext"]


def test_context_has_trusted_and_own_text_and_nothing_unreviewed(world):
    world["openclaw"].update("MEMORY.md", "- Trusted.")
    pinned = world["claude"].add("Pinned long ago", pinned=True)
    for number in range(12):
        world["claude"].add(f"Own {number}.")
    world["codex"].add("Unreviewed", pinned=True, replyTo=pinned["id"])
    world["codex"].propose("- Unreviewed.", rationale="Unreviewed.")
    world["openclaw"].review(world["claude"].propose("- No."), "reject", comment="Not lasting.")
    text = hook_text(world)
    assert text.index("- Trusted.") < text.index("Not lasting.") < text.index("Pinned long ago") < text.index("Own 11.")
    assert "Own 0." not in text
    assert "waiting" not in text
    assert "1 proposal is waiting" in hook_text(world, "openclaw")
    assert "Unreviewed" not in text + hook_text(world, "openclaw") + world.cli("context").stdout


def test_context_stays_within_the_budget_and_says_how_to_get_the_rest(world):
    world.write("MEMORY.md", "".join(f'- "第{n}条" 记忆\n' for n in range(1, 3000)))
    for number in range(30):
        world["claude"].add(f"{number} " + "很长的笔记" * 200, pinned=True)
    text = hook_text(world)
    last = int(text.partition("path MEMORY.md, from ")[2].partition(".")[0]) - 1
    assert f'"第{last}条" 记忆\n(MEMORY.md is cut' in text
    assert "29 很长" in text
    assert "(More: memory_search" in text


def test_the_hook_never_fails_or_blocks(world):
    assert "could not be loaded" in hook_text(world)
    assert not world.root.exists()
    world["claude"].add("A note")
    assert "allowedClients" in hook_text(world, "stranger")
    with (world.store / ".git/gitmem/gate").open() as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        assert "slow to load" in hook_text(world)
