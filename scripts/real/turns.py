"""Whole turns of Claude Code, Codex and Gemini CLI, judged by the requests that reach the stand-in."""

import fcntl
import json
import os
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

from gitmem.clients import codex
from real.checking import gitmem, passed, run
from real.standin import URL, Call, Standin

CODEX_CONFIG = f"""\
model_provider = "standin"
check_for_update_on_startup = false
features = {{ daemon_updates = false }}
analytics = {{ enabled = false }}
feedback = {{ enabled = false }}

[model_providers.standin]
name = "standin"
base_url = "{URL}/v1"
env_key = "STANDIN_KEY"
wire_api = "responses"
"""
VARIABLES = {"ANTHROPIC_BASE_URL": URL, "GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
VARIABLES |= dict.fromkeys(("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "STANDIN_KEY"), "made-up")
COMMANDS = {"claude": ("claude", "-p"), "codex": ("codex", "exec"), "gemini": ("gemini", "-m", "standin", "-p")}
OTHER = {"claude": "codex", "codex": "claude"}


def point_at_the_standin(home: Path) -> None:
    os.environ.update(VARIABLES)
    gemini = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
    for name, text in ((".codex/config.toml", CODEX_CONFIG), (".gemini/settings.json", json.dumps(gemini))):
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)


def repository(home: Path, name: str) -> Path:
    run("git", "init", "-q", "-b", "main", home / name)
    run("git", "remote", "add", "origin", f"git@example.com:acme/{name}.git", cwd=home / name)
    return home / name


def turn(standin: Standin, client: str, folder: Path, prompt: str, *calls: Call, answer: str = "Done.") -> list[str]:
    standin.script([(f"mcp__gitmem__{name}" if "_" in name else name, given) for name, given in calls], answer)
    passed(f"{client} ends its turn", answer in run(*COMMANDS[client], prompt, cwd=folder), quietly=True)
    return standin.requests


def note_with(words: str) -> dict[str, Any]:
    found: dict[str, Any] = next(hit for hit in gitmem("search", words)["results"] if words in hit["snippet"])
    return found


def check_turns(home: Path, standin: Standin) -> None:
    elsewhere = repository(home, "elsewhere")
    for writer, reader in OTHER.items():
        _check_handing_over(standin, writer, reader, repository(home, f"shop-of-{writer}"), elsewhere)
    _check_starts(standin, elsewhere)
    _check_capture(home, standin)
    _check_mishaps(home, standin, elsewhere)
    _check_codex_trust(home, standin, elsewhere)
    _check_codex_variables(standin, elsewhere)


def _check_codex_variables(standin: Standin, repo: Path) -> None:
    """The time zone shows in a note. SSH_AUTH_SOCK goes the same way."""
    with patch.dict(os.environ, TZ="FAR-14"):
        turn(standin, "codex", repo, "Save that.", ("memory_append", {"content": "Written far to the east."}))
    passed("Codex passes variables on to the server", note_with("far to the east")["time"].endswith("+14:00"))


def _check_handing_over(standin: Standin, writer: str, reader: str, repo: Path, elsewhere: Path) -> None:
    fact, stopped = f"The invoice printer of {writer} needs tray 2.", f"{writer} left the coupons half rounded."
    saving = (
        ("memory_append", {"content": fact}),
        ("memory_append", {"content": stopped, "metadata": {"handoff": True}}),
    )
    turn(standin, writer, repo, "Save that.", *saving)
    note, handoff = note_with(fact), note_with(stopped)
    passed(f"{writer} saves a note and a handoff, unasked for approval", handoff["project"] == f"acme/{repo.name}")

    first, *_, last = turn(standin, reader, repo, "Hello", ("memory_get", {"path": [note["id"], handoff["id"]]}))
    passed(f"{reader}, started there, is pointed to both", note["id"] in first and handoff["id"] in first)
    passed("without their unreviewed text", fact not in first and stopped not in first)
    passed("and reads them", fact in last and stopped in last)
    [first] = turn(standin, reader, elsewhere, "Why does the invoice printer use the wrong tray?")
    passed("in another repository it is not", note["id"] not in first and handoff["id"] not in first)
    [first] = turn(standin, reader, repo, "Our invoice printer takes the wrong tray, please fix it.")
    passed("a prompt brings the note that fits", f"id {note['id']}; matches: invoice, printer, tray" in first)
    [first] = turn(standin, reader, repo, "Thanks, that is all.")
    passed("and another prompt brings none", "From the shared memory" not in first)

    newer = gitmem("add", "It is tray 3.", "--as", reader, "--project", repo.name)["id"]
    marking = "memory_update", {"target": newer, "metadata": {"supersedes": note["id"]}}
    turn(
        standin,
        reader,
        repo,
        "Mark it, and delete it.",
        marking,
        ("memory_update", {"target": newer, "mode": "delete"}),
    )
    passed(
        "marking a correction needs no approval, and deleting does",
        gitmem("get", note["id"])["supersededBy"] == [newer],
    )


def _check_starts(standin: Standin, repo: Path) -> None:
    gitmem("update", "MEMORY.md", "- The office is in Leeds.")
    [first] = turn(standin, "codex", repo, "Hello")
    passed("Codex's model is told the names that it can call", "agents: call tools.mcp__gitmem__memory_search" in first)
    task = {"description": "Look", "prompt": "Have a look round.", "subagent_type": "general-purpose"}
    requests = turn(standin, "claude", repo, "Delegate.", ("Agent", task))
    passed("a subagent gets the context", any("SubagentStart" in each and "Leeds" in each for each in requests))
    gitmem("add", "The fax line is on extension 9.", "--as", "gemini", "--project", "global")
    [*_, last] = turn(standin, "gemini", repo, "Put our fax line's extension on the contact page.")
    passed("Gemini CLI gets the context", "Leeds" in last and "call mcp_gitmem_memory_search" in last)
    passed("under a name that it has", '"name": "mcp_gitmem_memory_search"' in last)
    theirs = gitmem("add", "The franking machine jams in damp weather.", "--as", "codex", "--project", "global")["id"]
    [*_, last] = turn(standin, "gemini", repo, "Our franking machine is stuck again.")
    passed("and the note that fits a prompt", f"id {theirs}; matches" in last)


def _check_capture(home: Path, standin: Standin) -> None:
    repo = repository(home, "captured")
    own = home / ".claude/projects" / "".join(each if each.isalnum() else "-" for each in str(repo)) / "memory"
    own.mkdir(parents=True)
    (own / "kiln.md").write_text("The kiln must cool overnight.\n")
    for client in COMMANDS:
        turn(standin, client, repo, "Hello", answer=f"Unsaved answer of {client}.")
        passed(f"{client} captures nothing by default", not gitmem("search", "unsaved")["results"])
        gitmem("connect", client, "--capture")
        turn(standin, client, repo, "A private question", answer=f"Glazing by {client} is done.")
        passed("and with capture on, its last answer", note_with(f"Glazing by {client}")["project"] == "acme/captured")
        gitmem("connect", client, "--no-capture")
    passed("what Claude Code saved for itself is taken in", note_with("kiln must cool")["project"] == "acme/captured")


def _check_mishaps(home: Path, standin: Standin, repo: Path) -> None:
    store = Path(gitmem("status")["store"])
    for client in OTHER:
        began = time.monotonic()
        turn(standin, client, repo, "Hello")
        usual = time.monotonic() - began
        (store / ".git").rename(store / "moved")
        [first] = turn(standin, client, repo, "Hello")
        (store / "moved").rename(store / ".git")
        passed(f"with a broken store, {client}'s turn goes on", "could not be loaded" in first)
        with (store / ".git/gitmem/gate").open() as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)  # every read now waits, as on a disk that does not answer
            began = time.monotonic()
            [first] = turn(standin, client, repo, "Hello")
            extra = time.monotonic() - began - usual
        passed(f"with a stuck one too, {extra:.1f} s later", "slow to load" in first and extra < 7)

    config = home / ".codex/config.toml"
    before, slow = config.read_text(), home / "slow"
    command = next(line for line in before.split("\n") if line.startswith("command = "))
    slow.write_text(f"#!/bin/sh\nsleep 3\nexec {command.partition('= ')[2]}\n")
    slow.chmod(0o755)
    config.write_text(before.replace(command, f'command = "{slow}"'))
    passed(
        "Codex waits for a server that is 3 s late", "Memory shared with" in turn(standin, "codex", repo, "Hello")[0]
    )
    config.write_text(before)


def _check_codex_trust(home: Path, standin: Standin, repo: Path) -> None:
    file = home / ".codex/hooks.json"
    settings = json.loads(file.read_text())
    settings["hooks"]["UserPromptSubmit"].append({"hooks": [{"type": "command", "command": "echo My own hook"}]})
    file.write_text(json.dumps(settings))
    gitmem("connect", "codex", "--capture")
    passed("connect trusts no hook of the user's", "My own hook" not in turn(standin, "codex", repo, "Hello")[0])
    codex.trust(home / ".codex/config.toml", {"echo My own hook"})
    gitmem("connect", "codex", "--remove")
    [first] = turn(standin, "codex", repo, "Hello")
    passed("--remove leaves a later hook trusted", "My own hook" in first and "gitmem" not in first)
    gitmem("connect", "codex")
    told = [each["told"] for each in gitmem("doctor")["inPlace"] if each["check"] in OTHER]
    passed(
        "doctor says when each server and hook last ran",
        sum("last ran" in each for each in told) == 4 and len(told) == 6,
    )
