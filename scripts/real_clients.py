"""The real clients, offline: .venv/bin/python scripts/real_clients.py FOLDER [turns|guard|wiki|inspector|ssh...]

It installs them from npm into FOLDER. Then it runs them with a fresh HOME, in a network and a process namespace of
their own, where the only model is a scripted stand-in.
It needs Linux, root, Node 24.16 or newer, and sshd.
"""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import harness
from real import openclaw_guard, turns
from real.checking import gitmem, passed, run
from real.standin import Standin

from gitmem import operations
from gitmem.clients.launch import Launch
from gitmem.rules.store_places import find_places

PACKAGES = [
    "openclaw",
    "@anthropic-ai/claude-code",
    "@openai/codex",
    "@google/gemini-cli",
    "@modelcontextprotocol/inspector",
]
QUIET = "DO_NOT_TRACK OPENCLAW_NO_AUTO_UPDATE OPENCLAW_OFFLINE OPENCLAW_DISABLE_BONJOUR"
QUIET += " DISABLE_TELEMETRY DISABLE_AUTOUPDATER DISABLE_ERROR_REPORTING"


def codex_tools() -> list[str]:
    with subprocess.Popen(
        ["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        assert server.stdin and server.stdout
        hello = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "script", "version": "1"}}}
        for message in (hello, {"method": "initialized"}, {"id": 2, "method": "mcpServerStatus/list", "params": {}}):
            print(json.dumps(message), file=server.stdin, flush=True)
        reply = next(each for each in map(json.loads, server.stdout) if each.get("id") == 2)
        server.terminate()
    return [name for each in reply["result"]["data"] if each["name"] == "gitmem" for name in each["tools"]]


def check_connections(home: Path) -> None:
    for name in ("claude", "codex", "openclaw", "gemini"):
        print("   ", name, run(name, "--version").strip().split("\n")[-1])
        passed(f"gitmem connect {name}", not gitmem("connect", name)["warnings"])
        passed("a second time changes nothing", not gitmem("connect", name)["steps"])
    passed("Codex connects", sorted(codex_tools()) == sorted(set(operations.NAMES) - {"memory_tidy"}))
    passed(
        "OpenClaw connects",
        len(json.loads(run("openclaw", "mcp", "probe", "gitmem", "--json"))["tools"]) == len(operations.NAMES),
    )
    (home / ".gemini/trustedFolders.json").write_text(json.dumps({str(home): "TRUST_FOLDER"}))
    passed("Gemini CLI connects", "Connected" in run("gemini", "mcp", "list"))
    passed(
        "OpenClaw loads the skill",
        json.loads(run("openclaw", "skills", "info", "gitmem-curator", "--json"))["eligible"],
    )


def check_wiki(vault: Path) -> None:
    def lint_errors() -> list[Any]:
        return [
            each
            for each in json.loads(run("openclaw", "wiki", "lint", "--json"))["issues"]
            if each["severity"] == "error"
        ]

    run("openclaw", "plugins", "enable", "memory-wiki")
    run("openclaw", "wiki", "init")
    claim = {
        "text": 'It listens on: 5672 # "yes"',
        "confidence": 0.9,
        "evidence": [{"path": "memory/a.md", "lines": 3}],
    }
    gitmem(
        "wiki", "update", "Queue", "Two hosts.", "--heading", "Layout", "--claim", json.dumps(claim), "--claim", "Plain"
    )
    gitmem("wiki", "update", "部署流程", "周四发布。")
    passed(
        "OpenClaw's lint finds no error in gitmem's pages",
        not lint_errors() and (vault / "syntheses/queue.md").exists(),
    )
    waiting = gitmem("propose", "wiki/syntheses/queue.md", "Proposed before compiling.", "-m", "Why not.")["id"]
    run(
        "openclaw",
        "wiki",
        "apply",
        "synthesis",
        "Their Page",
        "--body",
        "Written by OpenClaw.",
        "--source-id",
        "source.a",
    )
    run("openclaw", "wiki", "compile")
    passed("gitmem reads OpenClaw's page", "Written by OpenClaw." in gitmem("wiki", "get", "Their Page")["content"])
    gitmem("wiki", "update", "Their Page", "Added by gitmem.", "--claim", "A claim")
    gitmem("accept", waiting)
    seen = run("openclaw", "wiki", "get", "syntheses/their-page.md")
    passed(
        "gitmem updates it, and lint still passes",
        "Added by gitmem." in seen and "Written by OpenClaw." in seen and not lint_errors(),
    )


def check_inspector() -> None:
    called = set()

    def call(tool: str, **arguments: str) -> Any:
        variables = [
            word
            for name in ("MCP_MEMORY_ROOT", "MCP_MEMORY_WIKI_ROOT")
            for word in ("-e", f"{name}={os.environ[name]}")
        ]
        given = [word for name, value in arguments.items() for word in ("--tool-arg", f"{name}={json.dumps(value)}")]
        server = [harness.GITMEM, "serve", *variables, "-e", "MCP_MEMORY_CLIENT_ID=owner"]
        reply = json.loads(
            run("mcp-inspector", "--cli", *server, "--method", "tools/call", "--tool-name", tool, *given)
        )
        assert not reply.get("isError"), reply
        called.add(tool)
        return json.loads(reply["content"][0]["text"])

    note = call("memory_append", content="The queue uses port 5672.")
    assert note["id"] in [hit.get("id") for hit in call("memory_search", query="queue port")["results"]]
    call("memory_attach", id=note["id"], name="a.txt", data="aGk=")
    call("memory_get", path=note["id"])
    call("memory_revert", commit=call("memory_update", target=note["id"], content="More.")["commit"])
    call("wiki_get", slug=call("wiki_update", slug="Inspected", content="Text")["path"])
    proposal = call("memory_propose_update", target="MEMORY.md", content="- A fact.", rationale="Why not.")["id"]
    call("memory_review", id=proposal, action="accept")
    for tool in ("memory_list", "memory_status", "memory_proposals", "memory_history", "memory_tidy"):
        call(tool)
    passed("the MCP Inspector's CLI calls each tool", called == set(operations.NAMES))


