"""Finding a proposal for a caller, and showing what accepting it would do."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar, cast

from gitmem.base import limits
from gitmem.base.errors import Busy, GitmemError, Invalid, NotFound, Unavailable
from gitmem.base.text import counted, one_line, to_json, visible
from gitmem.markdown.diff import changed_lines, unified
from gitmem.markdown.lines import Document
from gitmem.markdown.project_pages import identity_of
from gitmem.markdown.sections import Sections
from gitmem.markdown.statements import lines_changed, statements_changed
from gitmem.memory.session import Session
from gitmem.operations.files.editing import size_warnings
from gitmem.review.decisions import Decision
from gitmem.review.proposal import Proposal
from gitmem.review.replay import replay
from gitmem.rules import paths, projects
from gitmem.rules.branches import MAIN, PROPOSALS

T = TypeVar("T")
LINES_COMPARED = 40
# Several for each proposal of a long queue. With fewer, each listing would push out what the next one needs.
_MOST_REMEMBERED = 50_000
_known: dict[tuple[str | None, ...], object] = {}
Texts = dict[str, tuple[str | None, str | None]]


@dataclass(frozen=True)
class Preview:
    # By path: before and after.
    texts: Texts
    diff: str
    added: list[str]
    deleted: list[str]
    conflict: str | None
    # Why an agent may not accept it, if so.
    for_owner: str | None
    warnings: list[str]


def find_proposal(session: Session, proposal_id: str) -> tuple[Proposal, Decision | None]:
    proposal_id = proposal_id.strip().removeprefix("refs/heads/").removeprefix(PROPOSALS)
    # The branch first: it is removed only after the decision is there.
    proposal, decision = session.queue.on_branch(proposal_id), session.queue.decision(proposal_id)
    if decision:
        proposal = session.queue.decided(decision)
    if proposal is None or not session.rights.reads_proposals_of(proposal.client):
        raise NotFound(f"There is no proposal {one_line(proposal_id, 70)}.", "memory_proposals lists the open ones.")
    return proposal, decision


def page_project(session: Session, proposal: Proposal) -> str:
    """The stored name of the project whose page it changes, if any."""

    def stated() -> str:
        pages = (identity_of(path, new or old).encode() for path, (old, new) in as_proposed(session, proposal).items())
        return next(filter(None, pages), "")

    return remembered(("page", proposal.change.id), stated) if any(map(projects.of_page, proposal.targets)) else ""


def project_of(session: Session, proposal: Proposal) -> str:
    """The stored name of the project whose page it changes or, failing that, where it was made."""
    return page_project(session, proposal) or proposal.made_in


def outcome(session: Session, proposal: Proposal) -> Texts | GitmemError:
    main = session.snapshot.branch(MAIN)
    try:
        return {path: (main.text(path), text) for path, text in replay(session.store, proposal, main).items()}
    except (Busy, Unavailable):
        raise
    except GitmemError as error:
        return error


def is_mergeable(session: Session, proposal: Proposal) -> bool:
    main = session.snapshot.branch(MAIN)
    # gitmem's own append to MEMORY.md merges unless its heading is ambiguous. That spares a long queue many replays.
    if proposal.change.by_gitmem and (proposal.mode, proposal.targets) == ("append", [paths.MEMORY_FILE]):
        heading = str((proposal.operation or {}).get("heading", ""))
        key = "heading", heading, main.blob(paths.MEMORY_FILE)
        return not heading or remembered(key, lambda: _names_one_place(heading, main.text(paths.MEMORY_FILE)))
    return remembered(
        ("merges", proposal.change.id, *map(main.blob, proposal.targets)),
        lambda: isinstance(outcome(session, proposal), dict),
    )


def _names_one_place(heading: str, text: str | None) -> bool:
    try:
        Sections(text or "").headings.find(heading)
    except Invalid:
        return False
    return True


def said_by(session: Session, proposal: Proposal) -> tuple[list[str], list[str]]:
    """The first of the statements that it adds, and of those that it removes."""

    def first_ones() -> tuple[list[str], list[str]]:
        added, removed = said_differently(as_proposed(session, proposal))
        return [line[:2000] for line in added[:LINES_COMPARED]], [line[:2000] for line in removed[:LINES_COMPARED]]

    return remembered(("says", proposal.change.id), first_ones)


def start_of_change(session: Session, proposal: Proposal, heading: str) -> tuple[str, str]:
    """The start of what it adds, and of what it removes. Only the heading that it names is left out."""

    def starts() -> tuple[str, str]:
        changes = [lines_changed(path, *pair) for path, pair in as_proposed(session, proposal).items()]
        added = [
            line for lines, _ in changes for line in lines if not heading or line.lstrip("# ") != heading.lstrip("# ")
        ]
        return "\n".join(added)[:1000], "\n".join(line for _, lines in changes for line in lines)[:1000]

    return remembered(("starts", proposal.change.id), starts)


def said_differently(texts: Texts) -> tuple[list[str], list[str]]:
    """The lines and claims that were added, and those that were removed, without headings or a page's frame."""
    changes = [statements_changed(path, *pair) for path, pair in texts.items()]
    return [line for added, _ in changes for line in added], [line for _, removed in changes for line in removed]


