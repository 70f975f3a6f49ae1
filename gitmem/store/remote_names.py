"""A remote's real host and path, whatever short name the user's git and SSH settings give it. No process is started."""

import glob
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

import pygit2

from gitmem.rules.identity import parts_of_url

_MOST_INCLUDES = 8
# Some hosts serve SSH under a name of its own.
_SERVICE = re.compile(r"^(?:ssh|altssh|www)\.(?=.+\.)")


def expanded(url: str, own: pygit2.Config) -> str:
    """A URL with the longest matching `url.BASE.insteadOf` applied."""
    files = (Path.home() / name for name in (".gitconfig", ".config/git/config"))
    configs = [own, *(pygit2.Config(str(file)) for file in files if file.is_file())]
    rules = [
        (each.value, each.name[len("url.") : -len(".insteadof")])
        for config in configs
        for each in config
        if each.name.startswith("url.") and each.name.endswith(".insteadof") and url.startswith(each.value or "\0")
    ]
    short, base = max(rules, key=lambda rule: len(rule[0] or ""), default=("", ""))
    return base + url.removeprefix(short or "")


def host_of(url: str) -> str:
    host = parts_of_url(url)[0].lower()
    if "://" not in url or "ssh" in url.partition("://")[0]:
        host = next(_host_names(Path.home() / ".ssh/config", host, 0), host).replace("%h", host).lower()
    return _SERVICE.sub("", host)


def _host_names(file: Path, alias: str, depth: int) -> Iterator[str]:
    """Each HostName that an SSH config gives an alias. ssh takes the first."""
    applies = True
    with suppress(OSError):
        for key, value in re.findall(r"(?m)^\s*(\w+)[ \t=]+([^#\n]*)", file.read_text("utf-8-sig", errors="replace")):
            key, words = key.lower(), value.replace('"', " ").split()
            if key in ("host", "match"):
                matching = [word for word in words if fnmatch(alias, word.lower().lstrip("!"))]
                applies = key == "host" and bool(matching) and not any(word.startswith("!") for word in matching)
            elif applies and key == "hostname":
                yield from words[:1]
            elif applies and key == "include" and depth < _MOST_INCLUDES:
                for pattern in words:
                    for name in sorted(glob.glob(str(Path.home() / ".ssh" / Path(pattern).expanduser()))):
                        yield from _host_names(Path(name), alias, depth + 1)
