"""Applying a unified diff whose numbers may be wrong: wholly, or not at all."""

import re
from itertools import islice, pairwise
from typing import NamedTuple

from gitmem.base.errors import Conflict, Invalid
from gitmem.base.text import one_line
from gitmem.markdown.blocks import outline
from gitmem.markdown.lines import Document, split_lines
from gitmem.rules import paths

_NUMBERS = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_GIT_HEADER = ("diff ", "index ", "new file mode", "old mode", "new mode", "Index:", "===")
_HINT = "Send a unified diff of this one file, with a few lines of context; or use replace mode."


class _Hunk(NamedTuple):
    # Pairs of ' ', '-' or '+' and the line.
    lines: list[tuple[str, str]]
    # Where the header put it, if its counts were right and so it can be believed.
    stated: int | None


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
    for at, line in enumerate(lines):
        places.setdefault(line, []).append(at)
    changes: list[tuple[int, int, list[str]]] = []
    placed = sorted((_place(lines, places, hunk, n), n, hunk) for n, hunk in enumerate(_parse(path, diff), 1))
    position = 0
    for start, number, hunk in placed:
        if start < position and any(sign != " " for sign, _ in hunk.lines[: position - start]):
            raise Invalid(f"Hunk {number} overlaps another.", _HINT)
        at = start
        for sign, line in hunk.lines:
            if sign != " ":
                changes.append((at, at + (sign == "-"), [line] if sign == "+" else []))
                position = at + (sign == "-")
            at += sign != "+"
    result = document.spliced(*changes)
    if result == text:
        raise Invalid("The patch changes nothing.", _HINT)
    return result


def _place(lines: list[str], places: dict[str, list[int]], hunk: _Hunk, number: int) -> int:
    old = [line.rstrip() for sign, line in hunk.lines if sign != "+"]
    if not old:
        if any(lines):
            raise Invalid(f"Hunk {number} has no context lines, so its place is unknown.", _HINT)
        return 0
    if hunk.stated is not None and lines[hunk.stated : hunk.stated + len(old)] == old:
        return hunk.stated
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


def _parse(path: str, diff: str) -> list[_Hunk]:
    from unidiff.patch import PatchSet

    bodies = _bodies(path, diff)
    # unidiff trusts the counts, and silently drops the lines beyond them; so it gets true ones.
    recounted = ["--- a\n", "+++ b\n"]
    stated: list[int | None] = []
    for header, body in bodies:
        old, new = (sum(line[0] != other for line in body) for other in "+-")
        numbers = _NUMBERS.match(header)
        honest = numbers and (int(numbers[2] or 1), int(numbers[3] or 1)) == (old, new)
        stated.append(max(int(numbers[1]) - 1, 0) if numbers and honest else None)
        recounted += [f"@@ -1,{old} +1,{new} @@\n", *(f"{line}\n" for line in body)]
    return [
        _Hunk([(line.line_type, line.value.removesuffix("\n")) for line in hunk], at)
        for hunk, at in zip(PatchSet(recounted)[0], stated, strict=True)
    ]


def _bodies(path: str, diff: str) -> list[tuple[str, list[str]]]:
    lines = split_lines(diff.lstrip("\ufeff").strip("\r\n"))
    if len(lines) > 2 and lines[0].startswith("```") and lines[-1].rstrip() == "```":
        lines = lines[1:-1]
    bodies: list[tuple[str, list[str]]] = []
    numbered = iter(enumerate(lines))
    for number, line in numbered:
        following = lines[number + 1 : number + 3]
        names_file = line.startswith("--- ") and following and following[0].startswith("+++ ")
        if names_file and (not bodies or following[-1].startswith("@@")):
            _check_names(path, line, next(numbered)[1])
        elif line.startswith("@@"):
            bodies.append((line, []))
        elif line.startswith("\\") or (not bodies and (not line.strip() or line.startswith(_GIT_HEADER))):
            continue
        elif bodies and line[:1] in " +-":
            bodies[-1][1].append(line or " ")
        else:
            raise Invalid(f"Line {number + 1} of the patch is not part of a hunk: {one_line(line, 80)!r}.", _HINT)
    if not bodies or not all(body for _, body in bodies):
        raise Invalid("The patch has no hunks, or an empty one.", _HINT)
    return bodies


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
