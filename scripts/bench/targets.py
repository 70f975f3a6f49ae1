"""The figures that gitmem has targets for: beside its peers and the floor, and as a store grows."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import harness

from bench import peers, stores
from bench.prose import Prose
from bench.timing import Times, peak_megabytes, table

WITH_MODEL = "gitmem, with the model"
START, PROMPT_HOOK, START_HOOK = "Start to `tools/list`", "A prompt's hook", "A start's hook"
# What is timed, whose time is divided by whose, and the most that should come out.
_TARGETS = [
    ("Append", "gitmem", "floor", 1.5),
    ("Append", "gitmem", "server-memory", 0.2),
    ("Append", "gitmem", "basic-memory", 0.05),
    ("Search", "gitmem", "qmd", 0.4),
    ("Search", "gitmem", "server-memory", 0.33),
    ("Search", "gitmem", "basic-memory", 0.5),
    ("Search", WITH_MODEL, "gitmem", 2),
    (PROMPT_HOOK, "gitmem", "floor", 1.2),
    (START, "gitmem", "floor", 1),
    (START, WITH_MODEL, "floor", 1),
]


def in_a_project(root: Path) -> dict[str, str]:
    return harness.variables(root, "claude") | {"MCP_MEMORY_PROJECT": stores.project_of(1) or ""}


def gitmem_peer(root: Path) -> peers.Peer:
    return peers.Peer(
        [harness.GITMEM, "serve"],
        in_a_project(root),
        lambda server, query: server.text("memory_search", query=query),
        lambda server, text: server.text("memory_append", content=text),
    )


def time_hooks(times: Times, column: str, root: Path, prose: Prose) -> None:
    for row, name in ((START_HOOK, "SessionStart"), (PROMPT_HOOK, "UserPromptSubmit")):
        event = json.dumps({"hook_event_name": name, "session_id": os.urandom(8).hex(), "prompt": prose.question()})
        given = {"input": event, "env": in_a_project(root), "capture_output": True, "text": True, "check": True}
        done = times.of(row, column, subprocess.run, [harness.GITMEM, "context", "--hook"], **given)
        # A hook never fails, so one that did no work would only look fast.
        assert row == PROMPT_HOOK or "Topic 1" in done.stdout, done.stdout


def beside_peers(work: Path, prose: Prose) -> None:
    times, root = Times(), stores.fresh_copy(work, "10,000", prose)
    shutil.rmtree(floor := work / "runs/floor", ignore_errors=True)
    shutil.copytree(root / ".gitmem/repo/.git", floor)
    servers = {
        "gitmem": gitmem_peer(root),
        WITH_MODEL: gitmem_peer(stores.fresh_copy(work, "with the model", prose)),
        "floor": peers.Peer(
            [sys.executable, str(Path(__file__).with_name("floor.py")), str(floor)],
            harness.variables(root),
            None,
            lambda server, text: server.text("append", content=text),
        ),
    } | peers.installed(work, prose.notes(10_000))
    _time_calls(times, servers, prose)

    def started(peer: peers.Peer) -> harness.StdioClient:
        (server := peer.start()).request("tools/list", {})
        return server

    for number in range(15):
        for name, peer in list(servers.items())[: None if number < 3 else 3]:
            with times.of(START, name, started, peer):
                pass
        time_hooks(times, "gitmem", root, prose)
        importing = [sys.executable, "-c", "import pygit2; from pydantic import BaseModel"]
        for row in (START_HOOK, PROMPT_HOOK):
            times.of(row, "floor", subprocess.run, importing, check=True)
    times.show("Milliseconds")

    rows = []
    for row, ours, other, most in _TARGETS:
        if other in servers:
            ratio = times.median(row, ours) / times.median(row, other)
            rows.append([f"{row}: {ours} / {other}", f"{ratio:.2f}" + " (missed)" * (ratio > most), f"{most:g}"])
    table(["Ratio", "Measured", "Target"], rows)


def _time_calls(times: Times, servers: dict[str, peers.Peer], prose: Prose) -> None:
    with ExitStack() as stack:
        running = {name: stack.enter_context(peer.start()) for name, peer in servers.items()}
        for server in running.values():
            harness.wait_until_idle(server.process)
        for row, count, text_of in (("Search", 200, prose.question), ("Append", 60, prose.note)):
            for _ in range(count):
                text = text_of()
                for name, peer in prose.chance.sample(list(servers.items()), len(servers)):
                    if call := peer.search if row == "Search" else peer.append:
                        times.of(row, name, call, running[name], text)
                        harness.wait_until_idle(running[name].process)  # some go on working after they answer
        for name, server in running.items():
            times.note("Peak memory, MB", name, peak_megabytes(server.process))


def growth(work: Path, prose: Prose) -> None:
    times, roots = Times(), {size: stores.fresh_copy(work, size, prose) for size in stores.SIZES}
    with ExitStack() as stack:
        servers = {size: stack.enter_context(gitmem_peer(root).start()) for size, root in roots.items()}
        for number in range(60):
            question, note = prose.question(), prose.note()
            for size, server in servers.items():
                times.of("Search", size, server.call, "memory_search", query=question)
                times.of("Append", size, server.call, "memory_append", content=note)
                times.of("Status", size, server.call, "memory_status")
                if number % 6 == 0:
                    time_hooks(times, size, roots[size], prose)
        for size, server in servers.items():
            times.note("Peak memory, MB", size, peak_megabytes(server.process))
    times.show("Milliseconds, by number of notes")
