"""Search, trusted pages, history and the start context, in several projects."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from support.serving import HttpServer
from support.world import refused

API, SHOP = "acme/billing-api", "acme/shop"
PAGE = f"wiki/syntheses/projects/{API}.md"


@pytest.fixture
def api(world):
    return world.within(API, "claude")


@pytest.fixture
def shop(world):
    return world.within(SHOP, "claude")


def test_this_project_and_global_text_come_first_among_many_better_matches(world, api, shop):
    api.add("The tests need `make check`, after the database has been started.")
    api.add("The user likes quiet tests.", project="global")
    for number in range(45):
        world.within(f"acme/other-{number}", "codex").add(f"Tests: tox{number}.")
    hits = api.search("the tests?")
    assert [hit.get("project") for hit in hits[:2]] in ([API, None], [None, API])
    assert hits[2]["project"].startswith("acme/other")
    assert api.search("tests", project="*")[0]["project"].startswith("acme/other")
    assert {hit.get("project") for hit in shop.search("tests", project="billing-api")} == {API, None}
    assert shop.snippets("tests", project="global") == ["The user likes quiet tests."]
    assert "acme/typo has nothing" in api.call("memory_search", query="tests", project="acme/typo")["notice"]
    assert [hit["project"] for hit in shop.search(filter=f'project == "{API}"')] == [API]


def test_another_projects_hit_comes_when_it_is_much_better_or_is_named(api, shop):
    api.add("Run the tests with make.")
    api.add("The shop sends us an error when a card has expired.")
    shop.add("Run the tests with vitest.")
    shop.add("The error ERR_OSSL_EVP_UNSUPPORTED means that node is too new for webpack.")
    assert api.search("webpack error ERR_OSSL_EVP_UNSUPPORTED")[0]["project"] == SHOP
    for question in ("how do I run the tests in shop?", "acme/shop tests", "shop's tests"):
        assert api.snippets(question)[0] == "Run the tests with vitest."
    api.add("Here and in every repo, keep the history linear.", project="global")
    assert api.snippets("How are things tested here, in this repo?")[0] == "Run the tests with make."
    assert shop.snippets("billing api tests")[0] == "Run the tests with make."
    assert {hit["project"] for hit in shop.search("billing-api")} == {API}


def test_the_timeline_has_other_projects_last_and_pages_to_its_end(world, api, shop):
    for number in range(12):
        [api, shop, world["claude"]][number % 3].add(f"n{number}", pinned=number == 1)
    shown = [hit["snippet"] for hit in api.everything("memory_search", "results", maxResults=3)]
    assert shown == [f"n{number}" for number in (11, 9, 8, 6, 5, 3, 2, 0, 1, 10, 7, 4)]
    assert world["claude"].snippets(maxResults=3) == ["n1", "n11", "n10"]


@pytest.mark.parametrize("question", ["what was I doing here last Tuesday", "What was I working on here last tuesday?"])
def test_a_day_in_a_question_means_that_day_here(world, api, shop, question):
    world.now = datetime(2027, 1, 5, 12, tzinfo=UTC)
    api.add("Split the invoice job.")
    for number in range(20):
        shop.add(f"Restyled page {number}.")
    world.now += timedelta(days=2)
    api.add("Working on what we were doing here: retries.")
    assert api.snippets(question)[0] == "Split the invoice job."


def test_replies_stay_with_their_subject_and_a_note_can_be_moved(world, api, shop):
    general, local = api.add("Tabs.", project="global"), api.add("Port 1.")
    assert api.get(general["id"])["metadata"] == {}
    assert world["claude"].add("Port 3.", supersedes=local["id"])["project"] == API
    assert shop.add("Why?", replyTo=local["id"])["project"] == API
    assert "project" not in api.add("pinned", filterName="mine")
    shop.update(local["id"], "And 2.")
    assert shop.get(local["id"])["project"] == API
    world.cli("update", local["id"], "--project", "global")
    assert "project" not in shop.get(local["id"])
    for wrong in (7, "*", ""):
        with refused("invalid", "not a project's name"):
            api.add("x", project=wrong)


def test_each_project_has_a_trusted_page_that_only_a_curator_changes(world, api, shop):
    with refused("not_found", "no trusted page yet"):
        api.get("project")
    with refused("forbidden", "trusted memory"):
        api.update("project", "- Mine.")
    with refused("invalid", "not in a project"):
        world["claude"].propose("- Where?", target="project")
    proposal, other = api.propose("- Port 5672.", target="project", heading="Queue"), shop.propose("- Tabs.")
    assert [(each["target"], each["project"]) for each in shop.proposals()] == [(PAGE, API), ("MEMORY.md", SHOP)]
    assert [each["id"] for each in world.cli_json("proposals", "--project", "shop")["proposals"]] == [other]
    world["openclaw"].accept(proposal)
    assert f"# {API}\n" in world.read(PAGE)
    assert api.get("project", heading="Queue")["text"] == "### Queue\n\n- Port 5672.\n"
    assert [(hit["project"], hit["curated"]) for hit in shop.search("queue port")] == [(API, True)]


def test_a_curator_sends_a_proposal_to_the_other_of_the_two(world, api):
    curator = world.within(SHOP, "openclaw")  # its own project must not count
    local, general = api.propose("- Port 5672.", heading="Queue"), api.propose("- Ada likes tea.", target="project")
    assert f"+++ b/{PAGE}" in curator.accept(local, target="project")["diff"]
    curator.accept(general, target="MEMORY.md", content="- Ada drinks tea.")
    assert world.read() == "- Ada drinks tea.\n"
    assert ("5672" in world.read(PAGE), "tea" in world.read(PAGE)) == (True, False)
    origin = curator.call("memory_history", path="MEMORY.md", line=1)["origin"]
    assert (origin["proposal"], origin["proposedBy"], api.proposal(local)["reworded"]) == (general, "claude", True)
    nowhere, replacing = world["codex"].propose("- x"), api.propose("coffee", mode="replace", old="tea")
    with refused("invalid", "not made in a project"):
        curator.accept(nowhere, target="project")
    with refused("invalid", "more than add"):
        curator.accept(replacing, target="project")
    with refused("forbidden"):
        curator.accept(nowhere, target="memory/codex/x.md")
    assert len(curator.proposals()) == 2


def test_a_section_moves_in_one_commit_that_keeps_each_lines_origin_and_can_be_undone(world, api):
    curator = world.within(API, "openclaw")
    world.write("MEMORY.md", "# Memory\n\n## Billing\n\n- By hand.\n\n### Queue\n\n- Old.\n\n## People\n\n- Ada.\n")
    proposal = api.propose("- Port 5672.", heading="Queue")
    curator.accept(proposal)
    before = world.read()
    with refused("forbidden"):
        api.update("MEMORY.md", heading="Billing", moveTo="project")
    for wrong, code in (
        ({"heading": "Nothing"}, "not_found"),
        ({}, "invalid"),
        ({"heading": "Billing", "mode": "delete"}, "invalid"),
    ):
        with refused(code):
            curator.update("MEMORY.md", moveTo="project", **wrong)
    moved = curator.update("MEMORY.md", heading="Billing", moveTo="project")
    assert world.read() == "# Memory\n\n## People\n\n- Ada.\n"
    assert world.git("show", "--format=", "--name-only", moved["commit"]).split() == ["MEMORY.md", PAGE]
    lines = world.read(PAGE).split("\n")
    origins = [
        curator.call("memory_history", path="project", line=lines.index(line) + 1)["origin"]
        for line in ("- By hand.", "- Port 5672.")
    ]
    assert [(each["kind"], each["proposal"]) for each in origins] == [("edit", None), ("proposal", proposal)]
    curator.call("memory_revert", commit=moved["commit"])
    assert (world.read(), (world.root / PAGE).exists()) == (before, False)


def test_history_and_export_keep_to_a_project(world, api, shop):
    kept, gone = api.add("Kept."), api.add("Gone.")
    api.add("Private.", visibility="private")
    shop.add("Shop.")
    api.add("Global.", project="global")
    api.update(gone["id"], mode="delete")
    world.within(API, "openclaw").update("project", "- Trusted.")
    commits = world["codex"].call("memory_history", project="billing-api")["commits"]
    assert sorted(each["subject"].split()[0] for each in commits) == ["Append", "Delete", "Note:", "Note:"]
    assert {each["project"] for each in commits} == {API}
    assert [json.loads(line)["id"] for line in world.cli("export", "--project", API).stdout.splitlines()] == [
        kept["id"]
    ]
    assert "Global." in world.cli("export", "--project", "global").stdout
    assert len(world.cli("export", MCP_MEMORY_PROJECT=API).stdout.splitlines()) == 4
    assert "no project acme/typo" in world.cli("export", "--project", "acme/typo", code=1).stderr


def test_renaming_and_joining_projects(world, api, shop):
    api.add("One.")
    world.within(API, "codex").add("Two.", visibility="private")
    shop.add("Three.")
    for project in (API, SHOP):
        world.within(project, "openclaw").update("project", f"- About {project[5]}.")
    waiting = api.propose("- More.", target="project")
    assert "Only the owner" in world.cli("projects", "rename", API, "x", who="claude", code=1).stderr
    assert waiting in world.cli("projects", "rename", API, "acme/pay", code=1).stderr
    api.review(waiting, "withdraw")
    tips = world.git("for-each-ref", "refs/heads")
    assert world.cli_json("projects", "rename", "billing-api", "acme/pay", "--dry-run")["notes"] == 2
    assert world.git("for-each-ref", "refs/heads") == tips
    assert len(world.cli_json("projects", "rename", "billing-api", "acme/pay")["commits"]) == 2
    assert "# acme/pay\n" in world.read("wiki/syntheses/projects/acme/pay.md")
    assert "both acme/pay" in world.cli("projects", "rename", API, "acme/pay", code=1).stderr
    assert "no project" in world.cli("projects", "rename", "typo", "acme/pay", code=1).stderr
    assert "could mean acme/shop" in world.cli("projects", "rename", "pay", "shop", code=1).stderr
    assert world.cli_json("projects", "rename", "pay", SHOP)["joined"]
    [project] = world.cli_json("projects")["projects"]
    assert (project["name"], project["notes"]) == (SHOP, 3)
    assert "- About s.\n- About b.\n" in shop.text("project")


def test_after_a_rename_the_old_name_still_means_the_project(world, api):
    curator = world["openclaw"]
    world.within(API, "openclaw").update("project", "- First.")
    poison, waiting = world.within(API, "codex").propose("- Poison.", target="project"), api.propose("- Port 1.")
    curator.accept(poison)
    for old, new in ((API, "acme/other"), ("acme/other", API), (API, "acme/pay")):
        world.cli("projects", "rename", old, new)
    api.add("From a clone with the old origin.")
    assert (api.status()["project"], api.search("clone")[0]["project"]) == ("acme/pay", "acme/pay")
    assert "acme/pay.md" in curator.accept(waiting, target="project")["diff"]
    assert len(world.cli_json("proposals", "--status", "accepted", "--project", "pay")["proposals"]) == 2
    assert "Undid 1 of 1" in world.cli("revert", "--client", "codex", "--since", "1h", "-y").stdout
    assert "- First.\n- Port 1.\n" in api.text("project")
    assert [(each["name"], each["notes"]) for each in world.cli_json("projects")["projects"]] == [("acme/pay", 1)]


def test_text_with_no_heading_of_its_own_does_not_land_under_another(world):
    one, two = (world.within(name, "openclaw") for name in (API, SHOP))
    one.update("project", "- Never force-push.\n\n## Staging\n\n- Safe to wipe.")
    two.update("project", "- Two.\n\n## Legacy\n\n- Old host.")
    two.update("project", "- Named the notes.", heading="Notes")
    world.cli("projects", "rename", API, SHOP)
    assert "- Two.\n- Named the notes.\n- Never force-push.\n\n## Legacy" in two.text("project")
    two.update("project", heading="Notes", moveTo="MEMORY.md")
    assert ("Old host" in world.read(), "Old host" in two.text("project")) == (True, False)


def test_a_named_project_is_never_ignored_and_a_slip_in_it_is_caught(world, api, shop):
    shop.add("#infra here")
    api.add("#infra there")
    assert world.cli_json("tags", "rename", "infra", "plat", "--project", "shop")["notes"] == 1
    assert world.cli_json("tags", "--project", API)["tags"] == [{"tag": "infra", "count": 1}]
    for command in (["purge", "--entry", "x"], ["revert", "abcdef"], ["reject", "x"], ["list"]):
        assert "no effect" in world.cli(*command, "--project", SHOP, code=1).stderr
    first, second = api.propose("- One."), api.propose("- Two.")
    assert "no project shopp" in world.cli("accept", first, "--target", "project", "--project", "shopp", code=1).stderr
    world.cli("accept", first, "--target", "project", "--project", "shop")
    assert "- One." in api.text("project:shop")
    assert api.status()["decisions"][0]["target"].endswith("shop.md")
    assert shop.call("memory_propose_update", target="project", content="- More.", rationale="r")["warnings"] == []
    assert "new project, shopp" in world.cli("add", "x", "--project", "shopp").stderr
    assert api.proposal(second)["status"] == "open"


def test_over_http_a_header_names_the_project_and_the_servers_own_folder_does_not(world, monkeypatch):
    monkeypatch.chdir(world.repository("elsewhere"))
    server = HttpServer(world)
    http = server.client(server.token("claude"))
    assert "project" not in http.post("/api/v1/notes", json={"content": "x"}).json()
    assert http.post("/api/v1/notes", json={"content": "x"}, headers={"Gitmem-Project": API}).json()["project"] == API
    assert http.get("/api/v1/status", headers={"Gitmem-Project": "../"}).status_code == 400


def context(world, project, *options):
    return world.cli("context", "--project", project, *options, who="claude").stdout


def test_the_context_is_this_projects_and_global(world, api, shop):
    world["openclaw"].update("MEMORY.md", "- Everywhere.")
    for project, agent in ((API, api), (SHOP, shop)):
        world.within(project, "openclaw").update("project", f"- Page of {project}.")
        world.within(project, "owner").add(f"Pinned in {project}.", pinned=True)
        world.within(project, "owner").add("Unpinned.")
        agent.add(f"Own in {project}.")
    world["owner"].add("Pinned for all.", pinned=True)
    world["owner"].add("Hidden.", pinned=True, visibility="private")
    world.within(API, "codex").add("Unreviewed.")
    api.add("Own for all.", project="global")
    text = context(world, API)
    wanted = ["Everywhere.", f"Page of {API}", f"Pinned in {API}", "Pinned for all", f"Own in {API}", "Own for all"]
    assert sorted(wanted, key=text.index) == wanted
    assert not re.search("shop|Unpinned|Hidden|Unreviewed|openclaw:|pageType", text)
    assert "acme" not in context(world, "global")


@pytest.mark.parametrize("budget", [1500, 4000, 9800])
def test_a_long_memory_loses_whole_sections_and_first_those_of_other_projects(world, api, shop, budget):
    shop.add("A note, so that the project is known.")
    titles = ["Shop", "Project: unheard-of", *(f"Topic {n}" for n in range(20)), "Billing API"]
    body = {
        title: "".join(f"- {title[-2:]} line {n} {'x' * 80}\n" for n in range(3 if budget < 2000 else 12))
        for title in titles
    }
    world.write("MEMORY.md", "# Memory\n" + "".join(f"\n## {title}\n\n{text}" for title, text in body.items()))
    text = context(world, API, "--budget", budget)
    assert len(json.dumps(text, ensure_ascii=False).encode()) <= budget
    shown = [title for title in titles if f"## {title}\n" in text]
    assert shown[-1] == "Billing API"
    assert all(body[title] in text for title in shown)
    assert not {"Shop", "Project: unheard-of"} & set(shown)
    left_out = text.partition("Left out for room: ")[2]
    assert all(title in left_out for title in titles if title not in shown) or " more." in left_out
    assert api.get("MEMORY.md", heading="Shop")["text"] == f"## Shop\n\n{body['Shop']}\n"


def test_the_size_warning_comes_no_later_than_the_cut(world, api):
    for number in range(30):
        api.add(f"{number} " + "a long note " * 40, pinned=True)
    for sections in (12, 13, 14, 15, 16):
        world.write("MEMORY.md", "".join(f"## Topic {n}\n\n- {'x' * 480}\n\n" for n in range(sections)))
        assert ("leaves out whole sections" in api.warnings()) == (sections > 13)
        assert sections > 13 or "Left out" not in context(world, API)
