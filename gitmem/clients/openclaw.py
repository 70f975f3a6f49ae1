"""OpenClaw's workspace: the curator's skill, and the block in AGENTS.md that keeps MEMORY.md loading."""

import json
import os
import re
import shlex
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from gitmem.base.shipped import shipped_text
from gitmem.base.text import fingerprint
from gitmem.clients.known import known_clients, openclaw_folder, openclaw_path
from gitmem.clients.plan import Plan
from gitmem.clients.settings_files import below, has_comments, read
from gitmem.markdown.lines import line_end
from gitmem.rules.paths import MEMORY_FILE

_SKILL = "gitmem-curator/SKILL.md"
_GUARD, _GUARD_FILES = "gitmem-guard", ("package.json", "openclaw.plugin.json", "index.js")
_BLOCK = re.compile(
    r"(?:\r?\n)?<!-- gitmem:start -->(?:(?!<!-- gitmem:start -->).)*?<!-- gitmem:end -->(?:\r?\n)?", re.DOTALL
)
_VAULT_SETTING = ("plugins", "entries", "memory-wiki", "config", "vault", "path")
SCHEDULE = (
    "openclaw cron add --name gitmem-curator --every 1h --session isolated "
    '--message "Use the gitmem-curator skill to work the proposal queue." --no-deliver'
)


def _settings() -> Any:
    file = known_clients()["openclaw"].settings
    return read(file) if file else {}


def workspace() -> Path:
    settings = _settings()
    agents = below(settings, ("agents", "entries"))
    own = agents.get("main") or next(iter(agents.values()), None) if isinstance(agents, dict) else None
    named = below(own, ("workspace",)) or below(settings, ("agents", "defaults", "workspace"))
    return openclaw_path(str(named or os.environ.get("OPENCLAW_WORKSPACE_DIR") or openclaw_folder() / "workspace"))


def lacks_block(root: Path) -> bool:
    """Whether this is an OpenClaw workspace whose agent has not been told how to change MEMORY.md."""
    signs = ("SOUL.md", "IDENTITY.md", ".openclaw/workspace-state.json", "memory/.dreams")
    is_workspace = any((root / sign).exists() for sign in signs) or root.resolve() == workspace().resolve()
    return is_workspace and not _BLOCK.search(_agents_text(root))


def plan_block(plan: Plan, folder: Path, *, remove: bool = False) -> None:
    text = _agents_text(folder)
    eol = line_end(text)
    block = "" if remove else shipped_text("hooks/AGENTS-block.md").replace("\n", eol)
    if found := _BLOCK.search(text):
        new = text[: found.start()] + (eol if block and found.start() else "") + block + text[found.end() :]
    else:
        new = text + (eol * (1 if text.endswith("\n") else 2) if text and block else "") + block
    if new != text:
        what = "take gitmem's block out of" if remove else "put gitmem's block in"
        plan.write(what, folder / "AGENTS.md", new.encode(errors="surrogateescape"), 0o644)


def plan_workspace(plan: Plan, root: Path, wiki: Path, *, remove: bool) -> None:
    folder = workspace()
    skill, text = folder / "skills" / _SKILL, shipped_text(f"hooks/{_SKILL}").encode()
    plan_block(plan, folder, remove=remove)
    if remove:
        plan.uninstall(skill, text)
        plan.notes.append("If you scheduled the curator, remove that job too: see `openclaw cron list`.")
        return
    plan.install("install the curator's skill as", skill, text, 0o644)
    if folder.resolve() != root.resolve():
        plan.notes.append(
            f"OpenClaw's workspace is {folder}, but gitmem's root is {root}, so OpenClaw loads another MEMORY.md than "
            f"the shared one. To join them, either run `gitmem init --default {shlex.quote(str(folder))}` and connect "
            "each client again (`gitmem export` and `import` move the notes), or run "
            f"`openclaw config set agents.defaults.workspace {shlex.quote(str(root))}` and then this again."
        )
    vault = openclaw_path(str(below(_settings(), _VAULT_SETTING) or openclaw_folder() / "wiki/main"))
    if vault.resolve() != wiki.resolve():
        plan.notes.append(
            f"OpenClaw's wiki is {vault}, but gitmem's is {wiki}. If you use its wiki, join them: run this again with "
            f"MCP_MEMORY_WIKI_ROOT={shlex.quote(str(vault))}, or run "
            f"`openclaw config set {'.'.join(_VAULT_SETTING)} {shlex.quote(str(wiki))}`."
        )
    plan.notes.append(f"To have the curator work the queue each hour, with OpenClaw's gateway running: {SCHEDULE}")


def plan_copy_of_settings(plan: Plan) -> None:
    """OpenClaw's own commands drop the comments from its config."""
    file = known_clients()["openclaw"].settings
    if file and has_comments(file):
        data = file.read_bytes()
        copy = file.with_name(f"{file.name}.{fingerprint(data.decode(errors='replace'))[:8]}.commented")
        plan.write("keep the config with its comments, which OpenClaw drops, as", copy, data)


def plan_guard(plan: Plan, root: Path, *, remove: bool) -> None:
    """A plugin that keeps OpenClaw's own file tools off MEMORY.md."""
    folder = openclaw_folder() / _GUARD
    if remove:
        if folder.exists():
            plan.run("openclaw", "plugins", "uninstall", _GUARD, "--force")
            plan.steps.append((f"remove {folder}", partial(shutil.rmtree, folder, ignore_errors=True)))
        return
    for name in _GUARD_FILES:
        plan.write("install the guard of MEMORY.md as", folder / name, shipped_text(f"hooks/{_GUARD}/{name}").encode())
    plan.write(
        "name the file to guard in", folder / "guarded.json", json.dumps({"file": str(root / MEMORY_FILE)}).encode()
    )
    if not _is_guard_enabled():
        plan.run("openclaw", "plugins", "install", "--link", str(folder), "--force", "--accept-capabilities")
        plan.run("openclaw", "plugins", "enable", _GUARD)
        plan.notes.append("If OpenClaw's gateway is running, restart it, so that it loads the guard.")


def has_guard() -> bool:
    return _is_guard_enabled() and all((openclaw_folder() / _GUARD / name).exists() for name in _GUARD_FILES)


def _is_guard_enabled() -> bool:
    return below(_settings(), ("plugins", "entries", _GUARD, "enabled")) is True


def _agents_text(folder: Path) -> str:
    file = folder / "AGENTS.md"
    return file.read_bytes().decode(errors="surrogateescape") if file.is_file() else ""
