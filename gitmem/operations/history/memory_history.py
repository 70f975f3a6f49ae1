import re
from collections.abc import Iterator
from typing import NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.base.errors import Invalid
from gitmem.base.text import one_line
from gitmem.base.times import iso
from gitmem.history import log
from gitmem.markdown import entries
from gitmem.memory.session import Needs, Session, is_entry_id, no_such_file
from gitmem.operations import paging
from gitmem.operations.arguments import CURSOR, Arguments, OptionalLabel
from gitmem.operations.history import versions
from gitmem.operations.history.changed_lines import ChangedLines, changed_lines
from gitmem.operations.history.origins import Origin, origin_of
from gitmem.operations.operation import tool
from gitmem.rules import paths, projects
from gitmem.store.repository import Commit
from gitmem.store.trees import FileChange

_PAGE = 30


class History(Arguments):
    path: OptionalLabel = Field(None, description="A file, a folder or an entry id.")
    line: int | None = Field(None, ge=1, description="With a file: where this line came from.")
    client: OptionalLabel = None
    project: OptionalLabel = None
    since: OptionalLabel = Field(None, description="A date, a weekday, or an age such as 3d.")
    cursor: OptionalLabel = CURSOR


class Change(ChangedLines):
    commit: str
    client: str
    time: str
    subject: str
    paths: list[str]
    project: NotRequired[str]
    proposal: NotRequired[str]
    proposedBy: NotRequired[str]


class Changes(TypedDict):
    commits: list[Change]
    origin: NotRequired[Origin]
    nextCursor: str | None


@tool("GET /history", Needs.DISK | Needs.PROPOSALS)
def memory_history(session: Session, arguments: History) -> Changes:
    """See what changed, with the lines, newest first. With `path` and `line`: who proposed and accepted it, and why."""
    target = arguments.path
    entry_id = target.strip() if target and is_entry_id(target) and target.lower() not in ("memory", "wiki") else None
    location, is_this_page = None, projects.is_page_alias(target or "")
    if entry_id:
        location = versions.entry_location(session, entry_id)
    elif target and (paths.is_markdown(target.strip()) or paths.is_attachment(target) or is_this_page):
        location = session.to_read(target)
    if arguments.line:
        arguments.refuse("client", "project", "since", "cursor", because="`line` asks where one line came from")
        if not location or entry_id:
            raise Invalid("`line` needs a file as `path`.", "Give both, such as MEMORY.md and 12.")
        origin = origin_of(session, location, arguments.line)
        commit = session.store.commit(origin["commit"])
        return Changes(commits=[_change(session, commit, [location.path])], origin=origin, nextCursor=None)

    tips = [session.snapshot.branch(location.branch).commit] if location else list(session.readable_tips().values())
    path = location.path if location else paths.clean(target, session.workspace.disk.roots()) if target else None
    # The cursor is the last commit shown, so that commits made meanwhile do not shift the later pages.
    if arguments.cursor and not re.fullmatch("[0-9a-f]{40}", arguments.cursor):
        raise paging.bad_cursor()
    client = arguments.client and arguments.client.strip().lower()
    since = session.when(arguments.since) if arguments.since else None
    in_trailers = None if not client or client.startswith("git:") else client
    walked = log.walk(session.store, tips, path=path, client=in_trailers, since=since, after=arguments.cursor)
    shown = _in_project(session, _shown(session, walked, path, entry_id, client), arguments.project)

    def with_lines(change: Change) -> Change:
        commit = session.store.commit(change["commit"])
        # What a sync's merge brings in is told by the commits that wrote it.
        changes = [] if commit.message.sync and len(commit.parents) > 1 else _changes_at(session, commit, path)
        return change | changed_lines(session, changes, entry_id)  # type: ignore[return-value]

    page, cursor = paging.page(shown, with_lines, lambda change: change["commit"], most=_PAGE)
    if location and not (page or arguments.cursor or client or since or arguments.project):
        raise no_such_file(session.path(target or ""))
    return Changes(commits=page, nextCursor=cursor)


def _shown(
    session: Session, walked: Iterator[Commit], path: str | None, entry_id: str | None, client: str | None
) -> Iterator[Change]:
    def entry_in(blob: str | None) -> entries.Entry | None:
        placed = entries.find(session.store.read_text(blob) or "", entry_id or "")
        return placed.entry if placed else None

    for commit in walked:
        involved = commit.client.lower(), commit.message.proposed_by.lower()
        if (client and client not in involved) or log.is_told_by_its_merge(commit, session.queue):
            continue
        changes = _changes_at(session, commit, path)
        if changes and not (entry_id and entry_in(changes[0].old) == entry_in(changes[0].new)):
            yield _change(session, commit, [each.path for each in changes])


def _changes_at(session: Session, commit: Commit, path: str | None) -> list[FileChange]:
    return [each for each in session.store.own_changes(commit) if not path or f"{each.path}/".startswith(f"{path}/")]


def _in_project(session: Session, changes: Iterator[Change], wanted: str | None) -> Iterator[Change]:
    """Say which project each change is about, if it is about one, and keep to the one that is `wanted`."""
    known = session.known_projects()
    only = known.existing(wanted) if projects.asks_for_one(wanted) else None
    for change in changes:
        about: set[str] = set()
        for stored in _projects_of(session, session.store.commit(change["commit"]), thorough=only is not None):
            about.add(known.resolve(stored))
            if len(about) > 1 and (only is None or only in about):
                break  # the rest of a large import cannot change the answer
        if only is None or only in about:
            yield change | {"project": min(about)} if len(about) == 1 and min(about) else change


def _projects_of(session: Session, commit: Commit, *, thorough: bool) -> Iterator[str]:
    """A note counts for the project that it has today. Unless `thorough`, a change to many is not looked into."""
    if found := session.view().entry(commit.message.entry or commit.message.changed_entry):
        yield found.project
        return
    for change in session.store.own_changes(commit):
        if not change.path.startswith("memory/") or not paths.is_markdown(change.path):
            yield from () if paths.is_attachment(change.path) else [session.project_of_page(change.path)]
        elif thorough:
            old, new = (entries.by_id(session.store.read_text(blob)) for blob in (change.old, change.new))
            changed = [entry for entry in (old | new).values() if old.get(entry.id) != new.get(entry.id)]
            today = ((session.view().entry(entry.id), entry) for entry in changed)
            yield from [found.project if found else entry.project.encode() for found, entry in today] or [""]


def _change(session: Session, commit: Commit, changed: list[str]) -> Change:
    message = commit.message
    # The subject of a proposal's own commit is its rationale.
    may_be_proposal = commit.is_proposal or commit.client.startswith("git:")
    hidden = may_be_proposal and not session.rights.reads_proposals_of(commit.client)
    change = Change(
        commit=commit.id,
        client=commit.client,
        time=iso(commit.time),
        subject="A change merged with git" if hidden else one_line(commit.message.subject, 120),
        paths=paging.take(changed[:3], 1000),
    )
    if message.proposal:
        change.update({"proposal": message.proposal[:64], "proposedBy": (message.proposed_by or commit.client)[:80]})
    return change
