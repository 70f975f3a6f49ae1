import json

import pytest
from support.world import World, git, refused

from gitmem.rules.config import parse_config


@pytest.mark.parametrize(
    ("client", "path", "allowed"),
    [
        ("openclaw", "MEMORY.md", True),
        ("openclaw", "wiki/syntheses/a.md", True),
        ("openclaw", "memory/openclaw/a.md", True),
        ("openclaw", "memory/claude/a.md", False),
        ("claude", "memory/claude/a.md", True),
        ("claude", "wiki/inbox/claude/a.md", True),
        ("claude", "memory/claude2/a.md", False),
        ("claude", "memory/2027-01-02.md", False),
        ("claude", "wiki/inbox/codex/a.md", False),
        ("external:bot", "memory/external/bot/a.md", True),
        ("external:bot", "memory/external/other/a.md", False),
        ("external:bot", "MEMORY.md", False),
        ("owner", "memory/claude/private/a.md", True),
        ("owner", "memory/My Notes/a.md", True),
    ],
)
def test_who_may_write_what(world, client, path, allowed):
    if allowed:
        assert world[client].update(path, "Text")["path"] == path
        assert "Text" in world[client].text(path)
    else:
        with refused("forbidden"):
            world[client].update(path, "Text")


@pytest.mark.parametrize(
    ("path", "branch"),
    [
        ("wiki/syntheses/deep/a.md", "main"),
        ("wiki/inbox/codex/a.md", "ns/codex"),
        ("memory/external/bot/a.md", "ns/external/bot"),
        ("memory/Claude/Private/a.md", "private/claude"),
        ("memory/stranger/a.md", "ns/workspace"),
        ("memory/dreaming/a.md", "ns/workspace"),
        ("wiki/entities/a.md", "ns/workspace"),
    ],
)
def test_each_path_has_its_branch(world, path, branch):
    assert world["owner"].update(path, "Text")["commit"] == world.git("rev-parse", branch).strip()


def test_a_file_stays_on_the_branch_that_first_held_it(world):
    world["owner"].update("memory/gemini/old.md", "Old")
    world.configure(allowedClients=["gemini"])
    assert world["gemini"].update("memory/gemini/old.md", "More")["commit"] in world.git("rev-parse", "ns/workspace")
    assert world["gemini"].update("memory/gemini/new.md", "New")["commit"] in world.git("rev-parse", "ns/gemini")


@pytest.mark.parametrize(
    "target", ["memory.md", "./MEMORY.md", "{root}/MEMORY.md", "wiki//syntheses/a.md", "WIKI/Syntheses/a.md"]
)
def test_other_spellings_of_a_protected_path_are_guarded_as_it_is(world, target):
    target = target.format(root=world.root)
    with refused("forbidden", "trusted memory"):
        world["claude"].update(target, "- Slipped in.")
    assert world["openclaw"].update(target, "- Fine.")["path"] in ("MEMORY.md", "wiki/syntheses/a.md")


@pytest.mark.parametrize(
    "target",
    [
        "memory/claude/../../MEMORY.md",
        "/etc/a.md",
        "AGENTS.md",
        "memory/claude/.git/a.md",
        "memory/claude/a.sh",
        "memory\\claude\\a.md",
        "memory/claude/a\n.md",
        "memory/claude/\u200c.git/a.md",
        f"memory/claude/{'a' * 300}.md",
    ],
)
def test_unsafe_paths_are_refused(world, target):
    with refused("invalid"):
        world["owner"].update(target, "Text")


def test_paths_are_compared_as_a_macs_disk_compares_them(world):
    world["claude"].update("memory/claude/Café.md", "One")
    assert world["claude"].update("memory/claude/CAFE\u0301.md", "Two")["path"] == "memory/claude/Café.md"
    with refused("invalid", "both a file and a folder"):
        world["claude"].update("memory/claude/Café.md/inner.md", "Three")


def test_an_external_client_reads_main_and_its_own(world):
    world["openclaw"].update("MEMORY.md", "- Walrus on main.")
    note = world["claude"].add("Walrus by claude.")
    world["external:other"].add("Walrus by another.")
    theirs = world["claude"].propose("- Walrus proposed.")
    bot = world["external:bot"]
    bot.add("Walrus by the bot.")
    assert {hit["client"] for hit in bot.search("walrus")} == {"main", "external:bot"}
    assert (bot.proposals(), bot.status()["openProposals"]) == ([], 0)
    for attempt in (lambda: bot.get(note["id"]), lambda: bot.proposal(theirs), lambda: bot.review(theirs, "withdraw")):
        with refused("not_found"):
            attempt()


def test_a_caller_that_only_names_itself_gets_no_powers(world):
    world.configure(namespaces={"codex": {"write": ["wiki/syntheses/"]}})
    world["claude"].add("Hidden", visibility="private")
    world["claude"].add("Shared")
    unpinned = world.fresh(None, pinned=False)
    assert unpinned.snippets() == unpinned.snippets(client_id="claude") == ["Shared"]
    assert unpinned.call("memory_append", content="Mine", client_id="Codex")["path"].startswith("memory/codex/")
    assert unpinned.call("wiki_update", slug="a", content="x", client_id="codex")["path"] == "wiki/inbox/codex/a.md"
    for tool, arguments in [
        ("memory_append", {"content": "x"}),
        ("memory_append", {"content": "x", "client_id": "owner"}),
        ("memory_append", {"content": "x", "client_id": "claude", "metadata": {"visibility": "private"}}),
        ("memory_update", {"target": "MEMORY.md", "content": "x", "client_id": "openclaw"}),
        ("memory_review", {"id": world["claude"].propose("- x"), "action": "accept", "client_id": "openclaw"}),
    ]:
        with refused("forbidden"):
            unpinned.call(tool, **arguments)


