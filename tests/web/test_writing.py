"""Writing and editing in a real browser. What was typed is never lost, and never stored twice."""

import base64

from playwright.sync_api import expect
from support.browsing import START, click_twice, follow, key, press, sign_in
from support.serving import HttpServer
from support.world import fake_token

from gitmem.admin.tokens import Tokens

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
BRING_A_FILE = """(box, [kind, pixel]) => {
  const files = new DataTransfer();
  files.items.add(new File([Uint8Array.from(atob(pixel), (c) => c.charCodeAt(0))], "image.png", { type: "image/png" }));
  const event = new Event(kind, { bubbles: true, cancelable: true });
  box.dispatchEvent(Object.assign(event, { clipboardData: files, dataTransfer: files }));
}"""


def test_a_double_click_saves_once_and_deletes_once_and_a_refusal_keeps_the_text(world, page):
    page.get_by_label("A new note").fill("A heron")
    click_twice(page, page.get_by_role("button", name="Save"), 0)
    [note] = world["owner"].search()
    page.get_by_label("A new note").fill(f"Key {fake_token()}")
    press(page, "Save", "looks like a secret")
    expect(page.get_by_label("A new note")).to_have_value(f"Key {fake_token()}")
    page.goto(f"/notes/{note['id']}")
    click_twice(page, page.get_by_role("button", name="Delete"), 0)
    expect(page.get_by_role("status")).to_contain_text("Deleted.")


def test_a_cut_connection_loses_nothing_and_sending_again_stores_it_once(world, page):
    # The request gets through, and its answer does not.
    page.evaluate("() => { const send = fetch; fetch = (...given) => send(...given).then(() => Promise.reject()) }")
    page.get_by_label("A new note").fill("A heron")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    page.reload()
    expect(page.get_by_label("A new note")).to_have_value("A heron")
    press(page, "Save", "had got through already")
    assert world["owner"].snippets() == ["A heron"]
    expect(page.get_by_label("A new note")).to_have_value("")


def test_text_outlasts_an_ended_sign_in_and_a_restart(world, site, page):
    note = world["claude"].add("A note.")["id"]
    page.goto(f"/notes/{note}")
    for text in ("After the sign-in ended.", "After a restart."):
        page.get_by_label("A comment").fill(text)
        if "restart" in text:
            site.stop()
            press(page, "Comment")
            expect(page.get_by_role("alert")).to_contain_text("did not answer")
            HttpServer(world, "--http", "--port", site.url.rpartition(":")[2])
        else:
            Tokens(world.store).revoke(Tokens(world.store).all()[0].id)
        press(page, "Comment")
        expect(page.get_by_label("What you typed")).to_have_value(text)
        sign_in(page, site.token("owner"))
        expect(page.get_by_label("A comment")).to_have_value(text)
        press(page, "Comment", "Saved.")
    assert len(world["claude"].get(note)["comments"]) == 2


def test_a_note_is_edited_and_the_edit_outlasts_its_deletion(world, page):
    note = world["claude"].add("One.\nTwo.")["id"]
    page.goto(f"/notes/{note}")
    key(page, "e")
    page.get_by_label("The note").fill("One.\nThree.")
    page.get_by_label("Expires").fill("2999-01-01")
    press(page, "Save", "Saved.")
    read = world["claude"].get(note)
    assert (read["text"], read["metadata"]) == ("One.\nThree.", {"expires": "2999-01-01"})
    key(page, "e")
    page.get_by_label("The note").fill("Long thought over.")
    world["claude"].update(note, mode="delete")
    press(page, "Save", "There is no entry")
    expect(page.get_by_label("What you typed")).to_have_value("Long thought over.")


def test_a_new_note_can_be_made_to_supersede_one_like_it(world, page):
    world["claude"].add("The queue listens on port 5671.")
    page.keyboard.type("nThe queue listens on port 5672.")
    key(page, "Control+Enter")
    press(page, "It supersedes this note", "now stands for")
    assert world["claude"].snippets("queue") == ["The queue listens on port 5672."]


def test_pictures_are_chosen_pasted_or_dropped_and_shown(world, page):
    box = page.get_by_label("A new note")
    box.fill("Look:")
    page.get_by_label("Attach files").set_input_files(
        {"name": "my (1).png", "mimeType": "image/png", "buffer": base64.b64decode(PIXEL)}
    )
    for kind in ("paste", "drop"):
        box.evaluate(BRING_A_FILE, [kind, PIXEL])
    press(page, "Save", "Saved.")
    world["claude"].call("memory_attach", id=world["claude"].add("Unplaced.")["id"], name="a.png", data=PIXEL)
    page.reload()
    pictures = page.locator(".prose img")
    assert [each.get_attribute("alt") for each in pictures.all()] == ["a.png", "my (1).png", "image.png", "image-2.png"]
    for each in pictures.all():
        expect(each).to_have_js_property("naturalWidth", 1)


