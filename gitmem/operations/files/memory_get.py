import base64
from typing import Any, NotRequired, cast

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.base.errors import Invalid
from gitmem.base.text import one_line, to_json
from gitmem.base.times import iso
from gitmem.currency.trusted_lines import Outdated
from gitmem.markdown import entries
from gitmem.markdown.edits import sections_with
from gitmem.markdown.lines import split_keeping_ends
from gitmem.markdown.project_pages import identity_of
from gitmem.memory.session import Needs, Session, is_entry_id, no_such_entry, no_such_file
from gitmem.operations import paging
from gitmem.operations.arguments import Arguments, OneOrMore, OptionalLabel
from gitmem.operations.history import versions
from gitmem.operations.notes.marks import Marks, marks_of
from gitmem.operations.notes.related import Thread, thread_of
from gitmem.operations.operation import Provenance, WithImage, operation, provenance, tool
from gitmem.rules import attachments
from gitmem.rules.paths import Location
from gitmem.search.view import Found
from gitmem.store.repository import Version

# Models take no larger.
_LARGEST_IMAGE = 5 << 20
_ABOUT_A_NOTE, _LEAST_TEXT = 300, 500


class Get(Arguments):
    path: OneOrMore = Field(description="Such as MEMORY.md; `project` for this repository's trusted page; or note ids.")
    heading: OptionalLabel = Field(None, description="Only this section.")
    first: int = Field(1, alias="from", ge=0, description="First line, from 1.")
    lines: int | None = Field(None, ge=1)
    column: int = Field(1, ge=0, description="`nextColumn`, to go on inside a long line.")
    at: OptionalLabel = Field(None, description="A commit or a date, to read it as it was.")
    cursor: OptionalLabel = Field(None, description="For more of an entry's comments and links.")


Window = TypedDict(
    "Window",
    {
        "text": str,
        "from": int,
        "lines": int,
        "totalLines": int,
        "truncated": bool,
        "nextFrom": int | None,
        "nextColumn": int | None,
    },
)


class About(Provenance, Thread):
    commit: str
    project: NotRequired[str]
    id: NotRequired[str]
    time: NotRequired[str]
    key: NotRequired[str | None]
    metadata: NotRequired[dict[str, Any]]
    outdated: NotRequired[list[Outdated]]
    warnings: NotRequired[list[str]]
    # Of an attachment. One that is not text has `data`, in base64, and pages by `column`, which counts bytes.
    mimeType: NotRequired[str]
    size: NotRequired[int]
    data: NotRequired[str]


class Text(About, Window):
    pass


class Note(Provenance, Marks):
    id: str
    time: str
    text: str
    # If so, ask for this id alone.
    truncated: bool
    project: NotRequired[str]


class Notes(TypedDict):
    entries: list[Note]
    notFound: list[str]
    # Those that there was no room for.
    notRead: list[str]


@tool("GET /files/{path}", Needs.DISK)
def memory_get(session: Session, arguments: Get) -> Text | Notes:
    """Read a file, or a note with its comments and links. If `truncated`, call again with `nextFrom` as `from`."""
    if isinstance(arguments.path, list):
        arguments.refuse("heading", "first", "lines", "column", "at", "cursor", because="`path` is a list of ids")
        return _notes(session, arguments.path)
    entry_id = arguments.path.strip() if is_entry_id(arguments.path) else None
    if not entry_id:
        arguments.refuse("cursor", because="it pages an entry's comments, and a file pages by `from`")
    if entry_id and arguments.at:
        location = versions.entry_location(session, entry_id)
    else:
        location = session.to_read(session.find_entry(entry_id).location.path if entry_id else arguments.path)
    version = versions.version_at(session, location.branch, arguments.at)
    about = About(**provenance(location), commit=version.commit)  # type: ignore[typeddict-item]
    if entry_id:
        text = _entry(session, version, location, entry_id, about, arguments.cursor)
    elif (data := version.read(version.spelling(location.path))) is None:
        raise no_such_file(session.path(arguments.path))
    elif location.is_attachment:
        return _attachment(data, about, arguments)
    else:
        text = data.decode("utf-8-sig", errors="replace")
    if location.curated and (project := identity_of(location.path, text).encode()):
        about["project"] = session.known_projects().resolve(project)
    if location.curated and not arguments.at and (outdated := session.sources().outdated_in(location.path)):
        about["outdated"] = paging.take((each for each in outdated if each["line"] >= arguments.first), 2000)
    paging.add_warnings(about, [] if arguments.at else session.held_back(location.path))
    return Text(**about, **_window(text, arguments, paging.room_beside(about)))


