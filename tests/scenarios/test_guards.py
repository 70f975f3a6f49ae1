"""Who counts as the owner, which store a command uses, and guards that must fail closed."""

import fcntl
import json
import os
import re
import shutil
import subprocess

import pytest
from support.interfaces import Terminal, over_stdio
from support.serving import HttpServer, OverRest
from support.world import GITMEM, fake_token, refused

from gitmem.base import locks
from gitmem.base.errors import Busy, Forbidden
from gitmem.rules import config_editing
from gitmem.rules.access import Caller
from gitmem.rules.branches import MAIN
from gitmem.store.message import Message
from gitmem.store.trees import blob_id
from gitmem.store.writing import Change


@pytest.mark.parametrize(
    "variable",
    ["CODEX_THREAD_ID", "CLAUDECODE", "AI_AGENT", "OPENCLAW_SHELL", "GEMINI_CLI", "CURSOR_AGENT", "CODEX_SANDBOX"],
)
def test_a_terminal_that_an_agent_started_is_not_the_owners(world, variable):
    world["owner"].add("Heron", visibility="private")
    assert "Nothing found" in Terminal(world, "search", "heron", **{variable: "1"}).finish()
    assert "--as" not in Terminal(world, "update", "MEMORY.md", "- x", **{variable: "1"}).finish(1)


def test_a_variable_that_people_set_does_not_count(world):
    world["owner"].add("Heron", visibility="private")
    assert "Heron" in Terminal(world, "search", "heron", CODEX_HOME="/nowhere").finish()


def test_a_claimed_name_writes_no_file_that_is_mirrored(world):
    note, unpinned = world["openclaw"].add("Real"), world.fresh(None, pinned=False)
    for tool, arguments in [
        ("memory_append", {"content": "x"}),
        ("memory_update", {"target": note["id"], "content": "x"}),
        ("wiki_update", {"slug": "a", "content": "x"}),
        ("memory_revert", {"commit": note["commit"]}),
    ]:
        with refused("forbidden", "pinned"):
            unpinned.call(tool, client_id="openclaw", **arguments)


def test_the_write_path_checks_rights_whatever_its_caller_forgot(world):
    def write(session):
        session.commit(MAIN, lambda _: Change({"MEMORY.md": b"- x\n"}, Message("Sneak")))

    with pytest.raises(Forbidden):
        world.memory().call(Caller("codex", pinned=True), write, create=True)


def test_doctor_and_init_name_a_private_file_only_to_one_who_may_read_it(world):
    world.write("memory/claude/private/divorce.md", fake_token())
    for command in ("init", "doctor"):
        for who in ("external:bot", "codex", None, "owner"):
            done = world.cli(command, who=who, code=None)
            assert ("divorce" in done.stdout + done.stderr) == (who == "owner")


def test_the_start_hook_holds_nothing_private(world):
    world["claude"].add("Shared heron")
    world["claude"].add("Hidden egret", visibility="private", pinned=True)
    told = world.cli("context", "--hook", who="claude").stdout
    assert ("heron" in told, "egret" in told) == (True, False)


def unrooted(world, folder, *arguments):
    variables = world.environment(MCP_MEMORY_ROOT="")
    command = [GITMEM, "--as", "owner", "--json", *map(str, arguments)]
    return json.loads(subprocess.run(command, cwd=folder, env=variables, capture_output=True).stdout)


@pytest.mark.parametrize("first", ["init", "add"])
def test_a_folder_with_a_memory_file_gets_no_second_store(world, tmp_path, first):
    folder = tmp_path / "their-memory"
    folder.mkdir()
    (folder / "MEMORY.md").write_text("- Theirs\n")
    unrooted(world, tmp_path, first, *([world.root] if first == "init" else ["Zero"]))
    unrooted(world, folder, "add", "One")
    assert unrooted(world, folder, "import", ".")["imported"] == 1
    assert not (folder / ".gitmem").exists()
    assert {hit["snippet"] for hit in unrooted(world, tmp_path, "search")["results"]} >= {"One", "- Theirs"}


def test_a_first_store_beside_a_memory_file_is_used_from_everywhere(world, tmp_path):
    world.write("MEMORY.md", "- Mine\n")
    unrooted(world, world.root, "add", "One")
    assert unrooted(world, tmp_path, "status")["root"] == str(world.root)


