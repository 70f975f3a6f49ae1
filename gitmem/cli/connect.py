"""Connecting a client."""

import os

import click

from gitmem.base.errors import Invalid
from gitmem.cli import output
from gitmem.cli.framework import App, command
from gitmem.cli.output import Styled, say
from gitmem.rules.branches import OWNER

_CAPTURE = (
    "Capture keeps one note for each conversation, with the start of the model's last answer, so that another agent "
    "can see where work stopped. Your prompts and tools' output are never stored."
)
_TRUST = (
    "Codex runs a hook only once you trust it. gitmem's run `gitmem context --hook`, outside Codex's sandbox, to bring "
    "memory into a conversation."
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
@click.option(
    "--trust-hooks/--no-trust-hooks",
    "trust",
    default=None,
    help="For codex: record its trust in gitmem's hooks. At a terminal it asks; elsewhere it does.",
)
def connect(app: App, name: str, dry_run: bool, remove: bool, capture: bool | None, trust: bool | None) -> None:
    """Connect claude, codex, openclaw, gemini, cursor or external:<name>. Running it again upgrades the set-up."""
    from gitmem.clients import connecting

    name = name.strip().lower()
    client = connecting.client_named(name)
    can_ask = os.isatty(0) and os.isatty(2) and app.caller.client == OWNER and not (app.json or dry_run or remove)
    if capture is None and can_ask and client.events:
        also = " It also takes in what Claude Code saves in its own memory." if name == "claude" else ""
        say(_CAPTURE + also, error=True)
        capture = click.confirm("Turn capture on?", connecting.captures(client), err=True)
    if trust is not None and (remove or name != "codex"):
        raise Invalid("That option is only for connecting codex.", "Nothing was done. Leave it out.")
    if trust is None and can_ask and name == "codex":
        steps = app.run(connecting.connect, name, dry_run=True, remove=False, capture=capture)
        if steps["trustsHooks"]:
            say(_TRUST, error=True)
            trust = click.confirm("Have Codex trust them?", True, err=True)
    result = app.run(
        connecting.connect, name, dry_run=dry_run, remove=remove, capture=capture, trust=trust is not False
    )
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
