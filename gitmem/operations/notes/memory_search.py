from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Literal, NotRequired, cast

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.base.errors import Unavailable
from gitmem.base.times import iso
from gitmem.currency.trusted_lines import Outdated
from gitmem.currency.verdicts import State
from gitmem.markdown.tags import tags_in
from gitmem.memory.session import Needs, Session
from gitmem.operations import paging
from gitmem.operations.arguments import ANY_CASE, CURSOR, Arguments, OptionalLabel, QueryText
from gitmem.operations.notes.marks import Marks, marks_of
from gitmem.operations.operation import Provenance, provenance, tool
from gitmem.rules import projects
from gitmem.rules.projects import Projects
from gitmem.search.answers import answers
from gitmem.search.preference import Preference
from gitmem.search.query import parse_query
from gitmem.search.ranking import Ranking
from gitmem.search.selection import Selection
from gitmem.search.snippets import snippet
from gitmem.search.view import Found

if TYPE_CHECKING:
    from gitmem.search.embeddings import Vectors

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
    project: OptionalLabel = Field(
        None,
        description="This repository's notes come first. A name keeps to that one and global notes; * prefers none.",
    )
    tag: OptionalLabel = None
    since: OptionalLabel = Field(None, description="An ISO date or time, or an age such as 3d.")
    until: OptionalLabel = None
    filter: QueryText = Field(None, description="CEL, such as pinned && content.contains('x'), or archived; or @name.")
    state: Annotated[State | None, ANY_CASE] = Field(None, description="Only notes in this state.")
    cursor: OptionalLabel = CURSOR


class Hit(Provenance, Marks):
    startLine: int
    endLine: int
    score: float
    snippet: str
    project: NotRequired[str]
    id: NotRequired[str]
    time: NotRequired[str]
    key: NotRequired[str | None]
    tags: NotRequired[list[str]]
    pinned: NotRequired[bool]
    archived: NotRequired[bool]
    private: NotRequired[bool]
    replyTo: NotRequired[str]
    # The open proposal that would add this line. Nobody has reviewed it.
    pending: NotRequired[str]
    # Of a claim.
    status: NotRequired[str]
    outdated: NotRequired[list[Outdated]]


class Hits(TypedDict):
    results: list[Hit]
    nextCursor: str | None
    notice: NotRequired[str]


@tool("GET /search", Needs.DISK)
def memory_search(session: Session, arguments: Search) -> Hits:
    """Search the memory that all agents share: notes, MEMORY.md and the wiki. Use it before you answer about past work,
    people, preferences or decisions. Hits with curated=true were reviewed; others are one client's word. Read more with
    memory_get."""
    with selection_of(session, arguments) as selection:
        return _search(session, arguments, selection)


@contextmanager
def selection_of(session: Session, arguments: Search) -> Iterator[Selection]:
    """All but `project`. A filter that has failed on some note raises at the end."""
    compiled = None
    if arguments.filter:
        from gitmem.operations.notes.saved_filters import compile_filter

        compiled = compile_filter(session, arguments.filter)
    yield Selection(
        arguments.corpus,
        arguments.client,
        arguments.tag,
        session.when(arguments.since) if arguments.since else None,
        session.when(arguments.until, day_end=True) if arguments.until else None,
        compiled,
        state=arguments.state,
    )
    if compiled:
        compiled.check()


def _search(session: Session, arguments: Search, selection: Selection) -> Hits:
    most = min(arguments.max_results, _MOST_HITS)
    vectors, notice = _by_meaning(session, arguments.query) if arguments.query else (None, None)
    view, known = session.view(), session.known_projects()
    current, about = "" if arguments.project else known.current, known.current
    if arguments.project and arguments.project.strip() != projects.ANY:
        about = only = known.meant_by(arguments.project)
        selection = replace(selection, projects=["", *known.spellings(only)])
        session.read_in(only)
        if only and only not in known.all:
            notice = f"The project {only} has nothing yet, so this is only global text. There are: {known.listed()}."
    notice = " ".join(filter(None, [notice, *paging.take(session.held_back(), 700)])) or None
    if arguments.query is None:
        return _page(*_timeline(session, known, current, selection, most, arguments.cursor), notice)
    query = parse_query(arguments.query, session.now.date())
    meaning = vectors.cosines_to(view.without_authors(query.text)) if vectors else None
    preference = Preference.of(known, current, query.text, view)
    ranking, handoffs = Ranking(view, query, replace(selection, with_pending=True), preference, meaning), []
    if query.asks_where_work_stopped:
        wanted = {*map(known.resolve, preference.named)} or ({about} if about else {"", *known.all})
        handoffs = session.currency().where_work_stopped(wanted, session.git_branch)
    found = answers(ranking, session.currency(), selection.state, handoffs)

    def shown(hit: tuple[Found, float]) -> Hit:
        return hit_of(session, known, *hit, ranking.weights)

    return _page(*paging.page_by_count(found, shown, arguments.cursor, paging.room_beside(notice), most), notice)