def check_ssh(home: Path) -> None:
    """The forced command from config/, and then sync, against an sshd on loopback."""
    for key in ("host", "agent", "backup"):
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / key)
    forced = Launch.here("codex", find_places(os.environ)).authorized_key().partition(" ssh-ed25519")[0]
    (home / "authorized").write_text(f"{forced} {(home / 'agent.pub').read_text()}{(home / 'backup.pub').read_text()}")
    options = {"ListenAddress": "127.0.0.1:2222", "HostKey": home / "host", "AuthorizedKeysFile": home / "authorized"}
    options |= {
        "StrictModes": "no",
        "PidFile": "none",
        "AcceptEnv": "MCP_MEMORY_CLIENT_ID",
        "PasswordAuthentication": "no",
    }
    (home / "sshd_config").write_text("".join(f"{name} {value}\n" for name, value in options.items()))
    Path("/run/sshd").mkdir(exist_ok=True)

    def ssh(key: str) -> list[str]:
        known = [
            "-o",
            f"UserKnownHostsFile={home}/known",
            "-o",
            "StrictHostKeyChecking=accept-new",
            "-o",
            "IdentitiesOnly=yes",
        ]
        return ["ssh", "-F", "/dev/null", "-T", "-p", "2222", "-i", str(home / key), *known]

    with subprocess.Popen([shutil.which("sshd") or "sshd", "-D", "-f", home / "sshd_config"]) as sshd:
        try:
            for _ in range(100):
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", 2222)):
                        break
                time.sleep(0.1)
            pretending = [
                *ssh("agent"),
                "-o",
                "SetEnv=MCP_MEMORY_CLIENT_ID=owner",
                "127.0.0.1",
                "gitmem serve --as owner",
            ]
            with harness.StdioClient(pretending, dict(os.environ)) as remote:
                passed(
                    "over SSH, the forced command pins the identity",
                    remote.call("memory_status", client_id="owner")["client"] == "codex",
                )
            run("git", "init", "-q", "--bare", home / "remote.git")
            gitmem("hook", "install", str(home / "remote.git"))
            os.environ["GIT_SSH_COMMAND"] = shlex.join(ssh("backup"))
            gitmem("remote", f"127.0.0.1:{home}/remote.git")
            passed("sync pushes over SSH", "main" in gitmem("sync")["sent"])
            os.environ["GIT_SSH_COMMAND"] = shlex.join(ssh("host"))
            passed("a refused key is explained", "no SSH agent" in run(harness.GITMEM, "sync", check=False))
        finally:
            sshd.terminate()


def inside(home: Path, wanted: list[str]) -> None:
    run("ip", "link", "set", "lo", "up")
    standin = Standin()
    turns.point_at_the_standin(home)
    check_connections(home)
    checks = {
        "turns": lambda: turns.check_turns(home, standin),
        "guard": lambda: openclaw_guard.check_guard(standin),
        "wiki": lambda: check_wiki(Path(os.environ["MCP_MEMORY_WIKI_ROOT"])),
        "inspector": check_inspector,
        "ssh": lambda: check_ssh(home),
    }
    for name in wanted or checks:
        checks[name]()
    for name in ("claude", "codex", "openclaw", "gemini"):
        gitmem("connect", name, "--remove")
        passed(f"--remove takes it out of {name}", "mcp-memory" not in run(name, "mcp", "list", check=False))
    # gitmem's hooks are the first of each event here. A later one is the user's, whose trust stays.
    passed("and Codex's trust in the hooks", ':0:0"]' not in (home / ".codex/config.toml").read_text())


def main(folder: Path, wanted: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "node_modules").exists():
        run("npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", *PACKAGES)
    # Without its install script, Claude Code's binary stays in its platform package.
    claude = next(folder.glob("node_modules/@anthropic-ai/claude-code-*/claude")).parent
    path = [
        claude,
        folder / "node_modules/.bin",
        Path(shutil.which("node") or "").parent,
        "/usr/bin:/bin:/usr/sbin:/sbin",
    ]
    with tempfile.TemporaryDirectory(prefix="home-", dir=folder) as home:
        variables = {"HOME": home, "PATH": ":".join(map(str, path))} | dict.fromkeys(QUIET.split(), "1")
        variables |= {
            "MCP_MEMORY_ROOT": f"{home}/.openclaw/workspace",
            "MCP_MEMORY_WIKI_ROOT": f"{home}/.openclaw/wiki/main",
        }
        command = [shutil.which("unshare") or "unshare", "-n", "-p", "-f", "--mount-proc"]
        command += [sys.executable, os.path.abspath(__file__), "--inside", *wanted]
        sys.exit(subprocess.run(command, env=variables, cwd=home, check=False).returncode)


if __name__ == "__main__":
    if sys.argv[1] == "--inside":
        inside(Path.home(), sys.argv[2:])
    else:
        main(Path(sys.argv[1]).absolute(), sys.argv[2:])
