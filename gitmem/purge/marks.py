"""What a purged root says of what was purged: enough to know the text on sight, and not the text.

So a machine that follows can remove it from its unsent work without being told it.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator

from gitmem.purge.scrubber import Scrubber


def marks_of(scrubber: Scrubber) -> list[str]:
    marks = [f"entry:{entry_id}" for entry_id in scrubber.entry_ids]
    for text in (_plain(each.encode()) for each in scrubber.texts):
        salt = os.urandom(8).hex()
        marks.append(f"text:{len(text)}:{salt}:{hashlib.sha256(salt.encode() + text).hexdigest()}")
    return marks


def recognised(marks: Iterable[str], samples: Iterable[bytes]) -> Scrubber:
    """For the purged entries, and those of the purged texts that are in the samples."""
    parts = [mark.split(":") for mark in marks]
    wanted = {(int(each[1]), each[2].encode(), bytes.fromhex(each[3])) for each in parts if each[0] == "text"}
    texts = []
    for sample in (form for each in samples for form in _forms(each)) if wanted else ():
        for length, salt, digest in list(wanted):
            pieces = (sample[at : at + length] for at in range(len(sample) - length + 1))
            if found := next((piece for piece in pieces if hashlib.sha256(salt + piece).digest() == digest), None):
                texts.append(found.decode())
                wanted.remove((length, salt, digest))
        if not wanted:
            break
    return Scrubber(texts, [each[1] for each in parts if each[0] == "entry"])


def _plain(data: bytes) -> bytes:
    return b" ".join(data.replace(b"\n>", b"\n").split())


def _forms(sample: bytes) -> Iterator[bytes]:
    yield _plain(sample)
    if b"\\" in sample:
        yield _plain(sample.replace(b'\\"', b'"').replace(b"\\n", b" ").replace(b"\\\\", b"\\"))
