"""What gitmem reads of the user's own repositories: where their git folders are, and what git did and ignores there.

It reads git's files, and starts no process. That also works for the formats that libgit2 cannot open.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path

import pygit2

from gitmem.store.repository import configure_libgit2

_CHECKOUT = re.compile(rb"(?m)^(\w+) (\w+) [^\t\n]* (\d+) [+-]\d{4}\t(checkout|reset|rebase)")
_CHECKOUT_SECONDS = 2


def was_checked_out_at(file: Path, changed_ns: int) -> bool:
    """Whether the reflog of the repository round a file shows a checkout or a reset just as the file changed."""
    try:
        git_dir = next(filter(None, map(git_dir_of, file.parents)), None)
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
    top = next((each for each in (folder, *folder.parents) if git_dir_of(each)), None)
    shared = top and shared_git_dir(top)
    return [top, shared.parent] if top and shared and shared.name == ".git" else [top] if top else []


def git_dir_of(top: Path) -> Path | None:
    """The git folder of the work tree whose top this is, if it is one."""
    git_dir = top / ".git"
    if git_dir.is_file():  # a worktree or a submodule
        git_dir = top / os.fsdecode(git_dir.read_bytes()).removeprefix("gitdir:").strip()
    return git_dir if (git_dir / "HEAD").is_file() else None


def shared_git_dir(top: Path) -> Path | None:
    """The folder that all the worktrees of a repository share, if `top` is the top of one."""
    if not (git_dir := git_dir_of(top)):
        return None
    if (git_dir / "commondir").is_file():
        git_dir /= os.fsdecode((git_dir / "commondir").read_bytes()).strip()
    return Path(os.path.realpath(git_dir))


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
