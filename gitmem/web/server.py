"""Putting the HTTP server together, and listening."""

import logging
import os
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from gitmem import operations
from gitmem.base import limits
from gitmem.base.errors import GitmemError, NotFound, Unavailable
from gitmem.mcp.server import Context, build_server
from gitmem.memory.memory import WHOLE_STORE
from gitmem.rules.access import Caller
from gitmem.rules.store_places import Places
from gitmem.web import pages, replies, rest, signin
from gitmem.web.guard import Guard
from gitmem.web.service import Service


def serve(
    places: Places, host: str, port: int, socket_path: Path | None, announce: Callable[[str, str | None], None]
) -> None:
    """`announce` gets the address, and a link that signs the owner in once."""
    logging.basicConfig(format="gitmem: %(message)s")
    logging.getLogger("gitmem").setLevel(logging.INFO)
    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # its messages can quote a request
    service = Service(places)
    service.memory.prepare(WHOLE_STORE)
    visits = signin.Visits(service.tokens)
    everywhere = host in ("0.0.0.0", "::")
    name = "localhost" if everywhere else f"[{host}]" if ":" in host else host.lower()
    try:
        listener = _unix_listener(socket_path) if socket_path else _tcp_listener(host, port)
    except OSError as error:
        raise Unavailable(
            f"gitmem cannot listen on {socket_path or f'{host}:{port}'}: {error.strerror}.",
            "Choose another --port or --socket.",
        ) from None
    address = str(socket_path) if socket_path else f"http://{name}:{listener.getsockname()[1]}"
    config = uvicorn.Config(
        application(service, visits, name),
        log_level="critical",
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=5,
    )
    service.jobs.keep_syncing()
    announce(address, None if socket_path else f"{address}/signin?code={visits.one_time_code()}")
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def application(service: Service, visits: signin.Visits, own_host: str) -> ASGIApp:
    def identify(context: Context) -> Caller:
        assert context.request
        caller: Caller = context.request.state.caller
        return caller

    async def run(caller: Caller, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        operations.require_offered(service.memory.config(), name)
        return await service.call(caller, name, arguments)

    async def health(_: Request) -> Response:
        return replies.as_json({"status": "ok"})

    async def no_route(request: Request, error: Any) -> Response:
        kind = NotFound if error.status_code == 404 else replies.WrongMethod
        if replies.is_for_a_page(request):
            refusal = kind("There is no such page.", "Check the address.")
        else:
            refusal = kind("There is no such route, or not with that method.", "See /api/v1/openapi.json.")
        response = replies.for_any(request, refusal)
        response.headers.update(error.headers or {})
        return response

    app = build_server(identify, lambda: service.memory.config(), run).streamable_http_app(
        json_response=True,
        stateless_http=True,
        max_request_body_size=limits.REQUEST.most,
        # The guard checks Host and Origin on every route; the SDK would on this one alone.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        custom_starlette_routes=[
            Route("/healthz", health),
            *rest.routes(service),
            *signin.routes(visits),
            *pages.routes(service),
        ],
    )
    app.router.redirect_slashes = False
    for status in (404, 405):
        app.add_exception_handler(status, no_route)
    for kind in (GitmemError, Exception):
        app.add_exception_handler(kind, replies.for_any)
    return Guard(app, service, visits, own_host)


def _tcp_listener(host: str, port: int) -> socket.socket:
    listener = socket.create_server(
        (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=512
    )
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _unix_listener(path: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    with socket.socket(socket.AF_UNIX) as probe:
        if path.is_socket() and probe.connect_ex(str(path)):  # left by a server that is gone
            path.unlink()
    before = os.umask(0o177)
    try:
        listener.bind(str(path))
    finally:
        os.umask(before)
    listener.listen(512)
    return listener
