"""The index as one caller may see it. Every query starts from here, so the read rule is applied once."""

import json
import math
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from gitmem.currency.old_forms import record_in
from gitmem.currency.records import Record
from gitmem.markdown import tags
from gitmem.markdown.entries import Entry, keyed_id
from gitmem.markdown.metadata import Metadata
from gitmem.rules import paths
from gitmem.rules.access import Rights
from gitmem.rules.branches import DECISIONS, EXTERNAL, MAIN, OWNER, Branch
from gitmem.rules.paths import Location
from gitmem.search.index import BRANCH_SHIFT, EVENTS, FILE_SHIFT, FIRST_PRIVATE_ID, OPEN, CommonTerms

_POSTINGS, _FEWEST_TERMS = 1000, 3
# A term is common from this many passages, and is counted again once the memory's size has changed by this share.
_COMMON, _DRIFT = 100, 0.05
_CORPORA = {"all": "1", "wiki": "path GLOB 'wiki/*'", "memory": "path NOT GLOB 'wiki/*'"}
_COLUMNS = (
    "p.id, f.path, f.branch, p.first_line, p.last_line, p.text, p.status, p.fence, p.time, "
    "coalesce(p.project, ''), p.kind, f.proposal, p.entry, p.stamp, p.updated, p.key, p.metadata, p.record, p.place"
)


@dataclass(frozen=True)
class Found:
    """A passage, as the index has it."""

    id: int
    location: Location
    first_line: int
    last_line: int
    text: str
    entry: Entry | None
    # As in Passage.
    status: str | None = None
    fence: str | None = None
    # As a timestamp.
    time: float | None = None
    # Its project's stored name. Empty for global text.
    project: str = ""
    # As rows.kind_of gives it.
    kind: str | None = None
    # The open proposal that would add it.
    proposal: str = ""

    @property
    def entry_id(self) -> str:
        """Empty for text that is no note."""
        return self.entry.id if self.entry else ""

    @property
    def metadata(self) -> Metadata:
        return self.entry.metadata if self.entry else Metadata()

    @property
    def is_record(self) -> bool:
        return self.kind == "record"

    @property
    def record(self) -> Record | None:
        return record_in(self.entry) if self.entry and self.is_record else None


class IndexedFile(NamedTuple):
    location: Location
    size: int
    title: str | None
    claims: str | None
    updated: str | None


