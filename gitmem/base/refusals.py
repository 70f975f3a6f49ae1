"""A refusal as every interface shows it."""

import logging
import traceback
from typing import Any

from gitmem.base import secret_scan
from gitmem.base.errors import GitmemError, Unavailable
from gitmem.base.text import printable


def failure(error: GitmemError) -> dict[str, Any]:
    """It may quote the caller, so secrets are masked."""
    message, hint = (printable(secret_scan.mask(text))[:2000] for text in (error.message, error.hint))
    return {"error": {"code": error.code, "message": message, "hint": hint}}


def unexpected(error: Exception, what: str) -> Unavailable:
    """Logs where a fault of gitmem's own happened, but not its message, which could hold the caller's text."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("gitmem").error("%s failed with %s\n%s", what, type(error).__name__, frames)
    return Unavailable(
        f"gitmem met a fault of its own ({type(error).__name__}).",
        "Try again. If it lasts, run `gitmem doctor` and report the server's log.",
    )
