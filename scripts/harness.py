"""What the measuring scripts share: a bare MCP client, so that no client library's time is counted."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, Self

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


def gitmem(root: Path, *arguments: str, stdin: str = "", check: bool = True) -> str:
    command = [GITMEM, "--as", "owner", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=variables(root), check=False)
    assert not (check and done.returncode), done.stderr
    return done.stdout


def import_entries(root: Path, entries: list[dict[str, Any]]) -> dict[str, Any]:
    """An entry that looks like a secret is skipped, as it would be for a user."""
    lines = "".join(json.dumps(entry) + "\n" for entry in entries)
    return dict(json.loads(gitmem(root, "import", "-", "--json", stdin=lines, check=False)))
