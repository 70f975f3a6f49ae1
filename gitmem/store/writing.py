"""The one write path: authorise, check limits, scan for secrets, build the commit, then move one ref."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from gitmem.base import limits
from gitmem.base.errors import Invalid
from gitmem.markdown import edits, privacy
from gitmem.markdown.edit import Edit
from gitmem.rules.access import Rights
from gitmem.rules.branches import DECISIONS, DISK, Branch
from gitmem.rules.config import Config
from gitmem.rules.paths import Location
from gitmem.store.message import Message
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


def edited(edit: Edit, location: Location, version: Version, base: Version | None) -> str | None:
    """A file after an edit that a caller asked for. `base` is the version that the caller had read, if it says."""
    text = version.text(location.path)
    if edit.mode == "append":
        if not location.private:
            check_shareable(edit.content, "`content`")
        edits.check_append(edit.content, text)
    if base:
        return edits.apply_since(edit, location, base.text(location.path), text)
    if edit.mode == "rewrite" and text is not None:
        raise Invalid(
            f"{location.path} exists, so rewriting it needs `base`.",
            "Read it with memory_get and pass its `commit` as `base`. Changes made since are then kept.",
        )
    return edits.apply(edit, location, text)


def check_file(location: Location, old: bytes | None, new: bytes, config: Config) -> None:
    """What any file must pass on its way into the store, whichever way it comes."""
    # For an append, only the tail is read; from the start of its line, in case a token is completed there.
    unchanged = old.rfind(b"\n") + 1 if old and new.startswith(old) else 0
    check_form(location, new, unchanged)
    check_no_secret(location.path, old, new, config, unchanged)
    if not location.private and not location.is_attachment:
        if privacy.header_asks(new[: privacy.HEADER_SIZE].decode(errors="replace")):
            raise marked_private(location.path)
        # A mark that is stored already stays, and so does not keep the rest of its file from changing.
        if privacy.may_ask(new[unchanged:].decode(errors="replace")):
            before, after = (privacy.parts_that_ask(data.decode(errors="replace")) for data in (old or b"", new))
            if after - before:
                raise marked_private(f"Text in {location.path}")


def check_shareable(text: str, what: str) -> None:
    """Refuse a text that is marked as private. The caller knows that it is going where others can read it."""
    if privacy.text_asks(text):
        raise marked_private(what)


def marked_private(what: str) -> Invalid:
    return Invalid(
        f"{what} is marked as private, but other agents could read it there.",
        "Make it a new, private note, or put it in memory/owner/private/ (an agent: memory/<its name>/private/). "
        "Or take the mark out: a #private that is only a word goes between backticks.",
    )


def check_form(location: Location, data: bytes, start: int = 0) -> None:
    (limits.ATTACHMENT if location.is_attachment else limits.FILE).check(len(data), location.path)
    if location.is_attachment:
        return
    try:
        data[start:].decode()
        bad = data.find(b"\0", start)
    except UnicodeDecodeError as error:
        bad = start + error.start
    if not start and b"\r" in data and b"\n" not in data:
        raise Invalid(
            f"{location.path} ends its lines with CR alone, which git does not count.", "Save it with LF or CRLF."
        )
    if bad >= 0:
        line = data.count(b"\n", 0, bad) + 1
        raise Invalid(f"{location.path} is not UTF-8 text (line {line}).", "Save it as UTF-8.")


def check_no_secret(path: str, old: bytes | None, new: bytes, config: Config, start: int = 0) -> None:
    if old is None:
        config.scanner.check(path, "the path")
    if new != old:
        config.scanner.check_binary(new, path)
    # Without the NULs, a token reads the same in UTF-16, which is how Windows saves some text.
    text = new[start:].replace(b"\0", b"").decode(errors="replace")
    config.scanner.check(text, path, lambda: (old or b"").decode(errors="replace"), new.count(b"\n", 0, start))


@dataclass(frozen=True)
class Writer:
    """Commits in one caller's name. Without rights it is gitmem itself, recording as `disk`."""

    store: Store
    config: Config
    now: datetime
    rights: Rights | None = None
    # Whose interrupted work gitmem is finishing.
    acting_for: str = DISK

    @property
    def author(self) -> str:
        return self.rights.identity() if self.rights else self.acting_for

    def scan(self, **texts: str | None) -> None:
        """Scan arguments by name, so that a refusal can point to the caller's own line."""
        for name, text in texts.items():
            self.config.scanner.check(text or "", f"`{name}`")

    def commit(self, branch: Branch, build: Callable[[Version], Change | None]) -> str:
        """Commit what `build` makes of the branch, building again after a lost race. Returns the new tip."""

        def next_tip(tip: str | None) -> str | None:
            version = self.store.version(tip or self.store.root)
            if (change := build(version)) is None:
                return tip
            if self.rights and branch != DECISIONS:
                for path in change.files:
                    self.rights.require_write(Location(path, branch))
            if not change.merges and all(version.read(path) == data for path, data in change.files.items()):
                return tip
            return self.prepare(branch, version, change)

        return self.store.refs.advance(branch, next_tip) or self.store.root

    def prepare(self, branch: Branch, version: Version, change: Change) -> str:
        """Check a change and write its commit, moving no ref."""
        olds = {path: version.read(path) for path in change.files}
        for path, data in change.files.items():
            if data is not None:
                check_file(Location(path, branch), olds[path], data, self.config)
        message = change.message
        self.config.scanner.check(
            "\n".join(filter(None, [message.body, message.subject, *message[2:]])),
            "the commit message",
            known=lambda: b"\n".join(filter(None, olds.values())).decode(errors="replace"),
        )
        token = self.rights.caller.token if self.rights else None
        message = message._replace(client=self.author, token=token or "")
        with self.store.objects.together():
            tree = self.store.write_tree(version.tree, change.files) if change.files else version.tree
            return self.store.write_commit(tree, [version.commit, *change.merges], message, self.author, self.now)
