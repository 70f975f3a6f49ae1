"""Connecting, against stand-ins for the clients' commands. scripts/real_clients.py uses the real ones."""

import json
import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from support.interfaces import Terminal
from support.world import GITMEM, World

from gitmem import operations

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
    written = json.loads(settings.read_text())
    assert list(written["hooks"]) == ["SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse"]
    allowed = {rule.removeprefix("mcp__gitmem__") for rule in written["permissions"]["allow"]}
    assert set(operations.NAMES) - allowed == {"memory_update", "memory_review", "memory_revert", "memory_tidy"}
    theirs, ours = written["hooks"]["SessionStart"]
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
    assert tomllib.loads(config.read_text())["mcp_optional_startup_grace_ms"] == 8000
    assert world.cli_json("connect", "codex")["steps"] == []
    world.cli("connect", "codex", "--remove")
    assert "grace" not in config.read_text()


def test_connecting_again_keeps_what_the_person_has_tuned_and_names_what_is_switched_off(world, home, installed):
    installed("claude")
    variables = {"MCP_MEMORY_ROOT": str(world.root), "MCP_MEMORY_PROJECT": "acme/x"}
    servers = put(home / ".claude.json", {"mcpServers": {"gitmem": {"command": "/old/mcp-memory", "env": variables}}})
    tuned = {"type": "command", "command": "/old/gitmem context --hook --budget 3000", "timeout": 30}
    mine = {"hooks": {"SessionStart": [{"hooks": [tuned]}]}, "permissions": {"deny": ["mcp__gitmem"]}}
    settings = put(home / ".claude/settings.json", mine)
    assert "permissions.deny" in world.cli("connect", "claude").stderr
    assert json.loads(servers.read_text())["mcpServers"]["gitmem"]["env"]["MCP_MEMORY_PROJECT"] == "acme/x"
    [hook] = json.loads(settings.read_text())["hooks"]["SessionStart"][0]["hooks"]
    assert (hook["timeout"], hook["command"].endswith("--as claude --budget 3000")) == (30, True)
    assert "note    claude: rules: A rule in permissions.deny" in world.cli("doctor").stdout

    remote = put(servers, {"mcpServers": {"gitmem": {"command": "ssh", "args": ["you@host"]}}}).read_text()
    assert "in another way" in world.cli("connect", "claude", code=1).stderr
    assert servers.read_text() == remote


def test_the_users_later_hooks_keep_their_places_in_codex(world, home, installed):
    installed("codex")
    [theirs] = THEIRS["hooks"]["SessionStart"]
    earlier = {"matcher": "startup", "hooks": [{"type": "command", "command": "/old/gitmem context --hook --as codex"}]}
    file = put(home / ".codex/hooks.json", {"hooks": {"SessionStart": [earlier, theirs]}})
    assert "until you trust them" in world.cli("connect", "codex").stderr
    for flags in (["--capture"], ["--remove"], []):
        world.cli("connect", "codex", *flags)
        assert json.loads(file.read_text())["hooks"]["SessionStart"][1:] == [theirs]
        assert ("gitmem" in file.read_text(), "/old/" in file.read_text()) == (flags != ["--remove"], False)


def test_capture_is_off_until_the_person_turns_it_on(world, home, installed):
    installed("gemini")

    def hooks():
        return json.loads((home / ".gemini/settings.json").read_text())["hooks"]

    world.cli("connect", "gemini")
    assert (list(hooks()), hooks()["BeforeAgent"][0]["hooks"][0]["timeout"]) == (
        ["SessionStart", "BeforeAgent"],
        10_000,
    )
    Terminal(world, "connect", "gemini").expect("Turn capture on?").type("y").finish()
    assert world.cli_json("connect", "gemini")["capture"]
    assert "--capture" in hooks()["AfterAgent"][0]["hooks"][0]["command"]
    world.cli("connect", "gemini", "--no-capture")
    assert "AfterAgent" not in hooks()
    assert "no hooks" in world.cli("connect", "cursor", "--capture", code=1).stderr


