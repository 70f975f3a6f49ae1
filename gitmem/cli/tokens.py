"""Tokens for the HTTP server."""

from typing import Any

import click

from gitmem.cli import output
from gitmem.cli.framework import App, Group, pass_app


@click.group(cls=Group)
def token() -> None:
    """Make, list and revoke tokens for `serve --http`."""


@token.command()
@click.argument("client")
@click.option(
    "--scope",
    "scopes",
    multiple=True,
    help="read, write, propose, review or private. Repeatable. Default: the first three.",
)
@click.option("--expires", metavar="WHEN", help="A span such as 30d, a date, or `never`. Default: 90d.")
@pass_app
def create(app: App, client: str, scopes: tuple[str, ...], expires: str | None) -> None:
    """Make a token that pins CLIENT. It is shown only now."""
    from gitmem.admin.tokens import create_token

    made = app.run(
        create_token, client, [each.strip().lower() for listed in scopes for each in listed.split(",")], expires
    )
    app.show(made, made["token"])
    until = f"until {made['expires'][:10]}" if made["expires"] else "with no expiry"
    output.note(
        f"Token {made['id']} for {made['client']}, with {', '.join(made['scopes'])}, {until}. It is not shown again."
    )
    if made["client"] == "owner" and "review" not in made["scopes"]:
        output.note("To decide proposals on the web page, make one with --scope read,write,propose,review,private.")


@token.command("list")
@pass_app
def list_all(app: App) -> None:
    """List the tokens, and when each was last used."""
    from gitmem.admin.tokens import list_tokens

    listed = app.run(list_tokens)

    def row(each: dict[str, Any]) -> list[str]:
        times = (output.when(each[key] or "never") for key in ("expires", "lastUsed"))
        return [each["id"], each["client"], *times, ",".join(each["scopes"])]

    rows = map(row, listed)
    app.show({"tokens": listed}, lambda: output.table(["Id", "Client", "Expires", "Last used", "Scopes"], rows))


@token.command()
@click.argument("token_id", metavar="ID")
@pass_app
def revoke(app: App, token_id: str) -> None:
    """End a token at once, and any sign-in that was made with it."""
    from gitmem.admin.tokens import revoke_token

    revoked = app.run(revoke_token, token_id)
    app.show({"id": revoked.id, "revoked": True}, f"Revoked {revoked.id}, of {revoked.client}.")
