"""Applying a unified diff whose numbers may be wrong: wholly, or not at all."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import TYPE_CHECKING

from gitmem.base.errors import Conflict, Invalid
from gitmem.base.text import one_line
from gitmem.markdown.blocks import outline
from gitmem.markdown.lines import Document, split_lines
from gitmem.rules import paths

if TYPE_CHECKING:
    from unidiff.patch import Hunk

_NUMBERS = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_GIT_HEADER = ("diff ", "index ", "new file mode", "old mode", "new mode", "Index:", "===")
_HINT = "Send a unified diff of this one file, with a few lines of context; or use replace mode."


def looks_like_diff(content: str) -> bool:
    lines = split_lines(content)
    starts = [number for number, pair in enumerate(pairwise(lines)) if _starts_diff(*pair)]
    return bool(starts) and not outline(lines).code_lines().issuperset(starts)


def _starts_diff(line: str, following: str) -> bool:
    if line.startswith("--- "):
        return following.startswith("+++ ")
    is_hunk_header = bool(_NUMBERS.match(line)) or line.strip() in ("@@", "@@ @@", "@@ ... @@")
    return is_hunk_header and following[:1] in " +-"


def apply_patch(path: str, text: str, diff: str) -> str:
    document = Document(text)
    lines = [line.rstrip() for line in document.lines]
    places: dict[str, list[int]] = {}
    for at, said in enumerate(lines):
        places.setdefault(said, []).append(at)
    changes: list[tuple[int, int, list[str]]] = []
    placed = sorted((_place(lines, places, hunk, n), n, hunk) for n, hunk in enumerate(_hunks(path, diff), 1))
    changed_up_to = 0
    for at, number, hunk in placed:
        if not all(line.is_context for line in hunk[: max(changed_up_to - at, 0)]):
            raise Invalid(f"Hunk {number} overlaps another.", _HINT)
        for line in hunk:
            end = at if line.is_added else at + 1
            if not line.is_context:
                changes.append((at, end, [line.value] if line.is_added else []))
                changed_up_to = end
            at = end
    result = document.spliced(*changes)
    if result == text:
        raise Invalid("The patch changes nothing.", _HINT)
    return result


def _place(lines: list[str], places: dict[str, list[int]], hunk: "Hunk", number: int) -> int:
    old = [line.value.rstrip() for line in hunk.source_lines()]
    if not old:
        if any(lines):
            raise Invalid(f"Hunk {number} has no context lines, so its place is unknown.", _HINT)
        return 0
    if (stated := hunk.source_start - 1) >= 0 and lines[stated : stated + len(old)] == old:
        return stated
    # By its rarest line, so that many hunks do not each search the whole file.
    rarest = min(range(len(old)), key=lambda at: len(places.get(old[at], ())))
    starts = (place - rarest for place in places.get(old[rarest], ()) if place >= rarest)
    found = list(islice((start for start in starts if lines[start : start + len(old)] == old), 2))
    if len(found) > 1:
        raise Conflict(f"Hunk {number} matches in more than one place.", "Give it more lines of context.")
    if not found:
        missing = old[rarest] not in places
        cause = f"the file has no line {one_line(old[rarest], 120)!r}" if missing else "its lines do not stand together"
        raise Conflict(
            f"Hunk {number} does not apply: {cause}.", "Read the file again with memory_get, and redo the diff."
        )
    return found[0]


def _hunks(path: str, diff: str) -> list["Hunk"]:
    from unidiff.patch import PatchSet

    lines = split_lines(diff.lstrip("\ufeff").strip("\r\n"))
    if len(lines) > 2 and lines[0].startswith("```") and lines[-1].rstrip() == "```":
        lines = lines[1:-1]
    kept = list(_hunk_lines(path, lines))
    headers = [at for at, line in enumerate(kept) if line.startswith("@@")]
    for start, end in pairwise([*headers, len(kept)]):
        kept[start] = _recounted(kept[start], kept[start + 1 : end])
    if not headers or any(start + 1 == end for start, end in pairwise([*headers, len(kept)])):
        raise Invalid("The patch has no hunks, or an empty one.", _HINT)
    return list(PatchSet(["--- a", "+++ b", *kept])[0])


def _recounted(header: str, body: list[str]) -> str:
    """A header with true counts, since unidiff drops the lines beyond them. If they were wrong, its place is 0."""
    old, new = (sum(not line.startswith(other) for line in body) for other in "+-")
    numbers = _NUMBERS.match(header)
    honest = numbers and (int(numbers[2] or 1), int(numbers[3] or 1)) == (old, new)
    return f"@@ -{max(int(numbers[1]), 1) if numbers and honest else 0},{old} +1,{new} @@"


def _hunk_lines(path: str, lines: list[str]) -> Iterator[str]:
    """Leave out the file's headers, once checked. Refuse any other line that unidiff would pass over in silence."""
    numbered, in_hunk = enumerate(lines), False
    for number, line in numbered:
        following = lines[number + 1 : number + 3]
        names_file = line.startswith("--- ") and following and following[0].startswith("+++ ")
        if names_file and (not in_hunk or following[-1].startswith("@@")):
            _check_names(path, line, next(numbered)[1])
        elif line.startswith("@@") or (in_hunk and line[:1] in " +-"):
            in_hunk = True
            yield line or " "
        elif not line.startswith("\\") and (in_hunk or (line.strip() and not line.startswith(_GIT_HEADER))):
            raise Invalid(f"Line {number + 1} of the patch is not part of a hunk: {one_line(line, 80)!r}.", _HINT)


def _check_names(path: str, source: str, target: str) -> None:
    if target[4:].startswith("/dev/null"):
        raise Invalid("The patch deletes the file.", "Use delete mode for that.")
    own = paths.fold(path)
    for header in (source, target):
        name = header[4:].partition("\t")[0].strip()
        if name.startswith('"'):  # git quotes names that are not ASCII, byte by byte
            name = re.sub(rb"\\([0-3][0-7]{2})", lambda m: bytes([int(m[1], 8)]), name.strip('"').encode()).decode(
                errors="replace"
            )
        name = re.sub(r"^(?:[ab]/|\./)", "", paths.fold(name)).removesuffix(".orig")
        name = own if name.startswith("/") and name.endswith(f"/{own}") and ".." not in name else name
        if name not in ("/dev/null", "a", "b", "old", "new") and not f"/{own}".endswith(f"/{name}"):
            raise Invalid(f"The patch names another file, {one_line(name, 120)}, and not {path}.", _HINT)
