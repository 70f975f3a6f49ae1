"""The text that a curator edits to put a proposal in their own words."""

from dataclasses import dataclass

from gitmem import paths
from gitmem.errors import Invalid
from gitmem.markdown.diff import unified
from gitmem.markdown.lines import BOM
from gitmem.markdown.merge_files import merge_file
from gitmem.operations import previews
from gitmem.paths import Location
from gitmem.review.replay import recorded_edit
from gitmem.session import Session


@dataclass(frozen=True)
class Editable:
    path: str
    # What an append adds; for other modes, the whole file as it would be.
    text: str
    # The file as it is, when `text` is the whole of it.
    today: str | None

    def wording(self, edited: str) -> str:
        """A whole file goes back as a diff, so that a change to main made meanwhile is kept."""
        if not edited.strip():
            raise Invalid("The wording is empty.", "Reject the proposal instead.")
        if self.today is None:
            return edited
        diff = unified(self.path, self.today, _plain(edited).rstrip("\n") + "\n")
        if not diff:
            raise Invalid("That is the file as it already stands.", "Reject the proposal instead.")
        return diff


def editable(session: Session, proposal_id: str) -> Editable:
    proposal, _ = previews.find_proposal(session, proposal_id)
    if len(proposal.targets) > 1:
        raise Invalid("This proposal changes several files, so it cannot be edited here.", "Accept or reject it whole.")
    [(path, (base, proposed))] = previews.as_proposed(session, proposal).items()
    location = Location(path, paths.MAIN)
    edit = recorded_edit(proposal, location, base, proposed)
    if edit and edit.mode == "append":
        return Editable(path, edit.content.rstrip("\n") + "\n", None)
    today, merged = session.snapshot.text(location), previews.outcome(session, proposal)
    result = (
        next(iter(merged.values()))[1]
        if isinstance(merged, dict)
        else merge_file(location, base, today, proposed).theirs
    )
    return Editable(path, _plain(result or ""), _plain(today or ""))


def _plain(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n")
