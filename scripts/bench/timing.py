"""Collecting times, and printing them as tables."""

import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any


class Times:
    def __init__(self) -> None:
        self._seen: dict[tuple[str, str], list[float]] = defaultdict(list)

    def of(self, row: str, column: str, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        began = time.perf_counter()
        result = work(*args, **kwargs)
        self._seen[row, column].append((time.perf_counter() - began) * 1000)
        return result

    def median(self, row: str, column: str) -> float:
        return statistics.median(self._seen[row, column])

    def note(self, row: str, column: str, value: float) -> None:
        self._seen[row, column].append(value)

    def show(self, title: str) -> None:
        rows, columns = (list(dict.fromkeys(key[side] for key in self._seen)) for side in (0, 1))
        cells = [
            [row, *(_rounded(self.median(row, c)) if (row, c) in self._seen else "" for c in columns)] for row in rows
        ]
        table([title, *columns], cells)


def _rounded(value: float) -> str:
    return f"{value:.1f}" if value < 20 else f"{value:,.0f}"


def table(header: list[str], rows: Iterable[list[str]]) -> None:
    print("\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]), end="\n\n", flush=True)


def peak_megabytes(process: "subprocess.Popen[Any]") -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