def _page(results: list[Hit], cursor: str | None, notice: str | None) -> Hits:
    page = Hits(results=results, nextCursor=cursor)
    return page | {"notice": notice} if notice else page


def _by_meaning(session: Session, query: str) -> tuple["Vectors | None", str | None]:
    """The vectors to search with, and a notice if the search must do without the model, wholly or in part."""
    try:
        vectors = session.vectors()
    except Unavailable as error:
        return None, f"This search used words alone. {error.message} {error.hint}"
    if not vectors or not vectors.model.knows_language_of(query):
        return None, None
    notice = None
    if (missing := vectors.count_missing()) > _EMBEDDED_AT_ONCE:
        session.jobs.start("index")
        notice = "Some notes are still being embedded, and were searched by their words alone."
    elif missing:
        vectors.fill(missing)
    return vectors, notice


def _timeline(
    session: Session, known: Projects, current: str, selection: Selection, most: int, cursor: str | None
) -> tuple[list[Hit], str | None]:
    """The current project's and global notes, and then those of other projects.

    The cursor is the place of the last entry, not a count, so that notes written meanwhile repeat nothing.
    """
    first = ["", *known.spellings(current)]
    parts = (
        [replace(selection, projects=first, other_projects=rest) for rest in (False, True)] if current else [selection]
    )
    part, after = 0, None
    if cursor:
        try:
            number, pinned, time, passage_id = cursor.split(":")
            part, after = paging.numbers(number)[0], (int(pinned) == 1, float(time), paging.numbers(passage_id)[0])
        except ValueError:
            raise paging.bad_cursor() from None

    def place(found: Found) -> str:
        assert found.entry
        its_part = 1 if current and found.project not in first else 0
        return f"{its_part}:{found.entry.metadata.pinned:d}:{found.entry.time.timestamp()}:{found.id}"

    currency = session.currency()
    notes = (each.timeline(currency.view, None if at else after) for at, each in enumerate(parts[part:]))
    found = (note for note in chain.from_iterable(notes) if currency.admits(note, selection.state))
    # The room is for a notice, which may name every project.
    return paging.page(
        found, lambda each: hit_of(session, known, each, 0.0, {}), place, paging.room_beside("") - 2000, most
    )


def hit_of(session: Session, known: Projects, found: Found, score: float, terms: Mapping[str, float]) -> Hit:
    text, start = snippet(found.text, terms, found.fence)
    first, last, location = found.first_line, found.last_line, found.location
    if last - first > _LONG_PASSAGE_LINES:
        first += found.text.count("\n", 0, start)
        last = min(last, first + text.count("\n"))
    hit = Hit(**provenance(location), startLine=first, endLine=last, score=round(score, 3), snippet=text)  # type: ignore[typeddict-item]
    if found.project:
        hit["project"] = known.resolve(found.project)
    if entry := found.entry:
        hit.update({"id": entry.id, "time": iso(entry.time), "key": entry.key and paging.shortened(entry.key, 2000)})
        if tags := tags_in(entry.content, entry.metadata.tags):
            hit["tags"] = paging.take(tags, 400)
        if entry.metadata.pinned:
            hit["pinned"] = True
        if entry.metadata.archived:
            hit["archived"] = True
        if location.private:
            hit["private"] = True
        if entry.metadata.reply_to:
            hit["replyTo"] = entry.metadata.reply_to[:64]
        hit.update(cast(Hit, marks_of(session, found)))
    if found.proposal:
        hit["pending"] = found.proposal
    if found.status:
        hit["status"] = found.status
    if location.curated and (outdated := session.sources().outdated_in(location.path, first, last)):
        hit["outdated"] = outdated[:5]
    return hit
