"""Stdin and stdout for the SDK's stdio transport: bounded, exact about bytes, and without its thread hops."""

import json
import os
import re
import select
from collections.abc import AsyncIterator
from contextlib import suppress

import anyio

from gitmem.base import limits
from gitmem.mcp.server import refusal

_SURROGATE_ESCAPE = re.compile(rb"\\u[dD][89a-fA-F]")
_REQUEST_ID = re.compile(rb'"id"\s*:\s*(-?\d{1,18}|"[\w.:-]{0,200}")')
_EDGE = 4096


class Output:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._turn = anyio.Lock(fast_acquire=True)

    async def write(self, line: str) -> None:
        # In pieces that cannot block, so that input is still read while a client is slow to take the output.
        data = memoryview(line.encode())
        async with self._turn:
            while data:
                if not select.select([], [self._descriptor], [], 0)[1]:
                    await anyio.wait_writable(self._descriptor)
                data = data[os.write(self._descriptor, data[: select.PIPE_BUF]) :]

    async def flush(self) -> None:
        pass


async def lines(descriptor: int, output: Output) -> AsyncIterator[str]:
    pending, too_long = bytearray(), False
    while True:
        if not select.select([descriptor], [], [], 0)[0]:
            await anyio.wait_readable(descriptor)
        chunk = os.read(descriptor, 1 << 16)
        *ended, rest = (chunk or b"\n").split(b"\n")
        for end in ended:
            pending += end
            if too_long or len(pending) > limits.REQUEST.most:
                await output.write(_too_large(pending))
            elif pending.strip():
                yield decoded(bytes(pending))
            pending, too_long = bytearray(), False
        if not chunk:
            return
        pending += rest
        if too_long or len(pending) > limits.REQUEST.most:
            pending, too_long = pending[:_EDGE] + pending[_EDGE:][-_EDGE:], True


def decoded(line: bytes) -> str:
    """Text that cannot be stored becomes NUL, which the tool then refuses by name; the SDK would garble or drop it."""
    text = line.decode("utf-8-sig", errors="surrogateescape")
    if _SURROGATE_ESCAPE.search(line):
        with suppress(ValueError, RecursionError):
            text = json.dumps(json.loads(text), ensure_ascii=False)
    return text if text.isascii() else re.sub("[\ud800-\udfff]", r"\\u0000", text)


def _too_large(line: bytearray) -> str:
    """The id is before the params or after them."""
    found = _REQUEST_ID.findall(line[:_EDGE].partition(b'"params"')[0]) or _REQUEST_ID.findall(line[-_EDGE:])
    result = refusal(limits.REQUEST.refusal("The request")).model_dump(mode="json", by_alias=True, exclude_none=True)
    return json.dumps({"jsonrpc": "2.0", "id": json.loads(found[-1]) if found else None, "result": result}) + "\n"
