"""Doctor's check of what is stored already: secrets, and shared notes that were meant to be private."""

from collections.abc import Iterator

from gitmem.admin.finding import Finding
from gitmem.base.secret_scan import mask
from gitmem.history.stored_secrets import stored_secrets
from gitmem.markdown import privacy
from gitmem.memory.session import Session
from gitmem.sync.remote import URL_SETTING


def secrets(session: Session) -> Iterator[Finding]:
    rights = session.rights
    for secret in stored_secrets(session.store).values():
        readable = [
            f"{branch}: {mask(place)}"
            for branch, place in secret.places.items()
            if (rights.reads_branch(branch) if branch.holds_files else not rights.is_external)
        ]
        if readable and secret.fingerprint not in session.config.allowed_secrets:
            yield Finding(
                f"The store or its history holds what looks like a secret ({secret.kind}), on {'; '.join(readable)}.",
                f"Change that secret. Then the owner runs `{_purge(session, f'--secret {secret.fingerprint}')}`; "
                f"or, if it is none, `gitmem allow {secret.fingerprint}`.",
            )


def shared_by_mistake(session: Session) -> Iterator[Finding]:
    """Only a note's writer and the owner are told."""
    view, rights = session.view(), session.rights
    private = view.private_entry_ids()
    for note in view.entries():
        if note.location.private or not (rights.is_owner or note.location.client == rights.client):
            continue
        is_marked = privacy.note_asks(note.text, note.metadata)
        if is_marked or not private.isdisjoint(note.metadata.supersedes):
            yield Finding(
                f"The note {note.entry_id} {'is marked as private' if is_marked else 'corrects a private one'}, but "
                "is shared.",
                f"To keep it, add it again with --private. Then the owner runs "
                f"`{_purge(session, f'--entry {note.entry_id}')}`.",
                advisory=True,
            )


def _purge(session: Session, what: str) -> str:
    return f"gitmem purge {what}{' --push' if session.store.setting(URL_SETTING) else ''}"
