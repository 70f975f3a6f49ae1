"""The one write path: authorise, check limits, scan for secrets, build the commit, then move one ref."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from gitmem import limits, paths, secret_scan
from gitmem.access import Rights
from gitmem.config import Config
from gitmem.errors import Invalid
from gitmem.paths import Location
from gitmem.store.message import Message
from gitmem.store.refs import attempts
from gitmem.store.repository import Version
from gitmem.store.store import Store


@dataclass(frozen=True)
class Change:
    # None removes a file.
    files: Mapping[str, bytes | None]
    message: Message
    # Further parents, for a merge.
    merges: Sequence[str] = field(default=())


def encoded(text: str | None) -> bytes | None:
    return None if text is None else text.encode()


def check_file(location: Location, old: bytes | None, new: bytes, config: Config) -> None:
    """What any file must pass on its way into the store, whichever way it comes."""
    path, allowed = location.path, config.allowed_secrets
    (limits.ATTACHMENT if location.is_attachment else limits.FILE).check(len(new), secret_scan.mask(path))
    if old is None:
        secret_scan.check(path, "the path", allowed)
    # For an append, only the tail is read; from the start of its line, in case a token is completed there.
    unchanged = old.rfind(b"\n") + 1 if old and new.startswith(old) else 0
    tail = new[unchanged:]
    if location.is_attachment:
        text = tail.decode("utf-16" if new[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", errors="replace")
    else:
        text = _as_text(path, new, unchanged)
    lines_before = new.count(b"\n", 0, unchanged)
    secret_scan.check(text, path, allowed, known=lambda: (old or b"").decode(errors="replace"), offset=lines_before)


def _as_text(path: str, data: bytes, start: int) -> str:
    try:
        text, bad = data[start:].decode(), data.find(b"\0", start)
    except UnicodeDecodeError as error:
        bad = start + error.start
    if bad >= 0:
        line = data.count(b"\n", 0, bad) + 1
        raise Invalid(f"{secret_scan.mask(path)} is not UTF-8 text (line {line}).", "Save it as UTF-8.")
    return text


@dataclass(frozen=True)
class Writer:
    """Commits in one caller's name. Without rights it is gitmem itself, recording as `disk`."""

    store: Store
    config: Config
    now: datetime
    rights: Rights | None = None
    # Whose interrupted work gitmem is finishing.
    acting_for: str = paths.DISK

    @property
    def author(self) -> str:
        return self.rights.identity() if self.rights else self.acting_for

    def scan(self, **texts: str | None) -> None:
        """Scan arguments by name, so that a refusal can point to the caller's own line."""
        for name, text in texts.items():
            secret_scan.check(text or "", f"`{name}`", self.config.allowed_secrets)

    def commit(self, branch: str, build: Callable[[Version], Change | None]) -> str:
        """Commit what `build` makes of the branch, building again after a lost race. Returns the new tip."""
        for _ in attempts():
            tip = self.store.refs.read(branch)
            version = self.store.version(tip or self.store.root)
            change = build(version)
            if change is None:
                return version.commit
            if self.rights and branch != paths.DECISIONS:
                for path in change.files:
                    self.rights.require_write(Location(path, branch))
            if not change.merges and all(version.read(path) == data for path, data in change.files.items()):
                return version.commit
            commit = self.prepare(branch, version, change)
            if self.store.refs.swap(branch, tip, commit):
                return commit
        raise AssertionError

    def prepare(self, branch: str, version: Version, change: Change) -> str:
        """Check a change and write its commit, moving no ref."""
        olds = {path: version.read(path) for path in change.files}
        for path, data in change.files.items():
            if data is not None:
                check_file(Location(path, branch), olds[path], data, self.config)
        message = change.message
        secret_scan.check(
            "\n".join([message.body, message.subject, *message.trailers.values()]),
            "the commit message",
            self.config.allowed_secrets,
            known=lambda: b"\n".join(filter(None, olds.values())).decode(errors="replace"),
        )
        signed = {"Client": self.author}
        if self.rights and self.rights.caller.token:
            signed["Token"] = self.rights.caller.token
        tree = self.store.write_tree(version.tree, change.files) if change.files else version.tree
        message = replace(message, trailers=message.trailers | signed)
        return self.store.write_commit(tree, [version.commit, *change.merges], message, self.author, self.now)
