from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Annotated, NotRequired, get_args

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.base.errors import NotFound, SecretFound
from gitmem.base.text import counted, one_line, to_json
from gitmem.currency.old_forms import hashed_dismissals
from gitmem.currency.records import Dismissal
from gitmem.currency.trusted_lines import confirming
from gitmem.memory.session import Needs, Session
from gitmem.operations import paging
from gitmem.operations.arguments import ANY_CASE, CURSOR, Arguments, OneOrMore, OptionalLabel
from gitmem.operations.operation import tool
from gitmem.operations.tidy import trusted
from gitmem.operations.tidy.facts import Facts
from gitmem.operations.tidy.items import Chore, Item, Kind
from gitmem.rules import projects
from gitmem.rules.access import Rights
from gitmem.rules.branches import Branch


class Tidy(Arguments):
    dismiss: OneOrMore | None = Field(None, description="Ids of items to settle for good, leaving things as they are.")
    kind: Annotated[Kind | None, ANY_CASE] = None
    project: OptionalLabel = None
    cursor: OptionalLabel = CURSOR


class Items(TypedDict):
    items: list[Item]
    nextCursor: str | None
    dismissed: NotRequired[list[str]]


@tool("POST /tidy", Needs.DISK | Needs.PROPOSALS, role=Rights.require_tidier, scopes=("review",), for_curators=True)
def memory_tidy(session: Session, arguments: Tidy) -> Items:
    """What needs a curator's eye, most useful first. Judge each item's `texts`; then make its `call`, or dismiss it."""
    session.rights.require_any_scope(("read",))
    result = Items(items=[], nextCursor=None)
    if arguments.dismiss:
        arguments.refuse("cursor", because="after `dismiss` the list starts again")
        result["dismissed"] = _dismiss(session, arguments)
    chores = _chores(session, arguments.project, lambda kind: arguments.kind in (None, kind))
    found = (item for item, _ in chores if item["id"] not in session.view().dismissed)
    result["items"], result["nextCursor"] = _page(found, arguments.cursor, paging.room_beside(result))
    return result


def _page(found: Iterator[Item], cursor: str | None, room: int) -> tuple[list[Item], str | None]:
    """The cursor is the id of the next item, so that settling one page does not make the next skip any."""
    if cursor:
        items = list(found)
        if cursor.partition("-")[0] not in get_args(Kind):
            raise paging.bad_cursor()
        # If that item has been settled meanwhile, the list starts again.
        found = iter(items[next((at for at, item in enumerate(items) if item["id"] == cursor), 0) :])
    page: list[Item] = []
    for item in found:
        if (room := room - len(to_json(item)) - 1) < 0 and page:
            return page, item["id"]
        page.append(item)
    return page, None


def _chores(session: Session, project: str | None, is_wanted: Callable[[str], bool]) -> Iterator[Chore]:
    known, view = session.known_projects(), session.view()
    only = None
    if projects.asks_for_one(project):
        session.read_in(label := known.existing(project))
        only = known.spellings(label) or [""]
    files = [each.location.path for each in view.trusted_files()]
    files = [path for path in files if only is None or session.project_of_page(path) in only]
    facts = Facts(session, files, only)
    by_kind: dict[Kind, Iterator[Chore]] = {
        "outdated": trusted.outdated_lines(session, files),
        "oversize": trusted.oversize_files(session, files),
        "similar": facts.similar(),
        "promote": facts.to_promote(),
    }
    return (chore for kind, chores in by_kind.items() if is_wanted(kind) for chore in chores)


def _dismiss(session: Session, arguments: Tidy) -> list[str]:
    given = [arguments.dismiss] if isinstance(arguments.dismiss, str) else arguments.dismiss or []
    ids = list(dict.fromkeys(map(str.strip, given)))
    if new := [each for each in ids if each not in session.view().dismissed]:
        kinds = {each.partition("-")[0] for each in new}
        listed = {item["id"]: dismissal for item, dismissal in _chores(session, arguments.project, kinds.__contains__)}
        if unknown := next((each for each in new if each not in listed), None):
            raise NotFound(
                f"There is no item {one_line(unknown, 60)}, so nothing was dismissed. It may be settled already.",
                "Give an item's own `id` from memory_tidy, and the `project` that it was listed with.",
            )
        _record(session, [listed[each] for each in new])
    return ids


def _record(session: Session, dismissals: list[Dismissal]) -> None:
    """One that names a private note is private too."""
    private_ids = session.view().private_entry_ids()
    for private in (False, True):
        if some := [each for each in dismissals if private_ids.isdisjoint(each.about) != private]:
            session.add_records(
                some, f"Dismiss {counted(len(some), 'item')} of tidying", Branch.of(session.rights.identity(), private)
            )


def restate_hashed_dismissals(session: Session) -> None:
    """0.2.0 stored dismissals as hashes of their text, which a purge removes. So first they are stored in words."""
    view = session.view()
    hashed = {each for _, _, metadata in view.entry_texts() for each in hashed_dismissals(metadata)} & view.dismissed
    if hashed:
        files = (each.location.path for each in view.trusted_files())
        flagged = (pair for path in files for pair in session.sources().all_flags(path))
        possible = [confirming(line.text, flag) for line, flags in flagged for flag in flags]
        possible += [dismissal for _, dismissal in _chores(session, None, lambda _: True)]
        for dismissal in dict.fromkeys(each for each in possible if each.item_id in hashed):
            with suppress(SecretFound):  # its line has the very secret that is being purged
                _record(session, [dismissal])
