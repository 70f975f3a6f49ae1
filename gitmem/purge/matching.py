"""Matching the commits of a history from before a purge with what they became.

The purged history says nothing of the old one that could confirm a guess of the text. It need not: a rewritten commit
keeps its author, time and place, and differs only where a stand-in has taken the text's place. So whoever has both
histories can pair their commits, and read off what was purged.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from gitmem.purge.scrubber import PURGED, SHORTEST, STAND_IN, PurgedEntry, Scrubber, entries_in
from gitmem.purge.stand_ins import Replacements, replaced_parts
from gitmem.rules import paths
from gitmem.store import walks
from gitmem.store.repository import Commit, Repository

# A purge gives these new values wherever they are quoted.
_COMMIT_ID = re.compile(rb"\b[0-9a-f]{7,40}\b")


class Matcher:
    def __init__(
        self, source: Repository, target: Repository, new_tips: Iterable[str], marks: set[str], known: Scrubber
    ) -> None:
        """`marks` are what the new root says of purged entries. `known` is what needs no finding out."""
        self._source, self._target, self._marks = source, target, marks
        self.scrubber = known
        self._candidates: dict[tuple[object, ...], list[str]] = defaultdict(list)
        for commit in map(target.commit, walks.ancestry(target, new_tips)):
            self._candidates[tuple(commit.parents), commit.author, commit.time].append(commit.id)

    def match(self, old: Commit, new_parents: list[str]) -> str | None:
        """The commit that `old` became, if any. Parents are to be matched before their children."""
        candidates = self._candidates[tuple(new_parents), old.author, old.time]
        for new in sorted(map(self._target.commit, candidates), key=lambda each: each.tree != old.tree):
            if (learnt := self._explaining(old, new)) is not None:
                self.scrubber = learnt
                candidates.remove(new.id)
                return new.id
        return None

    def _explaining(self, old: Commit, new: Commit) -> Scrubber | None:
        """The scrubber, with all that it takes to make one commit of the other. None if no purge could."""
        if not old.parents:
            return self.scrubber
        scrubber = self.scrubber
        if (pairs := _message_pairs(old, new)) is None:
            return None
        written = [each for each in self._source.changes(old.parents[0], old.id) if each.new]
        for change in sorted(written, key=lambda each: paths.is_attachment(each.path)):
            if (found := self._counterpart(change.path, new, scrubber)) is None:
                if scrubber.path(change.path) is None:
                    continue
                return None
            blob, in_path = found
            pairs += in_path
            if blob == change.new or (not paths.is_markdown(change.path) and not paths.is_attachment(change.path)):
                continue  # the same, or a decision, whose commit's message says all that it does
            before, after = self._source.read_blob(change.new or ""), self._target.read_blob(blob)
            scrubber = self._with_missing_entries(scrubber, before, after)
            if (in_file := replaced_parts(scrubber.content(before), after)) is None:
                return None
            pairs += in_file
        return _having_learnt(scrubber, pairs)

    def _counterpart(self, path: str, new: Commit, scrubber: Scrubber) -> tuple[str, Replacements] | None:
        """The blob that a file has in the rewritten commit, and what was replaced in its name."""
        version = self._target.version(new.id)
        if blob := version.blob(scrubber.path(path) or path):
            return blob, []
        for change in self._target.changes(new.parents[0], new.id):
            pairs = replaced_parts(path.encode(errors="replace"), change.path.encode(errors="replace"))
            if change.new and pairs is not None:
                return change.new, pairs
        return None

    def _with_missing_entries(self, scrubber: Scrubber, before: bytes, after: bytes) -> Scrubber:
        had, has = entries_in(before), entries_in(after)
        known = {(entry.id, entry.time): entry for entry in scrubber.entries}
        for (entry_id, time), lines in had.items():
            if (entry_id, time) not in has and not self._marks.isdisjoint({f"at:{time}", f"entry:{entry_id}"}):
                earlier = known[entry_id, time].lines if (entry_id, time) in known else []
                known[entry_id, time] = PurgedEntry(entry_id, time, list(dict.fromkeys([*earlier, *lines])))
        # Another entry of the same instant may have been given a new id, and not removed.
        renamed_at = {time for entry_id, time in has if STAND_IN.fullmatch(entry_id.encode())}
        kept = [entry for entry in known.values() if entry in scrubber.entries or entry.time not in renamed_at]
        return scrubber if kept == scrubber.entries else replace(scrubber, entries=kept)


def _message_pairs(old: Commit, new: Commit) -> Replacements | None:
    """None if the messages are not of one commit. A subject may be cut short, so nothing is learnt from it."""
    before, after = old.message, new.message
    for was, now in zip(*((each.entry, each.changed_entry, each.proposal) for each in (before, after)), strict=True):
        if replaced_parts(was.encode(), now.encode()) is None:
            return None
    for was, now in ((before.subject, after.subject), (before.body, after.body)):
        # Where an id is the purged text, it has no stand-in to compare with, so both ways are tried.
        plain, blurred = (was.encode(), now.encode()), [_COMMIT_ID.sub(b"#", each.encode()) for each in (was, now)]
        if replaced_parts(*plain) is None and replaced_parts(*blurred) is None:
            return None
    return replaced_parts(before.body.encode(), after.body.encode()) or []


def _having_learnt(scrubber: Scrubber, pairs: Replacements) -> Scrubber:
    for was, stand_in in pairs:
        text = was.decode(errors="replace")
        if len(text) < SHORTEST or STAND_IN.fullmatch(scrubber.content(was)):
            continue
        if stand_in != PURGED.encode():
            scrubber = replace(scrubber, renamed=scrubber.renamed | {text: stand_in.decode()})
            continue
        unquoted = re.sub(r"\r?\n> ?", "\n", text)
        unescaped = unquoted.replace("\\n", "\n").replace('\\"', '"').replace("\\\\", "\\")
        scrubber = replace(scrubber, texts=list(dict.fromkeys([*scrubber.texts, unquoted, unescaped])))
    return scrubber
