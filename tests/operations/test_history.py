from datetime import UTC, datetime, timedelta

import pytest
from support.interfaces import over_stdio
from support.world import refused

from gitmem.base.times import utc_now


def history(agent, **arguments):
    return agent.everything("memory_history", "commits", **arguments)


def origin(agent, line, path="MEMORY.md"):
    return agent.call("memory_history", path=path, line=line)["origin"]


def revert(agent, done):
    return agent.call("memory_revert", commit=done["commit"])


def test_history_why_at_and_revert_over_mcp(world):
    world.write("MEMORY.md", "# Memory\n\n- By hand.\n")
    note = world["claude"].add("The queue moved to 5672.")
    proposal = world["codex"].propose("- Port 5672.", rationale="Claude moved it.", sources=[note["id"]])
    curator = over_stdio(world, "openclaw")
    direct = curator.update("MEMORY.md", "- By the curator.")
    merge = curator.accept(proposal, comment="Checked.")

    assert [(c["client"], c["commit"]) for c in history(curator, path="MEMORY.md")][:2] == [
        ("openclaw", merge["commit"]),
        ("openclaw", direct["commit"]),
    ]
    expected = {"commit": merge["commit"], "proposal": proposal, "proposedBy": "codex", "acceptedBy": "openclaw"}
    assert origin(curator, 5).items() >= (expected | {"rationale": "Claude moved it.", "sources": [note["id"]]}).items()
    assert [(o["kind"], o["proposal"]) for o in (origin(curator, 3), origin(curator, 4))] == [
        ("edit", None),
        ("write", None),
    ]
    shown = world.cli("why", "MEMORY.md:5").stdout
    for part in (
        "Proposed by codex",
        "Claude moved it.",
        "The queue moved to 5672.",
        "Accepted by openclaw",
        "Checked.",
    ):
        assert part in shown
    assert "direct edit" in world.cli("why", "MEMORY.md:3").stdout
    assert len(world.cli("history", "MEMORY.md").stdout.splitlines()) == 3

    revert(curator, direct)
    assert world.read() == "# Memory\n\n- By hand.\n- Port 5672.\n"
    assert curator.get("MEMORY.md", at=direct["commit"][:8])["text"].endswith("- By the curator.\n")
    with refused("conflict", "already"):
        revert(curator, direct)
    world.cli("revert", merge["commit"][:7])
    assert world.read() == "# Memory\n\n- By hand.\n"


def test_a_line_keeps_its_origin_when_the_file_is_converted_and_grows_above_it(world):
    proposal = world["codex"].propose("- A fact.")
    world["openclaw"].accept(proposal, content="- A reworded fact.")
    world.write("MEMORY.md", "# Memory\r\n\r\n- A reworded fact.\r\n")
    assert origin(world["claude"], 3).items() >= {"proposal": proposal, "reworded": True}.items()
    assert origin(world["external:bot"], 3).items() >= {"proposedBy": "codex", "rationale": None}.items()
    with refused("not_found", "3 lines"):
        origin(world["claude"], 4)


def test_a_change_and_its_undoing_stay_in_history_behind_an_older_proposal(world):
    curator = world["openclaw"]
    curator.update("MEMORY.md", "- First.")
    proposal = world["codex"].propose("- Proposed early.")
    poison = curator.update("MEMORY.md", "- Poison.")
    revert(curator, poison)
    curator.accept(proposal)
    assert [each["subject"].split()[0] for each in history(curator, path="MEMORY.md")] == [
        "Accept",
        "Revert",
        "Append",
        "Append",
    ]


def test_history_is_filtered_paged_and_within_read_rights(world):
    world.now = utc_now() - timedelta(days=3)
    old = world["codex"].add("Old")
    world.now = None
    written = [world["claude"].add(f"Note {n}")["commit"] for n in range(70)]
    world["codex"].add("Hidden", visibility="private")
    assert [each["commit"] for each in history(world["openclaw"])] == [*reversed(written), old["commit"]]
    assert [each["commit"] for each in history(world["openclaw"], client="codex")] == [old["commit"]]
    assert len(history(world["openclaw"], since="1d")) == len(history(world["openclaw"], path="memory/claude")) == 70
    assert history(world["external:bot"]) == []
    for path in (old["path"], "memory/absent.md"):
        with refused("not_found"):
            history(world["external:bot"], path=path)


def test_an_entry_can_be_followed_and_read_after_it_is_deleted(world):
    claude = world["claude"]
    note = claude.add("One")
    claude.add("Another")
    changed = claude.update(note["id"], "Two", mode="rewrite")
    deleted = claude.update(note["id"], mode="delete")
    assert [each["commit"] for each in history(claude, path=note["id"])] == [
        each["commit"] for each in (deleted, changed, note)
    ]
    assert claude.get(note["id"], at=note["commit"])["text"] == "One"
    revert(claude, deleted)
    assert claude.text(note["id"]) == "Two"


