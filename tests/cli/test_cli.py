import json
import os
import subprocess
from pathlib import Path

from support.interfaces import Terminal
from support.world import GITMEM, World, fake_token


def test_the_demo(world):
    shown = world.cli("demo", who=None).stdout
    for part in ("forbidden: MEMORY.md", "+- The staging queue", "|\\", "openclaw Accept", "gitmem init"):
        assert part in shown
    for project, command in (("acme/billing-api", "make test"), ("acme/storefront", "pnpm vitest")):
        assert command in shown.partition(f'"How do I run the tests?" in {project}.')[2].split("\n")[1]


def test_a_command_that_only_reads_makes_no_store(world):
    for command in (["search", "x"], ["status"], ["list"], ["export"], ["git", "log"], ["proposals"]):
        assert "gitmem init" in world.cli(*command, code=1).stderr
    assert not world.root.exists()


def test_commands_leave_no_database_log_for_the_next_one_to_replay(world):
    for command in (["add", "A note."], ["search", "note"], ["add", "Another."], ["context", "--hook"]):
        world.cli(*command)
        assert not list(world.store.rglob("*-wal")), command
    assert list(world.store.rglob("index.db"))


def test_nor_does_a_server_that_ends(world):
    world.cli("add", "A note.")
    calls = [("initialize", {}), ("tools/call", {"name": "memory_search", "arguments": {"query": "note"}})]
    lines = (json.dumps({"jsonrpc": "2.0", "id": n, "method": name, "params": p}) for n, (name, p) in enumerate(calls))
    assert "A note." in world.cli("serve", stdin="\n".join(lines)).stdout
    assert not list(world.store.rglob("*-wal"))


def test_init_adopts_a_folder_and_makes_it_the_default(world, tmp_path):
    world.write("MEMORY.md", "- A fact.\n")
    assert world.cli_json("init", who=None)["files"] == 1
    assert world.cli("get", "MEMORY.md", MCP_MEMORY_ROOT="").stdout == "- A fact.\n"
    assert world.cli_json("init", MCP_MEMORY_ROOT="~/tilde")["root"] == str(tmp_path / "home/tilde")


def test_only_a_terminal_or_the_flag_makes_the_owner(world):
    proposal = world["codex"].propose("- A fact.")
    for variables in ({}, {"MCP_MEMORY_CLIENT_ID": "codex"}, {"MCP_MEMORY_CLIENT_ID": "owner"}):
        refusal = world.cli("accept", proposal, who=None, code=1, **variables).stderr
        assert "hint:" in refusal
        assert "--as" not in refusal
    world.cli("config", "curators", '["codex"]', who="codex", code=1)
    assert "Accepted" in Terminal(world, "accept", proposal).finish()


def test_colour_only_at_a_terminal_and_never_with_no_color(world):
    proposal = world["codex"].propose("- A fact.")
    assert "\x1b[32m" in Terminal(world, "proposals", proposal).finish()
    assert "Rationale" in Terminal(world, "proposals").finish()
    assert "\x1b" not in Terminal(world, "proposals", proposal, NO_COLOR="1").finish()
    assert "\x1b" not in Terminal(world, "proposals", NO_COLOR="1").finish()
    assert world.cli("proposals").stdout == f"{proposal}\tcodex\tMEMORY.md\topen\tIt is lasting.\t- A fact.\n"


def test_text_comes_from_arguments_files_and_pipes(world, tmp_path):
    (tmp_path / "note.md").write_bytes("\ufeffFrom a file\r\nin two lines\r\n".encode())
    world.cli("add", "- a list item", "-t", "one")
    world.cli("add", stdin="From a pipe\n")
    world.cli("add", "--file", tmp_path / "note.md")
    assert world["owner"].snippets() == ["From a file\nin two lines", "From a pipe", "- a list item"]
    assert "a list item" in world.cli("search", "-x", "item", "-n5").stdout
    assert "not UTF-8" in world.cli("add", stdin=b"caf\xe9", code=1).stderr
    assert "No such option" in world.cli("add", "x", "--privat", code=2).stderr


