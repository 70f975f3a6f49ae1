"""The index: one SQLite file that every process brings up to the branch tips, by diff, before it reads."""

import hashlib
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gitmem.base.database import Database, Outdated
from gitmem.base.errors import Busy
from gitmem.base.text import to_json
from gitmem.base.times import iso, parsed_time
from gitmem.markdown import wiki
from gitmem.markdown.metadata import Metadata
from gitmem.markdown.records import read_record
from gitmem.markdown.statements import statements_changed
from gitmem.markdown.tags import tags_in
from gitmem.review.decisions import Decision
from gitmem.rules import paths, projects
from gitmem.rules.attachments import as_text
from gitmem.rules.branches import DECISIONS, MAIN, Branch
from gitmem.rules.paths import Location
from gitmem.search import passages, tense
from gitmem.search.passages import Passage
from gitmem.search.terms import DERIVED, TOKEN_CHARACTERS, derived_forms, terms_of
from gitmem.search.topics import TOPIC, topics_in
from gitmem.store.repository import Commit
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.store.trees import FileChange

# Raise it whenever the schema, the passages or the terms change.
VERSION = 8

# A passage's id is its branch, file and position. So read rights are ranges of ids, and neighbours are id ± 1.
FILE_SHIFT, BRANCH_SHIFT = 20, 44
FIRST_PRIVATE_BRANCH = 1 << 18

