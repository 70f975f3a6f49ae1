"""A proposal, shown to a person."""

from typing import Any

from gitmem.base.phrases import verdict
from gitmem.cli import output
from gitmem.cli.marks import marks_of
from gitmem.cli.output import Styled, indented, say
from gitmem.markdown.marked_diff import marked
from gitmem.markdown.statements import is_frame

_COLOURS = {"file": "bold", "hunk": "cyan", "context": "", "added": "green", "removed": "red"}


def show_diff(diff: str, indent: str = "") -> None:
    is_page = False
    for kind, pieces in marked(diff):
        line = "".join(text for text, _ in pieces)
        is_page = line.startswith("+++ b/wiki/") if kind == "file" else is_page
        # So that what a new page says stands out from the lines that every page has.
        colour = "dim" if is_page and kind == "added" and is_frame(line[1:]) else _COLOURS[kind]
        say(indent, *(Styled(text, f"{colour} reverse" if changed else colour) for text, changed in pieces))


def show_sources(sources: list[dict[str, Any]]) -> None:
    for source in sources:
        if "text" not in source:
            say(Styled(f"Source {source['id']}", "bold"), ": not found")
            continue
        marks = (Styled(f", {mark}", "yellow") for mark in marks_of(source))
        say(Styled(f"Source {source['id']}", "bold"), f", by {source['client']}, {output.when(source['time'])}", *marks)
        say(indented(source["text"]))


def show_proposal(proposal: dict[str, Any]) -> None:
    state = proposal["status"]
    if "decidedBy" in proposal:
        state = verdict(state, proposal["decidedBy"], reworded=proposal["reworded"], undone=proposal["undone"])
    say(Styled(f"Proposal {proposal['id']}", "bold yellow"), f"  {state}")
    proposer = proposal["client"] + (f" in {proposal['project']}" if "project" in proposal else "")
    say(f"From {proposer}, {output.when(proposal['time'])}: {proposal['mode']} on {proposal['target']}\n")
    say(indented(proposal["rationale"]), "\n")
    show_sources(proposal["sources"])
    for comment in proposal["comments"]:
        say(Styled(f"Comment by {comment['client']}", "bold"), "\n", indented(comment["text"]))
    if proposal["sources"] or proposal["comments"]:
        say()
    if "proposedDiff" in proposal:
        say(Styled("What was proposed, and not stored", "bold"))
        show_diff(proposal["proposedDiff"], indent="    ")
        say(Styled("\nWhat was stored", "bold"))
    show_diff(proposal["diff"])
    if proposal["similar"]:
        say(Styled("\nSimilar lines", "bold"))
    for line in proposal["similar"]:
        where = f"{line['path']}:{line['line']}" if line["curated"] else f"proposal {line['proposal']}"
        say("    ", Styled(where, "cyan"), "  ", line["text"])
    if size := proposal.get("memorySize"):
        say(Styled(f"\nMEMORY.md: {size['before']:,} → {size['after']:,} characters", "dim"))
    for warning in proposal["warnings"]:
        say(Styled("Note: ", "yellow"), warning)
    if "conflict" in proposal:
        say(Styled("Conflict: ", "bold red"), proposal["conflict"])
