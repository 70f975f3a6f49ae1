"""Previewing a purge, making it, and replacing the remote's history with it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from gitmem.base.errors import Invalid, NotFound
from gitmem.base.purge_record import Purged
from gitmem.base.text import check_storable
from gitmem.history.stored_secrets import stored_secrets
from gitmem.markdown import entries, wiki
from gitmem.memory.memory import WHOLE_STORE, Memory
from gitmem.memory.session import Needs, Session
from gitmem.operations.notes import links
from gitmem.operations.operation import task
from gitmem.operations.tidy.memory_tidy import restate_hashed_dismissals
from gitmem.purge import moving, survey
from gitmem.purge.following import carry_over
from gitmem.purge.rewriting import purged_branches
from gitmem.purge.scrubber import SHORTEST, Scrubber
from gitmem.review import decisions
from gitmem.rules.access import Caller
from gitmem.rules.branches import MAIN, Branch
from gitmem.search.selection import SAYINGS
from gitmem.store import upkeep, walks
from gitmem.store.annex import annex_of
from gitmem.store.message import TRAILERS
from gitmem.sync.merging import Merger
from gitmem.sync.remote import URL_SETTING, local_path, tips_to_send
from gitmem.sync.syncing import Sync, refusal, relation

# Removing one of these from everywhere would take the store apart.
_OWN_WORDS = f"""
<!-- gitmem:entry "id":"time":"updated": "key":"metadata": "record":"kind":"item":"about": -->
"newer":"older":"handoff":"note":"proposal":"keys": supersession closing retirement dismissal rename gitmemProject
"place":"name":"origin":"folder":"firstCommit":"sideBranch":
mode append replace promote content heading
accepted rejected withdrawn MEMORY.md memory/external/ private/attachments/ wiki/syntheses/ wiki/inbox/
{": ".join(TRAILERS.values())}: {" ".join([*decisions.FIELDS, *wiki.HUMAN])}
"""
_LARGEST_SEARCHED = 64 << 20


@task(owner_only="purge history")
def scrubber_for(memory: Memory, _: Caller, text: str | None, entry_id: str | None) -> Scrubber:
    if entry_id:
        if not entries.ID.fullmatch(entry_id):
            raise Invalid("That is not an entry's id.", "Take it from `gitmem search`.")

        def look(session: Session) -> Scrubber:
            on_disk = (data for name, data in moving.markdown_on_disk(session.workspace))
            return Scrubber(entries=survey.entries_with_ids([entry_id], chain(survey.blobs_of(session.store), on_disk)))

        return memory.call(WHOLE_STORE, look, Needs.FRESH_DISK)
    text = (text or "").strip()
    check_storable(text, "The text")
    if len(" ".join(text.split())) < SHORTEST or text in _OWN_WORDS:
        raise Invalid(
            f"The text is shorter than {SHORTEST} characters, or is part of gitmem's own format.",
            "Give it with some of the text around it, or purge the whole entry with --entry.",
        )
    return Scrubber([text])


@task(owner_only="purge history")
def scrubber_for_finding(memory: Memory, _: Caller, fingerprints: Sequence[str]) -> Scrubber:
    """For secrets that doctor has named."""
    stored = memory.call(WHOLE_STORE, lambda session: stored_secrets(session.store), Needs.FRESH_DISK)
    if not stored.keys() >= set(fingerprints):
        raise NotFound(
            "The store has no secret with that fingerprint. It may have been purged already.",
            "`gitmem doctor` names those that it has. To send an earlier purge, run `gitmem purge --push`.",
        )
    return Scrubber(sorted({text for each in fingerprints for text in stored[each].spellings}))


@task(owner_only="purge history")
def preview(memory: Memory, _: Caller, scrubber: Scrubber) -> dict[str, Any]:
    """The files at the tips and on disk that hold it, and how many versions and messages do."""

    def look(session: Session) -> dict[str, Any]:
        store, holding, messages = session.store, set(), 0
        for object_id, kind, data in walks.every_object(store):
            if kind == "commit":
                message = data.partition(b"\n\n")[2].decode(errors="replace")
                messages += scrubber.message(message) != message
            elif scrubber.content(data) != data:
                holding.add(object_id)
        at_tips = [
            f"{branch}:{scrubber.path(path) or path}"
            for branch, tip in store.content_tips().items()
            for path, blob in store.version(tip).files().items()
            if blob in holding or scrubber.path(path) != path
        ]
        on_disk = [scrubber.path(name) or name for name in moving.files_holding(session.workspace, scrubber)]
        return {"files": at_tips, "versions": len(holding), "messages": messages, "onDisk": on_disk}

    return memory.call(WHOLE_STORE, look, Needs.FRESH_DISK)


@task(owner_only="purge history")
def purge(memory: Memory, _: Caller, scrubber: Scrubber) -> dict[str, list[str]]:
    """Rewrite the store's history. Other calls wait meanwhile."""

    def work(session: Session) -> dict[str, list[str]]:
        restate_hashed_dismissals(session)
        for note in list(filter(None, (session.view().entry(each.id) for each in scrubber.entries))):
            if (kept := links.links_to_keep(note)) and session.view().said_by(SAYINGS, note.entry_id):
                session.add_records(kept, links.KEPT, note.location.branch)
        store, old = session.store, session.store.refs.branches()
        complete = survey.with_hashed_names(scrubber, store, old.values())
        with annex_of(store) as annex:
            new = purged_branches(annex, old, complete)
            annex.let_in()
        moving.move_to(session.parts, old, new, complete)
        session.after_outside_change()
        return _leftovers(session, scrubber)

    with Sync(memory).turn():
        return memory.call_alone(work)


