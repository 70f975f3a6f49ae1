"""Registering gitmem with a client, or taking it out again."""

import json
import re
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from gitmem.base.errors import GitmemError, Invalid
from gitmem.base.text import one_line
from gitmem.clients import allowing, codex, hook_settings, openclaw, settings_files
from gitmem.clients.known import Client, known_clients
from gitmem.clients.launch import Launch
from gitmem.clients.plan import Plan, run_program
from gitmem.clients.settings_files import below, table_at
from gitmem.clients.written import Written
from gitmem.memory.memory import WHOLE_STORE, Memory
from gitmem.operations.operation import task
from gitmem.rules.access import Caller, require_owner
from gitmem.rules.branches import EXTERNAL, is_client
from gitmem.rules.config_editing import change_setting
from gitmem.rules.store_places import PROJECT_VARIABLE, default_root, is_remembered, is_store, remember_store
from gitmem.rules.tool_names import SERVER_NAME

# What says how to reach the server. Any other key in its entry is the user's.
_OWN_KEYS = ("command", "args", "env", "type", "url", "transport")


@task()
def connect(
    memory: Memory, caller: Caller, name: str, *, dry_run: bool, remove: bool, capture: bool | None, trust: bool = True
) -> dict[str, Any]:
    """With `capture` None, that stays as it is. `trust` is whether Codex's trust in the hooks may be recorded."""
    places, client, launch = memory.places, client_named(name), Launch.here(name, memory.places)
    if not dry_run:
        require_owner(caller, "connect a client")
    if capture is not None and (remove or not client.events):
        why = "with --remove" if remove else f"to {client.title}, which has no hooks"
        raise Invalid(f"Capture does not apply {why}.", "Leave that option out.")
    capture = captures(client) if capture is None else capture
    remembered = (
        memory.call(WHOLE_STORE, lambda session: session.workspace.disk.wiki) if is_store(places.store) else None
    )
    wiki, is_curator = places.wiki or remembered or places.root / "wiki", name in memory.config().curators
    plan = plan_for(client, launch, wiki, remove=remove, capture=capture, is_curator=is_curator, trust=trust)
    steps = plan.steps if remove else [*_own_steps(memory, name), *plan.steps]
    if not dry_run:
        for _, act in steps:
            act()
    tools = None if dry_run or remove else launch.prove()
    trouble = probe(client) if tools else None
    told = {"steps": [description for description, _ in steps], "paste": plan.paste, "notes": plan.notes}
    warnings = [*plan.warnings, *([trouble] if trouble else []), *([] if remove else switched_off(client).values())]
    return {
        "client": name,
        **told,
        "capture": capture and not remove,
        "trustsHooks": plan.trusts_hooks,
        "dryRun": dry_run,
        "tools": tools,
        "warnings": warnings,
    }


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
    if name not in known and not (name.startswith(EXTERNAL) and is_client(name)):
        raise Invalid(
            f"gitmem cannot connect {one_line(name, 70)!r}.", f"Name one of {', '.join(known)}; or external:<name>."
        )
    return known.get(name) or Client(name)


def is_installed(client: Client) -> bool:
    return bool(shutil.which(client.program) if client.program else client.settings and client.settings.parent.is_dir())


def plan_for(
    client: Client, launch: Launch, wiki: Path, *, remove: bool, capture: bool, is_curator: bool, trust: bool
) -> Plan:
    plan = Plan()
    servers = table_at(client.settings, client.servers) if client.settings else {}
    installed = is_installed(client)
    approved = allowing.tools_for_the_hook(client.program, is_curator=is_curator)
    hooks = (
        hook_settings.wanted_hooks(client.events, launch, approved, capture=capture)
        if client.events and not remove
        else {}
    )
    if client.hooks:
        settings_files.inspect(client.hooks, partial(hook_settings.keep_budgets, hooks))
        for event in sorted(settings_files.inspect(client.hooks, hook_settings.persons_own_in)):
            hooks.pop(event, None)
            plan.notes.append(f"Your own hook for {event} in {client.hooks} runs gitmem. It stays as you wrote it.")
    if client.program == "openclaw" and installed:
        openclaw.plan_copy_of_settings(plan)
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
        plan.paste |= {f"{client.hooks}, for the hooks": hook_settings.snippet(hooks)} if hooks else {}
    if client.hooks and (remove or installed):
        before = settings_files.inspect(client.hooks, _before_any_record)
        _plan_rules(plan, client, before, is_curator=is_curator, remove=remove)
        _plan_hooks(plan, client, hooks, before, trust=trust)
    if launch.client == "openclaw" and (installed or openclaw.workspace().is_dir()):
        openclaw.plan_workspace(plan, launch.places.root, wiki, remove=remove)
    if launch.client == "openclaw" and installed:
        openclaw.plan_guard(plan, launch.places.root, remove=remove)
    if capture and hooks:
        also = ", and what Claude Code saves in its own memory is imported" if launch.client == "claude" else ""
        plan.notes.append(f"Capture is on: each conversation's last answer is kept as a note{also}.")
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
    if re.search(client.probe[1], said):
        return None
    return f"`{client.program} {' '.join(client.probe[0])}` did not show it connected."


