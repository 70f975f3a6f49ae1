"""What a curator is shown, and `gitmem review` at a real terminal."""

import re

import pytest
from support.interfaces import Terminal, over_stdio

START = "# Memory\n\n- The database listens on port 5432.\n- Deploys need two approvals.\n"
PROMPT = "[a,r,e,m,c,s,q,?]"


@pytest.fixture
def codex(world):
    world.write("MEMORY.md", START)
    return world["codex"]


def test_a_curator_sees_contradictions_deletions_and_invisible_characters(world, codex):
    other = world["claude"].propose("- The database listens on port 9000.")
    world["claude"].propose("- Lunch is at noon.")
    proposal = codex.propose(
        "- The database listens on port 8000.\u202e\U000e0041", mode="replace", old="- Deploys need two approvals."
    )
    seen = over_stdio(world, "openclaw").proposal(proposal)
    assert [(line["text"], line.get("line"), line.get("proposal")) for line in seen["similar"]] == [
        ("- The database listens on port 5432.", 3, None),
        ("- The database listens on port 9000.", None, other),
    ]
    assert seen["deletes"] == ["- Deploys need two approvals."]
    assert "8000.<U+202E><U+E0041>" in seen["diff"]
    assert any("invisible" in warning for warning in seen["warnings"])
    bot = world["external:bot"]
    assert [line["curated"] for line in bot.proposal(bot.propose("- The database listens on port 1."))["similar"]] == [
        True
    ]


def test_a_merge_past_openclaws_budget_merges_and_says_so(world):
    world.write("MEMORY.md", "- Twenty characters\n" * 999)
    proposed = world["codex"].call(
        "memory_propose_update", target="MEMORY.md", content="- And this takes it past the limit.", rationale="Why."
    )
    seen = world["openclaw"].proposal(proposed["id"])
    assert seen["memorySize"] == {"before": 19_980, "after": 20_016}
    for told in (proposed, seen, world["openclaw"].accept(proposed["id"]), world["claude"].status()):
        assert any("OpenClaw will cut" in warning for warning in told["warnings"])
    assert world.read().endswith("limit.\n")


def test_walking_the_queue(world, codex, tmp_path):
    note = world["claude"].add("Seen in the logs.")
    for content in ["- Accepted.", "- Rejected.", "- Draft wording.", "- Skipped."]:
        codex.propose(content, sources=[note["id"]])
    codex.propose("port 6543", mode="replace", old="port 5432")
    answers = {
        "Accepted": ["?", "a"],
        "Rejected": ["r", "Not lasting."],
        "Draft": ["e"],
        "Skipped": ["c", "Why?", "s"],
        "6543": ["e"],
    }
    order = [next(word for word in answers if word in codex.proposal(each["id"])["diff"]) for each in codex.proposals()]

    terminal = Terminal(world, "review", EDITOR="sed -i.bak -e s/Draft/Final/ -e s/6543/7654/", TMPDIR=str(tmp_path))
    for number, word in enumerate(order, 1):
        terminal.expect(f"{number} of 5").expect("Seen in the logs." if word != "6543" else "5432").expect(PROMPT)
        for answer in answers[word]:
            terminal.type(answer)
    screen = terminal.finish()

    assert re.search(r"\x1b\[32m\x1b\[7m6543", screen)
    assert "1 still open." in screen
    assert sorted(world.read().split("\n")) == sorted(
        (START.replace("5432", "7654") + "- Accepted.\n- Final wording.\n").split("\n")
    )
    assert "Not lasting." in [each["comment"] for each in codex.status()["decisions"]]
    assert codex.proposal(codex.proposals()[0]["id"])["comments"][0]["text"] == "Why?"


def test_a_conflict_is_settled_in_the_editor(world, codex, tmp_path):
    codex.propose("port 1", mode="replace", old="port 5432")
    world["openclaw"].update("MEMORY.md", "port 2", mode="replace", old="port 5432")
    terminal = Terminal(world, "review", EDITOR="sed -i.bak 's/port 1/ports 1 and 2/'", TMPDIR=str(tmp_path))
    terminal.expect("Conflict").expect(PROMPT).type("a").expect("error").expect(PROMPT).type("e").finish()
    assert world.read() == START.replace("port 5432", "ports 1 and 2")


def test_control_characters_never_reach_the_terminal(world, codex):
    evil = "a\x1b]0;title\x07\x1b[2J\x9b2J\rb\u202e"
    note = codex.add(evil, author=evil, tags=[evil])
    codex.call("wiki_update", slug="page", title=evil, content=evil, claims=[evil])
    accepted, waiting = (codex.propose(f"- {n}{evil}", rationale=evil, sources=[note["id"]]) for n in range(2))
    codex.review(waiting, "comment", comment=evil)
    world["openclaw"].accept(accepted, comment=evil)
    commands = [
        "search",
        "search --json",
        f"get {note['id']}",
        "get MEMORY.md",
        "wiki get page",
        "wiki get",
        "proposals",
        f"proposals {waiting}",
        "history",
        "why MEMORY.md:5",
        "status --as codex",
        "export",
        "revert --client codex --since 1d --json",
        "git --no-pager log --all",
    ]
    for command in commands:
        screen = Terminal(world, *command.split(), NO_COLOR="1").finish().replace("\r\n", "\n")
        screen = re.sub(r"\x1b\[[\d;]*m", "", screen) if command.startswith("git") else screen
        assert screen
        assert not re.search("[\x1b\x07\x9b\r\u202e]", screen), command
