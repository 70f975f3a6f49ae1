"""What is still true: corrections, expiry, handoffs, and what an append says that it may replace."""

import random
import sqlite3
from datetime import UTC, datetime, timedelta

import pytest
from support.world import InProcess, git, refused

from gitmem.rules.access import Caller

START = datetime(2027, 1, 4, 9, tzinfo=UTC)


@pytest.fixture
def world(world):
    world.configure(timezone="UTC")
    world.now = START
    return world


def later(world, **span):
    world.now += timedelta(**span or {"minutes": 1})


def ids(hits):
    return [hit.get("id") for hit in hits]


def context(world, client, **options):
    return world.cli("context", who=client, **options).stdout


@pytest.mark.parametrize(("corrector", "old_stays"), [("claude", False), ("openclaw", False), ("codex", True)])
def test_whatever_finds_a_superseded_note_finds_its_latest_correction_first(world, corrector, old_stays):
    old = world["claude"].add("Install with yarn and a frozen lockfile.")["id"]
    middle = world[corrector].add("Use npm ci.", supersedes=f" {old} ")["id"]
    new = world[corrector].add("Corepack does it all.", supersedes=middle)["id"]
    hits = world["codex"].search("frozen lockfile")
    assert ids(hits) == [new, *([old] if old_stays else [])]
    assert [hit.get("supersededBy") for hit in hits[1:]] == [[new]] * old_stays
    read = world["codex"].get(old)
    assert (read["supersededBy"], read["correction"]["text"]) == ([new], "Corepack does it all.")
    assert set(ids(world["codex"].search(state="superseded"))) == {old, middle}
    assert "yarn" not in context(world, "claude")


@pytest.mark.parametrize("removal", [{"mode": "delete"}, {"metadata": {"archived": True}}])
def test_removing_a_middle_link_brings_no_old_note_back(world, removal):
    claude = world["claude"]
    old = claude.add("The port is 1111.")["id"]
    middle = claude.add("It is 2222.", supersedes=old)["id"]
    new = claude.add("It is 3333.", supersedes=middle)["id"]
    claude.update(middle, **removal)
    assert ids(claude.search("port"))[0] == new
    claude.update(new, **removal)
    assert [(hit["id"], "supersededBy" in hit) for hit in claude.search("port")] == [(old, False)]


def test_a_correction_counts_whatever_the_clocks_said_and_cannot_go_in_a_circle(world):
    old = world["claude"].add("The port is 1111.")["id"]
    later(world, hours=-1)
    new = world["claude"].add("It is 2222.", supersedes=old)["id"]
    assert ids(world["claude"].search("port")) == [new]
    with refused("invalid", "circle"):
        world["claude"].update(old, metadata={"supersedes": new})
    with refused("invalid", "itself"):
        world["claude"].update(new, metadata={"supersedes": new})


def test_a_filter_is_not_widened_by_a_correction(world):
    old = world["claude"].add("The port is 1111.")["id"]
    new = world["codex"].add("It is 2222.", supersedes=old)["id"]
    assert [(hit["id"], hit["supersededBy"]) for hit in world["codex"].search("port", client="claude")] == [
        (old, [new])
    ]


@pytest.mark.parametrize("seed", range(6))
def test_of_any_web_of_corrections_just_the_ends_are_current(world, seed):
    chance, notes, replaced = random.Random(seed), [], set()
    for number in range(12):
        older = chance.sample(notes, min(len(notes), chance.choice([0, 1, 1, 2])))
        notes.append(world["claude"].add(f"Fact {number}", supersedes=older)["id"])
        replaced.update(older)
        later(world, minutes=chance.randint(-5, 9))
    for query in (None, "fact"):
        assert sorted(ids(world["codex"].search(query, maxResults=50))) == sorted(set(notes) - replaced)


def test_a_later_note_that_tells_of_a_change_goes_first_even_if_its_writer_marked_nothing(world):
    old = world["claude"].add("Storybook runs on port 6006.")["id"]
    later(world)
    new = world["codex"].add("Storybook runs on port 6116 now, so that it can be open beside the other team's.")["id"]
    assert ids(world["codex"].search("storybook port")) == [new, old]


@pytest.mark.parametrize(
    ("expires", "last_moment"),
    [
        ("2027-01-05", timedelta(hours=38, minutes=59)),
        ("7d", timedelta(days=7, seconds=-1)),
        ("2027-01-04T10:00Z", timedelta(minutes=59)),
    ],
)
def test_a_note_is_out_of_search_once_it_has_expired(world, expires, last_moment):
    note = world["claude"].add("The deploy freeze is on.", expires=expires)["id"]
    world.now = START + last_moment
    assert ids(world["codex"].search("freeze")) == ids(world["codex"].search()) == [note]
    later(world, minutes=2)
    assert world["codex"].search("freeze") == world["codex"].search() == []
    assert world["codex"].get(note)["expired"]
    assert ids(world["codex"].search("freeze", state="expired")) == [note]
    world["claude"].update(note, metadata={"expires": None})
    assert ids(world["codex"].search("freeze")) == [note]


