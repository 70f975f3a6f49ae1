"""Paths, and which branch each belongs on."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from gitmem.base.errors import Invalid
from gitmem.base.text import normalized, one_line, visible
from gitmem.rules.branches import MAIN, WORKSPACE, Branch, folder_of, is_client

MEMORY_FILE = "MEMORY.md"
SYNTHESES = "wiki/syntheses/"

_CLIENT_FOLDER = re.compile(r"(memory|wiki/inbox)/((?:external/)?[^/]+)/(private/)?(attachments/[^/]+/)?")
_FIXED_FOLDERS = re.compile(r"wiki/(?:syntheses/|inbox/)?|memory/")
_CONFLICT_COPY = re.compile(r"\.conflict-[0-9a-f]{8}\.md$")
# What Syncthing, Dropbox, Nextcloud and ownCloud put in the name of a copy; and what iCloud, Drive and people do.
_CONFLICT_MARK = r"\.sync-conflict-[\w-]+| \([^()/]*conflict[^()/]*\)|_conflict-\d{8}-\d+"
_COPY_MARK = r" \d{1,3}| ?\(\d{1,3}\)| copy(?: \d+)?"
# `Chapter 2.md` is no copy of `Chapter.md`, so a mere number counts only after a date or after MEMORY.
_COPIED_FILE = re.compile(
    rf"(?:{_CONFLICT_MARK})(?=\.md$)|(\d{{4}}-\d\d-\d\d(?:-\d+)?|^memory)(?:{_COPY_MARK})(?=\.md$)", re.I
)
_COPIED_REF = re.compile(rf"(?:{_CONFLICT_MARK}|{_COPY_MARK})(?=/|$)", re.I)
_SEGMENT_BYTES = 230
_PATH_BYTES = 800
_PATH_HINT = "Paths look like MEMORY.md, memory/claude/2027-01-02.md or wiki/syntheses/queue.md."


def fold(path: str) -> str:
    """The form in which paths are compared: the way that a Mac's disk compares them."""
    return path.lower() if path.isascii() else normalized("NFC", normalized("NFD", path).casefold())


def notes_folder(client: str, private: bool = False) -> str:
    return f"memory/{folder_of(client)}/{'private/' if private else ''}"


def inbox_folder(client: str) -> str:
    return f"wiki/inbox/{folder_of(client)}/"


def is_protected(path: str) -> bool:
    return path == MEMORY_FILE or path.startswith(SYNTHESES)


def is_markdown(path: str) -> bool:
    return path[-3:].lower() == ".md"


def _client_folder(path: str) -> re.Match[str] | None:
    found = _CLIENT_FOLDER.match(fold(path))
    return found if found and ":" not in found[2] and is_client(found[2].replace("/", ":")) else None


def claimed_branch(path: str) -> Branch:
    """The branch that a path's name points to, if its folder turns out to be a client's."""
    if is_protected(path):
        return MAIN
    found = _client_folder(path)
    return Branch.of(found[2], private=found[1] == "memory" and bool(found[3])) if found else WORKSPACE


def is_attachment(path: str) -> bool:
    found = _client_folder(path)
    return bool(found and found[1] == "memory" and found[4])


def attachments_folder(entry_id: str) -> str:
    """Ids can differ by letter case alone, and paths cannot."""
    capitals = sum(1 << at for at, letter in enumerate(entry_id) if letter.isupper())
    return f"attachments/{entry_id.lower()}{f'.{capitals:x}' if capitals else ''}/"


def conflict_copy(path: str, blob: str) -> str:
    """Where the losing side of a conflict is kept."""
    return f"{path[:-3] if is_markdown(path) else path}.conflict-{blob[:8]}{'.md' if is_markdown(path) else ''}"


def copied_from(name: str) -> str:
    """The file that this one is a file syncer's copy of, going by its name. Empty if it is none."""
    maybe = " " in name or "(" in name or "conflict-" in name
    original = _COPIED_FILE.sub(r"\1", name) if maybe else name
    return "" if original == name else original


