"""What a branch's history says of one file: the versions that it has had, and who wrote and removed its lines."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from gitmem.markdown.diff import changed_lines
from gitmem.markdown.lines import BOM, Document
from gitmem.rules.branches import DISK
from gitmem.store import walks
from gitmem.store.repository import Commit, Repository
from gitmem.store.trees import blob_id

_RECENT = timedelta(days=1)


def counted_lines(text: str | None) -> Counter[str]:
    return Counter(map(str.strip, Document(text or "").lines))


def lines_of(text: str | None) -> set[str]:
    return set(counted_lines(text))


@dataclass(frozen=True)
class Revision:
    """One commit's change to the file."""

    repository: Repository
    commit_id: str
    old: str | None
    new: str | None

    @cached_property
    def commit(self) -> Commit:
        return self.repository.commit(self.commit_id)

    @property
    def by_tool(self) -> bool:
        """Whether a tool, a proposal, an undo or a push made it: anything but an edit of the file on disk."""
        return self.commit.client != DISK

    @property
    def is_news(self) -> bool:
        """Whether an editor that had the file open cannot have seen it."""
        return self.by_tool or bool(self.commit.message.raced or self.commit.message.sync)

    def added_lines(self) -> set[str]:
        old, new = (Document(self.repository.read_text(blob) or "").lines for blob in (self.old, self.new))
        return set(map(str.strip, changed_lines(old, new)[0]))


@dataclass(frozen=True)
class FileHistory:
    # Newest first.
    revisions: list[Revision]

    @property
    def last_written_by_tool(self) -> int:
        """In nanoseconds; or 0."""
        return next((int(each.commit.time.timestamp()) * 10**9 for each in self.revisions if each.by_tool), 0)

    def texts(self) -> Iterator[str]:
        return (revision.repository.read_text(revision.new) or "" for revision in self.revisions)

    def had_earlier(self, text: str) -> bool:
        """Whether the file held this text before its last change. git may give it other line ends as it checks out."""
        plain = text.removeprefix(BOM).replace("\r\n", "\n")
        forms = (text, plain, plain.replace("\n", "\r\n"))
        blobs = {blob_id((mark + form).encode()) for form in forms for mark in ("", BOM)}
        matches = [revision.new in blobs for revision in self.revisions]
        return any(matches) and not matches[0]

    def removers(self, counts: Mapping[str, int]) -> dict[str, Revision]:
        """Of these lines, those that the file once had more often, each with the last change that removed one."""
        found: dict[str, Revision] = {}
        for revision in self.revisions:
            if len(found) == len(counts):
                break
            before = counted_lines(revision.repository.read_text(revision.old))
            found = {line: revision for line, count in counts.items() if before[line] > count} | found
        return found

    def recent_news(self, lines: set[str], now: datetime) -> set[str]:
        """Those of these lines that were last added within a day, and not by a save on this machine."""
        news, left = set(), set(lines)
        for revision in self.revisions:
            if left and now - revision.commit.time <= _RECENT:
                added = left & revision.added_lines()
                news |= added if revision.is_news else set()
                left -= added
        return news


def histories(repository: Repository, tip: str, wanted: Collection[str]) -> dict[str, FileHistory]:
    revisions = defaultdict(list)
    if repository.commit(tip).parents:  # a new store has nothing to ask git about
        for commit_id, change in walks.file_changes(repository, tip, wanted):
            revisions[change.path].append(Revision(repository, commit_id, change.old, change.new))
    return {path: FileHistory(revisions[path]) for path in wanted}
