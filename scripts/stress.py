"""Races, kills, direct edits and growth, with real processes: .venv/bin/python scripts/stress.py [NAME...]

Each check returns its counts and raises AssertionError if anything was lost. The tests run them briefly.
"""

import json
import multiprocessing
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from gitmem import operations
from gitmem.admin.job_starter import JobStarter
from gitmem.base.errors import GitmemError
from gitmem.memory.memory import Memory
from gitmem.rules.access import Caller
from gitmem.rules.store_places import find_places
from gitmem.store import upkeep
from gitmem.store.store import Store

# Children that were forked after libgit2 was loaded would share its temporary names.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["pydantic.main", "sqlite3", "ssl", "subprocess"])
Call = Callable[..., dict[str, Any]]


def connect(root: Path, client: str, *, packs: bool = True) -> Call:
    places = find_places({"MCP_MEMORY_ROOT": str(root)})
    memory = Memory(places, jobs=JobStarter(places, tethered=True) if packs else None)
    return lambda tool, **arguments: operations.call_tool(memory, Caller(client, pinned=True), tool, arguments)


def git(root: Path, *arguments: str) -> str:
    store = root / ".gitmem/repo/.git"
    return subprocess.run(["git", f"--git-dir={store}", *arguments], capture_output=True, text=True, check=True).stdout


def stored(root: Path, branch: str, pattern: str) -> Counter[str]:
    texts = (
        git(root, "show", f"{branch}:{path}") for path in git(root, "ls-tree", "-r", "--name-only", branch).split()
    )
    return Counter(found for text in texts for found in re.findall(pattern, text, re.MULTILINE))


def check_sound(root: Path) -> None:
    upkeep.check_objects(Store(root / ".gitmem/repo"), strict=True)


def _append_many(root: Path, name: int, count: int) -> None:
    call = connect(root, "claude")
    for number in range(count):
        call("memory_append", content=f"note {name}-{number}")


