"""How each connected client stands, for `gitmem doctor`."""

import shlex
import shutil
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from gitmem.clients import allowing, codex, conversations, openclaw, settings_files
from gitmem.clients.connecting import captures, hooks_of, is_installed, switched_off
from gitmem.clients.known import Client
from gitmem.clients.settings_files import below, table_at
from gitmem.rules.store_places import Places, absolute
from gitmem.rules.tool_names import SERVER_NAME, name_for


class Part(NamedTuple):
    # server, rules, hooks or guard.
    name: str
    in_place: bool
    told: str
    # The person's own setting is the cause, so connecting again would not help.
    by_choice: bool = False
    # The client has no memory at all.
    is_broken: bool = False


def parts_of(name: str, client: Client, places: Places, *, is_curator: bool) -> list[Part]:
    """Nothing, for a client that is not connected."""
    entry = table_at(client.settings, (*client.servers, SERVER_NAME)) if client.settings else {}
    root = below(entry, ("env", "MCP_MEMORY_ROOT"))
    has_server = bool(root) and absolute(str(root)).resolve() == places.root.resolve()
    hooks = {event: line for event, line in hooks_of(client).items() if shlex.quote(str(places.root)) in line}
    if root and not absolute(str(root)).exists():
        return [Part("server", False, f"it is registered for {root}, which is not there", is_broken=True)]
    if not (has_server or hooks):
        return [Part("server", False, f"it uses another memory, {root}")] if root else []
    if not has_server:
        server = Part("server", False, "it is not registered for this memory")
    elif not shutil.which(command := str(entry.get("command"))):
        server = Part("server", False, f"its command {command} is not there", is_broken=True)
    else:
        server = Part("server", True, _last_run(places, name, "server"))
    parts, off = (
        [server, *_rules(name, client, is_curator=is_curator), *_hooks(name, client, hooks, places)],
        switched_off(client),
    )
    return [
        Part(each.name, False, off[each.name].rstrip("."), by_choice=True) if each.name in off else each
        for each in parts
    ]


def _rules(name: str, client: Client, *, is_curator: bool) -> Iterator[Part]:
    if name == "claude" and client.hooks:
        allowed = below(settings_files.read(client.hooks), ("permissions", "allow")) or []
        whole_server = name_for(name, "").rstrip("_")
        rules = allowing.claude_rules(is_curator=is_curator)
        yield _allowed(whole_server in allowed or all(rule in allowed for rule in rules))
    if name == "gemini" and client.settings:
        yield _allowed(allowing.gemini_policy_file(client.settings).exists())
    if name == "codex" and client.settings:
        waits = codex.has_grace(settings_files.read(client.settings))
        yield Part("rules", waits, "it waits for the server" if waits else "it leaves out a server that takes a second")
    if name == "openclaw" and is_installed(client):
        guarded = openclaw.has_guard()
        yield Part("guard", guarded, f"its file tools {'cannot' if guarded else 'can'} write MEMORY.md")


def _allowed(is_so: bool) -> Part:
    return Part("rules", is_so, "reading and adding need no approval" if is_so else "it asks before it reads or adds")


def _hooks(name: str, client: Client, hooks: dict[str, str], places: Places) -> Iterator[Part]:
    if not client.events:
        return
    if missing := [event for event in (*client.events.starts, client.events.prompt) if event not in hooks]:
        yield Part("hooks", False, f"there is none for {', '.join(missing)}")
    elif name == "codex" and is_installed(client) and codex.untrusted_hooks():
        yield Part("hooks", False, "Codex does not trust them, and so skips them")
    else:
        yield Part("hooks", True, f"capture {'on' if captures(client) else 'off'}, {_last_run(places, name, 'hooks')}")


def _last_run(places: Places, client: str, part: str) -> str:
    when = conversations.last_run(places, client, part)
    return f"last ran {datetime.fromtimestamp(when).astimezone():%Y-%m-%d %H:%M}" if when else "not run yet"
