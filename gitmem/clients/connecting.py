"""Registering gitmem with a client, or taking it out again."""

import json
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from gitmem.base.errors import GitmemError, Invalid
from gitmem.base.text import one_line
from gitmem.clients import openclaw, settings_files
from gitmem.clients.known import Client, hook_snippet, known_clients
from gitmem.clients.launch import SERVER_NAME, Launch, is_start_hook
from gitmem.clients.plan import Plan, run_program
from gitmem.clients.settings_files import below, changed, table_at
from gitmem.memory.memory import WHOLE_STORE, Memory
from gitmem.operations.operation import task
from gitmem.rules import paths
from gitmem.rules.access import Caller, require_owner
from gitmem.rules.config_editing import change_setting
from gitmem.rules.store_places import default_root, is_remembered, is_store, remember_store

# What says how to reach the server. Any other key in its entry is the user's.
_OWN_KEYS = ("command", "args", "env", "type", "url", "transport")


@task()
def connect(memory: Memory, caller: Caller, name: str, *, dry_run: bool, remove: bool) -> dict[str, Any]:
    places, client, launch = memory.places, client_named(name), Launch.here(name, memory.places)
    if not dry_run:
        require_owner(caller, "connect a client")
    remembered = (
        memory.call(WHOLE_STORE, lambda session: session.workspace.disk.wiki) if is_store(places.store) else None
    )
    plan = plan_for(client, launch, places.wiki or remembered or places.root / "wiki", remove=remove)
    steps = plan.steps if remove else [*_own_steps(memory, name), *plan.steps]
    if not dry_run:
        for _, act in steps:
            act()
    tools = None if dry_run or remove else launch.prove()
    trouble = probe(client) if tools else None
    told = {"steps": [description for description, _ in steps], "paste": plan.paste, "notes": plan.notes}
    return {"client": name} | told | {"dryRun": dry_run, "tools": tools, "warnings": [trouble] if trouble else []}


def _own_steps(memory: Memory, name: str) -> Iterator[tuple[str, Callable[[], object]]]:
    """What must be done on gitmem's side first."""
    places = memory.places
    if not is_store(places.store):
        yield f"create the store in {places.root}", lambda: memory.prepare(WHOLE_STORE)
    if not memory.config().allows(name):
        allow = partial(change_setting, places, "allowedClients", lambda listed: [*listed, name])
        yield f"add {name} to allowedClients", allow
    if default_root(places.user_settings) is None:
        yield f"make {places.root} the default root", lambda: remember_store(places)
    elif not is_remembered(places):
        yield f"remember that there is a store in {places.root}", lambda: remember_store(places)


def client_named(name: str) -> Client:
    known = known_clients()
    if name not in known and not (name.startswith(paths.EXTERNAL) and paths.is_client(name)):
        raise Invalid(
            f"gitmem cannot connect {one_line(name, 70)!r}.", f"Name one of {', '.join(known)}; or external:<name>."
        )
    return known.get(name) or Client(name)


def is_installed(client: Client) -> bool:
    return bool(shutil.which(client.program) if client.program else client.settings and client.settings.parent.is_dir())


def plan_for(client: Client, launch: Launch, wiki: Path, *, remove: bool) -> Plan:
    plan = Plan()
    servers = table_at(client.settings, client.servers) if client.settings else {}
    installed = is_installed(client)
    if installed and remove:
        _plan_removal(plan, client, servers.get(SERVER_NAME))
    elif installed:
        _plan_registration(plan, client, launch, servers.get(SERVER_NAME))
    elif remove:
        plan.notes += [
            f"Take the server `{SERVER_NAME}` out of {client.settings or 'the settings of ' + client.title} yourself."
        ]
    else:
        plan.paste[str(client.settings or "its MCP settings")] = client.snippet(launch)
        plan.paste |= {str(client.hooks): hook_snippet(launch)} if client.hooks else {}
    if client.hooks and (remove or installed):
        content = changed(client.hooks, lambda settings: _set_hook(settings, None if remove else launch))
        plan.write("take the start hook out of" if remove else "put the start hook in", client.hooks, content)
    if launch.client == "openclaw" and (installed or openclaw.workspace().is_dir()):
        openclaw.plan_workspace(plan, launch.places.root, wiki, remove=remove)
    if not remove:
        plan.notes += filter(None, [client.note, *_old_registrations(client, servers)])
    return plan


