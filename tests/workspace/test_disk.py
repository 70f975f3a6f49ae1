"""Direct edits of the files on disk."""

import errno
import os
import shutil
import time
from datetime import timedelta

import pytest
from support.world import World, fake_token, git, refused

from gitmem.base import system
from gitmem.base.times import utc_now

START = "# Memory\n\n- one\n- two\n- three\n"


@pytest.fixture
def curator(world):
    world.write("MEMORY.md", START)
    world["openclaw"].status()
    return world["openclaw"]


def authors(world, branch="main"):
    return world.git("log", "--format=%an", branch).split()


@pytest.mark.parametrize("is_repository", [False, True])
def test_a_workspace_is_adopted_and_left_as_it_was(world, is_repository):
    held = {
        "MEMORY.md": "main",
        "wiki/syntheses/a.md": "main",
        "memory/2027-01-02.md": "ns/workspace",
        "memory/My Notes/Ideas.MD": "ns/workspace",
        "memory/claude/2026-12-01.md": "ns/claude",
        "memory/claude/private/diary.md": "private/claude",
        "memory/external/bot/2026-12-01.md": "ns/external/bot",
    }
    ignored = ["AGENTS.md", "memory/.dreams/a.md", "memory/a.txt", "notes/a.md"]
    for path in [*held, *ignored]:
        world.write(path, f"\ufeffHeron in {path}\r\n")
    if is_repository:
        git(world.root, "init", "-q")
    stamps = {path: (world.root / path).stat().st_mtime_ns for path in held}

    assert sorted(hit["path"] for hit in world["owner"].search("heron", maxResults=20)) == sorted(held)
    for path, branch in held.items():
        assert world.git("show", f"{branch}:{path}") == world.read(path)
        assert (world.root / path).stat().st_mtime_ns == stamps[path]
        assert set(authors(world, branch)) == {"disk"}


def test_a_separate_wiki_root_is_remembered(tmp_path):
    vault = tmp_path / "vault"
    (vault / "syntheses").mkdir(parents=True)
    (vault / "syntheses/a.md").write_text("Heron\n")
    with World(tmp_path / "root", MCP_MEMORY_WIKI_ROOT=vault) as first:
        assert first["claude"].text(str(vault / "syntheses/a.md")) == "Heron\n"
    with World(tmp_path / "root") as world:
        world["openclaw"].call("wiki_update", slug="b", content="Text")
        assert world["claude"].paths() == ["wiki/syntheses/a.md", "wiki/syntheses/b.md"]
        assert (vault / "syntheses/b.md").exists()
        assert not (world.root / "wiki").exists()
        shutil.rmtree(vault)
        assert "vanished" in world["claude"].warnings()
        assert (vault / "syntheses/a.md").read_text() == "Heron\n"


def test_search_shows_a_save_by_rename_a_rename_and_a_deletion(world):
    for name in "abcd":
        world.write(f"memory/{name}.md", f"Heron {name}\n")
    running = world["claude"]
    running.search("heron")
    world.write("memory/.a.tmp", "Heron saved\n").replace(world.root / "memory/a.md")
    (world.root / "memory/b.md").rename(world.root / "memory/moved.md")
    (world.root / "memory/c.md").unlink()
    expected = {"memory/a.md": "Heron saved", "memory/moved.md": "Heron b", "memory/d.md": "Heron d"}
    deadline = time.monotonic() + 10
    while {hit["path"]: hit["snippet"] for hit in running.search("heron")} != expected:
        assert time.monotonic() < deadline
        time.sleep(0.1)
    world.write("memory/e.md", "Egret\n")
    assert world.fresh("claude").snippets("egret") == ["Egret"]


def test_an_edit_is_recorded_before_that_path_is_read_or_written(world, curator):
    world.write("MEMORY.md", START.replace("one", "1ne"))
    assert "1ne" in curator.text("MEMORY.md")
    world.write("MEMORY.md", START.replace("one", "2ne"))
    curator.update("MEMORY.md", "- four")
    assert world.read() == START.replace("one", "2ne") + "- four\n"
    assert authors(world)[:3] == ["openclaw", "disk", "disk"]


