"""The git hooks' side of gitmem. git runs them in the repository's own folder."""

import sys
from pathlib import Path

import click

from gitmem.cli.framework import App, Group, pass_app
from gitmem.rules.store_places import LOCAL_FOLDER, Places, remembered_places


@click.group(cls=Group)
def hook() -> None:
    """Guard a self-hosted remote with gitmem's git hook."""


@hook.command()
@click.argument("repository", type=click.Path(exists=True, file_okay=False, path_type=Path))
@pass_app
def install(app: App, repository: Path) -> None:
    """Install the pre-receive hook in a bare repository on this machine."""
    from gitmem.operations.plain_git import install_hook

    installed = app.run(install_hook, repository)
    app.show({"hook": str(installed)}, f"Installed {installed}")


@hook.command("pre-receive", hidden=True)
@pass_app
def pre_receive(app: App) -> None:
    from gitmem.operations.plain_git import check_push

    here = Path.cwd()
    # A remote has no memory, and whichever one its user has is none of its business.
    app.places = remembered_places(here.parent) if Path(LOCAL_FOLDER).is_dir() else Places(here, here, here)
    app.run(check_push, here, sys.stdin)


@hook.command("post-receive", hidden=True)
@pass_app
def post_receive(app: App) -> None:
    from gitmem.operations.plain_git import follow_push

    app.places = remembered_places(Path.cwd().parent)
    app.run(follow_push, sys.stdin)
