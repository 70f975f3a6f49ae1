"""Connecting a client, and the memory that it gets at the start of a conversation."""

import os
import sys
import threading

import click

from gitmem.base.errors import GitmemError
from gitmem.base.limits import CONTEXT_BYTES
from gitmem.base.text import one_line, to_json
from gitmem.cli import output
from gitmem.cli.framework import App, command
from gitmem.cli.output import Styled, say

_HOOK_SECONDS = 3.0


@command()
@click.argument("name", metavar="CLIENT")
@click.option("--dry-run", is_flag=True, help="Only say what would be done.")
@click.option("--remove", is_flag=True, help="Take gitmem out of the client. Its notes stay.")
def connect(app: App, name: str, dry_run: bool, remove: bool) -> None:
    """Connect claude, codex, openclaw, gemini, cursor or external:<name>."""
    from gitmem.clients import connecting

    result = app.run(connecting.connect, name.strip().lower(), dry_run=dry_run, remove=remove)
    if app.json:
        output.json(result)
        return
    client = connecting.client_named(result["client"])
    for step in result["steps"]:
        say(Styled("would " if dry_run else "done: ", "green"), step)
    if not result["steps"] and not result["paste"]:
        say("There was nothing to change.")
    for where, text in result["paste"].items():
        say(f"\n{client.title} was not found here. " if client.settings else "", f"Put this in {where}:\n\n{text}")
    if result["tools"]:
        about = f" as {result['client']}, with {result['tools']} tools, on {app.places.root}."
        say(Styled("The server answers", "bold green"), about)
    for note in result["notes"]:
        say("\n", note)
    output.warnings(result["warnings"])


@command()
@click.option(
    "--hook", is_flag=True, help="As a start hook: print the client's JSON, within 3 seconds, and never fail."
)
@click.option(
    "--budget", type=click.IntRange(1000), default=CONTEXT_BYTES, metavar="BYTES", help=f"Default: {CONTEXT_BYTES}."
)
def context(app: App, hook: bool, budget: int) -> None:
    """Print what an agent should know as a conversation starts."""
    drafts = ["The shared memory (gitmem) was slow to load. Read MEMORY.md with memory_get."]

    def load() -> None:
        from gitmem.operations.notes.start_context import start_context

        app.run(start_context, budget, drafts.append)
        app.memory.close()  # a hook exits without tidying up

    def load_whatever_happens() -> None:
        try:
            load()
        except Exception as error:  # noqa: BLE001 - nothing may break a client's start
            cause = error.message if isinstance(error, GitmemError) else type(error).__name__
            drafts[0] = f"The shared memory (gitmem) could not be loaded: {one_line(cause, 500)}"

    if not hook:
        load()
        app.show({"context": drafts[-1]}, drafts[-1].rstrip("\n"))
        return
    loader = threading.Thread(target=load_whatever_happens, daemon=True)
    loader.start()
    loader.join(_HOOK_SECONDS)
    print(to_json({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": drafts[-1]}}))
    sys.stdout.flush()
    os._exit(0)  # without waiting for the loader; like a kill, which the store is built to survive