def test_other_clients_files_are_read_and_never_written(world):
    path = f"memory/claude/{utc_now().astimezone().date()}.md"
    world.write(path, "# Old notes\n\nBy the old server.\n")
    note = world["claude"].add("New")
    assert (note["path"], world.read(path)) == (path, "# Old notes\n\nBy the old server.\n")
    for word in ("former", "first"):
        world.write(path, f"# Old notes\n\nBy the {word} server.\n")
        assert sorted(world.fresh("claude").snippets("server new")) == [f"# Old notes\n\nBy the {word} server.", "New"]
    (world.root / path).unlink()
    assert world.fresh("claude").snippets("server new") == ["New"]
    assert not (world.root / path).exists()


def test_only_mirrored_clients_shared_notes_reach_the_disk(world):
    shared = {client: world[client].add("Shared")["path"] for client in ("openclaw", "codex")}
    world["openclaw"].add("Hidden", visibility="private")
    assert [str(path.relative_to(world.root)) for path in (world.root / "memory").rglob("*.md")] == [shared["openclaw"]]
    world.configure(mirror=["openclaw", "codex"])
    world["claude"].status()
    assert "Shared" in world.read(shared["codex"])


def test_a_note_that_an_editor_converted_and_changed_keeps_its_entries(world):
    curator = world["openclaw"]
    first, second = curator.add("One\nline two"), curator.add("Two")
    edited = world.read(first["path"]).replace("> Two", "> Too") + "A line by hand"
    world.write(first["path"], "\ufeff" + edited.replace("\n", "\r\n"))
    third = curator.add("Three")
    assert [curator.text(note["id"]) for note in (first, second, third)] == ["One\nline two", "Too", "Three"]
    assert curator.snippets("hand") == ["A line by hand"]
    assert world.read(first["path"]).count("\n") == world.read(first["path"]).count("\r\n")


def during_the_swap(monkeypatch, act, *, exchange_works=True):
    real, acted = system.exchange, []

    def racing(staged, target):
        if not acted:
            acted.append(act())
        if not exchange_works:
            raise OSError(errno.EINVAL, "Not on this file system")
        real(staged, target)

    monkeypatch.setattr(system, "exchange", racing)


@pytest.mark.parametrize("exchange_works", [True, False])
def test_an_edit_that_lands_during_a_merge_is_kept(world, curator, monkeypatch, exchange_works):
    during_the_swap(
        monkeypatch, lambda: world.write("MEMORY.md", START.replace("one", "ONE")), exchange_works=exchange_works
    )
    curator.update("MEMORY.md", "- four")
    assert world.read() == world.git("show", "main:MEMORY.md") == START.replace("one", "ONE") + "- four\n"
    assert curator.proposals() == []


def test_a_write_to_a_file_that_was_opened_before_a_merge_is_kept(world, curator):
    with (world.root / "MEMORY.md").open("a") as held:
        curator.update("MEMORY.md", "TWO", mode="replace", old="two")
        held.write("- late\n")
    curator.update("MEMORY.md", "ONE", mode="replace", old="one")
    assert world.read() == START.replace("one", "ONE").replace("two", "TWO") + "- late\n"


def test_a_half_saved_file_is_not_taken_for_an_edit(world, curator):
    with (world.root / "MEMORY.md").open("w") as saving:
        assert world.fresh("claude").text("MEMORY.md") == START
        curator.update("MEMORY.md", "- four")
        saving.write(START.replace("one", "ONE"))
    assert curator.text("MEMORY.md") == world.read() == START.replace("one", "ONE") + "- four\n"


