"""What a project is known by, as each note, page and proposal states it. Its name is only a label."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode

from gitmem.base.errors import Invalid
from gitmem.base.text import visible
from gitmem.rules import paths

# As a project: none, so true everywhere.
GLOBAL = "global"
_NAME_BYTES, _FIELD_CHARS = 200, 1000
# Parts that some hosts have in only one of a repository's URLs: Bitbucket's scm/, and Azure's v3/ and _git/.
_NOT_THE_NAME = re.compile(r"^/*(?:scm|v3|~)/(?=.)|(?<=/)_git/")
_FIELDS = ("name", "origin", "folder", "firstCommit")


class Identity(NamedTuple):
    """With neither an origin nor a folder, it is a name that a person has set. With no name, it is no project."""

    name: str = ""
    # The host and path of a repository's `origin`.
    origin: str = ""
    # A machine's mark and a path. Beside an origin, it is the project that this one has carried on from.
    folder: str = ""
    # This tells of a fork or a move, and never joins two projects.
    first_commit: str = ""
    # Stored before 0.3.0, when there were only names.
    is_old: bool = False
    # Of a checkout, and never stored: `git clone` made it, so whatever was in its folder before was something else.
    is_clone: bool = False

    @property
    def keys(self) -> list[str]:
        """Two that have a key in common are one project."""
        known_by = [f"{kind}:{value}" for kind, value in (("origin", self.origin), ("folder", self.folder)) if value]
        return known_by or ([name_key(self.name)] if self.name else [])

    @property
    def is_only_a_name(self) -> bool:
        return not (self.origin or self.folder)

    def is_another_than(self, other: "Identity") -> bool:
        """Whether the two are known exactly, and by nothing that they have in common."""
        return not (self.is_only_a_name or other.is_only_a_name) and set(self.keys).isdisjoint(other.keys)

    @property
    def exact_names(self) -> set[str]:
        """An origin's name with its host means it for good, whether or not it is shown so."""
        return {self.name, *(self.longer_names()[:1] if self.origin else ())}

    def longer_names(self) -> list[str]:
        """Ever longer names, to tell it from a namesake."""
        machine, _, path = self.folder.partition(":")
        in_parent = "/".join(path.split("/")[-2:])
        names = [self.origin] * 3 if self.origin else [in_parent, f"{machine}/{in_parent}", f"{machine}/{path}"]
        return [spelled(each.replace(":", "-")) or self.name for each in names]

    def encode(self) -> str:
        """As one word, for the index, a page or a commit. These are what the code calls `stored` names."""
        return self.name if self.is_old or not self.name else urlencode(self.fields(), safe="/:~", errors="replace")

    @staticmethod
    @lru_cache(maxsize=4096)
    def decode(stored: str) -> "Identity":
        # No name has an equals sign.
        return Identity.read(dict(parse_qsl(stored))) if "=" in stored else Identity(stored, is_old=bool(stored))

    def fields(self) -> dict[str, str]:
        """As it is stored."""
        return {key: value for key, value in zip(_FIELDS, self[:4], strict=True) if value}

    @staticmethod
    def read(fields: Any, name: str | None = None) -> "Identity":
        """`name` is the project's name as the same text gives it. If that has been changed by hand, it counts alone."""
        given = fields if isinstance(fields, Mapping) else {}
        own, origin, folder, first = (str(given.get(key, ""))[:_FIELD_CHARS] for key in _FIELDS)
        if spelled(own) and name in (None, own):
            return Identity(spelled(own), origin, folder, first)
        return Identity(name, is_old=True) if name else Identity()


NO_PROJECT = Identity()


def name_key(name: str) -> str:
    return f"name:{name}"


@lru_cache(maxsize=1024)
def spelled(name: str) -> str:
    """A name in lower case, and fit to be part of a path. A URL gives its path. Empty if it names no project."""
    name = name.strip()
    if "://" in name or re.match(r"[^/]*[:@]\S", name):
        name = parts_of_url(name)[1]
    name = paths.fold(name).rstrip("/").removesuffix(".git")
    parts = ("-".join(re.sub(r"^\.(?=\w)", "dot-", _plain(part)).split()).strip(".") for part in name.split("/"))
    name = "/".join(filter(None, parts)).encode()[-_NAME_BYTES:].decode(errors="ignore").lstrip("/.")
    return "" if name == GLOBAL else name


def _plain(part: str) -> str:
    kept = (c if c in "._+-" or (unicodedata.category(c)[0] in "LMN" and visible(c) == c) else " " for c in part)
    return "".join(kept).strip()


def parts_of_url(url: str) -> tuple[str, str]:
    """Its host and its path. Everything up to the last @ goes first, since a password can hold any character."""
    after_login = re.split("[?#]", (url.partition("://")[2] or url).rpartition("@")[2])[0]
    host, _, path = after_login.partition("/") if "://" in url else after_login.rpartition(":")
    return re.sub(r":\d*$", "", host), _NOT_THE_NAME.sub("", unquote(path))


def named(name: object, what: str) -> str:
    """The project that a caller means by a name, or empty for `global`."""
    if not isinstance(name, str) or not (spelled(name) or name.strip().lower() == GLOBAL):
        raise Invalid(f"{what} is not a project's name.", "Give one such as acme/billing-api, or `global` for none.")
    return spelled(name)
