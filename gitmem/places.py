"""Where the workspace, the store and the config are, from the five MCP_MEMORY_* variables."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gitmem import files
from gitmem.errors import Invalid

CLIENT_VARIABLE = "MCP_MEMORY_CLIENT_ID"
STORE_IN_ROOT = Path(".gitmem/repo")
# A folder in .git that tells a store from any other repository, a clone of it included.
LOCAL_FOLDER = "gitmem"


@dataclass(frozen=True)
class Places:
    root: Path
    store: Path
    config: Path
    # None: whichever the store remembers, or <root>/wiki.
    wiki: Path | None = None

    def variables(self) -> dict[str, str]:
        """The least that another process needs to find the same places."""
        chosen = {
            "MCP_MEMORY_ROOT": self.root,
            "MCP_MEMORY_GIT_REPO": self.store != self.root / STORE_IN_ROOT and self.store,
            "MCP_MEMORY_CONFIG": self.config != self.store / "config.json" and self.config,
            "MCP_MEMORY_WIKI_ROOT": self.wiki,
        }
        return {name: str(path) for name, path in chosen.items() if path}


def absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def find_places(environ: Mapping[str, str], root_option: str | None = None) -> Places:
    def given(name: str) -> Path | None:
        value = environ.get(f"MCP_MEMORY_{name}", "").strip()
        return absolute(value) if value else None

    root = absolute(root_option) if root_option else given("ROOT") or _default_root(environ)
    if root.exists() and not root.is_dir():
        raise Invalid(f"The root {root} is a file.", "Point MCP_MEMORY_ROOT or --root at a folder.")
    store = _store_at(named) if (named := given("GIT_REPO")) else root / STORE_IN_ROOT
    if store == root:
        store = root / STORE_IN_ROOT
    return Places(root, store, given("CONFIG") or store / "config.json", given("WIKI_ROOT"))


def is_store(folder: Path) -> bool:
    return (folder / ".git" / LOCAL_FOLDER).is_dir()


def remember_places(places: Places) -> None:
    """For the git hooks, which get none of the variables. Relative, so that the workspace can be moved."""
    store = os.path.realpath(places.store)
    relative = (os.path.relpath(os.path.realpath(path), store) for path in (places.root, places.config))
    files.keep_written(places.store / ".git" / LOCAL_FOLDER / "places", b"\0".join(map(os.fsencode, relative)))


def remembered_places(store: Path) -> Places:
    root, config = map(os.fsdecode, (store / ".git" / LOCAL_FOLDER / "places").read_bytes().split(b"\0"))
    return Places(absolute(store / root), store, absolute(store / config))


def save_root(environ: Mapping[str, str], root: Path, *, replace: bool = True) -> None:
    if replace or not _saved_root_file(environ).exists():
        files.write_atomically(_saved_root_file(environ), os.fsencode(root) + b"\n")


def saved_root(environ: Mapping[str, str]) -> Path | None:
    file = _saved_root_file(environ)
    line = file.read_text(encoding="utf-8-sig", errors="surrogateescape").strip() if file.is_file() else ""
    return absolute(line) if line else None


def _saved_root_file(environ: Mapping[str, str]) -> Path:
    # Not XDG_CONFIG_HOME: clients do not pass it on, and a server must find what the shell saved.
    return _home(environ) / ".config/gitmem/root"


def _home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or Path.home())


def _default_root(environ: Mapping[str, str]) -> Path:
    here = Path.cwd()
    if (here / ".gitmem").is_dir() or (here / "MEMORY.md").is_file():
        return here
    return saved_root(environ) or _home(environ) / "agent-memory"


def _store_at(named: Path) -> Path:
    if named.name == ".git":
        named = named.parent
    # Listed before the check for a store, so that a store that appears meanwhile is not taken for a stranger.
    names = os.listdir(named) if named.is_dir() else []
    in_use = any(name != "config.json" and not name.startswith(".git-new-") for name in names)
    return named / STORE_IN_ROOT if in_use and not is_store(named) else named
