"""What the index holds of one passage: its columns, and what it refers to."""

import hashlib
from collections.abc import Iterator
from typing import Any

from gitmem.base.text import to_json
from gitmem.base.times import iso
from gitmem.currency import old_forms
from gitmem.currency.records import Closing, Dismissal, Retirement, Supersession
from gitmem.markdown import wiki
from gitmem.markdown.entries import Entry
from gitmem.markdown.metadata import Metadata
from gitmem.markdown.tags import tags_in
from gitmem.rules import paths
from gitmem.rules.paths import Location
from gitmem.rules.project_groups import Rename
from gitmem.search import passages, tense
from gitmem.search.passages import Passage
from gitmem.search.terms import DERIVED, derived_forms, terms_of
from gitmem.search.topics import TOPIC, topics_in

_NO_METADATA = Metadata()


def kind_of(entry: Entry) -> str | None:
    """None for a note. The others are no hits by themselves."""
    if old_forms.is_record(entry):
        return "record"
    return "reaction" if entry.metadata.is_reaction else "filter" if entry.metadata.filter_name else None


def digest_of(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())


def length_of(terms: str) -> int:
    """How many words a passage has. A topic or a derived form is no further word."""
    return terms.count(" ") - 1 - terms.count(f" {TOPIC}") - terms.count(f" {DERIVED}")


def row_of(location: Location, passage: Passage, page_project: str) -> dict[str, Any]:
    """A passage's columns, by name. `page_project` is the stored name of the project whose page it is in."""
    entry, time = passage.entry, passage.time
    kind = kind_of(entry) if entry else "pending" if location.branch.is_pending else None
    note = entry if kind != "record" else None
    metadata = entry.metadata if entry else _NO_METADATA
    tags = " ".join(metadata.tags + metadata.title + metadata.aliases)
    searched = f"{passage.context} {passage.text} {tags}" if kind != "record" else ""
    words = terms_of(searched)
    terms = words + "".join(f"{term} " for term in (*topics_in(words), *derived_forms(searched)))
    return {
        "first_line": passage.first_line,
        "last_line": passage.last_line,
        "length": length_of(terms),
        "client": location.client,
        "in_wiki": location.path.startswith("wiki/"),
        "time": time.timestamp() if time else None,
        "day": passages.day_in_name(location.path) or (time.date().isoformat() if time else None),
        "author": metadata.author or None,
        "project": (note.project.encode() if note else page_project) or None,
        "entry": entry.id if entry else None,
        "pinned": metadata.pinned,
        "archived": metadata.archived,
        "kind": kind,
        "handoff": metadata.git_branch if metadata.handoff else None,
        "queue": old_forms.handoff_queue(note) if note else None,
        "status": passage.status,
        "captured": metadata.captured,
        "reports": bool(entry) and tense.only_reports_work(passage.text),
        "digest": digest_of(passage.text),
        "terms": terms,
        "key": entry.key if entry else None,
        "stamp": iso(entry.time) if entry else None,
        "updated": iso(entry.updated) if entry and entry.updated else None,
        "metadata": to_json(metadata) if metadata else None,
        "record": to_json(entry.record) if entry and entry.record else None,
        "place": to_json(entry.place) if entry and entry.place else None,
        "fence": passage.fence,
        "text": passage.text,
    }


def links_of(passage: Passage) -> Iterator[tuple[str, str]]:
    """Each kind of reference, with its target."""
    entry = passage.entry
    if entry and old_forms.is_record(entry):
        yield from _links_of_record(entry)
        return
    metadata = entry.metadata if entry else _NO_METADATA
    yield from (("tag", paths.fold(tag)) for tag in tags_in(passage.text, metadata.tags))
    yield from (("author", word) for word in paths.fold(metadata.author).split())
    if entry and metadata:
        by_kind = {
            "links": metadata.links,
            "supersedes": metadata.supersedes,
            "copied": old_forms.copied_links(entry),
            "replyTo": [metadata.reply_to],
            "filterName": [metadata.filter_name],
        }
        yield from ((kind, target) for kind, targets in by_kind.items() for target in targets if target)
    yield from (("name", slug) for slug in (passages.names_of(entry) if entry else ()))
    yield from (("wiki", wiki.slug_of_link(target)) for target in wiki.links_in(passage.text))


def _links_of_record(entry: Entry) -> Iterator[tuple[str, str]]:
    yield from (("dismisses", item_id) for item_id in old_forms.dismissed_by(entry))
    match record := old_forms.record_in(entry):
        case Supersession():
            yield from [("supersedes", record.older), ("newer", record.newer)]
        case Closing():
            yield "closes", record.handoff
        case Retirement():
            yield "retires", record.note
        case Dismissal():
            yield "dismisses", record.item_id
        case Rename():
            yield "renames", ""
