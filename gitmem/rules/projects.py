"""Projects' names: their one spelling, which of them mean the same project, and where each has its trusted page."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import TypeGuard
from urllib.parse import unquote

from gitmem.base.errors import Invalid, NotFound
from gitmem.base.text import one_line
from gitmem.rules import paths

# As a project: none, so true everywhere.
GLOBAL = "global"
# As a search's project: prefer none.
ANY = "*"
# As a path: the current project's page or, with a colon and a name, that project's.
THIS_PAGE = "project"
PAGES = paths.SYNTHESES + "projects/"
_NAME_BYTES = 200
# Parts that some hosts have in only one of a repository's URLs: Bitbucket's scm/, and Azure's v3/ and _git/.
_NOT_THE_NAME = re.compile(r"^/*(?:scm|v3|~)/(?=.)|(?<=/)_git/")


@lru_cache(maxsize=1024)
def spelled(name: str) -> str:
    """A name in lower case, and fit to be part of a path. A URL gives its path. Empty if it names no project."""
    name = name.strip()
    if "://" in name or re.match(r"[^/]*[:@]\S", name):
        name = _path_of_url(name)
    name = paths.fold(name).rstrip("/").removesuffix(".git")
    parts = ("-".join(re.sub(r"^\.(?=\w)", "dot-", _plain(part)).split()).strip(".") for part in name.split("/"))
    name = "/".join(filter(None, parts)).encode()[-_NAME_BYTES:].decode(errors="ignore").lstrip("/.")
    return "" if name == GLOBAL else name


def _plain(part: str) -> str:
    return "".join(c if c in "._+-" or unicodedata.category(c)[0] in "LMN" else " " for c in part).strip()


def _path_of_url(url: str) -> str:
    """Everything up to the last @ goes first, since a password can hold any character."""
    has_scheme = "://" in url
    after_login = re.split("[?#]", (url.partition("://")[2] or url).rpartition("@")[2])[0]
    after_host = after_login.partition("/")[2] if has_scheme else after_login.rpartition(":")[2]
    return _NOT_THE_NAME.sub("", unquote(after_host))


def named(name: object, what: str) -> str:
    """The project that a caller means by a name, or empty for `global`."""
    if not isinstance(name, str) or not (spelled(name) or name.strip().lower() == GLOBAL):
        raise Invalid(f"{what} is not a project's name.", "Give one such as acme/billing-api, or `global` for none.")
    return spelled(name)


def asks_for_one(argument: str | None) -> TypeGuard[str]:
    """Whether a `project` argument keeps a listing to one project. None, or `*`, means all of them."""
    return bool(argument) and argument != ANY


def is_page_alias(path: str) -> bool:
    """Whether a path is `project`, or `project:NAME`."""
    return path.strip().lower().partition(":")[0] == THIS_PAGE


def page_of(project: str) -> str:
    return f"{PAGES}{project}.md"


def of_page(path: str) -> str:
    """The project whose page this is, if any."""
    folded = paths.fold(path)
    return spelled(folded[len(PAGES) : -len(".md")]) if folded.startswith(PAGES) else ""


def bare(project: str) -> str:
    return project.rpartition("/")[2]


class Projects:
    """The projects that one caller knows of. A bare name means the project that ends in it, if just one does."""

    def __init__(self, stored: Collection[str], here: str, renamed: Mapping[str, str]) -> None:
        self._stored = stored
        # By an old name, today's.
        self._renamed = renamed
        self._ending_in: dict[str, set[str]] = defaultdict(set)
        for name in {*stored, *renamed, here}:
            if "/" in name:
                self._ending_in[bare(name)].add(renamed.get(name, name))
        # Empty outside any project.
        self.current = self.resolve(here)
        self.all = sorted({*map(self.resolve, stored)})

    def resolve(self, name: str) -> str:
        name = self._renamed.get(name, name)
        longer = self._ending_in.get(name, ())
        return next(iter(longer)) if len(longer) == 1 else name

    def spellings(self, project: str) -> list[str]:
        """The names under which a project's text may be stored, its own first."""
        names = [name for each in (project, *self._renamed) for name in (each, bare(each))]
        return [name for name in dict.fromkeys(names) if name and self.resolve(name) == project]

    def meant_by(self, argument: object, what: str = "`project`") -> str:
        name = named(argument, what)
        if len(longer := self._ending_in.get(name, ())) > 1 and name not in self._stored:
            raise Invalid(f"{name} could be {' or '.join(sorted(longer))}.", "Give the whole name.")
        return self.resolve(name)

    def existing(self, argument: str) -> str:
        """The same, for a project that must have something in the memory."""
        if (project := self.meant_by(argument)) not in ("", *self.all):
            raise NotFound(f"There is no project {project}.", f"The projects are: {self.listed()}.")
        return project

    def keeping_to(self, argument: str | None) -> Callable[[str], bool]:
        """A test for the stored names that belong to one project. With no argument, or `*`, all pass."""
        only = self.existing(argument) if asks_for_one(argument) else None
        return lambda name: only is None or self.resolve(name) == only

    def listed(self) -> str:
        return one_line(", ".join(self.all), 600) or "none yet"

    def mentioned_in(self, text: str) -> dict[str, bool]:
        """The projects that a text names, each with whether it surely does: `api` may be just a word."""
        words, found = f" {_as_words(text)} ", {}
        in_pairs = set(map("".join, pairwise(words.split())))
        for project in filter(None, {*self.all, self.current}):
            short = _as_words(bare(project))
            if len(short) > 5 and short in in_pairs:  # as "home lab" is homelab
                found[project] = True
            elif f" {short} " in words:
                as_place = rf" (?:in|for|on|of|at|from|about|repo|project) {re.escape(short)} "
                as_owner = rf" {re.escape(short)} (?:s|repo|repository|project) "
                found[project] = " " in short or bool(re.search(f"{as_place}|{as_owner}", words))
        in_full = {project: True for project in found if "/" in project and f" {_as_words(project)} " in words}
        namesakes = set(map(bare, in_full))
        return {project: sure for project, sure in found.items() if bare(project) not in namesakes} | in_full


@lru_cache(maxsize=1024)
def _as_words(text: str) -> str:
    # Chinese and Japanese put no space round a Latin name.
    return " ".join(re.findall(r"[a-z0-9]+|[^\W_a-z0-9]+", paths.fold(text)))
