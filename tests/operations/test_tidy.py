"""Trusted lines that outlive their sources, the curator's tidying, and a queue that is quick to judge."""

from datetime import timedelta

import pytest
from support.world import World, refused

from gitmem.base.times import utc_now

LINE = "- The queue's port is 5671."


def items(agent, **arguments):
    return agent.everything("memory_tidy", "items", **arguments)


def settle(agent, item):
    return agent.call(item["call"]["tool"], **item["call"]["arguments"])


@pytest.fixture
def source(world):
    world.write("MEMORY.md", "# Memory\n\n## Ports\n\n- The web server is on 80.\n")
    note = world["claude"].add("The queue listens on 5671.", expires="30d")["id"]
    world["openclaw"].accept(world["claude"].propose("- port 5671", heading="Ports", sources=[note]), content=LINE)
    return note


@pytest.mark.parametrize("reason", ["superseded", "expired", "deleted"])
def test_a_trusted_line_is_flagged_wherever_it_is_shown(world, source, reason):
    codex = world["codex"]
    assert "outdated" not in codex.get("MEMORY.md")
    if reason == "superseded":
        codex.add("The broker has moved to 5672.", supersedes=source)
    elif reason == "expired":
        world["claude"].update(source, metadata={"expires": "2020-01-01"})
    else:
        world["claude"].update(source, mode="delete")
    [flag] = codex.get("MEMORY.md")["outdated"]
    assert (flag["line"], flag["reason"], flag["source"]) == (6, reason, source)
    assert next(hit for hit in codex.search("queue port") if hit["curated"])["outdated"] == [flag]
    origin = codex.call("memory_history", path="MEMORY.md", line=6)["origin"]
    assert origin["outdated"] == flag
    assert reason == "deleted" or origin["sourceNotes"][0][reason]
    assert f"{LINE} [outdated: " in world.cli("context", who="codex").stdout
    assert "may be out of date" in world.cli("why", "MEMORY.md:6").stdout
    assert world["external:bot"].get("MEMORY.md")["outdated"] == [{"line": 6, "reason": reason}]

    [item] = items(world["openclaw"], kind="outdated")
    settle(world["openclaw"], item)
    assert "5671" not in world.read()
    assert ("- The broker has moved to 5672." in world.read()) == (reason == "superseded")
    assert items(world["openclaw"]) == []


def test_a_source_that_is_archived_flags_its_line_and_one_that_is_unreadable_does_not(world, source):
    assert "outdated" not in world["external:bot"].get("MEMORY.md")
    world["claude"].update(source, metadata={"archived": True})
    for reader in ("codex", "external:bot"):
        assert [flag["reason"] for flag in world[reader].get("MEMORY.md")["outdated"]] == ["archived"]


def test_the_flag_follows_a_moved_line_and_spares_its_twin(world, source):
    world["claude"].update(source, mode="delete")
    world["openclaw"].update("wiki/syntheses/twin.md", LINE)
    assert "outdated" not in world["codex"].get("wiki/syntheses/twin.md")
    world["openclaw"].update("MEMORY.md", heading="Ports", moveTo="wiki/syntheses/ports.md")
    assert world["codex"].call("wiki_get", slug="ports")["outdated"][0]["source"] == source


def test_confirming_a_line_holds_on_every_machine_until_there_is_a_new_reason(world, source, tmp_path):
    correction = world["claude"].add("The queue listens on 5671, with TLS.", supersedes=source)["id"]
    [item] = items(world["openclaw"], kind="outdated")
    for _ in range(2):
        assert world["openclaw"].call("memory_tidy", dismiss=item["id"])["dismissed"] == [item["id"]]
    assert world["codex"].snippets("dismissed") == []
    world.cli("backup", tmp_path / "backup.tar")
    with World(tmp_path / "other") as other:
        other.cli("restore", tmp_path / "backup.tar")
        assert "outdated" not in other["codex"].get("MEMORY.md") | other["external:bot"].get("MEMORY.md")
    world["claude"].add("It is 5672.", supersedes=correction)
    assert world["codex"].get("MEMORY.md")["outdated"]


