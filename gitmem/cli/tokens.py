"""Tokens for the HTTP server."""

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
    from gitmem.admin.tokens import DEFAULT_LIFE, Tokens
    from gitmem.base.times import parse_deadline, utc_now
    from gitmem.rules.access import Caller, Rights

    app.require_owner("make a token")
    config, now, when = app.memory.config(), utc_now(), expires or DEFAULT_LIFE
    name = Rights(Caller.named(client, pinned=True), config).identity()
    end = None if when.strip().lower() == "never" else parse_deadline(when, now, config.zone)
    app.memory.ensure_store(create=True)
    tokens = Tokens(app.places.store)
    made, secret = tokens.create(
        name, [each.strip().lower() for listed in scopes for each in listed.split(",")], now, end
    )
    app.show(tokens.describe(made) | {"token": secret}, secret)
    until = f"until {end:%Y-%m-%d}" if end else "with no expiry"
    output.note(f"Token {made.id} for {name}, with {', '.join(made.scopes)}, {until}. It is not shown again.")
    if name == "owner" and "review" not in made.scopes:
        output.note("To decide proposals on the web page, make one with --scope read,write,propose,review,private.")


@token.command("list")
@pass_app
def list_tokens(app: App) -> None:
    """List the tokens, and when each was last used."""
    from gitmem.admin.tokens import Tokens

    app.require_owner("list the tokens")
    tokens = Tokens(app.places.store)
    listed = list(map(tokens.describe, tokens.all()))
    rows = (
        (
            each["id"],
            each["client"],
            *(output.when(each[key] or "never") for key in ("expires", "lastUsed")),
            ",".join(each["scopes"]),
        )
        for each in listed
    )
    app.show({"tokens": listed}, lambda: output.table(["Id", "Client", "Expires", "Last used", "Scopes"], rows))


@token.command()
@click.argument("token_id", metavar="ID")
@pass_app
def revoke(app: App, token_id: str) -> None:
    """End a token at once, and any sign-in that was made with it."""
    from gitmem.admin.tokens import Tokens

    app.require_owner("revoke a token")
    app.memory.ensure_store(create=False)
    revoked = Tokens(app.places.store).revoke(token_id)
    app.show({"id": revoked.id, "revoked": True}, f"Revoked {revoked.id}, of {revoked.client}.")
