"""A cache of the checkouts on this machine: each one's first commit, and the projects that it has been."""

from contextlib import suppress
from pathlib import Path

from gitmem.base import file_io
from gitmem.base.text import fingerprint
from gitmem.rules.identity import Identity
from gitmem.store.checkouts import Checkout
from gitmem.store.git import Git, GitFailed


class SeenCheckouts:
    def __init__(self, cache: Path) -> None:
        self._folder = cache / "checkouts"

    def first_commit(self, checkout: Checkout) -> str:
        """Empty if there is none yet, or the clone is shallow. git is asked once, since it walks the whole history."""
        shared = checkout.shared_dir
        if not shared or not checkout.git_dir or (shared / "shallow").exists():
            return ""
        # A new repository in the same folder may get the same inode, but git writes `description` only as it makes one.
        name = f"first {shared} {file_io.inode(shared)} {file_io.signature(shared / 'description')}"
        if not (known := self._lines(name)) and ((shared / "logs").exists() or (shared / "packed-refs").exists()):
            with suppress(GitFailed):
                known = [Git(checkout.git_dir).run("rev-list", "--first-parent", "--max-parents=0", "HEAD")[:12]]
                self._add(name, known[0])
        return known[0] if known else ""

    def note(self, checkout: Checkout, identity: Identity) -> list[str]:
        """Remember which project a checkout is. Returns all that it, or another with its first commit, has been."""
        seen = []
        for name in filter(None, (checkout.identity.folder, identity.first_commit)):
            seen += (lines := self._lines(name))
            if identity.encode() not in lines:
                self._add(name, identity.encode())
        return seen

    def is_news(self, told: str) -> bool:
        """True only once."""
        if is_new := not self._lines(told):
            self._add(told, "told")
        return is_new

    def _lines(self, name: str) -> list[str]:
        try:
            return (self._folder / fingerprint(name)).read_text("utf-8", errors="replace").split("\n")[:-1]
        except OSError:
            return []

    def _add(self, name: str, line: str) -> None:
        with suppress(OSError):
            for folder in (self._folder.parent, self._folder):
                folder.mkdir(mode=0o700, exist_ok=True)
            with (self._folder / fingerprint(name)).open("a", encoding="utf-8") as file:
                file.write(line + "\n")
