"""The queue, tidying and undo in a real browser. They must never decide what the person did not mean."""

import re

from playwright.sync_api import expect
from support.browsing import START, click_twice, follow, key, press


def statuses(world, proposals):
    return [world["codex"].proposal(each)["status"] for each in proposals]


def test_reviewing_by_mouse_and_undoing_from_the_proposal(world, page):
    note = world["claude"].add("Seen in the logs.")
    proposal = world["codex"].propose(
        "- The database listens on port 8000.", rationale="It moved.", sources=[note["id"]]
    )
    follow(page, "Proposals")
    for text in ("It moved.", "+- The database listens on port 8000.", "Seen in the logs.", "MEMORY.md:3"):
        expect(page.locator(".detail")).to_contain_text(text)
    press(page, "Accept a", f"Accepted {proposal}.")
    assert world.read() == START + "- The database listens on port 8000.\n"
    expect(page.locator(".detail")).to_contain_text("What was stored")
    follow(page, "Memory", exact=True)
    expect(page.locator(".run", has_text="# Memory")).to_contain_text("Direct edit")
    follow(page, "From codex, accepted by owner")
    follow(page, "Undo…")
    press(page, "Undo this change", "Undid")
    assert world.read() == START


def test_a_pending_line_leads_to_its_proposal_which_can_be_rejected_as_untrue(world, page):
    note = world["codex"].add("The moon is cheese.")["id"]
    proposal = world["codex"].propose("- A moon of cheese.", sources=[note])
    page.goto("/?query=cheese")
    follow(page, "Pending")
    press(page, "Reject as untrue", f"Rejected {proposal}, and retired {note}.")
    page.goto(f"/notes/{note}")
    expect(page.get_by_role("link", name="Untrue")).to_be_visible()


def test_edited_words_are_stored_however_the_person_then_accepts(world, page):
    proposals = [world["codex"].propose(f"- The agent's words {number}.") for number in range(2)]
    replacing = world["codex"].propose(
        "- The port is 1.\n", mode="replace", old="- The database listens on port 5432.\n"
    )
    page.goto(f"/proposals/{proposals[0]}")
    page.keyboard.press("e")
    page.locator(":focus").fill("- By key.")
    page.keyboard.press("Escape")
    key(page, "a")
    key(page, "j")
    page.keyboard.press("e")
    page.locator(":focus").fill("- By mouse.")
    page.get_by_label("Your reason").fill("A question.")
    press(page, "Comment", "Commented on")
    expect(page.get_by_label("Your wording")).to_have_value("- By mouse.")
    press(page, "Accept a", "Accepted")

    page.goto(f"/proposals/{replacing}")
    page.keyboard.press("e")
    expect(page.locator(":focus")).to_have_value("- The port is 1.\n")
    page.locator(":focus").fill("- The port is 2.")
    press(page, "Accept a", "Accepted")
    assert world.read() == "# Memory\n\n- The port is 2.\n- By key.\n- By mouse.\n"


def test_a_second_press_decides_nothing_more(world, page):
    proposals = [world["codex"].propose(f"- Fact {number}.") for number in range(6)]
    for at, pause in enumerate([0, 800]):
        page.goto(f"/proposals/{proposals[at]}")
        click_twice(page, page.get_by_role("button", name="Accept a"), pause)
    page.goto(f"/proposals/{proposals[2]}")
    key(page, "a")
    page.keyboard.press("a")
    key(page, "j")
    page.keyboard.type("rnot accurate")
    assert statuses(world, proposals) == ["accepted"] * 3 + ["open"] * 3
    key(page, "Enter")
    assert world["codex"].proposal(proposals[3])["reason"] == "not accurate"

    press(page, "Reopen", "Reopened")
    follow(page, "Go to the reopened one")
    press(page, "Accept a", "Accepted")
    assert re.findall(r"Fact (\d)", world.read()) == ["0", "1", "2", "3"]


