from collections.abc import Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.base.errors import Unavailable
from gitmem.base.times import iso
from gitmem.markdown import entries
from gitmem.markdown.metadata import names
from gitmem.memory.session import Session
from gitmem.operations import paging
from gitmem.operations.arguments import ANY_CASE, CURSOR, Arguments, Operation, OptionalLabel, QueryText
from gitmem.search.query import parse_query
from gitmem.search.ranking import Ranking
from gitmem.search.selection import Selection
from gitmem.search.snippets import snippet
from gitmem.search.view import Found, View

if TYPE_CHECKING:
    from gitmem.search.embeddings import Vectors
    from gitmem.search.filters import Filter

Corpus = Annotated[Literal["memory", "wiki", "all"], ANY_CASE]
# More hits than this cannot fit in one result.
_MOST_HITS = 100
_LONG_PASSAGE_LINES = 60
# A few new notes are embedded on the spot; more go to the background.
_EMBEDDED_AT_ONCE = 32


class Search(Arguments):
    query: QueryText = Field(None, description="A question or keywords, in any language. Omit for the latest notes.")
    corpus: Corpus = "all"
    max_results: int = Field(8, ge=1, description="Default 8.")
    client: OptionalLabel = Field(None, description="Only this writer's text.")
    tag: OptionalLabel = None
    since: OptionalLabel = Field(None, description="An ISO date or time, or an age such as 3d.")
    until: OptionalLabel = None
    filter: QueryText = Field(None, description="CEL, such as pinned && content.contains('x'), or archived; or @name.")
    cursor: OptionalLabel = CURSOR


class Hit(TypedDict):
    path: str
    startLine: int
    endLine: int
    score: float
    snippet: str
    client: str
    curated: bool
    id: NotRequired[str]
    time: NotRequired[str]
    key: NotRequired[str | None]
    tags: NotRequired[list[str]]
    pinned: NotRequired[bool]
    archived: NotRequired[bool]
    private: NotRequired[bool]
    replyTo: NotRequired[str]
    supersededBy: NotRequired[list[str]]


class Hits(TypedDict):
    results: list[Hit]
    nextCursor: str | None
    notice: NotRequired[str]


def search(session: Session, arguments: Search) -> Hits:
    if not arguments.filter:
        return _search(session, arguments, None)
    from gitmem.operations.notes.saved_filters import compile_filter

    compiled = compile_filter(session, arguments.filter)
    hits = _search(session, arguments, compiled)
    compiled.check()
    return hits


def _search(session: Session, arguments: Search, compiled: "Filter | None") -> Hits:
    selection = Selection(
        arguments.corpus,
        arguments.client,
        arguments.tag,
        session.when(arguments.since) if arguments.since else None,
        session.when(arguments.until, day_end=True) if arguments.until else None,
        compiled,
    )
    most = min(arguments.max_results, _MOST_HITS)
    vectors, notice = _by_meaning(session, arguments.query) if arguments.query else (None, None)
    with session.view() as view:
        if arguments.query is None:
            return _timeline(view, selection, most, arguments.cursor)
        [skip] = paging.numbers(arguments.cursor)
        query = parse_query(arguments.query, session.now.date())
        likeness = vectors.likeness_to(view.without_authors(query.text)) if vectors else None
        ranking = Ranking(view, query, selection, likeness)
        scored = list(islice(ranking.hits(), skip, skip + most + 1))
        found = view.by_ids(hit.id for hit in scored)
        hits = (_hit(view, found[hit.id], hit.score, ranking.weights) for hit in scored[:most])
        results, cut = paging.take(hits, paging.room_beside(notice))
    page = Hits(results=results, nextCursor=str(skip + len(results)) if cut or len(scored) > most else None)
    return page | {"notice": notice} if notice else page


def _by_meaning(session: Session, query: str) -> tuple["Vectors | None", str | None]:
    """With a notice if the search must do without the model, wholly or in part."""
    try:
        vectors = session.vectors()
    except Unavailable as error:
        return None, f"This search used words alone. {error.message} {error.hint}"
    if not vectors or not vectors.model.knows_language_of(query):
        return None, None
    session.look_at_disk()
    notice = None
    if (missing := vectors.count_missing()) > _EMBEDDED_AT_ONCE:
        session.start_job("embed")
        notice = "Some notes are still being embedded, and were searched by their words alone."
    elif missing:
        vectors.fill(missing)
    return vectors, notice


def _timeline(view: View, selection: Selection, most: int, cursor: str | None) -> Hits:
    condition, values = selection.sql(view)
    if cursor:
        # The place of the last entry, not a count, so that notes written meanwhile repeat nothing.
        try:
            pinned, time, passage_id = cursor.split(":")
            values += [int(pinned) == 1, float(time), paging.numbers(passage_id)[0]]
        except ValueError:
            raise paging.bad_cursor() from None
        condition += " AND (p.pinned, p.time, p.id) < (?, ?, ?)"
    found = view.passages(f"p.entry NOTNULL AND {condition}", values, "p.pinned DESC, p.time DESC, p.id DESC")
    pairs: Iterator[tuple[Found, Hit]] = ((each, _hit(view, each, 0.0, {})) for each in found)
    page, more = paging.take(pairs, paging.room_beside(""), most, size=lambda pair: pair[1])
    last = page[-1][0] if more else None
    following = last and last.entry and f"{int('pinned' in page[-1][1])}:{last.entry.time.timestamp()}:{last.id}"
    return Hits(results=[hit for _, hit in page], nextCursor=following or None)


def _hit(view: View, found: Found, score: float, terms: Mapping[str, float]) -> Hit:
    text, start = snippet(found.text, terms)
    first, last, location = found.first_line, found.last_line, found.location
    if last - first > _LONG_PASSAGE_LINES:
        first += found.text.count("\n", 0, start)
        last = min(last, first + text.count("\n"))
    hit = Hit(
        path=location.path,
        startLine=first,
        endLine=last,
        score=round(score, 3),
        snippet=text,
        client=location.client,
        curated=location.curated,
    )
    if entry := found.entry:
        fields = entry.metadata
        hit.update({"id": entry.id, "time": iso(entry.time), "key": entry.key and paging.shortened(entry.key, 2000)})
        if tags := entries.tags_in(entry.content, names(fields.get("tags"))):
            hit["tags"] = paging.take(tags, 400)[0]
        if fields.get("pinned") is True:
            hit["pinned"] = True
        if fields.get("archived") is True:
            hit["archived"] = True
        if location.private:
            hit["private"] = True
        if isinstance(fields.get("replyTo"), str):
            hit["replyTo"] = fields["replyTo"][:64]
        if corrections := view.corrections_of(entry.id):
            hit["supersededBy"] = corrections
    return hit


OPERATION = Operation(
    "memory_search",
    "Search the memory that all agents share: notes, MEMORY.md and the wiki. Use it before you answer about past "
    "work, people, preferences or decisions. Hits with curated=true were reviewed; others are one client's word. "
    "Read more with memory_get.",
    Search,
    Hits,
    search,
    scopes=("read",),
    route="GET /search",
)