_SCHEMA = f"""
CREATE TABLE branches (no INTEGER PRIMARY KEY, name UNIQUE, tip, passages DEFAULT 0, length DEFAULT 0);
CREATE TABLE files (no INTEGER PRIMARY KEY, path, branch, size, slug, title, claims, updated, UNIQUE (path, branch));
CREATE INDEX pages ON files (slug) WHERE slug NOTNULL;
CREATE TABLE passages (
    id INTEGER PRIMARY KEY, first_line, last_line, length, client, in_wiki, time, day, author, project,
    entry, pinned, archived, aside, handoff, status, reports, captured,
    digest, terms, key, stamp, updated, metadata, record, fence, text
);
CREATE INDEX by_entry ON passages (entry) WHERE entry NOTNULL;
CREATE INDEX by_key ON passages (key) WHERE key NOTNULL;
CREATE INDEX timeline ON passages (pinned, time, id, client, project) WHERE entry NOTNULL;
-- What choosing candidates reads, without the text that makes a row long.
CREATE INDEX narrow ON passages (id, aside, archived, time, day, in_wiki, client, project);
CREATE INDEX by_project ON passages (project, pinned, time) WHERE project NOTNULL;
-- `handoff` is the git branch of a note that is one.
CREATE INDEX handoffs ON passages (handoff, project, time) WHERE handoff NOTNULL;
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
CREATE TABLE decisions (file PRIMARY KEY, status, client, time, overruled, record) WITHOUT ROWID;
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
_NO_METADATA = Metadata()
# A row in `branches` that says how far `events` has followed main.
EVENTS = Branch("events")
_TAIL_TEXT = re.compile(rb"\r?\n## \d\d:\d\d\r?\n<!-- gitmem:entry ")


# For each set of readable branches: how many passages they had, and how many of those held each common term.
CommonTerms = dict[tuple[str, ...], tuple[int, dict[str, int]]]


class Index:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.database = Database(store.folder / "cache/index.db", _SCHEMA, VERSION)
        self.common_terms: CommonTerms = {}
        self._bytes_left: int | None = None

    def reading(
        self, snapshot: Snapshot, branches: Sequence[Branch] | None, *, at_once: bool = False
    ) -> sqlite3.Connection:
        """Start a read, at least as new as the snapshot in these branches. None is all that hold files.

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
            branches = [*snapshot.content_tips(), *(indexed.keys() - {DECISIONS, EVENTS})]
        tips = {branch: snapshot.tip(branch) for branch in branches}
        if DECISIONS in tips or MAIN in tips:
            tips[EVENTS] = snapshot.tip(MAIN)
        return [(branch, indexed.get(branch), tip) for branch, tip in tips.items() if indexed.get(branch) != tip]

    def _follow(self, sql: sqlite3.Connection, branch: Branch, old: str | None, new: str | None) -> None:
        if old and not self._store.has(old):
            raise Outdated("the index follows a history that the store does not have")
        row = sql.execute("SELECT no FROM branches WHERE name = ?", [branch]).fetchone()
        if row is None:
            count = sql.execute("SELECT count(*) FROM branches").fetchone()[0]
            row = [count + FIRST_PRIVATE_BRANCH if branch.is_private else count]
            sql.execute("INSERT INTO branches (no, name) VALUES (?, ?)", [row[0], branch])
        if branch == EVENTS and new:
            self._index_events(sql, old, new)
        changes = [] if branch == EVENTS else self._store.changes(old, new)
        self._spend(changes)
        for change in changes:
            if branch == DECISIONS:
                self._index_decision(sql, change)
            elif paths.belongs_on(change.path, branch):
                self._index_file(sql, row[0], Location(change.path, branch), change)
        if len(changes) > _MANY_FILES:
            sql.execute("INSERT INTO words (words) VALUES ('optimize')")  # or each term is looked up in many segments
        sql.execute("UPDATE branches SET tip = ? WHERE no = ?", [new, row[0]])

    def _spend(self, changes: Iterable[FileChange]) -> None:
        if self._bytes_left is None:
            return
        for blob in (change.new for change in changes if change.new and change.regular):
            self._bytes_left -= _BYTES_PER_FILE + self._store.blob_size(blob)
            if self._bytes_left < 0:
                raise Busy("The search index is still being built.", "Try again.")

    def _index_events(self, sql: sqlite3.Connection, old: str | None, new: str) -> None:
        for commit in self._store.commits(new, [old], oldest_first=True):
            message, merges = commit.message, commit.parents[-1] if len(commit.parents) > 1 else None
            if merges or commit.undoes or commit.is_proposal:
                row = commit.id, message.proposal or None, bool(message.accepted_by), bool(message.reworded)
                more = merges, commit.undoes or None, message.sources or None
                sql.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, *more))
            if message.sources or message.accepted_by:
                self._index_sourced(sql, commit)

    def _index_sourced(self, sql: sqlite3.Connection, commit: Commit) -> None:
        """An acceptance has its proposal's sources, and may have other words."""
        query = "SELECT sources FROM events WHERE proposal = ? AND sources NOTNULL"
        own = commit.message.sources
        if not commit.parents or not (
            row := [own] if own else sql.execute(query, [commit.message.proposal]).fetchone()
        ):
            return
        for change in self._store.changes(commit.parents[0], commit.id):
            added, _ = statements_changed(change.path, *map(self._store.read_text, (change.old, change.new)))
            sql.executemany("REPLACE INTO sourced VALUES (?, ?, ?)", [(text, change.path, *row) for text in added])

    def _index_decision(self, sql: sqlite3.Connection, change: FileChange) -> None:
        sql.execute("DELETE FROM decisions WHERE file = ?", [ascii(change.path)])
        record = self._store.read_blob(change.new) if change.new and change.regular else None
        if decision := Decision.decode(record):
            time = parsed_time(decision.time)
            values = [decision.status, decision.client, time.timestamp() if time else 0, bool(decision.overruled)]
            sql.execute("INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?)", [ascii(change.path), *values, record])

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
        values = [known and known[0], *where, len(data), *described, updated]
        file_no = sql.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid or 0
        first_id = branch_no << BRANCH_SHIFT | file_no << FILE_SHIFT
        if not location.holds_entries:
            self._replace(sql, first_id, location, passages.of_file(location, text, page))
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

    def _replace(self, sql: sqlite3.Connection, first_id: int, location: Location, found: Iterable[Passage]) -> None:
        """Make these the file's passages from `first_id` on."""
        span = _id_range(first_id)
        numbered = list(zip(range(span[0], span[1] + 1), found, strict=False))
        rows = [{"id": passage_id} | _row(location, passage) for passage_id, passage in numbered]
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
        links = ((passage_id, *link) for passage_id, passage in numbered for link in _links(passage))
        sql.executemany("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", links)
        grown = sum(row["length"] for row in rows) - sum(map(_length, old.values()))
        sql.execute(
            "UPDATE branches SET passages = passages + ?, length = length + ? WHERE no = ?",
            [len(new) - len(old), grown, first_id >> BRANCH_SHIFT],
        )


