from typing import Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.markdown import entries
from gitmem.markdown.lines import BOM, split_keeping_ends
from gitmem.memory import Session, is_entry_id, no_such_entry, no_such_file
from gitmem.operations import paging, past
from gitmem.operations.base import Arguments, Label, Operation, OptionalLabel
from gitmem.paths import Location
from gitmem.store.repository import Version
from gitmem.times import iso


class Get(Arguments):
    path: Label = Field(description="Such as MEMORY.md; or an entry id.")
    first: int = Field(1, alias="from", ge=0, description="First line, from 1.")
    lines: int | None = Field(None, ge=1)
    column: int = Field(1, ge=0, description="`nextColumn`, to go on inside a long line.")
    at: OptionalLabel = Field(None, description="A commit or a date, to read it as it was.")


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


class About(TypedDict):
    path: str
    commit: str
    client: str
    curated: bool
    id: NotRequired[str]
    time: NotRequired[str]
    key: NotRequired[str | None]
    metadata: NotRequired[dict[str, Any]]


class Text(About, Window):
    pass


def get(session: Session, arguments: Get) -> Text:
    entry_id = arguments.path.strip() if is_entry_id(arguments.path) else None
    if entry_id and arguments.at:
        location = past.entry_location(session, entry_id)
    else:
        location = session.to_read(session.find_entry(entry_id).location.path if entry_id else arguments.path)
    branch = location.branch
    version = past.version_at(session, branch, arguments.at) if arguments.at else session.snapshot.branch(branch)
    about = About(path=location.path, commit=version.commit, client=location.client, curated=location.curated)
    text = (
        _entry(version, location, entry_id, about)
        if entry_id
        else _file(version, location, session.path(arguments.path))
    )
    return Text(**about, **_window(text, arguments, paging.room_beside(about)))


def _file(version: Version, location: Location, asked: str) -> str:
    text = version.text(version.spelling(location.path))
    if text is None:
        raise no_such_file(asked)
    return text.removeprefix(BOM)


def _entry(version: Version, location: Location, entry_id: str, about: About) -> str:
    placed = entries.find(version.text(location.path) or "", entry_id)
    if placed is None:
        raise no_such_entry(entry_id)
    entry = placed.entry
    about.update({"id": entry.id, "time": iso(entry.time), "key": entry.key and paging.shortened(entry.key, 1100)})
    # Only a hand edit can make metadata larger than its limit.
    about["metadata"] = dict(paging.take(entry.metadata.items(), 6000)[0])
    return entry.content


def _window(text: str, arguments: Get, room: int) -> Window:
    """Whole lines, unless one alone is too long. The pages, joined, are the text."""
    lines = split_keeping_ends(text)
    first, skip = max(arguments.first, 1), max(arguments.column, 1) - 1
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
        "lines": count or int(bool(column)),
        "totalLines": len(lines),
        "truncated": more,
        "nextFrom": first + count if more else None,
        "nextColumn": column,
    }


OPERATION = Operation(
    "memory_get",
    "Read a file, or one entry with its comments and links. If `truncated`, call again with `nextFrom` as `from`.",
    Get,
    Text,
    get,
    scopes=("read",),
    route="GET /files/{path}",
)