def probe(client: Client) -> str | None:
    """What went wrong when the client itself tried the server, if it can and something did."""
    if not (client.probe and client.program and is_installed(client)):
        return None
    try:
        said = run_program(client.program, *client.probe[0])
    except GitmemError as error:
        return error.message
    if client.probe[1] in said:
        return None
    return f"`{client.program} {' '.join(client.probe[0])}` did not show it connected."


def _plan_registration(plan: Plan, client: Client, launch: Launch, existing: Any) -> None:
    assert client.settings
    existing = existing if isinstance(existing, dict) else {}
    present = table_at(client.settings, (*client.servers, SERVER_NAME, "env"))
    variables = {k: str(v) for k, v in present.items() if not k.startswith("MCP_MEMORY_")} | launch.variables
    if existing.get("command") == launch.command and existing.get("env") == variables and not existing.get("args"):
        return
    entry = {key: value for key, value in existing.items() if key not in _OWN_KEYS}
    entry |= {"command": launch.command, "env": variables}

    def put(settings: Any) -> None:
        for key in client.servers:
            settings = settings.setdefault(key, {})
        settings[SERVER_NAME] = entry

    if client.program == "openclaw" and existing:
        update = partial(run_program, "openclaw", "mcp", "set", SERVER_NAME, json.dumps(entry))
        plan.steps.append((f"update the server in {client.settings}", update))
    elif client.program and client.add and not existing:
        plan.run(client.program, *client.add(launch.command, variables))
    else:
        # In the file: the clients' own commands would drop the user's settings for this server.
        file = client.settings
        changed(file, put)
        plan.steps.append(
            (f"{'update' if existing else 'add'} the server in {file}", lambda: settings_files.change(file, put))
        )


def _plan_removal(plan: Plan, client: Client, existing: Any) -> None:
    if existing is not None and client.program:
        plan.run(client.program, *client.remove)
    elif existing is not None and client.settings:
        content = changed(client.settings, lambda settings: below(settings, client.servers).pop(SERVER_NAME))
        plan.write("take the server out of", client.settings, content)


def _set_hook(settings: dict[str, Any], launch: Launch | None) -> None:
    groups = settings.get("hooks", {}).get("SessionStart", [])
    wanted = [launch.start_hook()] if launch else []
    if [group for group in groups if any(map(is_start_hook, group.get("hooks", ())))] == wanted:
        return
    kept = []
    for group in groups:
        others = [hook for hook in group.get("hooks", ()) if not is_start_hook(hook)]
        if others == group.get("hooks", []):
            kept.append(group)
        elif others:
            kept.append(group | {"hooks": others})
    settings.setdefault("hooks", {})["SessionStart"] = kept + wanted
    if not kept + wanted:
        del settings["hooks"]["SessionStart"]
    if not settings["hooks"]:
        del settings["hooks"]


def _old_registrations(client: Client, servers: dict[str, Any]) -> list[str]:
    places = {client.settings: servers}
    if client.program == "claude" and client.hooks:  # where the old server's docs put it
        places[client.hooks] = table_at(client.hooks, client.servers)
    return [
        f"{file} also has the server `{name}`, which looks like the old mcp-memory. Remove it, or the agent sees "
        "every tool twice; and check that gitmem has the same MCP_MEMORY_ROOT."
        for file, listed in places.items()
        for name, entry in listed.items()
        if name != SERVER_NAME
        and any(sign in f"{name} {entry}" for sign in ("mcp-memory", "mcp_memory", "MCP_MEMORY_"))
    ]
