"""Listing projects, and renaming or joining them."""

import re
from collections import Counter
from dataclasses import replace
from datetime import datetime
from typing import Any

from gitmem.base.errors import Conflict, Invalid, NotFound
from gitmem.base.text import one_line
from gitmem.base.times import iso
from gitmem.history.undo import statements
from gitmem.markdown import wiki
from gitmem.markdown.edit import Edit
from gitmem.markdown.entries import Entry
from gitmem.markdown.front_matter import FrontMatter
from gitmem.markdown.metadata import Metadata
from gitmem.memory.session import Needs, Session
from gitmem.operations.files.editing import stamp
from gitmem.operations.notes.bulk_edits import change_notes
from gitmem.operations.operation import operation
from gitmem.rules import paths, projects
from gitmem.rules.branches import MAIN
from gitmem.rules.paths import Location
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.writing import Change, encoded


@operation(Needs.DISK)
def list_projects(session: Session) -> dict[str, Any]:
    known = session.known_projects()
    pages = {known.resolve(projects.of_page(path)): path for path in _pages(session)}
    notes: Counter[str] = Counter()
    latest: dict[str, float] = {}
    for stored, count, time in session.view().notes_by_project():
        name = known.resolve(stored)
        notes[name], latest[name] = notes[name] + count, max(time, latest.get(name, time))
    last = {name: iso(datetime.fromtimestamp(time, session.now.tzinfo)) for name, time in latest.items()}
    listed = [
        {"name": name, "notes": notes[name], "lastNote": last.get(name), "page": pages.get(name)}
        for name in sorted({*known.all, known.current} - {""})
    ]
    return {"current": known.current or None, "projects": listed, "globalNotes": notes[""]}


@operation(Needs.FRESH_DISK | Needs.PROPOSALS, owner_only="rename a project", scopes=("write",))
def rename_project(session: Session, old: str, new: str, *, dry_run: bool) -> dict[str, Any]:
    """Move a project's notes and page to another name, which may be that of another project, or `global`."""
    known, stored = session.known_projects(), session.view().project_names
    source, target = known.meant_by(old, "OLD"), projects.named(new, "NEW")
    if projects.spelled(old) in stored and source == known.resolve(target) != projects.spelled(old):
        names = [projects.spelled(old)]  # giving notes from before the remote their full name
    else:
        target = target if known.resolve(target) == source else known.meant_by(new, "NEW")
        names = [name for name in known.spellings(source) if name in stored and name != target]
    if not names and source and source == target:
        raise Invalid(f"OLD and NEW are both {source}.", "No action is needed.")
    if not names:
        raise NotFound(f"There is no project {one_line(old, 200)}.", f"The projects are: {known.listed()}.")
    session.writer.scan(new=target)
    notes = list(session.view().entries_of_projects(names))
    pages = [path for path in _pages(session) if projects.of_page(path) in names]
    subject = f"Rename the project {names[0]} to {target or projects.GLOBAL}"
    commits = _move_pages(session, pages, target, subject, dry_run=dry_run) if pages else []

    def renamed(entry: Entry) -> Entry:
        return replace(entry, metadata=entry.metadata.changed({"project": target or None}))

    commits += [] if dry_run else change_notes(session, notes, renamed, subject)
    if target and not dry_run and session.known_projects().resolve(names[0]) != target:
        commits.append(_record_rename(session, names[0], target))
    count = sum(not found.entry.metadata.renamed_from for found in notes if found.entry)
    result = {"old": names[0], "new": target or projects.GLOBAL, "joined": target in stored, "notes": count}
    return result | {"pages": pages, "commits": commits, "dryRun": dry_run}


def _record_rename(session: Session, old: str, new: str) -> str:
    """As a note, which syncs. So the old name still means the project, in clones, proposals and history."""
    return session.add_record(f"The project {old} is now called {new}.", Metadata(project=new, renamedFrom=old))


def _pages(session: Session) -> list[str]:
    return [path for path in session.snapshot.branch(MAIN).files(paths.SYNTHESES) if projects.of_page(path)]


def _move_pages(session: Session, pages: list[str], project: str, subject: str, *, dry_run: bool) -> list[str]:
    if not project:
        hint = "First move what should stay (gitmem update PAGE --heading Notes --move-to MEMORY.md), and delete it."
        raise Invalid(f"The page {pages[0]} has no place once its project is gone.", hint)
    if waiting := [each.id for each in session.queue.open_proposals() if set(each.targets) & set(pages)]:
        raise Conflict(f"Proposals to {pages[0]} are open: {', '.join(waiting[:10])}.", "Decide them first.")
    sources, target = list(map(session.to_write, pages)), session.to_write(projects.page_of(project))

    def build(version: Version) -> Change | None:
        text = version.text(target.path)
        for source in sources:
            text = _joined(session, source, version.text(source.path) or "", target, text)
        return None if dry_run else Change(dict.fromkeys(pages) | {target.path: encoded(text)}, Message(subject))

    commit = session.commit(MAIN, build)
    return [] if dry_run else [commit]


def _joined(session: Session, source: Location, moving: str, target: Location, there: str | None) -> str:
    page = wiki.read(source.path, moving)
    if there is None:  # it keeps all that it has, but for a title that is only the old name
        old, new = projects.of_page(source.path), projects.of_page(target.path)
        moving = re.sub(rf"(?m)^# {re.escape(old)}(?=\r?$)", lambda _: f"# {new}", moving, count=1)
        return FrontMatter(moving).with_value("title", new) if page.fields.get("title") == old else moving
    joined = wiki.update(
        target.path, there, Edit("promote", wiki.notes_of(moving), claims=page.claims, **stamp(session))
    )
    if lost := statements(source, moving).keys() - statements(target, joined).keys():
        raise Conflict(
            f"{source.path} has text outside its notes and claims, such as {one_line(min(lost), 120)!r}.",
            f"Nothing was changed. Move that to {target.path}, or delete it, and run this again.",
        )
    return joined
