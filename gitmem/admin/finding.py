"""What one of doctor's checks has found."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Finding:
    problem: str
    advice: str
    fix: Callable[[], object] | None = None
    # Worth knowing, but nothing is broken.
    advisory: bool = False
    fixed: bool = False
    # It only says how something stands.
    is_well: bool = False
