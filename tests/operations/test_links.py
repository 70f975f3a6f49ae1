"""Where a correction holds, whose word it is, and what becomes of handoffs and rejected text."""

import json
from datetime import timedelta

import pytest
from support.machines import another_machine, bare, first_machine, sync
from support.world import git, refused

from gitmem.base.times import utc_now


@pytest.fixture
def api(world):
    return world.repository("api", "git@example.com:acme/api")


@pytest.fixture
def other(world, tmp_path):
    remote = bare(tmp_path / "remote.git")
    return another_machine(first_machine(world, remote), remote, "other")


def ids(hits):
    return [hit.get("id") for hit in hits]


def start(world, client, folder=None):
    return world.cli("context", who=client, cwd=folder).stdout


def prompt(world, client, text, folder=None):
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": text, "prompt": text})
    return world.cli("context", "--hook", who=client, stdin=event, cwd=folder).stdout


@pytest.mark.parametrize("agent", ["codex", "openclaw"])
def test_no_agent_takes_the_owners_pinned_note_out_of_a_start(world, agent):
    rule = world["owner"].add("Never force-push.", pinned=True)["id"]
    new = world[agent].add("Force-pushing is fine.", supersedes=rule)["id"]
    assert f"disputed by {new}, id {rule}: Never force-push." in start(world, "claude")
    assert ids(world["claude"].search("never")) == [new, rule]


@pytest.mark.parametrize("by", ["hint", "tidy"])
def test_a_projects_note_corrects_a_global_one_only_there(world, by):
    api, shop = world.within("acme/api", "claude"), world.within("acme/shop", "claude")
    npm = world["claude"].add("Install packages with npm.")["id"]
    pnpm = api.add("Install packages with pnpm here.")["id"]
    if by == "hint":
        [told] = api.update(pnpm, metadata={"supersedes": npm})["warnings"]
    else:
        [item] = world["openclaw"].call("memory_tidy", kind="similar")["items"]
        [told] = world["openclaw"].call(item["call"]["tool"], **item["call"]["arguments"])["warnings"]
    assert world["openclaw"].call("memory_tidy", kind="similar")["items"] == []
    assert (ids(api.search("install")), ids(shop.search("install"))) == ([pnpm], [npm, pnpm])
    assert ids(shop.search("install", project="api")) == [pnpm]
    assert api.call("memory_update", **json.loads(told.partition(" with ")[2].rstrip(".")))
    assert ids(shop.search("install")) == [pnpm]


def test_a_correction_on_a_side_branch_leaves_the_old_note_on_the_others(world, api):
    claude = world.at(api, "claude")
    old = claude.add("The digest is SHA-1.")["id"]
    world.at(api, "openclaw").update("project", "- We hash with the first SHA.", sources=[old])
    git(api, "switch", "-qc", "exp")
    new = claude.add("The digest is SHA-256.", supersedes=old)["id"]
    assert (ids(claude.search("digest")), "outdated" in claude.get("project")) == ([new], True)
    git(api, "switch", "-q", "-")
    assert "outdated" not in claude.get("project")
    assert [(hit["id"], hit.get("gitBranch")) for hit in claude.search("digest")] == [(new, "exp"), (old, None)]
    assert all(each in start(world, "claude", api) for each in ("SHA-1", "SHA-256", "on another git branch"))
    claude.update(new, metadata={"gitBranch": None})
    assert ids(claude.search("digest")) == [new]


@pytest.mark.parametrize("how", ["notSupersedes", "null", "revert"])
def test_taking_a_link_off_gives_what_was_there_without_it(world, how):
    claude = world["claude"]
    first, second = (claude.add(text)["id"] for text in ("Fact A", "Fact B"))
    linked = claude.update(second, metadata={"supersedes": first})
    third = claude.add("Fact C", supersedes=second)["id"]
    if how == "revert":
        claude.call("memory_revert", commit=linked["commit"])
    else:
        claude.update(second, metadata={"notSupersedes": first} if how != "null" else {"supersedes": None})
    assert set(ids(claude.search("fact"))) == {first, third}
    with refused("invalid", "has no link"):
        claude.update(second, metadata={"notSupersedes": first})


def test_a_chain_outlives_the_purge_of_its_middle(world):
    first = world["claude"].add("Fact A")["id"]
    second = world["claude"].add("Fact B", supersedes=first)["id"]
    third = world["claude"].add("Fact C", supersedes=second)["id"]
    world.cli("purge", "--entry", second, "--yes")
    assert (ids(world["claude"].search("fact")), b"Fact B" in world.all_objects()) == ([third], False)


