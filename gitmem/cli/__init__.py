"""The command line. Commands find the caller, invoke an operation and show the result; they hold no rules."""

import atexit
import gc
import io
import os
import sys

import click

from gitmem import __version__
from gitmem.cli.framework import TopGroup


@click.group(cls=TopGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="gitmem")
def cli() -> None:
    """Shared memory for AI agents, kept in git and changed by review.

    New here? Run `gitmem demo`.
    """


def main() -> None:
    _run(sys.argv[1:])


def serve_main() -> None:
    """The `mcp-memory` command."""
    _run(["serve", *sys.argv[1:]])


def _run(arguments: list[str]) -> None:
    # Start-up makes many objects and no garbage. Servers turn the collector on again.
    gc.disable()
    atexit.register(gc.freeze)  # nor is it worth looking for any on the way out
    # gitmem has no use for them, and looking for them reads every installed package's metadata.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    cli.main(arguments, prog_name="gitmem")
