"""What every request passes first: Host, Origin, a token or a sign-in, and the cap on its body."""

import logging
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gitmem.base import limits
from gitmem.base.errors import Forbidden
from gitmem.base.times import utc_now
from gitmem.mcp.pipes import decoded
from gitmem.rules.access import Rights
from gitmem.web import replies, signin
from gitmem.web.service import Service

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_OPEN = ("/healthz", "/signin", "/static/style.css", "/static/icon.svg")
_SIGN_IN_BODY = limits.Limit(4 * limits.KIB, "4 KiB before signing in", "Send only the token.")
_TYPED_BODY = limits.Limit(3 * limits.MIB, "3 MiB before signing in", "Sign in, go back, and send it again.")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    # Not no-referrer, with which browsers send a form's Origin as null.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_log = logging.getLogger("gitmem")


class Guard:
    def __init__(self, app: ASGIApp, service: Service, visits: signin.Visits, own_host: str | None) -> None:
        self._app = app
        self._service = service
        self._visits = visits
        self._own_hosts = {*_LOOPBACK, *([own_host] if own_host else [])}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        status = 0

        async def send_guarded(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope, receive)
        try:
            self._check_host_and_origin(request.headers)
            if not self._admit(request):
                typed = Request(scope, await _with_capped_body(request, _TYPED_BODY))
                await (await signin.ask_to_sign_in(typed))(scope, receive, send_guarded)
            else:
                limit = _SIGN_IN_BODY if scope["path"] in _OPEN else limits.REQUEST
                await self._app(scope, await _with_capped_body(request, limit), send_guarded)
        except ClientDisconnect:
            return
        except Exception as error:  # noqa: BLE001 - the default handler would log the caller's text
            if not status:
                await replies.for_any(request, error)(scope, receive, send_guarded)
        # The route, not the URL, which can hold a query, a note's name or a sign-in code.
        caller = scope.get("state", {}).get("caller")
        route = getattr(scope.get("route"), "path", "-")
        _log.info("%s %s %s %s", scope["method"][:10], route, status, caller.token or caller.client if caller else "-")

    def _check_host_and_origin(self, headers: Headers) -> None:
        listed = set(self._service.memory.config().allowed_hosts)
        host, origin = ",".join(headers.getlist("host")).lower(), headers.get("origin")
        if not _among(host, self._own_hosts | listed):
            raise Forbidden(
                "This server does not answer to that Host.", "The owner can add it to allowedHosts in the config."
            )
        # Another port on this machine is another site.
        if origin is not None and _host_of(origin) != host and not _among(_host_of(origin), listed):
            raise Forbidden(
                "Requests from that Origin are not taken.", "The owner can add its host to allowedHosts in the config."
            )

    def _admit(self, request: Request) -> bool:
        """False for a browser that has yet to sign in. Its cookie opens pages only, never the API."""
        path = request.scope["path"]
        if path in _OPEN:
            return True
        kind, _, secret = request.headers.get("authorization", "").partition(" ")
        if replies.is_for_a_page(request):
            visit = request.state.visit = self._visits.of(request)
            request.state.caller = visit and visit.caller
            return bool(visit)
        token = self._service.tokens.use(utc_now(), secret=secret.strip()) if kind.lower() == "bearer" else None
        if not token:
            raise replies.Unauthorised(
                "The token is missing, unknown, expired or revoked.",
                "Send `Authorization: Bearer TOKEN`. The owner makes one with `gitmem token create CLIENT`.",
            )
        caller = replace(token.caller, project=unquote(request.headers.get("gitmem-project", "")).strip())
        request.state.caller = Rights(caller, self._service.memory.config()).caller
        return True


def _among(host: str, names: set[str]) -> bool:
    name, _, port = host.rpartition(":")
    return host in names or (port.isdigit() and name in names)


def _host_of(origin: str) -> str:
    try:
        parts = urlsplit(origin.lower())
    except ValueError:
        return ""
    return parts.netloc if parts.scheme in ("http", "https") else ""


async def _with_capped_body(request: Request, limit: limits.Limit) -> Receive:
    limit.check(int(request.headers.get("content-length", 0)), "The request")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        limit.check(len(body), "The request")
    pending = [bytes(body) if replies.is_for_a_page(request) else decoded(bytes(body)).encode()]

    async def replay() -> Message:
        return {"type": "http.request", "body": pending.pop()} if pending else await request.receive()

    return replay
