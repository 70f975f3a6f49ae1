"""The web page, in a real browser: reading, finding one's way, and text as it was written."""

import base64
import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect
from support.browsing import follow, key, press, sign_in

from gitmem.admin.tokens import Tokens
from gitmem.base.times import utc_now

HOSTILE = (
    '<script>document.title = "ran"</script><img src=x onerror="document.title = \'ran\'">\n\n'
    "[click](javascript:document.title='ran') ![remote](http://127.0.0.1:9/a.png) **bold** [[Queue]]"
)


def test_hostile_text_stays_text_on_every_page(world, page):
    codex = world["codex"]
    note = codex.add(HOSTILE, tags=['"><script>document.title="ran"</script>'])
    svg = b'<svg xmlns="http://www.w3.org/2000/svg"><script>document.title="ran"</script></svg>'
    attached = codex.call("memory_attach", id=note["id"], name="a.png", data=base64.b64encode(svg).decode())["path"]
    draft = codex.call("wiki_update", slug="queue", title=HOSTILE, content=HOSTILE, claims=[HOSTILE])["path"]
    world["openclaw"].accept(codex.propose(HOSTILE, rationale=HOSTILE))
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
        f"/history/{note['commit']}",
        "/why/MEMORY.md?line=4",
        "/undo?client=codex&since=1h",
    ):
        assert page.goto(path).status == 200
        expect(page.locator("main")).to_contain_text('<script>document.title = "ran"</script>')
        assert page.locator("main :is(script, [onerror], [href^=javascript], img:not([src^='/raw/']))").count() == 0
        assert page.title() != "ran"
    page.goto(f"/notes/{note['id']}")
    expect(page.locator(".prose strong")).to_have_text("bold")
    expect(page.get_by_role("link", name="Queue", exact=True)).to_have_attribute("href", f"/wiki/{draft}")
    with page.expect_download():
        page.locator(f'a.tag[href="/raw/{attached}"]').click()


def test_only_a_live_token_of_the_owners_signs_in_and_it_leads_to_the_address_asked_for(world, site, page):
    proposal = world["codex"].propose("- A fact.")
    tokens = Tokens(world.store)
    tokens.revoke(tokens.all()[0].id)
    page.goto(f"/proposals/{proposal}")
    sign_in(page, site.token("openclaw"))
    expect(page.get_by_role("alert")).to_contain_text("not a live token")
    sign_in(page, site.token("owner"))
    expect(page).to_have_url(f"{site.url}/proposals/{proposal}")


def test_a_dead_end_is_a_page_that_names_no_tool(world, page):
    for path, status in [("/nowhere", 404), ("/notes/0123", 404), ("/files/memory/none.md", 404), ("/?older=x", 200)]:
        assert page.goto(path).status == status
        assert "memory_" not in page.locator("main").inner_text()
    page.goto("/?filter=pined")
    expect(page.get_by_role("alert")).to_contain_text("The fields are")
    assert page.goto("/history?path=wiki/syntheses/none.md").status == 200


def test_the_timeline_has_days_counts_tags_and_a_way_back(world, page):
    world.write("memory/2026-03-04.md", "The plumber came.")
    world["owner"].status()
    for number in range(45):
        world.now = utc_now() - timedelta(days=3, minutes=number)
        world["claude" if number % 2 else "codex"].add(f"Note {number} #odd{number % 3}", pinned=number < 25)
    world.now = None
    world["claude"].add("The newest")
    world["claude"].add("Put away", archived=True)
    page.reload()
    shown = page.locator(".columns > .stack > article")
    expect(shown.first).to_contain_text("The newest")
    expect(page.locator("h2.day").first).to_have_text(f"{utc_now().astimezone():%A, %-d %B %Y}")
    key(page, "j")
    expect(page.locator("h2.day").last).to_have_text("Wednesday, 4 March 2026")
    expect(shown.last).to_contain_text("The plumber came.")
    follow(page, "Newer")
    expect(shown.first).to_contain_text("The newest")

    page.goto("/?client=claude")
    follow(page, "#odd0 15")
    expect(shown).to_have_count(7)
    page.goto("/?month=2026-03")
    follow(page, "4 March: 1 note")
    expect(shown).to_have_count(1)
    page.goto("/")
    follow(page, "Archived")
    expect(shown).to_have_text([re.compile("Put away")])


