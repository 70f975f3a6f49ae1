"""Starting out, and serving."""

import gc
import os
from typing import TYPE_CHECKING

import click

from gitmem.cli import output
from gitmem.cli.framework import App, command
from gitmem.places import CLIENT_VARIABLE, is_store, save_root
from gitmem.text import counted

if TYPE_CHECKING:
    from gitmem.memory import Session


@command()
@click.argument("folder", required=False, type=click.Path())
def init(app: App, folder: str | None) -> None:
    """Create the store, and adopt the Markdown that is already there.

    The folder becomes the default root for later commands. Running it again is harmless.
    """
    app.root = folder or app.root
    created = not is_store(app.places.store)

    def adopt(session: "Session") -> tuple[int, list[str]]:
        session.look_at_disk(force=True)
        return len(session.workspace.state.signatures()), [warning for _, warning in session.workspace.warnings()]

    files, warnings = app.on_whole_store(adopt, create=True)
    save_root(os.environ, app.places.root)
    root, store = str(app.places.root), str(app.places.store)
    app.show(
        {"root": root, "store": store, "created": created, "files": files, "warnings": warnings},
        f"{'Created' if created else 'Found'} the memory in {root}, with {counted(files, 'file')} on disk.\n"
        "Next: gitmem connect claude (or codex, openclaw), or gitmem add 'A first note'.",
    )
    output.warnings(warnings)


@command()
@click.option("--keep", is_flag=True, help="Leave the temporary folder there, to look around in.")
def demo(app: App, keep: bool) -> None:
    """Watch three agents share a memory, in a temporary folder."""
    from gitmem.cli.demo_story import run_demo

    run_demo(app, keep=keep)


@command()
def serve(app: App) -> None:
    """Run the MCP server on stdio. `mcp-memory` does the same."""
    from gitmem.access import Caller
    from gitmem.mcp import stdio

    caller = Caller.named(app.acting_as or os.environ.get(CLIENT_VARIABLE), pinned=True)
    gc.freeze()
    gc.enable()
    stdio.serve(app.memory, caller)