def test_a_second_store_becomes_the_default_only_when_asked(world, tmp_path):
    other = tmp_path / "for a friend"
    world.cli("init")
    assert f"gitmem init --default '{other}'" in world.cli("init", other).stdout
    world.cli("connect", "external:bot", "--root", other)
    assert "no gitmem store" in world.cli("add", "A slip", "--root", tmp_path / "typo", code=1).stderr
    world.cli("init", "--default", other, who="codex", code=1)
    assert unrooted(world, tmp_path, "status")["root"] == str(world.root)
    world.cli("init", "--default", other)
    assert unrooted(world, tmp_path, "status")["root"] == str(other)


def test_a_store_that_has_moved_is_not_made_again_in_its_old_place(world, tmp_path):
    server = HttpServer(world)
    agents = [over_stdio(world, "claude"), OverRest(server, server.token("claude"))]
    agents[0].add("Before")
    world.root.rename(tmp_path / "moved")
    with refused("unavailable", "not there now"):
        agents[0].add("Lost")
    assert "error" in agents[1].send("memory_append", {"content": "Lost"})
    assert not world.root.exists()
    (tmp_path / "moved").rename(world.root)
    assert [agent.snippets() for agent in agents] == [["Before"]] * 2


def test_nor_by_a_new_process_if_init_has_saved_it(world, tmp_path):
    world.cli("init", tmp_path / "first")
    world.cli("init")
    world.root.rename(tmp_path / "moved")
    assert world.cli_json("add", "Lost", code=1)["error"]["code"] == "unavailable"
    world.cli("init", who="codex", code=1)
    assert not world.root.exists()
    world.cli("init")


@pytest.mark.parametrize(
    ("front", "private"),
    [
        *(
            (f"---\n{line}\n---", True)
            for line in ("private: 1", "Private: on", "private: 'Y'", "visibility: [private]")
        ),
        ("---\nvisibility:\n  - Private\n---", True),
        ("---\nvisibility: secret\n---", True),
        ("---\nmetadata:\n  private: true\n---", True),
        ("+++\nprivate = true\n+++", True),
        *(
            (front, True)
            for front in ("private:: true", '{"private": true}', "---\nprivate: true", "---\ntags: [private]\n---")
        ),
        ("Private: the subnet that has no gateway.", False),
        ("\ufeff+++\r\n[extra]\r\nprivate = true\r\n+++", True),
        *((f"---\n{line}\n---", False) for line in ("private: no", "private: 0", "private:", "visibility: Public")),
        ("+++\nprivate = false\n+++", False),
    ],
)
def test_an_imported_file_is_shared_only_if_it_plainly_may_be(world, tmp_path, front, private):
    (tmp_path / "a.md").write_bytes(f"{front}\nHeron\n".encode())
    world.cli("import", tmp_path / "a.md")
    assert (len(world["owner"].search("heron")), len(world["claude"].search("heron"))) == (1, int(not private))


def test_a_file_that_was_marked_private_since_its_import_is_pointed_out(world, tmp_path):
    for front, code in (("", 0), ("---\nprivate: true\n---\n", 1)):
        (tmp_path / "a.md").write_text(f"{front}Heron\n")
        done = world.cli("import", tmp_path / "a.md", code=code)
    assert "imported earlier as the shared entry" in done.stderr


def test_an_imported_reply_to_a_private_note_is_private(world):
    stored = world["owner"].add("Hidden", visibility="private")["id"]
    lines = [
        {"content": "Reply to a reply", "metadata": {"replyTo": "early"}},
        {"content": "Reply before its note", "id": "early", "metadata": {"replyTo": "late"}},
        {"content": "Hidden too", "id": "late", "metadata": {"visibility": "private"}},
        {"content": "Reply to a stored note", "metadata": {"replyTo": stored}},
        {"content": "Shared on purpose", "metadata": {"replyTo": stored, "visibility": "shared"}},
        {"content": "Reply to nothing", "metadata": {"replyTo": "absent"}},
    ]
    assert world.cli_json("import", "-", stdin="\n".join(map(json.dumps, lines)))["imported"] == 6
    assert sorted(world["claude"].snippets()) == ["Reply to nothing", "Shared on purpose"]


