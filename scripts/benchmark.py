"""Times every operation, and gitmem beside its peers: .venv/bin/python scripts/benchmark.py DATA_FOLDER WORK_FOLDER

`peers` and `growth` are the tables of docs/speed.md. The stores are built in WORK_FOLDER the first time.
"""

import argparse
import base64
import json
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import harness
from bench import features, stores, targets
from bench.prose import Prose
from bench.timing import Times, peak_megabytes

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.memos_database import MemosDatabase

SHAPES = ("single commits", "ten years", "a day of 5,000", "5,000 pages", "5,000 proposals")


def one_of_each(times: Times, column: str, claude: Any, curator: Any, prose: Prose) -> None:
    def timed(who: Any, tool: str, label: str = "", **arguments: Any) -> Any:
        return times.of(f"`{tool}`{label and ', ' + label}", column, who.call, tool, **arguments)

    timed(claude, "memory_search", query=prose.question())
    timed(claude, "memory_search", "no query")
    note = timed(claude, "memory_append", content=prose.note())
    later = timed(claude, "memory_append", "a handoff", content=prose.note(), metadata={"handoff": True})
    timed(claude, "memory_update", "marking", target=later["id"], metadata={"supersedes": note["id"]})
    timed(claude, "memory_search", "after a write", query=prose.question())
    timed(claude, "memory_get", "an entry", path=note["id"])
    timed(claude, "memory_get", "a file", path="MEMORY.md")
    timed(claude, "memory_list")
    timed(claude, "memory_attach", id=note["id"], name="a.txt", data=base64.b64encode(prose.note().encode()).decode())
    changed = timed(claude, "memory_update", target=note["id"], content=prose.line())
    timed(claude, "memory_revert", commit=changed["commit"])
    slug = f"topic-{prose.chance.randrange(20)}"
    timed(curator, "wiki_update", slug=slug, content=prose.line())
    timed(claude, "wiki_get", slug=slug)
    timed(claude, "wiki_get", "the digest", slug="index")
    change = {"target": "MEMORY.md", "content": prose.line(), "heading": f"Topic {prose.chance.randrange(8)}"}
    proposal = timed(claude, "memory_propose_update", rationale="It lasts.", **change)["id"]
    timed(curator, "memory_proposals")
    timed(curator, "memory_proposals", "one", id=proposal)
    timed(curator, "memory_review", "accept", id=proposal, action="accept")
    timed(claude, "memory_history", path="MEMORY.md")
    timed(claude, "memory_history", "a line", path="MEMORY.md", line=5)
    timed(claude, "memory_status")


def every_operation(title: str, roots: dict[str, Path], interface: str, prose: Prose, rounds: int) -> Times:
    """The stores take turns, so that a change in the machine's speed falls on all alike."""
    times = Times()
    with ExitStack() as stack:
        clients, servers = {}, {}
        for shape, root in roots.items():
            if interface == "stdio":
                clients[shape] = [stack.enter_context(harness.serve(root, name)) for name in ("claude", "openclaw")]
                servers[shape] = clients[shape][0].process
            elif interface == "cli":
                clients[shape] = [harness.CliClient(root, name) for name in ("claude", "openclaw")]
            else:
                port, servers[shape] = stack.enter_context(harness.serve_http(root))
                clients[shape] = [
                    harness.HttpClient(port, harness.token(root, name), rest=interface == "rest")
                    for name in ("claude", "openclaw")
                ]
        for _ in range(rounds):
            for shape, pair in clients.items():
                one_of_each(times, shape, *pair, prose)
        for shape, server in servers.items():
            times.note("Peak memory, MB", shape, peak_megabytes(server))
    times.show(title)
    return times


