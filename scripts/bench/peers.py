"""Other memory servers, holding the same notes. Each is used if its command is on the PATH."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness

Call = Callable[[harness.StdioClient, str], Any]


@dataclass(frozen=True)
class Peer:
    command: list[str]
    variables: dict[str, str]
    search: Call | None
    append: Call | None

    def start(self) -> harness.StdioClient:
        return harness.StdioClient(self.command, self.variables)


def _variables(home: Path, **more: str) -> dict[str, str]:
    home.mkdir(parents=True, exist_ok=True)
    return {"HOME": str(home), "PATH": os.environ["PATH"], "DO_NOT_TRACK": "1", **more}


def _seeded(home: Path, folder: Path, notes: list[str], variables: dict[str, str], *commands: list[str]) -> None:
    """From files, once: through its own tool it would take too long."""
    if not (home / "seeded").exists():
        for number, text in enumerate(notes):
            (folder / f"{number // 100}").mkdir(parents=True, exist_ok=True)
            (folder / f"{number // 100}/note-{number}.md").write_text(text + "\n")
        for command in commands:
            subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        (home / "seeded").touch()


def server_memory(home: Path, notes: list[str]) -> Peer:
    def entity(name: object, text: str) -> dict[str, Any]:
        return {"name": f"note-{name}", "entityType": "note", "observations": [text]}

    variables = _variables(home, MEMORY_FILE_PATH=str(home / "memory.jsonl"))
    (home / "memory.jsonl").write_text(
        "\n".join(json.dumps({"type": "entity"} | entity(*each)) for each in enumerate(notes))
    )
    return Peer(
        ["mcp-server-memory"],
        variables,
        lambda server, query: server.text("search_nodes", query=query),
        lambda server, text: server.text("create_entities", entities=[entity(os.urandom(6).hex(), text)]),
    )


def basic_memory(home: Path, notes: list[str]) -> Peer:
    settings = {
        "AUTO_UPDATE": "false",
        "NO_PROMOS": "1",
        "LOGFIRE_ENABLED": "false",
        "FORCE_LOCAL": "true",
        "SEMANTIC_SEARCH_ENABLED": "false",
    }
    variables = _variables(home, **{f"BASIC_MEMORY_{name}": value for name, value in settings.items()})
    _seeded(home, home / "basic-memory", notes, variables, ["basic-memory", "reindex", "--search"])
    return Peer(
        ["basic-memory", "mcp"],
        variables,
        lambda server, query: server.text("search_notes", query=query, search_type="text"),
        lambda server, text: server.text("write_note", title=os.urandom(6).hex(), content=text, directory="new"),
    )


def qmd(home: Path, notes: list[str]) -> Peer:
    variables = _variables(home, QMD_FORCE_CPU="1")
    _seeded(
        home,
        home / "notes",
        notes,
        variables,
        ["qmd", "collection", "add", str(home / "notes"), "--name", "notes"],
        ["qmd", "update"],
    )
    return Peer(
        ["qmd", "mcp"],
        variables,
        lambda server, query: server.text(
            "query", searches=[{"type": "lex", "query": query.replace('"', "")}], rerank=False, limit=8
        ),
        None,
    )


def installed(work: Path, notes: list[str]) -> dict[str, Peer]:
    known = {
        "server-memory": ("mcp-server-memory", server_memory),
        "basic-memory": ("basic-memory", basic_memory),
        "qmd": ("qmd", qmd),
    }
    return {name: make(work / name, notes) for name, (command, make) in known.items() if shutil.which(command)}
