"""Connecting a client, and the memory that it gets at the start of a conversation."""

import os
import sys
import threading
from typing import TYPE_CHECKING

import click

from gitmem.base.errors import GitmemError
from gitmem.base.text import one_line, to_json
from gitmem.cli import output
from gitmem.cli.framework import App, command
from gitmem.cli.output import Styled, say
from gitmem.rules.store_places import default_root, is_remembered, is_store, remember_store

if TYPE_CHECKING:
    from gitmem.clients.plan import Plan

# Clients cut a start hook's output at 10,000 bytes.
_BUDGET = 9800
_HOOK_SECONDS = 3.0


@command()
@click.argument("name", metavar="CLIENT")
@click.option("--dry-run", is_flag=True, help="Only say what would be done.")
@click.option("--remove", is_flag=True, help="Take gitmem out of the client. Its notes stay.")
def connect(app: App, name: str, dry_run: bool, remove: bool) -> None:
    """Connect claude, codex, openclaw, gemini, cursor or external:<name>."""
    from gitmem.clients import connecting
    from gitmem.clients.launch import Launch

    name = name.strip().lower()
    client, launch = connecting.client_named(name), Launch.here(name, app.places)
    if not dry_run:
        app.require_owner("connect a client")
    remembered = app.on_whole_store(lambda session: session.workspace.disk.wiki) if is_store(app.places.store) else None
    plan = connecting.plan_for(client, launch, app.places.wiki or remembered or app.places.root / "wiki", remove=remove)
    if not remove:
        _plan_own_side(app, plan, name)
    for _, act in () if dry_run else plan.steps:
        act()
    tools = None if dry_run or remove else launch.prove()
    trouble = connecting.probe(client) if tools else None
    steps = [description for description, _ in plan.steps]
    result = {
        "client": name,
        "steps": steps,
        "paste": plan.paste,
        "notes": plan.notes,
        "dryRun": dry_run,
        "tools": tools,
    }
    if app.json:
        output.json(result | {"warnings": [trouble] if trouble else []})
        return
    for step in steps:
        say(Styled("would " if dry_run else "done: ", "green"), step)
    if not steps and not plan.paste:
        say("There was nothing to change.")
    for where, text in plan.paste.items():
        say(f"\n{client.title} was not found here. " * bool(client.settings), f"Put this in {where}:\n\n{text}")
    if tools:
        say(Styled("The server answers", "bold green"), f" as {name}, with {tools} tools, on {app.places.root}.")
    for note in plan.notes:
        say("\n", note)
    output.warnings([trouble] if trouble else [])


def _plan_own_side(app: App, plan: "Plan", name: str) -> None:
    from gitmem.rules.config_editing import change_setting

    def create() -> None:
        app.on_whole_store(lambda _: None, create=True)

    def allow() -> None:
        change_setting(app.places, "allowedClients", lambda listed: [*listed, name])

    first = [] if is_store(app.places.store) else [(f"create the store in {app.places.root}", create)]
    first += [] if app.memory.config().allows(name) else [(f"add {name} to allowedClients", allow)]
    if default_root(app.places.user_settings) is None:
        first.append((f"make {app.places.root} the default root", lambda: remember_store(app.places)))
    elif not is_remembered(app.places):
        first.append((f"remember that there is a store in {app.places.root}", lambda: remember_store(app.places)))
    plan.steps[:0] = first


@command()
@click.option(
    "--hook", is_flag=True, help="As a start hook: print the client's JSON, within 3 seconds, and never fail."
)
@click.option("--budget", type=click.IntRange(1000), default=_BUDGET, metavar="BYTES", help=f"Default: {_BUDGET}.")
def context(app: App, hook: bool, budget: int) -> None:
    """Print what an agent should know as a conversation starts."""
    drafts = ["The shared memory (gitmem) was slow to load. Read MEMORY.md with memory_get."]

    def load() -> None:
        from gitmem.operations.notes.start_context import context as build

        app.memory.call(app.caller, lambda session: drafts.extend(build(session, budget)))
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
