"""Walking through what needs tidying, one item at a time."""

from collections.abc import Iterator
from typing import Any

import click

from gitmem.base.errors import GitmemError, Invalid
from gitmem.base.phrases import call_in_words
from gitmem.base.text import counted
from gitmem.cli import output
from gitmem.cli.framework import App, command
from gitmem.cli.marks import show_texts
from gitmem.cli.notes import cursor_option
from gitmem.cli.output import Styled, ask, indented, say

_KEYS = {"y": "do that", "d": "dismiss it for good, and leave things as they are", "s": "skip it for now", "q": "quit"}


@command()
@click.option("--kind", type=click.Choice(["outdated", "oversize", "similar", "promote"]), help="Only such items.")
@click.option("--dismiss", multiple=True, metavar="ID", help="Settle that item for good, and ask nothing. Repeatable.")
@cursor_option
def tidy(app: App, kind: str | None, dismiss: tuple[str, ...], cursor: str | None) -> None:
    """Go through outdated trusted lines, notes that may be one fact, and notes that are worth trusting."""
    app.memory.ensure_store(create=False)
    wanted = {"kind": kind, "project": app.project}
    if app.json or dismiss:
        result = app.call("memory_tidy", dismiss=list(dismiss) or None, cursor=cursor, **wanted)
        app.show(result, f"Dismissed {counted(len(dismiss), 'item')}.")
        return
    if cursor:
        raise Invalid("--cursor goes with --json.", "Leave it out to go through all the items.")
    seen: set[str] = set()
    try:
        # An answer may settle other items too, or change what their calls would do, so the list is read anew.
        while _walk(app, (item for page in app.pages("memory_tidy", **wanted) for item in page["items"]), seen):
            pass
    except EOFError:
        say()
        return
    say("\nThat was all." if seen else "There is nothing to tidy.")


def _walk(app: App, items: Iterator[dict[str, Any]], seen: set[str]) -> bool:
    """Go on until a call has been made. Returns whether one was."""
    for item in (each for each in items if each["id"] not in seen):
        seen.add(item["id"])
        say(Styled(f"\n── {item['id']} " + "─" * 36, "dim"))
        say(item["why"])
        show_texts(item["texts"])
        if _settle(app, item):
            return True
    return False


def _settle(app: App, item: dict[str, Any]) -> bool:
    call = item.get("call")
    keys = {key: meaning for key, meaning in _KEYS.items() if call or key != "y"}
    order, text = call_in_words(call) if call else ("", "")
    question = "\n".join([f"{order}?", *([indented(text)] if text else []), "Yes, d"]) if call else "D"
    while (key := ask(f"\n{question}ismiss, skip or quit [{','.join(keys)},?]").lower()[:1]) not in keys:
        say("\n".join(f"{letter} - {meaning}" for letter, meaning in keys.items()))
    if key == "q":
        raise EOFError
    try:
        if key == "y" and call:
            output.warnings(app.call(call["tool"], **call["arguments"]).get("warnings", ()))
            say("Done.")
            return True
        if key == "d":
            app.call("memory_tidy", dismiss=item["id"], kind=item["kind"], project=app.project)
    except GitmemError as error:
        app.report(error)
    return False