@pytest.mark.parametrize(
    ("login", "is_secret"),
    [
        *(
            (f"admin:{word}@db.corp.net", True)
            for word in ("%40dm1nPassw0rd9", "$uperS3cret", "(h4nd)le", "{x9Lq", "admin")
        ),
        *(
            (f"app:{word}@db.corp.net", False)
            for word in ("$DB_PASS", "${pw}", "$password", "%PW%", "{{pw}}", "[password]")
        ),
        ("guest:guest@localhost:5672", False),
        ("postgres:postgres@db", False),
    ],
)
def test_a_password_in_a_url(world, login, is_secret):
    assert ("error" in world["claude"].send("memory_append", {"content": f"amqp://{login}/app"})) == is_secret


def test_a_large_binary_attachment_is_scanned(world, tmp_path):
    note, file = world["owner"].add("A dump"), tmp_path / "core.bin"
    file.write_bytes(bytes(range(256)) * 8192 + b"\xff" + fake_token().encode() + b"\xff")
    assert "looks like a secret" in world.cli("attach", note["id"], file, code=1).stderr


def test_a_lock_that_cannot_be_had_stops_the_change(world, monkeypatch):
    world["owner"].status()
    monkeypatch.setattr(config_editing, "_LOCK_WAIT", 0.05)
    with locks.locked(world.store / "config.lock", 0, "Unused"), pytest.raises(Busy):
        config_editing.change_setting(world.places, "autoSync", lambda _: False)
    assert not world.places.config.exists()


def test_records_keep_what_a_later_version_added(world, tmp_path):
    proposal = world["codex"].propose("- A fact.")
    world["openclaw"].review(proposal, "reject")
    clone = tmp_path / "clone"
    world.git("clone", "-q", "-b", "decisions", ".", str(clone))
    [record] = clone.glob("*/*.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"later": [1]}))
    world.git("-C", str(clone), "commit", "-qam", "A later version")
    world.git("-C", str(clone), "push", "-q")
    assert world["codex"].proposal(proposal)["status"] == "rejected"

    note = world["openclaw"].add("One")
    world.write(note["path"], world.read(note["path"]).replace('{"id"', '{"later":[1],"id"'))
    world["openclaw"].update(note["id"], "Two", mode="rewrite")
    assert '"later":[1]' in world.read(note["path"])


@pytest.mark.parametrize("left", [0, 10])
def test_a_write_does_not_reuse_a_damaged_object(world, left):
    world["owner"].update("memory/a.md", "Text")
    blob = blob_id(b"Text\n")
    file = world.store / ".git/objects" / blob[:2] / blob[2:]
    file.chmod(0o644)
    os.truncate(file, left)
    world.fresh("claude").update("memory/claude/b.md", "Text")
    assert world.git("show", "ns/claude:memory/claude/b.md") == "Text\n"


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace, which only Linux has")
def test_a_write_is_on_the_disk_before_it_is_acknowledged(world, tmp_path):
    world["claude"].add("First")
    trace = tmp_path / "trace"
    command = ["strace", "-y", "-o", trace, "-e", "trace=/^(fsync|rename.*|write)$", GITMEM, "add", "Second"]
    subprocess.run(command, env=world.environment("claude"), check=True, capture_output=True)
    steps = {
        "object": r"fsync.*/objects/tmp_",
        "name": r"rename.*/objects/tmp_.* = 0",
        "lock": r"fsync.*/gitmem/refs/",
        "move": r"rename.*/claude\.lock",
        "folder": r"fsync.*/refs/heads/ns>",
        "reply": r"write\(1<.*Saved",
    }
    lines = trace.read_text().splitlines()
    seen = [step for line in lines for step, pattern in steps.items() if re.match(pattern, line)]
    # A blob, three trees and a commit.
    assert seen == ["object"] * 5 + ["name"] * 5 + ["lock", "move", "folder", "reply"]


def test_macos_gets_its_full_sync(world, monkeypatch):
    world["claude"].add("First")
    asked = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda descriptor, command: asked.append(command))
    world["claude"].add("Second")
    assert asked == [51, 51]


def test_an_expiry_past_the_calendar_is_refused(world):
    assert "year 9999" in world.cli("token", "create", "claude", "--expires", "9999y", code=1).stderr