def test_get_prints_all_of_a_long_file_and_a_closed_pipe_is_no_error(world):
    text = "".join(f"line {n}\n" for n in range(30_000))
    world.write("MEMORY.md", text)
    world.cli("init")
    assert world.cli("get", "MEMORY.md").stdout == text
    assert world.cli("get", "MEMORY.md", "--from", 2, "--lines", 5000).stdout.split("\n")[-2] == "line 5000"
    done = subprocess.run(f"{GITMEM} get MEMORY.md | head -1", shell=True, capture_output=True, env=world.environment())
    assert (done.stdout, done.stderr) == (b"line 0\n", b"")


def test_git_runs_in_the_store(world):
    world["openclaw"].update("MEMORY.md", "- A fact.")
    done = world.cli(
        "git", "log", "--format=%an", "--", "MEMORY.md", "--root", world.root, "--as", "owner", GIT_DIR="/x"
    )
    assert done.stdout == "openclaw\n"
    world.cli("git", "no-such-command", code=1)


def test_config_is_checked_before_it_is_changed(world):
    world.cli("config", "namespaces.codex.write", '["wiki/syntheses/"]')
    world.cli("config", "timezone", "Asia/Shanghai")
    assert "time zone" in world.cli("config", "timezone", "Nowhere", code=1).stderr
    shown = world.cli_json("config")
    assert (shown["timezone"], shown["curators"]) == ("Asia/Shanghai", ["openclaw"])
    assert "wiki/syntheses/" in world["codex"].status()["namespaces"]


def test_completion_offers_commands_and_open_proposals(world):
    proposal = world["codex"].propose("- A fact.")
    assert "_GITMEM_COMPLETE" in world.cli("completion", "zsh").stdout
    for words, offered in (("gitmem acc", "accept"), (f"gitmem accept {proposal[:2]}", proposal)):
        variables = {"_GITMEM_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        assert offered in world.cli(who=None, **variables).stdout


LINES = [
    {"content": "Plain"},
    {"content": "Keyed\r\n", "client": "claude", "key": "k", "time": "2020-05-01T23:00:00-07:00", "metadata": {"a": 1}},
    {"content": "Hidden\u2028", "client": "codex", "id": "my-id", "metadata": {"visibility": "private"}},
]


def test_export_then_import_gives_the_same_entries_and_twice_adds_nothing(world, tmp_path):
    data = "\ufeff" + "\r\n\r\n".join(json.dumps(line, ensure_ascii=False) for line in LINES)
    assert world.cli_json("import", "-", stdin=data)["imported"] == 3
    tips = world.git("for-each-ref")
    assert world.cli_json("import", "-", stdin=data)["alreadyThere"] == 3
    assert world.git("for-each-ref") == tips
    exported = world.cli("export").stdout
    assert json.loads(exported.split("\n")[0]).items() >= LINES[1].items()
    assert "Hidden" not in world.cli("export", who="claude").stdout
    with World(tmp_path / "other") as other:
        other.cli("import", "-", stdin=exported)
        assert sorted(other.cli("export").stdout.split("\n")) == sorted(exported.split("\n"))


def test_an_import_takes_the_rest_and_names_what_it_skipped(world):
    bad = [
        "{oops",
        '{"content": 1, "time": "soon"}',
        json.dumps({"content": fake_token()}),
        '{"content": "x", "client": "codex"}',
    ]
    done = world.cli("import", "-", stdin="\n".join([*bad, '{"content": "Good"}']), who="claude", code=1)
    for number, cause in enumerate(["JSON", "ISO 8601", "secret", "may not write"], 1):
        assert cause in next(line for line in done.stderr.split("\n") if line.startswith(f"Skipped line {number}:"))
    assert fake_token() not in done.stderr
    assert world["claude"].snippets() == ["Good"]


def test_a_large_import_commits_in_batches_and_shows_progress(world):
    source = Path(os.environ["HOME"], "many.jsonl")
    source.write_text(
        "".join(
            json.dumps({"content": f"n{n}", "time": f"2020-{n % 12 + 1:02}-{n % 28 + 1:02}"}) + "\n"
            for n in range(6000)
        )
    )
    screen = Terminal(world, "import", str(source)).finish()
    assert "Importing" in screen
    assert "Imported 6,000 entries" in screen
    assert world.git("rev-list", "--count", "main..ns/owner") == "2\n"
    world.check_sound()
