"""The config file: JSON laid over config/server.json. Anything unreadable lets nobody in."""

import json
import re
from datetime import tzinfo
from functools import cached_property
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, PositiveFloat, ValidationError, field_validator
from pydantic.alias_generators import to_camel

from gitmem.base.errors import Unavailable
from gitmem.base.purge_record import Purged
from gitmem.base.secret_scan import Scanner
from gitmem.base.shipped import shipped_text
from gitmem.rules import paths


def _client_pattern(raw: str) -> str:
    name = raw.strip().lower()
    if name not in ("external:*", "external") and not paths.is_client(name):
        raise ValueError("a client is a name such as claude, external:bot or external:*")
    return name


def _prefix(raw: str) -> str:
    """A folded prefix that ends in a slash, so that memory/claude does not cover memory/claude2."""
    if not raw.strip() or ".." in raw.split("/"):
        raise ValueError("a prefix is a path such as wiki/syntheses/")
    return "".join(f"{part}/" for part in paths.fold(raw.strip()).split("/") if part not in ("", ".", "*", "**"))


def _host(raw: str) -> str:
    if not (found := re.fullmatch(r"(?:https?://)?([\w.:\[\]-]+)/?", raw)):
        raise ValueError("a host is a name such as memory.example.com, with no wildcard")
    return found[1]


Lowered = Annotated[str, AfterValidator(lambda name: name.strip().lower())]
Clients = list[Annotated[str, AfterValidator(_client_pattern)]]
Prefixes = list[Annotated[str, AfterValidator(_prefix)]]


class Section(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="allow", frozen=True)


class Namespace(Section):
    write: Prefixes = []
    read: Prefixes = []
    prefix: str | None = None


class Config(Section):
    allowed_clients: Clients
    curators: Clients
    mirror: Clients
    namespaces: dict[Lowered, Namespace]
    timezone: str | None
    allowed_secrets: list[str]
    embedding_model: str | None
    auto_sync: bool
    sync_timeout: PositiveFloat
    push_private: bool
    tools: list[Lowered] | None
    allowed_hosts: list[Annotated[Lowered, AfterValidator(_host)]]
    # Where the allow-list was read, for refusals.
    _origin: str = "the default config"
    _purged: Purged = Purged()

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            _zone(name)
        except (KeyError, ValueError, OSError):
            raise ValueError("a time zone is a name such as Asia/Shanghai") from None
        return name

    @cached_property
    def zone(self) -> tzinfo | None:
        return _zone(self.timezone)

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.allowed_secrets, [*self._purged.texts, *self._purged.entries])

    @property
    def origin(self) -> str:
        return self._origin

    @property
    def unknown_keys(self) -> list[str]:
        return sorted(self.model_extra or ())

    def allows(self, client: str) -> bool:
        return client == paths.OWNER or _listed(client, self.allowed_clients)

    def mirrors(self, branch: str) -> bool:
        if branch in (paths.MAIN, paths.WORKSPACE):
            return True
        return branch.startswith("ns/") and _listed(paths.client_of(branch), self.mirror)


def _zone(name: str | None) -> tzinfo | None:
    if name is None:
        return None
    from zoneinfo import ZoneInfo

    return ZoneInfo(name)


def _listed(client: str, patterns: list[str]) -> bool:
    return client in patterns or (client.startswith(paths.EXTERNAL) and "external:*" in patterns)


def defaults() -> dict[str, Any]:
    return dict(json.loads(shipped_text("config/server.json")))


def parse_settings(data: bytes, file: str) -> dict[str, Any]:
    """What the file itself says, before the defaults."""
    try:
        settings = json.loads(data, object_pairs_hook=lambda pairs: _without_repeats(pairs, data, file))
    except json.JSONDecodeError as error:
        raise _unreadable(file, error.lineno, error.msg) from None
    except UnicodeDecodeError as error:
        raise _unreadable(file, data.count(b"\n", 0, error.start) + 1, "it is not UTF-8") from None
    if not isinstance(settings, dict):
        raise _unreadable(file, 1, "it must be a JSON object")
    return settings


def parse_config(data: bytes, file: str, purged: Purged | None = None) -> Config:
    settings, known = parse_settings(data, file), defaults()
    for key in settings.keys() - known.keys():
        # Ignoring a misspelt allow-list would let the default clients in.
        from difflib import get_close_matches

        if meant := get_close_matches(to_camel(key), known, n=1, cutoff=0.8) or get_close_matches(
            key.lower(), known, 1, 0.8
        ):
            raise _unreadable(file, _line_of(key, data), f"unknown key {key!r}; did you mean {meant[0]!r}?")
    try:
        config = Config.model_validate(known | settings)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = ".".join(map(str, first["loc"]))
        problem = first["msg"].removeprefix("Value error, ")
        raise _unreadable(file, _line_of(str(first["loc"][0]), data), f"{where}: {problem}") from None
    config._purged = purged or Purged()
    if "allowedClients" in settings:
        config._origin = f"{file}, line {_line_of('allowedClients', data)}"
    return config


def _without_repeats(pairs: list[tuple[str, Any]], data: bytes, file: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in pairs:
        if key in settings:
            raise _unreadable(file, _line_of(key, data), f"the key {key!r} is there twice")
        settings[key] = value
    return settings


def _line_of(key: str, data: bytes) -> int:
    found = re.search(re.escape(json.dumps(key).encode()) + rb"\s*:", data)
    return data.count(b"\n", 0, found.start()) + 1 if found else 1


def _unreadable(file: str, line: int, problem: str) -> Unavailable:
    return Unavailable(
        f"The config {file}, line {line}, cannot be used: {problem}",
        "Nobody is let in until a person mends that file.",
    )
