"""Starting out, and serving."""

import gc
import os
import re

import click

from gitmem.base.errors import Invalid
from gitmem.base.text import counted
from gitmem.cli import output
from gitmem.cli.embeddings import offer_model
from gitmem.cli.framework import App, command
from gitmem.clients import conversations
from gitmem.rules.branches import OWNER
from gitmem.rules.store_places import CLIENT_VARIABLE, absolute

_PORT = 8765


@command()
@click.argument("folder", required=False, type=click.Path())
@click.option("--default", "as_default", is_flag=True, help="Make it the default, in place of the one that is now.")
def init(app: App, folder: str | None, as_default: bool) -> None:
    """Create the store, and adopt the Markdown that is already there.

    Your first store becomes the default root for later commands. Running it again is harmless. At a terminal it
    offers to download the model for search by meaning.
    """
    from gitmem.operations.setting_up import init_store

    app.choose_root(folder)
    result, advice = app.run(init_store, as_default=as_default), app.not_the_default()
    app.show(
        result | {"default": not advice},
        f"{'Created' if result['created'] else 'Found'} the memory in {result['root']}, "
        f"with {counted(result['files'], 'file')} on disk.\n"
        + (advice or "Next: gitmem connect claude (or codex, openclaw), or gitmem add 'A first note'."),
    )
    output.warnings(result["warnings"])
    offer_model(app)


@command()
@click.option("--keep", is_flag=True, help="Leave the temporary folder there, to look around in.")
def demo(app: App, keep: bool) -> None:
    """Watch agents in two projects share a memory, in a temporary folder."""
    from gitmem.cli.demo_story import run_demo

    run_demo(app, keep=keep)


@command()
@click.option("--http", is_flag=True, help="Serve MCP, REST and the web page over HTTP, not MCP on stdio.")
@click.option("--host", help="With --http. Default: 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), help=f"With --http. Default: {_PORT}.")
@click.option("--socket", "socket_path", type=click.Path(dir_okay=False), help="Serve HTTP on this Unix socket.")
def serve(app: App, http: bool, host: str | None, port: int | None, socket_path: str | None) -> None:
    """Run the MCP server on stdio, as `mcp-memory` does; or the HTTP server."""
    if (host or port is not None) and (socket_path or not http):
        raise Invalid("--host and --port go with --http, and not with --socket.", "Add --http, or leave them out.")
    if (http or socket_path) and app.project:
        raise Invalid("--project does not go with --http.", "Each client names its own, in the header Gitmem-Project.")
    if http or socket_path:
        from gitmem.web import server

        _collect_garbage_again()
        path = absolute(socket_path) if socket_path else None
        server.serve(
            app.places, host or "127.0.0.1", _PORT if port is None else port, path, lambda *told: _announce(app, *told)
        )
        return
    from gitmem.mcp import stdio
    from gitmem.rules.access import Caller

    _collect_garbage_again()
    # Under a forced command, sshd passes on what the other end asked to run. Only a project is taken from it.
    if asked := re.search(r"--project[= ](\S+)", os.environ.get("SSH_ORIGINAL_COMMAND", "")):
        app.project = app.project or asked[1]
    caller = app.placed(Caller.named(app.acting_as or os.environ.get(CLIENT_VARIABLE), pinned=True))
    if caller.client and conversations.TRIAL_VARIABLE not in os.environ:
        conversations.note_run(app.places, caller.client, "server")
    if os.isatty(0):
        output.note("Serving MCP on standard input, for an agent. For the web page, press Ctrl-C and add --http.")
    stdio.serve(app.places, caller)


def _collect_garbage_again() -> None:
    gc.freeze()
    gc.enable()


def _announce(app: App, address: str, link: str | None) -> None:
    output.say(f"Serving {app.places.root} on {address}", error=True)
    # Never into a log, or an agent's shell.
    if link and os.isatty(2) and app.caller.client == OWNER:
        output.say(f"Sign in, once, within 15 minutes: {link}", error=True)
