"""Signing the owner's browser in, by a one-time link or an `owner` token."""

import secrets
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from gitmem.admin.tokens import Tokens
from gitmem.base.errors import Forbidden
from gitmem.base.times import utc_now
from gitmem.rules import paths
from gitmem.rules.access import Caller
from gitmem.web import rendering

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
        if token and token.client == paths.OWNER and "read" in token.scopes:
            visit = Visit(token.caller)
        elif self._codes.pop(code, 0) > time.time():
            visit = Visit(Caller(paths.OWNER, pinned=True))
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


async def fields_of(request: Request) -> dict[str, str]:
    pairs = parse_qsl((await request.body()).decode(), errors="surrogateescape")
    return {name: value.replace("\r\n", "\n") for name, value in pairs}


async def checked_fields(request: Request) -> dict[str, str]:
    """The fields of a form from a signed-in browser, once its CSRF token has been checked."""
    fields = await fields_of(request)
    if not secrets.compare_digest(ascii(fields.pop("csrf", "")), ascii(request.state.visit.csrf)):
        raise Forbidden("This form is not from the page that you have open.", "Reload the page, and try again.")
    return fields


def form(request: Request, problem: str = "", status: int = 200) -> Response:
    """No session is there yet to tie a CSRF token to, so it is matched against a cookie."""
    csrf = request.cookies.get("gitmem-signin", "")[:64] or secrets.token_urlsafe()
    response = rendering.page("signin.html", status, problem=problem, csrf=csrf)
    response.set_cookie("gitmem-signin", csrf, httponly=True, samesite="strict")
    return response


def routes(visits: Visits) -> list[Route]:
    async def sign_in(request: Request) -> Response:
        if request.method == "POST":
            fields = await fields_of(request)
            same_form = fields.get("csrf") == request.cookies.get("gitmem-signin", "")
            visit = visits.start(secret=fields.get("token", "").strip()) if same_form else None
            problem = "That is not a live token of the owner's, with the `read` scope."
        elif request.method == "GET" and "code" in request.query_params:
            visit, problem = visits.start(code=request.query_params["code"]), "That link has been used, or is too old."
        else:
            return form(request)
        if not visit:
            return form(request, problem, 401)
        response = RedirectResponse("/", 303)
        secure = "https" in (request.headers.get("x-forwarded-proto"), request.headers.get("origin", "")[:5])
        response.set_cookie(_cookie(request), visit.key, httponly=True, samesite="lax", secure=secure)
        return response

    async def sign_out(request: Request) -> Response:
        await checked_fields(request)
        request.state.visit.ends = 0
        return RedirectResponse("/signin", 303)

    return [Route("/signin", sign_in, methods=["GET", "POST"]), Route("/signout", sign_out, methods=["POST"])]
