"""Locks, racing processes, killed servers and failing disks."""

import fcntl
import json
import os
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
from support import TOP
from support.interfaces import request, result_of
from support.world import GITMEM, refused

from gitmem.store import refs, upkeep
from gitmem.store.store import Store


@pytest.mark.parametrize("check", ["races", "kills", "append", "rename", "in-place", "growth"])
def test_the_stress_script_briefly(check):
    script = TOP / "scripts/stress.py"
    done = subprocess.run([sys.executable, script, check, "--brief"], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def start_server(world, client):
    server = subprocess.Popen(
        [GITMEM, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=world.environment(client)
    )
    world.enter_context(server)
    world.callback(server.kill)
    ask(server, {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {}})
    return server


def tell(server, message):
    server.stdin.write(json.dumps(message).encode() + b"\n")
    server.stdin.flush()


def ask(server, message):
    tell(server, message)
    return json.loads(server.stdout.readline())


def test_of_racing_decisions_exactly_one_wins(world):
    servers = [
        (start_server(world, who), action)
        for who, action in [("openclaw", "accept"), ("owner", "accept"), ("owner", "reject"), ("codex", "withdraw")]
    ]
    for number in range(15):
        proposal = world["codex"].propose(f"- fact {number}.")
        for server, action in servers[number % 4 :] + servers[: number % 4]:
            tell(server, request(1, "memory_review", id=proposal, action=action))
        results = [result_of(json.loads(server.stdout.readline())) for server, _ in servers]
        [winner] = [result for result in results if "error" not in result]
        assert [result["error"]["code"] for result in results if "error" in result] == ["conflict"] * 3
        assert world["codex"].proposal(proposal)["status"] == winner["status"]
        assert world.git("log", "-p", "main").count(f"+- fact {number}.") == (winner["status"] == "accepted")


def test_racing_retries_of_one_key_store_one_note(world):
    servers = [start_server(world, "claude") for _ in range(3)]
    for server in servers:
        for number in range(20):
            tell(server, request(number + 1, "memory_append", content=f"note {number}", key=f"k{number}"))
    results = [[result_of(json.loads(server.stdout.readline())) for _ in range(20)] for server in servers]
    # `similar` is worked out after the commit, so it depends on how far the others have got.
    results = [[result | {"similar": None, "hint": None} for result in each] for each in results]
    assert results[0] == results[1] == results[2]
    assert len(world["claude"].search(maxResults=100)) == 20


def processes_on(world):
    found = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        try:
            found += [file] if f"MCP_MEMORY_ROOT={world.root}\0".encode() in file.read_bytes() else []
        except OSError:
            continue
    return found


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("ending", ["close", "kill"])
def test_a_server_that_ends_leaves_no_process_and_loses_no_write(world, tmp_path, monkeypatch, ending):
    slow_git = tmp_path / "bin/git"
    slow_git.parent.mkdir()
    slow_git.write_text("#!/bin/sh\nsleep 600\n")
    slow_git.chmod(0o755)
    with monkeypatch.context() as patched:
        patched.setenv("PATH", f"{slow_git.parent}:{os.environ['PATH']}")
        server = start_server(world, "claude")
    acknowledged = []
    while len(processes_on(world)) < 3:  # until it is packing
        acknowledged += [result_of(ask(server, request(1, "memory_append", content="A note")))["id"] for _ in range(20)]
        assert len(acknowledged) < 3000
    server.stdin.close() if ending == "close" else server.send_signal(signal.SIGKILL)
    server.wait(timeout=20)
    deadline = time.monotonic() + 20
    while processes_on(world):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert {hit["id"] for hit in world["claude"].everything("memory_search", "results", maxResults=100)} == set(
        acknowledged
    )


@pytest.fixture
def lock(world, monkeypatch):
    monkeypatch.setattr(refs, "_LOCK_WAIT", 0.2)
    world["claude"].add("First")
    return world.store / ".git/refs/heads/ns/claude.lock"


def test_a_live_lock_is_never_broken_however_old_and_a_dead_one_is(world, lock):
    with (world.store / ".git/gitmem/refs/holder").open("w") as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        os.link(holder.name, lock)
        os.utime(lock, (0, 0))
        with refused("busy", "doctor"):
            world["claude"].add("Blocked")
        world["codex"].add("Another branch")
        assert "still alive" in world.cli("doctor", "--fix", code=1).stdout
    world["claude"].add("Second")
    assert world["claude"].snippets(client="claude") == ["Second", "First"]


def test_gits_own_lock_is_left_to_the_doctor(world, lock):
    tip = world.git("rev-parse", "ns/claude").strip()
    with subprocess.Popen(
        ["git", "update-ref", "--stdin"], cwd=world.store, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as git:
        git.stdin.write(f"start\nupdate refs/heads/ns/claude {tip}\nprepare\n".encode())
        git.stdin.flush()
        assert [git.stdout.readline() for _ in range(2)][1] == b"prepare: ok\n"
        assert "running program" in world.cli("doctor", "--fix", code=1).stdout
        git.kill()
    with refused("busy"):
        world["claude"].add("Blocked")
    os.utime(lock, (0, 0))
    assert "doctor --fix" in world.cli("doctor", who=None, code=1).stdout
    assert "fixed" in world.cli("doctor", "--fix").stdout
    world["claude"].add("Second")


def test_git_gc_does_no_harm_under_a_running_server(world):
    world["claude"].add("First")
    proposal = world["codex"].propose("- A fact.")
    world.git("gc", "-q")
    world["claude"].add("Second")
    world["openclaw"].accept(proposal)
    assert world["claude"].snippets() == ["Second", "First"]
    assert world.git("branch", "--list", "proposals/*") == ""
    world.check_sound()


def test_a_write_that_the_disk_refuses_is_a_clear_error(world):
    world["claude"].add("First")
    done = subprocess.run(
        [GITMEM, "add", "--as", "claude", "--json"],
        input=os.urandom(200_000).hex().encode(),
        capture_output=True,
        env=world.environment(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert json.loads(done.stdout)["error"]["code"] == "unavailable"
    assert b"disk has room" in done.stderr
    assert world["claude"].snippets() == ["First"]
    world.check_sound()


@pytest.mark.skipif(
    subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode, reason="needs mounts"
)
@pytest.mark.parametrize(
    ("harm", "cure"),
    [("cat /dev/zero >$R/fill", "rm $R/fill"), ("mount -o remount,ro $R", "mount -o remount,rw $R")],
    ids=["full", "read-only"],
)
def test_a_full_or_read_only_disk_leaves_the_store_sound(world, harm, cure):
    world.root.mkdir()
    script = f"""
        R={world.root}; g="{GITMEM} --as openclaw"; mount -t tmpfs -o size=4m none $R
        $g add First >&2; {harm}; $g add Second --json; {cure}
        $g add Third >&2; $g search --json; $g doctor --json"""
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, env=world.environment())
    refusal, found, doctor = map(json.loads, done.stdout.splitlines())
    assert refusal["error"]["code"] == "unavailable"
    assert [hit["snippet"] for hit in found["results"]] == ["Third", "First"]
    assert doctor["ok"]


def test_upkeep_packs_and_recovers_from_being_killed(world):
    for number in range(20):
        world["claude"].add(f"note {number}")
    store = Store(world.store)
    objects = store.git_dir / "objects"
    (objects / "info/commit-graphs").mkdir()
    left = [objects / "info/commit-graphs/commit-graph-chain.lock", objects / "pack/.tmp-1-pack-a.pack"]
    in_use = objects / "tmp_object_git2_a"
    for path in (*left, in_use, upkeep.lock_file(store)):
        path.write_text("x")
    assert upkeep.tidy(store)
    assert [path.exists() for path in (*left, in_use)] == [False, False, True]
    assert list(objects.glob("??/*")) == []
    world.git("commit-graph", "verify")
    assert len(world["claude"].search(maxResults=50)) == 20


def test_the_objects_are_not_checked_while_they_are_being_packed(world):
    world["claude"].add("A note.")
    store, blob = Store(world.store), world.git("rev-parse", "ns/claude^{tree}").strip()
    loose = store.git_dir / "objects" / blob[:2] / blob[2:]
    with ThreadPoolExecutor() as pool:
        with upkeep.held_off(store):
            loose.rename(world.root / "moving")
            checking = pool.submit(upkeep.check_objects, store)
            assert wait([checking], timeout=0.3).not_done
            (world.root / "moving").rename(loose)
        checking.result()


def test_doctor_mends_the_index_and_the_mirror_and_names_what_it_cannot(world):
    world["openclaw"].update("MEMORY.md", "- A fact.")
    world["openclaw"].search("fact")
    assert world.cli_json("doctor")["ok"]
    world.close()
    index = world.store / "cache/index.db"
    index.write_bytes(index.read_bytes()[:-8192].ljust(index.stat().st_size, b"x"))
    world.write(".gitmem/repo/.git/objects/ab/" + "c" * 38, "")
    fixed = {each["check"] for each in world.cli_json("doctor", "--fix")["findings"] if each["fixed"]}
    assert fixed == {"index", "store"}

    world.write("memory/bad.md", b"\xff")
    assert "memory/bad.md is not UTF-8" in world.cli("doctor", "--fix", code=1).stdout
    world.places.config.write_text("{")
    blob = world.git("rev-parse", "main:MEMORY.md").strip()
    (world.store / ".git/objects" / blob[:2] / blob[2:]).unlink()
    report = world.cli("doctor", "--fix", code=1).stdout
    assert "line 1" in report
    assert blob in report
    assert (world.read(), (world.root / "memory/bad.md").read_bytes()) == ("- A fact.\n", b"\xff")
