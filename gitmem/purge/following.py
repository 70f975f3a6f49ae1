"""Carrying commits of a history from before a purge over to the purged one.

The machine that follows is not told what was purged. It learns that by comparing commits that it has with what
they became, and removes the same from its unsent work.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from gitmem import paths
from gitmem.markdown import entries
from gitmem.markdown.diff import hunks
from gitmem.markdown.lines import split_lines
from gitmem.markdown.merge_files import merge_file
from gitmem.memory import Memory, Session
from gitmem.paths import Location
from gitmem.purge import replacing
from gitmem.purge.scrubber import PURGED, Scrubber, former_id, with_former_id
from gitmem.review.decisions import Decision
from gitmem.store.annex import Annex
from gitmem.store.repository import Commit, Repository
from gitmem.store.store import Store
from gitmem.store.trees import EMPTY_TREE
from gitmem.writing import encoded


def adopt_purged_history(memory: Memory, annex: Annex, theirs: Mapping[str, str]) -> None:
    """Afterwards the store is as if it had been purged too, and an ordinary sync does the rest."""

    def work(session: Session) -> None:
        annex.let_in()
        ours = session.store.every_branch()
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
    scrubber = _what_was_purged(source, target, mapped)
    for commit in unsent:
        mapped[commit.id] = _carried(source, target, commit, mapped, scrubber)
    return {branch: mapped[tip] for branch, tip in old_tips.items()}, scrubber


def _listed(repository: Repository, tips: Mapping[str, str], *options: str) -> Iterator[list[str]]:
    listed = repository.git.run(
        "rev-list", "--no-commit-header", *options, "--stdin", stdin="\n".join(tips.values()).encode()
    )
    return (line.split() for line in listed.split("\n") if line)


def _what_was_purged(source: Repository, target: Store, mapped: dict[str, str]) -> Scrubber:
    texts: set[str] = set()
    entry_ids: set[str] = set()
    for old_id, new_id in mapped.items():
        old, new = source.commit(old_id), target.commit(new_id)
        texts.update(_replaced(old.message.body, new.message.body))
        parent = old.parents[0] if old.parents else None
        if old.tree == new.tree:
            continue
        version = target.version(new_id)
        for change in source.changes(parent, old_id):
            if (
                change.new
                and version.blob(change.path) not in (change.new, None)
                and not paths.is_attachment(change.path)
            ):
                before, after = source.read_text(change.new) or "", version.text(change.path) or ""
                # Most commits only add to a file in which the text is known already.
                if Scrubber(sorted(texts), sorted(entry_ids)).content(before.encode()) != after.encode():
                    texts.update(_replaced(before, after))
                    entry_ids |= {p.entry.id for p in entries.parse(before)} - {
                        p.entry.id for p in entries.parse(after)
                    }
    return Scrubber(sorted(texts), sorted(entry_ids))


def _replaced(before: str, after: str) -> Iterator[str]:
    old, new = (split_lines(before), split_lines(after)) if PURGED in after else ([], [])
    for hunk in hunks(old, new):
        kept = "\n".join(new[hunk.new_start : hunk.new_end]).split(PURGED)
        if len(kept) < 8 and (
            found := re.fullmatch("(.+?)".join(map(re.escape, kept)), "\n".join(old[hunk.start : hunk.end]), re.DOTALL)
        ):
            yield from (text.replace("\n> ", "\n") for text in found.groups() if text != PURGED and text.strip())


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
