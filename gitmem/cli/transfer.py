"""Importing and exporting entries."""

import gc
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click

from gitmem.base import file_io
from gitmem.base.text import counted
from gitmem.cli import output
from gitmem.cli.framework import App, command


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
    from gitmem.importers.importing import import_source
    from gitmem.importers.records import Record, Skipped
    from gitmem.importers.sources import open_source

    gc.enable()
    with open_source(source) as opened, output.progress("Importing", opened.total) as advance:

        def items() -> Iterator[Record | Skipped]:
            for taken, item in enumerate(opened.items, 1):
                if taken % 50 == 0:
                    advance(opened.done(taken))
                yield item

        report = app.run(import_source, items(), client, dry_run=dry_run)
    skipped = [Skipped(mask(each.where), mask(each.reason)) for each in report.skipped]
    for each in skipped:
        output.say(f"Skipped {each.where}: {each.reason}", error=True)
    counts = {"imported": report.imported, "attachments": report.attachments, "alreadyThere": report.already_there}
    app.show(
        counts | {"skipped": list(map(asdict, skipped)), "dryRun": dry_run},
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

    lines = app.run(json_lines.export)
    if file:
        file_io.write_atomically(Path(file), "".join(lines).encode())
        app.show({"file": file, "entries": len(lines)}, f"Wrote {counted(len(lines), 'entry', 'entries')} to {file}")
    else:
        sys.stdout.writelines(lines)
