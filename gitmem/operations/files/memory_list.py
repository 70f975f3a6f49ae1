import fnmatch
import re

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.memory.session import Session
from gitmem.operations import paging
from gitmem.operations.arguments import CURSOR, Arguments, Operation, OptionalLabel
from gitmem.operations.notes.memory_search import Corpus
from gitmem.rules import paths

_CORPORA = {"all": "1", "wiki": "path GLOB 'wiki/*'", "memory": "path NOT GLOB 'wiki/*'"}


class List(Arguments):
    corpus: Corpus = "all"
    pattern: OptionalLabel = Field(None, description="A glob on the path or the file name.")
    cursor: OptionalLabel = CURSOR


class File(TypedDict):
    path: str
    size: int
    client: str
    curated: bool


class Files(TypedDict):
    files: list[File]
    nextCursor: str | None


def list_files(session: Session, arguments: List) -> Files:
    pattern = paths.fold(arguments.pattern or "*").removeprefix("./")
    # `**/` also stands for no folder at all, and a folder stands for what is in it.
    globs = {pattern, pattern.replace("**/", ""), pattern.rstrip("/") + "/*"}
    matches = re.compile("|".join(map(fnmatch.translate, globs))).match
    with session.view() as view:
        found = (
            File(path=location.path, size=size, client=location.client, curated=location.curated)
            for location, size, *_ in view.files(f"path > ? AND {_CORPORA[arguments.corpus]}", [arguments.cursor or ""])
            if matches(folded := paths.fold(location.path)) or matches(folded.rpartition("/")[2])
        )
        files, more = paging.take(found, paging.room_beside("x" * 800))
    return Files(files=files, nextCursor=files[-1]["path"] if more else None)


OPERATION = Operation(
    "memory_list",
    "List the files in memory that you may read. To find something by its content, use memory_search.",
    List,
    Files,
    list_files,
    scopes=("read",),
    route="GET /files",
)
