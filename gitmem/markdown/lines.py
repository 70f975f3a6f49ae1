"""A file as lines, remembering the BOM and line ends so that untouched bytes stay as they are."""

from collections.abc import Iterable, Sequence

BOM = "\ufeff"


def split_keeping_ends(text: str) -> list[str]:
    """Only LF ends a line, as in git; str.splitlines knows ten more."""
    *whole, last = text.split("\n")
    lines = [line + "\n" for line in whole]
    return [*lines, last] if last else lines


def split_lines(text: str) -> list[str]:
    lines = text.replace("\r\n", "\n").split("\n")
    return lines if lines[-1] else lines[:-1]


def line_end(text: str) -> str:
    first = text.find("\n")
    return "\r\n" if first > 0 and text[first - 1] == "\r" else "\n"


def join_lines(lines: Iterable[str], eol: str) -> str:
    """Join lines that carry their ends, ending any but the last that has none."""
    *whole, last = [*lines] or [""]
    return "".join(line if line.endswith("\n") else line + eol for line in whole) + last


class Document:
    def __init__(self, text: str) -> None:
        self.bom = BOM if text.startswith(BOM) else ""
        body = text[len(self.bom) :]
        self.eol = line_end(body)
        self.raw = split_keeping_ends(body)
        self.lines = split_lines(body)

    def spliced(self, *changes: tuple[int, int, Sequence[str]]) -> str:
        """The text with each range of lines replaced. Ranges come in order and do not overlap."""
        result: list[str] = []
        position = 0
        for start, end, lines in changes:
            result += self.raw[position:start]
            result += [line + self.eol for line in lines]
            position = end
        return self.bom + join_lines(result + self.raw[position:], self.eol)
