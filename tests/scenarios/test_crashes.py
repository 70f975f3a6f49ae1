"""Each multi-step operation, cut off before every one of its steps."""

import itertools
import os
import shutil

import pytest
from support.world import World

from gitmem.base import system
from gitmem.memory.memory import WHOLE_STORE
from gitmem.operations import purging
from gitmem.operations.operation import invoke
from gitmem.purge import moving
from gitmem.purge.scrubber import Scrubber
from gitmem.store.git import Git
from gitmem.workspace import reconcile, workspace
from gitmem.workspace.state import State

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
START = "# Memory\n\n- one\n- two\n"
STEPS = [(os, name) for name in ("link", "rename", "replace", "unlink", "fsync", "mkdir")]
STEPS += [(system, "exchange"), (State, "save"), (Git, "run")]


def dies_at(step, act):
    """Whether `act` got as far as that step. It dies there as on kill -9, with no clean-up."""
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, 9)
        return code == 9
    steps = itertools.count()

    def counted(real):
        return lambda *args, **kwargs: os._exit(9) if next(steps) == step else real(*args, **kwargs)

    try:
        for owner, name in STEPS:
            setattr(owner, name, counted(getattr(owner, name)))
        act()
        os._exit(0)
    finally:
        os._exit(1)


def every_cut(world, act, at_least=8):
    """Yields a copy of the world after each cut."""
    world.close()
    saved = shutil.copytree(world.root, world.root.with_name("saved")) if world.root.exists() else None
    for step in itertools.count():
        shutil.rmtree(world.root, ignore_errors=True)
        if saved:
            shutil.copytree(saved, world.root)
        with World(world.root) as copy:
            if not dies_at(step, lambda: act(copy)):
                assert step >= at_least
                return
            yield copy
            copy.check_sound()


def by_disk(world):
    return len(world.git("log", "--branches", "--author=disk", "--oneline").splitlines())


@pytest.fixture
def started(world):
    world.write("MEMORY.md", START)
    world["owner"].status()
    return world


def test_creating_the_store(world):
    for after in every_cut(world, lambda w: w["claude"].add("First", key="k")):
        after["claude"].add("First", key="k")
        assert after["claude"].snippets() == ["First"]


def test_a_mirrored_append(world):
    world["openclaw"].add("Zero")
    for after in every_cut(world, lambda w: w["openclaw"].add("First", key="k")):
        note = after["openclaw"].add("First", key="k")
        assert after["openclaw"].snippets() == ["First", "Zero"]
        assert after.read(note["path"]) == after.git("show", f"ns/openclaw:{note['path']}")
        assert by_disk(after) == 1


@pytest.mark.parametrize("mode", ["append", "delete"])
def test_creating_or_deleting_a_mirrored_file(started, mode):
    page = "wiki/syntheses/a.md"
    if mode == "delete":
        started["owner"].update(page, "Text")
    for after in every_cut(started, lambda w: w["owner"].update(page, "Text" if mode == "append" else None, mode=mode)):
        assert (page in after["owner"].paths()) == (after.root / page).exists()
        assert by_disk(after) == 2


def test_proposing(started):
    for after in every_cut(started, lambda w: w["codex"].propose("- three"), at_least=4):
        proposal = after["codex"].propose("- three")
        assert [each["id"] for each in after["codex"].proposals()] == [proposal]


def test_rejecting(started):
    proposal = started["codex"].propose("- three")
    for after in every_cut(started, lambda w: w["openclaw"].review(proposal, "reject")):
        if after["codex"].proposal(proposal)["status"] == "open":
            after["openclaw"].review(proposal, "reject")
        assert after.git("branch", "--list", "proposals/*") == ""


def test_accepting_is_finished_by_the_next_call_even_if_the_file_is_edited_first(started):
    proposal = started["codex"].propose("- three")
    outcomes = set()
    for after in every_cut(started, lambda w: w["openclaw"].accept(proposal, content="- THREE")):
        after.write("MEMORY.md", after.read().replace("one", "ONE"))
        text = after["claude"].text("MEMORY.md")
        status = after["codex"].proposal(proposal)["status"]
        outcomes.add(status)
        assert text == after.read() == START.replace("one", "ONE") + "- THREE\n" * (status == "accepted")
        assert (
            len(after["codex"].proposals())
            == len(after.git("branch", "--list", "proposals/*").split())
            == (status == "open")
        )
        if status == "accepted":
            assert after.git("log", "--merges", "--format=%an", "main") == "openclaw\n"
    assert outcomes == {"open", "accepted"}


def test_an_acceptance_that_no_longer_merges_reopens(started):
    proposal = started["codex"].propose("TWO", mode="replace", old="two")
    reopened = 0
    for after in every_cut(started, lambda w: w["openclaw"].accept(proposal)):
        if "TWO" in after.git("show", "main:MEMORY.md"):
            continue
        clone = after.root.with_name("clone")
        shutil.rmtree(clone, ignore_errors=True)
        after.git("clone", "-q", ".", str(clone))
        (clone / "MEMORY.md").write_text(START.replace("two", "2"))
        after.git("-C", str(clone), "commit", "-qam", "By hand")
        for lock in (after.store / ".git/refs").rglob("main.lock"):
            lock.unlink()
        after.git("fetch", "-q", str(clone), "main:main")
        [waiting] = after["codex"].proposals()
        assert (waiting["id"], waiting["mergeable"]) == (proposal, False)
        reopened += "Reopen" in after.git("log", "--branches", "--format=%s")
    assert reopened


def test_recording_an_edit_that_drops_recent_text(started):
    started["openclaw"].update("MEMORY.md", "- three")
    started.write("MEMORY.md", START.replace("one", "ONE"))
    for after in every_cut(started, lambda w: w["claude"].search("x")):
        [offer] = after["owner"].proposals()
        assert by_disk(after) == 4
        after["owner"].accept(offer["id"])
        assert after.read() == START.replace("one", "ONE") + "- three\n"


def test_a_purge_is_either_not_begun_or_finished_by_the_next_call(started, monkeypatch):
    for module in (moving, reconcile, workspace):  # or each cut waits a second for late writers
        monkeypatch.setattr(module, "DISPLACED_SECONDS", 0.02)
    started.write("memory/claude/old.md", "On disk: hunter22\n")
    started["openclaw"].update("MEMORY.md", "- hunter22")
    started["claude"].add("It is hunter22.")
    proposal = started["codex"].propose("- three")
    outcomes = set()
    for after in every_cut(
        started, lambda w: invoke(w.memory(), WHOLE_STORE, purging.purge, Scrubber(["hunter22"])), at_least=30
    ):
        [note] = after["claude"].snippets()
        word = note.removeprefix("It is ").removesuffix(".")
        outcomes.add(word)
        assert after.read() == after["claude"].text("MEMORY.md") == f"{START}- {word}\n"
        assert after.read("memory/claude/old.md") == f"On disk: {word}\n"
        assert [each["id"] for each in after["codex"].proposals()] == [proposal]
        if word == "(purged)":
            assert b"hunter22" not in after.all_objects()
            assert [path for path in after.root.rglob("*") if path.is_file() and b"hunter22" in path.read_bytes()] == []
    assert outcomes == {"hunter22", "(purged)"}