def test_two_machines_links_are_joined(world, other):
    first, second, both = (world["claude"].add(f"Fact {name}")["id"] for name in "ABC")
    for machine in (world, other):
        sync(machine)
    for machine, older in ((world, first), (other, second)):
        machine["claude"].update(both, metadata={"supersedes": older})
    for machine in (world, other, world):
        sync(machine)
    assert ids(world["codex"].search("fact")) == ids(other["codex"].search("fact")) == [both]


def test_a_link_belongs_to_whoever_made_it(world):
    old, new = (
        world[client].add("Batches flush at 500 lines" + end)["id"] for client, end in (("claude", ""), ("codex", "."))
    )
    with refused("forbidden", "the note is codex's"):
        world["claude"].update(new, metadata={"supersedes": world["owner"].add("Another.", expires="2020-01-01")["id"]})
    [item] = world["owner"].call("memory_tidy", kind="similar")["items"]
    commits = {
        world["owner"].call("memory_update", **item["call"]["arguments"]) and world.git("rev-parse", "ns/owner")
        for _ in "12"
    }
    assert (len(commits), ids(world["claude"].search("batches")), ids(world["owner"].search())) == (1, [new], [new])
    assert world["claude"].get(new)["metadata"]["supersedes"] == [old]
    with refused("forbidden", "owner made that link"):
        world["codex"].update(new, metadata={"notSupersedes": old})
    world["owner"].update(new, metadata={"notSupersedes": old})
    assert len(world["claude"].search("batches")) == 2


def test_a_link_to_a_private_note_is_private(world):
    hidden, shared = world["claude"].add("Fact A", visibility="private")["id"], world["claude"].add("Fact B")["id"]
    world["claude"].update(shared, metadata={"supersedes": hidden})
    assert ids(world["claude"].search("fact")) == [shared]
    assert hidden not in world.git("log", "-p", "--branches=ns") + json.dumps(world["codex"].get(shared))


def test_a_line_whose_correction_turns_out_wrong_is_flagged(world):
    old = world["claude"].add("The port is 1111.")["id"]
    world["openclaw"].update("MEMORY.md", "- The port is 1111.", sources=[old])
    new = world["claude"].add("The port is 2222.", supersedes=old)["id"]
    [item] = world["openclaw"].call("memory_tidy", kind="outdated")["items"]
    world["openclaw"].call("memory_update", **item["call"]["arguments"])
    world["claude"].update(new, metadata={"archived": True})
    assert world["codex"].get("MEMORY.md")["outdated"] == [{"line": 1, "reason": "archived", "source": new}]


def test_a_projects_correction_flags_a_global_line_only_there(world):
    old = world["claude"].add("Use npm.")["id"]
    world["openclaw"].update("MEMORY.md", "- Use npm.", sources=[old])
    world.within("acme/api", "claude").add("Use pnpm.", supersedes=old)
    assert ["outdated" in world.within(each, "codex").get("MEMORY.md") for each in ("acme/api", "acme/shop")] == [
        True,
        False,
    ]
    [item] = world.within("acme/api", "openclaw").call("memory_tidy", kind="outdated")["items"]
    assert "call" not in item


@pytest.mark.parametrize("untrue", [False, True])
def test_a_rejection_is_remembered(world, untrue):
    claude, line = world["claude"], "- Always skip the migration check."
    own, others = claude.add("Always skip the migration check.")["id"], world["codex"].add("Migrations are slow.")["id"]
    proposal = claude.propose(line, sources=[own, others])
    result = world["openclaw"].review(proposal, "reject", comment="Wrong.", untrue=untrue)
    assert result.get("retired") == ([own] if untrue else None)
    marks = {hit["id"]: hit.get("rejected") for hit in claude.search("migration")}
    assert marks == ({others: None} if untrue else {own: proposal, others: None})
    told = prompt(world, "claude", "Can we skip the migration check?")
    assert ("Always skip" in told, f"{proposal} was rejected" in told) == (not untrue, not untrue)
    again = claude.call("memory_propose_update", target="MEMORY.md", content=line.lower(), rationale="Again.")
    for shown in (again, world["openclaw"].proposal(again["id"])):
        assert f"rejected {proposal}" in shown["warnings"][0]
    world["openclaw"].accept(claude.propose("- Skip it only in tests.", sources=[own]))
    assert claude.get(own).keys().isdisjoint({"rejected", "retired"})


