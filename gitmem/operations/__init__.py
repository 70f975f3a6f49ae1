"""Each operation, once. MCP tools, REST routes, the CLI and the tool reference all come from this list."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from gitmem.access import Caller
from gitmem.config import Config
from gitmem.errors import Forbidden, NotFound
from gitmem.memory import Memory
from gitmem.operations.base import Operation
from gitmem.session import Session
from gitmem.text import one_line

# Each is a module here. They load on demand, since a command needs only one.
NAMES = (
    "memory_search",
    "memory_get",
    "memory_append",
    "memory_list",
    "wiki_get",
    "wiki_update",
    "memory_propose_update",
    "memory_status",
    "memory_proposals",
    "memory_review",
    "memory_update",
    "memory_history",
    "memory_revert",
    "memory_attach",
)


def load(name: str) -> Operation[Any]:
    if name not in NAMES:
        raise NotFound(f"There is no tool {one_line(name, 60)!r}.", f"The tools are {', '.join(NAMES)}.")
    operation: Operation[Any] = import_module(f"{__name__}.{name}").OPERATION
    return operation


def everything() -> list[Operation[Any]]:
    return [load(name) for name in NAMES]


def offered(config: Config, caller: Caller | None = None) -> list[str]:
    """What a server offers, and of that what a token may call."""
    names = [name for name in NAMES if config.tools is None or name in config.tools]
    return [name for name in names if not caller or not caller.scopes.isdisjoint(load(name).scopes)]


def require_offered(config: Config, name: str) -> None:
    if name in NAMES and name not in offered(config):
        raise Forbidden(f"This server does not offer {name}.", "The owner can add it to `tools` in the config.")


def invoke(memory: Memory, caller: Caller, name: str, raw: Mapping[str, Any], *, create: bool = True) -> dict[str, Any]:
    """Run an operation. With `create` false, one that only reads makes no store."""
    operation = load(name)
    arguments = operation.parse(raw)
    if not caller.pinned:
        caller = Caller.named(arguments.client_id, pinned=False)

    def work(session: Session) -> dict[str, Any]:
        session.rights.require_any_scope(operation.scopes)
        result: dict[str, Any] = operation.handler(session, arguments)
        return result

    return memory.call(caller, work, create=create or not operation.read_only)
