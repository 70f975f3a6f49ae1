"""Running git against a remote: with the user's SSH config and credential helpers, and never for ever."""

import os
import select
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from gitmem.base.errors import Unavailable
from gitmem.rules.branches import Branch
from gitmem.store.git import Git, environment
from gitmem.store.refs import HEADS, Tips

_NO_PROMPTS = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_SETTINGS = ("-c", "credential.interactive=false")
_ONLY_OBJECTS_SYNCED = "-c", "core.fsync=objects,derived-metadata"
_BOTH_WAYS = "--progress", "--recurse-submodules=no"
_FETCH_OPTIONS = *_BOTH_WAYS, "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-write-commit-graph"
_PUSH_OPTIONS = *_BOTH_WAYS, "--atomic", "--no-verify", "--no-signed", "--no-follow-tags"
# A person may be typing a passphrase.
_INTERACTIVE_SILENCE = 300


class Reply(NamedTuple):
    succeeded: bool
    # Without the progress lines.
    text: str


@dataclass(frozen=True)
class Remote:
    """A remote that is named in a repository's config."""

    git: Git
    name: str
    silence: float
    interactive: bool

    def fetch_branches(self) -> Reply:
        """Make the repository's branches the remote's. It is a temporary one, so its refs are not synced to disk."""
        return self._ask(*_ONLY_OBJECTS_SYNCED, "fetch", "--prune", *_FETCH_OPTIONS, self.name, f"+{HEADS}*:{HEADS}*")

    def push(self, wanted: Mapping[Branch, str | None], replacing: Tips | None) -> Reply:
        """None deletes a branch. Only with `replacing`, the tips that may be overwritten, is anything forced."""
        leases = [f"--force-with-lease={HEADS}{b}:{replacing.get(b, '')}" for b in wanted] if replacing else []
        refspecs = [f"{tip or ''}:{HEADS}{branch}" for branch, tip in wanted.items()]
        return self._ask("push", *_PUSH_OPTIONS, *leases, self.name, *refspecs)

    def list_refs(self) -> Reply:
        return self._ask("ls-remote", "--refs", self.name)

    def _ask(self, *arguments: str) -> Reply:
        return _run(self.git, arguments, self.silence, self.interactive)


def _run(git: Git, arguments: Sequence[str], silence: float, interactive: bool) -> Reply:
    """Gives up after `silence` seconds with no output. A long transfer reports progress, so it is not cut off."""
    variables = environment(users_config=True) | ({"GIT_TERMINAL_PROMPT": "1"} if interactive else _NO_PROMPTS)
    silence = max(silence, _INTERACTIVE_SILENCE) if interactive else silence
    try:
        process = subprocess.Popen(
            git.command(*(() if interactive else _SETTINGS), *arguments),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=git.git_dir,
            env=variables,
            # Without a terminal, ssh cannot ask either.
            start_new_session=not interactive,
        )
    except FileNotFoundError:
        raise Unavailable("The git command is not on the PATH.", "Install git.") from None
    with process:
        try:
            output = _read(process, silence)
        except BaseException:
            _end(process, interactive)
            raise
        if output is None:
            _end(process, interactive)
            return Reply(False, f"no answer for {silence:g} seconds")
    lines = (
        line.rpartition("\r")[2].strip() for line in output.decode(errors="replace").replace("\r\n", "\n").split("\n")
    )
    return Reply(process.returncode == 0, "\n".join(line for line in lines if line and not line.endswith("done.")))


def _read(process: "subprocess.Popen[bytes]", silence: float) -> bytes | None:
    assert process.stdout
    output, quiet = bytearray(), 0.0
    while quiet < silence:
        if select.select([process.stdout], [], [], 0.2)[0]:
            if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
                return bytes(output)
            output += chunk
            quiet = 0.0
        elif process.poll() is not None:  # a shared ssh connection can keep the pipe open
            return bytes(output)
        else:
            quiet += 0.2
    return None


def _end(process: "subprocess.Popen[bytes]", interactive: bool) -> None:
    with suppress(ProcessLookupError):
        process.terminate() if interactive else os.killpg(process.pid, signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        process.wait(5)
    process.kill()
