"""An open repository: commits, blobs and versions of the files."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import cached_property, lru_cache
from pathlib import Path

import pygit2
from pygit2.enums import ConfigLevel, ObjectType, RepositoryOpenFlag, SortMode

from gitmem.base import file_io
from gitmem.base.errors import Unavailable
from gitmem.base.text import one_line
from gitmem.rules.branches import DISK, is_client
from gitmem.store.git import Git
from gitmem.store.loose_objects import LooseObjects
from gitmem.store.message import Message
from gitmem.store.trees import EMPTY_TREE, FileChange, Trees, blob_id

GitError = pygit2.GitError
# Past this many, one pack is faster than a synced file for each blob.
_MANY_BLOBS = 24
_BY_GIT_REVERT = re.compile(r"^This reverts commit ([0-9a-f]{40})", re.MULTILINE)


def configure_libgit2() -> None:
    settings = pygit2.settings
    settings.enable_fsync_gitdir(True)
    for level in (ConfigLevel.SYSTEM, ConfigLevel.XDG, ConfigLevel.GLOBAL):
        settings.search_path[level] = ""
    # The path is always explicit, so the check against wandering into a stranger's repository adds nothing.
    settings.owner_validation = False
    settings.cache_max_size(4 << 20)
    settings.mwindow_size = 4 << 20
    settings.mwindow_mapped_limit = 16 << 20


@dataclass(frozen=True)
class Commit:
    id: str
    tree: str
    parents: list[str]
    author: str
    time: datetime
    text: str
    # As opposed to plain git, which would be the committer even of an amended commit.
    by_gitmem: bool

    @cached_property
    def message(self) -> Message:
        return Message.parse(self.text)

    @property
    def client(self) -> str:
        """Who made it. A commit made with plain git is `git:` and its author's name."""
        named = self.message.client
        return named if named == DISK or is_client(named) else f"git:{one_line(self.author, 60)}"

    @property
    def is_proposal(self) -> bool:
        """Whether it holds a proposal's change, as opposed to a comment on it or its merge."""
        return bool(self.message.proposal and self.message.operation)

    @property
    def undoes(self) -> str:
        """The commit that this one undoes, by gitmem or by `git revert`. Empty if there is none."""
        by_git = None if self.by_gitmem else _BY_GIT_REVERT.search(self.text)
        return by_git[1] if by_git else self.message.reverts


