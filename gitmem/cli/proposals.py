"""Proposing, and deciding proposals."""

import sys
from collections.abc import Callable
from typing import Any

import click

from gitmem.base.errors import GitmemError, Invalid
from gitmem.base.phrases import and_retired
from gitmem.cli import output
from gitmem.cli.framework import App, command, read_text
from gitmem.cli.notes import MODES, cursor_option, edit_options, mode_options
from gitmem.cli.proposal_view import show_diff, show_proposal


def _open_ids(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    try:
        listed = context.ensure_object(App).call("memory_proposals")["proposals"]
    except GitmemError:
        return []
    return [each["id"] for each in listed if each["id"].startswith(typed)]


def _deciding(function: Callable[..., Any]) -> Callable[..., Any]:
    function = click.option("--comment", "--reason", "-m", help="Your reason. The proposer sees it.")(function)
    return click.argument("ids", metavar="ID...", nargs=-1, required=True, shell_complete=_open_ids)(function)


def whole_proposal(app: App, proposal_id: str) -> dict[str, Any]:
    """A person's screen has no size limit."""
    from gitmem.operations.proposals import memory_proposals

    return dict(app.run(memory_proposals.whole_proposal, proposal_id))


@command()
@edit_options
@click.option("--rationale", "-m", required=True, help="Why this is true and lasting.")
@click.option("--source", "sources", multiple=True, metavar="ID", help="A note that supports it. Repeatable.")
def propose(
    app: App, text: str | None, content: str | None, file: str | None, sources: tuple[str, ...], **arguments: Any
) -> None:
    """Propose a change to MEMORY.md, to `project` (this project's page), or to a page in wiki/syntheses/."""
    text = read_text(text, content, file, needed=arguments["mode"] != "delete")
    result = app.call("memory_propose_update", content=text, sources=list(sources), **arguments)
    app.show(result, f"Proposal {result['id']} is open.\n")
    if not app.json:
        show_diff(result["diff"])
    output.warnings(result["warnings"])


@command()
@click.argument("proposal_id", metavar="[ID]", required=False, shell_complete=_open_ids)
@click.option("--status", type=click.Choice(["open", "accepted", "rejected", "withdrawn"]), help="Default: open.")
@click.option("--client", help="Only this proposer's.")
@cursor_option
def proposals(app: App, proposal_id: str | None, **arguments: Any) -> None:
    """List proposals, or show one with its diff. --project keeps to one project's."""
    arguments["project"] = None if proposal_id else app.project
    if proposal_id and (arguments["status"] or arguments["client"]):
        raise Invalid(
            "--status or --client chooses what is listed, and ID names one proposal.", "Give one or the other."
        )
    if app.json:
        output.json(app.call("memory_proposals", id=proposal_id, **arguments))
    elif proposal_id:
        show_proposal(whole_proposal(app, proposal_id))
    elif listed := [each for page in app.pages("memory_proposals", **arguments) for each in page["proposals"]]:
        output.table(
            ["Id", "From", "Target", "State", "Rationale", "Text"],
            (
                (each["id"], each["client"], each["target"], _state(each), each["rationale"], _summary(each))
                for each in listed
            ),
            prose=2,
        )
    else:
        output.note(f"No {arguments['status'] or 'open'} proposals.")


def _summary(proposal: dict[str, Any]) -> str:
    heading, removes = proposal.get("heading"), proposal.get("removes")
    parts = heading and f"[{heading}]", proposal["text"], removes and f"(in place of: {removes})"
    reason = proposal.get("reason") and f"Reason: {proposal['reason']}"
    return " ".join(filter(None, [*parts, reason]))


def _state(proposal: dict[str, Any]) -> str:
    if proposal["status"] == "open":
        return "open" if proposal["mergeable"] else "conflict"
    return ", ".join([proposal["status"], *(mark for mark in ("reworded", "undone") if proposal[mark])])


def decide(app: App, action: str, proposal_id: str, *, seen: str | None = None, **arguments: Any) -> bool:
    """`seen` is a diff that the person has just read, and need not be shown again."""
    try:
        result = app.call("memory_review", id=proposal_id, action=action, **arguments)
    except GitmemError as error:
        app.report(error)
        return False
    done = "Commented on" if action == "comment" else result["status"].capitalize()
    app.show(result, f"{done} {result['id']} ({result['commit'][:7]}){and_retired(result)}")
    if not app.json and result.get("diff", seen) != seen:
        show_diff(result["diff"])
    output.warnings(result.get("warnings", ()))
    return True


def _decide_each(app: App, action: str, ids: tuple[str, ...], **arguments: Any) -> None:
    """One failure does not stop the rest."""
    outcomes = [decide(app, action, proposal_id, **arguments) for proposal_id in ids]
    if not all(outcomes):
        sys.exit(1)


@command()
@_deciding
@click.option("--content", metavar="TEXT", help="Your own wording; - reads standard input.")
@click.option("--file", "-f", type=click.Path(dir_okay=False), help="Read your wording from a file.")
@click.option("--mode", type=click.Choice(MODES), help="Store your own edit of today's file, as `update` would.")
@click.option(
    "--target", metavar="PATH", help="Store it in this file instead: MEMORY.md, or `project` for its project's."
)
@mode_options
def accept(app: App, ids: tuple[str, ...], comment: str | None, file: str | None, **wording: str | None) -> None:
    """Merge proposals into trusted memory, and show what was stored.

    With no --mode, your wording stands for the text that the proposal adds, or for its replacement.
    """
    wording["content"] = read_text(wording["content"], None, file, needed=False)
    if app.project and (wording["target"] or "").lower() != "project":
        raise Invalid("--project names the page that `--target project` means.", "Add that, or leave --project out.")
    wording["target"] = app.page(wording["target"])
    if len(ids) > 1 and any(value is not None for name, value in wording.items() if name != "target"):
        raise Invalid("One wording cannot stand for several proposals.", "Accept them one at a time.")
    _decide_each(app, "accept", ids, comment=comment, **wording)


@command()
@_deciding
@click.option("--untrue", is_flag=True, help="It is false: also retire the proposer's notes that it rests on.")
def reject(app: App, ids: tuple[str, ...], comment: str | None, untrue: bool) -> None:
    """Turn proposals down."""
    _decide_each(app, "reject", ids, comment=comment, untrue=untrue)


@command()
@_deciding
def withdraw(app: App, ids: tuple[str, ...], comment: str | None) -> None:
    """Take back proposals of your own."""
    _decide_each(app, "withdraw", ids, comment=comment)


@command()
@click.argument("proposal_id", metavar="ID")
def reopen(app: App, proposal_id: str) -> None:
    """Put a rejected or withdrawn proposal back in the queue, under a new id."""
    from gitmem.operations.proposals.reopening import reopen_proposal

    opened = app.run(reopen_proposal, proposal_id)
    app.show({"id": opened, "status": "open"}, f"Proposal {opened} is open.")


@command("comment")
@click.argument("proposal_id", metavar="ID", shell_complete=_open_ids)
@click.argument("text", required=False)
@click.option("--comment", "-m", help="The same as TEXT.")
def comment_on(app: App, proposal_id: str, text: str | None, comment: str | None) -> None:
    """Comment on an open proposal."""
    _decide_each(app, "comment", (proposal_id,), comment=read_text(text, comment, None))
