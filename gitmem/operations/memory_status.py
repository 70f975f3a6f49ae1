from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from typing import NotRequired

from typing_extensions import TypedDict

from gitmem import __version__
from gitmem.memory.session import Needs, Session
from gitmem.operations import paging
from gitmem.operations.arguments import Arguments
from gitmem.operations.files.editing import size_warnings
from gitmem.operations.operation import tool
from gitmem.operations.proposals.overview import Decided, recent_decisions, visible_open
from gitmem.rules import paths
from gitmem.rules.branches import MAIN, Branch
from gitmem.rules.projects import Projects
from gitmem.sync.remote import Standing, private_on_remote, stamp, tips_to_send

_DISPUTES_SHOWN_FOR = timedelta(days=14)


class Backup(TypedDict):
    remote: str | None
    # Commits that the remote does not have.
    behind: int
    lastSync: str | None
    lastArchive: str | None


class Status(TypedDict):
    client: str | None
    pinned: bool
    curator: bool
    project: str | None
    # The paths that the caller may write.
    namespaces: list[str]
    openProposals: int
    decisions: list[Decided]
    warnings: list[str]
    version: str
    backup: NotRequired[Backup]
    root: NotRequired[str]
    store: NotRequired[str]


@tool("GET /status", Needs.FRESH_DISK | Needs.PROPOSALS)
def memory_status(session: Session, arguments: Arguments) -> Status:
    """Who you are, your project, where you may write, open proposals, decisions on yours, and any warnings."""
    rights, known = session.rights, session.projects_at_once()
    result = Status(
        client=rights.client,
        pinned=rights.caller.pinned,
        curator=rights.is_curator,
        project=known.current or None,
        namespaces=paging.take(rights.writable_prefixes(), 2000),
        openProposals=len(visible_open(session)),
        decisions=recent_decisions(session),
        warnings=[],
        version=__version__,
    )
    warnings: list[str] = []
    if not rights.is_external:
        result.update({"root": str(session.places.root), "store": str(session.places.store)})
        # Not counting what the caller may not read, which the number would give away.
        sendable = tips_to_send(session.store, session.config).items()
        standing = Standing.of(session.store, {branch: tip for branch, tip in sendable if rights.reads_branch(branch)})
        record = standing.record
        result["backup"] = Backup(
            remote=standing.url,
            behind=standing.unsent,
            lastSync=stamp(record.synced_at),
            lastArchive=stamp(record.archived_at),
        )
        warnings += standing.warnings() if standing.url or rights.is_curator else ()
        warnings += private_on_remote(record, session.config, rights.reads_branch)
    warnings += [*lost_writes(session), *disputes(session), *conflict_copies(session, []), *_warnings(session)]
    warnings += project_warnings(known)
    result["warnings"] = paging.take(warnings, paging.room_beside(result))
    if more := len(warnings) - len(result["warnings"]):
        result["warnings"].append(f"And {more} more; `gitmem doctor` lists them all.")
    return result


def project_warnings(known: Projects) -> Iterator[str]:
    for name, sharing in known.shared_names().items():
        yield (
            f"What is stored under just the name {name} is given in {' and in '.join(sorted(sharing))}, which are "
            "different projects; a checkout that is set to that name is neither. "
            f"If all of it is one's, the owner runs: gitmem projects rename {name} {min(sharing)}"
        )
    for name, count in Counter(known.label_of(stored) for _, stored in known.stored.pages).items():
        if count > 1:
            yield f"{name} has {count} pages. To join them, the owner runs: gitmem projects rename {name} {name}"


def lost_writes(session: Session) -> Iterator[str]:
    rights, last_writes = session.rights, session.parts.last_writes
    lost = [each for each in last_writes.missing(session.store) if rights.reads_branch(each.branch)]
    if lost and not rights.is_external:
        yield (
            f"The store lacks writes that were made on this machine, to {', '.join(sorted({w.branch for w in lost}))}, "
            f"the last at {stamp(max(each.time for each in lost))}. An older copy of .gitmem may have been restored. "
            "Put the newer one back, or run `gitmem sync` if they had reached the remote. If they are gone for good, "
            f"the owner deletes {last_writes.folder} to end this warning."
        )


def disputes(session: Session) -> Iterator[str]:
    for each in session.decision_log().disputed_since(session.now - _DISPUTES_SHOWN_FOR):
        yield f"The proposal {each.id} stands {each.status} by {each.by}, though it was also {each.overruled}."


def conflict_copies(session: Session, branches: list[Branch] | None) -> Iterator[str]:
    """`branches` are those to bring the index up to first. Status waits for none."""
    for each in (file.location for file in session.view(branches).conflict_copies()):
        if session.rights.writes(each) and session.snapshot.branch(each.branch).blob(each.path):
            yield f"{each.path} holds the side that lost a conflict. Take from it what you want, and delete it."


def _warnings(session: Session) -> Iterator[str]:
    rights = session.rights
    yield from size_warnings(paths.MEMORY_FILE, session.snapshot.branch(MAIN).text(paths.MEMORY_FILE), "has")
    if rights.is_curator and session.config.unknown:
        yield f"The config has keys that gitmem does not use: {', '.join(session.config.unknown)}."
    yield from disk_warnings(session)
    if not rights.is_external:
        stray = (copy for copy in session.store.refs.copies(with_proposals=False) if rights.reads_branch(copy.branch))
        yield from (f"{copy.describe()} The owner can merge it in with `gitmem doctor --fix`." for copy in stray)


def disk_warnings(session: Session) -> Iterator[str]:
    return (warning for path, warning in session.workspace.warnings() if session.may_know_of(path))
