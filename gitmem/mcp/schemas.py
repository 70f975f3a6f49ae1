"""Tool schemas that every client can read: flat, and small."""

from typing import Any

from gitmem.operations.arguments import CURATORS_ONLY
from gitmem.operations.operation import Tool

# Codex drops defaults and limits, so descriptions say them where they matter.
_DROPPED = ("title", "default", "minimum", "minItems", "maxItems")


def input_schema(operation: Tool, *, pinned: bool, curator: bool) -> dict[str, Any]:
    full = operation.arguments.model_json_schema()
    required = full.get("required", [])
    names = sorted(full["properties"], key=lambda name: (name not in required, name == "client_id"))
    usable = (name for name in names if curator or CURATORS_ONLY not in full["properties"][name])
    properties = {name: _flat(full["properties"][name]) for name in usable if not (pinned and name == "client_id")}
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _flat(schema: dict[str, Any]) -> dict[str, Any]:
    """`X or null` is just X, since any argument may be left out."""
    kinds = [_flat(each) for each in schema.get("anyOf", ()) if each.get("type") != "null"]
    given = {"anyOf": kinds} if len(kinds) > 1 else next(iter(kinds), {})
    own = {key: value for key, value in schema.items() if key != "anyOf"}
    return {key: value for key, value in (given | own).items() if key not in (*_DROPPED, CURATORS_ONLY)}
