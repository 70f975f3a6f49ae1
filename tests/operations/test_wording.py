"""A curator's wording is an ordinary edit, and the record shows what was stored."""

import random
import re

import pytest
from support.interfaces import OverCli, Terminal, over_stdio
from support.world import refused

from gitmem.markdown.patch import apply_patch

START = "# Memory\n\n## Ports\n\n- web 8000\n- The queue is on host a, port 5670.\n"


@pytest.fixture
def codex(world):
    world.write("MEMORY.md", START)
    return world["codex"]


@pytest.fixture
def curator(world, codex):
    return world["openclaw"]


def after_a_rival_and_two_appends(codex, curator, rival_old):
    first = codex.propose("CHANGED", mode="replace", old=rival_old)
    second = codex.propose("port 5671", mode="replace", old="port 5670")
    for proposal in (first, codex.propose("- one"), codex.propose("- two")):
        curator.accept(proposal)
    return second


def test_a_replacement_that_still_applies_changes_one_line(world, codex, curator):
    proposal = after_a_rival_and_two_appends(codex, curator, "host a")
    shown = world.cli("accept", proposal, "--content", "port 5672").stdout
    assert world.read() == START.replace("host a", "CHANGED").replace("5670", "5672") + "- one\n- two\n"
    assert re.findall(r"(?m)^[-+]- .*", shown) == [
        "-- The queue is on CHANGED, port 5670.",
        "+- The queue is on CHANGED, port 5672.",
    ]


def test_a_replacement_that_no_longer_applies_needs_its_mode(world, codex, curator):
    proposal = after_a_rival_and_two_appends(codex, curator, "port 5670")
    before = world.read()
    assert "`mode`" in world.cli("accept", proposal, "--content", "port 5672", code=1).stderr
    assert world.read() == before
    world.cli("accept", proposal, "--mode", "replace", "--old", "CHANGED", "--content", "port 5672")
    assert world.read() == before.replace("CHANGED", "port 5672")


def test_the_editor_keeps_lines_that_were_added_beside_a_conflict(world, codex, curator, tmp_path):
    after_a_rival_and_two_appends(codex, curator, "port 5670")
    terminal = Terminal(world, "review", EDITOR="sed -i.bak s/5671/5672/", TMPDIR=str(tmp_path))
    terminal.expect("Conflict").expect("[a,r,e,m,c,s,q,?]").type("e").finish()
    assert world.read() == START.replace("5670", "5672") + "- one\n- two\n"


def test_todays_whole_file_is_stored_as_it_was_sent(world, codex):
    curator = over_stdio(world, "openclaw")
    proposal = codex.propose(START + "- port is 5670\n", mode="rewrite", base=codex.get("MEMORY.md")["commit"])
    base = curator.update("MEMORY.md", "- port is 5671")["commit"]
    corrected = START + "- port is 5672\n"
    with refused("invalid", "`mode`"):
        curator.accept(proposal, content=corrected)
    with refused("invalid", "`base`"):
        curator.accept(proposal, content=corrected, mode="rewrite")
    curator.accept(proposal, content=corrected, mode="rewrite", base=base)
    assert world.read() == corrected


def test_an_append_is_accepted_in_place_of_the_line_that_it_contradicts(world, codex, curator):
    proposal = codex.propose("- web 9000", heading="Ports")
    curator.accept(proposal, mode="replace", old="- web 8000", content="- web 9000")
    assert world.read() == START.replace("8000", "9000")
    assert curator.call("memory_history", path="MEMORY.md", line=5)["origin"]["proposal"] == proposal


def test_the_record_and_the_proposer_see_the_wording_that_was_stored(world, codex, curator):
    proposal, plain = codex.propose("- agent's words"), codex.propose("- untouched")
    stored = curator.accept(proposal, content="- curator's words")["diff"]
    curator.accept(plain)
    seen = OverCli(world, "codex").proposal(proposal)
    assert (seen["diff"], seen["reworded"], seen["undone"]) == (stored, True, False)
    assert "agent's words" not in stored
    assert "+- agent's words" in seen["proposedDiff"]
    assert {each["id"]: each["reworded"] for each in codex.status()["decisions"]} == {proposal: True, plain: False}
    for command in ("status", "context", f"proposals {proposal}"):
        assert world.cli(*command.split(), who="codex").stdout.count("with other wording") == 1


@pytest.mark.parametrize(
    "arguments",
    [
        {"action": "accept", "content": " "},
        {"action": "accept", "content": "- x", "heading": "Other"},
        {"action": "accept", "content": "- x", "old": "8000"},
        {"action": "accept", "content": "@@\n-- web 8000\n+- web 1"},
        {"action": "reject", "mode": "delete"},
        {"action": "comment", "comment": "Why?", "content": "- x"},
    ],
)
def test_a_wording_is_never_ignored_or_guessed_at(world, codex, curator, arguments):
    proposal = codex.propose("- New.")
    with refused("invalid"):
        curator.call("memory_review", id=proposal, **arguments)
    assert (world.read(), codex.proposal(proposal)["status"]) == (START, "open")


@pytest.mark.parametrize("seed", range(4))
def test_an_acceptance_changes_no_line_outside_the_diff_that_it_reports(world, codex, curator, seed):
    chance = random.Random(seed)
    waiting, accepted = [], 0
    for step in range(70):
        before, base = world.read(), curator.get("MEMORY.md")["commit"]
        old, new = chance.choice([line for line in before.split("\n") if line.startswith("- ")]), f"- fact {step}."
        own_edit = chance.choice(
            [
                {"mode": "append", "content": new, "heading": chance.choice(["Ports", "People"])},
                {"mode": "replace", "content": new, "old": old},
                {"mode": "rewrite", "content": before.replace(f"{old}\n", "") + f"{new}\n{old}\n", "base": base},
            ]
        )
        if len(waiting) < 4:
            waiting.append(codex.propose(**own_edit))
            continue
        proposal, wording = waiting.pop(chance.randrange(4)), chance.choice([{}, {"content": new}, own_edit])
        result = curator.send("memory_review", {"id": proposal, "action": "accept"} | wording)
        if "error" in result:
            assert world.read() == before
            continue
        accepted += 1
        assert world.read() == (apply_patch("MEMORY.md", before, result["diff"]) if result["diff"] else before)
        assert codex.proposal(proposal)["diff"] == result["diff"]
        if wording:
            assert new in world.read().split("\n")
            assert len(set(before.split("\n")) - set(world.read().split("\n"))) <= 1
    assert accepted > 10
