"""What connecting would do, as steps that can be shown or taken."""

import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gitmem.base import file_io
from gitmem.base.errors import Unavailable
from gitmem.clients import settings_files

_PROGRAM_SECONDS = 120


@dataclass
class Plan:
    steps: list[tuple[str, Callable[[], object]]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # By where it goes: text for the person to paste.
    paste: dict[str, str] = field(default_factory=dict)

    # What the steps found out as they ran.
    warnings: list[str] = field(default_factory=list)

    def change(self, what: str, file: Path, how: Callable[[Any], object]) -> bool:
        """Returns whether it would change anything. The file is read again when its turn comes, after earlier steps."""
        if changes := settings_files.changed(file, how) is not None:
            self.steps.append((f"{what} {file}", lambda: settings_files.change(file, how)))
        return changes

    def run(self, *words: str) -> None:
        self.steps.append((f"run {shlex.join(words)}", lambda: run_program(*words)))

    def write(self, what: str, file: Path, content: bytes | None, mode: int = 0o600) -> None:
        if content is not None and not (file.is_file() and file.read_bytes() == content):
            self.steps.append((f"{what} {file}", lambda: file_io.write_atomically(file, content, mode)))


def run_program(*words: str) -> str:
    try:
        done = subprocess.run(
            words, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROGRAM_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"`{' '.join(words[:3])}` did not finish.", "Run it yourself to see why.") from None
    said = (done.stdout + done.stderr).decode(errors="replace")
    if done.returncode:
        raise Unavailable(f"`{' '.join(words[:3])}` failed: {said.strip()[-600:]}", "Mend that, and run this again.")
    return said
