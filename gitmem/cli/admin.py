"""Status and settings."""

import json
import sys
from typing import Any

import click

from gitmem.base.errors import Invalid
from gitmem.base.phrases import verdict
from gitmem.base.text import counted
from gitmem.cli import output
from gitmem.cli.framework import App, command
from gitmem.cli.output import Styled, say


@command()
def status(app: App) -> None:
    """Show who you are, the queue, decisions and warnings."""
    result = app.call("memory_status")
    app.show(result, lambda: _show_status(result))


def _show_status(result: dict[str, Any]) -> None:
    backup = result.get("backup", {})
    rows = {
        "Memory": result.get("root"),
        "You are": (result["client"] or "nobody, so you can only read") + (" (a curator)" if result["curator"] else ""),
        "Project": result["project"] or "none, so notes are global",
        "You write": ", ".join(result["namespaces"]),
        "Proposals": f"{result['openProposals']} open",
        "Backup": backup.get("remote") and f"{backup['remote']}, {counted(backup['behind'], 'commit')} behind",
    }
    for label, value in rows.items():
        if value:
            say(Styled(f"{label:11}", "bold"), value)
    for each in result["decisions"]:
        reason = f": {' '.join(each['comment'].split())}" if each["comment"] else ""
        told = verdict(each["status"], each["by"], reworded=each["reworded"], undone=each["undone"])
        say(Styled(f"{'Decided':11}", "bold"), f"{each['id']} ({each['target']}) was {told}{reason}")
    for warning in result["warnings"]:
        say(Styled(f"{'Warning':11}", "bold yellow"), warning)


@command()
@click.argument("key", required=False)
@click.argument("value", required=False)
@click.option("--unset", is_flag=True, help="Go back to the default.")
def config(app: App, key: str | None, value: str | None, unset: bool) -> None:
    """Show the settings, or one of them; with VALUE, set it.

    KEY may be dotted, as in namespaces.codex.write. VALUE is JSON, or else a string.
    """
    from gitmem.operations.setting_up import set_setting, show_setting

    if unset and (value is not None or not key):
        raise Invalid("--unset takes a KEY, and no VALUE.", "Write it as in: gitmem config --unset timezone")
    if key and (value is not None or unset):
        app.run(set_setting, key, None if unset else _as_json(value or ""))
    shown = app.run(show_setting, key)
    app.show(shown, json.dumps(shown, indent=2, ensure_ascii=False))
    if not key and not app.json:
        output.note(f"File: {app.places.config}")


def _as_json(value: str) -> Any:
    try:
        return json.loads(value)
    except ValueError:
        return value


@command()
@click.option("--fix", is_flag=True, help="Mend what can be mended without discarding data.")
def doctor(app: App, fix: bool) -> None:
    """Check the store, locks, index, mirror, config and connected clients, and say what to do."""
    from gitmem.admin.doctor import examine

    report = app.run(examine, fix=fix)
    findings = [
        {"check": name, "problem": each.problem, "advice": each.advice, "fixed": each.fixed, "advisory": each.advisory}
        for name, found in report.items()
        for each in found
        if not each.is_well
    ]
    well = [{"check": name, "told": each.problem} for name, found in report.items() for each in found if each.is_well]
    sound = all(each["fixed"] or each["advisory"] for each in findings)

    def for_people() -> None:
        for name, found in report.items():
            if not found:
                say(Styled("ok      ", "green"), name)
            for each in found:
                if each.fixed or each.is_well:
                    say(Styled("fixed   " if each.fixed else "ok      ", "green"), f"{name}: {each.problem}")
                else:
                    label = Styled("note    ", "yellow") if each.advisory else Styled("problem ", "red")
                    say(label, f"{name}: {each.problem} {each.advice}".strip())

    app.show({"ok": sound, "checks": list(report), "findings": findings, "inPlace": well}, for_people)
    sys.exit(not sound)


@command()
@click.argument("fingerprint")
def allow(app: App, fingerprint: str) -> None:
    """Let a text that was refused as a secret be stored. The refusal gives its fingerprint."""
    from gitmem.operations.setting_up import allow_secret

    allowed = app.run(allow_secret, fingerprint)
    app.show({"allowedSecrets": allowed}, f"Allowed {fingerprint}. Send the text again.")


@command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(_: App, shell: str) -> None:
    """Print the completion script for a shell.

    In ~/.bashrc, for example: eval "$(gitmem completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(click.get_current_context().find_root().command, {}, "gitmem", "_GITMEM_COMPLETE", f"{shell}_source")
