"""How a hook names a note. Its text arrives as a system message, so it quotes only what its client can trust."""

from collections.abc import Sequence
from datetime import timedelta

from gitmem.base.text import one_line
from gitmem.memory.session import Session
from gitmem.rules.branches import OWNER
from gitmem.search.view import Found

_WORDS = 6
_HANDOFFS_SHOWN_FOR = timedelta(days=30)


def may_quote(session: Session, found: Found) -> bool:
    """Trusted memory, the owner's pinned notes and the client's own. One client can run another's hook, so the name
    that it runs under opens nothing private."""
    where = found.location
    is_pinned_by_owner = where.client == OWNER and found.metadata.pinned
    return not where.private and (where.curated or is_pinned_by_owner or where.client == session.rights.client)


def note_line(session: Session, found: Found, width: int, words: Sequence[str] = ()) -> str:
    """`words` are the prompt's own, which are all that is told of a note that may not be quoted."""
    assert found.entry
    about = found.metadata
    is_quoted, verdict, branch = (
        may_quote(session, found),
        session.currency().of(found),
        about.git_branch or found.entry.side_branch,
    )
    corrected = "corrected on another git branch" if verdict.is_corrected_aside else "disputed"
    marks = [
        f"{found.entry.time.astimezone(session.now.tzinfo):%Y-%m-%d}",
        "" if found.location.client == session.rights.client else f"by {found.location.client}",
        "pinned" if about.pinned else "",
        "global" if session.here.name and not found.project else "",
        "handoff" if about.handoff else "",
        "corrects an earlier note" if about.supersedes and not about.handoff else "",
        f"{corrected} by {verdict.correction_ids[0]}" if verdict.is_superseded else "",
        f"its proposal {verdict.rejected_in} was rejected" if verdict.rejected_in else "",
        ("on this git branch" if branch == session.git_branch else "on another git branch") if branch else "",
        f"id {found.entry.id}",
    ]
    line = f"- {', '.join(filter(None, marks))}"
    if is_quoted:
        return f"{line}: {one_line(found.text, width)}"
    return f"{line}; matches: {', '.join(one_line(word, 30) for word in words[:_WORDS])}" if words else line


def capture_key(conversation: str) -> str:
    return f"conversation:{conversation}"


def where_work_stopped(session: Session, conversation: str) -> list[Found]:
    """What a hook may name of that. A conversation is not told of its own last answer."""
    since = (session.now - _HANDOFFS_SHOWN_FOR).timestamp()
    notes = session.currency().where_work_stopped([session.known_projects().current], session.git_branch, since)
    return [
        note
        for note in notes
        if note.entry and not note.location.private and note.entry.key != capture_key(conversation)
    ]
