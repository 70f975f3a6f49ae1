"""Importing and exporting entries."""

import gc
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import click

from gitmem.base import file_io
from gitmem.base.text import counted, embedded_json
from gitmem.cli import output
from gitmem.cli.framework import App, command
from gitmem.rules.store_places import Places, is_store


@command("import")
@click.argument("source", type=click.Path(allow_dash=True))
@click.option("--client", help="Whose notes they become. Default: each line's `client`, else yours.")
@click.option("--dry-run", "--preview", is_flag=True, help="Only say what would be taken and skipped.")
def import_entries(app: App, source: str, client: str | None, dry_run: bool) -> None:
    """Import JSON Lines, a Memos database or data folder, memory.jsonl, or a folder of Markdown.

    A SOURCE of - is standard input. Importing the same thing again adds only what is missing. It exits 1 if
    anything was skipped, after taking the rest.
    """
    from gitmem.base.secret_scan import mask
    from gitmem.importers.importing import Import
    from gitmem.importers.records import Record, Skipped
    from gitmem.importers.sources import open_source
    from gitmem.memory.memory import Memory

    gc.enable()
    with ExitStack() as stack:
        opened = stack.enter_context(open_source(source))
        advance = stack.enter_context(output.progress("Importing", opened.total))
        memory = app.memory
        if dry_run and not is_store(app.places.store):  # a preview makes no store, so it gets an empty one to try
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            memory = Memory(
                Places(
                    scratch,
                    scratch / "store",
                    app.places.config if app.places.config.exists() else scratch / "store/config.json",
                )
            )

        def items() -> Iterator[Record | Skipped]:
            for taken, item in enumerate(opened.items, 1):
                if taken % 50 == 0:
                    advance(opened.done(taken))
                yield item

        report = Import(memory, app.caller, client, dry_run=dry_run).run(items())
    skipped = [Skipped(mask(each.where), mask(each.reason)) for each in report.skipped]
    for each in skipped:
        output.say(f"Skipped {each.where}: {each.reason}", error=True)
    app.show(
        {
            "imported": report.imported,
            "attachments": report.attachments,
            "alreadyThere": report.already_there,
            "skipped": list(map(asdict, skipped)),
            "dryRun": dry_run,
        },
        f"{'Would import' if dry_run else 'Imported'} {counted(report.imported, 'entry', 'entries')} and "
        f"{counted(report.attachments, 'attachment')}; "
        f"{report.already_there:,} already there; {len(skipped):,} skipped.",
    )
    sys.exit(bool(skipped))


@command()
@click.option("--output", "-o", "file", type=click.Path(dir_okay=False), help="Default: standard output.")
def export(app: App, file: str | None) -> None:
    """Write every entry that you may read as JSON Lines."""
    from gitmem.importers import json_lines

    lines = app.memory.call(
        app.caller, lambda session: [embedded_json(line) + "\n" for line in json_lines.export(session)]
    )
    if file:
        file_io.write_atomically(Path(file), "".join(lines).encode())
        app.show({"file": file, "entries": len(lines)}, f"Wrote {counted(len(lines), 'entry', 'entries')} to {file}")
    else:
        sys.stdout.writelines(lines)
