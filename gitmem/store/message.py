"""Commit messages and their trailers. Users' text is indented and never last, so it cannot pass for a trailer."""

import re
from typing import NamedTuple

from gitmem.base.text import one_line, visible

_TRAILER = re.compile(r"([A-Z][A-Za-z-]*): (.*)")
_INDENT = "  "


class Message(NamedTuple):
    """Each field after `body` is a trailer, left out if it is empty: `proposed_by` is written `Proposed-by`."""

    subject: str
    body: str = ""
    # On a root commit. `store` is a random mark, `replaces` the roots before a purge, and `purged` entries' times.
    format: str = ""
    store: str = ""
    replaces: str = ""
    purged: str = ""
    # On a merge that a sync made.
    sync: str = ""
    conflicts: str = ""
    # The id of the entry that the commit adds, or changes.
    entry: str = ""
    changed_entry: str = ""
    # On a proposal's own commit. Its comments, its merge and its decision have `proposal` too.
    # A curator's own edit of trusted memory may have `sources`.
    proposal: str = ""
    operation: str = ""
    sources: str = ""
    millisecond: str = ""
    # The project that the proposer was working in: its name, and its identity.
    project: str = ""
    place: str = ""
    # On the merge that accepts a proposal, and on the record of a decision.
    proposed_by: str = ""
    accepted_by: str = ""
    reworded: str = ""
    decision: str = ""
    # The commit that this one undoes.
    reverts: str = ""
    # On a direct edit that was saved to a file just as gitmem replaced it.
    raced: str = ""
    # Who made the commit, and with which token.
    client: str = ""
    token: str = ""

    def render(self) -> str:
        body = "\n".join(_INDENT + line if line else "" for line in visible(self.body).strip("\n").split("\n"))
        trailers = [f"{name}: {value}" for field, name in TRAILERS.items() if (value := getattr(self, field))]
        assert not any("\n" in trailer for trailer in trailers)
        return "\n\n".join(filter(None, [one_line(self.subject, 100), body, "\n".join(trailers)])) + "\n"

    @staticmethod
    def parse(text: str) -> "Message":
        subject, _, rest = text.strip("\n").partition("\n")
        body, _, last = rest.rpartition("\n\n")
        matches = [_TRAILER.fullmatch(line) for line in last.strip("\n").split("\n")]
        trailers = {found[1]: found[2] for found in matches if found} if all(matches) else {}
        lines = (body if trailers else rest).strip("\n").split("\n")
        known = {_FIELDS[name]: value for name, value in trailers.items() if name in _FIELDS}
        return Message(subject, "\n".join(line.removeprefix(_INDENT) for line in lines), **known)


TRAILERS = {field: field.capitalize().replace("_", "-") for field in Message._fields[2:]}
_FIELDS = {name: field for field, name in TRAILERS.items()}
