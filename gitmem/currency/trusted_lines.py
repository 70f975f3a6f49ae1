"""Trusted lines whose sources are no longer current. They stay flagged until a curator changes or confirms them."""

from collections.abc import Iterable
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from gitmem.currency.facts import Note
from gitmem.currency.records import Dismissal
from gitmem.currency.verdicts import Judge

Reason = Literal["superseded", "expired", "archived", "retired", "deleted"]


class Outdated(TypedDict):
    line: int
    # What has become of the note that the line was proposed from.
    reason: Reason
    # Left out for a caller that may not read that note.
    source: NotRequired[str]
    supersededBy: NotRequired[list[str]]


def flag_for(line: int, source_id: str, source: Note | None, judges: Iterable[Judge]) -> Outdated | None:
    """`judges` are of the places that count: the reader's, and for a project's page that project."""
    if not source:
        return Outdated(line=line, reason="deleted", source=source_id[:64])
    verdicts = [judge.verdict(source) for judge in judges]
    if superseded := next((each for each in verdicts if each.is_superseded and not each.is_corrected_aside), None):
        return Outdated(line=line, reason="superseded", source=source_id, supersededBy=superseded.correction_ids)
    states: dict[Reason, bool] = {
        "expired": verdicts[0].is_expired,
        "retired": verdicts[0].is_retired,
        "archived": source.is_archived,
    }
    return next((Outdated(line=line, reason=reason, source=source_id) for reason in states if states[reason]), None)


def confirming(text: str, flag: Outdated) -> Dismissal:
    """A further correction is a further reason to look, so it takes another dismissal."""
    return Dismissal("outdated", (text, flag["reason"], flag["source"], *flag.get("supersededBy", ())))