def _notes(session: Session, ids: list[str]) -> Notes:
    if wrong := next((each for each in ids if not is_entry_id(each)), None):
        raise Invalid(f"{one_line(wrong, 80)!r} is no entry id.", "A list holds ids only. Read files one at a time.")
    found = {entry_id: session.view().entry(entry_id) for entry_id in dict.fromkeys(map(str.strip, ids))}
    result = Notes(entries=[], notFound=[entry_id for entry_id, note in found.items() if not note], notRead=list(found))
    notes = [note for note in found.values() if note]
    room = paging.room_beside(result)
    # Each has an even share, and what the shorter ones leave.
    text_room = paging.even_share([len(to_json(note.text[:room])) for note in notes], room - _ABOUT_A_NOTE * len(notes))
    result["entries"] = paging.take((_note(session, note, max(text_room, _LEAST_TEXT)) for note in notes), room)
    result["notRead"] = [note.entry_id for note in notes[len(result["entries"]) :]]
    return result


def _note(session: Session, found: Found, room: int) -> Note:
    assert found.entry
    text = paging.fitting(found.text, room)
    about = {**provenance(found.location), "id": found.entry_id, "time": iso(found.entry.time)}
    note = cast(Note, about | {"text": text, "truncated": text != found.text} | marks_of(session, found))
    return note | {"project": session.known_projects().resolve(found.project)} if found.project else note


@operation(Needs.NOTHING)
def whole_file(session: Session, path: str, at: str | None = None) -> bytes:
    """A file's exact bytes, at any length, for a download."""
    location = session.to_read(path)
    if (data := versions.version_at(session, location.branch, at).read(location.path)) is None:
        raise no_such_file(session.path(path))
    return data


def _attachment(data: bytes, about: About, arguments: Get) -> Text:
    text, image = attachments.as_text(data), attachments.image_type(data)
    about.update(
        {"size": len(data), "mimeType": image or ("application/octet-stream" if text is None else "text/plain")}
    )
    result = Text(**about, **_window("" if image else text or "", arguments, paging.room_beside(about)))
    if text is not None and not image:
        return result
    start = max(arguments.column, 1) - 1
    end = start + paging.room_beside(result) // 4 * 3
    result.update({"data": base64.b64encode(data[start:end]).decode(), "truncated": end < len(data)})
    if end < len(data):
        result.update({"nextFrom": 1, "nextColumn": end + 1})
    return cast(Text, WithImage(result, data, image)) if image and not start and len(data) <= _LARGEST_IMAGE else result


def _entry(
    session: Session, version: Version, location: Location, entry_id: str, about: About, cursor: str | None
) -> str:
    placed = entries.find(version.text(location.path) or "", entry_id)
    if placed is None:
        raise no_such_entry(entry_id)
    entry = placed.entry
    about.update({"id": entry.id, "time": iso(entry.time), "key": entry.key and paging.shortened(entry.key, 1100)})
    metadata = entry.metadata
    if metadata.project:
        about["project"] = session.known_projects().resolve(entry.project.encode())
        metadata = metadata.changed({"project": about["project"]})
    if (today := session.view().entry(entry_id)) and version.commit == session.snapshot.tip(location.branch):
        linked = [each for each, _ in session.currency().links_from(today) if session.view().entry(each)]
        if not set(linked) <= set(metadata.supersedes):  # with the links that others have made
            metadata = metadata.changed({"supersedes": list(dict.fromkeys(metadata.supersedes + linked))})
    # Only a hand edit can make metadata larger than its limit.
    about["metadata"] = dict(paging.take(metadata.items(), 5000))
    room = paging.share_of(paging.room_beside(about) - 500, entry.content)
    thread = thread_of(session, version, location, entry, cursor, room)
    about.update(thread)  # type: ignore[typeddict-item]
    return entry.content


def _window(text: str, arguments: Get, room: int) -> Window:
    """Cut one page from a text: whole lines, unless one alone is too long. The pages, joined, are the text."""
    lines = split_keeping_ends(text)
    first, skip = max(arguments.first, 1), max(arguments.column, 1) - 1
    total = len(lines)
    if arguments.heading:
        section, end = sections_with(arguments.heading, text).span(arguments.heading)
        first, lines = max(first, section.start + 1), lines[:end]
    wanted = lines[first - 1 : first - 1 + min(arguments.lines or room, room)]
    wanted[:1] = [line[skip:] for line in wanted[:1]]
    whole = "".join(wanted)
    shown = paging.fitting(whole, room)
    column = None
    if shown != whole and "\n" in shown:
        shown = shown[: shown.rindex("\n") + 1]
    elif shown != whole:
        column = skip + len(shown) + 1
    count = len(wanted) if shown == whole else shown.count("\n")
    more = first + count <= len(lines)
    return {
        "text": shown,
        "from": first,
        "lines": 1 if column else count,
        "totalLines": total,
        "truncated": more,
        "nextFrom": first + count if more else None,
        "nextColumn": column,
    }