def test_a_correction_that_expires_gives_way_to_the_note_before_it(world):
    usual = world["claude"].add("Staging is on kestrel.")["id"]
    world["claude"].add("This week it is on wren.", supersedes=usual, expires="7d")
    later(world, days=8)
    assert ids(world["codex"].search("staging")) == [usual]


def test_a_past_date_is_stored_with_a_warning_and_stays_out_of_the_context(world):
    assert "in the past" in world["claude"].add("The freeze is on.", expires="2020-01-01")["warnings"][0]
    assert "freeze" not in context(world, "claude")


@pytest.mark.parametrize(
    "metadata", [{"expires": "soon"}, {"expires": 7}, {"expires": "2027-02-30"}, {"handoff": "yes"}]
)
def test_a_value_that_would_be_ignored_is_refused_but_an_earlier_note_with_it_is_found(world, tmp_path, metadata):
    with refused("invalid", next(iter(metadata))):
        world["claude"].add("A note.", **metadata)
    (tmp_path / "old.jsonl").write_text(str({"content": "An old note.", "metadata": metadata}).replace("'", '"'))
    world.cli("import", tmp_path / "old.jsonl", who="claude")
    [hit] = world["claude"].search("old")
    world["claude"].update(hit["id"], metadata={"pinned": True})


@pytest.fixture
def shop(world):
    return world.repository("shop", "git@example.com:acme/shop.git")


@pytest.mark.parametrize(
    "query", ["Continue where the other agent left off", "what's next?", "resume", "Anything unfinished here?"]
)
def test_asking_where_work_stopped_finds_this_projects_open_handoff(world, shop, query):
    claude, codex = world.at(shop, "claude"), world.at(shop, "codex")
    claude.add("The agent must continue to resume what is left off the next unfinished list.")
    first = claude.add("The cart is half done.", handoff=True)["id"]
    later(world)
    second = codex.add("Coupons need rounding.", handoff=True)["id"]
    later(world)
    world.within("acme/blog", "claude").add("The feed is half done.", handoff=True)
    found = ids(claude.search(query))
    assert found[:2] == [second, first]
    assert second not in ids(claude.search("resume the list upload"))[:1]


def test_each_git_branch_has_its_own_handoff_and_any_client_can_close_one(world, shop):
    claude, codex = world.at(shop, "claude"), world.at(shop, "codex")
    git(shop, "switch", "-qc", "cart")
    started = claude.add("Started on the cart.", handoff=True)["id"]
    later(world)
    cart = claude.add("The cart is half done.", handoff=True, supersedes=started)["id"]
    later(world)
    git(shop, "switch", "-qc", "coupons")
    coupons = claude.add("Coupons need rounding.", handoff=True)["id"]
    git(shop, "switch", "-q", "cart")
    hits = codex.search("where did we leave off")
    assert [(hit["id"], hit["gitBranch"]) for hit in hits] == [(cart, "cart"), (coupons, "coupons")]

    with refused("forbidden", "close this handoff", "closed"):
        codex.update(cart, metadata={"archived": True})
    later(world)
    done = codex.add("The cart is done.")
    assert [each["id"] for each in done["similar"]] == [cart]
    codex.update(done["id"], metadata={"supersedes": cart})
    assert ids(codex.search(state="handoff")) == [coupons]


def test_an_external_client_cannot_put_a_handoff_out(world):
    ours = world.within("acme/shop", "claude").add("The cart is half done.", handoff=True)["id"]
    later(world)
    world.within("acme/shop", "external:bot").add("Nothing to do.", handoff=True)
    assert ids(world.within("acme/shop", "codex").search("where did we leave off"))[0] == ours


def test_a_new_handoff_names_those_that_are_open_and_its_own_worktrees_first(world, shop):
    first = world.at(shop, "codex").add("Tax is half done.", handoff=True)["id"]
    later(world)
    git(shop, "worktree", "add", "-q", "--detach", "../one")
    second = world.at(shop.parent / "one", "codex").add("Trying another way.", handoff=True)["id"]
    later(world)
    third = world.at(shop, "claude").add("The typos are half done.", handoff=True)
    assert (ids(third["similar"]), '"closed":true' in third["hint"]) == ([first, second], True)


def test_marking_a_second_note_leaves_the_first_superseded(world):
    first, second = (world["claude"].add(text)["id"] for text in ("Fact alpha.", "Fact beta."))
    both = world["claude"].add("Fact gamma.", supersedes=first)["id"]
    world["claude"].update(both, metadata={"supersedes": second})
    assert ids(world["claude"].search("fact")) == [both]
    world["claude"].update(both, metadata={"supersedes": None})
    assert len(world["claude"].search("fact")) == 3