class Repository:
    def __init__(self, git_dir: Path, quarantine: str | None = None) -> None:
        """`quarantine` is a folder of objects that are not yet let in, to be read as well."""
        configure_libgit2()
        self.git_dir = git_dir
        self.git = Git(git_dir, quarantine)
        self._packs = f"{git_dir}/objects/pack"
        self._quarantine = quarantine
        self.objects = LooseObjects(f"{git_dir}/objects")
        self._open()

    def _open(self) -> None:
        self._packs_seen = file_io.signature(self._packs)
        self._repo = pygit2.Repository(str(self.git_dir), RepositoryOpenFlag.NO_SEARCH | RepositoryOpenFlag.BARE)
        self._odb = self._repo.odb
        if self._quarantine:
            self._odb.add_disk_alternate(self._quarantine)
        self.trees = Trees(self._odb, self.objects.write)
        # A write reads its file several times, and the next write to a note starts from what this one left.
        self._last_blob = "", b""
        self.commit: Callable[[str], Commit] = lru_cache(maxsize=32)(self._read_commit)

    def refresh(self) -> None:
        """libgit2 keeps deleted packs open, and so on the disk, until it is opened again."""
        if file_io.signature(self._packs) != self._packs_seen:
            self._open()

    def setting(self, key: str) -> str | None:
        config = self._repo.config
        return str(config[key]) if key in config else None

    def set_setting(self, key: str, value: str | None) -> None:
        if value is not None:
            self._repo.config[key] = value
        elif self.setting(key):
            self.git.run("config", "--remove-section", key.rpartition(".")[0])

    def has(self, name: str) -> bool:
        return self._odb.exists(name)

    def read_blob(self, blob: str) -> bytes:
        if blob != self._last_blob[0]:
            try:
                self._last_blob = blob, self._odb.read(blob)[1]
            except KeyError:
                raise _missing(blob) from None
        return self._last_blob[1]

    def read_text(self, blob: str | None) -> str | None:
        return None if blob is None else self.read_blob(blob).decode(errors="replace")

    def blob_size(self, blob: str) -> int:
        return self._odb.read_header(blob)[1]

    def _read_commit(self, commit_id: str) -> Commit:
        found = self._repo.get(commit_id)
        if not isinstance(found, pygit2.Commit):
            raise _missing(commit_id)
        return _as_commit(found)

    def find_commit(self, prefix: str) -> Commit | None:
        """Find a commit by a full or abbreviated id, and by nothing else that git would understand."""
        try:
            found = self._repo.get(prefix.strip().lower()) if 6 <= len(prefix.strip()) <= 40 else None
        except ValueError:
            return None
        return _as_commit(found) if isinstance(found, pygit2.Commit) else None

    def version(self, commit_id: str) -> "Version":
        return Version(self, commit_id, self.commit(commit_id).tree)

    def changes(self, old: str | None, new: str | None) -> list[FileChange]:
        before, after = (self.commit(each).tree if each else EMPTY_TREE for each in (old, new))
        return list(self.trees.changes(before, after))

    def own_changes(self, commit: Commit) -> list[FileChange]:
        return self.changes(commit.parents[0], commit.id) if commit.parents else []

    def contains(self, tip: str, commit_id: str) -> bool:
        return tip == commit_id or self._repo.descendant_of(tip, commit_id)

    def merge_base(self, first: str, second: str) -> str | None:
        found = self._repo.merge_base(first, second)
        return str(found) if found else None

    def commits(self, tip: str, hidden: Sequence[str | None] = (), *, oldest_first: bool = False) -> Iterator[Commit]:
        """What `tip` holds and the hidden commits do not; by default, newest first."""
        walker = self._repo.walk(tip, SortMode.TOPOLOGICAL | SortMode.REVERSE if oldest_first else SortMode.NONE)
        for commit_id in filter(None, hidden):
            walker.hide(commit_id)
        return map(_as_commit, walker)

    def first_parents(self, tip: str) -> Iterator[Commit]:
        commit = self.commit(tip)
        yield commit
        while commit.parents:
            commit = self.commit(commit.parents[0])
            yield commit

    def write_tree(self, tree: str, contents: Mapping[str, bytes | None]) -> str:
        with self.objects.together():
            blobs = iter(self._write_blobs([data for data in contents.values() if data is not None]))
            ids = {path: None if data is None else next(blobs) for path, data in contents.items()}
            return self.trees.write(tree, ids)

    def write_commit(self, tree: str, parents: Sequence[str], message: Message, author: str, time: datetime) -> str:
        # Written raw: create_commit would read back and parse the tree and parents, to check what is known.
        who = f"{author} <{author.replace(':', '.')}@gitmem> {int(time.timestamp())} {time:%z}"
        header = [f"tree {tree}", *(f"parent {parent}" for parent in parents), f"author {who}", f"committer {who}"]
        return self.objects.write(ObjectType.COMMIT, "\n".join([*header, "", message.render()]).encode())

    def write_like(self, source: "Repository", original: str, tree: str, parents: Sequence[str], message: str) -> str:
        """A commit by the same people, at the same times."""
        original_header = source.read_blob(original).partition(b"\n\n")[0].split(b"\n")
        people = [line for line in original_header if line.startswith((b"author ", b"committer "))]
        header = [f"tree {tree}".encode(), *(f"parent {parent}".encode() for parent in parents), *people]
        return self.objects.write(ObjectType.COMMIT, b"\n".join([*header, b"", message.encode()]))

    def _write_blobs(self, blobs: list[bytes]) -> list[str]:
        if len(blobs) < _MANY_BLOBS:
            ids = [self.objects.write(ObjectType.BLOB, data) for data in blobs]
            self._last_blob = (ids[-1], blobs[-1]) if ids else self._last_blob
            return ids
        stream = b"".join(b"blob\ndata %d\n%b\n" % (len(data), data) for data in blobs)
        settings = "-c", "fastimport.unpackLimit=0", "-c", "pack.compression=1"
        self.git.run(*settings, "fast-import", "--quiet", "--depth=0", stdin=stream)
        file_io.sync_folder(self._packs)
        return [blob_id(data) for data in blobs]


@dataclass(frozen=True)
class Version:
    """The files of one commit."""

    repository: Repository
    commit: str
    tree: str

    def blob(self, path: str) -> str | None:
        return self.repository.trees.blob(self.tree, path)

    def read(self, path: str) -> bytes | None:
        blob = self.blob(path)
        return None if blob is None else self.repository.read_blob(blob)

    def text(self, path: str) -> str | None:
        return self.repository.read_text(self.blob(path))

    def spelling(self, path: str) -> str:
        return self.repository.trees.spelling(self.tree, path)

    def files(self, folder: str = "") -> dict[str, str]:
        """The blobs below a folder (which ends in a slash), by path."""
        trees = self.repository.trees
        found = trees.changes(EMPTY_TREE, trees.subtree(self.tree, folder.split("/")[:-1]), folder)
        return {change.path: change.new for change in found if change.new and change.regular}


def _as_commit(found: pygit2.Commit) -> Commit:
    zone = timezone(timedelta(minutes=max(-1439, min(found.commit_time_offset, 1439))))
    return Commit(
        str(found.id),
        str(found.tree_id),
        [str(parent) for parent in found.parent_ids],
        found.author.raw_name.decode(errors="replace"),
        datetime.fromtimestamp(max(0, min(found.commit_time, 2**37)), zone),
        found.raw_message.decode(errors="replace"),
        found.committer.raw_email.endswith(b"@gitmem"),
    )


def _missing(name: str) -> Unavailable:
    return Unavailable(f"The object {name} is missing from the store.", "Run `gitmem doctor`.")
