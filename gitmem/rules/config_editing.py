"""Changing the config file."""

import json
from collections.abc import Callable
from typing import Any

from gitmem.base import file_io, locks
from gitmem.base.errors import Invalid, Unavailable
from gitmem.rules.config import defaults, parse_config, parse_settings
from gitmem.rules.store_places import Places

_LOCK_WAIT = 10.0


def read_settings(places: Places) -> dict[str, Any]:
    """What the file itself says."""
    return parse_settings(places.config.read_bytes(), str(places.config)) if places.config.exists() else {}


def key_parts(key: str) -> list[str]:
    if key.partition(".")[0] not in defaults():
        raise Invalid(f"There is no setting {key!r}.", f"The settings are {', '.join(defaults())}.")
    return key.split(".")


def change_setting(places: Places, key: str, change: Callable[[Any], Any]) -> Any:
    """Set a dotted key to what `change` makes of its value; None removes it. The result must be a usable config."""
    *sections, name = key_parts(key)
    with locks.locked(places.store / "config.lock", _LOCK_WAIT, "Another command is changing the config."):
        settings = read_settings(places)
        holder, default = settings, defaults()
        for section in sections:
            holder, default = holder.setdefault(section, {}), default.get(section) or {}
            if not isinstance(holder, dict) or not isinstance(default, dict):
                raise Invalid(f"The setting {section!r} has no parts.", "Set it as a whole.")
        holder[name] = value = change(holder.get(name, default.get(name)))
        if value is None:
            del holder[name]
        data = (json.dumps(settings, indent=2, ensure_ascii=False) + "\n").encode()
        try:
            parse_config(data, str(places.config))
        except Unavailable as error:
            raise Invalid(error.message.partition("cannot be used: ")[2], "The config was not changed.") from None
        file_io.write_atomically(places.config, data)
    return value
