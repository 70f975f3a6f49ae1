"""A move is no deletion: in the merge, in undo, and in where a line came from."""

import random
import shlex
from collections import Counter
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.interfaces import Terminal
from support.world import refused

from gitmem.base.times import utc_now
from gitmem.markdown.merge import merge_text

A, B = "## A\n\n- a1\n- a2\n- a3\n", "## B\n\n- b1\n- b2\n"
START, SWAPPED = f"{A}\n{B}", f"{B}\n{A}"


@pytest.fixture
def curator(world):
    world.write("MEMORY.md", START)
    return world["openclaw"]


def origin(world, text, path="MEMORY.md"):
    line = world.read(path).split("\n").index(text) + 1
    return world["owner"].call("memory_history", path=path, line=line)["origin"]


def remove(agent, line):
    return agent.update("MEMORY.md", "", mode="replace", old=line)


def rewrite(agent, text):
    return agent.update("MEMORY.md", text, mode="rewrite", base=agent.get("MEMORY.md")["commit"])


@pytest.mark.parametrize(
    ("old", "new"),
    [(f"- {name}\n", new) for name in ("a1", "a3", "b1", "b2") for new in ("", "- changed\n", f"- {name}\n- added\n")],
)
def test_a_change_follows_its_section(world, curator, old, new):
    proposal = world["codex"].propose(SWAPPED, mode="rewrite", base=curator.get("MEMORY.md")["commit"])
    rewrite(curator, START.replace(old, new))
    curator.accept(proposal)
    assert world.read() == SWAPPED.replace(old, new)


def test_an_added_line_stays_in_its_section_when_its_neighbour_leaves():
    moved = START.replace("- a3\n", "") + "- a3\n"
    assert merge_text(START, moved, START.replace("- a3\n", "- a3\n- a4\n")).ours == moved.replace("a2\n", "a2\n- a4\n")


def test_a_line_that_both_sides_moved_to_different_places_conflicts_and_is_not_doubled():
    without = START.replace("- a2\n", "")
    merged = merge_text(START, without + "- a2\n", without.replace("- b1", "- a2\n- b1") + "\nMore.\n")
    assert merged.clashes
    assert merged.ours.count("a2") == merged.theirs.count("a2") == 1


def test_two_files_with_no_base_and_one_line_in_two_places():
    assert Counter(merge_text(None, START, SWAPPED + "- more\n").ours.split()) == Counter((START + "- more").split())


def shaken(chance, lines, name):
    """The lines after a few moves of a line or a run, deletions, changes and additions. New lines are unique."""
    lines = list(lines)
    for step in range(chance.randint(1, 4)):
        at, action = chance.randrange(len(lines)), chance.choice(["move", "move", "drop", "change", "add"])
        if action == "move":
            run, lines[at : at + count] = lines[at : at + (count := chance.choice([1, 1, 2, 5]))], []
            lines[(to := chance.randint(0, len(lines))) : to] = run
        elif action == "add":
            lines.insert(at, f"- {name} {step}")
        elif lines[at].startswith("-"):
            lines[at : at + 1] = [f"- {name} {step}"] if action == "change" else []
    return lines


@given(st.integers(0, 2**32))
def test_a_merge_with_moves_never_revives_doubles_or_drops_a_line(seed):
    chance = random.Random(seed)
    for _ in range(10):
        base = [line for name in "ABC" for line in (f"## {name}", "", *(f"- {name}{n}" for n in range(3)), "")]
        ours, theirs = shaken(chance, base, "ours"), shaken(chance, base, "theirs")
        merged = merge_text(*("".join(f"{line}\n" for line in lines) for lines in (base, ours, theirs)))
        was, mine, other = (set(filter(None, lines)) for lines in (base, ours, theirs))
        first, second = (Counter(filter(None, text.split("\n"))) for text in (merged.ours, merged.theirs))
        for own, result in ((mine, first), (other, second)):
            assert max(result.values()) == 1
            assert not result.keys() & (was - own)
            assert result.keys() >= (own - was) | (mine & other)
        if not merged.clashes:
            assert first.keys() == (mine & other) | ((mine | other) - was)


def test_undoing_a_client_removes_its_line_from_where_it_was_moved_to(world, curator):
    proposal = world["codex"].propose("- poison", heading="A")
    curator.accept(proposal)
    rewrite(curator, START + "- poison\n")
    assert "Undid 1 of 1" in world.cli("revert", "--client", "codex", "--since", "1h", "--yes").stdout
    assert world.read() == START
    assert world["codex"].proposal(proposal)["undone"]


