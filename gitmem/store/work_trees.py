"""What gitmem reads of the user's own repositories: which project a folder is in, and what git ignores there.

It reads git's files, and starts no process. That also works for the formats that libgit2 cannot open.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path

import pygit2

from gitmem.rules import projects
from gitmem.rules.store_places import is_store
from gitmem.store.repository import configure_libgit2

_LOCAL_CLONES_FOLLOWED = 4
_CHECKOUT = re.compile(rb"(?m)^(\w+) (\w+) [^\t\n]* (\d+) [+-]\d{4}\t(checkout|reset|rebase)")
_CHECKOUT_SECONDS = 2


def project_in(folder: Path, root: Path, followed: int = 0) -> str:
    """The project that a folder belongs to, or empty. The home folder and the memory's `root` are none."""
    folder, root = Path(os.path.realpath(folder)), Path(os.path.realpath(root))
    for top in (folder, *folder.parents):
        try:
            if git_dir := _shared_git_dir(top):
                return _name(git_dir, root, followed)
        except (OSError, pygit2.GitError):  # another user's repository, or a damaged one
            return ""
        if top == root:
            break
    return ""


def branch_in(folder: Path) -> str:
    """The branch that is checked out round a folder, or being rebased there.

    If there is none, a linked worktree goes by its name, so that work in two of them is kept apart.
    """
    folder = Path(os.path.realpath(folder))
    git_dir = next(filter(None, map(_git_dir, (folder, *folder.parents))), None)
    for name in ("rebase-merge/head-name", "rebase-apply/head-name", "HEAD") if git_dir else ():
        if git_dir and (git_dir / name).is_file():
            branch = (git_dir / name).read_text(errors="replace").strip().partition("refs/heads/")[2]
            if branch not in ("", ".invalid"):  # the second is how HEAD reads where refs are kept in a reftable
                return branch
            return f"worktree {git_dir.name}" if (git_dir / "commondir").is_file() else ""
    return ""


def was_checked_out_at(file: Path, changed_ns: int) -> bool:
    """Whether the reflog of the repository round a file shows a checkout or a reset just as the file changed."""
    try:
        git_dir = next(filter(None, map(_git_dir, file.parents)), None)
        # git writes the files first, so one that changed after its last line was not changed by git.
        if not git_dir or (log := git_dir / "logs/HEAD").stat().st_mtime_ns < changed_ns:
            return False
        moves = _CHECKOUT.findall(log.read_bytes())
    except OSError:
        return False
    # `git checkout -b` moves nothing.
    times = (int(time) for old, new, time, kind in moves if old != new or kind != b"checkout")
    return any(0 <= time - changed_ns // 10**9 <= _CHECKOUT_SECONDS for time in times)


def repository_tops(folder: Path) -> list[Path]:
    """The top of the work tree round a folder, and that of its repository's main work tree."""
    top = next((each for each in (folder, *folder.parents) if _git_dir(each)), None)
    shared = top and _shared_git_dir(top)
    return [top, shared.parent] if top and shared and shared.name == ".git" else [top] if top else []


def _git_dir(top: Path) -> Path | None:
    """The git folder of the work tree whose top this is, if it is one."""
    git_dir = top / ".git"
    if git_dir.is_file():  # a worktree or a submodule
        git_dir = top / os.fsdecode(git_dir.read_bytes()).removeprefix("gitdir:").strip()
    return git_dir if (git_dir / "HEAD").is_file() else None


def _shared_git_dir(top: Path) -> Path | None:
    """The folder that all the worktrees of a repository share, if `top` is the top of one."""
    if not (git_dir := _git_dir(top)):
        return None
    if (git_dir / "commondir").is_file():
        git_dir /= os.fsdecode((git_dir / "commondir").read_bytes()).strip()
    return Path(os.path.realpath(git_dir))


def _name(git_dir: Path, root: Path, followed: int) -> str:
    config = pygit2.Config(str(git_dir / "config"))
    if named := next(config.get_multivar("gitmem.project"), None):
        return projects.named(named, "git's setting gitmem.project")
    # A bare repository or a submodule has its name on the git folder itself.
    main_folder = git_dir.parent if git_dir.name.startswith(".") else git_dir
    if main_folder in (root, Path(os.path.realpath(Path.home()))) or is_store(main_folder):
        return ""
    url = next(config.get_multivar("remote.origin.url"), None)
    if not url:
        return projects.spelled(main_folder.name)
    if ":" in url.partition("/")[0] and not url.startswith("file://"):
        return projects.spelled(url) or projects.spelled(main_folder.name)
    # A clone of a folder on this machine is whatever that is. Where that lies differs between machines.
    origin = Path(os.path.normpath(main_folder / url.removeprefix("file://").removesuffix("/.git")))
    if followed < _LOCAL_CLONES_FOLLOWED and _shared_git_dir(origin):
        return project_in(origin, root, followed + 1)
    return projects.spelled(origin.name)


def ignore_rule(folder: Path) -> Callable[[Path], bool]:
    """A test for what git ignores below a folder. If git ignores the folder itself, nothing counts as ignored."""
    configure_libgit2()
    try:
        repository = pygit2.Repository(str(folder))
    except pygit2.GitError:
        return lambda _: False
    real, top = Path(os.path.realpath(folder)), Path(os.path.realpath(repository.workdir or repository.path))

    def is_ignored(path: Path) -> bool:
        return repository.path_is_ignored(str((real / path.relative_to(folder)).relative_to(top)))

    if repository.is_bare or not real.is_relative_to(top) or (real != top and is_ignored(folder)):
        return lambda _: False
    return is_ignored
