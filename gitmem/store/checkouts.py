"""Where a caller works: which project that folder is, and which git branch it is on.

It reads git's files, and starts no process. That also works for the formats that libgit2 cannot open.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pygit2

from gitmem.base import file_io
from gitmem.base.errors import Invalid
from gitmem.base.text import visible
from gitmem.rules.identity import NO_PROJECT, Identity, named, spelled
from gitmem.rules.store_places import absolute, is_store, short_path
from gitmem.store import remote_names
from gitmem.store.store import Store
from gitmem.store.work_trees import git_dir_of, shared_git_dir

_LOCAL_CLONES_FOLLOWED = 4
_REMEMBERED_SECONDS, _MOST_REMEMBERED = 2, 100


@dataclass(frozen=True)
class Checkout:
    # With both its origin and its folder. It has no name where there is no project.
    identity: Identity = NO_PROJECT
    # Of its own work tree, and the one that all the repository's work trees share. A plain folder has neither.
    git_dir: Path | None = None
    shared_dir: Path | None = None
    # By `git config gitmem.off true`.
    is_off: bool = False

    @property
    def branch(self) -> str:
        """The one that is checked out, or being rebased. With none, a linked worktree goes by its name."""
        for name in ("rebase-merge/head-name", "rebase-apply/head-name", "HEAD") if self.git_dir else ():
            if self.git_dir and (self.git_dir / name).is_file():
                branch = (self.git_dir / name).read_text(errors="replace").strip().partition("refs/heads/")[2]
                if branch not in ("", ".invalid"):  # the second is how HEAD reads where refs are kept in a reftable
                    return branch
                return f"worktree {self.git_dir.name}" if self.git_dir != self.shared_dir else ""
        return ""

    def is_side_branch(self, branch: str) -> bool:
        """Whether it is not the default one: that of `origin/HEAD`, or else main or master, if there is one."""
        if not (branch and self.shared_dir):
            return False
        with suppress(OSError):
            default = (self.shared_dir / "refs/remotes/origin/HEAD").read_text(errors="replace")
            return branch != default.strip().partition("refs/remotes/origin/")[2]
        if branch in ("main", "master"):
            return False
        packed = self.shared_dir / "packed-refs"
        listed = packed.read_bytes() if packed.is_file() else b""
        refs = (f"refs/{kind}/{name}" for kind in ("heads", "remotes/origin") for name in ("main", "master"))
        return any((self.shared_dir / ref).exists() or f" {ref}\n".encode() in listed for ref in refs)


_known: dict[object, tuple[float, Checkout]] = {}


def checkout_at(folder: Path, root: Path, machine: Callable[[], str], followed: int = 0) -> Checkout:
    """The home folder and the memory's `root` are no project. `machine` gives this machine's mark."""
    folder, root = Path(os.path.realpath(folder)), Path(os.path.realpath(root))
    home = Path(os.path.realpath(Path.home()))
    for top in (folder, *folder.parents):
        if top == root or is_store(top):
            return Checkout()
        if top == home:  # a repository of dotfiles does not make one project of all that is below it
            break
        with suppress(OSError, pygit2.GitError):  # another user's repository, or a damaged one
            if shared := shared_git_dir(top):
                return replace(_remembered(shared, root, machine, followed), git_dir=git_dir_of(top), shared_dir=shared)
    return Checkout() if folder in (home, folder.parent) else Checkout(_by_folder(folder, machine))


def machine_mark(store: Store) -> str:
    """A random word for this machine. It outlives a store, so a folder is the same project after a restore."""
    file = absolute("~/.config/gitmem/machine")
    with suppress(OSError):
        if mark := spelled(file.read_text("ascii", errors="ignore")):
            return mark
    # The store's own mark stands in where the home folder does not last, or cannot be written.
    mark = store.machine_mark()
    with suppress(OSError):
        file_io.keep_written(file, mark.encode())
    return mark


def _remembered(shared: Path, root: Path, machine: Callable[[], str], followed: int) -> Checkout:
    """A change to the repository's own settings counts at once, and one to the user's within seconds."""
    key = shared, root, Path.home(), machine(), followed, file_io.signature(shared / "config")
    now, known = time.monotonic(), _known.get(key)
    if not known or now - known[0] > _REMEMBERED_SECONDS:
        if len(_known) > _MOST_REMEMBERED:
            _known.clear()
        known = _known[key] = now, _repository(shared, root, machine, followed)
    return known[1]


def _repository(shared: Path, root: Path, machine: Callable[[], str], followed: int) -> Checkout:
    config = pygit2.Config(str(shared / "config"))
    try:
        is_off = "gitmem.off" in config and config.get_bool("gitmem.off")
    except pygit2.GitError:
        raise Invalid("git's setting gitmem.off is neither true nor false.", "Set it to one of them.") from None
    return Checkout(_identity(config, shared, root, machine, followed), is_off=is_off)


def _identity(config: pygit2.Config, shared: Path, root: Path, machine: Callable[[], str], followed: int) -> Identity:
    if name := next(config.get_multivar("gitmem.project"), None):
        return Identity(named(name, "git's setting gitmem.project"))
    # A bare repository or a submodule has its name on the git folder itself.
    main_folder = shared.parent if shared.name.startswith(".") else shared
    if main_folder in (root, Path(os.path.realpath(Path.home()))) or is_store(main_folder):
        return Identity()
    own = _by_folder(main_folder, machine)
    if not (url := next(config.get_multivar("remote.origin.url"), None)):
        return own
    own, url = own._replace(is_clone=_was_cloned(shared)), remote_names.expanded(url, config)
    if ":" in url.partition("/")[0] and not url.startswith("file://"):
        name = spelled(url)
        return own._replace(name=name, origin=visible(f"{remote_names.host_of(url)}/{name}")) if name else own
    # A clone of a work tree on this machine is whatever that is.
    origin = Path(os.path.normpath(main_folder / url.removeprefix("file://").removesuffix("/.git")))
    if followed < _LOCAL_CLONES_FOLLOWED and shared_git_dir(origin):
        return checkout_at(origin, root, machine, followed + 1).identity
    return own._replace(name=spelled(origin.name) or own.name, origin=visible(short_path(origin)).removesuffix(".git"))


def _was_cloned(shared: Path) -> bool:
    with suppress(OSError), (shared / "logs/HEAD").open("rb") as log:
        return b"\tclone: " in log.readline(4096)
    return False


def _by_folder(folder: Path, machine: Callable[[], str]) -> Identity:
    # A folder may be called `global`, or have no letter in its name.
    name = spelled(folder.name.replace(":", "-").replace("@", "-")) or "unnamed"
    return Identity(name, folder=f"{machine()}:{visible(short_path(folder))}")