def beside_git(work: Path, prose: Prose) -> None:
    times, root = Times(), stores.fresh_copy(work, "long history", prose)
    pairs = {
        "History of a file": ("memory_history", {"path": "MEMORY.md"}, "log -30 main -- MEMORY.md"),
        "History of all": ("memory_history", {}, "log -30 --branches"),
        "The same, with git naming the files too": ("memory_history", {}, "log -30 --branches --name-only"),
        "Why": ("memory_history", {"path": "MEMORY.md", "line": 5}, "blame -L5,5 main -- MEMORY.md"),
        "Open proposals (20)": (
            "memory_proposals",
            {},
            "for-each-ref --format=%(refname)%(contents) refs/heads/proposals",
        ),
        "Accepted proposals": (
            "memory_proposals",
            {"status": "accepted"},
            "log -50 --first-parent --grep=^Accepted decisions",
        ),
    }
    with harness.serve(root, "claude") as server:
        for _ in range(20):
            server.call("memory_propose_update", target="MEMORY.md", content=prose.line(), rationale="It lasts.")
        for _ in range(15):
            for row, (tool, arguments, command) in pairs.items():
                times.of(row, "gitmem, over MCP", server.call, tool, **arguments)
                times.of(
                    row,
                    "git",
                    subprocess.run,
                    ["git", "-C", root / ".gitmem/repo", *command.split()],
                    capture_output=True,
                    check=True,
                )
                times.of(row, "gitmem, as a command", harness.CliClient(root, "claude").call, tool, **arguments)
    times.show("Milliseconds")


def whole_store(work: Path, prose: Prose) -> None:
    times, scratch = Times(), work / "runs/scratch"
    for size in stores.SIZES:
        shutil.rmtree(scratch, ignore_errors=True)
        root = stores.fresh_copy(work, size, prose)
        subprocess.run(["git", "init", "-q", "--bare", scratch / "remote.git"], check=True)
        harness.gitmem(root, "remote", str(scratch / "remote.git"))
        (root / ".gitmem/repo/cache/index.db").unlink()
        for row, where, command in [
            ("Rebuild the index", root, "search word"),
            ("`export`", root, f"export -o {scratch}/all.jsonl"),
            ("`import`", scratch / "imported", f"import {scratch}/all.jsonl"),
            ("`sync`, the first", root, "sync"),
            ("`sync`, with nothing to do", root, "sync"),
            ("`clone`", scratch / "cloned", f"clone {scratch}/remote.git"),
            ("`backup`", root, f"backup {scratch}/backup.tar"),
            ("`restore`", scratch / "restored", f"restore {scratch}/backup.tar"),
            ("`doctor`", root, "doctor"),
        ]:
            times.of(row, size, harness.gitmem, where, *command.split())
        harness.gitmem(root, "add", "The word is xylophone99.")
        times.of("`purge`", size, harness.gitmem, root, "purge", "--yes", stdin="xylophone99")
    times.show("Milliseconds")

    times, memos = Times(), MemosDatabase(scratch / "memos")
    for number, text in enumerate(prose.notes(10_000)):
        memos.add(
            "memo",
            uid=f"m{number}",
            content=text,
            created_ts=1_700_000_000 + number * 6000,
            visibility=("PRIVATE", "PUBLIC")[number % 2],
        )
    memos.sql.commit()
    for number in range(3):
        report = times.of(
            "Import 10,000 memos",
            "",
            harness.gitmem,
            scratch / f"from-memos-{number}",
            "import",
            str(scratch / "memos"),
            "--json",
        )
        assert json.loads(report)["imported"] == 10_000
        with harness.serve(scratch / f"appended-{number}", "claude") as server:
            times.of(
                "500 appends, over MCP",
                "",
                lambda: [server.call("memory_append", content=prose.note()) for _ in range(500)],
            )
    times.show("Milliseconds")


def main() -> None:
    parts = ("peers", "growth", "stdio", "shapes", "http", "rest", "cli", "page", "commands", "git", "store")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--seed", type=int, default=int(time.time()), help="Chooses the questions and new notes.")
    options = parser.parse_args()
    work, prose = options.work.absolute(), Prose(options.data, options.seed)
    for part in options.only:
        print(f"## {part}\n")
        if special := {
            "peers": targets.beside_peers,
            "growth": targets.growth,
            "page": features.pages,
            "commands": features.commands,
            "git": beside_git,
            "store": whole_store,
        }.get(part):
            special(work, prose)
            continue
        shapes = SHAPES if part == "shapes" else stores.SIZES_AND_MODEL
        roots = {shape: stores.fresh_copy(work, shape, prose) for shape in shapes}
        every_operation("Milliseconds", roots, "stdio" if part == "shapes" else part, prose, 3 if part == "cli" else 41)


if __name__ == "__main__":
    main()
