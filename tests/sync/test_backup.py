import hashlib
import json
import tarfile
import threading

import pytest
from support import FIXTURES
from support.machines import bare, heads
from support.world import World, refused


def test_a_backup_taken_under_writes_restores_whole(world, tmp_path):
    world.configure(timezone="Asia/Shanghai")
    world["claude"].add("Hidden", visibility="private")
    world["openclaw"].accept(world["codex"].propose("- A fact."))
    waiting = world["codex"].propose("- Another.")
    stop, written, writer = threading.Event(), [world["claude"].add("Busy")], world.fresh("claude")
    thread = threading.Thread(target=lambda: [written.append(writer.add("Busy")) for _ in iter(stop.is_set, True)])
    thread.start()
    before = len(written)
    file = tmp_path / "memory.tar"
    printed = world.cli("backup", file, who=None).stdout
    stop.set()
    thread.join()

    assert printed == f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file}\n"
    assert file.stat().st_mode & 0o777 == 0o600
    assert "no recent backup" not in world["openclaw"].warnings()
    with World(tmp_path / "new") as new:
        new.cli("restore", file)
        assert (new.read(), new.cli_json("config", "timezone")) == ("- A fact.\n", "Asia/Shanghai")
        assert new["claude"].snippets("hidden") == ["Hidden"]
        assert new["claude"].text(written[before - 1]["id"]) == "Busy"
        new["openclaw"].accept(waiting)
        new.check_sound()


def test_nothing_that_differs_is_overwritten_and_damage_is_noticed(world, tmp_path):
    world["openclaw"].update("MEMORY.md", "- A fact.")
    file = tmp_path / "memory.tar"
    file.write_text("Something of mine")
    assert "not a gitmem backup" in world.cli("backup", file, code=1).stderr
    file.unlink()
    for _ in range(2):
        world.cli("backup", file)
    assert "already" in world.cli("restore", file, code=1).stderr
    with World(tmp_path / "new") as new:
        new.write("MEMORY.md", "- Mine.\n")
        assert "MEMORY.md" in new.cli("restore", file, code=1).stderr
        assert new.read() == "- Mine.\n"
        new.write("MEMORY.md", "- A fact.\n")
        (tmp_path / "damaged.tar").write_bytes(file.read_bytes().replace(b"PACK\0", b"PACK\1"))
        assert "damaged" in new.cli("restore", tmp_path / "damaged.tar", code=1).stderr
        new.cli("restore", file)
        assert heads(new.store) == heads(world.store)


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("format-*.tar.gz")), ids=lambda path: path.name)
def test_a_store_of_each_released_format_opens_whole(world, fixture):
    """The archive is a whole workspace as that release left it, with the answers that it gave."""
    with tarfile.open(fixture) as archive:
        archive.extractall(world.root, filter="data")
    before = heads(world.store)
    for who, tool, arguments, answer in json.loads((world.root / "answers.json").read_text()):
        assert_holds(world[who].call(tool, **arguments), answer)
    assert heads(world.store) == before
    for proposal in world["owner"].proposals():
        world["owner"].accept(proposal["id"])
    assert "- Still open." in world.read()
    assert world.cli_json("doctor")["ok"]


def assert_holds(found, expected):
    """A later version may add fields."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == expected


def test_a_newer_format_is_refused_by_name(world, tmp_path):
    world["claude"].add("A note")
    root = world.git("commit-tree", "main^{tree}", "-m", "Start a gitmem store\n\nFormat: 2\nStore: 0").strip()
    remote = bare(tmp_path / "remote.git")
    world.git("push", "-q", str(remote), f"{root}:refs/heads/main")
    assert "format 2" in world.cli("remote", remote, code=1).stderr
    world.git("update-ref", "refs/gitmem/root", root)
    with refused("unavailable", "format 2", "Upgrade"):
        world["claude"].add("Another")
