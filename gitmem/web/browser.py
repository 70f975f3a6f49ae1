"""One request from a signed-in browser, and the rules that all pages and all forms follow."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from gitmem.base.errors import GitmemError
from gitmem.base.refusals import failure, unexpected
from gitmem.operations.browsing.frame import frame
from gitmem.operations.notes.related import resolve_links
from gitmem.operations.operation import Operation
from gitmem.web import rendering, replies, signin
from gitmem.web.forms import Form, own_address
from gitmem.web.markdown import Links
from gitmem.web.service import Service

_FORMS_REMEMBERED = 200


class Browser:
    def __init__(self, service: Service, request: Request, form: Form | None = None) -> None:
        self._service = service
        self.visit: signin.Visit = request.state.visit
        self.query = {name: value for name, value in request.query_params.items() if value}
        self.all_of = request.query_params.getlist
        self.named: str = request.path_params.get("name", "")
        self._path = quote(request.scope["path"])
        self._here = signin.address_of(request)
        self.fields, self.files = (form.fields, form.files) if form else ({}, [])

    async def call(self, name: str, /, **arguments: Any) -> dict[str, Any]:
        return await self._service.call(self.visit.caller, name, arguments)

    async def run(self, operation: Operation[..., Any], *args: Any, **kwargs: Any) -> Any:
        return await self._service.run(self.visit.caller, operation, *args, **kwargs)

    def number(self, name: str) -> int:
        given = self.query.get(name) or self.fields.get(name, "")
        return int(given) if given.isascii() and given.isdigit() and len(given) < 10 else 0

    def link(self, path: str | None = None, /, **changes: Any) -> str:
        """This page's address with some of its parameters changed. A new filter starts from the first page."""
        kept = {name: value for name, value in self.query.items() if name not in ("older", "newer", "cursor", "skip")}
        given = {name: value for name, value in (kept | changes).items() if value not in (None, "")}
        return (path or self._path) + (f"?{urlencode(given)}" if given else "")

    async def show(self, template: str, code: int = 200, /, **values: Any) -> Response:
        visit, links = self.visit, Links()
        values |= await self.run(frame) | {"query": self.query, "link": self.link, "here": self._here}
        values |= {"csrf": visit.csrf, "messages": visit.messages, "typed": visit.draft, "links": links}
        values["similar"] = visit.similar
        visit.messages, visit.draft, visit.similar = [], {}, {}
        response = rendering.page(template, code, **values)
        if links.wanted:
            links.known = await self.run(resolve_links, links.wanted)
            response = rendering.page(template, code, **values)
        return response

    def done(self, message: str, result: Mapping[str, Any] | None = None) -> None:
        self.visit.messages.append(("done", message))
        for warning in (result or {}).get("warnings", ()):
            self.warn(warning)

    def warn(self, warning: str) -> None:
        if told := rendering.for_a_person(warning):
            self.visit.messages.append(("warning", told))

    def refused(self, error: GitmemError) -> None:
        shown = failure(error)["error"]
        self.visit.messages.append(("problem", f"{shown['message']} {rendering.for_a_person(shown['hint'])}".strip()))


View = Callable[[Browser], Awaitable[Response]]
# It returns where to go next, or None for the page that its form was on.
Action = Callable[[Browser], Awaitable[str | None]]


def viewing(service: Service, path: str, view: View) -> Route:
    async def endpoint(request: Request) -> Response:
        browser = Browser(service, request)
        try:
            return await view(browser)
        except GitmemError as error:
            return await browser.show("problem.html", replies.status_of(error), problem=failure(error)["error"])

    return Route(path, endpoint)


def acting(service: Service, path: str, action: Action) -> Route:
    """A form that is sent twice, by a second click or after a cut connection, is carried out once."""

    async def carry_out(browser: Browser, name: str) -> str:
        try:
            following = await action(browser)
        except Exception as error:  # noqa: BLE001 - whatever went wrong, what was typed is kept
            browser.refused(error if isinstance(error, GitmemError) else unexpected(error, "A form"))
            browser.visit.draft, following = browser.fields, None
            browser.visit.sent.pop(name, None)
        return own_address(following or browser.fields.get("back"))

    async def endpoint(request: Request) -> Response:
        form = await signin.checked_form(request)
        browser = Browser(service, request, form)
        sent, name = browser.visit.sent, hashlib.sha256(ascii([request.scope["path"], form]).encode()).hexdigest()
        is_repeat = name in sent and "once" in form.fields
        if not is_repeat:
            sent[name] = asyncio.ensure_future(carry_out(browser, name))
        work = sent[name]
        for old in list(sent)[:-_FORMS_REMEMBERED]:
            del sent[old]
        following = await asyncio.shield(work)
        if is_repeat and not browser.visit.messages:
            browser.done("That had got through already.")
        # The page's script must not follow a redirect, which would use up the messages that are meant for the page.
        return (
            replies.as_json({"next": following})
            if "gitmem-script" in request.headers
            else RedirectResponse(following, 303)
        )

    return Route(path, endpoint, methods=["POST"])
