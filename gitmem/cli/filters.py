"""Saved filters."""

import click

from gitmem.cli import output
from gitmem.cli.framework import App, Group, pass_app


@click.group("filter", cls=Group)
def filters() -> None:
    """Save filters by name, to use as in: gitmem search --filter @name"""


@filters.command()
@click.argument("name")
@click.argument("expression")
@pass_app
def save(app: App, name: str, expression: str) -> None:
    """Save a CEL expression under a name."""
    name = name.removeprefix("@")
    app.show(app.call("memory_append", content=expression, metadata={"filterName": name}), f"Saved @{name}")


@filters.command("list")
@pass_app
def list_all(app: App) -> None:
    """List the filters that you can use."""
    from gitmem.operations.notes.saved_filters import list_filters

    saved = list(app.run(list_filters).values())
    rows = ((f"@{each['name']}", each["client"], each["filter"]) for each in saved)
    app.show({"filters": saved}, lambda: output.table(["Name", "By", "Filter"], rows))


@filters.command()
@click.argument("name")
@pass_app
def remove(app: App, name: str) -> None:
    """Delete a filter of your own."""
    from gitmem.operations.notes.saved_filters import remove_filter

    name = name.removeprefix("@").lower()
    app.show(app.run(remove_filter, name), f"Removed @{name}")
