"""Responses that REST and the web page share."""

from typing import Any
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response

from gitmem.base.errors import Forbidden, GitmemError, Invalid
from gitmem.base.refusals import failure, unexpected
from gitmem.base.text import to_json
from gitmem.rules import attachments
from gitmem.web import rendering
from gitmem.web.forms import own_address

STATUSES = {
    "invalid": 400,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "too_large": 413,
    "secret": 422,
    "busy": 503,
    "unavailable": 503,
}


class Unauthorised(Forbidden):
    pass


class WrongMethod(Invalid):
    pass


def status_of(error: GitmemError) -> int:
    return 401 if isinstance(error, Unauthorised) else 405 if isinstance(error, WrongMethod) else STATUSES[error.code]


def as_json(result: Any, status: int = 200) -> Response:
    return Response(to_json(result).encode(errors="replace"), status, media_type="application/json")


def refusal(error: GitmemError) -> Response:
    response = as_json(failure(error), status_of(error))
    if isinstance(error, Unauthorised):
        response.headers["WWW-Authenticate"] = "Bearer"
    elif error.code == "busy":
        response.headers["Retry-After"] = "1"
    return response


def is_for_a_page(request: Request) -> bool:
    return not request.scope["path"].startswith(("/mcp", "/api/"))


def for_any(request: Request, error: Exception) -> Response:
    """A browser gets a page, which has whatever it had typed."""
    known = error if isinstance(error, GitmemError) else unexpected(error, "A request")
    if not (is_for_a_page(request) and "text/html" in request.headers.get("accept", "")):
        return refusal(known)
    typed = getattr(request.state, "typed", {})
    shown = {"problem": failure(known)["error"], "back": own_address(typed.get("back")), "typed": typed}
    return rendering.page("refused.html", status_of(known), **shown)


def download(path: str, data: bytes) -> Response:
    """Never as a page: only a picture, known by its content, is shown in place."""
    image = attachments.image_type(data)
    name = quote(path.rpartition("/")[2], safe="")
    headers = {
        "Content-Disposition": f"{'inline' if image else 'attachment'}; filename*=UTF-8''{name}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return Response(data, headers=headers, media_type=image or "application/octet-stream")
