"""The memory that an agent gets without asking: as text, or as the one hook command."""

import json
import os
import select
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click

from gitmem.base import limits
from gitmem.base.errors import GitmemError, Invalid
from gitmem.base.text import one_line, to_json
from gitmem.cli.framework import App, command
from gitmem.clients import conversations, hook_events
from gitmem.clients.hook_events import Event, Hook, Reply
from gitmem.rules.tool_names import name_for

# How long the client is kept waiting, at most.
_START_SECONDS, _TURN_SECONDS = 3.0, 2.0
# A client writes the event at once. Whoever leaves the input open and silent has none.
_INPUT_SECONDS = 0.3


@command()
@click.option("--hook", is_flag=True, help="As a client's hook: read its event, print its JSON, and never fail.")
@click.option("--capture", is_flag=True, help="With --hook: at a stop, keep a note of the conversation.")
@click.option(
    "--budget",
    type=click.IntRange(1000),
    default=limits.CONTEXT_BYTES,
    metavar="BYTES",
    help=f"At a start. Default: {limits.CONTEXT_BYTES}.",
)
def context(app: App, hook: bool, capture: bool, budget: int) -> None:
    """Print what an agent should know as a conversation starts."""
    if hook:
        if reply := _answer(app, Event.parse(_input()), budget, capture=capture):
            print(to_json(reply))
        return
    if capture:
        raise Invalid("--capture goes with --hook.", "To turn capture on, run `gitmem connect CLIENT --capture`.")
    from gitmem.operations.hooks.start_context import start_context

    text = app.run(start_context, budget, lambda _: None).text
    app.show({"context": text}, text.rstrip("\n"))


def _input() -> bytes:
    data = b""
    with suppress(OSError):  # it is closed
        while not os.isatty(0) and len(data) < limits.REQUEST.most and select.select([0], [], [], _INPUT_SECONDS)[0]:
            if not (more := os.read(0, limits.MIB)):
                break
            data += more
    return data


def _answer(app: App, event: Event, budget: int, *, capture: bool) -> Reply:
    if event.name in hook_events.APPROVALS:
        return hook_events.approval(event)
    is_start = event.name in hook_events.STARTS
    is_wanted = is_start or event.name in hook_events.PROMPTS or (capture and event.name in hook_events.STOPS)
    if not is_wanted or event.is_housekeeping:
        return {}

    def work(send: Callable[[Reply], object]) -> None:
        try:
            _handle(app, event, budget, send)
        except Exception as error:  # noqa: BLE001 - nothing may break a client's turn
            cause = error.message if isinstance(error, GitmemError) else type(error).__name__
            told = f"The shared memory (gitmem) could not be loaded: {one_line(cause, 500)}"
            send(event.reply(told, f"{told} Run `gitmem doctor`.") if is_start else {})

    get = name_for(app.acting_as, "memory_get")
    if_slow = (
        event.reply(f"The shared memory (gitmem) was slow to load. Read MEMORY.md with {get}.") if is_start else {}
    )
    return _in_time(work, _START_SECONDS if is_start else _TURN_SECONDS, if_slow)


def _handle(app: App, event: Event, budget: int, send: Callable[[Reply], object]) -> None:
    caller = replace(app.caller, folder=Path(folder)) if (folder := event.text("cwd")) else app.caller
    if app.memory.is_off_for(caller):
        send({})
        return
    hook = Hook(app.memory, caller, event, send)
    try:
        if event.name in hook_events.STARTS:
            hook.at_start(budget)
        elif event.name in hook_events.PROMPTS:
            hook.at_prompt()
        else:
            hook.at_stop()
    finally:
        conversations.note_run(app.places, caller.client or "", "hooks")
        app.memory.close()


def _in_time(work: Callable[[Callable[[Reply], object]], None], seconds: float, reply: Reply) -> Reply:
    """The last reply that `work` sends in time.

    It runs in a process of its own, which the client does not wait for. So a stuck disk holds up no turn, and an index
    or a capture that takes long is still finished.
    """
    from_child, to_parent = os.pipe()
    if not os.fork():
        try:
            os.setsid()
            os.close(from_child)
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            with open(to_parent, "w", encoding="ascii", buffering=1) as pipe:
                work(lambda each: print(json.dumps(each), file=pipe))
        finally:
            os._exit(0)
    os.close(to_parent)
    received, deadline = b"", time.monotonic() + seconds
    while select.select([from_child], [], [], max(deadline - time.monotonic(), 0))[0] and (
        more := os.read(from_child, limits.MIB)
    ):
        received += more
    whole_lines = received.split(b"\n")[:-1]
    return json.loads(whole_lines[-1]) if whole_lines else reply
