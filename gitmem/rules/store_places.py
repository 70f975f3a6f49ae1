"""Where the workspace, the store and the config are, from the MCP_MEMORY_* variables."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gitmem.base import file_io
from gitmem.base.errors import Invalid
from gitmem.rules.paths import MEMORY_FILE

CLIENT_VARIABLE = "MCP_MEMORY_CLIENT_ID"
PROJECT_VARIABLE = "MCP_MEMORY_PROJECT"
STORE_IN_ROOT = Path(".gitmem/repo")
# A folder in .git that tells a store from any other repository, a clone of it included.
LOCAL_FOLDER = "gitmem"
_USUAL_ROOT = "agent-memory"


@dataclass(frozen=True)
class Places:
    root: Path
    store: Path
    config: Path
    # None: whichever the store remembers, or <root>/wiki.
    wiki: Path | None = None
    # The user's own folder of settings, which remembers their stores.
    user_settings: Path | None = None
    # Nobody named the root: it is the current folder, for its MEMORY.md.
    guessed: bool = False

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

    home = Path(environ.get("HOME") or Path.home())
    # Not XDG_CONFIG_HOME: clients do not pass it on, and a server must find what the shell saved.
    user_settings = home / ".config/gitmem"
    root = absolute(root_option) if root_option else given("ROOT") or _root_in_use(user_settings)
    guessed = root is None and Path(MEMORY_FILE).is_file()
    root = root or (Path.cwd() if guessed else home / _USUAL_ROOT)
    if root.exists() and not root.is_dir():
        raise Invalid(f"The root {root} is a file.", "Point MCP_MEMORY_ROOT or --root at a folder.")
    store = _store_at(named) if (named := given("GIT_REPO")) else root / STORE_IN_ROOT
    if store == root:
        store = root / STORE_IN_ROOT
    return Places(root, store, given("CONFIG") or store / "config.json", given("WIKI_ROOT"), user_settings, guessed)


def is_store(folder: Path) -> bool:
    return (folder / ".git" / LOCAL_FOLDER).is_dir()


def remember_places(places: Places) -> None:
    """Save the places for the git hooks, which get no variables. They are relative, so the workspace can move."""
    store = os.path.realpath(places.store)
    relative = (os.path.relpath(os.path.realpath(path), store) for path in (places.root, places.config))
    file_io.keep_written(places.store / ".git" / LOCAL_FOLDER / "places", b"\0".join(map(os.fsencode, relative)))


def remembered_places(store: Path) -> Places:
    root, config = map(os.fsdecode, (store / ".git" / LOCAL_FOLDER / "places").read_bytes().split(b"\0"))
    return Places(absolute(store / root), store, absolute(store / config))


def default_root(user_settings: Path | None) -> Path | None:
    """The root that commands use when none is named, if the user has one yet."""
    if user_settings is None:
        return None
    if saved := _saved_paths(user_settings / "root"):
        return saved[0]
    usual = user_settings.parent.parent / _USUAL_ROOT
    return usual if is_store(usual / STORE_IN_ROOT) else None


def remember_store(places: Places, *, as_default: bool = False) -> None:
    """Note that there is a store here. The user's first becomes the default, and a later one only `as_default`."""
    if not (folder := places.user_settings):
        return
    if as_default or default_root(folder) in (None, places.root):
        file_io.keep_written(folder / "root", os.fsencode(places.root) + b"\n")
    known = dict.fromkeys([*_saved_paths(folder / "stores"), places.store])
    file_io.keep_written(folder / "stores", b"".join(os.fsencode(path) + b"\n" for path in known))


def is_remembered(places: Places) -> bool:
    if not (folder := places.user_settings):
        return False
    saved_roots = _saved_paths(folder / "root")
    return places.store in (*_saved_paths(folder / "stores"), *(root / STORE_IN_ROOT for root in saved_roots))


def _saved_paths(file: Path) -> list[Path]:
    text = file.read_text(encoding="utf-8-sig", errors="surrogateescape") if file.is_file() else ""
    return [absolute(line.strip()) for line in text.split("\n") if line.strip()]


def _root_in_use(user_settings: Path) -> Path | None:
    return Path.cwd() if is_store(STORE_IN_ROOT) else default_root(user_settings)


def _store_at(named: Path) -> Path:
    if named.name == ".git":
        named = named.parent
    # Listed before the check for a store, so that a store that appears meanwhile is not taken for a stranger.
    names = os.listdir(named) if named.is_dir() else []
    in_use = any(name != "config.json" and not name.startswith(".git-new-") for name in names)
    return named / STORE_IN_ROOT if in_use and not is_store(named) else named


def is_claude_memory(folder: Path) -> bool:
    """Whether it is one of the folders in which Claude Code keeps its own memory of a project."""
    return folder.name == "memory" and folder.parent.parent.name == "projects" and folder.parent.name.startswith("-")


def short_path(path: Path) -> str:
    """A path with ~ for the home folder, which keeps the user's name out of it."""
    path, home = path.resolve(), Path.home().resolve()
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)
