"""Connecting a client."""

import os

import click

from gitmem.cli import output
from gitmem.cli.framework import App, command
from gitmem.cli.output import Styled, say
from gitmem.rules.paths import OWNER

_CAPTURE = (
    "Capture keeps one note for each conversation, with the start of the model's last answer, so that another agent "
    "can see where work stopped. Your prompts and tools' output are never stored."
)


@command()
@click.argument("name", metavar="CLIENT")
@click.option("--dry-run", is_flag=True, help="Only say what would be done.")
@click.option("--remove", is_flag=True, help="Take gitmem out of the client. Its notes stay.")
@click.option(
    "--capture/--no-capture",
    default=None,
    help="Keep a note of each conversation's last answer. At a terminal it asks.",
)
def connect(app: App, name: str, dry_run: bool, remove: bool, capture: bool | None) -> None:
    """Connect claude, codex, openclaw, gemini, cursor or external:<name>. Running it again upgrades the set-up."""
    from gitmem.clients import connecting

    name = name.strip().lower()
    client = connecting.client_named(name)
    can_ask = os.isatty(0) and os.isatty(2) and app.caller.client == OWNER and not (app.json or dry_run or remove)
    if capture is None and can_ask and client.events:
        also = " It also takes in what Claude Code saves in its own memory." if name == "claude" else ""
        say(_CAPTURE + also, error=True)
        capture = click.confirm("Turn capture on?", connecting.captures(client), err=True)
    result = app.run(connecting.connect, name, dry_run=dry_run, remove=remove, capture=capture)
    if app.json:
        output.json(result)
        return
    for step in result["steps"]:
        say(Styled("would " if dry_run else "done: ", "green"), step)
    if not result["steps"] and not result["paste"]:
        say("There was nothing to change.")
    is_missing = client.settings and not connecting.is_installed(client)
    for where, text in result["paste"].items():
        say(f"\n{client.title} was not found here. " if is_missing else "", f"Put this in {where}:\n\n{text}")
    if result["tools"]:
        about = f" as {result['client']}, with {result['tools']} tools, on {app.places.root}."
        say(Styled("The server answers", "bold green"), about)
    for note in result["notes"]:
        say("\n", note)
    output.warnings(result["warnings"])
