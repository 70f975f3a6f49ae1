"""Runs git-filter-repo on the repository in the current folder. What to remove comes on stdin, as JSON."""

import json
import os
import re
import sys
from typing import Any

import git_filter_repo as filter_repo
from pydantic import TypeAdapter

from gitmem.purge.scrubber import Scrubber
from gitmem.store.message import Message

_COMMIT_IN_DECISION = re.compile(rb'(?m)^( "(?:tip|base)": ")([0-9a-f]{40})')
# A store that 0.1.0 purged has hashes of the text and of the old commits, by which a guess can be tested. They go too.
_FORMER_IDS = re.compile(r"\n+Was: [0-9a-f ]+\n\Z")


def _as_new_root(message: str, old: str, scrubber: Scrubber) -> str:
    """A new identity, which names those that it replaces, and the times of the entries that have been purged."""
    root = Message.parse(message)
    marks = [mark for mark in root.purged.split() if not mark.startswith("text:")]
    marks += [f"at:{entry.time}" for entry in scrubber.entries]
    return root._replace(
        store=os.urandom(16).hex(), replaces=f"{root.replaces} {old}".strip(), purged=" ".join(marks)
    ).render()


def rewrite(scrubber: Scrubber) -> None:
    def on_blob(blob: Any, metadata: dict[str, Any]) -> None:
        data = blob.data
        if data.startswith(b'{\n "id": '):
            data = _COMMIT_IN_DECISION.sub(lambda found: found[1] + metadata["commit_rename_func"](found[2]), data)
        blob.data = scrubber.content(data)

    def on_commit(commit: Any, _: dict[str, Any]) -> None:
        message = _FORMER_IDS.sub("\n", scrubber.message(commit.message.decode(errors="surrogateescape")))
        message = message if commit.parents else _as_new_root(message, commit.original_id.decode(), scrubber)
        commit.message = message.encode(errors="surrogateescape")

    def on_name(name: bytes) -> bytes | None:
        path = scrubber.path(name.decode(errors="surrogateescape"))
        return None if path is None else path.encode(errors="surrogateescape")

    keeping_every_commit = "--prune-empty=never", "--prune-degenerate=never", "--replace-refs=delete-no-add"
    options = filter_repo.FilteringOptions.parse_args(["--force", "--quiet", "--partial", *keeping_every_commit])
    filter_repo.RepoFilter(options, blob_callback=on_blob, commit_callback=on_commit, filename_callback=on_name).run()


if __name__ == "__main__":
    rewrite(TypeAdapter(Scrubber).validate_python(json.load(sys.stdin)))
