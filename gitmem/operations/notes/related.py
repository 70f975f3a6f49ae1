"""What hangs on an entry: comments, reactions, links, backlinks and attachments. Only what the caller may read."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, NotRequired, cast

from typing_extensions import TypedDict

from gitmem.base.errors import Invalid
from gitmem.base.times import iso
from gitmem.markdown import wiki
from gitmem.markdown.entries import Entry
from gitmem.memory.session import Needs, Session, is_entry_id
from gitmem.operations import paging
from gitmem.operations.notes.marks import Marks, marks_of
from gitmem.operations.operation import Provenance, operation, provenance
from gitmem.operations.wiki.page_names import pages_named
from gitmem.rules import paths
from gitmem.search.passages import names_of
from gitmem.search.view import Found, IndexedFile, View
from gitmem.store.repository import Version

_EXCERPT = 400
_MARKS_ROOM = 1500


class Related(Provenance):
    id: NotRequired[str]
    time: NotRequired[str]
    text: NotRequired[str]


class Reaction(TypedDict):
    id: str
    client: str
    reaction: str
    author: NotRequired[str]


class Attachment(TypedDict):
    name: str
    path: str
    size: int


class Thread(Marks, total=False):
    comments: list[Related]
    reactions: list[Reaction]
    links: list[Related]
    backlinks: list[Related]
    attachments: list[Attachment]
    # The latest one.
    correction: Related
    nextCursor: str | None


def thread_of(
    session: Session, version: Version, location: paths.Location, entry: Entry, cursor: str | None, room: int
) -> Thread:
    view = session.view()
    items, cursor = paging.page_by_count(
        _items(view, version, location, entry), lambda item: item, cursor, room - _MARKS_ROOM
    )
    today = view.entry(entry.id)
    thread: dict[str, Any] = {"supersededBy": [], **(marks_of(session, today) if today else {})}
    if today and (corrections := session.currency().corrections(today)):
        thread["correction"] = _related(corrections[0])
    for kind in ("comments", "reactions", "links", "backlinks", "attachments"):
        thread[kind] = [item for its_kind, item in items if its_kind == kind]
    return cast(Thread, thread | {"nextCursor": cursor})


def attachments_of(version: Version, location: paths.Location, entry_id: str) -> list[Attachment]:
    found = version.files(location.attachments_of(entry_id)).items()
    return [
        Attachment(name=path.rpartition("/")[2], path=path, size=version.repository.blob_size(blob))
        for path, blob in found
    ]


def _items(view: View, version: Version, location: paths.Location, entry: Entry) -> Iterator[tuple[str, Any]]:
    yield from (("attachments", each) for each in attachments_of(version, location, entry.id))
    yield from related_to(view, entry)


def related_to(view: View, entry: Entry) -> Iterator[tuple[str, Any]]:
    """Each with its kind: links, comments, reactions or backlinks."""
    yield from (("links", each) for each in _links(view, entry))
    reacted = set()
    for reply in view.linking_to("replyTo", entry.id):
        assert reply.entry
        client, author, reaction = reply.location.client, reply.entry.metadata.author, reply.entry.metadata.reaction
        if not reaction:
            yield "comments", _related(reply)
        elif (client, author, reaction) not in reacted:
            reacted.add((client, author, reaction))
            shown = Reaction(id=reply.entry.id, client=client, reaction=reaction[:32])
            yield "reactions", shown | {"author": author[:100]} if author else shown
    links = [*view.linking_to("links", entry.id), *view.linking_to("wiki", wiki.slugify(entry.id))]
    for slug in sorted(names_of(entry)):
        for found in view.linking_to("wiki", slug):
            named = (note_named(view, target, found.entry) for target in wiki.links_in(found.text))
            if any(note and note.entry == entry for note in named):
                links.append(found)
    linking = {each.id: each for each in links}
    yield from (("backlinks", _related(each)) for each in linking.values())


def _links(view: View, entry: Entry) -> Iterator[Related]:
    """A link to what the caller may not read is left out, just as one that leads nowhere."""
    targets = dict.fromkeys([*entry.metadata.links, *wiki.links_in(entry.content)])
    return filter(None, (linked(view, target, entry) for target in targets))


def linked(view: View, target: str, entry: Entry | None) -> Related | None:
    """The note or the file that a link means. `entry` is the note that has the link, if a note does."""
    if is_entry_id(target) and (found := view.entry(target)):
        return _related(found)
    # Among imported notes a link means another of them, even if a wiki page has that name too.
    note = note_named(view, target, entry)
    if note and entry and note.metadata.imported_from == entry.metadata.imported_from != "":
        return _related(note)
    files: list[IndexedFile] = []
    with suppress(Invalid):
        files += view.files_at(paths.normalise(target))
    files = files or pages_named(view, target.rpartition("/")[2])
    if file := min(files, key=lambda each: not each.location.curated, default=None):
        return Related(**provenance(file.location))  # type: ignore[typeddict-item]
    return _related(note) if note else None


def note_named(view: View, target: str, linking: Entry | None) -> Found | None:
    """The note that a link means by a title, an alias or a file name. One from the linking note's folder goes first."""

    def remoteness(found: Found) -> tuple[bool, bool]:
        assert found.entry
        same_folder = bool(linking) and found.entry.metadata.imported_from == (
            linking and linking.metadata.imported_from
        )
        same_path = paths.fold(f"/{found.entry.metadata.imported_file or found.entry.key}").endswith(
            paths.fold(f"/{target.removesuffix('.md')}.md")
        )
        return not same_folder, not same_path

    return min(view.linking_to("name", wiki.slug_of_link(target)), key=remoteness, default=None)


@operation(Needs.NOTHING)
def resolve_links(session: Session, links: Collection[tuple[str, str]]) -> dict[tuple[str, str], Related | None]:
    """Each link is its target, and the id of the note that has it or else an empty string."""
    view = session.view()
    notes = {entry_id: view.entry(entry_id) for _, entry_id in links}
    return {link: linked(view, link[0], note.entry if (note := notes[link[1]]) else None) for link in links}


def _related(found: Found) -> Related:
    related = Related(**provenance(found.location))  # type: ignore[typeddict-item]
    if found.entry:
        related.update({"id": found.entry.id, "time": iso(found.entry.time)})
    return related | {"text": paging.shortened(found.text[: _EXCERPT + 1], _EXCERPT)}
