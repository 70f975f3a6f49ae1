"""A gitmem store: a bare repository with a known format, and the local state beside it."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import pygit2

from gitmem.base import file_io
from gitmem.base.errors import Unavailable
from gitmem.base.shipped import shipped_text
from gitmem.rules import paths
from gitmem.rules.branches import DECISIONS, DISK, MAIN, OF_CLIENTS, PROPOSALS, Branch
from gitmem.rules.store_places import LOCAL_FOLDER, is_store
from gitmem.store.message import Message
from gitmem.store.refs import Refs
from gitmem.store.repository import Commit, Repository, Version, configure_libgit2
from gitmem.store.trees import EMPTY_TREE

FORMAT = 1
ROOT_REF = "refs/gitmem/root"
_NO_COMMIT = "0" * 40

# Pinned, so that the user's global settings change nothing when git itself runs here.
_SETTINGS = {
    "core.hooksPath": "hooks",
    "core.autocrlf": "false",
    "core.logAllRefUpdates": "false",
    "core.fsync": "all",
    "core.quotePath": "false",
    "commit.gpgSign": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "receive.autogc": "false",
    "transfer.fsckObjects": "true",
    "repack.writeBitmaps": "false",
    "pack.threads": "1",
}


def is_root(commit: Commit) -> bool:
    """Whether a commit starts a gitmem store. Refuses one of a format that this version does not know."""
    if commit.parents or not commit.message.format or not commit.message.store:
        return False
    check_known_format(commit.message.format)
    return True


def check_known_format(named: str) -> None:
    if named != str(FORMAT):
        raise Unavailable(
            f"This store has format {named[:20]}, which is newer than format {FORMAT} of this gitmem.",
            "Upgrade gitmem. The store was not changed.",
        )


def init_bare(folder: Path, settings: dict[str, str]) -> None:
    """Make a repository with libgit2. git would follow the user's defaults, into formats that libgit2 cannot open."""
    configure_libgit2()
    config = pygit2.init_repository(folder, bare=True, initial_head=MAIN).config
    for key, value in settings.items():
        config[key] = value


def install_hooks(git_dir: Path, names: list[str]) -> None:
    file_io.keep_written(git_dir / "hooks/gitmem-python", os.fsencode(sys.executable), 0o644)
    for name in names:
        file_io.keep_written(git_dir / "hooks" / name, shipped_text(f"hooks/{name}").encode(), 0o755)


class Store(Repository):
    def __init__(self, folder: Path, git_dir: Path | None = None) -> None:
        super().__init__(git_dir or folder / ".git")
        self.folder = folder
        self.local = self.git_dir / LOCAL_FOLDER
        self.refs = Refs(self.git_dir, self.local / "refs")

    @staticmethod
    def create(folder: Path, fill: Callable[["Store"], None]) -> bool:
        """Build a store aside, then rename it into place. False if another process got there first."""
        _make_folders(folder)
        building = folder / f".git-new-{os.urandom(4).hex()}"
        try:
            init_bare(building, _SETTINGS)
            for name in ("refs", "accepting"):
                (building / LOCAL_FOLDER / name).mkdir(parents=True)
            building.chmod(0o700)
            store = Store(folder, building)
            fill(store)
            store.install_hooks()
            for name in ("HEAD", "config", "refs", LOCAL_FOLDER, "."):
                file_io.sync_folder(building / name)
            try:
                building.rename(folder / ".git")
            except OSError:
                if is_store(folder):
                    return False
                raise
            for synced in (folder, folder.parent, folder.parent.parent):
                file_io.sync_folder(synced)
            return True
        finally:
            shutil.rmtree(building, ignore_errors=True)

    def start_history(self, now: datetime) -> None:
        message = Message("Start a gitmem store", format=str(FORMAT), store=os.urandom(16).hex(), client=DISK)
        root = self.write_commit(self.write_tree(EMPTY_TREE, {}), [], message, DISK, now)
        for name in (ROOT_REF, MAIN):
            self.refs.swap(name, None, root)

    @property
    def root(self) -> str:
        return self._required(ROOT_REF)

    @property
    def main(self) -> str:
        return self._required(MAIN)

    def check_format(self) -> None:
        if not is_root(self.commit(self.root)):
            raise Unavailable(f"{self.git_dir} has no gitmem root commit.", "Run `gitmem doctor`.")

    def branch(self, name: str) -> Version:
        """A branch that does not exist yet is empty, and starts at the root commit."""
        return self.version(self.refs.read(name) or self.root)

    def content_branches(self) -> list[Branch]:
        """The branches that hold files: all but the proposals and the decisions."""
        found = (Branch(name) for prefix in OF_CLIENTS for name in self.refs.names(prefix))
        return [MAIN, *(branch for branch in found if branch.holds_files)]

    def content_tips(self) -> dict[Branch, str]:
        return {branch: tip for branch in self.content_branches() if (tip := self.refs.read(branch))}

    def all_tips(self) -> dict[Branch, str]:
        """Read in this order, a proposal that is decided meanwhile is found open, decided or both, never neither."""
        proposals, decisions = self.refs.tips(PROPOSALS), self.refs.read(DECISIONS)
        tips = {Branch(name): tip for name, tip in proposals.items() if not paths.ref_copied_from(name)}
        return tips | ({DECISIONS: decisions} if decisions else {}) | self.content_tips()

    def move_together(self, moves: Mapping[str, tuple[str | None, str | None]]) -> None:
        """Move refs, by their full names, from an old tip to a new one: all of them, or none."""
        for lock in self.refs.lock_files():
            self.refs.break_if_dead(lock)
        commands = (f"update {name} {new or _NO_COMMIT} {old or _NO_COMMIT}\n" for name, (old, new) in moves.items())
        self.git.run("update-ref", "--stdin", stdin="".join(commands).encode(errors="surrogateescape"))

    def machine_mark(self) -> str:
        """A random word that tells this copy of the store from those on other machines."""
        with suppress(FileExistsError):
            file_io.write_new(self.local / "machine", os.urandom(3).hex().encode())
        return (self.local / "machine").read_text()

    def note_cloning(self) -> None:
        file_io.write_new(self.local / "cloned", b"")

    @property
    def cloned_ns(self) -> int:
        """When this copy was made from a remote or an archive, by its disk's clock. 0 if it was not."""
        return (file_io.signature(self.local / "cloned") or (0, 0, 0))[2]

    def keep_out_of_git(self) -> None:
        """Have git ignore the store, or the user's `git add -A` would pick the store up."""
        ignore = self.folder.parent / ".gitignore"
        if self.folder.parent.name == ".gitmem" and not ignore.exists():
            file_io.write_atomically(ignore, b"*\n")

    def install_hooks(self) -> None:
        install_hooks(self.git_dir, ["pre-receive", "post-receive"])

    def _required(self, name: str) -> str:
        if tip := self.refs.read(name):
            return tip
        raise Unavailable(f"The ref {name} is missing from the store at {self.folder}.", "Run `gitmem doctor`.")


def _make_folders(folder: Path) -> None:
    private = folder.parent if folder.parent.name == ".gitmem" else folder
    private.parent.mkdir(parents=True, exist_ok=True)
    private.mkdir(mode=0o700, exist_ok=True)
    private.chmod(0o700)
    folder.mkdir(mode=0o700, exist_ok=True)
