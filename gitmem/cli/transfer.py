"""Importing and exporting entries."""

import gc
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click

from gitmem import files
from gitmem.cli import output
from gitmem.cli.framework import App, command
from gitmem.text import counted, embedded_json


@command("import")
@click.argument("source", type=click.Path(allow_dash=True))
@click.option("--client", help="Whose notes they become. Default: each line's `client`, else yours.")
@click.option("--dry-run", "--preview", is_flag=True, help="Only say what would be taken and skipped.")
def import_entries(app: App, source: str, client: str | None, dry_run: bool) -> None:
    """Import entries from JSON Lines; - reads standard input.

    Importing the same thing again adds nothing. It exits 1 if anything was skipped, after taking the rest.
    """
    from gitmem.importers import json_lines
    from gitmem.importers.importing import Import
    from gitmem.importers.records import Record, Skipped
    from gitmem.secret_scan import mask

    gc.enable()
    with open(0 if source == "-" else source, encoding="utf-8", errors="surrogateescape", newline="\n") as file:
        size = os.fstat(file.fileno()).st_size if file.seekable() else None
        with output.progress("Importing", size) as advance:

            def items() -> Iterator[Record | Skipped]:
                for item in json_lines.read(file):
                    advance(os.lseek(file.fileno(), 0, os.SEEK_CUR) if size else 0)
                    yield item

            report = Import(app.memory, app.caller, client, dry_run=dry_run).run(items())
    skipped = [Skipped(mask(each.where), mask(each.reason)) for each in report.skipped]
    for each in skipped:
        output.say(f"Skipped {each.where}: {each.reason}", error=True)
    app.show(
        {
            "imported": report.imported,
            "alreadyThere": report.already_there,
            "skipped": list(map(asdict, skipped)),
            "dryRun": dry_run,
        },
        f"{'Would import' if dry_run else 'Imported'} {counted(report.imported, 'entry', 'entries')}; "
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
        files.write_atomically(Path(file), "".join(lines).encode())
        app.show({"file": file, "entries": len(lines)}, f"Wrote {counted(len(lines), 'entry', 'entries')} to {file}")
    else:
        sys.stdout.writelines(lines)
