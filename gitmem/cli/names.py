"""Listing and renaming projects and tags."""

from typing import Any

import click

from gitmem.base.text import counted
from gitmem.cli import output
from gitmem.cli.framework import App, Group, pass_app

_dry_run = click.option("--dry-run", is_flag=True, help="Only say what would change.")


@click.group(cls=Group, invoke_without_command=True)
@pass_app
def projects(app: App) -> None:
    """List the projects, or rename one."""
    if click.get_current_context().invoked_subcommand:
        return
    from gitmem.operations.notes.project_names import list_projects

    result = app.run(list_projects)
    rows = (
        (each["name"], each["notes"], output.when(each["lastNote"] or ""), each["page"] or "")
        for each in result["projects"]
    )
    app.show(result, lambda: output.table(["Project", "Notes", "Last note", "Trusted page"], rows))
    if not app.json:
        here = f"This folder is in {result['current']}." if result["current"] else "This folder is in no project."
        output.note(f"{here} {counted(result['globalNotes'], 'note is', 'notes are')} global.")


@projects.command("rename")
@click.argument("old")
@click.argument("new")
@_dry_run
@pass_app
def rename_one_project(app: App, old: str, new: str, dry_run: bool) -> None:
    """Give a project's notes and page another name. If NEW is a project too, the two are joined."""
    from gitmem.operations.notes.project_names import rename_project

    result = app.run(rename_project, old, new, dry_run=dry_run)
    what = counted(result["notes"], "note") + (" and the page" if result["pages"] else "")
    joined = ", which has text already" if result["joined"] else ""
    _show_renamed(app, result, f"{what} from {result['old']} to {result['new']}{joined}", "move")


@click.group(cls=Group, invoke_without_command=True)
@pass_app
def tags(app: App) -> None:
    """List the tags, or rename one. --project keeps to one project."""
    if click.get_current_context().invoked_subcommand:
        return
    from gitmem.operations.notes.tag_names import list_tags

    listed = app.run(list_tags, app.project)
    app.show({"tags": listed}, lambda: output.table(["Uses", "Tag"], ((each["count"], each["tag"]) for each in listed)))


@tags.command("rename")
@click.argument("old")
@click.argument("new")
@_dry_run
@pass_app
def rename_one_tag(app: App, old: str, new: str, dry_run: bool) -> None:
    """Rename a tag and those below it, in metadata and in text. If NEW is in use, the two are merged."""
    from gitmem.operations.notes.tag_names import rename_tag

    result = app.run(rename_tag, old, new, app.project, dry_run=dry_run)
    _show_renamed(app, result, f"#{result['old']} to #{result['new']} in {counted(result['notes'], 'note')}", "rename")
    if left := result["left"]:
        where = f"{counted(len(left), 'file')}, such as {left[0]}"
        output.warnings([f"It stays in {where}: that text is no note, or is not yours to change."])


def _show_renamed(app: App, result: dict[str, Any], what: str, verb: str) -> None:
    app.show(result, f"Would {verb} {what}." if result["dryRun"] else f"{verb.capitalize()}d {what}.")
    if result["commits"] and not app.json:
        output.note(f"To undo it, run `gitmem revert` on each of: {' '.join(each[:10] for each in result['commits'])}")
