"""Carrying commits of a history from before a purge over to the purged one."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from gitmem import incoming, paths
from gitmem.markdown.diff import hunks
from gitmem.markdown.lines import split_lines
from gitmem.markdown.merge_files import merge_file
from gitmem.memory import Memory
from gitmem.paths import Location
from gitmem.purge import replacing
from gitmem.purge.marks import recognised
from gitmem.purge.scrubber import Scrubber, former_id, with_former_id
from gitmem.review.decisions import Decision
from gitmem.session import Session
from gitmem.store.annex import Annex
from gitmem.store.repository import Commit, Repository
from gitmem.store.store import Store
from gitmem.store.trees import EMPTY_TREE
from gitmem.writing import encoded


def adopt_purged_history(memory: Memory, annex: Annex, theirs: Mapping[str, str]) -> None:
    """Afterwards the store is as if it had been purged too, and an ordinary sync does the rest."""

    def work(session: Session) -> None:
        annex.let_in()
        ours = session.store.refs.branches()
        carried, scrubber = carry_over(session.store, ours, session.store, theirs)
        replacing.move_to(session, ours, dict(theirs) | carried, scrubber)

    replacing.alone(memory, work)


def carry_over(
    source: Repository, old_tips: Mapping[str, str], target: Store, new_tips: Mapping[str, str]
) -> tuple[dict[str, str], Scrubber]:
    """Each old tip as a commit of the new history, and what was found to have been purged."""
    became = {}
    for line in _listed(target, new_tips, "--format=%H %(trailers:key=Was,valueonly,separator=%x20)"):
        became.update(dict.fromkeys(line[1:], line[0]))
    mapped: dict[str, str] = {}
    unsent = []
    for [commit_id] in _listed(source, old_tips, "--format=%H", "--topo-order", "--reverse"):
        commit = source.commit(commit_id)
        # If both sides were purged, they know their common commits by the same former ids.
        names = [former_id(commit_id), *commit.message.trailers.get("Was", "").split()]
        if known := next((became[name] for name in names if name in became), None):
            mapped[commit_id] = known
        else:
            unsent.append(commit)
    edges = {
        each: mapped[each] for each in (*old_tips.values(), *(p for c in unsent for p in c.parents)) if each in mapped
    }
    roots = incoming.roots_of(target, new_tips[paths.MAIN])
    marks = {mark for root in roots for mark in root.message.trailers.get("Purged", "").split()}
    scrubber = recognised(marks, _samples(source, target, unsent, edges))
    for commit in unsent:
        mapped[commit.id] = _carried(source, target, commit, mapped, scrubber)
    return {branch: mapped[tip] for branch, tip in old_tips.items()}, scrubber


def _listed(repository: Repository, tips: Mapping[str, str], *options: str) -> Iterator[list[str]]:
    listed = repository.git.run(
        "rev-list", "--no-commit-header", *options, "--stdin", stdin="\n".join(tips.values()).encode()
    )
    return (line.split() for line in listed.split("\n") if line)


def _samples(source: Repository, target: Store, unsent: list[Commit], edges: dict[str, str]) -> Iterator[bytes]:
    """Wherever the text could be: in what is unsent, and in what the purge changed of the files that this builds on."""
    for old, new in edges.items():
        purged = target.version(new)
        for path, blob in source.version(old).files().items():
            if blob != (now := purged.blob(path)):
                yield path.encode(errors="replace")
                yield from _new_lines(target.read_text(now), source.read_text(blob))
    for commit in unsent:
        yield commit.text.encode()
        for change in source.changes(commit.parents[0] if commit.parents else None, commit.id):
            yield change.path.encode(errors="replace")
            yield from _new_lines(source.read_text(change.old), source.read_text(change.new))


def _new_lines(before: str | None, after: str | None) -> Iterator[bytes]:
    old, new = (split_lines(text or "") if "\0" not in (text or "") else [] for text in (before, after))
    return ("\n".join(new[hunk.new_start : hunk.new_end]).encode() for hunk in hunks(old, new))


def _carried(source: Repository, target: Store, commit: Commit, mapped: dict[str, str], scrubber: Scrubber) -> str:
    parents = [mapped[parent] for parent in commit.parents]
    tree = target.commit(parents[0]).tree if parents else EMPTY_TREE
    files: dict[str, bytes | None] = {}
    for change in source.changes(commit.parents[0] if parents else None, commit.id):
        if (path := scrubber.path(change.path)) is None:
            continue
        before, after = (
            scrubber.content(source.read_blob(blob)) if blob else None for blob in (change.old, change.new)
        )
        blob = target.trees.blob(tree, path)
        current = target.read_blob(blob) if blob else None
        if path.endswith(".json") and not paths.is_attachment(path) and (decision := Decision.decode(after)):
            after = replace(
                decision, tip=mapped.get(decision.tip, decision.tip), base=mapped.get(decision.base, decision.base)
            ).encode()
        elif current != before and paths.is_markdown(path):
            texts = (None if data is None else data.decode(errors="replace") for data in (before, current, after))
            after = encoded(merge_file(Location(path, paths.claimed_branch(path)), *texts).theirs)
        files[path] = after
    message = re.sub(r"(?m)(?<=^Reverts: )[0-9a-f]{40}$", lambda found: mapped.get(found[0], found[0]), commit.text)
    return target.write_like(
        source, commit.id, target.write_tree(tree, files), parents, with_former_id(scrubber.message(message), commit.id)
    )
