"""Making a store, and changing its settings."""

import re
from collections.abc import Iterator
from typing import Any

from gitmem.base.errors import Invalid
from gitmem.base.text import counted, one_line
from gitmem.memory.memory import WHOLE_STORE, Memory
from gitmem.memory.session import Needs, Session
from gitmem.operations.memory_status import disk_warnings
from gitmem.operations.operation import invoke, task
from gitmem.rules.access import Caller, require_owner
from gitmem.rules.config import defaults
from gitmem.rules.config_editing import change_setting, key_parts, read_settings
from gitmem.rules.store_places import is_remembered, is_store, remember_store

_EMBEDDED_AT_ONCE = 256
_NOT_NOTES = re.compile(
    r"\.|(?i:memory[ ./]|wiki/|skills/)"
    r"|(AGENTS|BOOT|BOOTSTRAP|CLAUDE|DREAMS|GEMINI|HEARTBEAT|IDENTITY|README|SOUL|TOOLS|USER)\.md"
)


@task()
def init_store(memory: Memory, caller: Caller, *, as_default: bool) -> dict[str, Any]:
    places, created = memory.places, not is_store(memory.places.store)
    if as_default:
        require_owner(caller, "change the default store")
    if created and is_remembered(places):
        require_owner(caller, "start afresh where a store has gone missing")
    memory.create_store()

    def adopted(session: Session) -> dict[str, Any]:
        files = sum(map(session.may_know_of, session.workspace.state.signatures()))
        return {"created": created, "files": files, "warnings": [*disk_warnings(session), *_left_out(session)]}

    result = memory.call(caller, adopted, Needs.FRESH_DISK)
    remember_store(places, as_default=as_default)
    return {"root": str(places.root), "store": str(places.store)} | result


def _left_out(session: Session) -> Iterator[str]:
    """Markdown that a person may expect to have been adopted. An agent's own instructions are not that."""
    root = session.places.root
    names = (str(path.relative_to(root)) for pattern in ("*.md", "*/*.md") for path in root.glob(pattern))
    left = sorted(name for name in names if not _NOT_NOTES.match(name))
    if left and not session.rights.is_external:
        yield (
            f"{counted(len(left), 'Markdown file')}, such as {one_line(left[0], 80)}, will not be read: only "
            f"MEMORY.md, memory/ and wiki/ are. To take them in as notes, run `gitmem import` on their folder."
        )


@task()
def show_setting(memory: Memory, _: Caller, key: str | None) -> Any:
    """The value of a dotted key, or all the settings, with their defaults."""
    memory.config()
    given = read_settings(memory.places)
    shown: Any = {
        name: default | given.get(name, {}) if isinstance(default, dict) else given.get(name, default)
        for name, default in defaults().items()
    }
    for part in key_parts(key) if key else ():
        shown = shown.get(part) if isinstance(shown, dict) else None
    return shown


@task(owner_only="change the settings")
def set_setting(memory: Memory, _: Caller, key: str, value: Any) -> None:
    """A value of None goes back to the default."""
    memory.ensure_store(create=True)
    change_setting(memory.places, key, lambda _: value)


@task(owner_only="allow a finding")
def allow_secret(memory: Memory, _: Caller, fingerprint: str) -> Any:
    if not re.fullmatch("[0-9a-f]{12}", fingerprint):
        raise Invalid("That is not a fingerprint.", "Give the twelve characters from the refusal, not the text itself.")
    memory.ensure_store(create=False)
    return change_setting(memory.places, "allowedSecrets", lambda known: sorted({*known, fingerprint}))


@task(owner_only="change the settings")
def switch_model(memory: Memory, caller: Caller, name: str | None, *, on: bool) -> Iterator[tuple[int, int]]:
    """Turn search by meaning on or off. What is returned embeds the notes, as complete_index does."""
    from gitmem.search.embeddings import load_model
    from gitmem.search.model_recipe import DEFAULT_MODEL
    from gitmem.search.models import fetch_model

    name = name or memory.config().embedding_model or DEFAULT_MODEL
    invoke(memory, caller, set_setting, "embeddingModel", load_model(fetch_model(name)).name if on else None)
    return complete_index(memory)


@task()
def check_model(memory: Memory, caller: Caller) -> None:
    """Raise Unavailable, with the cause, if a model is turned on and cannot be used."""
    from gitmem.search.embeddings import load_model

    if name := memory.config().embedding_model:
        load_model(name)


def complete_index(memory: Memory) -> Iterator[tuple[int, int]]:
    """Bring the index up to date, with the vectors if a model is on. Yields how many are done, and of how many.

    It makes a call for each few, so that a purge need not wait for all.
    """

    def some(session: Session) -> tuple[int, int]:
        session.view()
        vectors = session.vectors()
        return (vectors.fill(_EMBEDDED_AT_ONCE), vectors.count_missing()) if vectors else (0, 0)

    done, left = 0, 1
    while left:
        filled, left = memory.call(WHOLE_STORE, some, Needs.DISK)
        done += filled
        yield done, done + left
