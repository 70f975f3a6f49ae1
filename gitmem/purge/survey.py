"""Reading a whole history for what a purge must remove from it."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace

from gitmem.base.purge_record import Purged
from gitmem.base.text import to_json
from gitmem.currency.old_forms import hashed_dismissals
from gitmem.markdown import entries, wiki
from gitmem.markdown.claims import has_hash_in_id
from gitmem.purge.scrubber import PurgedEntry, Scrubber, entries_in
from gitmem.rules import paths
from gitmem.store import walks
from gitmem.store.repository import Repository

_DERIVED_ENTRY_ID = re.compile("[0-9a-f]{16}")


def entries_with_ids(ids: Collection[str], contents: Iterable[bytes]) -> list[PurgedEntry]:
    """Every entry that has had one of these ids, with all the lines of all its versions."""
    lines: dict[tuple[str, str], dict[str, None]] = {}
    for data in contents:
        if any(entry_id.encode() in data for entry_id in ids):
            for name, own in entries_in(data).items():
                if name[0] in ids:
                    lines.setdefault(name, {}).update(dict.fromkeys(own))
    return [PurgedEntry(entry_id, time, list(own)) for (entry_id, time), own in lines.items()]


def blobs_of(repository: Repository) -> Iterator[bytes]:
    return (data for _, kind, data in walks.every_object(repository) if kind == "blob")


def recognised(purged: Purged, repository: Repository, allowed: Collection[str]) -> Scrubber:
    """A scrubber for whatever a history holds of all that was purged on this machine, and not allowed again since."""
    texts, ids = [], set()
    purged = replace(purged, texts=[mark for mark in purged.texts if mark.fingerprint not in allowed])
    unseen, unseen_entries = list(purged.texts), list(purged.entries)
    for _, _, data in walks.every_object(repository) if unseen or unseen_entries else ():
        content = data.decode(errors="replace")
        for mark in list(unseen):
            if text := mark.find(content):
                texts.append(text)
                unseen.remove(mark)
        for mark in list(unseen_entries):
            if header := mark.find(content):
                ids.add(header)
                unseen_entries.remove(mark)
    with_ids = entries_with_ids({header.split('"')[3] for header in ids}, blobs_of(repository)) if ids else []
    return Scrubber(texts, [entry for entry in with_ids if entry.header in ids], purged.renamed)


def with_hashed_names(scrubber: Scrubber, repository: Repository, tips: Iterable[str]) -> Scrubber:
    """The scrubber, with a replacement for each name that is a hash of something that holds the text."""
    plain, renamed = Scrubber(scrubber.texts), dict(scrubber.renamed)

    def holds_it(text: str) -> bool:
        return plain.content(text.encode()) != text.encode()

    for blob, path in walks.named_blobs(repository, tips):
        data = repository.read_blob(blob)
        text = data.decode(errors="replace")
        renamed = stand_ins_for(hashed_dismissals(text)) | renamed  # one cannot tell what each is a hash of
        if scrubber.content(data) == data:
            continue
        hashed = [placed.entry.id for placed in entries.parse(text) if _is_hashed_from(placed.entry, path, holds_it)]
        hashed += _hashed_in_page(wiki.read(path, text), path, holds_it) if path.startswith("wiki/") else []
        renamed = stand_ins_for(hashed) | renamed
        for name in re.findall("conflict-(?!0000)[0-9a-f]{8}", path):
            renamed.setdefault(name, f"conflict-0000{os.urandom(2).hex()}")
    return replace(scrubber, renamed=renamed)


def stand_ins_for(names: Iterable[str]) -> dict[str, str]:
    return {name: f"purged-{os.urandom(4).hex()}" for name in names}


def _hashed_in_page(page: wiki.Page, path: str, holds_it: Callable[[str], bool]) -> list[str]:
    """Its claims' ids, and the end of its own name, where those were made from the text."""
    claims = [claim for claim in page.claims if has_hash_in_id(claim) and holds_it(to_json(claim.get("text")))]
    in_name = re.search(r"-([0-9a-f]{6,8})\.md$", path) if holds_it(page.title) else None
    return [str(claim["id"]) for claim in claims] + ([in_name[1]] if in_name and in_name[1] not in page.title else [])


def _is_hashed_from(entry: entries.Entry, path: str, holds_it: Callable[[str], bool]) -> bool:
    if not _DERIVED_ENTRY_ID.fullmatch(entry.id):
        return False
    if entry.key:
        return holds_it(entry.key)
    branch = paths.claimed_branch(path)
    return holds_it(entry.content) and entry.id in (
        entries.imported_id(branch, t, entry.content) for t in (entry.time, None)
    )
