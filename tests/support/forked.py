"""Runs the command in a real process of its own, forked from one that has the imports behind it.

Starting Python takes most of a command's time, and the tests run over a thousand commands.
"""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import traceback

from gitmem import operations
from gitmem.cli import main
from gitmem.cli.framework import COMMANDS

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        __name__,
        "markdown_it",
        "yaml",
        "gitmem.admin.job_starter",
        *(f"gitmem.cli.{module}" for section in COMMANDS.values() for module in section),
        *(f"gitmem.{package}.{name}" for name, package in operations.TOOLS.items()),
    ]
)


def run(command, stdin, environment, folder, timeout):
    with tempfile.TemporaryDirectory() as top:
        files = [f"{top}/{name}" for name in ("in", "out", "err")]
        for file in files:
            with open(file, "wb") as opened:
                opened.write(stdin if file == files[0] else b"")
        child = _PROCESSES.Process(target=_as_the_command, args=(command, files, dict(environment), str(folder)))
        child.start()
        child.join(timeout)
        if child.exitcode is None:
            child.kill()
            raise subprocess.TimeoutExpired(command, timeout)
        with open(files[1], "rb") as stdout, open(files[2], "rb") as stderr:
            return subprocess.CompletedProcess(command, child.exitcode, stdout.read(), stderr.read())


def _as_the_command(command, files, environment, folder):
    for number, file in enumerate(files):
        os.dup2(os.open(file, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY), number)
    sys.stdin, sys.stdout, sys.stderr = (os.fdopen(n, "w" if n else "r", closefd=False) for n in range(3))
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    time.tzset()
    sys.argv = command
    try:
        main()
    except Exception:  # noqa: BLE001 - as Python would, for the test to see
        traceback.print_exc()
        sys.exit(1)
    finally:
        atexit._run_exitfuncs()
