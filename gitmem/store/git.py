"""The git command, for what libgit2 does slowly or not at all."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from gitmem.base.errors import Unavailable
from gitmem.rules.branches import Branch

# They say how to reach a remote. Any other GIT_ variable could point git at another repository.
_TRANSPORT_VARIABLES = ("GIT_SSH", "GIT_SSL", "GIT_ASKPASS", "GIT_PROXY", "GIT_HTTP", "GIT_CONFIG_", "GIT_EXEC_PATH")
_PLACE_VARIABLE = re.compile("GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR|NAMESPACE)")


class GitFailed(Unavailable):
    def __init__(self, command: str, stderr: str) -> None:
        super().__init__(f"git {command} failed: {stderr.strip()[-600:]}", "Run `gitmem doctor` to check the store.")
        self.stderr = stderr


def environment(*, users_config: bool) -> dict[str, str]:
    kept = _TRANSPORT_VARIABLES if users_config else ("GIT_EXEC_PATH",)
    variables = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(kept)}
    if not users_config:
        variables |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
    return variables | {"LC_ALL": "C", "GIT_FLUSH": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1"}


class Git:
    def __init__(self, git_dir: Path, quarantine: str | None = None) -> None:
        self.git_dir = git_dir
        self._variables = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quarantine}"'} if quarantine else {}

    def command(self, *arguments: str) -> list[str]:
        return ["git", f"--git-dir={self.git_dir}", *arguments]

    def diff_command(self, branch: Branch) -> str:
        """What a person can type to see what a branch would change on main."""
        return shlex.join(self.command("diff", f"main...{branch}"))

    def run(self, *arguments: str, stdin: bytes = b"", holding: int | None = None) -> str:
        """Run a local command, untouched by the user's git settings. It inherits the lock that it is `holding`."""
        try:
            done = subprocess.run(
                self.command(*arguments),
                input=stdin,
                capture_output=True,
                cwd=self.git_dir,
                env=environment(users_config=False) | self._variables,
                pass_fds=[holding] if holding else [],
                check=False,
            )
        except FileNotFoundError:
            raise Unavailable("The git command is not on the PATH.", "Install git.") from None
        if done.returncode:
            raise GitFailed(arguments[0], (done.stderr or done.stdout).decode(errors="replace"))
        return done.stdout.decode(errors="replace")

    def run_for_user(self, arguments: list[str]) -> int:
        """Run a person's own git command, with their pager, colours and aliases."""
        variables = {name: value for name, value in os.environ.items() if not _PLACE_VARIABLE.fullmatch(name)}
        return subprocess.run(self.command(*arguments), env=variables, check=False).returncode
