"""Merging a file by what it is: a daily note by entry, a wiki page by claim, and the rest as text."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gitmem.base.errors import Invalid
from gitmem.markdown import entries, tags, wiki
from gitmem.markdown.claims import by_key, claims_of, told_apart
from gitmem.markdown.front_matter import FrontMatter
from gitmem.markdown.lines import Document, join_lines, line_end
from gitmem.markdown.merge import Clash, Merged, merge_text, trivial_merge
from gitmem.markdown.metadata import Metadata, names
from gitmem.rules.paths import Location

_MISSING: Any = object()


def merge_file(location: Location, base: str | None, ours: str | None, theirs: str | None) -> Merged:
    if merged := trivial_merge(base, ours, theirs):
        return merged
    if location.holds_entries:
        return _merge_note(base, ours, theirs)
    if location.path.startswith("wiki/") and ours is not None and theirs is not None:
        try:
            return _merge_page(base, ours, theirs)
        except Invalid:
            pass  # front matter that does not parse is still text
    return merge_text(base, ours, theirs)


def _blocks(text: str | None) -> dict[tuple[str, bool], str]:
    """A note as its entries, and the loose text that follows each, by (entry id, is loose)."""
    blocks: dict[tuple[str, bool], str] = {}
    text, last, position = text or "", "", 0
    for placed in entries.parse(text):
        if (placed.entry.id, False) not in blocks:  # a pasted copy counts as loose text
            blocks[last, True] = text[position : placed.start]
            blocks[placed.entry.id, False] = text[placed.start : placed.end]
            last, position = placed.entry.id, placed.end
    blocks[last, True] = text[position:]
    return {key: block for key, block in blocks.items() if block}


def _merge_note(base: str | None, ours: str | None, theirs: str | None) -> Merged:
    versions = _blocks(base), _blocks(ours), _blocks(theirs)
    eol = line_end(ours or theirs or "")
    results: tuple[list[str], list[str]] = [], []
    clashes: list[Clash] = []
    for entry_id in dict.fromkeys(["", *(key[0] for key in [*versions[1], *versions[2]])]):
        for loose in (False, True):
            old, mine, other = (version.get((entry_id, loose)) for version in versions)
            if loose and old is not None:
                mine, other = mine or "", other or ""
            merged = merge_text(old, mine, other) if loose else _merge_entry(old, mine, other, eol)
            clashes += merged.clashes
            results[0].append(merged.ours or "")
            results[1].append(merged.theirs or "")
    kept = [[block for block in result if block] for result in results]
    title = versions[1].get(("", True)) or versions[2].get(("", True))
    for blocks in kept:
        if blocks and title and None in (ours, theirs) and not results[0][0]:
            blocks.insert(0, Document(title).raw[0] if title.startswith("# ") else "")
    first, second = (join_lines(filter(None, blocks), eol) or None for blocks in kept)
    return Merged(first, second, clashes)


def _merge_entry(base: str | None, ours: str | None, theirs: str | None, eol: str) -> Merged:
    if merged := trivial_merge(base, ours, theirs):
        return merged
    old, mine, other = (next(entries.parse(block)).entry if block else None for block in (base, ours, theirs))
    if other in (old, mine) or (not old and mine and other and mine.content == other.content):
        return Merged(ours, ours)
    if mine == old:
        return Merged(theirs, theirs)
    if old and not (mine and other) and _is_only_filed_anew(old, mine or other):
        return Merged(None, None)
    if not (old and mine and other):
        return Merged(ours, theirs, [Clash(1, *([each.content] if each else [] for each in (mine, other)))])
    content = merge_text(*(each.content + "\n" for each in (old, mine, other)))
    lists = _merged_lists(old.metadata, mine.metadata, other.metadata)
    *metadata, clashes = _merge_fields(old.metadata, mine.metadata.changed(lists), other.metadata.changed(lists))
    # A move changes the name and the place together, so where they clash the name has told of it.
    places = _merge_fields({"place": old.place}, {"place": mine.place}, {"place": other.place})[:2]
    mine = replace(mine, unknown=_merge_fields(old.unknown, mine.unknown, other.unknown)[0])
    first, second = (
        entries.render(replace(mine, content=(text or "").removesuffix("\n"), metadata=Metadata(fields), **place), eol)
        for text, fields, place in zip((content.ours, content.theirs), metadata, places, strict=True)
    )
    return Merged(first, second, content.clashes + clashes)


def _is_only_filed_anew(old: entries.Entry, new: entries.Entry | None) -> bool:
    """Renaming a tag or moving a note says nothing new, so it does not stand in the way of a deletion."""

    def said(entry: entries.Entry) -> object:
        return tags.without_tags(entry.content), entry.metadata.changed({"tags": None, "project": None})

    return new is not None and said(old) == said(new)


def _merged_lists(base: Metadata, ours: Metadata, theirs: Metadata) -> dict[str, list[str] | None]:
    """Each list that both sides have changed, with what either added and without what either removed."""
    merged = {}
    for key in ("supersedes", "tags", "links"):
        old, mine, other = (getattr(each, key) for each in (base, ours, theirs))
        if old != mine != other != old:
            kept = [each for each in dict.fromkeys(mine + other) if each not in old or (each in mine and each in other)]
            merged[key] = kept or None
    return merged


def _merge_fields(
    base: dict[str, Any], ours: dict[str, Any], theirs: dict[str, Any], same: Callable[[Any], Any] = lambda value: value
) -> tuple[dict[str, Any], dict[str, Any], list[Clash]]:
    """Key by key. Values count as equal when `same` makes them so."""
    results: tuple[dict[str, Any], dict[str, Any]] = {}, {}
    clashes = []
    for key in ours | theirs:
        old, mine, other = (fields.get(key, _MISSING) for fields in (base, ours, theirs))
        if same(other) in (same(old), same(mine)):
            other = mine
        elif same(mine) == same(old):
            mine = other
        else:
            clashes.append(Clash(1, *([] if value is _MISSING else [f"{key}: {value}"] for value in (mine, other))))
        for result, value in zip(results, (mine, other), strict=True):
            if value is not _MISSING:
                result[key] = value
    return *results, clashes


def _merge_page(base: str | None, ours: str, theirs: str) -> Merged:
    """Settle what tools keep up to date on both sides first, so that only real differences are left to clash."""
    texts = [base or "", ours, theirs]
    old, mine, other = (FrontMatter(text).fields for text in texts)
    both_changed = {key for key in mine | other if old.get(key) != mine.get(key) != other.get(key) != old.get(key)}
    agreed: dict[str, Any] = {}
    if "updatedAt" in both_changed:
        agreed["updatedAt"] = max(str(fields.get("updatedAt", "")) for fields in (mine, other))
    if "sourceIds" in both_changed:
        agreed["sourceIds"] = list(dict.fromkeys([*names(mine.get("sourceIds")), *names(other.get("sourceIds"))]))
    if base is None and "title" in both_changed & mine.keys():
        if wiki.are_namesakes(str(mine["title"]), str(other.get("title"))):
            return Merged(ours, theirs, [Clash(1, *([f"title: {fields['title']}"] for fields in (mine, other)))])
        agreed["title"] = mine["title"]
    theirs_agreed, clashes = dict(agreed), list[Clash]()
    if "claims" in both_changed:
        was, kept, arriving = (by_key(claims_of(fields)) for fields in (old, mine, other))
        first, second, clashes = _merge_fields(was, kept, by_key(told_apart(arriving, kept, was)), _undated)
        agreed["claims"], theirs_agreed["claims"] = list(first.values()), list(second.values())
    for key in agreed:
        # Ours alone keeps the key, and so its place and its comments.
        texts[0], texts[2] = (FrontMatter(text).without(key) for text in (texts[0], texts[2]))
    merged = merge_text(None if base is None else texts[0], texts[1], texts[2])
    if merged.clashes:
        texts = [wiki.with_related_block_of(text, texts[1]) for text in texts]
        merged = merge_text(None if base is None else texts[0], texts[1], texts[2])
    try:
        results = _with_values(merged.ours, agreed), _with_values(merged.theirs, theirs_agreed)
    except Invalid as error:
        return Merged(ours, theirs, merged.clashes or [Clash(1, ["front matter that parses"], [error.message])])
    return Merged(*results, merged.clashes + clashes)


def _with_values(text: str | None, values: dict[str, Any]) -> str:
    page = FrontMatter(text := text or "")
    for key, value in values.items():
        page = FrontMatter(text := page.with_value(key, value))
    return text


def _undated(claim: Any) -> Any:
    return claim if claim is _MISSING else {key: value for key, value in claim.items() if key != "updatedAt"}
