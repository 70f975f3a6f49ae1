"""What the measuring scripts share: a bare MCP client, so that no client library's time is counted."""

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
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode

from gitmem import operations
from gitmem.access import SCOPES

GITMEM = str(Path(sys.executable).with_name("gitmem"))


class StdioClient:
    def __init__(self, command: list[str], variables: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=variables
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


def serve(root: Path, client: str = "owner") -> StdioClient:
    return StdioClient([GITMEM, "serve"], variables(root, client))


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
        method, path = operations.load(tool).route.split()
        path = re.sub(
            r"\{(\w+)\}", lambda found: quote(arguments.pop(found[1] if found[1] in arguments else "target")), path
        )
        if method == "GET":
            return self._send(method, f"/api/v1{path}?{urlencode(arguments)}", None)
        return self._send(method, f"/api/v1{path}", arguments)

    def _send(self, method: str, path: str, body: Any) -> Any:
        if self._connection.sock and select.select([self._connection.sock], [], [], 0)[0]:
            self._connection.close()  # the server has ended an idle connection
        self._connection.request(method, path, None if body is None else json.dumps(body).encode(), self._headers)
        response = self._connection.getresponse()
        answer = response.read()
        assert response.status < 300, answer
        return json.loads(answer)


def gitmem(root: Path, *arguments: str, stdin: str = "", check: bool = True) -> str:
    command = [GITMEM, "--as", "owner", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=variables(root), check=False)
    assert not (check and done.returncode), done.stderr
    return done.stdout


def import_entries(root: Path, entries: list[dict[str, Any]]) -> dict[str, Any]:
    """An entry that looks like a secret is skipped, as it would be for a user."""
    lines = "".join(json.dumps(entry) + "\n" for entry in entries)
    return dict(json.loads(gitmem(root, "import", "-", "--json", stdin=lines, check=False)))