def digest_of(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())


def _id_range(first_id: int) -> tuple[int, int]:
    return first_id, first_id | (1 << FILE_SHIFT) - 1


def _length(terms: str) -> int:
    """How many words a passage has. A topic or a derived form is no further word."""
    return terms.count(" ") - 1 - terms.count(f" {TOPIC}") - terms.count(f" {DERIVED}")


def _row(location: Location, passage: Passage) -> dict[str, Any]:
    """A passage's columns, by name."""
    entry, time = passage.entry, passage.time
    metadata = entry.metadata if entry else _NO_METADATA
    tags = " ".join(metadata.tags + metadata.title + metadata.aliases)
    searched = f"{passage.context} {passage.text} {tags}"
    words = terms_of(searched)
    terms = words + "".join(f"{term} " for term in (*topics_in(words), *derived_forms(searched)))
    return {
        "first_line": passage.first_line,
        "last_line": passage.last_line,
        "length": _length(terms),
        "client": location.client,
        "in_wiki": location.path.startswith("wiki/"),
        "time": time.timestamp() if time else None,
        "day": passages.day_in_name(location.path) or (time.date().isoformat() if time else None),
        "author": metadata.author or None,
        "project": metadata.project or (location.curated and projects.of_page(location.path)) or None,
        "entry": entry.id if entry else None,
        "pinned": metadata.pinned,
        "archived": metadata.archived,
        "aside": metadata.is_aside or bool(entry and entry.record),
        "handoff": metadata.git_branch if metadata.handoff else None,
        "status": passage.status,
        "captured": metadata.captured,
        "reports": bool(entry) and tense.only_reports_work(passage.text),
        "digest": digest_of(passage.text),
        "terms": terms,
        "key": entry.key if entry else None,
        "stamp": iso(entry.time) if entry else None,
        "updated": iso(entry.updated) if entry and entry.updated else None,
        "metadata": to_json(metadata) if metadata else None,
        "record": to_json(entry.record) if entry and entry.record else None,
        "fence": passage.fence,
        "text": passage.text,
    }


def _links(passage: Passage) -> Iterator[tuple[str, str]]:
    metadata = passage.entry.metadata if passage.entry else _NO_METADATA
    yield from (("tag", paths.fold(tag)) for tag in tags_in(passage.text, metadata.tags))
    yield from (("author", word) for word in paths.fold(metadata.author).split())
    if metadata:
        by_kind = {
            "links": metadata.links,
            "supersedes": metadata.supersedes,
            "alsoSupersedes": metadata.also_supersedes,
            "replyTo": [metadata.reply_to],
            "filterName": [metadata.filter_name],
            "renamedFrom": [metadata.renamed_from],
            "dismisses": [metadata.dismisses],
        }
        yield from ((kind, target) for kind, targets in by_kind.items() for target in targets if target)
    if passage.entry and (dismissal := read_record(passage.entry.record)):
        yield "dismisses", dismissal.item_id
    yield from (("name", slug) for slug in (passages.names_of(passage.entry) if passage.entry else ()))
    yield from (("wiki", wiki.slug_of_link(target)) for target in wiki.links_in(passage.text))