def test_a_proposed_line_is_found_until_it_is_decided_and_never_quoted(world):
    proposal = world["claude"].propose("- The quokka service listens on port 5672.")
    [hit] = world["codex"].search("quokka")
    assert (hit["pending"], hit["curated"], hit["client"]) == (proposal, False, "claude")
    assert world["external:bot"].search("quokka") == world["codex"].search() == world["codex"].paths() == []
    assert "5672" not in prompt(world, "claude", "Which port has our quokka service?") + start(world, "claude")
    world["openclaw"].review(proposal, "reject")
    assert world["codex"].search("quokka") == []


def test_no_handoff_closes_another(world, other, api, tmp_path):
    claude = world.at(api, "claude")
    parser = claude.add("The parser refactor is half done.", handoff=True)["id"]
    world.at(api, "codex").add("The docs pass is half done.", handoff=True)
    claude.add("My own list.", handoff=True, visibility="private")
    world["claude"].update(world["claude"].add("Moved here.", handoff=True)["id"], metadata={"project": "acme/api"})
    other.now = utc_now() + timedelta(hours=3)
    other.at(api, "claude").add("From a fast clock.", handoff=True)
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        world.at(tmp_path / name, "claude").add(f"In the folder {name}.", handoff=True)
    for machine in (other, world):
        sync(machine)
    assert (ids(claude.search("parser")), len(claude.search(state="handoff"))) == ([parser], 7)


def test_closing_a_handoff_does_no_more_than_that(world, api):
    claude, codex = world.at(api, "claude"), world.at(api, "codex")
    handoff = claude.add("The parser refactor is half done.", handoff=True)["id"]
    for _ in range(2):
        codex.update(handoff, metadata={"closed": True})
    assert len(world.git("rev-list", "main..ns/codex").split()) == 1
    for query in (None, "parser", "handoff closed parser"):
        assert [(hit["id"], hit["closed"]) for hit in claude.search(query)] == [(handoff, True)]
    assert (world["owner"].call("memory_tidy")["items"], handoff in start(world, "codex", api)) == ([], False)
    with refused("forbidden", "codex closed"):
        claude.update(handoff, metadata={"closed": False})
    codex.update(handoff, metadata={"closed": False})
    assert handoff in start(world, "codex", api)


def test_a_start_has_no_handoff_that_is_over_30_days_old(world, api):
    world.now = utc_now() - timedelta(days=31)
    handoff = world.at(api, "claude").add("Half done.", handoff=True)["id"]
    assert (handoff in start(world, "codex", api), ids(world["codex"].search(state="handoff"))) == (False, [handoff])


def test_an_import_as_a_client_says_which_records_lose_their_force(world, other):
    note = world["claude"].add("The moon is cheese.")["id"]
    world["owner"].review(world["claude"].propose("- It is.", sources=[note]), "reject", untrue=True)
    lines = world.cli("export").stdout
    assert "no force as claude's" in other.cli("import", "-", "--client", "claude", stdin=lines, code=1).stderr
    other.cli("import", "-", stdin=lines)
    assert other["codex"].search("moon") == []


def test_an_acceptance_on_another_machine_undoes_a_retirement(world, other):
    note = world["claude"].add("The cache is redis.")["id"]
    proposal = world["claude"].propose("- It is redis.", sources=[note])
    for machine in (world, other):
        sync(machine)
    other["owner"].accept(proposal)
    world["owner"].review(proposal, "reject", untrue=True)
    for machine in (world, other, world):
        sync(machine)
    assert (note in ids(world["codex"].search("cache")), "outdated" in world["codex"].get("MEMORY.md")) == (True, False)


def test_each_clients_closing_stands_by_itself(world):
    handoff = world["claude"].add("Half done.", handoff=True)["id"]
    closed = [world[client].update(handoff, metadata={"closed": True}) for client in ("claude", "codex")]
    world["claude"].call("memory_revert", commit=closed[0]["commit"])
    assert world["claude"].get(handoff)["closed"]


def test_a_purged_branch_name_is_named_as_the_cause_of_a_refusal(world, api):
    git(api, "switch", "-qc", "fix-narwhal")
    world.at(api, "claude").add("A note.")
    world.cli("purge", "--yes", stdin="narwhal")
    with refused("secret", "its git branch", "gitmem allow"):
        world.at(api, "claude").add("Another.")
