"""Keeping a result within its size, and saying how to get the rest. A size is a count of characters of JSON."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar

from gitmem.base import limits
from gitmem.base.errors import Invalid
from gitmem.base.text import to_json

T = TypeVar("T")
S = TypeVar("S")
# For the cursor and the other small fields that are filled in last.
_RESERVE = 200
# What even a page's first part leaves for the others.
_LEAST_SHARE = 150


def room_beside(rest: Any) -> int:
    return limits.RESULT_CHARS - _RESERVE - len(to_json(rest))


def share_of(room: int, other: str | Sequence[Any]) -> int:
    """The room for one part of a result: all that the other part does not need, and at least half."""
    return max(room // 2, room - len(to_json(other[:room])))


def even_share(needs: Sequence[int], room: int) -> int:
    """The most that each of several parts may have, when those that need less leave the rest to the others."""
    for done, need in enumerate(sorted(needs)):
        if need > (share := room // (len(needs) - done)):
            return share
        room -= need
    return max(needs, default=0)


def take(items: Iterable[T], room: int) -> list[T]:
    """As many items as fit."""
    taken: list[T] = []
    for item in items:
        if (room := room - len(to_json(item)) - 1) < 0:
            break
        taken.append(item)
    return taken


def page(
    found: Iterable[S], show: Callable[[S], T], place: Callable[[S], object], room: int = 0, most: int = -1
) -> tuple[list[T], str | None]:
    """Show as many items as fit. If more are left, the cursor is the `place` of the last one shown."""
    shown: list[T] = []
    cursor, room = "", room or room_beside("")
    for each in found:
        if len(shown) == most:
            return shown, cursor
        item, its_place = show(each), str(place(each))
        room -= len(to_json(item)) + 1
        if room < len(its_place):
            return shown, cursor
        shown.append(item)
        cursor = its_place
    return shown, None


def page_by_count(
    found: Iterable[S], show: Callable[[S], T], cursor: str | None, room: int = 0, most: int = -1
) -> tuple[list[T], str | None]:
    """The same, for a list whose cursor is the count of all that has been shown."""
    return page(numbered(found, cursor), lambda pair: show(pair[1]), itemgetter(0), room, most)


def numbered(found: Iterable[S], cursor: str | None) -> Iterator[tuple[int, S]]:
    """What is left after a cursor that is a count, each with the cursor that would follow it."""
    return islice(enumerate(found, 1), numbers(cursor)[0], None)


def fill(result: Any, parts: Mapping[str, Any], cursor: str | None, first: int = 0) -> str | None:
    """Put the next piece of several long texts or lists into a result, and return the cursor.

    They share the room, in their order. `first` is how much of it the first part may have in any case.
    """
    done = dict(zip(parts, numbers(cursor, len(parts)), strict=True))
    left = {name: whole[done[name] :] for name, whole in parts.items()}
    result.update({name: rest[:0] for name, rest in left.items()})
    for at, (name, rest) in enumerate(left.items()):
        room = room_beside(result)
        share = share_of(room, [later[:room] for later in list(left.values())[at + 1 :] if later])
        share = max(share, min(first, room - _LEAST_SHARE)) if at == 0 else share
        result[name] = fitting(rest, share) if isinstance(rest, str) else take(rest, share)
        done[name] += len(result[name])
    more = any(len(result[name]) < len(rest) for name, rest in left.items())
    return ":".join(map(str, done.values())) if more else None


def fitting(text: str, room: int) -> str:
    """The longest start of the text whose JSON fits."""
    text = text[: max(room, 0)]
    while text and (excess := len(to_json(text)) - 2 - room) > 0:
        text = text[: -max(1, excess // 6)]
    return text


def shortened(text: str, room: int) -> str:
    kept = fitting(text, room)
    return text if kept == text else kept[:-1] + "…"


def numbers(cursor: str | None, count: int = 1) -> list[int]:
    parts = cursor.split(":") if cursor else ["0"] * count
    if len(parts) != count or not all(part.isascii() and part.isdigit() and len(part) < 19 for part in parts):
        raise bad_cursor()
    return list(map(int, parts))


def bad_cursor() -> Invalid:
    return Invalid("`cursor` is not one that this tool returned.", "Pass `nextCursor` as it came, or leave it out.")


def add_warnings(result: Any, warnings: list[str], diff: str | None = None) -> None:
    """Add any warnings to a write's result, and as much of its diff as fits beside them."""
    if diff is not None:
        result["diff"] = shortened(diff, room_beside([result, warnings]) - _RESERVE)
        if result["diff"] != diff:
            warnings = [*warnings, "The diff is too long to show whole. memory_get reads the file as it is now."]
    if warnings:
        result["warnings"] = warnings
