"""Runs git-filter-repo on the repository in the current folder. What to remove comes on stdin, as JSON."""

import json
import os
import re
import sys
from typing import Any

import git_filter_repo as filter_repo

from gitmem.purge.marks import marks_of
from gitmem.purge.scrubber import Scrubber, with_former_id

_COMMIT_IN_DECISION = re.compile(rb'(?m)^( "(?:tip|base)": ")([0-9a-f]{40})')


def _as_new_root(message: str, old: str, marks: list[str]) -> str:
    """A new identity, which names all those that it replaces, and all that has been purged."""
    trailers = f"\nStore: {os.urandom(16).hex()}"
    for key, new in (("Replaces", [old]), ("Purged", marks)):
        trailers += f"\n{key}: " + " ".join([*re.findall(f"\n{key}: (.*)", message), *new])
        message = re.sub(f"\n{key}: .*", "", message)
    return re.sub("\nStore: .*", trailers, message)


def rewrite(scrubber: Scrubber) -> None:
    def on_blob(blob: Any, metadata: dict[str, Any]) -> None:
        data = blob.data
        if data.startswith(b'{\n "id": '):
            data = _COMMIT_IN_DECISION.sub(lambda found: found[1] + metadata["commit_rename_func"](found[2]), data)
        blob.data = scrubber.content(data)

    def on_commit(commit: Any, _: dict[str, Any]) -> None:
        old = commit.original_id.decode()
        message = scrubber.message(commit.message.decode(errors="surrogateescape"))
        message = message if commit.parents else _as_new_root(message, old, marks_of(scrubber))
        commit.message = with_former_id(message, old).encode(errors="surrogateescape")

    def on_name(name: bytes) -> bytes | None:
        path = scrubber.path(name.decode(errors="surrogateescape"))
        return None if path is None else path.encode(errors="surrogateescape")

    options = [
        "--force",
        "--quiet",
        "--partial",
        "--prune-empty=never",
        "--prune-degenerate=never",
        "--replace-refs=delete-no-add",
    ]
    filter_repo.RepoFilter(
        filter_repo.FilteringOptions.parse_args(options),
        blob_callback=on_blob,
        commit_callback=on_commit,
        filename_callback=on_name,
    ).run()


if __name__ == "__main__":
    rewrite(Scrubber(**json.load(sys.stdin)))
