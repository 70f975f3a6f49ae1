"""The server on stdio."""

import logging
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import anyio
import mcp_types as types
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from gitmem import operations
from gitmem.admin.job_starter import JobStarter
from gitmem.base.errors import GitmemError
from gitmem.mcp import pipes
from gitmem.mcp.server import build_server
from gitmem.memory.memory import Memory
from gitmem.rules.access import Caller
from gitmem.rules.store_places import Places

# What the old server's smoke test leaves out of `initialize`, and the SDK insists on.
_INITIALIZE = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "unknown", "version": "0"}}


def serve(places: Places, caller: Caller) -> None:
    sys.stdout = sys.stderr  # the pipes write to the descriptor itself; nothing else may
    logging.basicConfig(format="gitmem: %(message)s")
    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # its messages can quote a request
    jobs = JobStarter(places, tethered=True)
    jobs.keep_syncing()
    memory = Memory(places, jobs=jobs)
    try:
        memory.prepare(caller)
    except GitmemError as error:
        # Each call gives this refusal too, which a client shows and a failed start would hide.
        logging.getLogger("gitmem").warning("%s %s", error.message, error.hint)
    try:
        anyio.run(_serve, memory, caller)
    except* (BrokenPipeError, KeyboardInterrupt):
        pass


async def _serve(memory: Memory, caller: Caller) -> None:
    async def run(who: Caller, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        # On the event loop: there is one client, and this keeps its calls in order.
        operations.require_offered(memory.config(), name)
        return operations.call_tool(memory, who, name, arguments)

    server = build_server(lambda _: caller, memory.config, run, caller.client)
    output = pipes.Output(1)
    async with stdio_server(cast(Any, pipes.lines(0, output)), cast(Any, output)) as (incoming, outgoing):
        unanswered: set[types.RequestId | None] = set()
        streams: Any = _Incoming(incoming, unanswered), _Outgoing(outgoing, unanswered)
        await server.run(streams[0], streams[1], server.create_initialization_options())


@dataclass
class _Stream:
    _inner: Any
    _unanswered: set[types.RequestId | None]

    async def aclose(self) -> None:
        await self._inner.aclose()


class _Incoming(_Stream, ObjectReceiveStream[SessionMessage | Exception]):
    """Holds back the end of input until every request is answered; the SDK would drop them."""

    async def receive(self) -> SessionMessage | Exception:
        try:
            item: SessionMessage | Exception = await self._inner.receive()
        except anyio.EndOfStream:
            while self._unanswered:
                await anyio.sleep(0.002)
            raise
        message = None if isinstance(item, Exception) else item.message
        if isinstance(message, types.JSONRPCRequest):
            if message.method == "initialize":
                message.params = _INITIALIZE | (message.params or {})
            if message.method != "subscriptions/listen":  # it lasts as long as the connection
                self._unanswered.add(message.id)
        elif isinstance(message, types.JSONRPCNotification) and message.method == "notifications/cancelled":
            cancelled = str((message.params or {}).get("requestId"))
            self._unanswered -= {each for each in self._unanswered if str(each) == cancelled}
        return item


class _Outgoing(_Stream, ObjectSendStream[SessionMessage]):
    async def send(self, item: SessionMessage) -> None:
        await self._inner.send(item)
        if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
            self._unanswered.discard(item.message.id)
