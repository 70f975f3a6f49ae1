"""What 0.2.0 stored of projects, corrections and handoffs. scripts/make_projects_fixture.py wrote the fixture."""

import json
import tarfile
from pathlib import Path

import pytest
from support.machines import bare, first_machine, heads, sync
from support.world import World


@pytest.fixture
def old(world, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "fixtures/projects-by-0.2.0.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    answers = json.loads((tmp_path / "answers.json").read_text())
    for name, origin in answers["checkouts"].items():
        world.repository(name, origin)
    return answers


def check_answers(world, answers, folder, new=()):
    for answer in answers:
        agent = world.at(folder / answer["place"], answer["client"])
        assert agent.status()["project"] == answer["project"]
        listed, handoffs = (
            agent.search(project=answer["project"], maxResults=100, **more) for more in ({}, {"state": "handoff"})
        )
        assert sorted(hit["id"] for hit in handoffs if hit["id"] not in new) == answer["handoff"]
        # A closed handoff is now listed, and the note that closed one is not.
        notes = (each for each in answer["current"] if agent.text(each) != "This handoff is closed.")
        assert sorted(hit["id"] for hit in listed if "closed" not in hit and hit["id"] not in new) == list(notes)
        if answer["place"] in ("api", "tool"):
            assert f"The page of {answer['place']}." in agent.text("project")


@pytest.mark.parametrize("name", ["desk", "laptop"])
def test_the_same_notes_are_current_in_the_same_checkouts_and_nothing_is_rewritten(world, old, tmp_path, name):
    world.cli("restore", tmp_path / f"{name}.tar")
    before = heads(world.store)
    check_answers(world, old[name], tmp_path)
    assert heads(world.store) == before


def test_machines_that_upgrade_apart_agree_and_old_work_may_arrive_late(world, old, tmp_path):
    laptop, new = world.enter_context(World(tmp_path / "laptop")), []
    for machine, name in ((world, "desk"), (laptop, "laptop")):
        machine.cli("restore", tmp_path / f"{name}.tar")
        machine.configure(**json.loads(machine.places.config.read_text()) | {"pushPrivate": True})
        for place in ("api", "shop", "tool", "old-blog"):
            new.append(machine.at(tmp_path / place, "codex").add(f"New at the {name}.", handoff=True)["id"])
    remote = bare(tmp_path / "remote.git")
    for machine in (world, laptop):
        first_machine(machine, remote)
    sync(world)
    for machine in (world, laptop):
        check_answers(machine, old["laptop"], tmp_path, new)
        assert set(new) <= {hit["id"] for hit in machine["codex"].search(state="handoff", maxResults=100)}


def test_status_says_when_an_old_name_turns_out_to_be_two_projects(world, old, tmp_path):
    world.cli("restore", tmp_path / "desk.tar")
    world.at(tmp_path / "api", "claude").add("From the first host.")
    twin = world.at(world.repository("twin", "git@two.example:acme/api"), "claude")
    assert "The page of api" in twin.text("project")
    assert "example.com/acme/api and in two.example/acme/api" in twin.warnings()
    world.cli("projects", "rename", "acme/api", "example.com/acme/api")
    assert "just the name" not in twin.warnings()
    assert ["The page of api" in world.cli("context", cwd=tmp_path / each).stdout for each in ("api", "twin")] == [
        True,
        False,
    ]
