"""The same stories through every interface, checked with the real git command."""

import subprocess

import pytest
from support.interfaces import OverCli, over_stdio
from support.serving import HttpServer, OverRest, over_http_mcp
from support.world import fake_token, refused

START = "# Memory\n\n## Ports\n\n- The database uses port 5432.\n\n## People\n\n- Deploys need two approvals.\n"


@pytest.fixture(params=["stdio", "cli", "http", "rest"])
def connect(request, world):
    if request.param in ("stdio", "cli"):
        return lambda client: (over_stdio if request.param == "stdio" else OverCli)(world, client)
    server = HttpServer(world)
    return lambda client: (over_http_mcp if request.param == "http" else OverRest)(server, server.token(client))


def test_a_note_becomes_trusted_only_through_review(world, connect):
    world.write("MEMORY.md", START)
    claude, codex, curator = map(connect, ("claude", "codex", "openclaw"))

    note = claude.add("The queue uses port 5672.", tags=["ops"])
    assert world.git("log", "-1", "--format=%H %an %(trailers:key=Client)", "ns/claude").split() == [
        note["commit"],
        "claude",
        "Client:",
        "claude",
    ]
    assert "> The queue uses port 5672." in world.git("show", f"ns/claude:{note['path']}")
    assert not (world.root / note["path"]).exists()

    hit = codex.search("which port does the queue use")[0]
    assert (hit["id"], hit["client"], hit["curated"]) == (note["id"], "claude", False)
    with refused("forbidden", "memory_propose_update"):
        codex.update("MEMORY.md", "- The queue uses port 5672.")

    proposed = codex.call(
        "memory_propose_update",
        target="MEMORY.md",
        heading="Ports",
        content="- The zebra queue uses port 5672.",
        rationale="Claude moved it.",
        sources=[note["id"]],
    )
    shown = subprocess.run(proposed["git"], shell=True, cwd="/", capture_output=True, text=True, check=True).stdout
    assert "+- The zebra queue uses port 5672." in shown
    assert "Claude moved it." in world.git("log", f"main..{proposed['ref']}")
    assert [(hit["curated"], hit["pending"]) for hit in codex.search("zebra")] == [(False, proposed["id"])]
    with refused("forbidden"):
        codex.accept(proposed["id"])

    seen = curator.proposal(proposed["id"])
    assert seen["mergeable"]
    assert seen["sources"][0]["text"] == "The queue uses port 5672."
    tip = world.git("rev-parse", proposed["ref"])
    merge = curator.accept(proposed["id"], comment="Checked.")["commit"]

    expected = START.replace("5432.\n", "5432.\n- The zebra queue uses port 5672.\n")
    assert world.read() == world.git("show", "main:MEMORY.md") == expected
    assert world.git("rev-parse", "main", "main^2") == f"{merge}\n{tip}"
    assert world.git("branch", "--list", "proposals/*") == ""
    assert codex.search("zebra")[0]["curated"]
    [decision] = codex.status()["decisions"]
    assert (decision["id"], decision["status"], decision["comment"]) == (proposed["id"], "accepted", "Checked.")
    with refused("conflict", "already accepted"):
        curator.review(proposed["id"], "reject")
    world.check_sound()


def test_a_conflict_changes_nothing_until_the_curator_rewords_it(world, connect):
    world.write("MEMORY.md", START)
    codex, curator = connect("codex"), connect("openclaw")
    first = codex.propose("port 6000", mode="replace", old="port 5432")
    second, third = codex.propose("- Dropped."), codex.propose("- Taken back.")
    curator.update("MEMORY.md", "port 7000", mode="replace", old="port 5432")

    with refused("conflict", "line 5", "7000", "6000"):
        curator.accept(first)
    assert world.read() == START.replace("5432", "7000")
    with refused("conflict", "mode"):
        curator.accept(first, content="port 6000 (it was 7000)")
    stored = curator.accept(first, content="port 6000 (it was 7000)", mode="replace", old="port 7000")["diff"]
    assert "+- The database uses port 6000 (it was 7000)." in stored
    assert world.read() == START.replace("5432", "6000 (it was 7000)")

    curator.review(second, "comment", comment="Why?")
    curator.review(second, "reject", comment="Not lasting.")
    codex.review(third, "withdraw")
    assert [each["text"] for each in codex.proposal(second)["comments"]] == ["Why?", "Not lasting."]
    assert [each["id"] for each in codex.proposals("withdrawn")] == [third]
    assert codex.proposals() == []
    assert len(world.git("ls-tree", "-r", "--name-only", "decisions").split()) == 3
    world.check_sound()


def test_a_draft_page_is_promoted(world, connect):
    claude, curator = connect("claude"), connect("openclaw")
    draft = claude.call("wiki_update", slug="Queue", content="It runs on two hosts.", claims=["It listens on 5672"])
    assert draft["path"] == "wiki/inbox/claude/queue.md"
    curator.call("wiki_update", slug="queue", claims=[{"text": "It is RabbitMQ", "status": "contested"}])
    assert claude.call("wiki_get", slug="queue")["drafts"] == [draft["path"]]

    curator.accept(claude.propose(draft["path"], target="wiki/syntheses/queue.md", mode="promote"))

    page = claude.call("wiki_get", slug="queue")
    assert [claim["text"] for claim in page["claims"]] == ["It is RabbitMQ", "It listens on 5672"]
    assert page["content"] == world.read("wiki/syntheses/queue.md") == world.git("show", f"main:{page['path']}")
    assert "It runs on two hosts." in page["content"]
    assert "It is RabbitMQ [contested]" in claude.call("wiki_get", slug="index")["content"]


def test_a_client_keeps_its_own_notes(world, connect):
    claude, bot = connect("claude"), connect("external:bot")
    note = claude.add("- Lunch is at noon.\n- 午饭十二点", key="lunch")
    assert claude.add("- Lunch is at noon.\n- 午饭十二点", key="lunch") == note
    claude.update(note["id"], "one", mode="replace", old="noon")
    assert claude.text(note["id"]) == "- Lunch is at one.\n- 午饭十二点"

    own = bot.add("The bot's own lunch.")
    assert bot.paths() == [own["path"]]
    with refused("not_found"):
        bot.get(note["path"])
    with refused("secret", "Line 2"):
        bot.add(f"A key:\n{fake_token()}")

    claude.update(note["id"], mode="delete")
    assert claude.snippets("lunch") == ["The bot's own lunch."]
    assert "noon" in world.git("log", "-p", "ns/claude")
    assert fake_token().encode() not in world.all_objects()
