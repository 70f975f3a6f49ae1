"""Decided proposals, from the index, as one caller may see them. Each list has the newest first."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from gitmem.base.times import parsed_time
from gitmem.history.undo import stands_undone
from gitmem.review.decisions import Decision
from gitmem.rules.access import Rights
from gitmem.search.reviews import plainly


class Outcome(NamedTuple):
    """What became of a decided proposal on main."""

    # The merge that stored it. None if it was not accepted, or main was moved forward to it with git.
    merge: str | None = None
    reworded: bool = False
    undone: bool = False


class DecisionLog:
    def __init__(self, sql: sqlite3.Connection, rights: Rights) -> None:
        self._sql = sql
        self._rights = rights

    def with_status(self, status: str) -> Iterator[Decision]:
        return self._where("status = ?", status)

    def proposed_by(self, client: str | None) -> Iterator[Decision]:
        return self._where("client = ?", client)

    def disputed_since(self, moment: datetime) -> Iterator[Decision]:
        """The proposals that another machine decided differently."""
        return self._where("overruled AND time > ?", moment.timestamp())

    def accepted_from_plain_git(self) -> Iterator[Decision]:
        return self._where("status = ? AND client GLOB 'git:*'", "accepted")

    def rejections_of(self, lines: Iterable[str], sources: Iterable[str]) -> Iterator[Decision]:
        """Those that had one of these lines or sources."""
        about = "file IN (SELECT file FROM rejected WHERE about IN (SELECT value FROM json_each(?)))"
        return self._where(about, json.dumps([*map(plainly, lines), *sources]))

    def rejection_resting_on(self, note_id: str, writer: str) -> str:
        """The last of a writer's proposals that had this note as a source, if that one was rejected."""
        last = next((each for each in self.rejections_of((), [note_id]) if each.client == writer), None)
        time = last and parsed_time(last.time)
        return last.id if last and time and not self.was_vindicated(note_id, last.id, time) else ""

    def was_vindicated(self, note_id: str, proposal_id: str, rejected_at: datetime) -> bool:
        """Whether a proposal that rests on a note stands accepted: a later one, or this one on another machine."""
        accepted = "SELECT 1 FROM events e JOIN decisions d USING (proposal) WHERE d.status = 'accepted'"
        query = f"{accepted} AND instr(e.sources, ?) AND (d.time >= ? OR proposal = ?)"
        return bool(self._sql.execute(query, [note_id, rejected_at.timestamp(), proposal_id]).fetchone())

    def _where(self, condition: str, value: object) -> Iterator[Decision]:
        query = f"SELECT client, record FROM decisions WHERE {condition} ORDER BY time DESC"
        for client, record in self._sql.execute(query, [value]):
            if self._rights.reads_proposals_of(client) and (decision := Decision.decode(record)):
                yield decision

    @cached_property
    def _undos(self) -> list[tuple[str, str]]:
        query = "SELECT commit_id, undoes FROM events INDEXED BY undos WHERE undoes NOTNULL ORDER BY rowid"
        return self._sql.execute(query).fetchall()

    def outcome_of(self, decision: Decision) -> Outcome:
        if decision.status != "accepted":
            return Outcome()
        # Two machines may each have accepted it. Then a wording of its own is what stands.
        query = "SELECT commit_id, merges, reworded FROM events WHERE proposal = ? OR merges = ?"
        rows = self._sql.execute(f"{query} ORDER BY reworded DESC, accepts DESC, rowid", [decision.id, decision.tip])
        commits = rows.fetchall()
        merge, reworded = next(((commit, reworded) for commit, merges, reworded in commits if merges), (None, False))
        return Outcome(merge, bool(reworded), stands_undone([decision.tip, *(row[0] for row in commits)], self._undos))
