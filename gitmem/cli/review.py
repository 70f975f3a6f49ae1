"""Walking the queue, one proposal at a time."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from gitmem.base.errors import GitmemError, Invalid
from gitmem.cli import output
from gitmem.cli.framework import App, command
from gitmem.cli.output import Styled, ask, say
from gitmem.cli.proposal_view import show_proposal
from gitmem.cli.proposals import decide, whole_proposal
from gitmem.rules.paths import MEMORY_FILE

if TYPE_CHECKING:
    from gitmem.operations.proposals.rewording import Editable

_KEYS = {
    "a": "accept it",
    "r": "reject it, with a reason",
    "e": "edit the text in $EDITOR, then accept that",
    "m": "accept it into the other of MEMORY.md and its project's page",
    "c": "comment on it",
    "s": "skip it for now",
    "q": "quit",
}
# As in `git add -p`.
_ALIASES = {"y": "a", "n": "s"}


@command()
def review(app: App) -> None:
    """Go through the open proposals: accept, reject, edit, comment or skip."""
    from gitmem.operations.proposals.memory_proposals import ids_to_review

    if app.json:
        raise Invalid("`review` is for a person at a terminal.", "Use `gitmem proposals --json` and `gitmem accept`.")
    ids = app.run(ids_to_review, app.project)
    try:
        for number, proposal_id in enumerate(ids, 1):
            # Read only now, since each acceptance changes what the next would do.
            proposal = whole_proposal(app, proposal_id)
            if proposal["status"] == "open":
                say(Styled(f"\n── {number} of {len(ids)} " + "─" * 40, "dim"))
                show_proposal(proposal)
                _settle(app, proposal)
    except EOFError:
        say()
    left = app.call("memory_status")["openProposals"]
    say(f"{left} still open." if left else "No proposals are waiting. `gitmem tidy` looks for what has gone stale.")


def _settle(app: App, proposal: dict[str, Any]) -> None:
    """Ask until it is decided or skipped."""
    proposal_id, draft = proposal["id"], None
    while True:
        answer = ask("\nAccept, reject, edit, move, comment, skip or quit [a,r,e,m,c,s,q,?]").lower()[:1]
        key = _ALIASES.get(answer, answer)
        if key == "q":
            raise EOFError
        if key == "s" or (key == "a" and decide(app, "accept", proposal_id, seen=proposal["diff"])):
            return
        if key == "r" and decide(app, "reject", proposal_id, comment=ask("Reason, for the proposer:")):
            return
        other = "project" if proposal["target"] == MEMORY_FILE else MEMORY_FILE
        if key == "m" and decide(app, "accept", proposal_id, target=other):
            return
        if key == "c" and (comment := ask("Comment:")):
            decide(app, "comment", proposal_id, comment=comment)
        if key == "e":
            draft, wording = _edit(app, proposal_id, draft, conflicts="conflict" in proposal)
            if wording and decide(app, "accept", proposal_id, seen=None, **wording):
                return
        if key not in _KEYS:
            say("\n".join(f"{letter} - {meaning}" for letter, meaning in _KEYS.items()))


def _edit(
    app: App, proposal_id: str, draft: "Editable | None", *, conflicts: bool
) -> tuple["Editable | None", dict[str, str]]:
    """What the person typed, kept for another try, and the arguments to accept with."""
    from gitmem.operations.proposals.rewording import editable, review_arguments

    try:
        start = app.run(editable, proposal_id)
        # A draft stays an edit of the file that it was made from, or it would undo what has changed since.
        opened = draft or start
        edited = click.edit(opened.text, extension=".md", require_save=False) or ""
        if edited.strip() not in ("", start.text.strip()):
            return replace(opened, text=edited), review_arguments(edited, opened.base, ends_line=opened.ends_line)
        # After a conflict the text is the proposal's side of it, which may be just what the person wants.
        if edited.strip() and conflicts and ask("Store it as it stood in the editor [y,n]").lower()[:1] == "y":
            return opened, review_arguments(edited, opened.base)
        output.note("The text was not changed, so nothing was accepted.")
    except GitmemError as error:
        app.report(error)
    except click.ClickException as error:
        output.problem(error.message, "Set EDITOR to your editor's command.")
    return draft, {}
