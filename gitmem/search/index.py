"""The index: one SQLite file that every process brings up to the branch tips, by diff, before it reads."""

import re
import sqlite3
from collections.abc import Iterable, Sequence

from gitmem.base.database import Database, Outdated
from gitmem.base.errors import Busy
from gitmem.base.text import fingerprint, to_json
from gitmem.markdown import wiki
from gitmem.markdown.project_pages import identity_of
from gitmem.review.queue import Queue
from gitmem.rules import paths
from gitmem.rules.attachments import as_text
from gitmem.rules.branches import DECISIONS, MAIN, Branch, is_client
from gitmem.rules.paths import Location
from gitmem.search import passages, reviews
from gitmem.search.passages import Passage
from gitmem.search.rows import length_of, links_of, row_of
from gitmem.search.terms import TOKEN_CHARACTERS
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.store.trees import FileChange

# Raise it whenever the schema, the passages or the terms change.
VERSION = 9

# A passage's id is its branch, file and position. So read rights are ranges of ids, and neighbours are id ± 1.
FILE_SHIFT, BRANCH_SHIFT = 20, 44
FIRST_PRIVATE_BRANCH = 1 << 18
FIRST_PRIVATE_ID = FIRST_PRIVATE_BRANCH << BRANCH_SHIFT

_SCHEMA = f"""
CREATE TABLE branches (no INTEGER PRIMARY KEY, name UNIQUE, tip, passages DEFAULT 0, length DEFAULT 0);
-- `proposal` is empty but for the lines that an open one adds. `project` is of a page, and `made_in` of a proposal.
CREATE TABLE files (
    no INTEGER PRIMARY KEY, path, branch, proposal DEFAULT '', size, slug, title, claims, updated, project, made_in,
    UNIQUE (path, branch, proposal)
);
CREATE INDEX of_projects ON files (path) WHERE project NOTNULL OR made_in NOTNULL;
CREATE INDEX proposed ON files (proposal) WHERE proposal != '';
CREATE INDEX pages ON files (slug) WHERE slug NOTNULL;
CREATE TABLE passages (
    id INTEGER PRIMARY KEY, first_line, last_line, length, client, in_wiki, time, day, author, project,
    entry, pinned, archived, kind, handoff, queue, status, reports, captured,
    digest, terms, key, stamp, updated, metadata, record, place, fence, text
);
CREATE INDEX by_entry ON passages (entry) WHERE entry NOTNULL;
CREATE INDEX by_key ON passages (key) WHERE key NOTNULL;
CREATE INDEX timeline ON passages (pinned, time, id, client, project) WHERE entry NOTNULL;
-- What choosing candidates reads, without the text that makes a row long.
CREATE INDEX narrow ON passages (id, kind, archived, time, day, in_wiki, client, project);
CREATE INDEX by_project ON passages (project, pinned, time) WHERE project NOTNULL;
-- `handoff` is the git branch of a note that is one.
CREATE INDEX handoffs ON passages (time, project) WHERE handoff NOTNULL;
CREATE INDEX old_handoffs ON passages (handoff, time, queue, entry) WHERE queue NOTNULL;
CREATE INDEX captures ON passages (project, time) WHERE captured;
CREATE INDEX by_digest ON passages (digest);
-- Each text, in the order in which it last came, so that only the latest need be checked for a vector.
CREATE TABLE arrivals (no INTEGER PRIMARY KEY, digest UNIQUE);
CREATE TABLE vectors (model, digest, vector, UNIQUE (model, digest));
CREATE INDEX by_time ON passages (time) WHERE time NOTNULL AND NOT in_wiki;
CREATE INDEX by_day ON passages (day);
CREATE TABLE links (source, kind, target, PRIMARY KEY (kind, target, source)) WITHOUT ROWID;
CREATE INDEX by_source ON links (source);
CREATE VIRTUAL TABLE words USING fts5 (
    terms, content = passages, content_rowid = id, tokenize = "ascii tokenchars '{TOKEN_CHARACTERS}'"
);
CREATE TABLE decisions (file PRIMARY KEY, proposal, status, client, time, overruled, record) WITHOUT ROWID;
CREATE INDEX decided ON decisions (proposal);
-- The sources of each rejected proposal, and the lines that it would have added.
CREATE TABLE rejected (about, file, PRIMARY KEY (about, file)) WITHOUT ROWID;
CREATE INDEX rejected_in ON rejected (file);
CREATE INDEX by_status ON decisions (status, time);
CREATE INDEX by_proposer ON decisions (client, time);
CREATE INDEX disputed ON decisions (time) WHERE overruled;
-- The commits on main that propose, accept, merge or undo something, oldest first.
CREATE TABLE events (commit_id, proposal, accepts, reworded, merges, undoes, sources);
CREATE INDEX by_proposal ON events (proposal);
CREATE INDEX by_merged ON events (merges);
CREATE INDEX undos ON events (undoes) WHERE undoes NOTNULL;
-- The text that each change with sources brought to main, whether or not it still stands there.
CREATE TABLE sourced (text, path, sources, PRIMARY KEY (text, path)) WITHOUT ROWID
"""
_MANY_FILES = 100
# About a second's work, where a file costs as much as some more bytes.
_BYTES_AT_ONCE, _BYTES_PER_FILE = 1_000_000, 1000
# Rows in `branches` that say how far `events` has followed main, and which open proposals the index has.
EVENTS, OPEN = Branch("events"), Branch("open")
_TAIL_TEXT = re.compile(rb"\r?\n## \d\d:\d\d\r?\n<!-- gitmem:entry ")