def test_doctor_says_how_each_connected_client_stands(world, home, installed):
    installed("claude")
    server = {"command": GITMEM.replace("bin/gitmem", "bin/mcp-memory"), "env": {"MCP_MEMORY_ROOT": str(world.root)}}
    put(home / ".claude.json", {"mcpServers": {"gitmem": server}})
    world.cli("init")
    before = world.cli("doctor").stdout
    assert "claude: rules: it asks before it reads or adds. Run `gitmem connect claude`." in before
    assert "there is none for SessionStart" in before
    assert "codex" not in before
    world.cli("connect", "claude")
    assert world.cli("doctor").stdout.count("not run yet") == 2
    world.cli("context", "--hook", who="claude")
    world.cli("serve", who="claude", cold=True)
    after = world.cli("doctor").stdout
    assert (after.count("last ran 2"), "gitmem connect" in after) == (2, False)


def test_openclaws_home_may_be_elsewhere(world, tmp_path, installed):
    calls = installed("openclaw")
    world.cli("connect", "openclaw", OPENCLAW_HOME=str(tmp_path / "claw"))
    assert (tmp_path / "claw/.openclaw/workspace/AGENTS.md").exists()
    guard = tmp_path / "claw/.openclaw/gitmem-guard"
    assert json.loads((guard / "guarded.json").read_text()) == {"file": str(world.root / "MEMORY.md")}
    assert f"plugins install --link {guard}" in calls.read_text()


def test_cursor_is_added_to_the_config_and_to_its_own_file(world, home, installed):
    file = put(home / ".cursor/mcp.json", '\ufeff{"mcpServers": {"other": {"command": "x"}}}\r\n')
    world.cli("connect", "cursor", who="claude", code=1)
    world.cli("connect", "Cursor")
    assert (file.read_bytes()[:6], list(json.loads(file.read_bytes())["mcpServers"])[1:]) == (
        "\ufeff{\r\n".encode(),
        ["gitmem"],
    )
    assert list(json.loads(file.read_bytes())["mcpServers"]) == ["other", "gitmem"]
    assert world.cli_json("config", "allowedClients") == ["openclaw", "claude", "codex", "external:*", "cursor"]
    world.cli("connect", "cursor", "--remove")
    assert json.loads(file.read_bytes()) == {"mcpServers": {"other": {"command": "x"}}}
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


def test_codex_passes_on_the_ssh_agent_and_keeps_no_trust_in_removed_hooks(world, home, installed):
    installed("codex")
    hooks = put(home / ".codex/hooks.json", THEIRS)
    theirs, ours = (f"{hooks}:session_start:{place}:0" for place in (0, 1))
    trust = "".join(f'[hooks.state."{key}"]\ntrusted_hash = "x"\n' for key in (theirs, ours))
    config = put(home / ".codex/config.toml", f'[mcp_servers.gitmem]\nenv_vars = ["MINE", "TZ"]\n{trust}')
    world.cli("connect", "codex")
    assert tomllib.loads(config.read_text())["mcp_servers"]["gitmem"]["env_vars"] == ["MINE", "TZ", "SSH_AUTH_SOCK"]
    world.cli("connect", "codex", "--remove")
    assert list(tomllib.loads(config.read_text())["hooks"]["state"]) == [theirs]


def test_openclaws_comments_are_kept_before_its_command_runs(world, home, installed):
    installed("openclaw")
    commented = "{\n  // why\n}\n"
    put(home / ".openclaw/openclaw.json", commented)
    steps = world.cli_json("connect", "openclaw")["steps"]
    assert [file.read_text() for file in home.glob(".openclaw/*.commented")] == [commented]
    assert "comments" in next(step for step in steps if "comments" in step or step.startswith("run openclaw"))


def test_doctor_names_a_client_that_has_another_memory_or_none(world, home, tmp_path, installed):
    world.cli("init")
    (other := tmp_path / "other").mkdir()
    put(home / ".claude.json", {"mcpServers": {"gitmem": {"env": {"MCP_MEMORY_ROOT": str(other)}}}})
    assert f"note    claude: server: it uses another memory, {other}" in world.cli("doctor").stdout
    other.rmdir()
    assert "problem claude: server" in world.cli("doctor", code=1).stdout


def test_connecting_works_with_few_tools_and_gives_back_the_persons_own_wait(world, home, installed):
    installed("codex")
    world.configure(tools=["memory_search"])
    config = put(home / ".codex/config.toml", "mcp_optional_startup_grace_ms = 3000\n")
    assert world.cli_json("connect", "codex")["tools"] == 1
    assert tomllib.loads(config.read_text())["mcp_optional_startup_grace_ms"] == 8000
    world.cli("connect", "codex", "--remove")
    assert config.read_text().startswith("mcp_optional_startup_grace_ms = 3000\n")


def hook(command, **more):
    return {"type": "command", "command": command, **more}


