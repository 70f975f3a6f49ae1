"""Replays months of work in several repositories, through servers that find their own projects."""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import harness

# `gitmem serve`, with a clock that reads the time of the replay from a file.
SERVER = """
import datetime, pathlib, sys
from gitmem.base import times
clock = pathlib.Path(sys.argv[1])
times.utc_now = lambda: datetime.datetime.fromisoformat(clock.read_text())
from gitmem.cli import cli
cli.main(["serve"])
"""


def replay(data: dict[str, Any], model: str | None, *, marking: bool) -> list[tuple[str, bool, bool]]:
    """Each question's kind, whether the first hit is right, and whether an outdated one is above the right one."""
    with ExitStack() as stack:
        top = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gitmem-work-", ignore_cleanup_errors=True)))
        root, clock = top / "memory", top / "clock"
        if model:
            harness.gitmem(root, "embeddings", "on", "--model", model)

        @cache
        def repository(project: str) -> Path:
            folder = top / os.urandom(4).hex()
            subprocess.run(["git", "init", "-q", folder], check=True)
            subprocess.run(
                ["git", "-C", folder, "remote", "add", "origin", f"git@example.com:{project}.git"], check=True
            )
            return folder

        @cache
        def server(client: str, project: str) -> harness.StdioClient:
            command = [sys.executable, "-c", SERVER, str(clock)]
            return stack.enter_context(
                harness.StdioClient(command, harness.variables(root, client), repository(project))
            )

        ids: dict[str, str] = {}
        for entry in data["entries"]:
            clock.write_text(entry["time"])
            metadata = {key: entry[key] for key in ("handoff", "expires") if key in entry}
            metadata |= {"project": "global"} if entry.get("general") else {}
            writer = server(entry["client"], entry["project"])
            result = writer.call("memory_append", content=entry["content"], key=entry["key"], metadata=metadata)
            ids[entry["key"]], replaced = result["id"], ids.get(entry.get("replaces"))
            # The writer has not seen the old note, so it can mark it only if the result names it.
            if marking and replaced and replaced in [each.get("id") for each in result.get("similar", ())]:
                writer.call("memory_update", target=result["id"], metadata={"supersedes": replaced})
        if model:
            harness.gitmem(root, "embeddings", "on")
        return [judged(question, server("claude", question["project"])) for question in data["questions"]]


def judged(question: dict[str, Any], asker: harness.StdioClient) -> tuple[str, bool, bool]:
    keys = [hit.get("key") for hit in asker.call("memory_search", query=question["query"])["results"]]
    right = next((at for at, key in enumerate(keys) if key in question["relevant"]), len(keys))
    return question["kind"], bool(keys) and right == 0, not set(keys[:right]).isdisjoint(question["outdated"])


def report(data: dict[str, Any], model: str | None) -> None:
    print("| work | Questions | Right answer first | An outdated note above it |\n|---|---|---|---|")
    for marking in (False, True):
        groups = defaultdict(list)
        for kind, *outcome in replay(data, model, marking=marking):
            for name in ("all", kind):
                groups[name].append(outcome)
        for name, rows in groups.items():
            shares = " | ".join(f"{100 * sum(column) / len(rows):.0f}%" for column in zip(*rows, strict=True))
            print(f"| {name}, {'with' if marking else 'without'} marking | {len(rows)} | {shares} |", flush=True)
    print()
