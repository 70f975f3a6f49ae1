"""Projects stay apart unless they are known to be one, and a rename changes only a name."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support.machines import another_machine, bare, first_machine, sync
from support.world import git, refused


@pytest.fixture
def other(world, tmp_path):
    remote = bare(tmp_path / "remote.git")
    return another_machine(first_machine(world, remote), remote, "other")


def started(world, folder):
    return world.cli("context", "--hook", who="claude", cwd=folder).stdout


def with_a_page(world, folder, line):
    world["openclaw"].accept(world.at(folder, "claude").propose(line, target="project"))
    return world.at(folder, "claude")


def test_a_folder_with_a_projects_name_does_not_get_its_page(world):
    api = with_a_page(world, world.repository("acme/api", "git@example.com:acme/api"), "- Deploy on Fridays.")
    play = world.repository("play/api")
    assert "Fridays" not in started(world, play)
    world.at(play, "openclaw").update("project", "- A sketch.")
    assert ("sketch" in api.text("project"), "sketch" in started(world, play)) == (False, True)


def test_one_path_on_two_hosts_is_two_projects(world):
    folders = [world.repository(host, f"git@{host}.example:platform/backend") for host in ("one", "two")]
    agents = [with_a_page(world, folder, f"- Page {folder.name}.") for folder in folders]
    for agent, folder in zip(agents, folders, strict=True):
        agent.add(f"Note {folder.name}.")
    for agent, folder in zip(agents, folders, strict=True):
        assert re.findall(r"(?:Page|Note) (\w+)\.", started(world, folder)) == [folder.name] * 2
        assert agent.status()["project"] == f"{folder.name}.example/platform/backend"


def test_two_such_pages_made_apart_stay_apart(world, other):
    folders = [world.repository(host, f"git@{host}.example:platform/backend") for host in ("one", "two")]
    for machine, folder in zip((world, other), folders, strict=True):
        machine.at(folder, "openclaw").update("project", f"- Page {folder.name}.")
    for machine in (world, other, world):
        sync(machine)
    for folder in folders:
        assert re.findall(r"Page (\w+)", world.at(folder, "codex").text("project")) == [folder.name]


def test_a_proposal_does_not_land_on_a_namesakes_new_page(world):
    one, two = (world.at(world.repository(host, f"git@{host}.example:a/b"), "openclaw") for host in ("one", "two"))
    proposal = world.at(one.caller.folder, "external:bot").propose("- Of one.", target="project")
    two.update("project", "- Of two.")
    world["owner"].accept(proposal)
    assert ["Of one" in each.text("project") for each in (one, two)] == [True, False]


def test_an_ssh_alias_is_its_host(world):
    Path(".ssh").mkdir()
    Path(".ssh/config").write_text("\ufeffHost work\r\n  HostName git.example.com\r\n")
    world.at(world.repository("a", "work:acme/api"), "claude").add("One.")
    world.at(world.repository("b", "https://git.example.com/acme/api"), "claude").add("Two.")
    assert [(each["name"], each["notes"]) for each in world.cli_json("projects")["projects"]] == [("acme/api", 2)]


def test_a_project_that_gains_an_origin_keeps_its_page_whatever_else_turns_up(world):
    tool = world.repository("tool")
    claude = with_a_page(world, tool, "- Mine.")
    git(tool, "remote", "add", "origin", "git@example.com:me/tool")
    world.at(world.repository("other/tool", "git@example.com:other/tool"), "codex").add("Theirs.")
    assert ("- Mine." in claude.text("project"), claude.status()["project"]) == (True, "me/tool")


def test_a_changed_origin_is_told_once_with_the_command_that_joins(world):
    api = world.repository("api", "git@example.com:acme/api")
    with_a_page(world, api, "- Deploy on Fridays.").add("A note.")
    git(api, "remote", "set-url", "origin", "git@example.com:new/api")
    first, second = (json.loads(started(world, api)) for _ in range(2))
    assert ("Fridays" in str(first), "systemMessage" in second) == (False, False)
    world.cli(*first["systemMessage"].partition("run here: gitmem ")[2].split(), cwd=api)
    assert all(each in started(world, api) for each in ("Fridays", "A note."))


def test_a_plain_folder_is_a_project_also_for_an_import(world, tmp_path):
    (folder := tmp_path / "thesis").mkdir()
    memory = tmp_path / "home/.claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(folder)) / "memory"
    memory.mkdir(parents=True)
    (memory / "style.md").write_text("Cite in APA.")
    world.cli("import", "claude")
    assert world.at(folder, "claude").add("Chapter two is due.")["project"] == "thesis"
    git(folder, "init", "-q")
    for where, expected in ((folder, True), (world.repository("elsewhere/thesis"), False)):
        assert [each in started(world, where) for each in ("APA", "Chapter two")] == [expected] * 2


def test_nobody_learns_the_names_of_a_project_that_they_cannot_see(world):
    world.within("me/divorce", "claude").add("A note.", visibility="private")
    world.cli("projects", "rename", "me/divorce", "me/settlement")
    assert world["claude"].search()[0]["project"] == "me/settlement"
    seen = (world.cli(command, who="codex").stdout for command in ("projects", "history", "export", "search"))
    assert not re.search("divorce|settlement", "".join(seen) + world.git("log", "-p", "--branches=ns"))


def test_a_rename_rewrites_no_note(world, other):
    bot, codex = (world.within("acme/api", client) for client in ("external:bot", "codex"))
    world.within("acme/api", "openclaw").update("project", "- Trusted.")
    own, doomed = bot.add("The bot's note.")["id"], world.within("acme/api", "claude").add("Doomed.")["id"]
    for number in range(3):
        codex.add(f"Note {number} #old")
    for machine in (world, other):
        sync(machine)
    other["claude"].update(doomed, mode="delete")
    world.cli("projects", "rename", "acme/api", "acme/pay")
    world.cli("tags", "rename", "old", "new")
    for machine in (other, world):
        sync(machine)
    assert "Undid 3 of 3" in world.cli("revert", "--client", "codex", "--since", "1h", "-y").stdout
    assert [(hit["id"], hit["project"]) for hit in world["owner"].search()] == [(own, "acme/pay")]
    assert (bot.status()["project"], len(bot.search(project="acme/pay"))) == ("acme/pay", 1)
    assert "- Trusted." in bot.text("project")


def test_a_mistyped_name_in_a_move_is_caught(world):
    note = world.within("acme/shop", "claude").add("A note.")["id"]
    for slip in ("acme/shpo", "shopp", "globl"):
        assert "Did you mean" in world.cli("update", note, "--project", slip, code=1).stderr
    assert "new project, garden" in world.cli("update", note, "--project", "garden").stderr


def test_gitmem_can_be_turned_off_in_a_repository(world):
    world["openclaw"].update("MEMORY.md", "- A fact.")
    git(folder := world.repository("secret"), "config", "gitmem.off", "true")
    stop = json.dumps({"hook_event_name": "Stop", "session_id": "s", "last_assistant_message": "Hush."})
    for event in ("", stop):
        assert world.cli("context", "--hook", "--capture", who="claude", stdin=event, cwd=folder).stdout.strip() in (
            "",
            "{}",
        )
    with refused("forbidden", "gitmem.off"):
        world.at(folder, "claude").add("Hush.")
    assert world.at(folder, "owner").search() == []


def test_a_name_with_its_host_means_that_project_for_good(world):
    for host in ("one", "two"):
        world.at(world.repository(host, f"git@{host}.example:acme/api"), "claude").add(f"Of {host}.")
    git(fork := world.repository("fork", "git@two.example:me/api"), "config", "gitmem.project", "two.example/acme/api")
    world.at(fork, "claude").add("Of the fork.")
    world.cli("projects", "rename", "two.example/acme/api", "acme/pay")
    assert world.cli_json("add", "Later.", "--project", "two.example/acme/api")["project"] == "acme/pay"
    assert sorted(re.findall(r"Of ([\w ]+)\.", started(world, fork))) == ["the fork", "two"]
    assert {each["name"]: each["notes"] for each in world.cli_json("projects")["projects"]} == {
        "acme/api": 1,
        "acme/pay": 3,
    }


@pytest.mark.parametrize("was_a_repository", [False, True])
def test_another_repository_in_an_old_folder_does_not_take_its_memory(world, tmp_path, was_a_repository):
    scratch, thing = tmp_path / "scratch", world.repository("thing")
    git(thing, "commit", "-q", "--amend", "--allow-empty", "-m", "Another start")
    scratch.mkdir()
    if was_a_repository:
        world.repository("scratch")
    world.at(scratch, "claude").add("Taxes.")
    shutil.rmtree(scratch)
    git(tmp_path, "clone", "-q", thing, scratch)
    git(scratch, "remote", "set-url", "origin", "git@example.com:other/thing")
    told = started(world, scratch)
    assert ("Taxes" in told, "projects rename scratch other/thing" in told) == (False, True)


def test_pages_that_two_machines_moved_apart_are_told_of_and_can_be_joined(world, other):
    api = world.repository("api", "git@example.com:acme/api")
    world.at(api, "openclaw").update("project", "- Both.")
    for machine in (world, other):
        sync(machine)
    for machine, name in ((world, "one"), (other, "two")):
        machine.cli("projects", "rename", "acme/api", f"acme/{name}")
        machine.at(api, "openclaw").update("project", f"- From {name}.")
    for machine in (world, other, world):
        sync(machine)
    world.cli(*re.search("join them, the owner runs: gitmem (.*)", world["owner"].warnings())[1].split())
    assert sorted(re.findall(r"- (Both|From \w+)", started(world, api))) == ["Both", "From one", "From two"]