def test_a_project_shows_its_handoff_its_page_and_what_has_gone_out_of_date(world, page):
    shop = world.within("acme/shop", "claude")
    old = shop.add("The port is 1111.")["id"]
    world["openclaw"].accept(shop.propose("- The port is 1111.", "project", sources=[old]))
    shop.add("It is 2222.", supersedes=old)
    shop.add("A freeze.", expires="2020-01-01")
    handoff = shop.add("Coupons are next.", handoff=True)["id"]
    world.within("acme/blog", "claude").add("Of the blog.")
    page.reload()
    page.keyboard.press("p")
    with page.expect_navigation():
        page.get_by_label("Projects").get_by_role("link", name="acme/shop").click()
    for text in (
        "Where work stopped",
        "Superseded by claude's note: It is 2222.",
        "Expired 2020-01-01",
        "has a trusted page",
    ):
        expect(page.locator("main")).to_contain_text(text)
    expect(page.locator("main")).not_to_contain_text("Of the blog")
    follow(page, "Memory", exact=True)
    expect(page.locator(".run", has_text="1111")).to_contain_text("may be out of date")
    page.goto(f"/notes/{handoff}")
    press(page, "Close this handoff", "Closed.")
    assert shop.search(state="handoff") == []


def test_the_wiki_puts_trusted_pages_first_and_shows_claims_and_links_whole(world, page):
    for number in range(105):
        world.write(f"wiki/inbox/claude/draft-{number}.md", "See [[Queue]].")
    evidence = {"path": "memory/a.md", "lines": "3"}
    claim = {"text": "It is durable", "status": "refuted", "evidence": evidence, "updatedAt": "2020-01-01T00:00:00Z"}
    world.fresh("openclaw").call("wiki_update", slug="Queue", claims=[claim])
    page.goto("/wiki/wiki/inbox/claude/draft-1.md")
    expect(page.locator("main")).to_contain_text("Not reviewed")
    page.goto("/wiki")
    expect(page.locator(".rows > div").first).to_contain_text("Trusted")
    follow(page, "Queue")
    for text in ("Refuted", "memory/a.md:3", "2020-01-01", "Over 90 days old"):
        expect(page.locator(".claim")).to_contain_text(text)
    expect(page.locator(".aside", has_text="See [[Queue]]")).to_have_count(105)


def test_comments_are_whole_and_know_their_parent(world, page):
    note = world["claude"].add("The parent.", tags=["ops"], author="Sam")["id"]
    comment = world["codex"].add("word " * 600 + "the end", replyTo=note)["id"]
    page.goto(f"/notes/{note}")
    for text in ("#ops", "Sam", "the end"):
        expect(page.locator("main")).to_contain_text(text)
    page.goto(f"/notes/{comment}")
    expect(page.get_by_role("link", name="The parent.")).to_have_attribute("href", f"/notes/{note}")
    world["claude"].update(note, mode="delete")
    page.reload()
    expect(page.locator("main")).to_contain_text("In reply to a note that has been deleted")
    assert page.locator(f'a[href="/notes/{note}"]').count() == 0

    page.goto(f"/notes/{world['claude'].add('Mine alone.', visibility='private')['id']}")
    expect(page.locator("form .message")).to_contain_text("claude will never see it")
    page.get_by_label("A comment").fill("Noted.")
    press(page, "Comment", "no agent will see it")


def test_text_is_shown_as_it_was_written(world, page):
    world["openclaw"].call("wiki_update", slug="Queue", content="Text", heading="Ports")
    other = world["claude"].add("Another note.")["id"]
    world.now = datetime(2026, 3, 4, 23, 30, tzinfo=UTC)
    table = "| A long heading | Port | Link |\n|---|---|---|\n| " + "word " * 30 + "| 15672 | [[Queue|the queue]] |"
    links = f"[[MEMORY.md]] [[{other}]] [[Queue#Ports]] [[Nowhere]] http://example.com/a setup.py `[[a|b]]`"
    note = world["claude"].add(f"- [x] done\n- [ ] open\n\n{table}\n\n{links}\n\nnpm הוא מנהל החבילות שלנו")["id"]
    world.configure(timezone="Asia/Tokyo")
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"/notes/{note}")
    prose = page.locator(".prose").first
    expect(page.locator("time").first).to_have_text("2026-03-05 08:30 JST")
    assert [box.is_checked() for box in prose.get_by_role("checkbox").all()] == [True, False]
    lines = "cell => { const all = new Range(); all.selectNodeContents(cell); return all.getClientRects().length }"
    assert prose.get_by_role("cell", name="15672").evaluate(lines) == 1
    expect(prose.locator("p").last).to_have_attribute("dir", "rtl")
    expect(prose.locator("code")).to_have_text("[[a|b]]")
    assert {link.inner_text(): link.get_attribute("href") for link in prose.get_by_role("link").all()} == {
        "the queue": "/wiki/wiki/syntheses/queue.md",
        "MEMORY.md": "/files/MEMORY.md",
        other: f"/notes/{other}",
        "Queue#Ports": "/wiki/wiki/syntheses/queue.md#h-ports",
        "Nowhere": "/wiki?title=Nowhere",
        "http://example.com/a": "http://example.com/a",
    }
    expect(prose.locator(".missing")).to_have_text("Nowhere")
    follow(page, "Queue#Ports")
    expect(page.locator(":target")).to_have_text("Ports")
