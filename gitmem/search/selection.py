"""Which passages a search may return, as SQL, so that it applies before any cut."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from gitmem.currency.verdicts import State
from gitmem.search.index import FIRST_PRIVATE_ID
from gitmem.search.view import Found, View, file_no, with_tag

if TYPE_CHECKING:
    from gitmem.search.filters import Filter

# The kinds of reference that bear on whether a note is still true.
SAYINGS = "'supersedes', 'copied', 'closes', 'retires'"
_DATED = "p.time NOTNULL AND NOT p.in_wiki"
_MAY_BE_IN_STATE: dict[State, str] = {
    "archived": "p.archived",
    "expired": """p.metadata LIKE '%"expires"%'""",
    "superseded": f"(p.handoff NOTNULL OR p.entry IN (SELECT target FROM links WHERE links.kind IN ({SAYINGS})))",
    "handoff": "p.handoff NOTNULL",
}


@dataclass(frozen=True)
class Selection:
    corpus: str = "all"
    client: str | None = None
    tag: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    filter: "Filter | None" = None
    pinned: bool | None = None
    shared_only: bool = False
    captured: bool | None = None
    # Keep to text that is stored under these names, where "" is global text; or to all the rest.
    projects: Sequence[str] | None = None
    other_projects: bool = False
    # Keep to notes in this state. Currency.admits has the last word on that, and on what is current.
    state: State | None = None
    # Also the lines that open proposals add.
    with_pending: bool = False

    def timeline(self, view: View, after: tuple[bool, float, int] | None = None) -> Iterator[Found]:
        """Entries, the pinned first and then the newest. `after` has those two facts of one, and its passage's id."""
        condition, values = self.sql(view)
        if after:
            condition, values = f"{condition} AND (p.pinned, p.time, p.id) < (?, ?, ?)", [*values, *after]
        return view.passages(f"p.entry NOTNULL AND {condition}", values, "p.pinned DESC, p.time DESC, p.id DESC")

    def in_time_order(self, view: View, beyond: tuple[float, int] | None, *, newest_first: bool) -> Iterator[Found]:
        """Notes, and the sections of dated files. `beyond` has the time and the id of a passage to go on from."""
        condition, values = self.sql(view)
        if beyond:
            condition, values = (
                f"{condition} AND (p.time, p.id) {'<' if newest_first else '>'} (?, ?)",
                [*values, *beyond],
            )
        return view.passages(
            f"{_DATED} AND {condition}", values, "p.time DESC, p.id DESC" if newest_first else "p.time, p.id"
        )

    def dates(self, view: View) -> Iterator[tuple[float, str | None]]:
        """Of each of those, its time; and for a file's section, the day in the file's name."""
        condition, values = self.sql(view)
        return view.sql.execute(
            f"SELECT time, iif(entry ISNULL, day, NULL) FROM passages p WHERE {_DATED} AND {condition}", values
        )

    def sql(self, view: View) -> tuple[str, list[Any]]:
        """A condition on `passages p`."""
        conditions: list[str] = [
            view.readable("p.id"),
            "coalesce(p.kind, 'pending') = 'pending'" if self.with_pending else "p.kind ISNULL",
        ]
        values: list[Any] = []

        def add(condition: str, *own: Any) -> None:
            conditions.append(condition)
            values.extend(own)

        if not (self.state == "archived" or (self.filter and self.filter.wants_archived)):
            add("NOT p.archived")
        if self.corpus != "all":
            add("p.in_wiki = ?", self.corpus == "wiki")
        if self.client:
            add("p.client = ?", self.client.strip().lower())
        if self.pinned is not None:
            add("p.pinned = ?", self.pinned)
        if self.captured is not None:
            add("p.captured" if self.captured else "NOT p.captured")
        if self.shared_only:
            add("+p.id < ?", FIRST_PRIVATE_ID)
        if self.since:
            add("p.time >= ?", self.since.timestamp())
        if self.until:
            add("p.time <= ?", self.until.timestamp())
        if self.tag:
            condition, own = with_tag("+p.id", self.tag)
            add(condition, *own)
        if self.projects is not None:
            add(f"{'NOT ' if self.other_projects else ''}{in_projects(self.projects)}")
        if self.state:
            add(_MAY_BE_IN_STATE[self.state])
        if self.filter:
            view.sql.create_function("passes", 8, self.filter)
            columns = "p.text, p.client, path, branch, p.time, 0 + strftime('%s', p.updated), p.metadata, p.project"
            # In a CASE, so that it never sees, or fails on, a row that the caller may not read.
            passes = f"(SELECT passes({columns}) FROM files WHERE no = {file_no('p.id')})"
            return f"CASE WHEN {' AND '.join(conditions)} THEN {passes} END", values
        return " AND ".join(conditions), values


def in_projects(names: Iterable[str]) -> str:
    """SQL that is true of a row of `passages p` that is stored under one of these names."""
    listed = ", ".join("'" + name.replace("'", "''") + "'" for name in names)
    return f"coalesce(p.project, '') IN ({listed})"
