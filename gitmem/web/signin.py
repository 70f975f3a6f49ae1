"""Signing the owner's browser in, by a one-time link or an `owner` token."""

import asyncio
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from gitmem.admin.tokens import Tokens
from gitmem.base.errors import Forbidden
from gitmem.base.times import utc_now
from gitmem.rules.access import Caller
from gitmem.rules.branches import OWNER
from gitmem.web import rendering
from gitmem.web.forms import Form, form_of, own_address

_LINK_SECONDS = 15 * 60
_VISIT_SECONDS = 12 * 3600


@dataclass
class Visit:
    caller: Caller
    key: str = field(default_factory=secrets.token_urlsafe)
    csrf: str = field(default_factory=secrets.token_urlsafe)
    ends: float = field(default_factory=lambda: time.time() + _VISIT_SECONDS)
    # For the next page: what happened, and what was typed in a form that was refused.
    messages: list[tuple[str, str]] = field(default_factory=list)
    draft: dict[str, str] = field(default_factory=dict)
    # And the note that was just saved, with what it may replace.
    similar: dict[str, Any] = field(default_factory=dict)
    # By a hash of each form that it has sent lately: the work on it, which gives the address to go to.
    sent: "dict[str, asyncio.Future[str]]" = field(default_factory=dict)


class Visits:
    """Kept in memory, so a restart signs everyone out."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._codes: dict[str, float] = {}
        self._visits: dict[str, Visit] = {}

    def one_time_code(self) -> str:
        self._codes[code := secrets.token_urlsafe()] = time.time() + _LINK_SECONDS
        return code

    def start(self, *, code: str = "", secret: str = "") -> Visit | None:
        token = self._tokens.use(utc_now(), secret=secret)
        if token and token.client == OWNER and "read" in token.scopes:
            visit = Visit(token.caller)
        elif self._codes.pop(code, 0) > time.time():
            visit = Visit(Caller(OWNER, pinned=True))
        else:
            return None
        self._visits = {key: each for key, each in self._visits.items() if each.ends > time.time()} | {visit.key: visit}
        return visit

    def of(self, request: Request) -> Visit | None:
        visit = self._visits.get(request.cookies.get(_cookie(request), ""))
        if not visit or visit.ends < time.time():
            return None
        return visit if not visit.caller.token or self._tokens.use(utc_now(), token_id=visit.caller.token) else None


def _cookie(request: Request) -> str:
    # Browsers share cookies between ports, and two servers should not sign each other out.
    return f"gitmem-{(request.scope.get('server') or (0, 0))[1]}"


async def checked_form(request: Request) -> Form:
    """A form from a signed-in browser, once its CSRF token has been checked."""
    form = await form_of(request)
    request.state.typed = form.fields
    if not secrets.compare_digest(ascii(form.fields.pop("csrf", "")), ascii(request.state.visit.csrf)):
        raise Forbidden(
            "This form is from before you last signed in, so nothing was done.", "Go back, and send it again."
        )
    return form


def address_of(request: Request) -> str:
    query = quote(request.scope["query_string"], safe="%&=+")
    return quote(request.scope["path"]) + (f"?{query}" if query else "")


def form(request: Request, problem: str, status: int, following: str, typed: Mapping[str, str]) -> Response:
    """No session is there yet to tie a CSRF token to, so it is matched against a cookie."""
    csrf = request.cookies.get("gitmem-signin", "")[:64] or secrets.token_urlsafe()
    response = rendering.page(
        "signin.html", status, problem=problem, csrf=csrf, following=own_address(following), typed=typed
    )
    response.set_cookie("gitmem-signin", csrf, httponly=True, samesite="strict")
    return response


async def ask_to_sign_in(request: Request) -> Response:
    """Afterwards the browser goes on to where it was. What it had typed is shown meanwhile."""
    if request.method != "POST":
        return form(request, "", 401, address_of(request), {})
    typed = (await form_of(request)).fields
    return form(request, "Your sign-in has ended, so nothing was done.", 401, typed.get("back", ""), typed)


def routes(visits: Visits) -> list[Route]:
    async def sign_in(request: Request) -> Response:
        following = "/"
        if request.method == "POST":
            fields = (await form_of(request)).fields
            following = own_address(fields.get("next"))
            same_form = fields.get("csrf") == request.cookies.get("gitmem-signin", "")
            visit = visits.start(secret=fields.get("token", "").strip()) if same_form else None
            problem = "That is not a live token of the owner's, with the `read` scope."
        elif request.method == "GET" and "code" in request.query_params:
            visit, problem = visits.start(code=request.query_params["code"]), "That link has been used, or is too old."
        else:
            return form(request, "", 200, following, {})
        if not visit:
            return form(request, problem, 401, following, {})
        response = RedirectResponse(following, 303)
        secure = "https" in (request.headers.get("x-forwarded-proto"), request.headers.get("origin", "")[:5])
        response.set_cookie(_cookie(request), visit.key, httponly=True, samesite="lax", secure=secure)
        return response

    async def sign_out(request: Request) -> Response:
        await checked_form(request)
        request.state.visit.ends = 0
        return RedirectResponse("/signin", 303)

    return [Route("/signin", sign_in, methods=["GET", "POST"]), Route("/signout", sign_out, methods=["POST"])]
