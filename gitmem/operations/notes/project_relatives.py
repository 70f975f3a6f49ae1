"""Telling the person of another project that this checkout may be: a moved repository, a fork, a renamed folder."""

import shlex

from gitmem.memory.session import Session


def how_to_join(session: Session) -> dict[str, str]:
    """By each such project, what to tell. Only the person can know, so nothing is joined."""
    known = session.known_projects()
    if session.here.is_only_a_name:
        return {}
    seen = session.parts.seen_checkouts.note(session.checkout, known.here)
    seen.append(known.here._replace(origin="", folder=session.checkout.identity.folder).encode())
    return {
        other: f"This checkout is the project {known.current}, and does not get the memory of {other}, which it has "
        f"the same first commit or folder as. If the two are one, run here: "
        f"gitmem projects rename {shlex.quote(other)} {shlex.quote(known.current)}"
        for other in known.relatives(known.here.first_commit, seen)[:3]
    }


def news_of_relatives(session: Session) -> list[str]:
    """The same, once."""
    known, is_news = session.known_projects(), session.parts.seen_checkouts.is_news
    return [told for other, told in how_to_join(session).items() if is_news(f"{known.here.keys} {other}")]
