"""Wrote tests/fixtures/projects-by-0.2.0.tar.gz: python scripts/make_projects_fixture.py PATH_OF_GITMEM_0_2_0

It holds two archives, `desk.tar` and a later `laptop.tar`, and what 0.2.0 answered from each.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

# Each checkout's folder and origin.
CHECKOUTS = {
    "api": "git@example.com:acme/api",
    "shop": "git@example.com:acme/shop",
    "tool": "git@example.com:me/tool",
    "old-blog": "git@example.com:me/old-blog",
    "sketch": "",
}


class Release:
    def __init__(self, program: str, top: Path) -> None:
        self.program, self.top = program, top
        self.environment = {"HOME": str(top), "PATH": os.environ["PATH"]}

    def git(self, place: str, *arguments: str) -> None:
        subprocess.run(["git", *arguments], cwd=self.top / place, env=self.environment, check=True)

    def run(self, client: str, place: str, *arguments: str) -> Any:
        command = [self.program, "--as", client, *arguments, "--json"]
        return json.loads(subprocess.check_output(command, cwd=self.top / place, env=self.environment))

    def add(self, client: str, place: str, text: str, *flags: str) -> str:
        return str(self.run(client, place, "add", text, *flags)["id"])

    def answers(self) -> list[dict[str, Any]]:
        """For each reader and checkout: the project's name, its page, and which of its notes are in which state."""
        found = []
        for client in ("claude", "codex"):
            for place in CHECKOUTS:
                project = self.run(client, place, "status")["project"]
                search = ("search", "-n", "100", "--project", project)
                listed = {
                    name: sorted(hit["id"] for hit in self.run(client, place, *search, *flags)["results"])
                    for name, flags in (("current", []), ("handoff", ["--state", "handoff"]))
                }
                found.append({"client": client, "place": place, "project": project, **listed})
        return found


def at_the_desk(old: Release) -> None:
    for name, origin in CHECKOUTS.items():
        (old.top / name).mkdir()
        old.git(name, "init", "-q", "-b", "main")
        if name == "tool":
            old.add("claude", name, "From before the origin.")
            old.run("openclaw", name, "update", "project", "- The page of tool.")
        if origin:
            old.git(name, "remote", "add", "origin", origin)
        old.add("codex", name, f"A note of {name}.")
    old.add("claude", ".", "A global note.")
    old.run("openclaw", "api", "update", "project", "- The page of api.")
    first = old.add("claude", "api", "The port is 1111.")
    middle = old.add("claude", "api", "The port is 2222.", "--supersedes", first)
    old.add("claude", "api", "The port is 3333.", "--supersedes", middle)
    old.run("claude", "api", "update", middle, "--mode", "delete")
    old.add("openclaw", "shop", "Use pnpm.", "--supersedes", old.add("codex", "shop", "Use npm."))
    old.add("codex", "shop", "Tabs.", "--supersedes", old.add("claude", "shop", "Spaces."))
    old.add("claude", "api", "A private note.", "--private")
    for client in ("claude", "codex"):
        old.add(client, "api", f"A handoff by {client}.", "--handoff")
    old.git("api", "checkout", "-q", "-b", "exp")
    old.add("claude", "api", "A handoff on a branch.", "--handoff")
    old.git("api", "checkout", "-q", "-b", "main")
    closed = old.add("claude", "shop", "A handoff that the web page closes.", "--handoff")
    old.add("owner", "shop", "This handoff is closed.", "--supersedes", closed)
    old.add("claude", "old-blog", "A handoff from before the rename.", "--handoff")
    old.run("owner", ".", "projects", "rename", "me/old-blog", "me/blog")


def on_the_laptop(old: Release) -> None:
    old.add("claude", "api", "A later handoff.", "--handoff")
    old.add("codex", "old-blog", "A handoff from after the rename.", "--handoff")
    old.add("claude", "sketch", "A later note.")
    old.run("owner", ".", "projects", "rename", "acme/shop", "acme/store")


def main() -> None:
    target = Path(__file__).parent.parent / "tests/fixtures/projects-by-0.2.0.tar.gz"
    with tempfile.TemporaryDirectory() as folder, tarfile.open(target, "x:gz") as archive:
        old, answers = Release(sys.argv[1], Path(folder)), {}

        def keep(name: str, data: bytes) -> None:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))

        for name, work in (("desk", at_the_desk), ("laptop", on_the_laptop)):
            work(old)
            answers[name] = old.answers()
            old.run("owner", ".", "backup", f"{name}.tar")
            keep(f"{name}.tar", Path(folder, f"{name}.tar").read_bytes())
        keep("answers.json", json.dumps({"checkouts": CHECKOUTS, **answers}).encode())


if __name__ == "__main__":
    main()
