"""How a client starts gitmem: absolute paths and a pinned identity, since clients pass on little of the environment."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gitmem.base.errors import Unavailable
from gitmem.clients.conversations import TRIAL_VARIABLE
from gitmem.rules.store_places import CLIENT_VARIABLE, Places


@dataclass(frozen=True)
class Launch:
    client: str
    places: Places
    # The folder that holds the `gitmem` and `mcp-memory` commands.
    programs: Path

    @staticmethod
    def here(client: str, places: Places) -> "Launch":
        # Beside the running command, and not resolved: pipx's link to it lasts through a reinstall.
        folders = (Path(os.path.abspath(sys.argv[0])).parent, Path(sys.executable).parent)
        return Launch(client, places, next((each for each in folders if (each / "mcp-memory").is_file()), folders[1]))

    @property
    def command(self) -> str:
        return str(self.programs / "mcp-memory")

    @property
    def variables(self) -> dict[str, str]:
        return self.places.variables() | {CLIENT_VARIABLE: self.client}

    def entry(self) -> dict[str, Any]:
        return {"command": self.command, "env": self.variables}

    def hook_command(self, *, capture: bool) -> str:
        others = [f"{name}={value}" for name, value in self.places.variables().items() if name != "MCP_MEMORY_ROOT"]
        words = self._gitmem("context", "--hook", *(["--capture"] if capture else []))
        return shlex.join(["env", *others, *words] if others else words)

    def authorized_key(self) -> str:
        """`--as` overrides the environment, so the other end cannot choose who it is."""
        return f'restrict,command="{shlex.join(self._gitmem("serve"))}" ssh-ed25519 PUBLIC-KEY-GOES-HERE\n'

    def _gitmem(self, *arguments: str) -> list[str]:
        return [str(self.programs / "gitmem"), *arguments, "--root", str(self.places.root), "--as", self.client]

    def prove(self) -> int:
        """Start the server as a client would, and call it. Returns how many tools it offers."""
        calls = [("initialize", {}), ("tools/list", {}), ("tools/call", {"name": "memory_status", "arguments": {}})]
        lines = (
            json.dumps({"jsonrpc": "2.0", "id": n, "method": name, "params": params})
            for n, (name, params) in enumerate(calls)
        )
        bare = {name: os.environ[name] for name in ("HOME", "PATH") if name in os.environ}
        done = subprocess.run(
            [self.command],
            input="\n".join(lines),
            capture_output=True,
            encoding="utf-8",
            env=bare | self.variables | {TRIAL_VARIABLE: "1"},
            cwd="/",
            check=False,
        )
        results = {reply["id"]: reply.get("result") for reply in map(json.loads, done.stdout.split("\n")[:-1])}
        status = json.loads(results[2]["content"][0]["text"]) if results.get(2) else {}
        tools = [tool["name"] for tool in (results.get(1) or {}).get("tools", ())]
        # The config's `tools` may leave out the one that says who it takes the caller for.
        if status.get("client") != self.client and (not tools or "memory_status" in tools):
            cause = status.get("error", {}).get("message") or done.stderr[-500:]
            raise Unavailable(f"The server did not answer as {self.client}: {cause}", "Run `gitmem doctor`.")
        return len(tools)
