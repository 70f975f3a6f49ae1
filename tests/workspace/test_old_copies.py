"""The workspace is the user's own repository, and old copies of its files come back in many ways."""

import re
import shutil
from datetime import timedelta

import pytest
from support.machines import another_machine, bare, first_machine, sync
from support.world import World, git, refused

from gitmem.base.times import utc_now

START = "# Memory\n\n- one\n- two\n- three\n"


@pytest.fixture
def curator(world):
    world.write("MEMORY.md", START)
    git(world.root, "init", "-q")
    world["openclaw"].add("First")
    return world["openclaw"]


def commit(world):
    git(world.root, "add", "-A")
    git(world.root, "commit", "-qm", "Mine")


def notes(world):
    return sorted(world.fresh("claude").snippets(maxResults=50))


@pytest.mark.parametrize("command", ["reset --hard", "stash", "stash -u", "checkout .", "clean -fd"])
def test_the_users_own_git_loses_no_note(world, curator, command):
    commit(world)
    today = curator.add("Second")["path"]
    world.now = utc_now() + timedelta(days=1)
    tomorrow = curator.add("Third")["path"]
    git(world.root, *command.split())
    assert notes(world) == ["First", "Second", "Third"]
    assert ("Second" in world.read(today), "Third" in world.read(tomorrow)) == (True, True)
    assert "put back" in curator.warnings()
    assert "put back" in world.cli("doctor").stdout


def test_files_that_are_cut_to_nothing_are_put_back(world, curator):
    for name in "abc":
        world.write(f"memory/{name}.md", f"By hand {name}\n")
    curator.call("wiki_update", slug="page", content="Text")
    files = {path: world.read(path) for path in world.fresh("claude").paths()}
    tips = world.git("for-each-ref", "refs/heads")
    for some in (files, ["MEMORY.md"], ["wiki/syntheses/page.md"]):
        for path in some:
            world.write(path, "")
        assert world.fresh("claude").text(next(iter(some))) == files[next(iter(some))]
        assert {path: world.read(path) for path in files} == files
    assert world.git("for-each-ref", "refs/heads") == tips


def test_a_missing_page_is_put_back_but_one_that_was_renamed_and_edited_is_not(world, curator):
    for name in "ab":
        curator.call("wiki_update", slug=name, content=f"- {name} one\n- {name} two")
    (world.root / "wiki/syntheses/a.md").unlink()
    world.write("wiki/syntheses/c.md", world.read("wiki/syntheses/b.md") + "More.\n")
    (world.root / "wiki/syntheses/b.md").unlink()
    assert "--mode delete" in curator.warnings()
    assert sorted(path.name for path in (world.root / "wiki/syntheses").iterdir()) == ["a.md", "c.md"]
    assert curator.proposals() == []


def test_what_a_person_plainly_deletes_is_deleted(world, curator):
    second, _ = curator.add("Second"), curator.add("Third")
    world.write("memory/mine.md", "By hand\n")
    curator.status()
    blocks = world.read(second["path"]).split("\n\n")
    world.write(second["path"], "\n\n".join(block for block in blocks if "Second" not in block))
    (world.root / "memory/mine.md").unlink()
    assert notes(world) == ["First", "Third"]
    assert "memory/mine.md" not in curator.paths()


@pytest.mark.parametrize("eol", ["lf", "crlf"])
def test_a_stash_does_not_bring_back_what_was_undone(world, curator, eol):
    curator.accept(world["codex"].propose("- poison"))
    poisoned = world.read()
    world.write(".gitattributes", f"MEMORY.md text eol={eol}\n")
    commit(world)
    world.cli("revert", "--client", "codex", "--since", "1h", "--yes")
    for _ in range(2):
        git(world.root, "stash")
        assert curator.text("MEMORY.md") == world.read() == START
    assert "your own git checked it out" in curator.warnings()
    [offer] = curator.proposals()
    with refused("forbidden", "only the owner"):
        curator.accept(offer["id"])
    world["owner"].accept(offer["id"])
    assert world.read().replace("\r", "") == poisoned


def test_a_restored_file_is_known_by_its_time(world, curator, tmp_path):
    shutil.copy2(world.root / "MEMORY.md", tmp_path / "kept.md")
    curator.update("MEMORY.md", "- 2", mode="replace", old="- two")
    shutil.copy2(tmp_path / "kept.md", world.root / "MEMORY.md")
    assert curator.text("MEMORY.md") == world.read() == START.replace("two", "2")
    assert "older than gitmem's last write" in curator.warnings()
    [offer] = curator.proposals()
    assert "+- two" in curator.proposal(offer["id"])["diff"]