def test_only_a_curator_tidies_and_only_what_is_listed(world, source):
    with refused("forbidden", "curator"):
        world["codex"].call("memory_tidy")
    with refused("not_found", "nothing was dismissed"):
        world["openclaw"].call("memory_tidy", dismiss=source)
    with refused("invalid", "itself"):
        world["codex"].add("Forged.", dismissesItems="outdated-0")


def test_an_outdated_claim_is_marked_as_superseded(world):
    note = world["claude"].add("The queue listens on 5671.")["id"]
    draft = world["claude"].call("wiki_update", slug="queue", claims=[{"text": "The port: 5671"}])["path"]
    world["openclaw"].accept(world["claude"].propose(draft, "wiki/syntheses/queue.md", mode="promote", sources=[note]))
    world["claude"].update(note, mode="delete")
    assert "5671 [outdated]" in world["codex"].call("wiki_get", slug="index")["content"]
    settle(world["openclaw"], *items(world["openclaw"], kind="outdated"))
    assert world["codex"].call("wiki_get", slug="queue")["claims"][0]["status"] == "superseded"
    assert items(world["openclaw"], kind="outdated") == []


@pytest.mark.parametrize("curator", ["openclaw", "owner"])
def test_two_notes_become_one_fact_and_then_a_trusted_line_that_knows_its_source(world, curator):
    shop = world.within("acme/shop", "claude")
    old = shop.add("Batches flush at 500 lines.")["id"]
    shop.add("Lunch is at noon.")
    shop.add("Batches flush at 900 lines.", visibility="private")
    world.within("acme/blog", "claude").add("Batches flush at 700 lines.")
    new = shop.add("Batches flush at 2000 lines.")["id"]
    [pair] = items(world[curator])
    assert (pair["kind"], pair["ids"]) == ("similar", [old, new])
    settle(world[curator], pair)
    [hit] = world["codex"].search("batches", project="shop")
    assert hit["snippet"] == "Batches flush at 2000 lines."

    [worth] = items(world[curator])
    assert (worth["kind"], worth["ids"]) == ("promote", [hit["id"]])
    settle(world[curator], worth)
    assert items(world[curator]) == []
    world["owner"].update(hit["id"], mode="delete")
    assert shop.get("project")["outdated"]


def test_a_note_that_contradicts_a_trusted_line_is_paired_with_it(world):
    world.write("MEMORY.md", "- Deploys go out on Tuesdays.\n- Lunch is at noon.\n")
    world["owner"].status()
    world["codex"].add("Deploys go out on Thursdays.")
    world.now = utc_now() - timedelta(days=1)
    world["codex"].add("Lunch is at one.")
    settle(world["openclaw"], *items(world["openclaw"]))
    assert world.read() == "- Deploys go out on Thursdays.\n- Lunch is at noon.\n"


def test_a_correction_is_never_put_in_place_of_a_line_that_it_is_not_about(world):
    port, day = (world["claude"].add(text)["id"] for text in ("The queue is on 5671.", "Deploys are on Thursdays."))
    lines = "- The queue is on 5671.\n- The queue is durable.\n- Deploys are on Thursdays."
    world["openclaw"].accept(world["claude"].propose(lines, sources=[port, day]))
    world["codex"].add("It has moved to 5672.", supersedes=port)
    found = items(world["openclaw"], kind="outdated")
    assert [(item["line"], item["ids"][0], "call" in item) for item in found] == [(1, port, False), (2, port, False)]
    with refused("invalid", "no new line"):
        world["openclaw"].update("MEMORY.md", "- The queue is durable.", sources=[day])


def test_a_private_correction_is_not_shown_or_copied(world, source):
    world["claude"].add("It is on 7777.", supersedes=source, visibility="private")
    [item] = items(world["owner"])
    assert "7777" not in str(item)


