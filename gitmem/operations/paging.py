"""Keeping a result within its size, and saying how to get the rest."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from gitmem.base import limits
from gitmem.base.errors import Invalid
from gitmem.base.text import to_json

T = TypeVar("T")
# For the cursor and the other small fields that are filled in last.
_RESERVE = 200


def room_beside(rest: Any) -> int:
    return limits.RESULT_CHARS - _RESERVE - len(to_json(rest))


def take(
    items: Iterable[T], room: int, most: int | None = None, size: Callable[[T], Any] = lambda item: item
) -> tuple[list[T], bool]:
    """As many items as fit, and whether any are left."""
    taken: list[T] = []
    for item in items:
        room -= len(to_json(size(item))) + 1
        if room < 0 or len(taken) == most:
            return taken, True
        taken.append(item)
    return taken, False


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


def shown_diff(diff: str, rest: Any, warnings: list[str]) -> str:
    """As much of a diff as fits beside the rest of a result. If that is not all of it, `warnings` is told."""
    shown = shortened(diff, room_beside(rest) - _RESERVE)
    if shown != diff:
        warnings.append("The diff is too long to show whole. memory_get reads the file as it is now.")
    return shown
