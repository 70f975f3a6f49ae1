"""History, provenance and undo."""

import os
import shlex
import sys
from itertools import islice
from typing import Any

import click

from gitmem.base.errors import Invalid
from gitmem.base.text import counted
from gitmem.cli import output
from gitmem.cli.framework import App, command
from gitmem.cli.marks import outdated_warnings
from gitmem.cli.notes import cursor_option
from gitmem.cli.output import Styled, indented, say
from gitmem.cli.proposal_view import show_diff, show_sources

_WRITTEN = {
    "edit": "It was a direct edit of the file, with no review.",
    "write": "{client} wrote it directly, with no proposal.",
    "git": "It was a direct edit, committed with git by {client}.",
}


@command()
@click.argument("path", required=False)
@click.option("--client", help="Only this client's commits.")
@click.option("--since", metavar="WHEN", help="A date, a time, a weekday, or an age such as 3d.")
@click.option("--patch", "-p", is_flag=True, help="Show the lines that changed, too.")
@click.option("--line", type=int, help="The same as `gitmem why PATH:LINE`.")
@click.option("--limit", "-n", type=click.IntRange(1, 10**9), help="Default: 30, or with --since all.")
@cursor_option
def history(app: App, limit: int | None, patch: bool, **arguments: Any) -> None:
    """Show who changed what, in a file, a folder, an entry or all of it. --project keeps to one project."""
    pages = app.pages("memory_history", project=None if arguments["line"] else app.project, **arguments)
    everything = (commit for page in pages for commit in page["commits"])
    commits = islice(everything, limit or (None if arguments["since"] else 30))
    if app.json:
        output.json(next(pages))
    elif arguments["line"]:
        _show_origin(next(pages)["origin"])
    elif patch:
        for commit in commits:
            _show_change(commit)
    else:
        rows = ((each["commit"][:10], output.when(each["time"]), each["client"], each["subject"]) for each in commits)
        output.table(["Commit", "Time", "By", "Change"], rows)
    if not (app.json or arguments["line"] or limit) and next(everything, None):
        output.note("There are older changes. Give --limit or --since to see them.")


def _show_change(commit: dict[str, Any]) -> None:
    say(
        Styled(commit["commit"][:10], "yellow"),
        f"  {output.when(commit['time'])}  {commit['client']}  {commit['subject']}",
    )
    for sign, colour, lines in (("-", "red", commit["removed"]), ("+", "green", commit["added"])):
        for line in lines:
            say(Styled(f"    {sign} {line}", colour))
    say(Styled(f"    … gitmem git show {commit['commit'][:10]}\n" if commit.get("truncated") else "", "dim"))


@command()
@click.argument("place", metavar="PATH:LINE")
def why(app: App, place: str) -> None:
    """Say who put a line there, who let it in, and on what grounds."""
    path, _, line = place.rpartition(":")
    if not path or not line.isdecimal():
        raise Invalid("That is not a path and a line.", "Write it as in MEMORY.md:12.")
    result = app.call("memory_history", path=path, line=int(line))
    app.show(result, lambda: _show_origin(result["origin"]))


def _show_origin(origin: dict[str, Any]) -> None:
    say(indented(origin["text"]), "\n")
    if origin["kind"] == "proposal":
        reworded = ", in the acceptor's own words" if origin.get("reworded") else ""
        proposer, acceptor = (Styled(origin[who], "bold") for who in ("proposedBy", "acceptedBy"))
        say("Proposed by ", proposer, f" as {origin['proposal']}", _quoted(origin["rationale"]))
        show_sources(origin.get("sourceNotes", []))
        say("Accepted by ", acceptor, reworded, _quoted(origin.get("comment")))
    else:
        say(_WRITTEN[origin["kind"]].format(client=origin["client"].removeprefix("git:")))
        show_sources(origin.get("sourceNotes", []))
    for warning in outdated_warnings([origin["outdated"]] if "outdated" in origin else []):
        say(Styled(warning, "yellow"))
    say(Styled(f"\n{output.when(origin['time'])}, in the commit {origin['commit'][:10]}.", "dim"))
    if undo := origin.get("undo"):
        say("To undo this line: ", _as_command(undo["tool"], dict(undo["arguments"])))
        if undo["tool"] != "memory_revert" and origin["kind"] == "proposal":
            say(f"To undo the whole proposal: gitmem revert {origin['commit'][:10]}")


