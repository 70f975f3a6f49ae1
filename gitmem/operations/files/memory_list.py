import fnmatch
import re

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.memory.session import Needs, Session
from gitmem.operations import paging
from gitmem.operations.arguments import CURSOR, Arguments, OptionalLabel
from gitmem.operations.notes.memory_search import Corpus
from gitmem.operations.operation import Provenance, provenance, tool
from gitmem.rules import paths


class List(Arguments):
    corpus: Corpus = "all"
    pattern: OptionalLabel = Field(None, description="A glob on the path or the file name.")
    cursor: OptionalLabel = CURSOR


class File(Provenance):
    size: int


class Files(TypedDict):
    files: list[File]
    nextCursor: str | None


@tool("GET /files", Needs.DISK)
def memory_list(session: Session, arguments: List) -> Files:
    """List the files in memory that you may read. To find something by its content, use memory_search."""
    pattern = paths.fold(arguments.pattern or "*").removeprefix("./")
    # `**/` also stands for no folder at all, and a folder stands for what is in it.
    globs = {pattern, pattern.replace("**/", ""), pattern.rstrip("/") + "/*"}
    matches = re.compile("|".join(map(fnmatch.translate, globs))).match
    found = (
        File(**provenance(location), size=size)
        for location, size, *_ in session.view().files(arguments.corpus, after=arguments.cursor or "")
        if matches(folded := paths.fold(location.path)) or matches(folded.rpartition("/")[2])
    )
    files, cursor = paging.page(found, lambda file: file, lambda file: file["path"])
    return Files(files=files, nextCursor=cursor)