# For each set of readable branches: how many passages they had, and how many of those held each common term.
CommonTerms = dict[tuple[str, ...], tuple[int, dict[str, int]]]


class Index:
    def __init__(self, store: Store, queue: Queue) -> None:
        self._store, self._queue = store, queue
        self.database = Database(store.folder / "cache/index.db", _SCHEMA, VERSION)
        self.common_terms: CommonTerms = {}
        self._bytes_left: int | None = None

    def reading(
        self, snapshot: Snapshot, branches: Sequence[Branch] | None, *, at_once: bool = False
    ) -> sqlite3.Connection:
        """Start a read, at least as new as the snapshot in these branches. None is all, and the open proposals.

        With `at_once` it raises Busy where it would have to wait for another process, or to index much.
        """
        self._bytes_left = _BYTES_AT_ONCE if at_once else None
        self.database.stop_reading()
        self.database.refresh()
        if self._behind(snapshot, branches):
            with self.database.transaction(briefly=at_once) as sql:
                # From the tips as they are under the lock, so that the index never goes back to older ones.
                for branch, old, new in self._behind(snapshot.renewed(), branches):
                    self._follow(sql, branch, old, new)
        return self.database.start_reading()

    def is_sound(self) -> bool:
        try:
            self.database.stop_reading()
            self.database.sql.execute("INSERT INTO words (words, rank) VALUES ('integrity-check', 1)")
            return self.database.is_sound()
        except sqlite3.DatabaseError:
            return False

    def _behind(
        self, snapshot: Snapshot, branches: Sequence[Branch] | None
    ) -> list[tuple[Branch, str | None, str | None]]:
        indexed = {Branch(name): tip for name, tip in self.database.sql.execute("SELECT name, tip FROM branches")}
        if branches is None:
            known = [*snapshot.content_tips(), *(each for each in indexed if each.holds_files), DECISIONS]
            tips = {branch: snapshot.tip(branch) for branch in known}
            # A proposal's change never alters, so its name says enough.
            ids = self._queue.branch_ids()
            tips[OPEN] = fingerprint(" ".join([tips[DECISIONS] or "", *ids])) if ids else None
        else:
            tips = {branch: snapshot.tip(branch) for branch in branches}
        if DECISIONS in tips or MAIN in tips:
            tips[EVENTS] = snapshot.tip(MAIN)
        return [(branch, indexed.get(branch), tip) for branch, tip in tips.items() if indexed.get(branch) != tip]

    def _follow(self, sql: sqlite3.Connection, branch: Branch, old: str | None, new: str | None) -> None:
        number = _number_of(sql, branch)
        if branch == OPEN:
            self._index_open_proposals(sql)
        elif old and not self._store.has(old):
            raise Outdated("the index follows a history that the store does not have")
        elif branch == EVENTS and new:
            reviews.index_events(sql, self._store, old, new)
        changes = [] if branch in (EVENTS, OPEN) else self._store.changes(old, new)
        self._spend(changes)
        for change in changes:
            if branch == DECISIONS:
                reviews.index_decision(sql, self._store, self._queue, change)
            elif paths.belongs_on(change.path, branch):
                self._index_file(sql, number, Location(change.path, branch), change)
        if len(changes) > _MANY_FILES:
            sql.execute("INSERT INTO words (words) VALUES ('optimize')")  # or each term is looked up in many segments
        sql.execute("UPDATE branches SET tip = ? WHERE no = ?", [new, number])

    def _spend(self, changes: Iterable[FileChange]) -> None:
        if self._bytes_left is None:
            return
        for blob in (change.new for change in changes if change.new and change.regular):
            self._bytes_left -= _BYTES_PER_FILE + self._store.blob_size(blob)
            if self._bytes_left < 0:
                raise Busy("The search index is still being built.", "Try again.")

    def _index_open_proposals(self, sql: sqlite3.Connection) -> None:
        """Clients' own, on a branch for each. One that gitmem opened, or that was pushed, is nobody's word."""
        wanted = {
            each.id: each for each in self._queue.open_proposals() if each.change.by_gitmem and is_client(each.client)
        }
        had = sql.execute("SELECT no, path, branch, proposal FROM files WHERE proposal != ''").fetchall()
        for file_no, path, branch, proposal_id in had:
            if proposal_id not in wanted:
                first_id = _number_of(sql, branch) << BRANCH_SHIFT | file_no << FILE_SHIFT
                self._replace(sql, first_id, Location(path, Branch(branch)), [])
                sql.execute("DELETE FROM files WHERE no = ?", [file_no])
        for proposal in (wanted[each] for each in sorted(wanted.keys() - {row[3] for row in had})):
            changes = self._store.changes(proposal.base, proposal.change.id)
            self._spend(changes)
            for change in changes:
                location = Location(change.path, Branch.pending_of(proposal.client))
                project = identity_of(change.path, self._store.read_text(change.new or change.old)).encode()
                values = change.path, location.branch, proposal.id, project or None, proposal.made_in or None
                insert = "INSERT INTO files (path, branch, proposal, project, made_in) VALUES (?, ?, ?, ?, ?)"
                file_no = sql.execute(insert, values).lastrowid or 0
                first_id = _number_of(sql, location.branch) << BRANCH_SHIFT | file_no << FILE_SHIFT
                self._replace(sql, first_id, location, reviews.proposed_lines(self._store, proposal, change), project)

    def _index_file(self, sql: sqlite3.Connection, branch_no: int, location: Location, change: FileChange) -> None:
        where = [location.path, location.branch]
        known = sql.execute("SELECT no FROM files WHERE path = ? AND branch = ?", where).fetchone()
        if not change.new or not change.regular:
            if known:
                self._replace(sql, branch_no << BRANCH_SHIFT | known[0] << FILE_SHIFT, location, [])
                sql.execute("DELETE FROM files WHERE no = ?", known)
            return
        data = self._store.read_blob(change.new)
        text = (as_text(data) or "") if location.is_attachment else data.decode(errors="replace")
        page = wiki.read(location.path, text) if location.path.startswith("wiki/") else None
        described = [wiki.slugify(wiki.stem(location.path)), page.title, to_json(page.claims)] if page else [None] * 3
        updated = str(page.fields.get("updatedAt", "")) if page else None
        project = identity_of(location.path, text).encode() if location.curated else ""
        values = [known and known[0], *where, len(data), *described, updated, project or None]
        file_no = sql.execute("REPLACE INTO files VALUES (?, ?, ?, '', ?, ?, ?, ?, ?, ?, NULL)", values).lastrowid or 0
        first_id = branch_no << BRANCH_SHIFT | file_no << FILE_SHIFT
        if not location.holds_entries:
            self._replace(sql, first_id, location, passages.of_file(location, text, page), project)
            return
        old = self._store.read_blob(change.old) if known and change.old else b""
        if old.endswith(b"\n") and data.startswith(old) and _TAIL_TEXT.match(data, len(old)):
            # An append costs the same however long the note is.
            [last] = sql.execute(
                "SELECT max(id) FROM passages WHERE id BETWEEN ? AND ?", _id_range(first_id)
            ).fetchone()
            tail = passages.of_note(location, data[len(old) :].decode(errors="replace"), old.count(b"\n") + 1)
            self._replace(sql, last + 1 if last else first_id, location, tail)
        else:
            self._replace(sql, first_id, location, passages.of_note(location, text))

    def _replace(
        self,
        sql: sqlite3.Connection,
        first_id: int,
        location: Location,
        found: Iterable[Passage],
        page_project: str = "",
    ) -> None:
        """Make these the file's passages from `first_id` on."""
        span = _id_range(first_id)
        numbered = list(zip(range(span[0], span[1] + 1), found, strict=False))
        rows = [{"id": passage_id} | row_of(location, passage, page_project) for passage_id, passage in numbered]
        old = dict(sql.execute("SELECT id, terms FROM passages WHERE id BETWEEN ? AND ?", span))
        new = {row["id"]: row["terms"] for row in rows}
        if old:
            sql.executemany(
                "INSERT INTO words (words, rowid, terms) VALUES ('delete', ?, ?)", sorted(old.items() - new.items())
            )
            sql.execute("DELETE FROM passages WHERE id BETWEEN ? AND ?", span)
            sql.execute("DELETE FROM links WHERE source BETWEEN ? AND ?", span)
        if rows:
            insert = f"INSERT INTO passages ({', '.join(rows[0])}) VALUES ({', '.join('?' * len(rows[0]))})"
            sql.executemany(insert, [tuple(row.values()) for row in rows])
        sql.executemany("REPLACE INTO arrivals (digest) VALUES (:digest)", rows)
        sql.executemany("INSERT INTO words (rowid, terms) VALUES (?, ?)", sorted(new.items() - old.items()))
        links = ((passage_id, *link) for passage_id, passage in numbered for link in links_of(passage))
        sql.executemany("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", links)
        grown = sum(row["length"] for row in rows) - sum(map(length_of, old.values()))
        sql.execute(
            "UPDATE branches SET passages = passages + ?, length = length + ? WHERE no = ?",
            [len(new) - len(old), grown, first_id >> BRANCH_SHIFT],
        )


def _number_of(sql: sqlite3.Connection, branch: Branch) -> int:
    if row := sql.execute("SELECT no FROM branches WHERE name = ?", [branch]).fetchone():
        return int(row[0])
    [count] = sql.execute("SELECT count(*) FROM branches").fetchone()
    number: int = count + FIRST_PRIVATE_BRANCH if branch.is_private else count
    sql.execute("INSERT INTO branches (no, name) VALUES (?, ?)", [number, branch])
    return number


def _id_range(first_id: int) -> tuple[int, int]:
    return first_id, first_id | (1 << FILE_SHIFT) - 1
