"""Commit messages. Users' text is indented and never last, so it cannot pass for a trailer."""

import re
from dataclasses import dataclass, field

from gitmem.base.text import one_line, visible

_TRAILER = re.compile(r"([A-Z][A-Za-z-]*): (.*)")
_INDENT = "  "


@dataclass(frozen=True)
class Message:
    subject: str
    body: str = ""
    trailers: dict[str, str] = field(default_factory=dict)

    def render(self) -> str:
        body = "\n".join(_INDENT + line if line else "" for line in visible(self.body).strip("\n").split("\n"))
        trailers = "\n".join(f"{key}: {value}" for key, value in self.trailers.items())
        assert trailers.count("\n") == max(len(self.trailers) - 1, 0)
        return "\n\n".join(filter(None, [one_line(self.subject, 100), body, trailers])) + "\n"

    @staticmethod
    def parse(text: str) -> "Message":
        subject, _, rest = text.strip("\n").partition("\n")
        body, _, last = rest.rpartition("\n\n")
        matches = [_TRAILER.fullmatch(line) for line in last.strip("\n").split("\n")]
        trailers = {found[1]: found[2] for found in matches if found} if all(matches) else {}
        lines = (body if trailers else rest).strip("\n").split("\n")
        return Message(subject, "\n".join(line.removeprefix(_INDENT) for line in lines), trailers)
