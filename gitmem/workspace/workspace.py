"""When to look at the disk, and what a look means: an edit, a deletion, or files that vanished."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gitmem.base import locks, secret_scan
from gitmem.base.errors import BY_CODE, Busy, GitmemError, Invalid
from gitmem.base.text import counted, one_line
from gitmem.markdown.entries import derived_id
from gitmem.review.queue import Queue
from gitmem.rules import paths
from gitmem.rules.branches import MAIN, WORKSPACE, Branch, is_client
from gitmem.rules.config import Config
from gitmem.rules.store_places import Places
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.store.trees import blob_id
from gitmem.store.writing import Writer
from gitmem.workspace import disk as disk_files
from gitmem.workspace.disk import Disk
from gitmem.workspace.state import DISPLACED_SECONDS, State, Tracked

if TYPE_CHECKING:
    from gitmem.workspace.reconcile import Reconciler

_SCAN_EVERY = 1.5
_LOCK_WAIT = 20.0
# Long enough for an editor to finish a save that moves the old file away first, and to see a `git clean` go on.
_VANISH_PAUSE = 0.05
_NOTICE_SECONDS = 86400
_EMPTY = blob_id(b"")


class Workspace:
    def __init__(
        self, places: Places, store: Store, queue: Queue, config: Config, clock: Callable[[], datetime]
    ) -> None:
        self._root = places.root
        self._store = store
        self._queue = queue
        self._clock = clock
        self.config = config
        # By the root's place relative to the store, so that the two can be moved together.
        relative = os.path.relpath(os.path.realpath(places.root), os.path.realpath(store.folder))
        self.state = State(store.folder / "mirror" / f"{derived_id(ascii(relative))}.db")
        self._wiki_given = places.wiki
        self._wiki_known: str | None = None
        self.disk = Disk(places.root, None)
        # How often it has set out to change something, which may have moved a branch.
        self.passes = 0
        # How many saves it has taken in.
        self.recorded = 0
        self._scanned_at = -_SCAN_EVERY
        self._skipped: dict[str, str] = {}
        self._failures: dict[str, str] = {}
        # By name, the copies that a file syncer has made, each with the name of its original.
        self.copies: dict[str, str] = {}

    def catch_up(self, *, wait: bool = False) -> None:
        """Update the files of branches that have moved. Costs a few reads when there is nothing to do."""
        facts = self.look_up_wiki()
        if facts.get("settings") != self._settings():
            self.scan(force=True)
            return
        oldest = self.state.oldest_swap()
        moved = facts.get("tips") != self._tips() or "recording" in facts
        if moved or (oldest is not None and time.time() - oldest > DISPLACED_SECONDS):
            with self._pass(_LOCK_WAIT if wait else 0.0) as reconciler:
                if reconciler:
                    self._follow_branches(reconciler)
            if reconciler and any(self._is_missing(path) for path in reconciler.unfinished):
                self.scan(force=True)

    def look_up_wiki(self) -> dict[str, Any]:
        """Point `disk` at the wiki's folder. Returns the state's facts, which it has had to read."""
        self.state.database.refresh()
        facts = self.state.facts()
        if self._wiki_given:
            self._remember_wiki(self._wiki_given, facts.get("wiki"))
            facts = self.state.facts()
        if facts.get("wiki") != self._wiki_known:
            self._wiki_known = facts.get("wiki")
            self.disk = Disk(self._root, Path(os.path.abspath(self._root / facts["wiki"])) if "wiki" in facts else None)
        return facts

    def is_mirrored(self, path: str) -> bool:
        return self.config.mirrors(Snapshot(self._store, self.config).locate(path).branch)

    def merge_copy(self, name: str) -> None:
        with self._pass(_LOCK_WAIT) as reconciler:
            if not reconciler:
                raise _busy()
            reconciler.merge_copy(name, paths.normalise(self.copies[name]))
            self._follow_branches(reconciler)

    def record(self, path: str) -> GitmemError | None:
        """Take in a direct edit of one path. Returns why that file is being left alone, if it is."""
        known = self.state.file(path)
        signature = disk_files.current_signature(self.disk.file(known.name if known else self.disk.name_of(path)))
        if bool(known) != bool(signature) or (known and known.base != _EMPTY and disk_files.is_empty(signature)):
            self.scan(force=True)  # it may be one half of a rename, or one of many files that were lost at once
        elif known and signature != known.signature and not self._same_content(known):
            with self._pass(_LOCK_WAIT) as reconciler:
                if not reconciler:
                    return _busy()
                self._follow_branches(reconciler, {path: known.name})
        elif not known or not known.problem:
            return None
        known = self.state.file(path)
        return _error(known.problem) if known and known.problem else None

    def scan(self, *, force: bool = False) -> None:
        """Take in every direct edit. Unless forced, at most once in a while."""
        if not force and time.monotonic() - self._scanned_at < _SCAN_EVERY:
            return
        began = time.monotonic()
        changed, missing = self._differences()
        if changed or missing or self.state.facts().get("settings") != self._settings():
            with self._pass(_LOCK_WAIT) as reconciler:
                if not reconciler:
                    return
                self._take_in_everything(reconciler)
        self._scanned_at = began

    def why_not_updated(self, path: str) -> str | None:
        """Why a mirrored file on disk does not have what was just committed, if it does not."""
        if error := self.outside_link(path):
            return f"{error.message} The change is in the store only."
        return self._failures.get(path)

    def outside_link(self, path: str) -> Invalid | None:
        if self.disk.real_file(self.disk.name_of(path)):
            return None
        return Invalid(
            f"{path} is behind a link that leads outside the workspace, so gitmem neither reads nor writes that file.",
            "Put the file itself there, and link to it from the other place; or set MCP_MEMORY_WIKI_ROOT for a wiki.",
        )

    def rewrite_all(self) -> None:
        """Compare every mirrored file with its branch, whatever the state says."""
        self.state.save(tips=None, settings=None)
        self.scan(force=True)

    def warnings(self) -> Iterator[tuple[str | None, str]]:
        """Warnings, each with the path that a caller must be able to read to get it. None is the whole workspace."""
        yield from self.problems()
        for name, original in self.copies.items():
            yield original, describe_copy(name, original) + " The owner can merge it in with `gitmem doctor --fix`."
        yield from self.notices()

    def held_back(self) -> dict[str, str]:
        """By path, what an agent is told of each file whose text on disk is not in the store."""
        return {
            row.path: f"{row.path} on disk is held back, so what you get of it may be missing or out of date until "
            f"the owner mends it. {_error(row.problem or '').message}"
            for row in self.state.files(with_problem=True)
        }

    def problems(self) -> Iterator[tuple[str, str]]:
        """The files that cannot be read, stored or updated."""
        for row in self.state.files(with_problem=True):
            error = _error(row.problem or "")
            yield row.path, f"{error.message} The file on disk is left alone. {error.hint}"
        yield from self._failures.items()
        for name, reason in self._skipped.items():
            yield name, f"{one_line(name, 200)} is not read: {reason}."

    def notices(self) -> Iterator[tuple[str | None, str]]:
        """What was made of missing files and old copies in the last day."""
        facts = self.state.facts()
        for path, (when, notice) in {None: facts.get("notice", (0, "")), **facts.get("notices", {})}.items():
            if time.time() - when < _NOTICE_SECONDS:
                yield path, notice

    @contextmanager
    def _pass(self, wait: float) -> Iterator["Reconciler | None"]:
        from gitmem.workspace.reconcile import Reconciler  # most hooks and commands have no need to load it

        self.passes += 1
        with locks.lock_if_free(self._store.local / "mirror.lock", wait) as held:
            writer = Writer(self._store, self.config, self._clock().astimezone(self.config.zone))
            reconciler = Reconciler(self.state, self.disk, writer, self._queue)
            yield reconciler if held else None
            self.recorded += reconciler.recorded

    def _follow_branches(
        self, reconciler: "Reconciler", names: dict[str, str | None] | None = None, *, deletions: bool = False
    ) -> None:
        names = dict.fromkeys(reconciler.recover()) | (names or {})
        for _ in range(3):  # recording can add a file beside the edited one
            tips, known = self._tips(), self.state.facts().get("tips", {})
            named = {paths.fold(path) for path in names}
            moved = [path for path in self._moved_paths(known, tips) if paths.fold(path) not in named]
            reconciler.run(dict.fromkeys(moved) | names, deletions=deletions)
            self._failures = {path: reason for path, reason in reconciler.unfinished.items() if reason}
            if reconciler.unfinished:
                return
            self.state.save(tips=tips)
            if tips == self._tips():
                return
            names, deletions = {}, False

    def _moved_paths(self, known: dict[str, str], tips: dict[Branch, str]) -> Iterator[str]:
        snapshot = Snapshot(self._store, self.config)
        for branch, tip in tips.items():
            old = known.get(branch)
            for change in self._store.changes(old if old and self._store.has(old) else None, tip):
                path = change.path
                if paths.can_be_mirrored(path, branch) and (not change.new or snapshot.locate(path).branch == branch):
                    yield path

    def _take_in_everything(self, reconciler: "Reconciler") -> None:
        late = dict.fromkeys(reconciler.recover())
        changed, missing = self._differences()
        while missing:
            time.sleep(_VANISH_PAUSE)
            before, (changed, missing) = missing, self._differences()
            if len(missing) <= len(before):
                break
        emptied = self._emptied(changed)
        put_back = self._vanished([*missing, *emptied], changed)
        # With no base, or an empty one, their state on disk is no edit, and they are written again.
        forgiven = [row._replace(base=_EMPTY) for row in put_back if row in emptied]
        self.state.save(
            forgiven, drop=[row for row in put_back if row not in emptied], blobs=[(_EMPTY, b"")] if forgiven else []
        )
        if put_back:
            what = put_back[0].path if put_back[0].path == paths.MEMORY_FILE and len(put_back) == 1 else None
            notice = (
                f"{what or counted(len(put_back), 'file')} vanished from disk, or became empty. That was not "
                "recorded, and the mirrored files were put back. To remove a file, use memory_update in delete mode."
            )
            self.state.save(notice=(time.time(), notice), tips=None)
        names = late | {row.path: None for row in [*missing, *self.state.files(with_problem=True)]} | changed
        self._follow_branches(reconciler, _once_each(names), deletions=True)
        self.state.forget_unused_blobs()
        self.state.save(settings=self._settings())

    def _differences(self) -> tuple[dict[str, str], list[Tracked]]:
        """The names of new and changed files by path, and the files that are gone."""
        skipped: dict[str, str] = {}
        found, known = self.disk.scan(skipped), self.state.signatures()
        self.copies = {name: original for name in found if (original := paths.copied_from(name)) in found and original}
        changed: dict[str, tuple[str, str]] = {}
        for name in sorted(name for name, _ in found.items() - known.items() if name not in self.copies):
            if paths.copied_from(name).lower() == "memory.md":
                continue
            path = _usable_path(name)
            if not path or secret_scan.mask(path) != path:
                skipped[name] = "its name cannot be stored"
            elif not paths.is_attachment(path) or paths.claimed_branch(path) == WORKSPACE:
                row = self.state.file(path)
                # Of MEMORY.md and memory.md, the first is the one that agents load.
                taken = row and row.name != name and row.name in found and name != paths.MEMORY_FILE
                if taken or paths.fold(path) in changed:
                    skipped[name] = "another file has the same name, but for letter case or accents"
                else:
                    changed[paths.fold(path)] = path, name
        self._skipped = skipped
        unseen = (
            name for name in known.keys() - found.keys() if not any(f"{name}/".startswith(f"{s}/") for s in skipped)
        )
        rows = (self.state.file(name) for name in sorted(unseen) if paths.fold(name) not in changed)
        return dict(changed.values()), [row for row in rows if row]

    def _emptied(self, changed: dict[str, str]) -> list[Tracked]:
        """The files that have been cut to nothing, and are not just in the middle of being saved."""
        empty = (
            name for name in changed.values() if disk_files.is_empty(disk_files.current_signature(self.disk.file(name)))
        )
        rows = (row for name in empty if (row := self.state.file(name)) and row.base not in (None, _EMPTY))
        readings = ((row, disk_files.read(self.disk.file(row.name))) for row in rows)
        return [row for row, reading in readings if reading and not reading.data and not reading.in_use]

    def _vanished(self, missing: list[Tracked], changed: dict[str, str]) -> list[Tracked]:
        """Of the missing or emptied files, those that nobody can have meant to delete."""
        if not missing:
            return []
        arrivals = (
            disk_files.read(self.disk.file(name)) for path, name in changed.items() if not self.state.file(path)
        )
        moved = {blob_id(reading.data) for reading in arrivals if reading}
        gone = [row for row in missing if row.base not in moved]
        main_file = [row for row in missing if row.path == paths.MEMORY_FILE]
        tracked = list(self.state.signatures())
        if len(gone) * 2 > len(tracked) and (len(gone) > 2 or main_file):
            return list({*gone, *main_file})
        if self.disk.wiki:
            pages = [row for row in gone if row.path.startswith("wiki/")]
            most = len(pages) > 2 and len(pages) * 2 > sum(name.startswith("wiki/") for name in tracked)
            if most or not self.disk.wiki.is_dir():
                return pages + main_file
        return main_file

    def _remember_wiki(self, wiki: Path, known: str | None) -> None:
        chosen = str(wiki.relative_to(self._root) if wiki.is_relative_to(self._root) else wiki)
        if chosen != (known or "wiki"):
            with self._pass(_LOCK_WAIT) as reconciler:
                if not reconciler:
                    raise _busy()
                # The pages' absence from the new folder is no deletion.
                pages = [row for row in self.state.files() if row.path.startswith("wiki/")]
                self.state.save(drop=pages, wiki=None if chosen == "wiki" else chosen, tips=None, settings=None)
        self._wiki_given = None

    def _tips(self) -> dict[Branch, str]:
        refs, mirror = self._store.refs, self.config.mirror
        branches = [MAIN, WORKSPACE, *map(Branch.of, filter(is_client, mirror))]
        tips = {branch: tip for branch in branches if (tip := refs.read(branch))}
        external = refs.tips("ns/external/") if "external:*" in mirror else {}
        return tips | {Branch(name): tip for name, tip in external.items()}

    def _settings(self) -> list[str]:
        """What makes every file worth another look when it changes."""
        return self.config.allowed_secrets

    def _same_content(self, known: Tracked) -> bool:
        """Spares the lock for a file that was too fresh to trust its times."""
        real = None if known.signature or known.problem else self.disk.real_file(known.name)
        reading = disk_files.read(real) if real else None
        return bool(reading and blob_id(reading.data) == known.base)

    def _is_missing(self, path: str) -> bool:
        known = self.state.file(path)
        return bool(known and not disk_files.current_signature(self.disk.file(known.name)))


def describe_copy(name: str, original: str) -> str:
    return f"{one_line(name, 200)} is a file syncer's copy of {one_line(original, 200)}, and is not read."


def _once_each(names: dict[str, str | None]) -> dict[str, str | None]:
    return dict({paths.fold(path): (path, name) for path, name in names.items()}.values())


def _usable_path(name: str) -> str | None:
    try:
        path = paths.normalise(name)
    except Invalid:
        return None
    return path if paths.is_markdown(path) and paths.fold(path) == paths.fold(name) else None


def _error(problem: str) -> GitmemError:
    code, message, hint = json.loads(problem)
    return BY_CODE[code](message, hint)


def _busy() -> Busy:
    return Busy("Another gitmem process is still updating the files on disk.", "Try again.")
