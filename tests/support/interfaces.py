"""Agents that reach a world through real processes."""

import json
import os
import pty
import select
import subprocess
import time

from anyio.from_thread import start_blocking_portal
from harness import command_line
from mcp import Client, StdioServerParameters

from support.world import GITMEM, Agent


class OverMcp(Agent):
    def __init__(self, world, server, mode="auto"):
        self.portal = world.enter_context(start_blocking_portal())
        self.client = world.enter_context(self.portal.wrap_async_context_manager(Client(server, mode=mode)))

    def tools(self):
        return self.portal.call(self.client.list_tools).tools

    def reply(self, tool, arguments):
        return self.portal.call(self.client.call_tool, tool, arguments)

    def send(self, tool, arguments):
        reply = self.reply(tool, arguments)
        [block] = reply.content
        result = json.loads(block.text)
        assert reply.is_error == ("error" in result)
        assert reply.structured_content is None
        return result


def over_stdio(world, client, mode="auto", **variables):
    command = GITMEM.replace("bin/gitmem", "bin/mcp-memory")
    return OverMcp(world, StdioServerParameters(command=command, env=world.environment(client, **variables)), mode)


class OverCli(Agent):
    def __init__(self, world, client):
        self.world = world
        self.client = client

    def send(self, tool, arguments):
        done = self.world.cli(*command_line(tool, arguments), "--json", who=self.client, code=None)
        result = json.loads(done.stdout)
        assert bool(done.returncode) == ("error" in result)
        return result


def piped(world, client, lines, **variables):
    """Pipe requests into a server, close its input, and return its replies by id."""
    opening = {"jsonrpc": "2.0", "id": "open", "method": "initialize", "params": {}}
    data = b"".join(
        (each if isinstance(each, bytes) else json.dumps(each).encode()) + b"\n" for each in [opening, *lines]
    )
    done = subprocess.run(
        [GITMEM, "serve"], input=data, capture_output=True, env=world.environment(client, **variables), timeout=100
    )
    assert done.returncode == 0, done.stderr
    return {reply["id"]: reply for reply in map(json.loads, done.stdout.splitlines())}, done.stderr.decode()


def request(number, tool, **arguments):
    return {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}


def result_of(reply):
    return json.loads(reply["result"]["content"][0]["text"])


class Terminal:
    """A command on a real pseudo-terminal."""

    def __init__(self, world, *arguments, **variables):
        self.screen = ""
        self._seen = 0
        self._master, slave = pty.openpty()
        environment = world.environment(TERM="xterm", COLUMNS="120", **variables)
        self.process = subprocess.Popen(
            [GITMEM, *arguments], stdin=slave, stdout=slave, stderr=slave, env=environment, start_new_session=True
        )
        os.close(slave)
        world.callback(self._close)

    def _close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    def _read(self, deadline):
        assert select.select([self._master], [], [], max(deadline - time.monotonic(), 0))[0], self.screen
        try:
            chunk = os.read(self._master, 1 << 16)
        except OSError:
            chunk = b""
        self.screen += chunk.decode(errors="replace")
        return chunk

    def expect(self, text):
        deadline = time.monotonic() + 30
        while (at := self.screen.find(text, self._seen)) < 0:
            assert self._read(deadline), self.screen
        self._seen = at + len(text)
        return self

    def type(self, line):
        os.write(self._master, line.encode() + b"\n")
        return self

    def finish(self, code=0):
        deadline = time.monotonic() + 30
        while self._read(deadline):
            pass
        assert self.process.wait() == code, self.screen
        return self.screen
