"""Putting a rejected or withdrawn proposal back in the queue."""

from gitmem.base.errors import Invalid
from gitmem.markdown.edit import Edit
from gitmem.memory.session import Needs, Session
from gitmem.operations.operation import operation
from gitmem.operations.proposals import previews
from gitmem.review.proposal import proposal_message


@operation(Needs.PROPOSALS, owner_only="reopen a proposal", scopes=("review",))
def reopen_proposal(session: Session, proposal_id: str) -> str:
    """A decision is final, so this opens the same change anew, as the owner's. Returns the new id."""
    proposal, decision = previews.find_proposal(session, proposal_id)
    if not decision or decision.status == "accepted":
        state = "accepted" if decision else "open"
        raise Invalid(f"The proposal {proposal.id} is {state}.", "Only a rejected or withdrawn one can be reopened.")
    texts = previews.as_proposed(session, proposal)
    if len(texts) != 1:
        raise Invalid("This proposal changes several files.", "Push its branch again under another name.")
    [(path, (_, text))] = texts.items()
    rationale = f"Reopens {proposal.id}, from {proposal.client}: {proposal.rationale}"
    about = proposal_message(Edit("delete" if text is None else "rewrite"), rationale, proposal.sources)
    about = about._replace(
        operation=proposal.change.message.operation if proposal.operation else about.operation,
        project=proposal.change.message.project,
        place=proposal.change.message.place,
    )
    opened = session.queue.propose(session.writer, session.store.version(proposal.base), path, text, about, proposal.id)
    assert opened
    session.after_write(opened.branch)
    return opened.id
