"""Tokens for the HTTP server. Only their hashes are kept, in the store's folder, and never committed."""

import hashlib
import secrets
import string
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, BaseModel, TypeAdapter, ValidationError

from gitmem.base import file_io, locks
from gitmem.base.errors import Invalid, NotFound, Unavailable
from gitmem.base.text import one_line
from gitmem.base.times import iso, parse_deadline, utc_now
from gitmem.memory.memory import Memory
from gitmem.operations.operation import task
from gitmem.rules.access import SCOPES, Caller, Rights

DEFAULT_SCOPES = SCOPES[:3]
DEFAULT_LIFE = "90d"


class Token(BaseModel, extra="allow"):
    id: str
    sha256: str
    client: str
    scopes: list[str]
    created: AwareDatetime
    expires: AwareDatetime | None

    @property
    def caller(self) -> Caller:
        return Caller(self.client, True, frozenset(self.scopes), self.id)


_LIST = TypeAdapter(list[Token])


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Tokens:
    def __init__(self, store_folder: Path) -> None:
        self._folder = store_folder / "tokens"
        self._file = self._folder / "tokens.json"

    def all(self) -> list[Token]:
        """Read at every request, so that revoking takes effect at once."""
        try:
            return _LIST.validate_json(self._file.read_bytes())
        except FileNotFoundError:
            return []
        except (OSError, ValidationError):
            raise Unavailable(
                "The file of tokens cannot be read.", "Delete tokens/ in the store, and make new ones."
            ) from None

    def create(self, client: str, scopes: Sequence[str], now: datetime, expires: datetime | None) -> tuple[Token, str]:
        if unknown := [scope for scope in scopes if scope not in SCOPES]:
            raise Invalid(f"There is no scope {one_line(unknown[0], 40)!r}.", f"The scopes are {', '.join(SCOPES)}.")
        if expires and expires <= now:
            raise Invalid("That expiry has passed.", "Give a date to come, a span such as 30d, or `never`.")
        secret = "gitmem_" + "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(40))
        ordered = [scope for scope in SCOPES if scope in (scopes or DEFAULT_SCOPES)]
        token = Token(
            id=secrets.token_hex(5), sha256=_hashed(secret), client=client, scopes=ordered, created=now, expires=expires
        )
        with self._changing() as kept:
            kept.append(token)
        return token, secret

    def revoke(self, token_id: str) -> Token:
        with self._changing() as kept:
            if not (token := next((each for each in kept if each.id == token_id), None)):
                raise NotFound(f"There is no token {one_line(token_id, 40)}.", "`gitmem token list` shows their ids.")
            kept.remove(token)
        self._used_file(token).unlink(missing_ok=True)
        return token

    def use(self, now: datetime, *, secret: str | None = None, token_id: str | None = None) -> Token | None:
        """The live token with this secret, or with the id that a signed-in browser holds."""
        hashed = secret and _hashed(secret)
        token = next((each for each in self.all() if each.sha256 == hashed or each.id == token_id), None)
        if not token or (token.expires and token.expires <= now):
            return None
        with suppress(OSError):
            self._used_file(token).touch()
        return token

    def describe(self, token: Token) -> dict[str, Any]:
        used = file_io.signature(self._used_file(token))
        return {
            "id": token.id,
            "client": token.client,
            "scopes": token.scopes,
            "created": iso(token.created),
            "expires": token.expires and iso(token.expires),
            "lastUsed": used and iso(datetime.fromtimestamp(used[2] // 10**9, UTC)),
        }

    def _used_file(self, token: Token) -> Path:
        return self._folder / f"{token.id}.used"

    @contextmanager
    def _changing(self) -> Iterator[list[Token]]:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with locks.locked(self._folder / "lock", 10, "Another command is changing the tokens."):
            yield (kept := self.all())
            file_io.write_atomically(self._file, _LIST.dump_json(kept, indent=1))


@task(owner_only="make a token")
def create_token(memory: Memory, _: Caller, client: str, scopes: Sequence[str], expires: str | None) -> dict[str, Any]:
    config, now, when = memory.config(), utc_now(), expires or DEFAULT_LIFE
    name = Rights(Caller.named(client, pinned=True), config).identity()
    end = None if when.strip().lower() == "never" else parse_deadline(when, now, config.zone)
    memory.ensure_store(create=True)
    tokens = Tokens(memory.places.store)
    made, secret = tokens.create(name, scopes, now, end)
    return tokens.describe(made) | {"token": secret}


@task(owner_only="list the tokens")
def list_tokens(memory: Memory, _: Caller) -> list[dict[str, Any]]:
    tokens = Tokens(memory.places.store)
    return list(map(tokens.describe, tokens.all()))


@task(owner_only="revoke a token")
def revoke_token(memory: Memory, _: Caller, token_id: str) -> Token:
    memory.ensure_store(create=False)
    return Tokens(memory.places.store).revoke(token_id)
