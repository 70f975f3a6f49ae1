"""What the index keeps of proposals: their lines, their sources, and what became of them."""

import sqlite3
from collections import Counter
from collections.abc import Iterator

from gitmem.base.text import visible
from gitmem.base.times import parsed_time
from gitmem.markdown.claims import status_of
from gitmem.markdown.statements import statements_changed, statements_in
from gitmem.review.decisions import Decision
from gitmem.review.proposal import Proposal
from gitmem.review.queue import Queue
from gitmem.rules import paths
from gitmem.search.passages import Passage
from gitmem.store.repository import Commit
from gitmem.store.store import Store
from gitmem.store.trees import FileChange


def index_events(sql: sqlite3.Connection, store: Store, old: str | None, new: str) -> None:
    for commit in store.commits(new, [old], oldest_first=True):
        message, merges = commit.message, commit.parents[-1] if len(commit.parents) > 1 else None
        if merges or commit.undoes or commit.is_proposal:
            row = commit.id, message.proposal or None, bool(message.accepted_by), bool(message.reworded)
            more = merges, commit.undoes or None, message.sources or None
            sql.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, *more))
        if message.sources or message.accepted_by:
            _index_sourced(sql, store, commit)


def _index_sourced(sql: sqlite3.Connection, store: Store, commit: Commit) -> None:
    """An acceptance has its proposal's sources, and may have other words."""
    query = "SELECT sources FROM events WHERE proposal = ? AND sources NOTNULL"
    own = commit.message.sources
    if not commit.parents or not (row := [own] if own else sql.execute(query, [commit.message.proposal]).fetchone()):
        return
    for change in store.changes(commit.parents[0], commit.id):
        added, _ = statements_changed(change.path, *map(store.read_text, (change.old, change.new)))
        sql.executemany("REPLACE INTO sourced VALUES (?, ?, ?)", [(text, change.path, *row) for text in added])


def index_decision(sql: sqlite3.Connection, store: Store, queue: Queue, change: FileChange) -> None:
    file = ascii(change.path)
    sql.execute("DELETE FROM decisions WHERE file = ?", [file])
    sql.execute("DELETE FROM rejected WHERE file = ?", [file])
    record = store.read_blob(change.new) if change.new and change.regular else None
    if decision := Decision.decode(record):
        time = parsed_time(decision.time)
        values = [decision.status, decision.client, time.timestamp() if time else 0, bool(decision.overruled)]
        sql.execute("INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?)", [file, visible(decision.id), *values, record])
        if decision.status == "rejected" and store.has(decision.tip) and store.has(decision.base):
            proposal = queue.decided(decision)
            changes = [] if proposal.restores else store.changes(proposal.base, proposal.change.id)
            lines = (plainly(line.text) for each in changes for line in proposed_lines(store, proposal, each))
            sql.executemany(
                "REPLACE INTO rejected VALUES (?, ?)", [(each, file) for each in (*proposal.sources, *lines)]
            )


def plainly(line: str) -> str:
    """A line as it is compared with rejected ones. No entry's id has a space, so this cannot pass for a source."""
    return " " + " ".join(paths.fold(line).lstrip("-*+ ").rstrip(". ").split())


def proposed_lines(store: Store, proposal: Proposal, change: FileChange) -> Iterator[Passage]:
    """What a proposal adds to one file, at the lines that it would have."""
    old, new = map(store.read_text, (change.old, change.new))
    added = Counter(statements_changed(change.path, old, new)[0])
    for line, text, claim in statements_in(change.path, new or ""):
        if added.pop(text, 0):
            yield Passage(line, line, text, time=proposal.change.time, status=status_of(claim) if claim else None)
