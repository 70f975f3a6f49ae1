"""Replays months of work in several repositories, through servers that find their own projects."""

import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import harness

LINKS, TIDY_ITEMS = ("replaces", "repeats"), 50
# `gitmem`, with a clock that reads the time of the replay from a file.
PROGRAM = """
import datetime, pathlib, sys
from gitmem.base import times
clock = pathlib.Path(sys.argv[1])
times.utc_now = lambda: datetime.datetime.fromisoformat(clock.read_text())
from gitmem.cli import cli
cli.main(sys.argv[2:], prog_name="gitmem")
"""


@dataclass
class Outcome:
    # Each question's kind, whether the first hit is right, and whether an outdated one is above the right one.
    questions: list[tuple[str, bool, bool]] = field(default_factory=list)
    # For each write that replaces a note, whether `similar` named it; for each other write, how many notes it showed.
    named: list[bool] = field(default_factory=list)
    shown: list[int] = field(default_factory=list)
    true_pairs: int = 0
    # For each prompt: whether a note bears on it, whether the hook offered such a note, and whether it spoke at all.
    prompts: list[tuple[bool, bool, bool]] = field(default_factory=list)


def replay(data: dict[str, Any], model: str | None, *, marking: bool) -> Outcome:
    outcome = Outcome()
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
            command = [sys.executable, "-c", PROGRAM, str(clock), "serve"]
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
            similar = [each.get("id") for each in result["similar"]]
            if replaced:
                outcome.named.append(replaced in similar)
            else:
                outcome.shown.append(len(similar))
            # The writer has not seen the old note, so it can mark it only if the result names it.
            if marking and replaced and replaced in similar:
                writer.call("memory_update", target=result["id"], metadata={"supersedes": replaced})
        if model:
            harness.gitmem(root, "embeddings", "on")
        questions = (each for each in data["questions"] if each["relevant"])
        outcome.questions = [judged(question, server("claude", question["project"])) for question in questions]
        true = [[ids[each[link]], ids[each["key"]]] for each in data["entries"] for link in LINKS if link in each]
        first_items = islice(tidy_items(server("openclaw", data["entries"][0]["project"])), TIDY_ITEMS)
        outcome.true_pairs = sum(item.get("ids") in true for item in first_items)
        for number, prompt in enumerate(data["prompts"] if marking and not model else ()):
            told = hook_text(root, clock, repository(prompt["project"]), str(number), prompt["text"])
            outcome.prompts.append(
                (bool(prompt["relevant"]), any(ids[key] in told for key in prompt["relevant"]), bool(told))
            )
        return outcome


def hook_text(root: Path, clock: Path, folder: Path, conversation: str, prompt: str) -> str:
    event = {"hook_event_name": "UserPromptSubmit", "session_id": conversation, "cwd": str(folder), "prompt": prompt}
    command, variables = [sys.executable, "-c", PROGRAM, clock, "context", "--hook"], harness.variables(root, "claude")
    return subprocess.run(
        command, input=json.dumps(event), env=variables, capture_output=True, text=True, check=True
    ).stdout


def tidy_items(curator: harness.StdioClient) -> Iterator[dict[str, Any]]:
    cursor = None
    while True:
        page = curator.call("memory_tidy", cursor=cursor)
        yield from page["items"]
        if not (cursor := page["nextCursor"]):
            return


def judged(question: dict[str, Any], asker: harness.StdioClient) -> tuple[str, bool, bool]:
    keys = [hit.get("key") for hit in asker.call("memory_search", query=question["query"])["results"]]
    right = next((at for at, key in enumerate(keys) if key in question["relevant"]), len(keys))
    return question["kind"], bool(keys) and right == 0, not set(keys[:right]).isdisjoint(question["outdated"])


def report(data: dict[str, Any], model: str | None) -> None:
    print("| work | Questions | Right answer first | An outdated note above it |\n|---|---|---|---|")
    outcomes = {}
    for marking in (False, True):
        groups = defaultdict(list)
        outcomes[marking] = replay(data, model, marking=marking)
        for kind, *row in outcomes[marking].questions:
            for name in ("all", kind):
                groups[name].append(row)
        for name, rows in groups.items():
            shares = " | ".join(f"{100 * sum(column) / len(rows):.0f}%" for column in zip(*rows, strict=True))
            print(f"| {name}, {'with' if marking else 'without'} marking | {len(rows)} | {shares} |", flush=True)
    print(f"\n`similar` names the replaced note: {100 * fmean(outcomes[True].named):.0f}%")
    print(f"Notes in `similar` for a write that replaces nothing: {fmean(outcomes[True].shown):.2f}")
    if prompts := outcomes[True].prompts:
        found, others = [each[1] for each in prompts if each[0]], [each[2] for each in prompts if not each[0]]
        print(f"A prompt's hook finds a relevant note for {sum(found)} of {len(found)}, ", end="")
        print(f"and speaks for {sum(others)} of the other {len(others)}")
    print(f"True pairs among tidy's first {TIDY_ITEMS}, with no marking: {outcomes[False].true_pairs}\n")
