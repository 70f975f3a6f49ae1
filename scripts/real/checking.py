"""What the checks share."""

import json
import subprocess
from pathlib import Path
from typing import Any

import harness


def run(*words: str | Path, check: bool = True, cwd: Path | None = None) -> str:
    done = subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300, cwd=cwd, check=False
    )
    assert not (check and done.returncode), f"{words}: {done.stdout}{done.stderr}"
    return done.stdout or done.stderr


def passed(what: str, condition: object, *, quietly: bool = False) -> None:
    assert condition, what
    if not quietly:
        print("ok ", what, flush=True)


def gitmem(*words: str) -> Any:
    return json.loads(run(harness.GITMEM, "--as", "owner", "--json", *words))
