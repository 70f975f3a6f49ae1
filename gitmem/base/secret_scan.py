"""Finding credentials in a text, refusing them and masking them."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

from gitmem.base.errors import SecretFound
from gitmem.base.purge_record import PurgedText
from gitmem.base.secret_formats import BINARY_KEY, FORMATS

_HINT = "History is permanent. Leave the value out, and say where it is kept instead."
_PURGED = "text that was purged"
PURGED_HINT = "Take it out. If it is in an old copy of a file, delete that copy."
# ASCII boundaries, so that a bracket or a Chinese character may touch a token. So may \n, %3D or a colour code.
_MID_WORD = (
    r"(?<=[A-Za-z0-9])(?<!\\[nrtbf])(?<!\\u[0-9a-f]{4})(?<!%[0-9A-Fa-f]{2})"
    r"(?<![\[;]\dm)(?<![\[;]\d\dm)(?<!\[[mK])[A-Za-z0-9]"
)
_SHORTEST_REPEAT = 8
_MOST_REPEATED = 1000
_END = r"(?![A-Za-z0-9])"
# Such as guest:guest@localhost: the password only repeats the user's name, on a host that is on no network.
_DEFAULT_LOGIN = r"://([^:]+):\1@(?:[\w-]+|127\.0\.0\.1|0\.0\.0\.0|\[)"


@dataclass(frozen=True)
class Finding:
    kind: str
    start: int
    end: int
    fingerprint: str


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?:{pattern}){_END}")


def findings(text: str) -> Iterator[Finding]:
    """Where two formats find one secret, the first in the table names it."""
    found: dict[int, Finding] = {}
    for finding in _matches(text):
        found.setdefault(finding.start, finding)
    return iter(found.values())


def _matches(text: str) -> Iterator[Finding]:
    lowered = text.lower()
    for kind, words, pattern, is_secret, mid_word in FORMATS:
        for word in words:
            if word in lowered:
                break
        else:
            continue
        position = 0
        # The start is checked here, since a pattern that begins with a literal is searched ten times faster.
        while found := _compiled(pattern).search(text, position):
            if not mid_word and re.compile(_MID_WORD).match(text, found.start()):
                position = found.start() + 1
                continue
            start, position = found.span(found.lastindex or 0)
            if is_secret(value := text[start:position]) and not re.fullmatch(_DEFAULT_LOGIN, found[0]):
                yield Finding(kind, start, position, _fingerprint(value))


def _fingerprint(value: str) -> str:
    """A key has one fingerprint, whether it is bare, quoted in an entry or escaped in JSON."""
    plain = re.sub(r"[\s>]|\\{1,4}[nr]", "", value)
    return hashlib.sha256(plain.encode(errors="replace")).hexdigest()[:12]


@dataclass(frozen=True)
class Scanner:
    """What one store refuses: the formats, and what was purged from it, less what its owner has allowed."""

    allowed: Collection[str] = ()
    purged: Sequence[PurgedText] = ()
    formats: bool = True

    def check(self, text: str, where: str, known: Callable[[], str] = str, offset: int = 0) -> None:
        """Refuse the first secret in `text` that is not in `known` already. `offset` lines precede the text."""
        new = [finding for finding in self._findings(text) if finding.fingerprint not in self.allowed]
        stored = {finding.fingerprint for finding in self._findings(known())} if new else set()
        new = [finding for finding in new if finding.fingerprint not in stored]
        if first := min(new, key=lambda finding: finding.start, default=None):
            line = text.count("\n", 0, first.start) + 1 + offset
            raise _refusal(first, f"Line {line} of {mask(where)}")

    def check_binary(self, data: bytes, where: str) -> None:
        if self.formats and re.match(BINARY_KEY, data):
            fingerprint = hashlib.sha256(data).hexdigest()[:12]
            if fingerprint not in self.allowed:
                raise _refusal(Finding("private key", 0, len(data), fingerprint), mask(where))

    def _findings(self, text: str) -> Iterator[Finding]:
        yield from findings(text) if self.formats else ()
        for purged in self.purged:
            if purged.find(text) is not None:
                start = purged.start_in(text)
                yield Finding(_PURGED, start, start, purged.fingerprint)


def _refusal(finding: Finding, where: str) -> SecretFound:
    advice = PURGED_HINT if finding.kind == _PURGED else _HINT
    return SecretFound(
        f"{where} looks like a secret ({finding.kind}), so it was not stored.",
        f"{advice} If it is no secret, the owner can run: gitmem allow {finding.fingerprint}",
    )


def mask(text: str) -> str:
    """Hide the secrets in a message or a log that might repeat what a caller sent."""
    pieces, position = [], 0
    found = sorted(findings(text), key=lambda each: each.start)
    for finding in found:
        if finding.start >= position:
            pieces += [text[position : finding.start], "[secret]"]
        position = max(position, finding.end)
    masked = "".join(pieces) + text[position:]
    # A password may come again where nothing says what it is. A short one may be a word, too.
    values = dict.fromkeys(text[each.start : each.end] for each in found if each.end - each.start >= _SHORTEST_REPEAT)
    for value in islice(values, _MOST_REPEATED):
        masked = masked.replace(value, "[secret]")
    return masked
