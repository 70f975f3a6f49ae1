"""Backup, other machines, and purging."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from gitmem.base.errors import Invalid
from gitmem.base.text import counted
from gitmem.cli import output
from gitmem.cli.embeddings import offer_model
from gitmem.cli.framework import App, command, read_text
from gitmem.cli.history import confirmed
from gitmem.cli.output import Styled, say
from gitmem.rules.store_places import absolute

_NEXT_STEP = {
    "empty": "It is empty. Servers now sync by themselves; to start now, run `gitmem sync`.",
    "related": "It holds this store. Servers now sync by themselves.",
    "unrelated": "It holds another gitmem store, so sync will refuse it. To merge the two, run `gitmem sync --join`.",
    "purged there": "It was purged since this copy was made. Run `gitmem sync --follow`.",
    "purged on both": "Both it and this copy were purged. Run `gitmem sync --follow`, then `gitmem purge --push`.",
    "purged here": "It has the history from before the purge. To replace that, run `gitmem purge --push`.",
}
_PRIVATE_NOTES = {
    True: "Private notes go there too, and whoever can read the remote can read them. To keep them on this machine, "
    "run: gitmem config pushPrivate false",
    False: "Private notes stay on this machine, since pushPrivate is off.",
}
_ONE_PERSON = (
    "A store is one person's, so give nobody else this remote. Whoever clones it is its owner: they read all that it "
    "has, and their agents take your agents' notes for their own."
)


def _at_terminal() -> bool:
    return os.isatty(0) and os.isatty(2)


@command()
@click.argument("url", required=False)
@click.option("--remove", is_flag=True, help="Stop syncing.")
def remote(app: App, url: str | None, remove: bool) -> None:
    """Show the remote, or set it and check that it answers. Use a private repository."""
    from gitmem.operations.backup import remote_url, set_remote

    if url and remove:
        raise Invalid("--remove takes no URL.", "Give a URL to set the remote, or --remove to have none.")
    holds = app.run(set_remote, url or None, interactive=_at_terminal()) if url or remove else None
    shown = app.run(remote_url)
    reach = [_PRIVATE_NOTES[app.memory.config().push_private], _ONE_PERSON] if shown else []
    app.show({"remote": shown, "holds": shown and holds, "warnings": reach}, shown or "No remote is set.")
    if holds and shown:
        output.note(_NEXT_STEP[holds])
    output.warnings(reach)


@command("sync")
@click.option("--join", is_flag=True, help="Merge with a store that shares no history with this one.")
@click.option("--follow", is_flag=True, help="Move to the remote's purged history, keeping unsent work.")
def sync_now(app: App, join: bool, follow: bool) -> None:
    """Fetch from the remote, merge, and push."""
    from gitmem.operations import backup

    synced = app.run(backup.sync_now, join=join, follow=follow, interactive=_at_terminal())
    warnings = synced.warnings
    moved = f"received {counted(len(synced.received), 'branch', 'branches')}, sent {len(synced.sent)}"
    told = f"In step with {synced.remote}: {moved}." if synced.in_step else f"Followed {synced.remote}."
    app.show({"remote": synced.remote, "received": synced.received, "sent": synced.sent, "warnings": warnings}, told)
    output.warnings(warnings)


@command()
@click.argument("url")
@click.argument("folder", required=False, type=click.Path())
def clone(app: App, url: str, folder: str | None) -> None:
    """Set this machine up from a remote."""
    app.choose_root(folder)
    _copy_store(app, "Cloned", url)
    output.note(
        "A store is one person's. If this one is someone else's, delete the copy: it has their private notes, and "
        "your agents would take their agents' notes for their own."
    )
    offer_model(app)


@command()
@click.argument("file", type=click.Path(dir_okay=False))
def backup(app: App, file: str) -> None:
    """Write one verified archive of all branches and the config."""
    from gitmem.operations.backup import write_backup

    result = app.run(write_backup, absolute(file))
    app.show(result, f"{result['sha256']}  {result['file']}")
    output.note(f"Wrote and verified {counted(result['branches'], 'branch', 'branches')}, {result['bytes']:,} bytes.")


@command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
def restore(app: App, file: str) -> None:
    """Bring an archive back, where there is no store."""
    _copy_store(app, "Restored", absolute(file))


def _copy_store(app: App, verb: str, source: Path | str) -> None:
    from gitmem.operations.backup import copy_store

    branches, warnings = app.run(copy_store, source, interactive=_at_terminal())
    root = str(app.places.root)
    app.show({"root": root, "branches": branches}, f"{verb} {counted(branches, 'branch', 'branches')} into {root}")
    if advice := app.not_the_default():
        output.note(advice)
    output.warnings(warnings)


@command()
@click.option("--entry", metavar="ID", help="Purge this entry and its attachments, not a text.")
@click.option("--secret", "secrets", metavar="FINGERPRINT", multiple=True, help="Purge one that `doctor` names.")
@click.option("--yes", "-y", is_flag=True, help="Rewrite this store without asking. It does not imply --push.")
@click.option("--push", is_flag=True, help="Replace the remote's history with the purged one.")
def purge(app: App, entry: str | None, secrets: tuple[str, ...], yes: bool, push: bool) -> None:
    """Remove a secret from all of history. The text is read from standard input."""
    from gitmem.operations import purging

    if entry and secrets:
        raise Invalid("--entry and --secret do not go together.", "Nothing was changed. Purge one, and then the other.")
    text = None if entry or secrets or (push and os.isatty(0)) else _text_to_purge()
    if not (entry or secrets or text or push):
        raise Invalid("No text was given.", "Pipe it in, or name an entry with --entry.")
    result: dict[str, Any] = {"purged": False, "pushed": False}
    if entry or secrets or text:
        scrubber = (
            app.run(purging.scrubber_for_finding, secrets) if secrets else app.run(purging.scrubber_for, text, entry)
        )
        seen = app.run(purging.preview, scrubber)
        result, found = result | seen, any(seen.values())
        _show_preview(seen, found)
        if found and confirmed(app, "Rewrite history?", yes):
            result |= {"purged": True} | app.run(purging.purge, scrubber)
            _show_purged(app, result, push)
        push = push and (result["purged"] or not found)
    if push:
        result |= app.run(purging.replace_remote, interactive=_at_terminal()) | {"pushed": True}
        _show_pushed(result)
    if app.json:
        output.json(result)
    if "files" in result and not (found or push):
        sys.exit(1)


def _text_to_purge() -> str | None:
    if os.isatty(0):
        return str(click.prompt("The text to purge (it is not shown)", hide_input=True, err=True))
    return read_text("-", None, None)


def _show_preview(found: dict[str, Any], anywhere: bool) -> None:
    if not anywhere:
        output.problem("It is nowhere in the store or its files.", "Check the spelling: it must match exactly.")
        return
    warning = Styled("Change the secret first. ", "bold yellow")
    say(warning, "Agents, clones and backups may have it already.", error=True)
    versions = counted(found["versions"], "version of a file", "versions of files")
    messages = counted(found["messages"], "commit message")
    say(f"It is in {versions}, and in {messages}.", error=True)
    for place in [*found["files"], *(f"on disk: {name}" for name in found["onDisk"])]:
        say(f"    {place}", error=True)


def _show_purged(app: App, result: dict[str, Any], pushing: bool) -> None:
    say("Purged. Old archives and clones still hold it.", error=True)
    output.warnings(f"{path} holds it too, and is not gitmem's to change." for path in result["stillIn"])
    output.warnings(f"{path} is over 64 MiB, and was not searched." for path in result["notSearched"])
    if (app.places.root / ".git").exists():
        output.warnings(["Your own repository in the workspace may have it in its history."])
    if not pushing:
        output.note("If there is a remote, it is unchanged, and sync stops until you run: gitmem purge --push")


def _show_pushed(result: dict[str, Any]) -> None:
    if not result["replaced"]:
        say(f"There was no purge to push: {result['remote']} has this machine's history already.", error=True)
        return
    say(f"{result['remote']} has the purged history. On each other machine, run: gitmem sync --follow", error=True)
    if not result["pruned"]:
        keeps = "The remote keeps the old objects until `git gc --prune=now` runs there."
        output.warnings([f"{keeps} On a hosting site, delete the repository and make it again."])
    output.warnings(
        f"The remote's {name} is not gitmem's, and keeps the old history until you delete it."
        for name in result["otherRefs"]
    )
