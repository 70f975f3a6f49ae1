"""All that the CLI prints goes through here, so no control character in anyone's text reaches the terminal."""

import json as json_module
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TextIO

import click

from gitmem.base.text import escape_json, printable
from gitmem.base.times import parsed_time
from gitmem.rules.tool_names import TOOL_NAME, command_for


class Styled(NamedTuple):
    text: str
    # A colour, `bold`, `dim` or `reverse`, or several.
    style: str


def uses_colour(stream: TextIO | Any) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb")


def say(*parts: str | Styled, error: bool = False, end: str = "\n") -> None:
    stream = sys.stderr if error else sys.stdout
    colour = uses_colour(stream)
    stream.write("".join(_painted(part, colour) for part in parts) + end)
    stream.flush()


def _painted(part: str | Styled, colour: bool) -> str:
    text, style = (part, "") if isinstance(part, str) else part
    if not (colour and style and text):
        return printable(text)
    flags: dict[str, Any] = {word: True for word in style.split() if word in ("bold", "dim", "reverse")}
    return click.style(printable(text), fg=next((word for word in style.split() if word not in flags), None), **flags)


def json(value: Any) -> None:
    indent = 2 if sys.stdout.isatty() else None
    separators = None if indent else (",", ":")
    print(escape_json(json_module.dumps(value, ensure_ascii=False, indent=indent, separators=separators)))


def problem(message: str, hint: str) -> None:
    say(Styled("error: ", "bold red"), message, error=True)
    say(Styled("hint: ", "yellow"), hint, error=True)


def with_commands(advice: str) -> str:
    """Advice is written for a model, and names tools. A person has commands."""
    return TOOL_NAME.sub(lambda tool: f"`gitmem {command_for(tool[0])}`", re.sub(r" \(gitmem [^)]*\)", "", advice))


def warnings(lines: Iterable[str]) -> None:
    for line in lines:
        say(Styled("warning: ", "yellow"), with_commands(line), error=True)


def note(text: str) -> None:
    """Print a remark for the person, on stderr, so that a pipe does not get it."""
    say(Styled(text, "dim"), error=True)


def indented(text: str, prefix: str = "    ") -> str:
    """Set apart, so that no line of it can pass for gitmem's own."""
    return "\n".join(prefix + line for line in text.split("\n"))


def table(headers: Sequence[str], rows: Iterable[Sequence[Any]], prose: int = 1) -> None:
    """Aligned at a terminal; for a pipe, tab-separated with no header. The last `prose` columns may wrap."""
    cells = ([" ".join(printable(str(cell)).split()) for cell in row] for row in rows)
    if not sys.stdout.isatty():
        sys.stdout.writelines("\t".join(row) + "\n" for row in cells)
        return
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    # Only prose gives way in a narrow window, so that ids stay whole.
    columns = (Column(header, overflow="fold", no_wrap=header not in headers[-prose:]) for header in headers)
    shown = Table(*columns, box=None, pad_edge=False, header_style="bold")
    for row in cells:
        shown.add_row(*map(Text, row))
    Console(color_system="auto" if uses_colour(sys.stdout) else None).print(shown)


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Any]:
    """Yields a function to call with the amount done, and perhaps a new total. Shown only at a terminal."""
    if total == 0 or not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, color_system="auto" if uses_colour(sys.stderr) else None)
    with Progress(console=console, transient=True) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done, of=total: bar.update(task, completed=done, total=of)


def when(stamp: str) -> str:
    """A day as it is; a time to the minute, with its offset if that is not this machine's."""
    moment = parsed_time(stamp) if len(stamp) > len("2027-01-02") else None
    is_elsewhere = moment and moment.utcoffset() != moment.astimezone().utcoffset()
    return stamp[:16].replace("T", " ") + (f" {moment:%z}" if is_elsewhere else "")


def ask(prompt: str) -> str:
    """A line from the person. Raises EOFError if there is no more input."""
    say(Styled(prompt, "bold blue"), " ", end="")
    if not (line := sys.stdin.readline()):
        raise EOFError
    return line.strip()
