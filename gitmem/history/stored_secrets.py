"""Scanning all that is stored, history included. An earlier scanner, or an allowance, may have let a secret in."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from gitmem.base.secret_scan import findings
from gitmem.rules.branches import Branch
from gitmem.store import walks
from gitmem.store.store import Store


@dataclass
class StoredSecret:
    kind: str
    fingerprint: str
    # By branch, a file or a commit's message that has it.
    places: dict[Branch, str] = field(default_factory=dict)
    # Each way in which it is written, for a purge.
    spellings: set[str] = field(default_factory=set)


def stored_secrets(store: Store) -> dict[str, StoredSecret]:
    """By fingerprint."""
    secrets: dict[str, StoredSecret] = {}
    for branch, place, text in _texts(store):
        for found in findings(text):
            secret = secrets.setdefault(found.fingerprint, StoredSecret(found.kind, found.fingerprint))
            secret.places.setdefault(branch, place)
            secret.spellings.add(text[found.start : found.end].replace("\n> ", "\n"))
    return secrets


def _texts(store: Store) -> Iterator[tuple[Branch, str, str]]:
    """Each text that a commit has added, with its branch and where it is there."""
    main = store.main
    for branch, tip in store.all_tips().items():
        # Proposals and decisions hold main's history too.
        hidden = [] if branch.holds_files else [main]
        for _, change in walks.file_changes(store, tip, (), hidden=hidden):
            if change.new:
                new = store.read_blob(change.new)
                old = store.read_blob(change.old) if change.old else b""
                # Of an append, only the tail is read; from the paragraph before it, where a key may have begun.
                start = max(old.rfind(b"\n\n"), 0) if new.startswith(old) else 0
                text = new[start:].replace(b"\0", b"").decode(errors="replace")
                yield branch, change.path, text if change.old else f"{change.path}\n{text}"
        for commit in store.commits(tip, hidden):
            # A subject that is cut short repeats the start of a text, and a secret in it may be only half of one.
            subject, _, rest = commit.text.partition("\n")
            yield branch, f"the message of {commit.id[:7]}", rest if subject.endswith("…") else commit.text
