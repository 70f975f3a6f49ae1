"""The git hooks' side of gitmem. git runs them in the repository's own folder."""

import os
import sys
from pathlib import Path

import click

from gitmem.cli.framework import App, Group, pass_app
from gitmem.rules.store_places import LOCAL_FOLDER, remembered_places


@click.group(cls=Group)
def hook() -> None:
    """Guard a self-hosted remote with gitmem's git hook."""


@hook.command()
@click.argument("repository", type=click.Path(exists=True, file_okay=False, path_type=Path))
@pass_app
def install(app: App, repository: Path) -> None:
    """Install the pre-receive hook in a bare repository on this machine."""
    from gitmem.sync.push_hooks import guard_remote

    installed = guard_remote(repository)
    app.show({"hook": str(installed)}, f"Installed {installed}")


@hook.command("pre-receive", hidden=True)
@pass_app
def pre_receive(app: App) -> None:
    from gitmem.rules.config import parse_config
    from gitmem.store.refs import Refs
    from gitmem.store.repository import Repository
    from gitmem.sync.push_hooks import Push, parse_updates

    here = Path.cwd()
    repository = Repository(here, quarantine=os.environ.get("GIT_QUARANTINE_PATH"))
    is_store = (here / LOCAL_FOLDER).is_dir()
    if is_store:
        app.places = remembered_places(here.parent)
    config = app.memory.config() if is_store else parse_config(b"{}", "")
    Push(repository, Refs(here, here / LOCAL_FOLDER), config, parse_updates(sys.stdin), is_store=is_store).check()


@hook.command("post-receive", hidden=True)
@pass_app
def post_receive(app: App) -> None:
    from gitmem.sync.push_hooks import after_push, parse_updates

    app.places = remembered_places(Path.cwd().parent)
    updates = parse_updates(sys.stdin)
    app.on_whole_store(lambda session: after_push(session, updates))
