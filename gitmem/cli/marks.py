"""How a person is told that a text is not simply current, and what it may repeat."""

from collections.abc import Iterable
from typing import Any

from gitmem.base.phrases import why_outdated
from gitmem.cli import output
from gitmem.cli.output import Styled, say


def marks_of(note: dict[str, Any]) -> list[str]:
    marks = []
    if note.get("handoff"):
        marks.append(f"handoff on {note['gitBranch']}" if "gitBranch" in note else "handoff")
    elif "gitBranch" in note:
        marks.append(f"on the branch {note['gitBranch']}")
    if note.get("supersededBy"):
        marks.append(f"{'closed' if note.get('closed') else 'corrected'} by {', '.join(note['supersededBy'])}")
    elif note.get("closed"):
        marks.append("closed")
    if "rejected" in note:
        marks.append(f"rejected in proposal {note['rejected']}")
    if note.get("retired"):
        marks.append("retired as untrue")
    if "pending" in note:
        marks.append(f"pending in proposal {note['pending']}")
    if "expires" in note:
        marks.append(f"{'expired' if note.get('expired') else 'expires'} {output.when(note['expires'])}")
    return [*marks, *([note["status"]] if "status" in note else [])]


def outdated_warnings(flags: Iterable[Any]) -> list[str]:
    return [f"Line {flag['line']} may be out of date: {why_outdated(flag)}." for flag in flags]


def show_texts(texts: Iterable[dict[str, Any]], *, error: bool = False) -> None:
    """Notes and trusted lines, each under where it is."""
    for each in texts:
        where = each["id"] if "id" in each else f"{each['path']}:{each['line']}"
        about = "trusted" if each["curated"] else each["client"], each.get("project"), output.when(each.get("time", ""))
        say("  ", Styled(where, "cyan"), "  ", Styled("  ".join(filter(None, about)), "dim"), error=error)
        say(output.indented(each["text"]), error=error)
