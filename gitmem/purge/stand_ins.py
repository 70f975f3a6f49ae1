"""Reading off what a purge removed, by comparing a text from before it with the same text after."""

from collections.abc import Container, Iterable, Iterator

from gitmem.purge.scrubber import PURGED, STAND_IN, entries_in

# What was there, and the stand-in that took its place.
Replacements = list[tuple[bytes, bytes]]


def replaced_parts(old: bytes, new: bytes) -> Replacements | None:
    """What each stand-in in `new` took the place of, with that stand-in. None if they differ in any other way."""
    if old == new:
        return []
    stand_ins, kept = STAND_IN.findall(new), STAND_IN.split(new)
    if not stand_ins or (earliest := _gaps(old, kept)) is None:
        return None
    from_the_end = _gaps(old[::-1], [part[::-1] for part in reversed(kept)]) or []
    latest = [(len(old) - end, len(old) - start) for start, end in reversed(from_the_end)]
    pairs: Replacements = []
    first = 0
    for at in range(len(stand_ins)):
        if earliest[at][1] == latest[at][1]:  # it ends here, however the rest is read
            whole = old[earliest[first][0] : earliest[at][1]]
            pairs += _shared_out(whole, kept[first + 1 : at + 1], stand_ins[first : at + 1])
            first = at + 1
    return pairs


def _gaps(old: bytes, kept: list[bytes]) -> list[tuple[int, int]] | None:
    """Where `old` has something else between the kept parts, with each part taken as early as it can be."""
    end = len(old) - len(kept[-1])
    if not (old.startswith(kept[0]) and old.endswith(kept[-1])):
        return None
    gaps, position = [], len(kept[0])
    for part in kept[1:-1]:
        if (found := old.find(part, position + 1, end)) < 0:
            return None
        gaps.append((position, found))
        position = found + len(part)
    return [*gaps, (position, end)] if position < end else None


def _shared_out(whole: bytes, between: list[bytes], stand_ins: list[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Stand-ins that are close together leave it open where one text ends. Most likely all are the same text."""
    one = whole[: (len(whole) - sum(map(len, between))) // len(stand_ins)]
    is_repeated = b"".join(one + part for part in [*between, b""]) == whole
    yield (one, stand_ins[0]) if is_repeated else (whole, PURGED.encode())


def holds_purged_text(text: str, versions: Iterable[str], purged_times: Container[str]) -> bool:
    """Whether a file from before a clone still has what a purge took out of the store's `versions` of it.

    This machine was never told the text. But the store's lines show where it stood, and the root when its entries were.
    """
    if any(time in purged_times for _, time in entries_in(text.encode())):
        return True
    lines = {line.strip() for line in text.encode().split(b"\n")}
    known = {line.strip() for version in versions for line in version.encode().split(b"\n")}
    return any(replaced_parts(line, old) for old in known - lines if STAND_IN.search(old) for line in lines - known)
