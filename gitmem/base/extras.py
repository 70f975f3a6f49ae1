"""What to say when an optional part is not installed."""

import shlex

from gitmem.base.errors import Unavailable


def missing_extra(extra: str) -> Unavailable:
    """The hint names the extra's own packages, since `gitmem[extra]` would fetch someone else's gitmem from PyPI."""
    from importlib.metadata import requires

    split = (each.partition(";") for each in requires("gitmem") or ())
    packages = shlex.join(package.strip() for package, _, condition in split if extra in condition)
    return Unavailable(
        f"The `{extra}` extra is not installed.",
        f"Run: pipx inject gitmem {packages} (or `pip install` those, if gitmem is in a venv of your own).",
    )
