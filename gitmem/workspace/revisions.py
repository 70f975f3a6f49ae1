"""What a branch's history says of one file: the versions that it has had, and who wrote and removed its lines."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from gitmem.markdown.diff import changed_lines
from gitmem.markdown.lines import BOM, Document
from gitmem.rules import paths
from gitmem.store import walks
from gitmem.store.repository import Commit, Repository
from gitmem.store.trees import blob_id

_RECENT = timedelta(days=1)


def lines_of(text: str | None) -> set[str]:
    return set(map(str.strip, Document(text or "").lines))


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
        return self.commit.client != paths.DISK

    @property
    def is_news(self) -> bool:
        """Whether an editor that had the file open cannot have seen it."""
        return self.by_tool or bool(self.commit.message.raced or self.commit.message.sync)

    def is_recent(self, now: datetime) -> bool:
        return now - self.commit.time <= _RECENT

    def parts(self, cut: Callable[[str | None], set[str]] = lines_of) -> tuple[set[str], set[str]]:
        """The lines, or other parts, that the file had before and after."""
        return cut(self.repository.read_text(self.old)), cut(self.repository.read_text(self.new))


@dataclass(frozen=True)
class FileHistory:
    # Newest first.
    revisions: list[Revision]

    @property
    def was_deleted_by_tool(self) -> bool:
        return bool(self.revisions) and self.revisions[0].new is None and self.revisions[0].by_tool

    @property
    def has_tool_text(self) -> bool:
        """Whether a tool has written to it since it was last made."""
        for revision in self.revisions:
            if revision.new is None or revision.by_tool:
                return revision.new is not None
        return False

    def since_version(self, text: str) -> list[Revision] | None:
        """The changes since the file last held this text, whatever its line ends. None if it never did."""
        plain = text.removeprefix(BOM).replace("\r\n", "\n")
        forms = (text, plain, plain.replace("\n", "\r\n"))
        blobs = {blob_id((mark + form).encode()) for form in forms for mark in ("", BOM)}
        at = next((at for at, revision in enumerate(self.revisions) if revision.new in blobs), None)
        return None if at is None else self.revisions[:at]

    def removers(self, wanted: set[str], cut: Callable[[str | None], set[str]] = lines_of) -> dict[str, Revision]:
        """Of lines or other parts that the file lacks, those that it once had, each with the change that removed it."""
        found: dict[str, Revision] = {}
        for revision in self.revisions:
            if len(found) == len(wanted):
                break
            if not revision.commit.message.sync:  # the commit that it brought in comes too
                before, after = revision.parts(cut)
                found = dict.fromkeys((before & wanted) - after, revision) | found
        return found

    def writers(self, wanted: set[str], revisions: list[Revision]) -> dict[str, Revision]:
        """Of these lines, those that one of the revisions added, each with the last to do so."""
        found: dict[str, Revision] = {}
        for revision in revisions:
            if len(found) == len(wanted):
                break
            old, new = (Document(revision.repository.read_text(b) or "").lines for b in (revision.old, revision.new))
            added = (line.strip() for line in changed_lines(old, new)[0])
            found = dict.fromkeys(wanted.intersection(added), revision) | found
        return found


def histories(repository: Repository, tip: str, wanted: Collection[str]) -> dict[str, FileHistory]:
    revisions = defaultdict(list)
    if repository.commit(tip).parents:  # a new store has nothing to ask git about
        for commit_id, change in walks.file_changes(repository, tip, wanted):
            revisions[change.path].append(Revision(repository, commit_id, change.old, change.new))
    return {path: FileHistory(revisions[path]) for path in wanted}
