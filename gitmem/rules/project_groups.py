"""Working out which stored identities are one project, and a name for each that no other has."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gitmem.base.text import fingerprint
from gitmem.rules.identity import Identity, name_key, spelled


class Rename(NamedTuple):
    """The owner's record that these keys are one project, of this name."""

    keys: tuple[str, ...]
    name: str


@dataclass(eq=False)
class Project:
    keys: set[str]
    identities: list[Identity] = field(default_factory=list)
    # The names that the owner has given it, each after its place among all renames.
    renames: list[tuple[int, str]] = field(default_factory=list)
    # Projects that have only a name, which is both this one's and another's. Their text is given in both.
    shares: list["Project"] = field(default_factory=list)
    # Its name, or a longer one if that is another's too.
    label: str = ""

    @property
    def is_only_a_name(self) -> bool:
        return all(key.startswith(name_key("")) for key in self.keys)

    @property
    def main(self) -> Identity:
        """The one that says most."""
        return min(self.identities, key=lambda each: (not each.origin, not each.folder, "/" not in each.name, each))

    @property
    def name(self) -> str:
        return max(self.renames)[1] if self.renames else self.main.name

    @property
    def all_names(self) -> set[str]:
        by_key = (key.removeprefix(name_key("")) for key in self.keys if key.startswith(name_key("")))
        return {
            *by_key,
            *(name for each in self.identities for name in each.exact_names),
            *(name for _, name in self.renames),
        }


class Grouping:
    def __init__(self, stored: Iterable[Identity], renames: Sequence[Rename], here: Identity) -> None:
        """`here` has both the origin and the folder of the reader's checkout. `renames` come oldest first."""
        self.by_key: dict[str, Project] = {}
        self._stored = sorted(stored)
        for identity in self._stored:
            self._joined(identity.keys).identities.append(identity)
        for order, rename in enumerate(renames):
            self._joined(rename.keys).renames.append((order, rename.name))
        # As a note that is written here states it.
        self.here = self._carried_on(here)._replace(is_clone=False)
        if here.name:
            self._joined(self.here.keys).identities.append(self.here)
        self._give_names_to_their_checkouts()
        visible = set(self._stored)
        for project in self.projects:
            if visible.isdisjoint(project.identities):  # one who cannot see a project does not learn its new name
                project.renames = []
        self._label()

    @property
    def projects(self) -> list[Project]:
        return [each for each in dict.fromkeys(self.by_key.values()) if each.identities]

    def _joined(self, keys: Iterable[str]) -> Project:
        first, *others = dict.fromkeys(self.by_key.setdefault(key, Project({key})) for key in keys)
        for other in others:
            first.keys |= other.keys
            first.identities += other.identities
            first.renames += other.renames
            first.shares += other.shares
            self.by_key |= dict.fromkeys(other.keys, first)
        return first

    def _carried_on(self, here: Identity) -> Identity:
        """A folder's project carries on when it gains an origin, unless the memory knows that as another project."""
        if not (here.origin and here.folder):
            return here
        by_origin, by_folder = map(self.by_key.get, here.keys)
        if by_folder:
            is_free = not any(key.startswith("origin:") for key in by_folder.keys)
            starts = {each.first_commit for each in by_folder.identities} - {""}
            is_the_same = here.first_commit in starts if starts else not here.is_clone
            carries_on = by_folder is by_origin or (is_free and is_the_same and not by_origin)
        else:
            carries_on = name_key(_name_before_origin(here)) in self.by_key
        return here if carries_on else here._replace(folder="")

    def _give_names_to_their_checkouts(self) -> None:
        """What has only a name belongs to the checkouts that have, or had, exactly that name."""
        checkouts = defaultdict(list)
        old_names = {each.name for each in self._stored if each.is_old}
        for project in self.projects:
            for each in (each for each in project.identities if not each.is_only_a_name):
                for name in each.exact_names:
                    checkouts[name].append(each)
                # 0.2.0 took `api` for the earlier name of acme/api, unless it knew another that ended so.
                short = _name_before_origin(each)
                if short in old_names and all(name == each.name for name in old_names if name.endswith(f"/{short}")):
                    checkouts[short].append(each)
        given = Counter(each.name for each in self.projects if each.renames)
        # A name that the owner has given to just one project means that project.
        renamed = {each.name: min(each.keys) for each in self.projects if each.renames and given[each.name] == 1}
        for key in sorted(key for key, project in self.by_key.items() if project.is_only_a_name):
            name, project = key.removeprefix(name_key("")), self.by_key[key]
            for called in (name, *(new for new, its_key in renamed.items() if its_key in project.keys)):
                self._give(key, [*(checkout.keys[0] for checkout in checkouts[called]), renamed.get(called, key)])

    def _give(self, key: str, claims: list[str]) -> None:
        """One owner takes it in. Several share it, and stay apart."""
        project, claiming = self.by_key[key], dict.fromkeys(map(self.by_key.__getitem__, claims))
        owners = [each for each in claiming if each is not project]
        if len(owners) == 1 and (project.is_only_a_name or self.by_key[claims[0]] is not project):
            self._joined([key, min(owners[0].keys)])
        elif project.is_only_a_name:
            for owner in (each for each in owners if project not in each.shares):
                owner.shares.append(project)

    def _label(self) -> None:
        namesakes = defaultdict(list)
        for project in self.projects:
            namesakes[project.name].append(project)
        taken = set(namesakes)
        for name, projects in sorted(namesakes.items()):
            # The name stays with the one that a person gave it to.
            chosen = [each for each in projects if each.renames or each.is_only_a_name] if projects[1:] else projects
            others = [each for each in projects if [each] != chosen]
            for project in projects:
                project.label = name
            for labels in zip(*map(_longer_labels, others), strict=True):
                if len(set(labels) - taken) == len(others):
                    for project, label in zip(others, labels, strict=True):
                        project.label = label
                    taken.update(labels)
                    break


def _longer_labels(project: Project) -> list[str]:
    main = project.main
    longer = [f"{project.name}/{main.name}"] * 3 if main.is_only_a_name else main.longer_names()
    return [*longer, f"{project.name}-{fingerprint(min(project.keys))[:6]}"]


def _name_before_origin(identity: Identity) -> str:
    """The name that a checkout had before it had an origin, if its folder is named as the origin ends."""
    short = identity.name.rpartition("/")[2]
    return short if identity.origin and short == spelled(identity.folder.rpartition("/")[2]) else ""
