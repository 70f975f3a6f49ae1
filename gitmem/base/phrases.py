"""Results put into words, the same for a model, a terminal and the web page."""

from collections.abc import Mapping
from typing import Any


def verdict(status: str, by: str, *, reworded: bool, undone: bool) -> str:
    """How a proposal was decided, as in "accepted by owner with other wording, and undone since"."""
    told = f"{status} by {by}"
    if reworded:
        told += " with other wording"
    return f"{told}, and undone since" if undone else told


def and_retired(review: Mapping[str, Any]) -> str:
    """What follows "Rejected ID", if it was rejected as untrue."""
    return f", and retired {', '.join(review['retired']) or 'no note'}" if "retired" in review else ""


def why_outdated(flag: Mapping[str, Any]) -> str:
    """Why a trusted line is flagged, as in "its source was superseded by 5f0c…"."""
    if flag["reason"] == "expired":
        return "its source has expired"
    by = f" by {', '.join(flag['supersededBy'])}" if flag.get("supersededBy") else ""
    return f"its source was {flag['reason']}{by}"


def call_in_words(call: Mapping[str, Any]) -> tuple[str, str]:
    """What a call from tidying or from `why` would do, as an order and the text that goes with it."""
    arguments = call["arguments"]
    if call["tool"] == "memory_revert":
        return "Undo the change that brought this line", ""
    if call["tool"] == "wiki_update":
        return "Mark the claim as superseded", ""
    if "metadata" in arguments:
        return "Let the later note supersede the earlier", ""
    if "moveTo" in arguments:
        return f"Move {arguments['heading']} to {arguments['moveTo']}", ""
    if "mode" not in arguments:
        return f"Add it to {arguments['target']}", ""
    if arguments["mode"] == "patch":
        return "Make this change", arguments["content"].rstrip()
    return "Change the line to this" if arguments["content"] else "Remove the line", arguments["content"]