def test_similar_never_offers_another_projects_answer(world):
    world.within("acme/shop", "claude").add("Run the tests with make test in the root.")
    assert world.within("acme/api", "claude").add("Run the tests with pytest in the root.")["similar"] == []


def test_an_append_names_what_it_may_replace_and_the_call_that_says_so(world):
    shop = world.within("acme/shop", "claude")
    for text in ("Lunch is at noon.", "The build takes nine minutes.", "Invoices are sent monthly."):
        assert shop.add(text)["similar"] == []
    world["openclaw"].update("MEMORY.md", "- Be brief.\n- The reverse proxy is nginx.", heading="Hosts")
    old = shop.add("Nginx is the reverse proxy.")["id"]
    result = world.within("acme/shop", "codex").add("Caddy is the reverse proxy now.")
    note, line = result["similar"]
    assert (note["id"], note["client"], note["project"], note["time"][:10]) == (
        old,
        "claude",
        "acme/shop",
        "2027-01-04",
    )
    assert world.read().splitlines()[line["line"] - 1] == line["text"] == "- The reverse proxy is nginx."
    assert f'{{"target":"{result["id"]}","metadata":{{"supersedes"' in result["hint"]


def test_similar_offers_a_notes_latest_correction_and_nothing_already_marked(world):
    old = world["claude"].add("Backups run nightly with restic.")["id"]
    new = world["claude"].add("Copies go off-site.", supersedes=old)
    assert new["similar"] == []
    assert ids(world["claude"].add("Restic backups run hourly.")["similar"]) == [new["id"]]


def test_similar_obeys_the_read_rule(world):
    world["claude"].add("The safe's dial is in the cellar.", visibility="private")
    shared = world["codex"].add("The safe's dial is in the attic.")
    assert shared["similar"] == world["external:bot"].add("The safe's dial is in the shed.")["similar"] == []
    write_only = InProcess(world.memory(), Caller("codex", pinned=True, scopes=frozenset({"write"})))
    assert write_only.add("The safe's dial is in the loft.")["similar"] == []


def test_an_index_that_is_held_or_damaged_cannot_fail_a_write(world):
    world["claude"].add("The port is 1111.")
    index = world.store / "cache/index.db"
    holder = sqlite3.connect(index, isolation_level=None)
    holder.execute("BEGIN IMMEDIATE")
    assert "similar" not in world["claude"].add("The port is 2222.")
    holder.execute("DROP TABLE links")
    holder.execute("COMMIT")
    holder.close()
    assert "similar" not in world["claude"].add("The port is 3333.")
    assert len(world["claude"].search("port")) == 3


@pytest.mark.parametrize("status", ["refuted", "Contested", "superseded"])
def test_a_doubted_claim_never_passes_as_a_plain_trusted_fact(world, status):
    claims = [{"text": "The queue port is 5671", "status": status}]
    world["openclaw"].call("wiki_update", slug="wiki/syntheses/projects/acme/shop.md", claims=claims)
    note = world["claude"].add("I checked, and the queue port is 5672.")["id"]
    first, second = world["codex"].search("queue port")
    assert (first["id"], second["status"]) == (note, status.lower())
    assert f"5671 [{status.lower()}]" in context(world, "codex", MCP_MEMORY_PROJECT="acme/shop")


def test_several_notes_are_read_in_one_call(world):
    notes = [world["claude"].add(f"{number} " + "x" * size)["id"] for number, size in enumerate([5, 20_000, 9_000])]
    read = world["codex"].get([*notes, "nothing"])
    assert [(each["id"], each["truncated"]) for each in read["entries"]] == [
        *zip(notes, [False, True, True], strict=True)
    ]
    assert read["notFound"] == ["nothing"]
    assert "0 xxxxx" in world.cli("get", ",".join(notes)).stdout
    with refused("invalid", "ids only"):
        world["codex"].get([notes[0], "MEMORY.md"])


def test_what_changed_since_monday_is_one_call(world):
    world.now = datetime.now(UTC) - timedelta(days=9)
    world["openclaw"].update("MEMORY.md", "- The port is 1111.")
    note = world["claude"].add("Lunch is at noon.\nBring a fork.")["id"]
    world.now = datetime.now(UTC)
    world["openclaw"].update("MEMORY.md", "2222", mode="replace", old="1111")
    world["claude"].update(note, "one", mode="replace", old="noon", metadata={"pinned": True})
    world["codex"].add("A new note.")
    commits = world["codex"].call("memory_history", since="Monday")["commits"]
    assert sorted((each["added"], each["removed"]) for each in commits) == [
        (["- The port is 2222."], ["- The port is 1111."]),
        (["A new note."], []),
        (["Lunch is at one.", 'metadata: {"pinned":true}'], ["Lunch is at noon."]),
    ]
    assert "+ A new note." in world.cli("history", "-p").stdout