def remembered(key: tuple[str | None, ...], work: Callable[[], T]) -> T:
    """Cache what depends only on git objects. With 400 proposals open, showing one takes 13 ms in place of 220."""
    if (known := _known.get(key)) is None:
        if len(_known) > _MOST_REMEMBERED:
            _known.clear()
        known = _known[key] = work()
    return cast(T, known)


def as_proposed(session: Session, proposal: Proposal) -> Texts:
    return texts_of(session, proposal.base, proposal.change.id)


def texts_of(session: Session, old: str, new: str) -> Texts:
    """The files that differ between two commits."""
    read = session.store.read_text
    return {each.path: (read(each.old), read(each.new)) for each in session.store.changes(old, new)}


def diff_of(texts: Texts) -> str:
    for context in (3, 0):  # a long neighbouring line should not make a short change too long to review
        diff = visible("".join(unified(path, *pair, context) for path, pair in texts.items()))
        if _fits(diff):
            break
    return diff


def _fits(diff: str) -> bool:
    return len(to_json(diff)) <= limits.REVIEWABLE_DIFF_CHARS


def _added_and_deleted(texts: Texts) -> tuple[list[str], list[str]]:
    """The lines that were added, and those that were deleted."""
    added: list[str] = []
    deleted: list[str] = []
    for pair in texts.values():
        own = changed_lines(*(Document(text or "").lines for text in pair))
        added += own[0]
        deleted += [line for line in own[1] if not line.startswith("updatedAt: ")]  # gitmem keeps that itself
    return added, deleted


def preview(session: Session, proposal: Proposal, *, decided: bool = False, merge: str | None = None) -> Preview:
    """What it would do to today's main; what its `merge` did; or, failing those, what was proposed."""
    merged = None if decided else outcome(session, proposal)
    if merge:
        merged = texts_of(session, session.store.commit(merge).parents[0], merge)
    texts = merged if isinstance(merged, dict) else as_proposed(session, proposal)
    diff = diff_of(texts)
    added, deleted = _added_and_deleted(texts)
    for_owner = None
    if proposal.restores:
        for_owner = "gitmem opened it, after a save on disk or a sync, so only the owner can accept it."
    elif not _fits(diff):
        for_owner = "Its diff is too long for an agent to read in one result, so only the owner can accept it."
    warnings = [for_owner] if for_owner else []
    if any(visible(line) != line for line in added):
        warnings.append("It adds invisible or direction-changing characters, shown in the diff as <U+XXXX>.")
    if deleted:
        warnings.append(f"It removes or changes {counted(len(deleted), 'line')}.")
    if not diff:
        warnings.append("Main already says this, so accepting it adds nothing.")
    if not (decided or proposal.restores):
        earlier = session.decision_log().rejections_of(said_by(session, proposal)[0], proposal.sources)
        warnings += [_rejected_before(each) for each in islice(earlier, 2)]
    for path, (_, text) in texts.items():
        warnings += size_warnings(path, text, "would have")
    conflict = merged.message if isinstance(merged, GitmemError) else None
    return Preview(texts, diff, added, deleted, conflict, for_owner, [] if decided else warnings)


def _rejected_before(decision: Decision) -> str:
    reason = f": {one_line(decision.comment, 200)}" if decision.comment else "."
    return f"{decision.by} rejected {decision.id}, which had the same line or source, on {decision.time[:10]}{reason}"
