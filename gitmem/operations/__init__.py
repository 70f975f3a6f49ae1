"""Each operation, once. MCP's schemas, REST's routes and the tool reference all come from this list of tools."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any

from gitmem.base.errors import Forbidden, NotFound
from gitmem.base.text import one_line
from gitmem.memory.memory import Memory
from gitmem.operations.operation import Tool, invoke
from gitmem.rules.access import Caller
from gitmem.rules.config import Config

# Each tool's package. Its module has its name, and loads on demand, since a command needs only one.
TOOLS = {
    "memory_search": "operations.notes",
    "memory_get": "operations.files",
    "memory_append": "operations.notes",
    "memory_list": "operations.files",
    "wiki_get": "operations.wiki",
    "wiki_update": "operations.wiki",
    "memory_propose_update": "operations.proposals",
    "memory_status": "operations",
    "memory_proposals": "operations.proposals",
    "memory_review": "operations.proposals",
    "memory_update": "operations.files",
    "memory_history": "operations.history",
    "memory_revert": "operations.history",
    "memory_attach": "operations.notes",
    "memory_tidy": "operations.tidy",
}
NAMES = tuple(TOOLS)


def load(name: str) -> Tool:
    if name not in NAMES:
        raise NotFound(f"There is no tool {one_line(name, 60)!r}.", f"The tools are {', '.join(NAMES)}.")
    found: Tool = getattr(import_module(f"gitmem.{TOOLS[name]}.{name}"), name)
    return found


def everything() -> list[Tool]:
    return [load(name) for name in NAMES]


def offered(config: Config, caller: Caller | None = None) -> list[str]:
    """What a server offers, and of that what a token may call."""
    names = [name for name in NAMES if config.tools is None or name in config.tools]
    return [name for name in names if not caller or not caller.scopes.isdisjoint(load(name).scopes)]


def require_offered(config: Config, name: str) -> None:
    if name in NAMES and name not in offered(config):
        raise Forbidden(f"This server does not offer {name}.", "The owner can add it to `tools` in the config.")


def call_tool(memory: Memory, caller: Caller, name: str, raw: Mapping[str, Any]) -> dict[str, Any]:
    from gitmem.operations.arguments import validated  # it loads pydantic, which hooks do without

    arguments = validated(load(name).arguments, raw)
    if not caller.pinned:
        caller = replace(caller, client=Caller.named(arguments.client_id, pinned=False).client)
    result: dict[str, Any] = invoke(memory, caller, load(name), arguments)
    return result
