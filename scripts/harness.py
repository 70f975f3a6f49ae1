"""What the measuring scripts share: a bare MCP client, so that no client library's time is counted."""

import base64
import http.client
import json
import os
import re
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode

from gitmem import operations
from gitmem.rules.access import SCOPES

GITMEM = str(Path(sys.executable).with_name("gitmem"))


# By tool: the command, and the arguments that it takes by position.
_COMMANDS = {
    "memory_search": ("search", "query"),
    "memory_get": ("get", "path"),
    "memory_append": ("add", "content"),
    "memory_list": ("list", "pattern"),
    "wiki_get": ("wiki get", "slug"),
    "wiki_update": ("wiki update", "slug content"),
    "memory_propose_update": ("propose", "target content"),
    "memory_status": ("status", ""),
    "memory_proposals": ("proposals", "id"),
    "memory_review": (None, "id"),
    "memory_update": ("update", "target content"),
    "memory_history": ("history", "path"),
    "memory_revert": ("revert", "commit"),
    "memory_tidy": ("tidy", ""),
}
_OPTIONS = {"maxResults": "max-results", "claims": "claim", "sources": "source"}


def command_line(tool: str, arguments: dict[str, Any]) -> list[str]:
    given = {name: value for name, value in arguments.items() if value is not None}
    command, positional = _COMMANDS[tool]
    words = (command or given.pop("action")).split()
    words += [given.pop(name) for name in positional.split() if name in given]
    for name, value in given.items():
        for each in value if isinstance(value, list) else [value]:
            words += [f"--{_OPTIONS.get(name, name)}", each if isinstance(each, str) else json.dumps(each)]
    return words


def rest_route(tool: str, arguments: dict[str, Any]) -> tuple[str, str, dict[str, Any]]:
    """The method, the path, and the arguments that are not in the path."""
    method, path = operations.load(tool).route.split()
    given = {name: value for name, value in arguments.items() if value is not None}
    path = re.sub(r"\{(\w+)\}", lambda found: quote(given.pop(found[1] if found[1] in given else "target")), path)
    return method, f"/api/v1{path}", given


class StdioClient:
    def __init__(self, command: list[str], variables: dict[str, str], folder: Path | str = "/") -> None:
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=variables, cwd=folder
        )
        self._count = 0
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "script", "version": "1"}}
        self.request("initialize", hello)
        self._send({"method": "notifications/initialized"})

    def request(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        self._count += 1
        self._send({"id": self._count, "method": method, "params": params})
        assert self.process.stdout
        while (reply := json.loads(self.process.stdout.readline())).get("id") != self._count:
            pass
        assert "result" in reply, reply
        return dict(reply["result"])

    def text(self, tool: str, **arguments: Any) -> str:
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        assert not result.get("isError"), result
        return str(result["content"][0]["text"])

    def call(self, tool: str, **arguments: Any) -> Any:
        return json.loads(self.text(tool, **arguments))

    def _send(self, message: dict[str, Any]) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()


def variables(root: Path, client: str = "owner") -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MCP_MEMORY_")}
    return inherited | {"MCP_MEMORY_ROOT": str(root), "MCP_MEMORY_CLIENT_ID": client}


def serve(root: Path, client: str = "owner", folder: Path | str = "/") -> StdioClient:
    """`folder` is where it works, and so gives its project."""
    return StdioClient([GITMEM, "serve"], variables(root, client), folder)


@contextmanager
def serve_http(root: Path) -> Iterator[tuple[int, "subprocess.Popen[str]"]]:
    """Yields its port, on loopback."""
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(
            [GITMEM, "serve", "--http", "--port", "0"], stderr=log, env=variables(root), text=True
        )
        try:
            while not (said := os.pread(log.fileno(), 1000, 0).decode()).endswith("\n"):
                assert server.poll() is None, said
                time.sleep(0.01)
            yield int(said.rpartition(":")[2]), server
        finally:
            server.kill()
            server.wait()


def token(root: Path, client: str) -> str:
    return gitmem(root, "token", "create", client, "--scope", ",".join(SCOPES)).strip()


class HttpClient:
    """Calls a tool over /mcp, or its REST route."""

    def __init__(self, port: int, secret: str, *, rest: bool) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
        self._headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/json"}
        self._headers |= {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18"}
        self._rest = rest

    def call(self, tool: str, **arguments: Any) -> Any:
        if not self._rest:
            request = {
                "jsonrpc": "2.0",
                "id": 1,
                "method": "tools/call",
                "params": {"name": tool, "arguments": arguments},
            }
            result = self._send("POST", "/mcp", request)["result"]
            assert not result.get("isError"), result
            return json.loads(result["content"][0]["text"])
        method, path, given = rest_route(tool, arguments)
        return (
            self._send(method, f"{path}?{urlencode(given)}", None)
            if method == "GET"
            else self._send(method, path, given)
        )

    def _send(self, method: str, path: str, body: Any) -> Any:
        if self._connection.sock and select.select([self._connection.sock], [], [], 0)[0]:
            self._connection.close()  # the server has ended an idle connection
        self._connection.request(method, path, None if body is None else json.dumps(body).encode(), self._headers)
        response = self._connection.getresponse()
        answer = response.read()
        assert response.status < 300, answer
        return json.loads(answer)


class CliClient:
    """Calls a tool as the command that stands for it."""

    def __init__(self, root: Path, client: str) -> None:
        self._variables = variables(root, client)

    def run(self, *words: str) -> Any:
        return json.loads(
            subprocess.run([GITMEM, *words, "--json"], capture_output=True, env=self._variables, check=True).stdout
        )

    def call(self, tool: str, **arguments: Any) -> Any:
        with tempfile.NamedTemporaryFile() as file:
            if tool == "memory_attach":
                file.write(base64.b64decode(arguments.pop("data")))
                file.flush()
                return self.run("attach", arguments["id"], file.name, "--name", arguments["name"])
        return self.run(*command_line(tool, arguments))


def wait_until_idle(process: "subprocess.Popen[Any]") -> None:
    def busy_time() -> int:
        return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{process.pid}/task").glob("*/schedstat"))

    before = -(10**9)
    for _ in range(60_000):
        with suppress(OSError):
            if (now := busy_time()) - before < 200_000:
                return
            before = now
        time.sleep(0.003)


def gitmem(root: Path, *arguments: str, stdin: str = "", check: bool = True) -> str:
    command = [GITMEM, "--as", "owner", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=variables(root), check=False)
    assert not (check and done.returncode), done.stderr
    return done.stdout


def import_entries(root: Path, entries: list[dict[str, Any]]) -> dict[str, Any]:
    """An entry that looks like a secret is skipped, as it would be for a user."""
    lines = "".join(json.dumps(entry) + "\n" for entry in entries)
    return dict(json.loads(gitmem(root, "import", "-", "--json", stdin=lines, check=False)))
