"""Tool schemas that every client can read: flat, and small."""

from typing import Any

from gitmem.operations.arguments import CURATORS_ONLY
from gitmem.operations.operation import Tool

# Codex drops the last three, so descriptions say them where they matter.
_DROPPED = ("title", "default", "minimum", "maxItems")


def input_schema(operation: Tool, *, pinned: bool, curator: bool) -> dict[str, Any]:
    full = operation.arguments.model_json_schema()
    required = full.get("required", [])
    names = sorted(full["properties"], key=lambda name: (name not in required, name == "client_id"))
    usable = (name for name in names if curator or CURATORS_ONLY not in full["properties"][name])
    properties = {name: _flat(full["properties"][name]) for name in usable if not (pinned and name == "client_id")}
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _flat(schema: dict[str, Any]) -> dict[str, Any]:
    """`X or null` is just X, since any argument may be left out."""
    given: dict[str, Any] = next((each for each in schema.get("anyOf", ()) if each.get("type") != "null"), {})
    return {key: value for key, value in (given | schema).items() if key not in (*_DROPPED, "anyOf", CURATORS_ONLY)}
