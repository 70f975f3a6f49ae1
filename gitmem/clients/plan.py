"""What connecting would do, as steps that can be shown or taken."""

import shlex
import subprocess
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gitmem.base import file_io
from gitmem.base.errors import Unavailable
from gitmem.base.text import fingerprint
from gitmem.clients import settings_files
from gitmem.clients.written import Written

_PROGRAM_SECONDS = 120


@dataclass
class Plan:
    steps: list[tuple[str, Callable[[], object]]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # By where it goes: text for the person to paste.
    paste: dict[str, str] = field(default_factory=dict)
    # Whether a step marks gitmem's hooks as trusted, which a person should be asked about.
    trusts_hooks: bool = False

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

    def change_own_part(self, what: str, file: Path, how: Callable[[Any, Written], object], before: Written) -> bool:
        """The same, where `how` keeps a record of what it adds. `before` stands for a record that is not there yet."""

        def change(settings: Any) -> None:
            written = Written.load(file) or deepcopy(before)
            how(settings, written)
            written.save(file)

        if changes := settings_files.changed(file, lambda each: how(each, Written.load(file) or deepcopy(before))):
            self.steps.append((f"{what} {file}", lambda: settings_files.change(file, change)))
        return bool(changes)

    def install(self, what: str, file: Path, content: bytes, mode: int = 0o600) -> None:
        """Write a file that is all gitmem's, unless the person has changed it."""

        def write() -> None:
            file_io.write_atomically(file, content, mode)
            Written(content=_fingerprint(content)).save(file)

        if not file.is_file() or (file.read_bytes() != content and self._is_as_written(file)):
            self.steps.append((f"{what} {file}", write))
        elif file.read_bytes() != content:
            self.notes.append(
                f"{file} is not as gitmem wrote it, so it stays. Delete it and run this again for a new one."
            )

    def uninstall(self, file: Path, content: bytes) -> None:
        if file.is_file() and (file.read_bytes() == content or self._is_as_written(file)):
            self.steps.append((f"remove {file}", file.unlink))
        elif file.is_file():
            self.notes.append(f"{file} is not as gitmem wrote it, so it stays. Delete it if you do not want it.")

    def _is_as_written(self, file: Path) -> bool:
        return (Written.load(file) or Written()).content == _fingerprint(file.read_bytes())


def _fingerprint(data: bytes) -> str:
    return fingerprint(data.decode(errors="replace"))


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