@pytest.mark.parametrize(
    "command",
    [
        "./warm-cache.sh && gitmem context --hook --as claude",
        "/usr/bin/gitmem context --hook --as claude | tee /tmp/log",
        "/usr/bin/gitmem context --hook --root $MEMORY --as claude",
        "/usr/bin/gitmem context --hook --as claude --project acme/x",
        "timeout 5 /usr/bin/gitmem context --hook",
    ],
)
def test_a_hook_of_the_persons_own_that_runs_gitmem_stays_and_is_not_doubled(world, home, installed, command):
    installed("claude")
    mine = {"hooks": {"SessionStart": [{"matcher": "startup", "hooks": [hook(command)]}]}}
    settings = put(home / ".claude/settings.json", mine)
    assert "stays as you wrote it" in world.cli("connect", "claude").stdout
    assert json.loads(settings.read_text())["hooks"]["SessionStart"] == mine["hooks"]["SessionStart"]
    assert "stays as you wrote it" in world.cli("connect", "claude", "--remove").stdout
    assert json.loads(settings.read_text()) == mine


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
@pytest.mark.parametrize(
    "mine",
    [
        {"permissions": {"allow": ["mcp__gitmem__memory_get", "Bash(ls)"]}},
        {"permissions": {"allow": []}, "hooks": {"SessionStart": [], "Stop": []}},
        {"permissions": {}, "hooks": {}},
        {"hooks": {"SessionStart": [{"matcher": "resume", "hooks": []}, {"hooks": []}]}},
    ],
)
def test_removing_gives_back_the_settings_as_they_were(tmp_path, home, installed, client, mine):
    installed(client)
    file = put(home / f".{client}/{'hooks' if client == 'codex' else 'settings'}.json", mine)
    with World(tmp_path / "it's a root") as world:
        for flags in (["--capture"], ["--no-capture"]):
            world.cli("connect", client, *flags)
        assert file.read_text().count(" context --hook") == (2 if client == "gemini" else 4)
        world.cli("connect", client, "--remove")
    assert json.loads(file.read_text()) == mine


def test_what_a_person_has_added_to_gitmems_own_hook_or_file_stays(world, home, installed):
    for client in ("claude", "gemini"):
        installed(client)
        world.cli("connect", client)
    settings = json.loads((file := home / ".claude/settings.json").read_text())
    [group] = settings["hooks"]["SessionStart"]
    group["matcher"], group["hooks"][0]["statusMessage"] = "startup", "Remembering"
    group["hooks"].append(hook("echo mine"))
    put(file, settings)
    policy = put(home / ".gemini/policies/gitmem.toml", "# mine\n")
    assert world.cli_json("connect", "claude", "--no-capture")["steps"][1:] == []
    assert json.loads(file.read_text()) == settings
    for flags in ([], ["--remove"]):
        assert "not as gitmem wrote it" in world.cli("connect", "gemini", *flags).stdout
    assert policy.read_text() == "# mine\n"


@pytest.mark.parametrize("mine", [["Bash(ls)"], ["mcp__gitmem__memory_search", "Bash(ls)"]])
def test_a_connection_from_before_there_was_a_record_is_taken_out(world, home, installed, mine):
    installed("claude")
    settings = put(home / ".claude/settings.json", {"permissions": {"allow": mine}})
    world.cli("connect", "claude")
    shutil.rmtree(home / ".config/gitmem/connected")
    world.cli("connect", "claude", "--remove")
    assert json.loads(settings.read_text()) == {"permissions": {"allow": mine}}


def test_trust_goes_with_the_hooks_where_codexs_home_is_a_link(world, home, tmp_path, installed):
    installed("codex")
    real = tmp_path / "dotfiles"
    config = put(real / "config.toml", f'[hooks.state."{real}/hooks.json:session_start:0:0"]\ntrusted_hash = "x"\n')
    (home / "link").symlink_to(real)
    for flags in ([], ["--remove"]):
        world.cli("connect", "codex", *flags, CODEX_HOME=str(home / "link"))
    assert "trusted_hash" not in config.read_text()


@pytest.mark.parametrize("answer", ["y", "n"])
def test_at_a_terminal_the_person_is_asked_before_codex_trusts_the_hooks(world, installed, answer):
    installed("codex")
    asked = Terminal(world, "connect", "codex", "--no-capture").expect("Have Codex trust them?")
    assert ("have Codex trust these hooks" in asked.type(answer).finish()) == (answer == "y")
