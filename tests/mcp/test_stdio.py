import json
import subprocess

import pytest
from support.interfaces import over_stdio, piped, request, result_of
from support.world import GITMEM, fake_token, git, refused

from gitmem import operations


def test_the_old_smoke_test_gets_a_result(world):
    line = '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}'
    command = f"echo '{line}' | {GITMEM.replace('bin/gitmem', 'bin/mcp-memory')}"
    done = subprocess.run(command, shell=True, capture_output=True, env=world.environment("codex"), check=True)
    assert json.loads(done.stdout)["result"]["serverInfo"]["name"] == "gitmem"


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025"), ("auto", "2026")])
def test_both_openings_list_the_tools(world, mode, version):
    agent = over_stdio(world, "codex", mode)
    assert agent.client.protocol_version.startswith(version)
    assert [tool.name for tool in agent.tools()] == [name for name in operations.NAMES if name != "memory_tidy"]
    assert agent.add("Hello")["path"].startswith("memory/codex/")


def test_the_tool_list_is_small_and_flat_and_spares_codex_its_prompts(world):
    replies, _ = piped(world, None, [{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}])
    listed = replies[1]["result"]
    assert len(json.dumps(listed).encode()) <= 12_000
    assert "$ref" not in json.dumps(listed)
    assert len(replies["open"]["result"]["instructions"].encode()) < 2048
    asks = [tool["name"] for tool in listed["tools"] if tool["annotations"].get("destructiveHint")]
    assert set(asks) <= {"memory_update", "memory_review", "memory_revert"}
    for tool in listed["tools"]:
        assert tool["annotations"]["openWorldHint"] is False
        assert tool["annotations"].get("readOnlyHint") or "destructiveHint" in tool["annotations"]
        assert "client_id" in tool["inputSchema"]["properties"]


def test_a_curator_is_offered_tidying_too_and_a_model_sees_when_to_use_each_key(world):
    replies, _ = piped(world, "openclaw", [{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}])
    listed = {tool["name"]: tool for tool in replies[1]["result"]["tools"]}
    assert list(listed) == list(operations.NAMES)
    assert len(json.dumps(replies[1]["result"]).encode()) <= 14_000
    keys = listed["memory_append"]["inputSchema"]["properties"]["metadata"]["properties"]
    assert [key for key in keys if keys[key]["description"]] == ["project", "supersedes", "expires", "handoff"]


def test_twenty_appends_at_once_are_all_answered_before_the_end_of_input(world):
    replies, _ = piped(world, "claude", [request(n, "memory_append", content=f"note {n}") for n in range(20)])
    assert len({result_of(replies[n])["id"] for n in range(20)}) == 20
    assert sorted(world["claude"].snippets(maxResults=50)) == sorted(f"note {n}" for n in range(20))


def test_text_is_exact_under_the_c_locale_and_bad_text_does_not_end_the_server(world):
    lines = [
        request(1, "memory_append", content="lone \ud800"),
        request(2, "memory_append", content="nul \0"),
        json.dumps(request(3, "memory_append", content="BYTE")).encode().replace(b"BYTE", b"\xff"),
        b"not json",
        request(4, "memory_append", content="Đặng 🙂"),
        request(5, "memory_search", query="dang"),
    ]
    replies, _ = piped(world, "claude", lines, LANG="C", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert [result_of(replies[n])["error"]["code"] for n in (1, 2, 3)] == ["invalid"] * 3
    assert "Đặng 🙂" in replies[5]["result"]["content"][0]["text"]
    assert world["claude"].snippets() == ["Đặng 🙂"]


def test_a_request_over_the_limit_is_refused_and_the_next_is_served(world):
    lines = [request(1, "memory_append", content="x" * (49 << 20)), request(2, "memory_status")]
    replies, _ = piped(world, "claude", lines)
    assert "48 MiB" in result_of(replies[1])["error"]["message"]
    assert result_of(replies[2])["client"] == "claude"


def test_no_reply_or_log_repeats_a_secret(world):
    token = fake_token()
    lines = [
        request(1, "memory_append", content={"nested": token}),
        request(2, "memory_get", path=f"memory/{token}.md"),
        request(3, "memory_search", since=token, **{token: 1}),
        request(4, token),
        {"jsonrpc": "2.0", "id": 5, "method": "tools/call", "params": {"name": [token]}},
        request(6, "memory_search", since=f"some time around the day of {token}"),
    ]
    replies, log = piped(world, "claude", lines)
    assert len(replies) == 7
    assert token[:24] not in json.dumps(replies) + log


def test_arguments_as_models_send_them(world):
    agent = over_stdio(world, " Claude ")
    agent.call("memory_append", content="One", metadata='{"tags":["a"]}', key=None, client_id="openclaw")
    [hit] = agent.search(tag="a", maxResults="5")
    assert hit["client"] == "claude"
    assert agent.propose("- A fact.", heading=None, sources=json.dumps([hit["id"]]))
    with refused("invalid", "`visibility` is unknown", "metadata"):
        agent.call("memory_append", content="Two", visibility="private")


def test_the_users_git_settings_and_repository_are_left_out_of_it(world, tmp_path):
    world.write("MEMORY.md", "# Memory\r\n")
    git(world.root, "init", "-q")
    before = {path: path.read_bytes() for path in (world.root / ".git").rglob("*") if path.is_file()}
    (tmp_path / "home/.gitconfig").write_text(
        "[commit]\ngpgsign = true\n[core]\nautocrlf = true\nhooksPath = /nowhere\n[gpg]\nprogram = false\n"
        "[init]\ndefaultBranch = trunk\ndefaultObjectFormat = sha256\ndefaultRefFormat = reftable\n"
    )
    agent = over_stdio(world, "owner", GIT_DIR=str(world.root / ".git"), GIT_INDEX_FILE="/nowhere")
    assert agent.add("A note", key="k") == agent.add("A note", key="k")
    agent.accept(agent.propose("- A fact."))

    assert world.read() == world.git("cat-file", "blob", "main:MEMORY.md") == "# Memory\r\n\r\n- A fact.\r\n"
    assert before == {path: path.read_bytes() for path in (world.root / ".git").rglob("*") if path.is_file()}
    assert git(world.root, "status", "--porcelain") == "?? MEMORY.md\n"