class View:
    def __init__(self, sql: sqlite3.Connection, common: CommonTerms, rights: Rights, curators: Sequence[str]) -> None:
        self.sql = sql
        self._common = common
        self.curators = [OWNER, *curators]
        self.rights = rights
        query = "SELECT no, name, passages, length FROM branches WHERE name NOT IN (?, ?, ?) ORDER BY no"
        rows = sql.execute(query, [DECISIONS, EVENTS, OPEN])
        branches = [(*row, rights.reads_branch(Branch(row[1]))) for row in rows]
        readable = [branch for branch in branches if branch[4]]
        self.main_no = next((branch[0] for branch in branches if branch[1] == MAIN), -1)
        self.trusted_count: int = sum(branch[2] for branch in readable if branch[1] == MAIN)
        # Statistics of what is readable only, or scores would tell of words in other people's notes.
        self.passage_count: int = sum(branch[2] for branch in readable)
        self.mean_length: float = sum(branch[3] for branch in readable) / max(self.passage_count, 1) or 1
        self._id_ranges = _id_ranges(branches)
        self._branches = ",".join(str(branch[0]) for branch in readable)
        self._branch_names = tuple(str(branch[1]) for branch in readable)
        self._sees_all = len(readable) == len(branches)
        self._files = ",".join(map(str, self._granted_files())) if rights.is_external else ""
        self.has_granted_files = bool(self._files)

    def _granted_files(self) -> Iterator[int]:
        """Readable files on branches that are not readable as a whole."""
        rights = self.rights
        query, own_folders = "SELECT no, path, branch FROM files WHERE proposal = ''", []
        if not rights.has_grants:
            query += " AND (path GLOB ? OR path GLOB ?)"
            own_folders = [f"{folder(rights.identity())}*" for folder in (paths.notes_folder, paths.inbox_folder)]
        rows = self.sql.execute(query, own_folders)
        return (
            no
            for no, path, branch in rows
            if not rights.reads_branch(Branch(branch)) and rights.reads(Location(path, Branch(branch)))
        )

    def readable(self, passage_id: str) -> str:
        """SQL that is true when the caller may read the passage with this id."""
        if self._sees_all:
            return "1"
        by_file = f" OR {file_no(passage_id)} IN ({self._files})" if self._files else ""
        return f"({passage_id} >> {BRANCH_SHIFT} IN ({self._branches}){by_file})"

    def passages(self, condition: str, values: Sequence[Any] = (), order: str = "p.id") -> Iterator[Found]:
        """Readable passages, for this package's own use. The condition is SQL on `passages p` and `files f`."""
        return self._passages(f"{self.readable('p.id')} AND {condition}", values, order)

    def said_by(self, kinds: str, target: str) -> list[Found]:
        """The readable notes, and the records, that refer to something in one of these ways, oldest first.

        A shared record counts for every reader, also one who may not read its branch. It is never shown to them.
        """
        is_shared_record = f"p.kind = 'record' AND NOT p.archived AND p.id < {FIRST_PRIVATE_ID}"
        counts = f"({is_shared_record} OR {self.readable('p.id')} AND (p.kind IS NOT 'record' OR NOT p.archived))"
        linked = f"p.id IN (SELECT source FROM links WHERE links.kind IN ({kinds}) AND target = ?)"
        return list(self._passages(f"{linked} AND {counts}", [target], "p.time, p.entry"))

    def _passages(self, condition: str, values: Sequence[Any], order: str) -> Iterator[Found]:
        query = f"SELECT {_COLUMNS} FROM passages p CROSS JOIN files f ON f.no = {file_no('p.id')} WHERE {condition}"
        for passage_id, path, branch, first, last, text, *more in self.sql.execute(f"{query} ORDER BY {order}", values):
            entry = _entry(text, *more[6:]) if more[6] else None
            yield Found(passage_id, Location(path, Branch(branch)), first, last, text, entry, *more[:6])

    def by_ids(self, ids: Iterable[int]) -> dict[int, Found]:
        return {
            found.id: found for found in self.passages("p.id IN (SELECT value FROM json_each(?))", [str(list(ids))])
        }

    def entry(self, entry_id: str) -> Found | None:
        """An import can choose its ids and times, so where branches share an id, the least likely forgery wins."""

        def doubt(found: Found) -> tuple[bool, ...]:
            where, key = found.location, found.entry and found.entry.key
            from_its_key = bool(key) and keyed_id(where.client, where.private, key or "") == entry_id
            return (
                where.client != self.rights.client,
                not from_its_key,
                not where.private,
                where.client.startswith(EXTERNAL),
            )

        return min(self.passages("p.entry = ?", [entry_id], "p.time"), key=doubt, default=None)

    def entries(self) -> Iterator[Found]:
        """All of them, oldest first."""
        return self.passages("p.entry NOTNULL", order="p.time, p.id")

    def entry_with_key(self, branch: Branch, key: str) -> Found | None:
        return next(self.passages("p.key = ? AND f.branch = ?", [key, branch]), None)

    @cached_property
    def renamings(self) -> list[Found]:
        """The owner's, on whichever branch. A reader learns of one only through a project that it can see."""
        linked = "p.id IN (SELECT source FROM links WHERE links.kind = 'renames')"
        return list(self._passages(f"{linked} AND p.client = ? AND NOT p.archived", [OWNER], "p.time, p.entry"))

    @cached_property
    def dismissed(self) -> set[str]:
        """The ids of the items of memory_tidy that a curator has settled."""
        query = (
            "SELECT target FROM links CROSS JOIN passages p ON p.id = source WHERE links.kind = 'dismisses' "
            f"AND NOT archived AND client IN (SELECT value FROM json_each(?)) AND {self.readable('p.id')}"
        )
        return {target for [target] in self.sql.execute(query, [json.dumps(self.curators)])}

    def notes_by_project(self) -> Iterator[tuple[str, int, float]]:
        """Each stored name, or "" for global notes, with how many notes it has and the time of the last."""
        wanted = f"entry NOTNULL AND kind ISNULL AND {self.readable('id')}"
        return self.sql.execute(
            f"SELECT coalesce(project, ''), count(*), max(time) FROM passages WHERE {wanted} GROUP BY 1"
        )

    def count_notes(self, names: Sequence[str]) -> int:
        wanted = f"project IN (SELECT value FROM json_each(?)) AND entry NOTNULL AND {self.readable('id')}"
        return int(self.sql.execute(f"SELECT count(*) FROM passages WHERE {wanted}", [json.dumps(names)]).fetchone()[0])

    def records(self) -> Iterator[Found]:
        kinds = "p.id IN (SELECT source FROM links WHERE links.kind IN ('newer', 'closes', 'retires', 'renames'))"
        return self.passages(kinds, order="p.time, p.id")

    def entries_of_projects(self, names: Sequence[str]) -> Iterator[Found]:
        """Oldest first. The name "" stands for global notes."""
        among = "coalesce(p.project, '') IN (SELECT value FROM json_each(?))"
        return self.passages(
            f"p.entry NOTNULL AND p.kind IS NOT 'record' AND {among}", [json.dumps(names)], "p.time, p.id"
        )

    def last_written(self, client: str) -> float:
        """When a client last wrote a note of its own accord, as a timestamp; or 0."""
        query = "SELECT no FROM branches WHERE name IN (?, ?)"
        last = 0.0
        for [no] in self.sql.execute(query, [Branch.of(client, private) for private in (False, True)]).fetchall():
            # The newest files are at the end of a branch's ids.
            recent = "SELECT * FROM passages WHERE id BETWEEN ? AND ? AND entry NOTNULL ORDER BY id DESC LIMIT 200"
            span = no << BRANCH_SHIFT, (no + 1 << BRANCH_SHIFT) - 1
            last = max(
                last, self.sql.execute(f"SELECT max(time) FROM ({recent}) WHERE NOT captured", span).fetchone()[0] or 0
            )
        return last

    def tag_counts(self) -> Iterator[tuple[str, str, int]]:
        """Each tag, in lower case, with each project that has it and in how many passages."""
        tagged = "links CROSS JOIN passages p ON p.id = source WHERE links.kind = 'tag' AND p.kind IS NOT 'pending'"
        query = f"SELECT target, coalesce(project, ''), count(*) FROM {tagged} AND {self.readable('source')}"
        return self.sql.execute(f"{query} GROUP BY 1, 2")

    def tagged(self, tag: str) -> Iterator[Found]:
        return (each for each in self.passages(*with_tag("p.id", tag)) if not each.proposal)

    def saved_filters(self) -> Iterator[Found]:
        """All of them, oldest first."""
        named = "p.id IN (SELECT source FROM links WHERE kind = 'filterName')"
        return self.passages(f"{named} AND NOT p.archived", order="p.time")

    def entry_texts(self) -> Iterator[tuple[str, str, str]]:
        """Each entry's id, text and metadata as JSON. A shared entry that the caller may not read has no text."""
        readable, shared = self.readable("id"), f"id < {FIRST_PRIVATE_ID}"
        columns = f"entry, iif({readable}, text, ''), coalesce(metadata, '{{}}')"
        return self.sql.execute(f"SELECT {columns} FROM passages WHERE entry NOTNULL AND ({shared} OR {readable})")

    def private_entry_ids(self) -> set[str]:
        query = f"SELECT entry FROM passages WHERE id >= ? AND entry NOTNULL AND {self.readable('id')}"
        return {row[0] for row in self.sql.execute(query, [FIRST_PRIVATE_ID])}

    def doubled_entries(self) -> Iterator[tuple[Location, Location]]:
        """Pairs of files on one branch that have an entry in common. The first has the shorter name."""
        query = (
            f"SELECT DISTINCT f.path, g.path, f.branch FROM passages p JOIN passages q ON q.entry = p.entry "
            f"JOIN files f ON f.no = {file_no('p.id')} JOIN files g ON g.no = {file_no('q.id')} "
            f"WHERE f.branch = g.branch AND (length(f.path), f.path) < (length(g.path), g.path)"
        )
        return (
            (Location(first, Branch(branch)), Location(second, Branch(branch)))
            for first, second, branch in self.sql.execute(query)
        )

    def tips(self) -> dict[str, str]:
        return dict(self.sql.execute("SELECT name, tip FROM branches WHERE tip NOTNULL"))

    def linking_to(self, kind: str, target: str) -> Iterator[Found]:
        linked = "p.id IN (SELECT source FROM links WHERE kind = ? AND target = ?)"
        return self.passages(f"{linked} AND NOT p.archived AND f.proposal = ''", [kind, target], "p.time, p.id")

    def counts(self, terms: Iterable[str]) -> dict[str, int]:
        """How many readable passages hold each term."""
        matches = {any_of([term]): term for term in terms}
        count = "(SELECT count(*) FROM words WHERE words MATCH value AND rowid BETWEEN {} AND {})"
        total = " + ".join(count.format(*span) for span in self._id_ranges) or "0"
        rows = self.sql.execute(f"SELECT value, {total} FROM json_each(?)", [json.dumps(list(matches))])
        return {matches[match]: found for match, found in rows}

    def rough_counts(self, terms: Iterable[str]) -> dict[str, int]:
        """A common term is slow to count, so its count is kept while it is near enough."""
        total, known = self._common.get(self._branch_names, (0, {}))
        if abs(self.passage_count - total) > total * _DRIFT:
            total, known = self._common[self._branch_names] = self.passage_count, {}
        wanted = set(terms)
        counted = self.counts(wanted - known.keys())
        known.update((term, count) for term, count in counted.items() if count >= _COMMON)
        return {term: known[term] for term in wanted & known.keys()} | counted

    def rarity(self, count: int) -> float:
        """BM25's weight for a term that this many passages hold."""
        total = self.passage_count + 1
        return math.log(1 + (total - min(count, total) + 0.5) / (count + 0.5))

    def without_authors(self, text: str) -> str:
        """A name sways a model more than the rest of a question does, and a named author has a bonus of its own."""
        query = f"SELECT 1 FROM links WHERE kind = 'author' AND target = ? AND {self.readable('source')}"
        kept = re.sub(
            r"(\w+)(?:['’]s)?",
            lambda word: "" if self.sql.execute(query, [paths.fold(word[1])]).fetchone() else word[0],
            text,
        )
        return kept if kept.strip() else text

    def files(self, corpus: str, after: str = "") -> Iterator[IndexedFile]:
        """The readable files whose paths sort after `after`, in that order."""
        return self._files_where(f"path > ? AND {_CORPORA[corpus]}", after)

    def files_at(self, *wanted: str) -> Iterator[IndexedFile]:
        return self._files_where("path IN (SELECT value FROM json_each(?))", json.dumps(wanted))

    def pages_with_slugs(self, *slugs: str) -> Iterator[IndexedFile]:
        return self._files_where("slug IN (SELECT value FROM json_each(?))", json.dumps(slugs))

    def pages(self) -> Iterator[IndexedFile]:
        """The curated ones first."""
        for match in ("GLOB", "NOT GLOB"):
            yield from self._files_where(f"path {match} '{paths.SYNTHESES}*' AND {_CORPORA['wiki']}")

    def trusted_files(self) -> Iterator[IndexedFile]:
        return self._files_where("branch = ?", MAIN)

    def conflict_copies(self) -> Iterator[IndexedFile]:
        return self._files_where("path GLOB '*.conflict-????????*'")

    def _files_where(self, condition: str, *values: Any) -> Iterator[IndexedFile]:
        query = "SELECT path, branch, size, title, claims, updated FROM files"
        for path, branch, *rest in self.sql.execute(
            f"{query} WHERE {condition} AND proposal = '' ORDER BY path", values
        ):
            if self.rights.reads(location := Location(path, Branch(branch))):
                yield IndexedFile(location, *rest)


