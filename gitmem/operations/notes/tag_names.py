"""Listing tags, and renaming or merging them."""

from collections import Counter
from dataclasses import replace
from typing import Any

from gitmem.base.errors import Invalid, NotFound
from gitmem.base.text import one_line
from gitmem.markdown import tags
from gitmem.markdown.entries import Entry
from gitmem.memory.session import Needs, Session
from gitmem.operations.notes.bulk_edits import change_notes
from gitmem.operations.operation import operation
from gitmem.rules.access import Rights
from gitmem.rules.paths import fold


@operation(Needs.DISK)
def list_tags(session: Session, project: str | None) -> list[dict[str, Any]]:
    """The most used first."""
    is_wanted, counts = session.known_projects().keeping_to(project), Counter[str]()
    for tag, its_project, count in session.view().tag_counts():
        if is_wanted(its_project):
            counts[tag] += count
    return [{"tag": tag, "count": count} for tag, count in counts.most_common()]


@operation(Needs.FRESH_DISK, role=Rights.identity, scopes=("write",))
def rename_tag(session: Session, old: str, new: str, project: str | None, *, dry_run: bool) -> dict[str, Any]:
    """Rename a tag and those below it, in the notes that the caller may change. `left` says where it stays."""
    old, new = tags.plain(old), tags.plain(new)
    if not tags.can_be_written(new) or old == new:
        raise Invalid(
            f"#{one_line(new, 80)} cannot be the new name.", "Give another word with no spaces, such as ops/db."
        )
    session.writer.scan(new=new)
    is_wanted = session.known_projects().keeping_to(project)
    if not (found := [each for each in session.view().tagged(old) if is_wanted(each.project)]):
        raise NotFound(f"Nothing has the tag #{one_line(old, 80)}.", "`gitmem tags` lists them.")
    notes, left = [], set()
    for each in found:
        if each.entry and session.rights.writes(each.location):
            notes.append(each)
        else:
            left.add(each.location.path)

    def renamed(entry: Entry) -> Entry:
        listed = [tags.renamed(tag, old, new) for tag in entry.metadata.tags]
        changes = {} if listed == entry.metadata.tags else {"tags": list({fold(tag): tag for tag in listed}.values())}
        return replace(
            entry, content=tags.renamed_in_text(entry.content, old, new), metadata=entry.metadata.changed(changes)
        )

    commits = [] if dry_run else change_notes(session, notes, renamed, f"Rename the tag #{old} to #{new}")
    return {"old": old, "new": new, "notes": len(notes), "commits": commits, "left": sorted(left), "dryRun": dry_run}