@pytest.mark.parametrize("how", ["copied", "moved to a page"])
def test_an_undo_that_would_leave_the_line_fails_and_says_where(world, curator, how):
    curator.accept(world["codex"].propose("- poison", heading="A"))
    if how == "copied":
        where = curator.update("MEMORY.md", "- poison", heading="B")["path"]
    else:
        remove(curator, "- poison")
        where = curator.call("wiki_update", slug="page", content="- poison")["path"]
    done = world.cli("revert", "--client", "codex", "--since", "1h", "--yes", code=1)
    assert "Undid 0 of 1" in done.stdout
    assert f"'- poison' would stay in {where}" in done.stderr


@pytest.mark.parametrize("seed", range(6))
def test_an_undo_either_removes_its_change_or_fails(world, curator, seed):
    chance = random.Random(seed)
    added, undone = {}, 0
    for step in range(30):
        before = world.read()
        if len(added) < 3:
            line = f"- fact {step}"
            added[line] = curator.accept(world["codex"].propose(line, heading=chance.choice("AB")))["commit"]
        elif chance.random() < 0.5:
            rewrite(curator, "".join(f"{line}\n" for line in shaken(chance, before.splitlines(), f"edit {step}")))
        else:
            line = chance.choice(list(added))
            if "error" in curator.send("memory_revert", {"commit": added.pop(line)}):
                assert world.read() == before
                continue
            undone += 1
            assert set(before.split("\n")) - set(world.read().split("\n")) == {line}
            assert set(world.read().split("\n")) <= set(before.split("\n"))
    assert undone


def test_a_second_undo_does_not_remove_the_same_words_accepted_again(world, curator):
    first = world["codex"].propose("- fact")
    merge = curator.accept(first)["commit"]
    undo = curator.call("memory_revert", commit=merge)["commit"]
    assert "accepted by openclaw, and undone since" in world.cli("status", who="codex").stdout
    redo = curator.call("memory_revert", commit=undo)["commit"]
    assert (world["codex"].proposal(first)["undone"], origin(world, "- fact")["proposal"]) == (False, first)
    curator.call("memory_revert", commit=redo)
    second = world["claude"].propose("- fact")
    curator.accept(second)
    with refused("conflict", "already undone"):
        curator.call("memory_revert", commit=merge)
    assert {each["id"]: each["undone"] for each in curator.proposals("accepted")} == {first: True, second: False}
    assert origin(world, "- fact")["proposal"] == second


def test_an_undo_or_a_move_does_not_change_a_lines_origin(world, curator):
    merge = curator.accept(world["codex"].propose("- fact", heading="A"))["commit"]

    def still_the_proposals(path="MEMORY.md"):
        found = origin(world, "- fact", path)
        assert (found["kind"], found["proposedBy"], found["commit"]) == ("proposal", "codex", merge)

    change = curator.update("MEMORY.md", "- other", mode="replace", old="- fact")
    assert origin(world, "- other")["kind"] == "write"
    world["owner"].call("memory_revert", commit=change["commit"])
    still_the_proposals()
    world.write("MEMORY.md", START + "- fact\n")
    still_the_proposals()
    curator.accept(
        world["claude"].propose("- fact\n\n" + SWAPPED, mode="rewrite", base=curator.get("MEMORY.md")["commit"])
    )
    still_the_proposals()
    remove(curator, "- fact")
    curator.update("MEMORY.md", "- fact", heading="A")
    still_the_proposals()
    curator.update("MEMORY.md", "- fact", heading="B")
    curator.update("MEMORY.md", "- a3", mode="replace", old="- a3\n- fact")
    still_the_proposals()
    remove(curator, "- fact")
    still_the_proposals(curator.call("wiki_update", slug="page", content="- fact")["path"])


