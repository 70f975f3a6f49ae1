"""The web page, in real Chromium."""

import base64
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.serving import HttpServer
from support.world import fake_token

from gitmem.admin.tokens import Tokens

START = "# Memory\n\n- The database listens on port 5432.\n"
HOSTILE = (
    '<script>document.title = "ran"</script><img src=x onerror="document.title = \'ran\'">\n\n'
    "[click](javascript:document.title='ran') ![remote](http://127.0.0.1:9/a.png) **bold** [[Queue]]"
)


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        # Without one on the PATH, this is the Chromium that scripts/test has Playwright fetch.
        yield playwright.chromium.launch(
            executable_path=found, args=["--disable-background-networking", "--disable-component-update"]
        )


@pytest.fixture
def server(world):
    world.write("MEMORY.md", START)
    return HttpServer(world)


def sign_in(page, server, token):
    page.goto(server.url)
    page.get_by_label("The owner's token").fill(token)
    page.get_by_role("button", name="Sign in").click()


@pytest.fixture
def page(browser, server):
    with browser.new_context(base_url=server.url) as context:
        page, requested = context.new_page(), []
        page.on("request", lambda request: requested.append(request.url))
        sign_in(page, server, server.token("owner"))
        yield page
    assert [url for url in requested if not url.startswith(server.url)] == []


def test_reviewing_by_mouse_and_keyboard(world, page):
    note = world["claude"].add("Seen in the logs.")
    proposal = world["codex"].propose(
        "- The database listens on port 8000.", rationale="It moved.", sources=[note["id"]]
    )
    page.get_by_role("link", name="Proposals").click()
    for text in ("It moved.", "+- The database listens on port 8000.", "Seen in the logs.", "MEMORY.md:3"):
        expect(page.locator(".detail")).to_contain_text(text)
    page.get_by_role("button", name="Accept a").click()
    expect(page.get_by_role("status")).to_have_text(f"Accepted {proposal}.")
    assert world.read() == START + "- The database listens on port 8000.\n"

    rejected = world["codex"].propose("- Passing.")
    page.reload()
    page.keyboard.type("cNot lasting, really.")
    page.keyboard.press("Escape")
    page.keyboard.press("r")
    expect(page.get_by_role("status")).to_have_text(f"Rejected {rejected}.")
    assert world["codex"].proposal(rejected)["reason"] == "Not lasting, really."

    world["codex"].propose("port 1", mode="replace", old="port 5432")
    page.reload()
    world["openclaw"].update("MEMORY.md", "- Meanwhile.")
    page.keyboard.press("e")
    page.locator(":focus").fill(page.locator(":focus").input_value().replace("port 1", "port 2"))
    page.get_by_role("button", name="Accept with this wording").click()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert world.read() == START.replace("5432", "2") + "- The database listens on port 8000.\n- Meanwhile.\n"

    page.get_by_role("link", name="Memory").click()
    expect(page.locator(".run", has_text="8000")).to_contain_text("From codex, accepted by owner")
    expect(page.locator(".run", has_text="# Memory")).to_contain_text("Direct edit")
    page.get_by_role("link", name="History and undo").click()
    page.locator(".rows > div", has_text=proposal).get_by_role("button").click()
    expect(page.get_by_role("status")).to_contain_text("Undid")
    assert "8000" not in world.read()


def test_hostile_text_stays_text_on_every_page(world, page):
    codex = world["codex"]
    note = codex.add(HOSTILE, tags=['"><script>document.title="ran"</script>'])
    svg = b'<svg xmlns="http://www.w3.org/2000/svg"><script>document.title="ran"</script></svg>'
    attached = codex.call("memory_attach", id=note["id"], name="a.png", data=base64.b64encode(svg).decode())["path"]
    draft = codex.call("wiki_update", slug="queue", title=HOSTILE, content=HOSTILE, claims=[HOSTILE])["path"]
    world["openclaw"].accept(codex.propose(HOSTILE))
    codex.propose(f"</textarea>{HOSTILE}", rationale=HOSTILE, sources=[note["id"]])
    for path in (
        "/",
        "/?query=bold",
        f"/notes/{note['id']}",
        "/proposals",
        "/memory",
        "/wiki",
        f"/wiki/{draft}",
        f"/files/{note['path']}",
        "/history",
    ):
        assert page.goto(path).status == 200
        expect(page.locator("main")).to_contain_text('<script>document.title = "ran"</script>')
        assert page.locator("main :is(script, [onerror], [href^=javascript], img:not([src^='/raw/']))").count() == 0
        assert page.title() != "ran"
    page.goto(f"/notes/{note['id']}")
    expect(page.locator(".prose strong")).to_have_text("bold")
    expect(page.get_by_role("link", name="Queue", exact=True)).to_have_attribute("href", "/wiki/queue")
    with page.expect_download():
        page.locator(f'a[href="/raw/{attached}"]').click()


def test_writing_searching_and_a_refusal_that_keeps_the_text(world, page):
    for text in ("A heron #birds", "Lunch at noon", f"Key {fake_token()}"):
        page.get_by_label("A new note").fill(text)
        page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("looks like a secret")
    expect(page.get_by_label("A new note")).to_have_value(f"Key {fake_token()}")
    page.get_by_role("link", name="#birds").click()
    expect(page.locator("article")).to_have_count(1)
    page.goto("/?filter=pined")
    expect(page.get_by_role("alert")).to_contain_text("The fields are")


def test_only_a_live_token_of_the_owners_signs_in(world, server, page):
    tokens = Tokens(world.store)
    tokens.revoke(tokens.all()[0].id)
    sign_in(page, server, server.token("openclaw"))
    expect(page.get_by_role("alert")).to_contain_text("not a live token")