def test_restoring_what_only_the_person_has_changed_since_stands(world, curator, tmp_path):
    curator.update("MEMORY.md", "- four")
    shutil.copy2(world.root / "MEMORY.md", tmp_path / "kept.md")
    world.write("MEMORY.md", world.read() + "- a slip\n")
    curator.status()
    shutil.copy2(tmp_path / "kept.md", world.root / "MEMORY.md")
    assert curator.text("MEMORY.md") == world.read() == START + "- four\n"


def test_git_is_no_evidence_for_a_save_that_it_did_not_make(world, curator):
    commit(world)
    curator.update("MEMORY.md", "- 2", mode="replace", old="- two")
    git(world.root, "stash")
    assert "- 2" in curator.text("MEMORY.md")
    world.write("MEMORY.md", START)
    assert curator.text("MEMORY.md") == START
    curator.update("MEMORY.md", "- 3", mode="replace", old="- three")
    git(world.root, "reflog", "expire", "--expire=now", "--all")
    world.write("MEMORY.md", START)
    git(world.root, "checkout", "-qb", "side")
    assert curator.text("MEMORY.md") == START


def test_a_page_that_a_tool_moved_stays_moved(world, curator):
    curator.update("wiki/syntheses/a.md", "Text")
    commit(world)
    curator.update("wiki/syntheses/b.md", world.read("wiki/syntheses/a.md"), mode="rewrite")
    curator.update("wiki/syntheses/a.md", mode="delete")
    git(world.root, "stash", "-u")
    assert world.fresh("claude").paths(corpus="wiki") == ["wiki/syntheses/b.md"]
    assert [path.name for path in (world.root / "wiki/syntheses").iterdir()] == ["b.md"]


def test_an_old_copy_that_only_lacks_text_opens_no_proposal(world, curator):
    commit(world)
    curator.update("MEMORY.md", "- four")
    git(world.root, "reset", "--hard")
    assert (world.fresh("owner").proposals(), world.read()) == ([], START + "- four\n")


@pytest.mark.parametrize("edited", [False, True])
def test_files_that_were_there_before_a_clone_bring_nothing_back(world, curator, tmp_path, edited):
    doomed, changed = curator.add("Doomed"), curator.add("Before")
    world["owner"].update("memory/list.md", "- stays\n- goes")
    old = {path: world.read(path) + ("\nNew by hand.\n" if edited else "") for path in curator.paths()}
    curator.update(
        "MEMORY.md",
        START.replace("- one\n", "").replace("two", "2"),
        mode="rewrite",
        base=curator.get("MEMORY.md")["commit"],
    )
    curator.update(doomed["id"], mode="delete")
    curator.update(changed["id"], "After", mode="rewrite")
    world["owner"].update("memory/list.md", "", mode="replace", old="- goes")
    today, remote = world.read(), bare(tmp_path / "remote.git")
    first_machine(world, remote).close()
    with World(tmp_path / "new") as machine:
        for path, text in old.items():
            machine.write(path, text)
        assert "there before the clone" in machine.cli("clone", remote).stderr
        assert notes(machine) == ["After", "First"]
        assert machine.read() == machine.git("show", "main:MEMORY.md") == today
        assert machine.read("memory/list.md") == "- stays\n" + ("\nNew by hand.\n" if edited else "")
        [offer] = machine["owner"].proposals()
        assert ("New by hand" in machine["owner"].proposal(offer["id"])["diff"]) == edited
        assert not [path for path in machine["owner"].paths() if "conflict" in path]


@pytest.mark.parametrize("whole_entry", [False, True])
def test_a_stash_does_not_bring_back_what_was_purged(world, curator, tmp_path, whole_entry):
    note = curator.add("The door code is 492817.")
    commit(world)
    remote = bare(tmp_path / "remote.git")
    there = another_machine(first_machine(world, remote), remote, "there")
    old = world.read(note["path"])
    world.cli("purge", "--yes", "--push", *(["--entry", note["id"]] if whole_entry else []), stdin="492817")
    there.cli("sync", "--follow")
    git(world.root, "stash")
    there.write(note["path"], old)
    for machine in (world, there):
        sync(machine)
        assert "text that was purged" in machine["openclaw"].warnings()
        assert b"492817" not in machine.all_objects()


