"""The web page's routes. Each calls operations and hands the result to a template."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import Route

from gitmem.base.errors import GitmemError, NotFound
from gitmem.base.refusals import failure
from gitmem.markdown import entries, wiki
from gitmem.operations.files.memory_get import whole_file
from gitmem.operations.history.origins import runs_of_origin
from gitmem.operations.notes.related import id_of_note_named
from gitmem.operations.operation import Operation
from gitmem.operations.proposals.memory_proposals import whole_proposal
from gitmem.operations.proposals.rewording import editable, review_arguments
from gitmem.operations.wiki.wiki_get import page_titles
from gitmem.rules import paths
from gitmem.web import rendering, replies, signin
from gitmem.web.service import Service

_SEARCH_FIELDS = ("query", "corpus", "client", "project", "tag", "since", "until", "filter", "cursor")
_DONE = {"accept": "Accepted", "reject": "Rejected", "comment": "Commented on"}


class Browser:
    """One request from a signed-in browser."""

    def __init__(self, service: Service, request: Request) -> None:
        self._service = service
        self.visit: signin.Visit = request.state.visit
        self.query = {name: value for name, value in request.query_params.items() if value}
        self.named: str = request.path_params.get("name", "")
        self.fields: dict[str, str] = {}

    async def call(self, name: str, /, **arguments: Any) -> dict[str, Any]:
        return await self._service.call(self.visit.caller, name, arguments)

    async def run(self, operation: Operation[..., Any], *args: Any) -> Any:
        return await self._service.run(self.visit.caller, operation, *args)

    async def show(self, template: str, code: int = 200, /, **values: Any) -> Response:
        visit, status = self.visit, await self.call("memory_status")
        values.update(status=status, csrf=visit.csrf, messages=visit.messages, draft=visit.draft, query=self.query)
        visit.messages, visit.draft = [], {}
        return rendering.page(template, code, **values)

    def more(self, result: dict[str, Any]) -> str | None:
        return result["nextCursor"] and "?" + urlencode(self.query | {"cursor": result["nextCursor"]})

    def done(self, message: str, result: dict[str, Any]) -> None:
        self.visit.messages += [("done", message), *(("warning", each) for each in result.get("warnings", ()))]


async def timeline(browser: Browser) -> Response:
    arguments = {name: value for name, value in browser.query.items() if name in _SEARCH_FIELDS}
    try:
        found = await browser.call("memory_search", maxResults=20, **arguments)
    except GitmemError as error:
        found = {"results": [], "nextCursor": None}
        browser.visit.messages.append(("problem", _told(error)))
    browser.visit.messages += [("warning", found["notice"])] if "notice" in found else []
    return await browser.show(
        "timeline.html", hits=found["results"], more=browser.more(found), searching=bool(arguments.keys() - {"cursor"})
    )


async def note(browser: Browser) -> Response:
    entry = await browser.call("memory_get", path=browser.named, cursor=browser.query.get("cursor"))
    if "id" not in entry:
        raise NotFound("That is not an entry's id.", "Find notes on the timeline.")
    whole = (await browser.run(whole_file, entry["path"])).decode(errors="replace")
    placed = entries.find(whole, entry["id"])
    return await browser.show(
        "note.html", entry=entry, text=placed.entry.content if placed else entry["text"], more=browser.more(entry)
    )


async def queue(browser: Browser) -> Response:
    state = browser.query.get("status", "open")
    listed = await browser.call("memory_proposals", status=state, cursor=browser.query.get("cursor"))
    chosen = browser.named or next((each["id"] for each in listed["proposals"]), None)
    proposal = chosen and await browser.run(whole_proposal, chosen)
    can_edit = proposal and proposal["status"] == "open" and ", " not in proposal["target"]
    wording = await browser.run(editable, chosen) if can_edit else None
    shown = {"listed": listed["proposals"], "state": state, "proposal": proposal, "wording": wording}
    return await browser.show("queue.html", more=browser.more(listed), **shown)


async def trusted(browser: Browser) -> Response:
    path = browser.named or paths.MEMORY_FILE
    return await browser.show("origins.html", path=path, runs=await browser.run(runs_of_origin, path))


async def wiki_index(browser: Browser) -> Response:
    listed = await browser.call("memory_list", corpus="wiki", cursor=browser.query.get("cursor"))
    titles = await browser.run(page_titles, [each["path"] for each in listed["files"]])
    return await browser.show("wiki.html", pages=listed["files"], titles=titles, more=browser.more(listed))


async def wiki_page(browser: Browser) -> Response:
    try:
        page = await browser.call("wiki_get", slug=browser.named)
    except NotFound:
        if not (entry_id := await browser.run(id_of_note_named, browser.named)):
            raise
        return RedirectResponse(f"/notes/{entry_id}", 303)  # a [[link]] can mean a note
    return await _file(browser, page) if page["path"] != "index" else RedirectResponse("/wiki", 303)


async def file(browser: Browser) -> Response:
    if browser.named.startswith("wiki/"):
        return await wiki_page(browser)
    about = await browser.call("memory_get", path=browser.named, lines=1)
    return await raw(browser) if "mimeType" in about else await _file(browser, about)


async def _file(browser: Browser, about: dict[str, Any]) -> Response:
    text = (await browser.run(whole_file, about["path"])).decode(errors="replace")
    return await browser.show("file.html", about=about, text=text, claims=wiki.read(about["path"], text).claims)


async def raw(browser: Browser) -> Response:
    return replies.download(browser.named, await browser.run(whole_file, browser.named))


async def history(browser: Browser) -> Response:
    found = await browser.call(
        "memory_history", **{name: browser.query.get(name) for name in ("path", "client", "cursor")}
    )
    return await browser.show("history.html", commits=found["commits"], more=browser.more(found))


async def write_note(browser: Browser) -> str | None:
    fields = browser.fields
    metadata = {"visibility": "private" if "private" in fields else None, "replyTo": fields.get("replyTo")}
    metadata = {key: value for key, value in metadata.items() if value}
    browser.done("Saved.", await browser.call("memory_append", content=fields.get("content", ""), metadata=metadata))
    return None


async def change_note(browser: Browser) -> str | None:
    flag, _, value = browser.fields.get("change", "").partition("=")
    arguments = {"mode": "delete"} if flag == "delete" else {"metadata": {flag: value == "true"}}
    result = await browser.call("memory_update", target=browser.named, **arguments)
    browser.done("Deleted. History can undo that." if flag == "delete" else "Changed.", result)
    return "/" if flag == "delete" else None


async def decide(browser: Browser) -> str | None:
    fields = browser.fields
    action, wording = fields.get("action", ""), {}
    if action == "reword":
        action, wording = "accept", review_arguments(fields.get("wording", ""), fields.get("base"))
    result = await browser.call(
        "memory_review", id=browser.named, action=action, comment=fields.get("comment"), **wording
    )
    browser.done(f"{_DONE.get(action, 'Closed')} {result['id']}.", result)
    return None if action == "comment" else "/proposals"


async def undo(browser: Browser) -> str | None:
    browser.done(
        f"Undid {browser.named[:7]}, as a new commit.", await browser.call("memory_revert", commit=browser.named)
    )
    return None


def _told(error: GitmemError) -> str:
    shown = failure(error)["error"]
    return f"{shown['message']} {shown['hint']}"


def routes(service: Service) -> list[Route]:
    def viewing(path: str, view: Callable[[Browser], Awaitable[Response]]) -> Route:
        async def endpoint(request: Request) -> Response:
            browser = Browser(service, request)
            try:
                return await view(browser)
            except GitmemError as error:
                return await browser.show("problem.html", replies.status_of(error), problem=failure(error)["error"])

        return Route(path, endpoint)

    def acting(path: str, act: Callable[[Browser], Awaitable[str | None]], back: str) -> Route:
        """An action returns where to go next, or None for the page that its form was on."""

        async def endpoint(request: Request) -> Response:
            browser, following = Browser(service, request), None
            browser.fields = await signin.checked_fields(request)
            try:
                following = await act(browser)
            except GitmemError as error:
                browser.visit.messages.append(("problem", _told(error)))
                browser.visit.draft = browser.fields
            on_note = browser.fields.get("replyTo")
            return RedirectResponse(
                following or (f"/notes/{quote(on_note)}" if on_note else back.format(quote(browser.named))), 303
            )

        return Route(path, endpoint, methods=["POST"])

    def static(file: Path) -> Route:
        async def endpoint(_: Request) -> Response:
            return FileResponse(file)

        return Route(f"/static/{file.name}", endpoint)

    return [
        viewing("/", timeline),
        viewing("/notes/{name}", note),
        viewing("/proposals", queue),
        viewing("/proposals/{name:path}", queue),
        viewing("/memory", trusted),
        viewing("/origins/{name:path}", trusted),
        viewing("/wiki", wiki_index),
        viewing("/wiki/{name:path}", wiki_page),
        viewing("/files/{name:path}", file),
        viewing("/raw/{name:path}", raw),
        viewing("/history", history),
        acting("/notes", write_note, "/"),
        acting("/notes/{name}", change_note, "/notes/{}"),
        acting("/proposals/{name:path}", decide, "/proposals/{}"),
        acting("/history/{name}", undo, "/history"),
        *map(static, Path(__file__).with_name("static").iterdir()),
    ]
