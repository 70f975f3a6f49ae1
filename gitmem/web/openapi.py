"""The OpenAPI document, from the list of operations."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from gitmem import __version__, operations
from gitmem.operations.operation import Tool
from gitmem.web.replies import STATUSES

PREFIX = "/api/v1"
RAW = "application/octet-stream"


class Refusal(TypedDict):
    code: Literal["invalid", "forbidden", "not_found", "conflict", "secret", "too_large", "busy", "unavailable"]
    message: str
    hint: str


class Failure(TypedDict):
    error: Refusal


def success_of(operation: Tool) -> int:
    return 201 if operation.creates else 200


def argument_of(operation: Tool, parameter: str) -> str:
    """OpenAPI wants one name for the parameter of /files/{path}, whatever the method."""
    return parameter if parameter in operation.arguments.model_fields else "target"


def document(names: Sequence[str]) -> dict[str, Any]:
    listed = list(map(operations.load, names))
    results: list[Any] = [(each.name, "serialization", TypeAdapter(each.result)) for each in listed]
    results.append(("failure", "serialization", TypeAdapter(Failure)))
    schemas, definitions = TypeAdapter.json_schemas(results, ref_template="#/components/schemas/{model}")
    by_name = {name: schema for (name, _), schema in schemas.items()}
    paths: dict[str, dict[str, Any]] = {}
    for operation in listed:
        method, template = operation.route.split()
        paths.setdefault(PREFIX + template, {})[method.lower()] = _described(operation, by_name)
    return {
        "openapi": "3.1.0",
        "info": {"title": "gitmem", "version": __version__},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _described(operation: Tool, results: dict[str, Any]) -> dict[str, Any]:
    schema = operation.arguments.model_json_schema()
    properties, required = schema["properties"], schema.get("required", [])
    del properties["client_id"]  # the token says who it is
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": properties.pop(argument_of(operation, name))}
        for name in re.findall(r"\{(\w+)\}", operation.route)
    ]
    described: dict[str, Any] = {
        "operationId": operation.name,
        "description": f"{operation.description} Scope: {' or '.join(operation.scopes)}.",
        "parameters": parameters,
        "responses": {str(success_of(operation)): _json("The result.", results[operation.name])},
    }
    if operation.route.startswith("GET"):
        parameters += [{"name": name, "in": "query", "schema": each} for name, each in properties.items()]
    elif properties:
        body = {"type": "object", "properties": properties, "additionalProperties": False}
        body["required"] = [name for name in required if name in properties]
        described["requestBody"] = _json("The arguments.", body) | {"required": True}
    if operation.name == "memory_get":
        described["responses"]["200"]["content"][RAW] = {}
    for status in sorted({401, 405, *STATUSES.values()}):
        codes = [code for code, its in STATUSES.items() if its == status] or [
            "no valid token" if status == 401 else "invalid"
        ]
        described["responses"][str(status)] = _json(" or ".join(codes), results["failure"])
    return described


def _json(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