def _plan_registration(plan: Plan, client: Client, launch: Launch, existing: Any) -> None:
    assert client.settings
    existing = existing if isinstance(existing, dict) else {}
    present = table_at(client.settings, (*client.servers, SERVER_NAME, "env"))
    is_ours = Path(str(existing.get("command"))).name in ("gitmem", "mcp-memory")
    if existing.get("url") or (existing.get("args") and not is_ours):
        raise Invalid(
            f"{client.settings} has a server `{SERVER_NAME}` that is reached in another way, such as over SSH or HTTP.",
            f"Nothing was changed. To use this memory instead, first run `gitmem connect {launch.client} --remove`.",
        )
    # Where another memory's store or config is would be wrong for this one.
    is_moving = present.get("MCP_MEMORY_ROOT") != str(launch.places.root)
    stale = {name for name in present if is_moving and name.startswith("MCP_MEMORY_") and name != PROJECT_VARIABLE}
    variables = {name: str(value) for name, value in present.items() if name not in stale} | launch.variables
    wanted = {"command": launch.command, "env": variables} | client.passing_on(list(existing.get("env_vars", ())))
    if all(existing.get(key) == value for key, value in wanted.items()) and not existing.get("args"):
        return
    entry = {key: value for key, value in existing.items() if key not in _OWN_KEYS} | wanted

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
        plan.change(f"{'update' if existing else 'add'} the server in", client.settings, put)


def _plan_removal(plan: Plan, client: Client, existing: Any) -> None:
    if existing is not None and client.program:
        plan.run(client.program, *client.remove)
    elif existing is not None and client.settings:
        plan.change(
            "take the server out of", client.settings, lambda each: below(each, client.servers).pop(SERVER_NAME)
        )


def captures(client: Client) -> bool:
    """Whether the person has turned capture on for this client."""
    return any(" --capture" in command for command in hooks_of(client).values())


def switched_off(client: Client) -> dict[str, str]:
    """By the part of gitmem that it stops, each setting of the person's own that `connect` leaves alone."""
    settings = settings_files.read(client.settings) if client.settings else {}
    beside_hooks = settings_files.read(client.hooks) if client.hooks else {}
    denied, whole_server = below(beside_hooks, ("permissions", "deny")) or (), f"mcp__{SERVER_NAME}"
    signs = [
        (
            "server",
            below(settings, (*client.servers, SERVER_NAME, "enabled")) is False,
            "enabled = false",
            client.settings,
        ),
        ("rules", whole_server in denied or f"{whole_server}__*" in denied, "A rule in permissions.deny", client.hooks),
        ("hooks", beside_hooks.get("disableAllHooks"), "disableAllHooks", client.hooks),
        ("hooks", below(settings, ("features", "hooks")) is False, "features.hooks = false", client.settings),
    ]
    return {
        part: f"{what} in {file} keeps {client.title} from using gitmem."
        for part, is_set, what, file in signs
        if is_set
    }


def hooks_of(client: Client) -> dict[str, str]:
    """By event, the command of gitmem's hook."""
    return settings_files.inspect(client.hooks, hook_settings.commands_in) if client.hooks else {}


def _before_any_record(settings: Any) -> Written:
    was_connected = any(map(hook_settings.is_ours, hook_settings.commands_in(settings).values()))
    written = Written(rules=allowing.rules_in_a_row(settings) if was_connected else [])
    written.note_empty(settings)
    return written


def _plan_hooks(plan: Plan, client: Client, wanted: dict[str, Any], before: Written, *, trust: bool) -> None:
    assert client.hooks and client.settings
    if settings_files.has_comments(client.hooks) and client.hooks == client.settings:
        if wanted:
            plan.paste[f"{client.hooks} yourself, since gitmem would lose its comments"] = hook_settings.snippet(wanted)
        elif hooks_of(client):
            plan.notes.append(f"Take gitmem's hooks out of {client.hooks} yourself: gitmem would lose its comments.")
        return
    is_codex = client.program == "codex"
    if is_codex:
        going = settings_files.inspect(client.hooks, partial(codex.trust_places, wanted))
        plan.change(
            "take the trust in removed hooks out of",
            client.settings,
            partial(codex.drop_trust, file=client.hooks, places=going),
        )
    what = f"put the hooks for {', '.join(wanted)} in" if wanted else "take the hooks out of"
    set_hooks = partial(hook_settings.set_hooks, wanted=wanted, keep_places=is_codex)
    is_changed = plan.change_own_part(what, client.hooks, set_hooks, before)
    if is_codex and wanted and (is_changed or codex.untrusted_hooks()):
        config, commands = client.settings, {group["hooks"][0]["command"] for group in wanted.values()}
        untrusted = "Codex skips the hooks until you trust them. Start `codex`, and say yes to each."

        def record_trust() -> None:
            if not codex.trust(config, commands):
                plan.warnings.append(untrusted)

        plan.trusts_hooks = trust
        if trust:
            plan.steps.append((f"have Codex trust these hooks, and no others, in {config}", record_trust))
        else:
            plan.warnings.append(untrusted)


def _plan_rules(plan: Plan, client: Client, before: Written, *, is_curator: bool, remove: bool) -> None:
    allow = "allow the tools that only read or add (those that change or delete still ask) in"
    if client.program == "gemini" and client.settings:
        file, policy = allowing.gemini_policy_file(client.settings), allowing.gemini_policy(is_curator=is_curator)
        plan.uninstall(file, policy) if remove else plan.install(allow, file, policy)
    if client.program == "claude" and client.hooks:
        rules = [] if remove else allowing.claude_rules(is_curator=is_curator)
        set_rules = partial(allowing.set_claude_rules, rules=rules)
        plan.change_own_part("take gitmem's own rules out of" if remove else allow, client.hooks, set_rules, before)
    if client.program == "codex" and client.settings:
        wait = f"let Codex wait up to {codex.GRACE_MILLISECONDS // 1000} s for its servers to start, in"
        plan.change(
            "take the longer wait out of" if remove else wait, client.settings, partial(codex.set_grace, on=not remove)
        )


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