def test_words_typed_earlier_neither_reject_nor_get_passed_over(world, page):
    proposals = [world["codex"].propose(f"- Fact {number}.") for number in range(2)]
    page.goto(f"/proposals/{proposals[0]}")
    page.keyboard.type("cWhich host?")
    page.keyboard.press("Escape")
    page.keyboard.press("r")
    expect(page.get_by_label("Your reason")).to_be_focused()
    page.keyboard.press("Escape")
    page.keyboard.press("e")
    page.locator(":focus").fill("- My words.")
    page.goto(f"/together?id={proposals[0]}&id={proposals[1]}")
    press(page, "Accept the ticked ones", "Accepted 1 proposal")
    assert statuses(world, proposals) == ["open", "accepted"]


def test_a_wording_survives_a_change_under_it(world, page):
    page.goto(f"/proposals/{world['codex'].propose('port 1', mode='replace', old='port 5432')}")
    page.keyboard.press("e")
    page.locator(":focus").fill("port 2, I checked")
    world["openclaw"].update("MEMORY.md", "5433", mode="replace", old="5432")
    press(page, "Accept a", "")
    expect(page.get_by_label("What you typed")).to_have_value("port 2, I checked")
    assert "memory_" not in page.get_by_role("alert").inner_text()
    wording, accept = page.get_by_label("Your wording"), page.get_by_role("button", name="Accept with this wording")
    assert wording.bounding_box()["y"] < accept.bounding_box()["y"]
    wording.fill(START.replace("5432", "2"))
    press(page, "Accept with this wording", "Accepted")
    assert world.read() == START.replace("5432", "2")


def test_the_queue_keeps_its_place_across_pages_and_decides_several_together(world, page):
    proposals = [world["codex"].propose(f"- Fact {number}.") for number in range(27)]
    page.goto(f"/proposals/{proposals[24]}")
    key(page, "j")
    expect(page.locator(".detail")).to_contain_text("26 of 27")
    key(page, "a")
    key(page, "j")
    key(page, "a")
    key(page, "k")
    expect(page.locator(".detail")).to_contain_text("+- Fact 24.")
    for each in proposals[:3]:
        page.get_by_label(f"Tick {each}").check()
    with page.expect_navigation():
        press(page, "Read the ticked ones together")
    page.get_by_role("checkbox").nth(1).uncheck()
    press(page, "Accept the ticked ones", "Accepted 2 proposals.")
    assert re.findall(r"Fact (\d+)", world.read()) == ["25", "26", "0", "2"]


def test_on_a_phone_accept_is_in_view_with_the_proposed_line(world, page):
    sources = [world["claude"].add(f"Source {number}. " + "More. " * 60)["id"] for number in range(5)]
    world["codex"].propose("- A fact.", sources=sources)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/proposals")
    expect(page.locator(".added")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Accept")).to_be_in_viewport()
    expect(page.get_by_role("link", name="History", exact=True)).to_be_in_viewport(ratio=1)


def test_history_shows_what_changed_and_an_undo_returns_to_where_it_began(world, page):
    notes = [world["codex"].add(f"Note {number}.")["id"] for number in range(3)]
    world["codex"].update(notes[0], mode="delete")
    page.goto("/history?client=codex")
    expect(page.locator(".rows > div", has_text="Delete entry").locator(".removed")).to_have_text("-Note 0.")
    with page.expect_navigation():
        page.locator(".rows > div", has_text="Note 2.").get_by_text("Undo…").click()
    click_twice(page, page.get_by_role("button", name="Undo this change"), 800)
    assert world["codex"].snippets() == ["Note 1."]
    assert "client%3Dcodex" in page.url or "client=codex" in page.url

    page.goto("/undo?client=codex&since=1h")
    world["codex"].add("Written after the preview.")
    press(page, "Undo 3 changes", "Undid 3 of 3")
    assert world["codex"].snippets() == ["Written after the preview."]


def test_tidying_takes_one_item_for_one_click(world, page):
    for text in ("Answer briefly.", "Use metric units.", "Sign no mail."):
        world["claude"].add(text, pinned=True)
    page.goto("/tidy")
    click_twice(page, page.get_by_role("button", name="Add it to MEMORY.md").first, 800)
    assert world.read() == START + "- Sign no mail.\n"
    page.mouse.move(0, 0)
    page.get_by_role("button", name="Dismiss").first.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Dismissed, for good.")
    expect(page.locator("article")).to_have_text([re.compile("Answer briefly")])