def test_on_a_conflict_the_disk_wins_and_mains_side_becomes_a_proposal(world, curator, monkeypatch):
    during_the_swap(monkeypatch, lambda: world.write("MEMORY.md", START.replace("two", "by hand")))
    curator.update("MEMORY.md", "by tool", mode="replace", old="two")
    assert world.read() == START.replace("two", "by hand")
    [offer] = curator.proposals()
    assert "-- by hand\n+- by tool" in curator.proposal(offer["id"])["diff"]


def test_elsewhere_the_other_side_is_kept_beside_it(world, monkeypatch):
    world.write("memory/a.md", START)
    world["owner"].status()
    during_the_swap(monkeypatch, lambda: world.write("memory/a.md", START.replace("two", "by hand")))
    world["owner"].update("memory/a.md", "by tool", mode="replace", old="two")
    texts = {path.name.split("-")[0]: path.read_text() for path in (world.root / "memory").iterdir()}
    assert texts == {"a.md": START.replace("two", "by hand"), "a.conflict": START.replace("two", "by tool")}


def test_an_old_buffer_is_recorded_and_what_it_dropped_is_offered_once_to_the_owner(world, curator):
    curator.accept(world["codex"].propose("- four"))
    curator.update("MEMORY.md", "TWO", mode="replace", old="two")
    world.write("MEMORY.md", START.replace("- one\n", "- zero\n- one\n"))
    [offer] = world.fresh("openclaw").proposals()
    assert "four" not in world.git("show", "main:MEMORY.md")
    world.write("MEMORY.md", world.read().replace("zero", "ZERO"))
    assert [each["id"] for each in world.fresh("owner").proposals()] == [offer["id"]]
    with refused("forbidden", "only the owner"):
        curator.accept(offer["id"])
    world["owner"].accept(offer["id"])
    assert world.read() == "# Memory\n\n- ZERO\n- one\n- TWO\n- three\n- four\n"


def test_removing_old_or_hand_written_or_moved_text_opens_nothing(world):
    world.now = utc_now() - timedelta(hours=25)
    world["openclaw"].update("MEMORY.md", "- old")
    world.now = None
    world["openclaw"].update("wiki/syntheses/a.md", "Recent")
    world.write("MEMORY.md", "- old\n- by hand\n- stays\n")
    world["openclaw"].status()
    world.write("MEMORY.md", "- stays\n")
    (world.root / "wiki/syntheses/a.md").rename(world.root / "wiki/syntheses/b.md")
    assert world["openclaw"].status()["openProposals"] == 0
    assert world["openclaw"].paths() == ["MEMORY.md", "wiki/syntheses/b.md"]


def test_a_missing_memory_file_is_put_back(world, curator):
    (world.root / "MEMORY.md").unlink()
    curator.update("MEMORY.md", "- four")
    assert world.read() == START + "- four\n"
    assert "MEMORY.md vanished" in curator.warnings()


@pytest.mark.parametrize("command", ["clean -fdxq", "stash -uq"])
def test_files_that_vanish_at_once_are_put_back(world, command):
    world.write("README", "Mine")
    for arguments in ("init -q", "add README", "commit -qm Start"):
        git(world.root, *arguments.split())
    mirrored = ["MEMORY.md", "memory/a.md", "memory/b.md", "wiki/syntheses/a.md"]
    for path in [*mirrored, "memory/claude/a.md"]:
        world.write(path, path)
    world["claude"].status()
    tips = world.git("for-each-ref", "refs/heads")
    git(world.root, *command.split())
    assert "5 files vanished" in world.fresh("claude").warnings()
    assert [world.read(path) for path in mirrored] == mirrored
    assert world.git("for-each-ref", "refs/heads") == tips
    assert world.read(".gitmem/.gitignore") == "*\n"


def test_renaming_a_folder_with_most_files_is_a_rename(world):
    for n in range(5):
        world.write(f"memory/old/{n}.md", f"Text {n}")
    world["claude"].status()
    (world.root / "memory/old").rename(world.root / "memory/new")
    assert world.fresh("claude").paths() == [f"memory/new/{n}.md" for n in range(5)]