def test_config_grants(world):
    world.configure(
        namespaces={
            "codex": {"write": ["wiki/syntheses", "memory/claude/"]},
            "external": {"write": ["memory/external/mine/"], "read": ["memory/external/"], "prefix": "external"},
            "external:reader": {"read": ["memory/claude/"]},
        }
    )
    world["claude"].add("Otter shared")
    world["claude"].add("Otter hidden", visibility="private")
    world["external:mine"].add("Otter mine")
    assert world["codex"].call("wiki_update", slug="a", content="x")["path"] == "wiki/syntheses/a.md"
    assert world["external:reader"].snippets("otter") == ["Otter shared"]
    assert world["external:bot"].snippets("otter") == []
    for client, path in [
        ("codex", "MEMORY.md"),
        ("codex", "memory/claude/private/a.md"),
        ("external:bot", "memory/external/mine/a.md"),
    ]:
        with refused("forbidden"):
            world[client].update(path, "x")


def test_the_curator_does_not_propose_but_the_owner_may(world):
    with refused("forbidden", "memory_update"):
        world["openclaw"].propose("- x")
    assert world["owner"].accept(world["owner"].propose("- x"))["status"] == "accepted"


@pytest.mark.parametrize("client", ["stranger", "disk", "workspace", "external", "external:", "external:a/b", "../x"])
def test_unknown_clients_are_not_let_in(world, client):
    with refused("forbidden", "allowedClients"):
        world[client].status()
    assert not world.root.exists()


@pytest.mark.parametrize("client", ["claude", "openclaw", "external:bot", None])
def test_an_empty_allow_list_lets_no_client_in(world, client):
    world.configure(timezone="UTC", allowedClients=[])
    with refused("forbidden", f"{world.places.config}, line 3"):
        world.fresh(client).search("x")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"curators": ["openclaw"]\n"mirror": []}', "line 3"),
        ('{\n"allowedClients": "claude"}', "line 2"),
        ('{\n\n"allowed_clients": ["codex"]}', "did you mean 'allowedClients'"),
        ('{"ALLOWEDCLIENTS": ["codex"]}', "did you mean 'allowedClients'"),
        ('{"timezone": "Mars/Olympus"}', "time zone"),
        ('{"mirror": [], "mirror": []}', "twice"),
        ("", "line 1"),
    ],
)
def test_unreadable_config_lets_nobody_in_even_under_a_running_server(world, text, cause):
    world["claude"].add("Before")
    world.places.config.write_text(text)
    for client in ("claude", "owner"):
        with refused("unavailable", str(world.places.config), cause):
            world[client].search("before")


def test_config_with_a_bom_and_crlf_is_read(world):
    world.write(".gitmem/repo/config.json", '\ufeff{\r\n"allowedClients": ["Gemini"]\r\n}\r\n')
    assert world["gemini"].status()["client"] == "gemini"


def test_a_named_config_that_is_missing_fails_closed(tmp_path):
    with (
        World(tmp_path / "root", MCP_MEMORY_CONFIG=tmp_path / "gone.json") as world,
        refused("unavailable", "gone.json"),
    ):
        world["claude"].status()


def test_where_the_store_goes(tmp_path):
    theirs = tmp_path / "theirs"
    theirs.mkdir()
    git(theirs, "init", "-q")
    (tmp_path / "own.json").write_text(json.dumps({"allowedClients": ["gemini"]}))
    for named, store in [(theirs, theirs / ".gitmem/repo"), (tmp_path / "new", tmp_path / "new")]:
        with World(tmp_path / "root", MCP_MEMORY_GIT_REPO=named, MCP_MEMORY_CONFIG=tmp_path / "own.json") as world:
            commit = world["gemini"].add("A note")["commit"]
            assert world.store == store
            assert git(store, "rev-parse", "ns/gemini").strip() == commit
    assert git(theirs, "status", "--porcelain") == git(theirs, "for-each-ref") == ""
    assert (theirs / ".gitmem").stat().st_mode & 0o777 == 0o700


def test_an_unused_key_is_no_slip_and_an_empty_grant_is_none():
    assert list(parse_config(b'{"allowedUsers": []}', "f").unknown) == ["allowedUsers"]
    assert parse_config(b'{"namespaces": {"codex": {"write": []}}}', "f") == parse_config(
        b'{"namespaces": {"codex": {}}}', "f"
    )


def test_naming_the_curator_makes_no_curator(world):
    proposal, unpinned = world["codex"].propose("- A fact."), world.fresh(None, pinned=False)
    assert not unpinned.call("memory_status", client_id="openclaw")["curator"]
    for action in ("accept", "reject"):
        with refused("forbidden", "Only a curator"):
            unpinned.review(proposal, action, client_id="openclaw")
    assert world["owner"].proposal(proposal)["status"] == "open"
