"""The text that a curator edits to put a proposal in their own words."""

from dataclasses import dataclass
from difflib import get_close_matches

from gitmem.base.errors import Invalid
from gitmem.markdown.diff import hunks
from gitmem.markdown.lines import Document
from gitmem.markdown.merge_files import merge_file
from gitmem.memory.session import Needs, Session
from gitmem.operations.operation import operation
from gitmem.operations.proposals import previews
from gitmem.review.replay import recorded_edit
from gitmem.rules import paths
from gitmem.rules.branches import MAIN


@dataclass(frozen=True)
class Editable:
    # What an append adds or a replacement puts in; otherwise the whole file as it would be.
    text: str
    # When `text` is a whole file: the commit of main that it was made from.
    base: str | None = None
    # Whether it is a replacement that ends its last line.
    ends_line: bool = False


def review_arguments(edited: str, base: str | None, *, ends_line: bool = False) -> dict[str, str]:
    """The arguments of memory_review that store an edited text."""
    if base:
        return {"content": edited.rstrip("\r\n") + "\n", "mode": "rewrite", "base": base}
    # An editor ends the last line in any case, which a replacement must do only if the proposal's did.
    return {"content": edited.rstrip("\r\n") + ("\n" if ends_line else "")}


@operation(Needs.PROPOSALS)
def editable(session: Session, proposal_id: str) -> Editable:
    proposal, _ = previews.find_proposal(session, proposal_id)
    if len(proposal.targets) > 1:
        raise Invalid("This proposal changes several files, so it cannot be edited here.", "Accept or reject it whole.")
    [(path, (base, proposed))] = previews.as_proposed(session, proposal).items()
    location = session.locate(path)
    edit = recorded_edit(proposal, paths.Location(path, MAIN), base, proposed)
    outcome = previews.outcome(session, proposal)
    if isinstance(outcome, dict):
        if edit and edit.mode == "append":
            return Editable(edit.content.rstrip("\r\n") + "\n")
        if edit and edit.mode == "replace" and edit.content.strip():
            return Editable(edit.content.rstrip("\r\n") + "\n", ends_line=edit.content.endswith("\n"))
        lines = Document(outcome[location.path][1] or "").lines
    else:
        merged = merge_file(location, base, session.snapshot.text(location), proposed)
        lines = _with_disputed_lines(Document(merged.ours or "").lines, Document(merged.theirs or "").lines)
    return Editable("".join(f"{line}\n" for line in lines), session.snapshot.branch(MAIN).commit)


def _with_disputed_lines(today: list[str], proposed: list[str]) -> list[str]:
    """Each proposed line takes the place of the one most like it. Lines that were added beside those stay."""
    lines = list(today)
    for hunk in reversed(hunks(today, proposed)):
        disputed = today[hunk.start : hunk.end]
        rivals = list(disputed)
        for line in proposed[hunk.new_start : hunk.new_end]:
            if closest := get_close_matches(line, rivals[:50], n=1, cutoff=0.4):
                rivals.remove(closest[0])
                disputed[disputed.index(closest[0])] = line
            else:
                disputed.append(line)
        lines[hunk.start : hunk.end] = disputed
    return lines