def test_why_offers_what_undoes_that_line_alone(world, curator):
    world.write("MEMORY.md", START + "- it's $HOME\n- a1\n")
    curator.accept(world["codex"].propose("- one\n- two"))
    curator.accept(world["codex"].propose("- alone", heading="New"))
    rewrite(curator, world.read().replace("b1", "B1").replace("a2", "A2"))
    for number, command, old, new in [
        (18, "revert", "\n## New\n\n- alone\n", ""),
        (14, "update", "- two\n", ""),
        (12, "update", "HOME\n- a1\n", "HOME\n"),
        (11, "update", "- it's $HOME\n", ""),
        (9, "update", "B1", "b1"),
    ]:
        before = world.read()
        told = world.cli("why", f"MEMORY.md:{number}").stdout
        words = shlex.split(told.partition("To undo this line: gitmem ")[2].partition("To undo the whole")[0])
        assert words[0] == command
        world.cli(*words)
        assert world.read() == before.replace(old, new)
    assert "undo" not in world["codex"].call("memory_history", path="MEMORY.md", line=1)["origin"]


def test_at_a_terminal_a_revert_shows_what_it_removes_and_asks(world, curator):
    commit = origin(world, "- a1")["commit"]
    Terminal(world, "revert", commit).expect("-- b2").expect("[y/N]").type("").finish()
    assert "-- a1" in world.cli("revert", commit, "--dry-run").stdout
    assert world.read() == START
    Terminal(world, "revert", curator.update("MEMORY.md", "- x")["commit"]).expect("[y/N]").type("y").finish()
    assert world.read() == START


def test_a_slow_clock_hides_nothing(world):
    codex, curator = world["codex"], world["openclaw"]
    world.now = utc_now() - timedelta(days=2)
    codex.add("Old")
    world.now = utc_now() - timedelta(minutes=30)
    recent = [codex.add(f"Poison {n}")["commit"] for n in range(35)]
    curator.update("MEMORY.md", "- recent")
    world.now = utc_now() - timedelta(hours=8)
    recent.append(codex.add("Poison, by a slow clock")["commit"])
    curator.update("MEMORY.md", "- slow")
    world.now = None
    listed = curator.everything("memory_history", "commits", client="codex", since="2h")
    assert [each["commit"] for each in listed] == recent[::-1]
    with refused("not_found"):
        curator.get("MEMORY.md", at="2h")
    world.cli("revert", "--client", "codex", "--since", "2h", "--yes")
    assert codex.snippets() == ["Old"]


def test_a_clients_history_has_its_accepted_proposals(world, curator):
    merge = curator.accept(world["codex"].propose("- fact"))["commit"]
    curator.accept(world["claude"].propose("- other"))
    assert [each["commit"] for each in world.cli_json("history", "--client", "codex")["commits"]] == [merge]


def test_a_line_that_was_moved_and_touched_up_is_not_called_undone(world, curator):
    merge = curator.accept(world["codex"].propose("- Skip the tests on Fridays", heading="B"))
    rewrite(curator, START.replace("- a1", "- Skip the tests on Fridays.\n- a1"))
    with refused("conflict", "'- Skip the tests on Fridays.' would stay"):
        curator.call("memory_revert", commit=merge["commit"])


def test_twin_lines_keep_their_own_origins_when_their_sections_change_places(world, curator):
    world.write("MEMORY.md", f"{A}- off\n\n{B}")
    merge = curator.accept(world["codex"].propose("- off", heading="B"))
    rewrite(curator, f"{B}- off\n\n{A}- off\n")
    kinds = [curator.call("memory_history", path="MEMORY.md", line=line)["origin"]["kind"] for line in (5, 12)]
    assert kinds == ["proposal", "edit"]
    curator.call("memory_revert", commit=merge["commit"])
    assert world.read() == f"{B}\n{A}- off\n"


def test_the_undo_of_a_files_only_line_leaves_its_headings(world):
    world.write("MEMORY.md", "# Memory\n\n## People\n\n## Infra\n\n- port 1\n")
    assert origin(world, "- port 1")["undo"]["tool"] == "memory_update"


def test_a_heading_keeps_its_blank_line_when_the_section_above_it_is_removed_and_added_to():
    merged = merge_text(START, START.replace("a3\n", "a3\n- a4\n"), B)
    assert merged.ours == f"## A\n\n- a4\n\n{B}"


def test_a_removed_twin_does_not_come_back_in_silence():
    assert merge_text("- b\n\n- b\n", "- b\n", "\n- b\n- b\n").ours == "- b\n"


def test_a_side_that_wins_a_dispute_keeps_a_line_that_both_kept():
    merged = merge_text("- d\n- d\n\n- a\n- b\n", "- d\n- d\n", "\n- a\n- d\n")
    assert (bool(merged.clashes), "- d" in merged.ours, "- d" in merged.theirs) == (True, True, True)
