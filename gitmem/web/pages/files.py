"""Trusted memory, the wiki and other files: reading them, and editing them."""

from urllib.parse import quote

from starlette.responses import RedirectResponse, Response

from gitmem.base.errors import NotFound
from gitmem.base.text import fingerprint, one_line
from gitmem.operations.browsing.pages import list_pages, whole_page
from gitmem.operations.browsing.timeline import project_overview
from gitmem.operations.files.line_edits import lines_to_edit, replace_lines
from gitmem.operations.files.memory_get import whole_file
from gitmem.operations.history.origins import runs_of_origin
from gitmem.operations.notes.related import resolve_links
from gitmem.operations.wiki.wiki_update import edit_claim
from gitmem.rules import paths
from gitmem.web import replies
from gitmem.web.browser import Browser
from gitmem.web.markdown import address_of


async def show_origins(browser: Browser) -> Response:
    """With a project chosen, Memory is that project's page."""
    path, project = browser.named, browser.query.get("project")
    if project and not path:
        path = (await browser.run(project_overview, project))["page"]
    path = path or paths.MEMORY_FILE
    return await browser.show("origins.html", path=path, runs=await browser.run(runs_of_origin, path))


async def show_line(browser: Browser) -> Response:
    line = browser.number("line") or 1
    editing = await browser.run(lines_to_edit, browser.named, line, whole=False)
    if browser.query.get("text") not in (None, fingerprint(editing["text"])):
        browser.warn(f"The file has changed, and line {line} is another one now. Choose the line again.")
        return RedirectResponse(f"/origins/{quote(browser.named)}", 303)
    origin = (await browser.call("memory_history", path=browser.named, line=line))["origin"]
    return await browser.show("line.html", line=line, origin=origin, editing=editing)


async def show_editor(browser: Browser) -> Response:
    editing = await browser.run(lines_to_edit, browser.named, None, whole="whole" in browser.query)
    return await browser.show("file_editor.html", editing=editing)


async def edit(browser: Browser) -> str:
    fields, span = browser.fields, (browser.number("start"), browser.number("end"))
    result = await browser.run(replace_lines, browser.named, fields.get("base", ""), span, fields.get("content", ""))
    browser.done("Saved.", result)
    return fields.get("next") or address_of(result)


async def show_wiki(browser: Browser) -> Response:
    return await browser.show("wiki.html", **await browser.run(list_pages, browser.number("skip")))


async def make_page(browser: Browser) -> str:
    result = await browser.call(
        "wiki_update", slug=browser.fields.get("title", ""), content=browser.fields.get("content")
    )
    browser.done(f"Saved in {result['path']}.", result)
    return address_of(result)


async def save_claim(browser: Browser) -> None:
    claim = {
        name: browser.fields[name].strip() for name in ("id", "text", "status") if browser.fields.get(name, "").strip()
    }
    browser.done("Saved.", await browser.run(edit_claim, browser.named, claim, browser.fields.get("seen")))


async def show_named(browser: Browser) -> Response:
    """A page by its path, or whatever a [[link]] with that name would mean."""
    if browser.named.startswith("wiki/"):
        return await show_file(browser)
    [found] = (await browser.run(resolve_links, [(browser.named, "")])).values()
    if not found and browser.named != "index":
        raise NotFound(f"There is no page {one_line(browser.named, 100)}.", "The wiki's list has a form to make one.")
    return RedirectResponse(address_of(found) if found else "/wiki", 303)


async def show_file(browser: Browser) -> Response:
    if not paths.is_markdown(browser.named) or paths.is_attachment(browser.named):
        return await download(browser)
    return await browser.show("file.html", page=await browser.run(whole_page, browser.named))


async def download(browser: Browser) -> Response:
    return replies.download(browser.named, await browser.run(whole_file, browser.named))