def ref_copied_from(name: str) -> str:
    """The same for a ref."""
    original = _COPIED_REF.sub("", name)
    return "" if original == name else original


@dataclass(frozen=True)
class Location:
    path: str
    branch: Branch

    @property
    def client(self) -> str:
        return self.branch.client

    @property
    def curated(self) -> bool:
        return self.branch == MAIN

    @property
    def private(self) -> bool:
        return self.branch.is_private

    @property
    def is_attachment(self) -> bool:
        return self.branch not in (MAIN, WORKSPACE) and is_attachment(self.path)

    def attachments_of(self, entry_id: str) -> str:
        """The folder for the attachments of an entry in this file."""
        return f"{notes_folder(self.client, self.private)}{attachments_folder(entry_id)}"

    @property
    def holds_entries(self) -> bool:
        return (
            self.branch != WORKSPACE
            and self.path.startswith("memory/")
            and not self.is_attachment
            and not _CONFLICT_COPY.search(self.path)
        )


def clean(raw: str, roots: Mapping[str, str] | None = None) -> str:
    """The one spelling of a path or folder. `roots` maps absolute folders to the prefix that each stands for."""
    path = normalized("NFC", raw.strip())
    shown = one_line(raw, 120)
    if ".." in path.split("/"):
        raise Invalid(f"The path {shown} holds `..`.", _PATH_HINT)
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith("/"):
        parts = _below_root(parts, roots or {}, shown)
    path = "/".join(parts)
    if len(path.encode(errors="replace")) > _PATH_BYTES or any(
        len(part.encode(errors="replace")) > _SEGMENT_BYTES for part in parts
    ):
        raise Invalid(f"The path {shown} is too long.", f"Keep each name under {_SEGMENT_BYTES} bytes.")
    joined = path.replace("\u200c", "").replace("\u200d", "")  # Persian words and emoji need these two
    if visible(joined) != joined or re.search(r"[\\\n\t]", path):
        raise Invalid(f"The path {shown} holds a backslash, or a control or invisible character.", _PATH_HINT)
    if any(part.startswith((".", "git~1")) for part in joined.lower().split("/")):
        raise Invalid(f"The path {shown} names a hidden file or folder.", _PATH_HINT)
    return _with_fixed_case(path, shown)


def normalise(raw: str, roots: Mapping[str, str] | None = None) -> str:
    """The one spelling of a file's path."""
    path = clean(raw, roots)
    if not is_markdown(path) and not is_attachment(path):
        raise Invalid(f"{one_line(path, 120)} is not a Markdown file (*.md).", _PATH_HINT)
    return path


def belongs_on(path: str, branch: Branch) -> bool:
    """Whether gitmem itself could have put a file there. With plain git, anyone can put any name in any tree."""
    try:
        if normalise(path) != path:
            return False
    except Invalid:
        return False
    claimed = claimed_branch(path)
    return claimed == branch or (branch == WORKSPACE and claimed != MAIN and is_markdown(path))


def can_be_mirrored(path: str, branch: Branch) -> bool:
    """Attachments stay in the store."""
    return belongs_on(path, branch) and not Location(path, branch).is_attachment


def _below_root(parts: list[str], roots: Mapping[str, str], shown: str) -> list[str]:
    for root in sorted(roots, key=len, reverse=True):
        top = fold(root).strip("/").split("/")
        if [fold(part) for part in parts[: len(top)]] == top:
            return [*roots[root].split(), *parts[len(top) :]]
    raise Invalid(f"The path {shown} is outside the workspace.", _PATH_HINT)


def _with_fixed_case(path: str, shown: str) -> str:
    folded = fold(path) + "/"
    if folded == "memory.md/":
        return MEMORY_FILE
    fixed = _client_folder(folded) or _FIXED_FOLDERS.match(folded)
    if not fixed:
        raise Invalid(f"{shown} is not MEMORY.md, and not under memory/ or wiki/.", _PATH_HINT)
    folders = fixed[0].split("/")[:-1]
    return "/".join(folders + path.split("/")[len(folders) :])