@pytest.mark.parametrize(
    ("addition", "code", "cause"),
    [
        (f"- {fake_token()}\n".encode(), "secret", "Line 6"),
        (b"- caf\xe9\n", "invalid", "not UTF-8"),
        (b"x" * (8 << 20), "too_large", "8 MiB"),
    ],
    ids=["secret", "latin-1", "too large"],
)
def test_a_file_that_cannot_be_stored_is_left_alone(world, curator, addition, code, cause):
    proposal = world["codex"].propose("- four")
    world.write("MEMORY.md", START.encode() + addition)
    for attempt in (lambda: curator.update("MEMORY.md", "- four"), lambda: curator.accept(proposal)):
        with refused(code, "MEMORY.md", cause) as caught:
            attempt()
    assert caught.value.message in curator.warnings()
    assert curator.text("MEMORY.md") == START
    assert (world.root / "MEMORY.md").read_bytes().endswith(addition)
    assert addition not in world.all_objects()
    world.write("MEMORY.md", START)
    curator.accept(proposal)
    assert "left alone" not in curator.warnings()


def test_links_that_lead_outside_are_neither_read_nor_written(world, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "a.md").write_text("Heron outside\n")
    world.write("notes/real.md", "Heron inside\n")
    (world.root / "memory").mkdir()
    links = {
        "a.md": outside / "a.md",
        "openclaw": outside,
        "in.md": world.root / "notes/real.md",
        "loop": world.root / "memory",
    }
    for name, target in links.items():
        (world.root / "memory" / name).symlink_to(target)
    os.mkfifo(world.root / "memory/pipe.md")
    assert world["owner"].snippets("heron") == ["Heron inside"]
    world["owner"].update("memory/openclaw/a.md", "Written")
    world["owner"].update("memory/in.md", "More")
    assert (outside / "a.md").read_text() == "Heron outside\n"
    assert world.read("notes/real.md") == "Heron inside\n\nMore\n"
    assert "memory/openclaw is not read" in world["owner"].warnings()


def test_another_letter_case_on_disk_is_the_same_file(world):
    world.write("memory.md", START)
    world.write("memory/Notes.md", "Upper\n")
    world.write("memory/notes.md", "Lower\n")
    world["openclaw"].update("MEMORY.md", "- four")
    assert world.read("memory.md") == START + "- four\n"
    assert not (world.root / "MEMORY.md").exists()
    assert "memory/notes.md is not read" in world["openclaw"].warnings()


def test_a_workspace_that_is_moved_or_loses_its_record_loses_nothing(world, curator, tmp_path):
    curator.update("MEMORY.md", "- four")
    world.close()
    world.root.rename(tmp_path / "moved")
    with World(tmp_path / "moved") as moved:
        moved.write("MEMORY.md", moved.read().replace("- one\n", ""))
        assert "one" not in moved["claude"].text("MEMORY.md")
        for file in (moved.store / "mirror").glob("*.db*"):
            file.unlink()
        moved.write("MEMORY.md", moved.read() + "- five\n")
        assert moved["claude"].text("MEMORY.md") == "# Memory\n\n- two\n- three\n- four\n- five\n"


def test_a_dropped_line_is_offered_back_though_another_section_has_the_same(world, curator):
    curator.update("MEMORY.md", "- one", heading="Other")
    added = world.read()
    world.write("MEMORY.md", added[:-1] + "  \n")
    assert curator.status()["openProposals"] == 0
    curator.update("MEMORY.md", "- two", heading="Other")
    world.write("MEMORY.md", added[:-1] + "  \n")
    assert curator.status()["openProposals"] == 1


def test_a_file_with_cr_line_ends_is_not_misread(world):
    world.write("MEMORY.md", START.replace("\n", "\r"))
    with refused("invalid", "CR alone"):
        world["openclaw"].update("MEMORY.md", "- four")