def races(root: Path, processes: int = 8, appends: int = 200) -> dict[str, Any]:
    """They race to create the store, too."""
    workers = [PROCESSES.Process(target=_append_many, args=(root, name, appends)) for name in range(processes)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * processes, "a write was refused"
    expected = Counter(f"{name}-{number}" for name in range(processes) for number in range(appends))
    assert stored(root, "ns/claude", r"^> note (\S+)$") == expected
    check_sound(root)
    return {"appends": expected.total(), "lost, doubled or refused": 0}


def _work_until_killed(root: Path, name: int, log: Path, ready: Any) -> None:
    calls = {client: connect(root, client) for client in ("claude", "openclaw")}
    chance = random.Random(name)
    with log.open("ab", buffering=0) as acknowledged:
        for number in range(10**6):
            tag, kind = f"{name}-{number}", chance.choice(["claude", "openclaw", "propose", "accept", "accept"])
            try:
                if kind in calls:
                    calls[kind]("memory_append", content=f"note {tag}")
                else:
                    arguments = {"target": "MEMORY.md", "heading": f"S{number % 5}", "rationale": "Why not."}
                    made = calls["claude"]("memory_propose_update", content=f"- fact {tag}", **arguments)["id"]
                    acknowledged.write(f"proposed {made}\n".encode())
                    calls["openclaw"]("memory_review", id=made, action="accept" if kind == "accept" else "reject")
                acknowledged.write(f"{kind} {tag}\n".encode())
            except GitmemError as error:
                acknowledged.write(f"refused {error.code}:{error.message.replace(' ', '_')}\n".encode())
            if number == 0:
                ready.send(True)


def kills(root: Path, count: int = 1000) -> dict[str, Any]:
    log, chance = root / "acknowledged", random.Random(1)
    (root / "MEMORY.md").write_text("# Memory\n")
    locks_left = 0
    for pair in range(count // 2):
        workers = []
        for name in (2 * pair, 2 * pair + 1):
            ready, signal_end = PROCESSES.Pipe(duplex=False)
            worker = PROCESSES.Process(target=_work_until_killed, args=(root, name, log, signal_end))
            worker.start()
            workers.append((worker, ready))
        for _, ready in workers:
            assert ready.poll(60), "a branch is stuck"
        for worker, _ in workers:
            time.sleep(chance.uniform(0, 0.03))
            os.kill(worker.pid or 0, signal.SIGKILL)
            worker.join()
        locks_left += any((root / ".gitmem/repo/.git/refs").rglob("*.lock"))

    owner = connect(root, "owner", packs=False)
    warnings = [each for each in owner("memory_status")["warnings"] if "on disk" in each or "vanished" in each]
    lines = [line.split() for line in log.read_text().splitlines()]
    troubles = [line[1] for line in lines if line[0] == "refused"] + warnings
    assert not troubles, troubles[:5]
    held = {client: stored(root, f"ns/{client}", r"^> note (\S+)$") for client in ("claude", "openclaw")}
    held["accept"] = stored(root, "main", r"^- fact (\S+)$")
    decided = dict(
        re.findall(r'"id": "(\w+)",\n\+ "status": "(\w+)"', git(root, "log", "-p", "--first-parent", "decisions"))
    )
    held["proposed"] = Counter(
        {*decided, *git(root, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/proposals").split()}
    )
    assert not [line for line in lines if line[0] in held and line[1] not in held[line[0]]], "a write was lost"
    assert all(times == 1 for each in held.values() for times in each.values()), "a write was doubled"
    assert held["accept"].total() == list(decided.values()).count("accepted"), "main and the decisions disagree"
    for branch in ("main", "ns/openclaw"):
        for path in git(root, "ls-tree", "-r", "--name-only", branch).split():
            assert (root / path).read_text() == git(root, "show", f"{branch}:{path}"), "the mirror is behind"
    by_disk = git(root, "log", "--branches", "--author=disk", "--format=%s").splitlines()
    assert len(by_disk) == 2, f"a crash was taken for an edit: {by_disk}"
    check_sound(root)
    return {"kills": count, "acknowledged": len(lines), "rounds that left a lock": locks_left, "lost": 0}


def _merge_until(root: Path, name: int, stop: Any, merged: Any) -> None:
    call = connect(root, "owner")
    for number in range(10**6):
        if stop.is_set():
            return
        arguments = {"target": "MEMORY.md", "heading": "Facts", "rationale": "Why not."}
        made = call("memory_propose_update", content=f"- fact {name}-{number}", **arguments)["id"]
        call("memory_review", id=made, action="accept")
        merged.put(f"{name}-{number}")


def _append(file: Path, line: str) -> None:
    with file.open("a") as opened:
        opened.write(line)


def _save_by_rename(file: Path, line: str) -> None:
    file.with_name(".saving").write_text(file.read_text() + line)
    file.with_name(".saving").replace(file)


def _rewrite_in_place(file: Path, line: str) -> None:
    file.write_text(file.read_text() + line)


def edits(root: Path, style: Callable[[Path, str], None], count: int = 600) -> dict[str, Any]:
    """An editor that saves what it read before a merge drops that merge; it must come back as a proposal."""
    file, chance = root / "MEMORY.md", random.Random(1)
    file.write_text("# Memory\n\n## Facts\n\n- first\n\n## Edits\n\n")
    stop, merged = PROCESSES.Event(), PROCESSES.SimpleQueue()
    workers = [
        PROCESSES.Process(target=_merge_until, args=(root, name, stop, merged), daemon=True) for name in range(3)
    ]
    for worker in workers:
        worker.start()
    while merged.empty():
        assert all(worker.is_alive() for worker in workers), "a merge was refused"
        time.sleep(0.01)
    facts = []
    for number in range(count):
        style(file, f"- edit {number}\n")
        # In bursts: with no pause, the mergers would do little but record edits.
        time.sleep(chance.uniform(0, 0.02 if number % 5 else 0.4))
        while not merged.empty():
            facts.append(merged.get())
    stop.set()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * 3, "a merge was refused"

    owner = connect(root, "owner", packs=False)
    offered = owner("memory_status")["openProposals"]
    direct = stored(root, "main", r"^- edit (\d+)$")
    while waiting := owner("memory_proposals")["proposals"]:
        assert waiting[0]["client"] == "disk"
        owner("memory_review", id=waiting[0]["id"], action="accept")
    assert file.read_text() == git(root, "show", "main:MEMORY.md")
    found = stored(root, "main", r"^- (?:edit|fact) (\S+)$")
    assert not [each for each in [*map(str, range(count)), *facts] if each not in found], "a line was lost"
    assert set(found.values()) == {1}, "a line was doubled"
    check_sound(root)
    return {
        "edits": count,
        "merges": len(facts),
        "edits on main at once": len(direct),
        "offered back": offered,
        "lost": 0,
    }


def growth(root: Path, appends: int = 20_000) -> dict[str, Any]:
    call, chance = connect(root, "claude"), random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(20_000)]
    text = largest = 0
    for number in range(1, appends + 1):
        content = " ".join(words[int(len(words) ** chance.random()) - 1] for _ in range(45))
        call("memory_append", content=content)
        text += len(content)
        if number % 250 == 0:
            call("memory_search", query=content)
            sizes = subprocess.run(["du", "-sk", str(root)], capture_output=True, text=True, check=False).stdout
            size = int(sizes.split()[0]) * 1024
            largest = max(largest, size)
    assert size <= 10 * text + 20e6
    check_sound(root)
    return {"appends": appends, "text MB": text / 1e6, "store MB": size / 1e6, "at its largest MB": largest / 1e6}


def meetings(root: Path, count: int = 1200) -> dict[str, Any]:
    """Corrections, handoffs and projects on two machines: the tests' own game, for longer and with every reader."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from support.two_machines import play

    done: Counter[str] = Counter()
    for seed in range(100, 100 + max(count // 150, 1)):
        (folder := root / str(seed)).mkdir()
        done += play(folder, seed, min(count, 150), readers=25)
    return dict(done)


CHECKS: dict[str, Callable[..., dict[str, Any]]] = {
    "races": races,
    "kills": kills,
    "append": partial(edits, style=_append),
    "rename": partial(edits, style=_save_by_rename),
    "in-place": partial(edits, style=_rewrite_in_place),
    "growth": growth,
    "meetings": meetings,
}
BRIEFLY = {"races": {"processes": 4, "appends": 25}, "kills": {"count": 24}, "growth": {"appends": 1500}}

if __name__ == "__main__":
    names = [argument for argument in sys.argv[1:] if argument != "--brief"]
    for check in names or CHECKS:
        sizes = BRIEFLY.get(check, {"count": 100}) if "--brief" in sys.argv else {}
        with tempfile.TemporaryDirectory(prefix="gitmem-stress-", ignore_cleanup_errors=True) as folder:
            began = time.monotonic()
            counts = CHECKS[check](Path(folder), **sizes)
            print(check, json.dumps(counts), f"{time.monotonic() - began:.0f} s", flush=True)