@pytest.mark.parametrize(
    "suffix", [".sync-conflict-20270102-101500-ABCDEFG", " 2", " (Ann's conflicted copy 2027-01-02)"]
)
def test_a_file_syncers_copies_are_named_and_merged_in(world, curator, suffix):
    heads = world.store / ".git/refs/heads"
    world["claude"].add("Shared")
    before = {name: (heads / name).read_text() for name in ("main", "ns/claude")}
    world["claude"].add("Only in the copy")
    world["owner"].update("MEMORY.md", "- in the copy")
    for name, tip in before.items():
        (heads / name).rename(heads / f"{name}{suffix}")
        (heads / name).write_text(tip)
    world["claude"].add("Only here")
    daily = curator.add("Second")["path"]
    other = World(world.root.with_name("other"))
    with other:
        other.write(daily, world.read(daily))
        other["openclaw"].add("From the other machine")
        world.write(daily.replace(".md", f"{suffix}.md"), other.read(daily))

    assert notes(world) == ["First", "Only here", "Second", "Shared"]
    assert curator.warnings().count("file syncer") == 3
    told = world.cli("doctor", code=1).stdout
    assert (
        len([line for line in told.split("\n") if suffix in line and "file syncer" in line]),
        "restore a backup" in told,
    ) == (3, False)
    world.cli("doctor", "--fix", who="codex", code=1)
    world.cli("doctor", "--fix")
    assert notes(world) == ["First", "From the other machine", "Only here", "Only in the copy", "Second", "Shared"]
    assert world.read() == START + "- in the copy\n"
    assert not list(world.root.rglob(f"*{suffix}*"))
    world.cli("doctor")
    world.check_sound()


def test_a_copy_of_memory_md_changes_nothing_trusted_and_a_plain_copy_of_a_note_is_found(world, curator):
    world.write("MEMORY 2.md", START + "- from the copy\n")
    world.write("memory/Chapter.md", "One\n")
    world.write("memory/Chapter 2.md", "Two\n")
    daily = curator.add("Second")["path"]
    shutil.copy(world.root / daily, world.root / "memory/openclaw/kept for later.md")
    assert "ids are doubled" in world.cli("doctor", code=1).stdout
    world.cli("doctor", "--fix")
    assert (world.read(), notes(world)) == (START, ["First", "Second"])
    assert "+- from the copy" in curator.proposal(curator.proposals()[0]["id"])["diff"]
    assert curator.text("memory/Chapter 2.md") == "Two\n"


def test_the_last_entry_can_be_moved_to_another_file(world, curator):
    before = world.read(curator.paths(pattern="memory/*")[0])
    daily = curator.add("Second")["path"]
    world.write("memory/openclaw/ideas.md", world.read(daily).removeprefix(before))
    world.write(daily, before)
    assert [hit["path"] for hit in world.fresh("claude").search()] == ["memory/openclaw/ideas.md", daily]


@pytest.mark.parametrize("whole_entry", [False, True])
def test_a_clone_over_old_files_does_not_bring_back_what_was_purged(world, curator, tmp_path, whole_entry):
    note = curator.add("492817")
    world.write("memory/doors.md", "- back door\n" if whole_entry else "- front door: 492817\n")
    first_machine(world, bare(tmp_path / "remote.git"))
    shutil.copytree(world.root / "memory", tmp_path / "new/memory")
    world.cli("purge", "--yes", "--push", *(["--entry", note["id"]] if whole_entry else []), stdin="492817")
    with World(tmp_path / "new") as new:
        assert "delete that copy" in new.cli("clone", tmp_path / "remote.git").stderr
        assert b"492817" not in new.all_objects()
        (new.root / note["path"]).unlink()
        assert (notes(new), new.read(note["path"])) == (notes(world), world.read(note["path"]))


def test_a_store_that_was_restored_from_an_old_copy_says_what_it_lacks(world, curator, tmp_path):
    remote = bare(tmp_path / "remote.git")
    first_machine(world, remote).close()
    shutil.copytree(world.root / ".gitmem", tmp_path / "old")
    world.fresh("codex").add("Sent")
    world.cli("sync")
    world.fresh("claude").add("Never sent")
    world.now = utc_now() + timedelta(seconds=5)
    world.fresh("openclaw").add("On disk")
    world.close()
    shutil.rmtree(world.root / ".gitmem")
    shutil.copytree(tmp_path / "old", world.root / ".gitmem")
    world.fresh("claude").add("Written afterwards")
    warnings = world.fresh("owner").warnings()
    assert "lacks writes that were made on this machine, to ns/claude, ns/codex, ns/openclaw" in warnings
    assert "newer than the store" in warnings
    told = world.cli("doctor", code=1).stdout
    assert ("lacks writes" in told, "The remote has writes that this store lacks, on ns/codex" in told) == (True, True)
    world.cli("sync")
    warnings = world.fresh("owner").warnings()
    assert "to ns/claude, ns/openclaw," in warnings
    assert "lacks writes" not in world.fresh("external:bot").warnings()
    shutil.rmtree(re.search(r"deletes (\S+) to end", warnings)[1])
    world.cli("doctor")