def test_an_oversize_file_loses_a_projects_section_first(world):
    world.within("acme/shop", "claude").add("A note.")
    world.write("MEMORY.md", f"# Memory\n\n## Habits\n\n{'word ' * 1200}\n\n## shop\n\n{'more ' * 400}\n")
    settle(world["openclaw"], *items(world["openclaw"], kind="oversize"))
    assert "more more" in world.read("wiki/syntheses/projects/acme/shop.md")
    assert items(world["openclaw"], kind="oversize") == []


def test_settling_a_page_makes_the_next_skip_nothing(world):
    for number in range(40):
        world.now = utc_now() + timedelta(seconds=number)
        for value in ("one", "two"):
            world["claude"].add(
                f"Alpha{number}x beta{number}y gamma{number}z is {value}.".replace(
                    str(number), chr(0x430 + number % 20) * (1 + number // 20)
                )
            )
    everything = [item["id"] for item in items(world["owner"], kind="similar")]
    page = world["owner"].call("memory_tidy", kind="similar")
    world["owner"].call("memory_tidy", dismiss=[item["id"] for item in page["items"]])
    rest = world["owner"].call("memory_tidy", kind="similar", cursor=page["nextCursor"])["items"]
    assert rest[0]["id"] == everything[len(page["items"])]


def test_a_person_walks_through_the_items(world, source):
    assert "nothing to tidy" in world.cli("tidy").stdout
    world["claude"].add("The broker has moved to 5672.", supersedes=source)
    world["claude"].add("Answer briefly.", pinned=True)
    shown = world.cli("tidy", stdin="?\ny\nd\n").stdout
    assert "d - dismiss" in shown
    assert "That was all" in shown
    assert ("5672" in world.read(), "briefly" in world.read(), items(world["owner"])) == (True, False, [])


@pytest.mark.parametrize(
    ("trusted", "proposed"),
    [
        ("Deploys go out on Tuesdays.", "Billing ships on Thursdays."),
        ("We use yarn.", "The package manager is pnpm."),
        ("The database is MySQL 8.", "Everything is stored in Postgres."),
        ("Standup is at 9:30.", "The daily standup has moved to ten."),
        ("Indent with tabs.", "Use two spaces for indentation."),
    ],
)
def test_a_proposal_is_shown_beside_the_line_that_it_contradicts(world, trusted, proposed):
    world.write("MEMORY.md", f"# Memory\n\n- Answer briefly.\n- {trusted}\n- The office is in Leeds.\n")
    proposal = world["claude"].propose(f"- {proposed}")
    for shown in (world["openclaw"].proposal(proposal), *world["openclaw"].proposals()):
        assert [(each["text"], each["line"]) for each in shown["similar"]] == [(f"- {trusted}", 4)]


def test_forty_proposals_are_judged_in_a_few_calls(world):
    note = world["claude"].add("A source.")["id"]
    made = [world["claude"].propose(f"- Fact {n}\n### Aside {n}", heading="Facts", sources=[note]) for n in range(40)]
    listed = world["openclaw"].proposals()
    assert (listed[7]["heading"], listed[7]["text"]) == ("Facts", "- Fact 7\n### Aside 7")
    assert listed[7]["sources"][0]["time"]
    world["openclaw"].review(made[:15], "reject", comment="Passing.")
    with refused("invalid", "one wording"):
        world["openclaw"].accept(made[15:], content="- Mine")
    result = world["openclaw"].accept([*made[14:], "mistyped"])
    assert [each["id"] for each in result["results"]] == made[15:]
    assert [(each["id"], each["code"]) for each in result["failed"]] == [
        (made[14], "conflict"),
        ("mistyped", "not_found"),
    ]
    assert "+- Fact 15" in result["results"][0]["diff"]
    world["codex"].review(world["codex"].propose("- Other"), "withdraw")
    mine = world["claude"].everything("memory_proposals", "proposals", status="rejected", client="claude")
    assert [each["reason"] for each in mine] == ["Passing."] * 15
    assert world["claude"].call("memory_proposals", status="withdrawn", client="claude")["proposals"] == []
