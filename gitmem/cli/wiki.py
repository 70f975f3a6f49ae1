"""Wiki pages."""

from typing import Any

import click

from gitmem.cli import output
from gitmem.cli.framework import App, Group, pass_app, read_text, text_argument
from gitmem.cli.marks import outdated_warnings
from gitmem.cli.notes import cursor_option


@click.group(cls=Group)
def wiki() -> None:
    """Read and update wiki pages."""


@wiki.command("get")
@click.argument("slug", default="index")
@cursor_option
@pass_app
def get_page(app: App, /, **arguments: Any) -> None:
    """Print a page, by name or path. Without SLUG, print the digest of all pages."""
    if app.json:
        output.json(app.call("wiki_get", **arguments))
        return
    pages = list(app.pages("wiki_get", **arguments))
    output.say("".join(page["content"] for page in pages).removesuffix("\n"))
    page = pages[0]
    if page["path"] != "index" and not page["curated"]:
        output.note(f"{page['path']} is by {page['client']}, and not reviewed.")
    if page["drafts"]:
        output.note(f"Drafts: {', '.join(page['drafts'])}")
    output.warnings([page["warning"]] if "warning" in page else [])
    output.warnings(outdated_warnings(page.get("outdated", ())))


@wiki.command("update")
@click.argument("slug")
@text_argument
@click.option("--claim", "claims", multiple=True, help="A claim to add or update, as text or JSON. Repeatable.")
@click.option("--title")
@click.option("--heading", help="The heading to add the text under.")
@click.option("--create/--no-create", default=True, help="Whether a missing page is made.")
@click.option("--refresh", is_flag=True, help="Also print the digest.")
@pass_app
def update_page(
    app: App, /, text: str | None, content: str | None, file: str | None, claims: tuple[str, ...], **arguments: Any
) -> None:
    """Add TEXT to a page's notes, and upsert its claims."""
    text = read_text(text, content, file, needed=not (claims or arguments["title"]))
    result = app.call("wiki_update", content=text, claims=list(claims), **arguments)
    app.show(result, f"Updated {result['path']} ({result['commit'][:7]})\n{result.get('digest', '')}".rstrip())
    output.warnings(result.get("warnings", ()))
