"""What to say when an optional part is not installed."""

import platform
import shlex

from gitmem.base.errors import Unavailable


def missing_extra(extra: str) -> Unavailable:
    """The hint names the extra's own packages, since `gitmem[extra]` would fetch someone else's gitmem from PyPI."""
    from importlib.metadata import requires

    from packaging.markers import Marker

    split = (each.partition(";") for each in requires("gitmem") or ())
    conditions = {package.strip(): condition for package, _, condition in split if extra in condition}
    packages = shlex.join(conditions)
    advice = f"run: pipx inject gitmem {packages} (or `pip install` those, if gitmem is in a venv of your own)."
    if all(Marker(condition).evaluate({"extra": extra}) for condition in conditions.values()):
        return Unavailable(f"The `{extra}` extra is not installed.", f"To install it, {advice}")
    return Unavailable(
        f"The `{extra}` extra was left out, since not all its packages had a build for Python "
        f"{platform.python_version()} on {platform.system()} {platform.machine()} when this gitmem was released.",
        f"Install gitmem with Python 3.14 (pipx install --python) or, if they have one by now, {advice}",
    )
