"""OpenClaw stops loading a MEMORY.md that two writers have changed. This shows that, the recovery, and the guard."""

import json
import os
from pathlib import Path

from real.checking import gitmem, passed, run
from real.standin import URL, Call, Standin

MODEL = {"id": "standin", "name": "standin", "contextWindow": 200_000, "maxTokens": 8000}
PROVIDER = {"baseUrl": URL, "apiKey": "made-up", "api": "anthropic-messages", "models": [MODEL]}


def check_guard(standin: Standin) -> None:
    file = Path(os.environ["MCP_MEMORY_ROOT"], "MEMORY.md")

    def turn(*calls: Call) -> list[str]:
        standin.script(list(calls))
        run(
            "openclaw", "agent", "--local", "--agent", "main", "--session-id", os.urandom(8).hex(), "--message", "Hello"
        )
        return standin.requests

    def is_loaded() -> bool:
        word = os.urandom(4).hex()
        gitmem("update", "MEMORY.md", f"- The word is {word}.")
        return word in turn()[0]

    def own_write(line: str) -> Call:
        return "write", {"path": "MEMORY.md", "content": f"{file.read_text()}{line}\n"}

    run("openclaw", "config", "set", "models.providers.standin", json.dumps(PROVIDER))
    run("openclaw", "config", "set", "agents.defaults.model.primary", "standin/standin")
    run("openclaw", "plugins", "disable", "gitmem-guard")
    gitmem("update", "MEMORY.md", "- A first line.")
    turn(own_write("- Its own line."))
    passed("without the guard, OpenClaw loads MEMORY.md after one write of its own", is_loaded())
    turn(own_write("- Its second line."))
    passed("and no longer after a second", not is_loaded())

    turn(own_write(""), ("apply_patch", {"input": "*** Begin Patch\n*** Delete File: MEMORY.md\n*** End Patch"}))
    gitmem("status")
    passed(
        "it does again once its tools have written and deleted the file",
        is_loaded() and "Its second line" in file.read_text(),
    )

    gitmem("connect", "openclaw")
    before = file.read_text()
    patch = f"*** Begin Patch\n*** Update File: {file}\n@@\n+- Patched.\n*** End Patch"
    edit = {"path": "./MEMORY.md", "edits": [{"oldText": "A first line", "newText": "Edited"}]}
    other = "write", {"path": "notes.md", "content": "Its own file."}
    last = turn(own_write("- Again."), ("edit", edit), ("apply_patch", {"input": patch}), other)[-1]
    passed(
        "the guard refuses each of its file tools",
        file.read_text() == before and last.count("is shared through gitmem") >= 3,
    )
    passed("and leaves other files to them", file.with_name("notes.md").exists())
    turn(
        ("tool_call", {"id": "gitmem__memory_update", "args": {"target": "MEMORY.md", "content": "- Through gitmem."}})
    )
    passed(
        "its change through gitmem is made, and the file still loads",
        "Through gitmem" in file.read_text() and is_loaded(),
    )
