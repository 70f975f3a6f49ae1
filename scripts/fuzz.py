"""Coverage-guided fuzzing of the parsers. Needs atheris: .venv/bin/python scripts/fuzz.py entries -max_total_time=60"""

import sys
from contextlib import suppress
from datetime import UTC, datetime

import atheris

from gitmem.rules.branches import Branch

with atheris.instrument_imports(include=["gitmem", "unidiff"]):
    import unidiff  # noqa: F401 - gitmem imports it late, which would miss the instrumenting

    from gitmem.base.errors import GitmemError
    from gitmem.base.text import to_json
    from gitmem.markdown import entries, patch, wiki
    from gitmem.markdown.edit import Edit
    from gitmem.markdown.merge_files import merge_file
    from gitmem.rules.paths import Location
    from gitmem.search import passages

NOTE = Location("memory/claude/a.md", Branch("ns/claude"))
PAGE = Location("wiki/syntheses/a.md", Branch("main"))
# Bytes from 0x80 up stand for these, which random bytes would never spell.
PIECES = [
    "\n", "\r\n", "\ufeff", "é", "\u2028", "\x85", "---\n", "claims:\n", "  - text: a\n", "- id: b\n",
    "title: ", "&a ", "*a", "\\ No",
    "sourceIds: ", "updatedAt: ", "? ", "|\n  ", "```\n", "## 10:00\n", "> ", "@@ -1,2 +1,2 @@\n", "--- a\n+++ b\n",
    '<!-- gitmem:entry {"id":"a","time":"2027-01-02T00:00:00Z"', "} -->\n", ',"metadata":{"tags":', '"\\ud800"',
    *(marker + "\n" for marker in (*wiki.HUMAN, *wiki.RELATED)),
]  # fmt: skip


def texts(data: bytes) -> list[str]:
    whole = "".join(chr(byte) if byte < 0x80 else PIECES[byte % len(PIECES)] for byte in data)
    return [*whole.split("\0"), "", ""][:3]


def fuzz_entries(data: bytes) -> None:
    note, content, other = texts(data)
    entry = entries.Entry("new", datetime(2027, 1, 2, tzinfo=UTC), content)
    grown = note + entries.addition(note.encode(), "Day", entry).decode()
    assert list(entries.parse(grown))[-1].entry == entry
    to_json([each.entry.metadata for each in passages.of_note(NOTE, grown) if each.entry]).encode()
    assert entries.find(merge_file(NOTE, note, grown, other).ours or "", "new")


def fuzz_wiki(data: bytes) -> None:
    text, content, other = texts(data)
    for page in (text, f"---\n{text}\n---\n"):
        list(passages.of_file(PAGE, page, wiki.read(PAGE.path, page)))
        with suppress(GitmemError):
            claims = [{"text": f"claim {other}"}]
            new = wiki.update(PAGE.path, page, Edit("append", content, claims=claims, source="s", time="t"))
            assert wiki.read(PAGE.path, new).claims
            merge_file(PAGE, page, new, f"---\n{other}\n---\n")


def fuzz_patch(data: bytes) -> None:
    text, diff, _ = texts(data)
    patch.looks_like_diff(diff)
    with suppress(GitmemError):
        assert patch.apply_patch("a.md", text, diff) != text


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], *sys.argv[2:]], globals()[f"fuzz_{sys.argv[1]}"])
    atheris.Fuzz()
