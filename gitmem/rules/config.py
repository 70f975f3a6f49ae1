"""The config file: JSON laid over config/server.json. Anything unreadable lets nobody in.

It is checked by pydantic's core alone. Every prompt's hook reads it, and the rest of pydantic is slow to load.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property
from typing import Any

from pydantic_core import SchemaValidator, ValidationError, core_schema

from gitmem.base.errors import Unavailable
from gitmem.base.purge_record import Purged
from gitmem.base.secret_scan import Scanner
from gitmem.base.shipped import shipped_text
from gitmem.rules import paths
from gitmem.rules.branches import EXTERNAL, MAIN, OWNER, WORKSPACE, Branch, is_client


def _client_pattern(raw: str) -> str:
    name = _lowered(raw)
    if name not in ("external:*", "external") and not is_client(name):
        raise ValueError("a client is a name such as claude, external:bot or external:*")
    return name


def _prefix(raw: str) -> str:
    """A folded prefix that ends in a slash, so that memory/claude does not cover memory/claude2."""
    if not raw.strip() or ".." in raw.split("/"):
        raise ValueError("a prefix is a path such as wiki/syntheses/")
    return "".join(f"{part}/" for part in paths.fold(raw.strip()).split("/") if part not in ("", ".", "*", "**"))


def _host(raw: str) -> str:
    if not (found := re.fullmatch(r"(?:https?://)?([\w.:\[\]-]+)/?", _lowered(raw))):
        raise ValueError("a host is a name such as memory.example.com, with no wildcard")
    return found[1]


def _lowered(raw: str) -> str:
    return raw.strip().lower()


def _known_zone(name: str) -> str:
    try:
        _zone(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("a time zone is a name such as Asia/Shanghai") from None
    return name


@dataclass(frozen=True)
class Namespace:
    write: list[str] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    prefix: str | None = None


def _text(check: Callable[[str], str] = str) -> core_schema.CoreSchema:
    return core_schema.no_info_after_validator_function(check, core_schema.str_schema())


def _object(fields: dict[str, Any]) -> core_schema.CoreSchema:
    """Other keys are left out."""
    return core_schema.typed_dict_schema(
        {key: core_schema.typed_dict_field(schema, required=False) for key, schema in fields.items()}
    )


_list, _or_null = core_schema.list_schema, core_schema.nullable_schema
_GRANTS = {"write": _list(_text(_prefix)), "read": _list(_text(_prefix)), "prefix": _or_null(_text())}
_NAMESPACE = core_schema.no_info_after_validator_function(lambda given: Namespace(**given), _object(_GRANTS))
# What each key may hold. Config has a field for each.
_SETTINGS = {
    "allowedClients": _list(_text(_client_pattern)),
    "curators": _list(_text(_client_pattern)),
    "mirror": _list(_text(_client_pattern)),
    "namespaces": core_schema.dict_schema(_text(_lowered), _NAMESPACE),
    "timezone": _or_null(_text(_known_zone)),
    "allowedSecrets": _list(_text()),
    "embeddingModel": _or_null(_text()),
    "autoSync": core_schema.bool_schema(),
    "syncTimeout": core_schema.float_schema(gt=0),
    "pushPrivate": core_schema.bool_schema(),
    "tools": _or_null(_list(_text(_lowered))),
    "allowedHosts": _list(_text(_host)),
}


@dataclass(frozen=True)
class Config:
    """Two are equal if their settings are."""

    allowed_clients: list[str]
    curators: list[str]
    mirror: list[str]
    namespaces: dict[str, Namespace]
    timezone: str | None
    allowed_secrets: list[str]
    embedding_model: str | None
    auto_sync: bool
    sync_timeout: float
    push_private: bool
    tools: list[str] | None
    allowed_hosts: list[str]
    # What this version does not use.
    unknown: dict[str, Any]
    # Where the allow-list was read, for refusals.
    origin: str = field(compare=False)
    purged: Purged = field(compare=False)

    @cached_property
    def zone(self) -> tzinfo | None:
        return _zone(self.timezone)

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.allowed_secrets, [*self.purged.texts, *self.purged.entries])

    def allows(self, client: str) -> bool:
        return client == OWNER or _listed(client, self.allowed_clients)

    def mirrors(self, branch: Branch) -> bool:
        if branch in (MAIN, WORKSPACE):
            return True
        return branch.holds_files and not branch.is_private and _listed(branch.client, self.mirror)


def _zone(name: str | None) -> tzinfo | None:
    if name is None:
        return None
    from zoneinfo import ZoneInfo

    return ZoneInfo(name)


def _listed(client: str, patterns: list[str]) -> bool:
    return client in patterns or (client.startswith(EXTERNAL) and "external:*" in patterns)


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
    unknown = {key: value for key, value in sorted(settings.items()) if key not in known}
    for key in unknown:
        # Ignoring a misspelt allow-list would let the default clients in.
        if meant := _key_like(key):
            raise _unreadable(file, _line_of(key, data), f"unknown key {key!r}; did you mean {meant!r}?")
    try:
        checked = SchemaValidator(_object(_SETTINGS)).validate_python(known | settings)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = ".".join(map(str, first["loc"]))
        problem = first["msg"].removeprefix("Value error, ")
        raise _unreadable(file, _line_of(str(first["loc"][0]), data), f"{where}: {problem}") from None
    for client, given in settings.get("namespaces", {}).items():
        unknown |= {f"namespaces.{client}.{key}": given[key] for key in given if key not in _GRANTS}
    by_field = {re.sub("([A-Z])", r"_\1", key).lower(): value for key, value in checked.items()}
    listed_at = f"{file}, line {_line_of('allowedClients', data)}"
    origin = listed_at if "allowedClients" in settings else "the default config"
    return Config(**by_field, unknown=unknown, origin=origin, purged=purged or Purged())


def _key_like(key: str) -> str | None:
    from difflib import get_close_matches

    from pydantic.alias_generators import to_camel

    meant = get_close_matches(to_camel(key), _SETTINGS, 1, 0.8) or get_close_matches(key.lower(), _SETTINGS, 1, 0.8)
    return meant[0] if meant else None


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