def _entry(text: str, entry_id: str, stamp: str, updated: str | None, key: str | None, *objects: str | None) -> Entry:
    metadata, record, place = (json.loads(each) if each else dict[str, Any]() for each in objects)
    time, changed = datetime.fromisoformat(stamp), datetime.fromisoformat(updated) if updated else None
    return Entry(entry_id, time, text, key, Metadata(metadata), changed, record=record, place=place)


def with_tag(passage_id: str, tag: str) -> tuple[str, list[str]]:
    """SQL, and its values, that is true of a passage with this tag or one below it."""
    tag = paths.fold(tags.plain(tag))
    # "0" is the character after "/", so the range is the tag and all below it.
    tagged = "kind = 'tag' AND target >= ? AND target < ? AND (target = ? OR target > ?)"
    return f"{passage_id} IN (SELECT source FROM links WHERE {tagged})", [tag, tag + "0", tag, tag + "/"]


def rarest(counts: Mapping[str, int], share_searched: float = 1) -> list[str]:
    """The terms to find candidates by: the rarest, up to a number of occurrences, but a few in any case."""
    by_rarity = sorted(filter(counts.get, counts), key=lambda term: (counts[term], term))
    totals = accumulate(map(counts.__getitem__, by_rarity))
    return by_rarity[: max(sum(total * share_searched <= _POSTINGS for total in totals), _FEWEST_TERMS)]


def any_of(terms: Iterable[str]) -> str:
    """An FTS5 query. A term never holds a quote, and ends in * only if it is a prefix."""
    return " OR ".join(f'"{term[:-1]}"*' if term.endswith("*") else f'"{term}"' for term in terms)


def file_no(passage_id: str) -> str:
    return f"({passage_id} >> {FILE_SHIFT} & {(1 << BRANCH_SHIFT - FILE_SHIFT) - 1})"


def _id_ranges(branches: list[tuple[Any, ...]]) -> list[tuple[int, int]]:
    """The fewest ranges of ids that cover the readable branches and no other."""
    ranges: list[tuple[int, int]] = []
    joins_last = False
    for no, *_, readable in branches:
        if readable:
            start = ranges.pop()[0] if joins_last else no << BRANCH_SHIFT
            ranges.append((start, (no + 1 << BRANCH_SHIFT) - 1))
        joins_last = readable
    return ranges
