"""REST at /api/v1: a route for each operation."""

import json
import re
from typing import Any
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from gitmem import operations
from gitmem.base.errors import GitmemError, Invalid
from gitmem.operations.arguments import validated
from gitmem.operations.files.memory_get import Get, whole_file
from gitmem.operations.operation import Tool
from gitmem.web import openapi, replies
from gitmem.web.openapi import PREFIX, RAW
from gitmem.web.service import Service


def routes(service: Service) -> list[Route]:
    async def document(_: Request) -> Response:
        return replies.as_json(openapi.document(operations.offered(service.memory.config())))

    ordered = sorted(operations.everything(), key=lambda operation: operation.route.endswith("}"))
    return [Route(f"{PREFIX}/openapi.json", document), *(_route(service, operation) for operation in ordered)]


def _route(service: Service, operation: Tool) -> Route:
    method, template = operation.route.split()

    async def endpoint(request: Request) -> Response:
        caller = request.state.caller
        try:
            operations.require_offered(service.memory.config(), operation.name)
            arguments = await _arguments(request, method)
            arguments |= {openapi.argument_of(operation, name): value for name, value in request.path_params.items()}
            if operation.name == "memory_get" and request.headers.get("accept") == RAW:
                asked = validated(Get, arguments)
                if isinstance(asked.path, list):
                    raise Invalid("A download is one file.", "Give its path.")
                return replies.download(asked.path, await service.run(caller, whole_file, asked.path, asked.at))
            return replies.as_json(await service.call(caller, operation.name, arguments), openapi.success_of(operation))
        except GitmemError as error:
            return replies.refusal(error)

    return Route(PREFIX + re.sub(r"\{(\w+)\}", r"{\1:path}", template), endpoint, methods=[method])


async def _arguments(request: Request, method: str) -> dict[str, Any]:
    query = parse_qsl(request.scope["query_string"].decode(errors="surrogateescape"), errors="surrogateescape")
    if method == "GET":
        return dict(query)
    try:
        body = json.loads(await request.body() or b"{}")
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict) or query:
        raise Invalid("The arguments must be one JSON object, in the body.", f"See {PREFIX}/openapi.json.")
    return body