def test_reading_at_a_date_but_never_at_a_proposal(world):
    world.configure(timezone="UTC")
    for day in (1, 3):
        world.now = datetime(2026, 5, day, 12, tzinfo=UTC)
        world["openclaw"].update("MEMORY.md", f"- Day {day}.")
    assert [world["claude"].get("MEMORY.md", at=at)["text"] for at in ("2026-05-01", "2026-05-03T11:00")] == [
        "- Day 1.\n"
    ] * 2
    pending = world.git("rev-parse", f"proposals/{world['codex'].propose('- Pending.')}").strip()
    for at in ("2026-04-30", pending):
        with refused("not_found"):
            world["claude"].get("MEMORY.md", at=at)
    with refused("not_found"):
        world["owner"].call("memory_revert", commit=pending)


def test_undo_stays_within_the_callers_rights(world):
    note, hidden = world["claude"].add("Mine"), world["claude"].add("Hidden", visibility="private")
    for client, done, code in [
        ("codex", note, "forbidden"),
        ("openclaw", hidden, "not_found"),
        ("claude", world["openclaw"].update("MEMORY.md", "x"), "forbidden"),
    ]:
        with refused(code):
            revert(world[client], done)
    world["claude"].add("Later")
    revert(world["claude"], note)
    assert world["codex"].snippets() == ["Later"]
    assert world["codex"].text(note["path"]).startswith("# 20")


def test_undoing_what_made_a_file_or_a_section_keeps_what_was_added_to_it(world):
    curator = world["openclaw"]
    made = [curator.update("MEMORY.md", f"- {heading} 1", heading=heading) for heading in "AB"]
    for heading in "AB":
        curator.update("MEMORY.md", f"- {heading} 2", heading=heading)
    for done in made:
        revert(curator, done)
    assert world.read() == "## A\n\n- A 2\n\n## B\n\n- B 2\n"


@pytest.mark.parametrize("makes_the_page", [True, False])
def test_undoing_a_wiki_update_keeps_later_notes_and_claims(world, makes_the_page):
    curator = world["openclaw"]
    if not makes_the_page:
        curator.call("wiki_update", slug="a", content="Zero.")
    first = curator.call("wiki_update", slug="a", content="One.", claims=["First"])
    world.now = utc_now() + timedelta(minutes=1)
    world["owner"].call("wiki_update", slug="a", content="Two.", claims=["Second"])
    revert(curator, first)
    page = curator.call("wiki_get", slug="a")
    assert [claim["text"] for claim in page["claims"]] == ["Second"]
    assert "One." not in page["content"]
    assert "Two.\n<!-- openclaw:human:end -->" in page["content"]


def test_undo_refuses_when_the_line_has_changed_since(world):
    done = world["openclaw"].update("MEMORY.md", "- Port 1.")
    world["openclaw"].update("MEMORY.md", "2", mode="replace", old="1")
    with refused("conflict", "Port 2"):
        revert(world["openclaw"], done)


def test_all_that_a_poisoned_client_did_is_previewed_and_then_undone(world):
    codex, curator = world["codex"], world["openclaw"]
    world.now = utc_now() - timedelta(days=2)
    good = codex.add("Good old note")
    curator.accept(codex.propose("- Good old fact."))
    world.now = None
    codex.update(good["id"], "Poisoned old note", mode="rewrite")
    codex.add("Poison note")
    codex.add("Poison hidden", visibility="private")
    codex.call("wiki_update", slug="a", content="Poison page")
    curator.accept(codex.propose("- Poison fact."))
    curator.accept(world["claude"].propose("- Claude's fact."))
    waiting = codex.propose("- More poison.")
    before = world.git("for-each-ref", "refs/heads")

    preview = world.cli("revert", "--client", "codex", "--since", "1d")
    assert len(preview.stdout.splitlines()) == 6
    assert world.git("for-each-ref", "refs/heads") == before

    world.cli("revert", "--client", "codex", "--since", "1d", "--yes")
    assert world["owner"].snippets("poison poisoned") == []
    assert world.read() == "- Good old fact.\n- Claude's fact.\n"
    assert codex.text(good["id"]) == "Good old note"
    assert codex.proposal(waiting)["status"] == "rejected"
    assert "Poison note" in world.git("log", "-p", "ns/codex")
    assert world.cli_json("revert", "--client", "codex", "--since", "1d", "--yes")["steps"] == []
