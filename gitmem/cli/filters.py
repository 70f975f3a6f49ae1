"""Saved filters."""

import click

from gitmem.base.errors import NotFound
from gitmem.cli import output
from gitmem.cli.framework import App, Group, pass_app


@click.group("filter", cls=Group)
def filters() -> None:
    """Save filters by name, to use as in: gitmem search --filter @name"""


def _saved(app: App) -> list[dict[str, str]]:
    from gitmem.operations.notes.saved_filters import saved_filters

    found = app.memory.call(app.caller, saved_filters).items()
    return [
        {"name": name, "client": each.location.client, "filter": each.text, "id": each.entry.id}
        for name, each in found
        if each.entry
    ]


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
def list_filters(app: App) -> None:
    """List the filters that you can use."""
    saved = _saved(app)
    rows = ((f"@{each['name']}", each["client"], each["filter"]) for each in saved)
    app.show({"filters": saved}, lambda: output.table(["Name", "By", "Filter"], rows))


@filters.command()
@click.argument("name")
@pass_app
def remove(app: App, name: str) -> None:
    """Delete a filter of your own."""
    name, removed = name.removeprefix("@").lower(), []
    while own := [each["id"] for each in _saved(app) if (each["name"], each["client"]) == (name, app.caller.client)]:
        removed.append(app.call("memory_update", target=own[0], mode="delete"))
    if not removed:
        raise NotFound(f"You have no filter @{name}.", "`gitmem filter list` shows them.")
    app.show(removed[-1], f"Removed @{name}")
