"""Which notes each trusted line rests on, and so which lines are flagged."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property

from gitmem.currency.records import Dismissal
from gitmem.currency.trusted_lines import Outdated, confirming, flag_for
from gitmem.markdown.claims import is_contested
from gitmem.markdown.project_pages import identity_of
from gitmem.markdown.statements import Statement, statements_in
from gitmem.search.currency import Currency
from gitmem.search.query import telling_terms


class Sources:
    def __init__(self, currency: Currency, text_on_main: Callable[[str], str | None], *, names_notes: bool) -> None:
        """`currency` must see all the shared notes, or one that the caller may not read would seem deleted."""
        self._currency = currency
        self._sql = currency.view.sql
        self._text_on_main = text_on_main
        self._names_notes = names_notes
        self._by_path: dict[str, list[Outdated]] = {}

    def outdated_in(self, path: str, first: int = 1, last: int = 2**31) -> list[Outdated]:
        """Those of a trusted file, among these lines."""
        if path not in self._by_path:
            self._by_path[path] = [self._as_shown(flag) for _, flag, _ in self.flagged(path)]
        return [each for each in self._by_path[path] if first <= each["line"] <= last]

    def by_text(self, path: str) -> dict[str, Outdated]:
        return {statement.text: self._as_shown(flag) for statement, flag, _ in self.flagged(path)}

    def flagged(self, path: str) -> Iterator[tuple[Statement, Outdated, Dismissal]]:
        """Each flagged line of a file, with what would confirm it."""
        for statement, flags in self.all_flags(path):
            pairs = ((flag, confirming(statement.text, flag)) for flag in flags)
            if first := next((pair for pair in pairs if pair[1].item_id not in self._currency.view.dismissed), None):
                yield statement, *first

    def all_flags(self, path: str) -> Iterator[tuple[Statement, list[Outdated]]]:
        """Also those that a curator has dismissed."""
        said = statements_in(path, self._text_on_main(path) or "") if self._has_any else []
        query = "SELECT text, path, sources FROM sourced WHERE text IN (SELECT value FROM json_each(?))"
        rows = self._sql.execute(query, [json.dumps([each.text for each in said])]).fetchall() if said else []
        # A line that has left the file that it was accepted into has moved here. One that has not is only a twin.
        sources = {
            text: ids for text, first_path, ids in rows if first_path != path and self._has_left(text, first_path)
        }
        sources |= {text: ids for text, first_path, ids in rows if first_path == path}
        lines_of = Counter(sources.values())
        project = self._currency.projects.resolve(identity_of(path, self._text_on_main(path)).encode()) if said else ""
        for each in said:
            if each.claim and is_contested(each.claim):
                continue  # it is marked already
            own = sources.get(each.text, "").split()
            if len(own) > 1 and lines_of[sources[each.text]] > 1:
                own = self._those_it_may_rest_on(each.text, own)
            yield each, [flag for source in own if (flag := self._flag(each.line, source, project))]

    def all_ids(self) -> set[str]:
        """The notes that have been a source of trusted text."""
        return {source for [ids] in self._sql.execute("SELECT DISTINCT sources FROM sourced") for source in ids.split()}

    def _those_it_may_rest_on(self, text: str, sources: list[str]) -> list[str]:
        """A change may bring several facts, each from its own note. A line that has words of some of the notes does
        not rest on those with which it shares none."""
        terms, notes = set(telling_terms(text)), {source: self._currency.view.entry(source) for source in sources}
        unrelated = {source for source, note in notes.items() if note and terms.isdisjoint(telling_terms(note.text))}
        has_related = any(note and source not in unrelated for source, note in notes.items())
        return [source for source in sources if not (has_related and source in unrelated)]

    def _as_shown(self, flag: Outdated) -> Outdated:
        return flag if self._names_notes else Outdated(line=flag["line"], reason=flag["reason"])

    @cached_property
    def _has_any(self) -> bool:
        return bool(self._sql.execute("SELECT 1 FROM sourced").fetchone())

    def _has_left(self, text: str, path: str) -> bool:
        return all(each.text != text for each in statements_in(path, self._text_on_main(path) or ""))

    def _flag(self, line: int, source_id: str, project: str) -> Outdated | None:
        """A line of a project's page speaks for that project, wherever it is read."""
        places = [self._currency, *([self._currency.in_project(project)] if project else [])]
        source = self._currency.view.entry(source_id)
        return flag_for(
            line, source_id, self._currency.note_of(source) if source else None, (each.judge for each in places)
        )
