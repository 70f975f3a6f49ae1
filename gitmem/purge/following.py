"""Carrying commits of a history from before a purge over to the purged one."""

import re
from dataclasses import replace

from gitmem.base.purge_record import Purged
from gitmem.currency.old_forms import hashed_dismissals
from gitmem.markdown.merge_files import merge_file
from gitmem.memory.memory import Memory
from gitmem.memory.session import Session
from gitmem.purge import moving, survey
from gitmem.purge.matching import Matcher
from gitmem.purge.rewriting import purged_branches
from gitmem.purge.scrubber import Scrubber, entries_in
from gitmem.review.decisions import Decision
from gitmem.rules import paths
from gitmem.rules.branches import MAIN, Branch
from gitmem.store import commit_checks, walks
from gitmem.store.annex import Annex
from gitmem.store.refs import Tips
from gitmem.store.repository import Commit, Repository
from gitmem.store.store import Store
from gitmem.store.trees import EMPTY_TREE
from gitmem.store.writing import encoded


def adopt_purged_history(memory: Memory, annex: Annex, theirs: Tips) -> bool:
    """Afterwards the store is as if it had been purged too, and an ordinary sync does the rest.

    Whatever was purged on this machine is first purged from their history too, so that it does not come back.
    Returns whether that changed their history, which must then be replaced on the remote.
    """

    def work(session: Session) -> bool:
        store, new = session.store, dict(theirs)
        own = survey.recognised(Purged.load(store.folder), annex, session.config.allowed_secrets)
        if own.texts or own.entries:
            own = survey.with_hashed_names(own, annex, new.values())
            new = purged_branches(annex, new, own)
        annex.let_in()
        ours = store.refs.branches()
        carried, scrubber = carry_over(store, ours, store, new, own)
        moving.move_to(session.parts, ours, new | carried, scrubber)
        session.after_outside_change()
        return new != theirs

    return memory.call_alone(work)


def carry_over(
    source: Repository, old_tips: Tips, target: Store, new_tips: Tips, known: Scrubber
) -> tuple[dict[Branch, str], Scrubber]:
    """Each old tip as a commit of the new history, and all that was found to have been purged."""
    roots = commit_checks.roots_of(target, new_tips[MAIN])
    marks = {mark for root in roots for mark in root.message.purged.split()}
    matcher = Matcher(source, target, new_tips.values(), marks, known)
    mapped: dict[str, str] = {}
    unsent = []
    for commit in map(source.commit, walks.ancestry(source, old_tips.values())):
        parents = [mapped[parent] for parent in commit.parents if parent in mapped]
        if len(parents) == len(commit.parents) and (became := matcher.match(commit, parents)):
            mapped[commit.id] = became
        else:
            unsent.append(commit)
    # It is for new notes, and their attachments, to use a purged entry's key again.
    scrubber, reused = matcher.scrubber, set[str]()
    for commit in unsent:
        texts = (source.read_text(change.new) or "" for change in source.own_changes(commit))
        hashes = survey.stand_ins_for(each for text in texts for each in hashed_dismissals(text))
        scrubber = replace(scrubber, renamed=hashes | scrubber.renamed) if hashes else scrubber
        reused |= _reused_ids(source, commit, scrubber)
        for_names = replace(scrubber, entries=[entry for entry in scrubber.entries if entry.id not in reused])
        mapped[commit.id] = _carried(source, target, commit, mapped, scrubber, for_names)
    return {branch: mapped[tip] for branch, tip in old_tips.items()}, scrubber


def _reused_ids(source: Repository, commit: Commit, scrubber: Scrubber) -> set[str]:
    purged = {(entry.id, entry.time) for entry in scrubber.entries}
    blobs = (change.new for change in source.own_changes(commit) if change.new and purged)
    others = {name for blob in blobs for name in entries_in(source.read_blob(blob))} - purged
    return {entry_id for entry_id, _ in others} & {entry_id for entry_id, _ in purged}


def _carried(
    source: Repository, target: Store, commit: Commit, mapped: dict[str, str], scrubber: Scrubber, for_names: Scrubber
) -> str:
    """`for_names` scrubs paths and messages, which know an entry by its id alone."""
    parents = [mapped[parent] for parent in commit.parents]
    tree = target.commit(parents[0]).tree if parents else EMPTY_TREE
    files: dict[str, bytes | None] = {}
    for change in source.changes(commit.parents[0] if parents else None, commit.id):
        if (path := for_names.path(change.path)) is None:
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
            after = encoded(merge_file(paths.Location(path, paths.claimed_branch(path)), *texts).theirs)
        files[path] = after
    message = re.sub(r"\b[0-9a-f]{40}\b", lambda found: mapped.get(found[0], found[0]), commit.text)
    if undone := commit.undoes:
        message = message.replace(undone[:7], mapped.get(undone, undone)[:7])
    return target.write_like(source, commit.id, target.write_tree(tree, files), parents, for_names.message(message))
