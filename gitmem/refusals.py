"""A refusal as every interface shows it."""

from typing import Any

from gitmem import secret_scan
from gitmem.errors import GitmemError
from gitmem.text import printable


def failure(error: GitmemError) -> dict[str, Any]:
    """It may quote the caller, so secrets are masked."""
    message, hint = (printable(secret_scan.mask(text))[:2000] for text in (error.message, error.hint))
    return {"error": {"code": error.code, "message": message, "hint": hint}}
