"""The projects that one caller knows of: their names, which texts are theirs, and where each has its trusted page."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeGuard

from gitmem.base.errors import Invalid, NotFound
from gitmem.base.text import one_line
from gitmem.rules import paths
from gitmem.rules.identity import Identity, name_key, named, spelled
from gitmem.rules.project_groups import Grouping, Project, Rename

# As a search's project: prefer none.
ANY = "*"
# As a path: the current project's page or, with a colon and a name, that project's.
THIS_PAGE = "project"
PAGES = paths.SYNTHESES + "projects/"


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


class Stored(NamedTuple):
    """What a caller may read that tells of projects. Identities are as Identity.encode gives them."""

    identities: frozenset[str] = frozenset()
    # Those of them that only private text has.
    private: frozenset[str] = frozenset()
    renames: tuple[Rename, ...] = ()
    # Each project's page and its identity; and the same for those that an open proposal would make.
    pages: tuple[tuple[str, str], ...] = ()
    proposed_pages: tuple[tuple[str, str], ...] = ()


@lru_cache(maxsize=16)
def projects_of(stored: Stored, here: Identity) -> "Projects":
    return Projects(stored, here)


class Projects:
    """A project is named by its label, and "" is none. A `stored` name is an encoded identity."""

    def __init__(self, stored: Stored, here: Identity) -> None:
        self.stored = stored
        self._grouping = grouping = Grouping(map(Identity.decode, stored.identities), stored.renames, here)
        self._by_label = {each.label: each for each in grouping.projects}
        self._here = grouping.by_key[grouping.here.keys[0]] if here.name else None
        self.here = grouping.here
        self.current = self._here.label if self._here else ""
        self.all = sorted({self.label_of(each) for each in stored.identities})

    def label_of(self, stored: str) -> str:
        identity = Identity.decode(stored)
        project = next(filter(None, map(self._grouping.by_key.get, identity.keys)), None)
        return project.label if project and project.label else identity.name

    def resolve(self, stored: str) -> str:
        """As `label_of`, but a text that this project shares with a namesake counts as this one's."""
        label = self.label_of(stored)
        return self.current if self._here and self._by_label.get(label) in self._here.shares else label

    def spellings(self, label: str) -> list[str]:
        """The stored names of all the text that is given in a project."""
        if not (project := self._by_label.get(label)):
            return [label] if label else []
        return list(dict.fromkeys(each.encode() for part in (project, *project.shares) for each in part.identities))

    def belongs(self, stored: str, label: str) -> bool:
        """Whether a text is given in a project."""
        own, project = self.label_of(stored), self._by_label.get(label)
        return own == label or bool(project and self._by_label.get(own) in project.shares)

    def identity_for(self, label: str) -> Identity:
        """What a new text of a project states. It takes nothing from private text where shared text will do."""
        if not (project := self._by_label.get(label)):
            return Identity(label)
        if project is self._here and (project.is_only_a_name or not self.here.is_only_a_name):
            return self.here
        shared = [each for each in project.identities if each.encode() not in self.stored.private]
        main = Project(project.keys, shared or project.identities).main
        return main._replace(is_old=False)

    def keys_of(self, label: str) -> list[str]:
        return sorted(self._by_label[label].keys) if label in self._by_label else [name_key(label)]

    def is_private(self, label: str) -> bool:
        """Whether no shared text tells of it."""
        return self.stored.identities.intersection(self.spellings(label)) <= self.stored.private

    def meant_by(self, argument: object, what: str = "`project`") -> str:
        """By its label, any name that it has had, or the last part of its name. Any other name is a new project's."""
        name = named(argument, what)
        if name in self._by_label or not name:
            return name
        projects = self._by_label.values()
        meant = [each for each in projects if name in each.all_names] or [
            each for each in projects if name in map(bare, each.all_names)
        ]
        if len(meant) > 1:
            raise Invalid(
                f"{name} could be {' or '.join(sorted(each.label for each in meant))}.", "Give the whole name."
            )
        return meant[0].label if meant else name

    def is_known(self, label: str) -> bool:
        """Whether the memory has something of it, or it is the caller's checkout. A name alone may be a slip."""
        return label in ("", *self.all) or (label == self.current and not self.here.is_only_a_name)

    def existing(self, argument: str) -> str:
        """As `meant_by`, for a project that must be known."""
        if not self.is_known(project := self.meant_by(argument)):
            raise NotFound(f"There is no project {project}.", f"The projects are: {self.listed()}.")
        return project

    def keeping_to(self, argument: str | None) -> Callable[[str], bool]:
        """A test for the stored names that belong to one project. With no argument, or `*`, all pass."""
        only = self.existing(argument) if asks_for_one(argument) else None
        return lambda stored: only is None or self.belongs(stored, only)

    def listed(self) -> str:
        return one_line(", ".join(self.all), 600) or "none yet"

    def shared_names(self) -> dict[str, list[str]]:
        """Each project that has only a name, where that has turned out to be the name of several."""
        sharing: dict[str, list[str]] = {}
        for project in self._by_label.values():
            for each in project.shares:
                sharing.setdefault(each.label, []).append(project.label)
        return sharing

    def relatives(self, first_commit: str, seen_here: Iterable[str]) -> list[str]:
        """The other projects with shared text that have this first commit, or were once found in this checkout."""
        of_one_start = (each for each in self.stored.identities if Identity.decode(each).first_commit == first_commit)
        labels = {self._label_of_seen(each) for each in (*(of_one_start if first_commit else ()), *seen_here)}
        own = {self.current, *(each.label for each in (self._here.shares if self._here else ()))}
        return sorted(each for each in labels.intersection(self.all) - own if not self.is_private(each))

    def _label_of_seen(self, stored: str) -> str:
        identity = Identity.decode(stored)
        is_known = any(key in self._grouping.by_key for key in identity.keys)
        return self.label_of(stored if is_known else identity.name)

    def pages_of(self, label: str) -> list[str]:
        """Its own first, and then any that it shares."""
        pages = [
            (self.label_of(stored) != label, path) for path, stored in self.stored.pages if self.belongs(stored, label)
        ]
        return [path for _, path in sorted(pages, key=lambda page: (page[0], page[1] != page_of(label), page[1]))]

    def own_pages(self, label: str) -> list[str]:
        """There is more than one only where two machines have made or moved it apart."""
        return [path for path, stored in self.stored.pages if self.label_of(stored) == label]

    def page_to_write(self, label: str) -> str:
        """Its own page, or where that is to be made: under its name, unless another project's page has that."""
        owners = {path: self.label_of(stored) for path, stored in (*self.stored.proposed_pages, *self.stored.pages)}
        if own := [path for path in (*self.pages_of(label), *owners) if owners[path] == label]:
            return own[0]
        project = self._by_label.get(label)
        names = [project.name, *self.identity_for(label).longer_names(), label] if project else [label]
        taken = set(map(paths.fold, owners))
        return next((path for path in map(page_of, names) if paths.fold(path) not in taken), page_of(label))

    def stored_for_page(self, path: str) -> str:
        """The stored name of the project whose page this is, or would be. Empty for any other file."""
        if not (name := of_page(path)):
            return ""
        if stored := dict(self.stored.pages).get(path):
            return stored
        meant = (each for each in dict.fromkeys([self.current, *self._by_label]) if each)
        return next((self.identity_for(each).encode() for each in meant if self.page_to_write(each) == path), name)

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
