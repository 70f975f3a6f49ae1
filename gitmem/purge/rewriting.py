"""Rewriting the branches of an annex without a text or an entry."""

import json
import subprocess
import sys
from dataclasses import asdict

from gitmem.base.errors import Conflict, Unavailable
from gitmem.markdown import entries
from gitmem.purge.scrubber import Scrubber
from gitmem.rules import paths
from gitmem.rules.branches import Branch
from gitmem.store.annex import Annex
from gitmem.store.git import environment
from gitmem.store.refs import Tips


def purged_branches(annex: Annex, old: Tips, scrubber: Scrubber) -> dict[Branch, str]:
    """The new tips. Their objects are in the annex, and nothing in the store has changed."""
    annex.set_branches(old)
    done = subprocess.run(
        [sys.executable, "-P", "-m", "gitmem.purge.filter_repo_process"],
        input=json.dumps(asdict(scrubber)).encode(),
        capture_output=True,
        cwd=annex.git_dir,
        env=environment(users_config=False),
        check=False,
    )
    if done.returncode:
        said = scrubber.content(done.stderr[-600:]).decode(errors="replace")
        raise Unavailable(f"git-filter-repo failed: {said}", "Nothing was changed. Run `gitmem doctor`.")
    new = annex.branches()
    _check_nothing_else_went(annex, old, new, scrubber)
    return new


def _check_nothing_else_went(annex: Annex, old: Tips, new: Tips, scrubber: Scrubber) -> None:
    meant = {entry.id for entry in scrubber.entries} | scrubber.renamed.keys()
    for branch in (each for each in old if each.holds_files):
        changes = annex.changes(old[branch], new.get(branch))
        before = {each for change in changes for each in entries.ids_in(annex.read_text(change.old))}
        after = {each for change in changes for each in entries.ids_in(annex.read_text(change.new))}
        misplaced = any(
            change.new and not change.old and not paths.belongs_on(change.path, branch) for change in changes
        )
        if misplaced or before - after - meant:
            raise Conflict(
                f"The text is also part of an id, a time or a folder on {branch}, so removing it would lose notes.",
                "Nothing was changed. Give it with some of the text around it, or purge the entry with --entry.",
            )