def test_trusted_lines_pages_and_claims_are_edited(world, page):
    world.write("MEMORY.md", START.replace("\n", "\r\n"))
    world["openclaw"].accept(world["codex"].propose("- Keep me.\n- Undo me."))
    page.goto("/memory")
    follow(page, "Line 3", exact=True)
    world["openclaw"].update("MEMORY.md", "- Meanwhile.")
    page.get_by_label("The line").fill("- The port is 1.")
    press(page, "Save", "Saved.")
    follow(page, "Line 5", exact=True)
    press(page, "Remove the line", "Done.")
    assert world.read() == "# Memory\r\n\r\n- The port is 1.\r\n- Keep me.\r\n- Meanwhile.\r\n"

    page.goto("/wiki?title=Queue")
    page.get_by_label("The page's text").fill("On one host.")
    press(page, "Make the page", "Saved in wiki/syntheses/queue.md")
    key(page, "e")
    expect(page.get_by_label("The text")).to_have_value("On one host.")
    page.get_by_label("The text").fill("On two hosts.")
    press(page, "Save", "Saved.")
    page.get_by_text("Add a claim").click()
    page.get_by_label("A new claim").fill("It is slow")
    with page.expect_navigation():
        press(page, "Save the claim")
    page.get_by_text("Edit the claim").click()
    page.get_by_label("The claim").fill("It is fast")
    page.get_by_label("Its status").first.select_option("contested")
    with page.expect_navigation():
        press(page, "Save the claim")
    read = world["codex"].call("wiki_get", slug="queue")
    assert [(each["text"], each["status"]) for each in read["claims"]] == [("It is fast", "contested")]
    assert ("On two hosts." in read["content"], "one host" in read["content"]) == (True, False)


def test_a_draft_outlasts_a_change_under_it(world, page):
    page.goto("/edit/MEMORY.md")
    page.get_by_label("The text").fill(START + "- A draft.")
    world["openclaw"].call("wiki_update", slug="other", content="Elsewhere.")
    page.reload()
    expect(page.get_by_label("The text")).to_have_value(START + "- A draft.")
    world["openclaw"].update("MEMORY.md", "- Meanwhile.")
    page.reload()
    expect(page.get_by_label("The text")).to_have_value(START + "- Meanwhile.")
    expect(page.get_by_label("What you typed")).to_have_value(START + "- A draft.")
    press(page, "Discard it")
    page.reload()
    expect(page.get_by_label("What you typed")).to_have_count(0)


def test_a_note_is_not_saved_without_the_picture_that_its_draft_lost(world, page):
    picture = {"name": "1.png", "mimeType": "image/png", "buffer": base64.b64decode(PIXEL)}
    page.get_by_label("Attach files").set_input_files(picture)
    page.reload()
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Attach 1.png again")
    page.get_by_label("Attach files").set_input_files(picture)
    press(page, "Save", "Saved.")
    assert world["owner"].snippets() == ["![](1.png)\n"]
    expect(page.locator(".prose img")).to_have_js_property("naturalWidth", 1)


def test_a_stale_page_reaches_no_newer_claim_and_no_other_line(world, page):
    world["openclaw"].call("wiki_update", slug="queue", claims=[{"id": "q", "text": "It is RabbitMQ."}])
    page.goto("/wiki/queue")
    page.get_by_text("Edit the claim", exact=True).click()
    page.get_by_label("The claim").fill("It is RabbitMQ 4.")
    world["openclaw"].call("wiki_update", slug="queue", claims=[{"id": "q", "text": "It is Kafka."}])
    press(page, "Save the claim", "has changed since")
    expect(page.get_by_label("What you typed")).to_have_value("It is RabbitMQ 4.")
    assert "Rabbit" not in world.read("wiki/syntheses/queue.md")

    page.goto("/memory")
    world["openclaw"].update("MEMORY.md", "- Above.\n- The database", mode="replace", old="- The database")
    follow(page, "Line 3", exact=True)
    expect(page.get_by_role("status")).to_contain_text("line 3 is another one now")


def test_forms_work_without_script(world, browser, site):
    with browser.new_context(base_url=site.url, java_script_enabled=False) as context:
        page = context.new_page()
        page.goto("/edit/wiki/syntheses/projects/acme/shop.md")
        sign_in(page, site.token("owner"))
        page.get_by_label("The text").fill("- Run make test.")
        press(page, "Save", "Saved.")
    assert "- Run make test." in world.within("acme/shop", "claude").text("project")
