"""Listing projects, and renaming or joining them."""

import re
from collections import Counter
from datetime import datetime
from typing import Any

from gitmem.base.errors import Conflict, Invalid, NotFound
from gitmem.base.text import one_line
from gitmem.base.times import iso
from gitmem.history.undo import statements
from gitmem.markdown import project_pages, wiki
from gitmem.markdown.edit import Edit
from gitmem.markdown.front_matter import FrontMatter
from gitmem.memory.session import Needs, Session
from gitmem.operations.files.editing import stamp
from gitmem.operations.notes.bulk_edits import change_notes
from gitmem.operations.notes.places import moved
from gitmem.operations.operation import operation
from gitmem.rules import projects
from gitmem.rules.branches import MAIN, OWNER, Branch
from gitmem.rules.identity import GLOBAL, Identity, named
from gitmem.rules.paths import Location
from gitmem.rules.project_groups import Rename
from gitmem.rules.projects import Projects
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.writing import Change, encoded


@operation(Needs.DISK)
def list_projects(session: Session) -> dict[str, Any]:
    known = session.known_projects()
    notes: Counter[str] = Counter()
    latest: dict[str, float] = {}
    for stored, count, time in session.view().notes_by_project():
        name = known.label_of(stored)
        notes[name], latest[name] = notes[name] + count, max(time, latest.get(name, time))
    last = {name: iso(datetime.fromtimestamp(time, session.now.tzinfo)) for name, time in latest.items()}
    listed = [
        {"name": name, "notes": notes[name], "lastNote": last.get(name), "page": next(iter(known.pages_of(name)), None)}
        for name in sorted({*known.all, known.current} - {""})
    ]
    return {"current": known.current or None, "projects": listed, "globalNotes": notes[""]}


@operation(Needs.FRESH_DISK | Needs.PROPOSALS, owner_only="rename a project", scopes=("write",))
def rename_project(session: Session, old: str, new: str, *, dry_run: bool) -> dict[str, Any]:
    """Give a project another name, which may be that of another project; or make its notes `global`."""
    known = session.known_projects()
    source, target = known.meant_by(old, "OLD"), named(new, "NEW")
    own = [stored for stored in known.spellings(source) if known.label_of(stored) == source]
    pages = known.own_pages(source)
    if source and source == target and len(pages) < 2:
        raise Invalid(f"OLD and NEW are both {source}.", "No action is needed.")
    if source not in known.all:
        raise NotFound(f"There is no project {one_line(old, 200)}.", f"The projects are: {known.listed()}.")
    if not known.is_known(target) and (
        others := [each for each in known.all if each != source and projects.bare(each) == target]
    ):
        raise Invalid(f"NEW could mean {' or '.join(others)}.", "To join two projects, give the whole name.")
    session.writer.scan(new=target)
    count = session.view().count_notes(own)
    subject = f"Rename the project {source} to {target or GLOBAL}"
    commits = _move_pages(session, known, pages, source, target, dry_run=dry_run) if pages else []
    if not (dry_run or target):
        notes = list(session.view().entries_of_projects(own))
        commits += change_notes(session, notes, lambda entry: moved(entry, Identity()), subject)
    elif not dry_run and source != target:
        joined = [target] if known.is_known(target) else []
        rename = Rename(tuple(key for each in (source, *joined) for key in known.keys_of(each)), target)
        # The record has both names, which only private notes may have told so far.
        is_private = any(known.is_private(each) for each in (source, *joined) if each in known.all)
        commits.append(session.add_records([rename], subject, Branch.of(OWNER, is_private)))
    result = {"old": source, "new": target or GLOBAL, "joined": target in known.all, "notes": count}
    return result | {"pages": pages, "commits": commits, "dryRun": dry_run}


def _move_pages(session: Session, known: Projects, pages: list[str], old: str, new: str, *, dry_run: bool) -> list[str]:
    if not new:
        hint = "First move what should stay (gitmem update PAGE --heading Notes --move-to MEMORY.md), and delete it."
        raise Invalid(f"The page {pages[0]} has no place once its project is gone.", hint)
    if waiting := [each.id for each in session.queue.open_proposals() if set(each.targets) & set(pages)]:
        raise Conflict(f"Proposals to {pages[0]} are open: {', '.join(waiting[:10])}.", "Decide them first.")
    is_joined, path = known.is_known(new), projects.page_of(new)
    target = session.to_write(path if path in pages else known.page_to_write(new))
    sources = [session.to_write(each) for each in pages if each != target.path]
    if not is_joined and target.path not in pages and session.snapshot.text(target) is not None:
        raise Conflict(f"{target.path} is another project's page.", "Choose another name.")
    whose = known.identity_for(new if is_joined else old)

    def build(version: Version) -> Change | None:
        text = there = version.text(target.path)
        for source in sources:
            text = _joined(session, source, version.text(source.path) or "", target, text)
        if dry_run or not sources:
            return None
        text = project_pages.stating(target.path, text or "", whose) if there is None else text
        files = dict.fromkeys(each.path for each in sources) | {target.path: encoded(text)}
        return Change(files, Message(f"Move the page of {old} to {new}"))

    commit = session.commit(MAIN, build)
    return [] if dry_run or not sources else [commit]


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
