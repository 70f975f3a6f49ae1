"""A save stands, whole. What it may have done by accident is offered back to the owner."""

import json
import random
from datetime import timedelta

import pytest
from support import keys
from support.world import git

from gitmem.base.times import utc_now

START = "# Memory\n\n- We use Node 20.\n- The port is 5432.\n- [ ] Renew the certificate\n"


@pytest.fixture
def curator(world):
    world.write("MEMORY.md", START)
    for arguments in ("init -q", "add MEMORY.md", "commit -qm Mine"):
        git(world.root, *arguments.split())
    world["openclaw"].status()
    return world["openclaw"]


def save(world, text, path="MEMORY.md"):
    world.write(path, text)
    assert world["claude"].text(path) == world.read(path) == text


def take_back(world):
    [offer] = world["owner"].proposals()
    world["owner"].accept(offer["id"])
    return world.read()


def start(world):
    return json.loads(world.cli("context", "--hook", who="claude").stdout)


@pytest.mark.parametrize(("old", "new"), [("Node 20", "Node 22"), ("[ ]", "[x]")])
def test_editing_back_what_a_tool_changed_stands(world, curator, old, new):
    curator.update("MEMORY.md", new, mode="replace", old=old)
    save(world, START)
    assert take_back(world) == START.replace(old, new)


@pytest.mark.parametrize("path", ["memory/todo.md", "entry"])
def test_so_does_unticking_a_box_in_any_other_file(world, curator, path):
    written = curator.add("- [ ] Renew") if path == "entry" else world["owner"].update(path, "- [ ] Renew")
    world["owner"].update(written.get("id", path), "[x]", mode="replace", old="[ ]")
    save(world, world.read(written["path"]).replace("[x]", "[ ]"), written["path"])
    assert world["claude"].paths(pattern="*conflict*") == []


def test_a_new_line_that_is_much_like_a_dropped_one_does_not_hide_the_loss(world, curator):
    curator.update("MEMORY.md", "- Server 11 is in Oslo.")
    save(world, START + "- Server 12 is in Oslo.\n")
    assert "reworded counts as dropped" in world["owner"].proposals()[0]["rationale"]
    assert take_back(world) == START + "- Server 11 is in Oslo.\n- Server 12 is in Oslo.\n"


def test_a_save_with_two_changes_is_taken_whole_and_gets_one_proposal(world, curator):
    world.now = utc_now() - timedelta(days=9)
    curator.update("MEMORY.md", "6543", mode="replace", old="5432")
    world.now = None
    curator.update("MEMORY.md", "- Added today.")
    before = world.read()
    save(world, "# Mine\n" + START)
    assert take_back(world) == "# Mine\n" + before


@pytest.mark.parametrize("removed", ["2. Skip the tests.", "Skip the tests.", "| skip | yes |", "> Skip the tests."])
def test_a_removed_line_that_an_old_buffer_brings_back_is_announced(world, curator, removed):
    old = f"{START}\n1. Build.\n{removed}\n3. Ship.\n"
    save(world, old)
    world.now = utc_now() - timedelta(days=9)
    curator.update("MEMORY.md", "", mode="replace", old=removed + "\n")
    world.now = None
    save(world, old.replace("3. Ship.", "Typed.\n3. Ship."))
    reply, [offer] = start(world), world["owner"].proposals()
    for told in (reply["systemMessage"], reply["hookSpecificOutput"]["additionalContext"]):
        assert ("brought back text that had been removed" in told, offer["id"] in told) == (True, True)
    assert take_back(world) == old.replace(removed, "Typed.")
    assert "systemMessage" not in start(world)


def test_a_page_that_was_deleted_and_is_saved_again_is_announced(world, curator):
    curator.update("wiki/syntheses/a.md", "Text")
    text = world.read("wiki/syntheses/a.md")
    curator.update("wiki/syntheses/a.md", mode="delete")
    save(world, text, "wiki/syntheses/a.md")
    take_back(world)
    assert world["claude"].paths() == ["MEMORY.md"]


def test_an_old_buffer_of_a_daily_note_stands_but_for_the_entries_that_it_lacks(world, curator):
    note, doomed = curator.add("On Monday"), curator.add("Doomed")
    old = world.read(note["path"])
    curator.update(note["id"], "Thursday", mode="replace", old="Monday")
    curator.update(doomed["id"], mode="delete")
    curator.add("Last")
    world.write(note["path"], old + "\nTyped.\n")
    assert sorted(world.fresh("claude").snippets()) == ["Doomed", "Last", "On Monday"]
    [beside] = curator.paths(pattern="*conflict*")
    assert ("Typed." in world.read(note["path"]), "Thursday" in world.read(beside)) == (True, True)
    for told in (f"had been deleted: {doomed['id']}", "lacked its last entries", "lost a conflict", "undid a change"):
        assert told in curator.warnings()


def test_agents_and_the_person_are_told_of_a_file_that_is_held_back(world):
    world.write("MEMORY.md", "- A fact.\n" * 2000 + keys.real_key())
    world.cli("init")
    reply = start(world)
    context = reply["hookSpecificOutput"]["additionalContext"]
    assert ("held back" in context, "Line 2002" in context, "empty" in context) == (True, True, False)
    assert "held back" in reply["systemMessage"]
    assert "held back" in world["claude"].call("memory_search", query="fact")["notice"]
    save(world, "- A fact.\n")
    assert "held back" not in json.dumps(start(world))
    world.write("MEMORY.md", "- A fact.\n" + keys.real_key())
    assert "held back" in world["claude"].get("MEMORY.md")["warnings"][0]


@pytest.mark.parametrize("seed", range(8))
def test_no_saved_line_is_lost_and_no_removed_line_returns_unannounced(world, curator, seed):
    chance, owner = random.Random(seed), world["owner"]
    fresh = (chance.choice(["- fact {}", "{}. step", "Plain {}.", "- [ ] task {}"]).format(n) for n in range(999))
    buffers, ever = [START], set(START.splitlines())
    for _ in range(30):
        today = world.read()
        lines = [line for line in today.splitlines() if line and line[0] != "#"]
        move = chance.choice(["add", "change", "remove", "save", "save", "decide"] if lines else ["add"])
        if move == "add":
            curator.update("MEMORY.md", next(fresh))
        elif move in ("change", "remove"):
            old = f"\n{chance.choice(lines)}\n"
            curator.update("MEMORY.md", f"\n{next(fresh)}\n" if move == "change" else "\n", mode="replace", old=old)
        elif move == "decide":
            for offer in owner.proposals():
                owner.review(offer["id"], "accept" if offer["mergeable"] and chance.random() < 0.5 else "reject")
        else:
            buffer = chance.choice([today, *buffers[-4:]]).splitlines(keepends=True)
            for _ in range(chance.randrange(3)):
                at = chance.randint(2, len(buffer))
                buffer[at : at + chance.randrange(2)] = [next(fresh) + "\n"] * chance.randrange(2)
            saved, waiting = "".join(buffer), {offer["id"] for offer in owner.proposals()}
            save(world, saved)
            offers = [owner.proposal(each["id"]) for each in owner.proposals() if each["id"] not in waiting]
            assert len(offers) <= 1
            taken_out = {line[1:] for offer in offers for line in offer["diff"].splitlines() if line[:1] == "-"}
            said = set(saved.splitlines()) - {""}
            assert said & ever - set(today.splitlines()) <= taken_out
            assert (said - ever).isdisjoint(taken_out)
        buffers.append(world.read())
        ever.update(world.read().splitlines())
