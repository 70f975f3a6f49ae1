"""The files under config/ and hooks/, which ship inside the wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_TOP = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent


def shipped_text(name: str) -> str:
    return (_TOP / name).read_text(encoding="utf-8")