def _leftovers(session: Session, scrubber: Scrubber) -> dict[str, list[str]]:
    """The other files under the root that hold it, which are not gitmem's to change."""
    holding, too_large = set(), set()
    tops = {os.path.realpath(top) for top in (session.places.root, session.workspace.disk.wiki) if top}
    for folder, folders, names in (step for top in tops for step in os.walk(top)):
        folders[:] = [name for name in folders if name not in (".git", ".gitmem", "node_modules")]
        for path in (Path(folder, name) for name in names):
            with suppress(OSError):
                if path.is_file() and path.stat().st_size > _LARGEST_SEARCHED:
                    too_large.add(str(path))
                elif path.is_file() and scrubber.content(data := path.read_bytes()) != data:
                    holding.add(str(path))
    return {"stillIn": sorted(holding), "notSearched": sorted(too_large)}


@task(owner_only="purge history")
def replace_remote(memory: Memory, _: Caller, *, interactive: bool) -> dict[str, object]:
    """The only forced push. What other machines pushed since the purge is carried over first."""
    sync = Sync(memory, interactive=interactive)
    with sync.turn():
        with sync.connection() as connection:
            theirs = connection.fetch()
            how = relation(connection.annex, sync.store.main, theirs.get(MAIN))
            if how in ("unrelated", "purged there", "purged on both"):
                raise refusal(connection, how)

            def take_their_work(session: Session) -> dict[Branch, str | None]:
                store = session.store
                known = survey.recognised(Purged.load(store.folder), connection.annex, session.config.allowed_secrets)
                carried = carry_over(connection.annex, theirs, store, store.all_tips(), known)[0]
                Merger(session.own_writer, session.queue).merge_all(carried)
                session.after_outside_change()
                ours = store.all_tips()
                # A branch that this machine does not send is replaced by the remote's own commits, purged.
                return {branch: carried[branch] if branch in ours else None for branch in theirs} | tips_to_send(
                    store, session.config
                )

            if how == "purged here":
                connection.push(memory.call(WHOLE_STORE, take_their_work), replacing=theirs)
            strays = connection.other_refs()
        synced = sync.run_in_turn()
        folder = local_path(sync.store.setting(URL_SETTING) or "")
        pruned = bool(folder and upkeep.prune_remote(folder))
    return {"remote": synced.remote, "replaced": how == "purged here", "pruned": pruned, "otherRefs": strays}