def _quoted(reason: str | None) -> str:
    return f":\n{indented(reason)}" if reason else ""


def _as_command(tool: str, arguments: dict[str, str]) -> str:
    words = ["revert", arguments.pop("commit")] if tool == "memory_revert" else ["update", arguments.pop("target")]
    options = (word for name, value in arguments.items() for word in (f"--{name}", value))
    return shlex.join(["gitmem", *words, *options])


@command()
@click.argument("commit", required=False)
@click.option("--client", help="Undo this client's notes, pages and accepted proposals, and reject its open ones.")
@click.option("--since", metavar="WHEN", help="With --client: a date, a time, or an age such as 2h.")
@click.option("--yes", "-y", is_flag=True, help="Do it without asking.")
@click.option("--dry-run", is_flag=True, help="Only show what would be undone.")
def revert(app: App, commit: str | None, client: str | None, since: str | None, yes: bool, dry_run: bool) -> None:
    """Undo a commit, or all that a client did, keeping later changes.

    At a terminal it shows what would change, and asks first.
    """
    if yes and dry_run:
        raise Invalid("--yes and --dry-run contradict each other.", "Give only one.")
    if commit and not (client or since):
        _revert_commit(app, commit, yes=yes, dry_run=dry_run)
    elif client and since and not commit:
        _revert_client(app, client, since, yes=yes, dry_run=dry_run)
    else:
        raise Invalid("Give a COMMIT, or both --client and --since.", "`gitmem history` lists the commits.")


def confirmed(app: App, question: str, yes: bool) -> bool:
    can_ask = os.isatty(0) and not app.json
    if yes or (can_ask and click.confirm(question, err=True)):
        return True
    output.note("Nothing was changed." if can_ask else "Nothing was changed. Add --yes to go ahead.")
    return False


def _revert_commit(app: App, commit: str, *, yes: bool, dry_run: bool) -> None:
    seen = None
    if dry_run or (os.isatty(0) and not (yes or app.json)):
        seen = app.call("memory_revert", commit=commit, dryRun=True)
        app.show(seen, lambda: show_diff(seen["diff"]))
        output.warnings(seen.get("warnings", ()))
        if dry_run or not confirmed(app, f"Make this change to {counted(len(seen['paths']), 'file')}?", yes):
            return
    result = app.call("memory_revert", commit=commit)
    app.show(result, f"Reverted in {', '.join(result['paths'])} ({result['commit'][:7]})")
    if not app.json and not (seen and seen["diff"] == result["diff"]):
        show_diff(result["diff"])
    output.warnings(result.get("warnings", ()))


def _revert_client(app: App, client: str, since: str, *, yes: bool, dry_run: bool) -> None:
    from gitmem.operations.history.bulk_undo import plan_undo, undo_steps

    steps = app.run(plan_undo, client, since)
    if steps and not app.json:
        rows = ((step["action"], step["id"][:10], output.when(step["time"]), step["summary"]) for step in steps)
        output.table(["Would", "Id", "Time", "What"], rows)
    elif not app.json:
        say(f"There is nothing of {client}'s to undo.")
    applied = bool(steps) and not dry_run and confirmed(app, f"Undo {counted(len(steps), 'change')}?", yes)
    to_take = steps if applied else []
    with output.progress("Undoing", len(to_take)) as advance:
        failed, gone = app.run(undo_steps, client, to_take, advance)
    output.warnings(f"{each['id'][:10]} was not undone: {each['reason']}" for each in failed)
    if app.json:
        output.json({"steps": steps, "applied": applied, "failed": failed, "alreadyGone": gone})
    elif applied:
        undid = f"Undid {len(steps) - len(failed) - len(gone)} of {counted(len(steps), 'change')}"
        say(undid, f"; {len(gone)} had been removed already" if gone else "", ". History keeps them all.")
    sys.exit(bool(failed))
