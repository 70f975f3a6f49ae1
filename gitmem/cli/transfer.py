"""Importing and exporting entries."""

import gc
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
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
    """Import a client's own memory (claude or codex), or a file or folder of notes.

    docs/import.md lists the formats. A SOURCE of - is standard input, and --project puts the notes in that project.
    Importing a source again brings in what is new or has changed there. It exits 1 if anything was skipped, after
    taking the rest.
    """
    from gitmem.base.secret_scan import mask
    from gitmem.importers.importing import Options, import_source
    from gitmem.importers.records import Record, Skipped
    from gitmem.importers.sources import open_source

    gc.enable()
    with open_source(source) as opened, output.progress("Importing", opened.total) as advance:

        def items() -> Iterator[Record | Skipped]:
            for taken, item in enumerate(opened.items, 1):
                if taken % 50 == 0:
                    advance(opened.done(taken))
                yield item

        report = app.run(import_source, replace(opened, items=items()), Options(client, app.project, dry_run))
    skipped = [Skipped(mask(each.where), mask(each.reason)) for each in report.skipped]
    for each in skipped:
        output.say(f"Skipped {each.where}: {each.reason}", error=True)
    output.warnings(warnings := list(map(mask, report.warnings)))
    counts = {"imported": report.imported, "updated": report.updated, "attachments": report.attachments}
    counts |= {"alreadyThere": report.already_there, "deletedHere": report.deleted_here}
    others = {"updated": report.updated, "deleted in gitmem, and left out": report.deleted_here}
    app.show(
        counts | {"skipped": list(map(asdict, skipped)), "warnings": warnings, "dryRun": dry_run},
        f"{'Would import' if dry_run else 'Imported'} {counted(report.imported, 'entry', 'entries')} and "
        f"{counted(report.attachments, 'attachment')}; "
        + "".join(f"{count:,} {what}; " for what, count in others.items() if count)
        + f"{report.already_there:,} already there; {len(skipped):,} skipped.",
    )
    if skipped:
        sys.exit(1)


@command()
@click.option("--output", "-o", "file", type=click.Path(dir_okay=False), help="Default: standard output.")
def export(app: App, file: str | None) -> None:
    """Write every entry that you may read as JSON Lines. With --project: that project's, and never private ones."""
    from gitmem.importers import json_lines

    lines = app.run(json_lines.export, app.project)
    if file:
        file_io.write_atomically(Path(file), "".join(lines).encode())
        app.show({"file": file, "entries": len(lines)}, f"Wrote {counted(len(lines), 'entry', 'entries')} to {file}")
    else:
        sys.stdout.writelines(lines)
