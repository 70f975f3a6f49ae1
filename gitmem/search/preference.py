"""How much each project's text counts in one search. A project is a preference, not a wall."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from gitmem.rules.projects import Projects, bare
from gitmem.search.query import telling_terms
from gitmem.search.selection import in_projects
from gitmem.search.terms import terms_of
from gitmem.search.view import View, any_of

# So another project's hit comes first only if it is more than twice as good; one that the query names comes first.
OTHER, NAMED = 0.45, 1.5
# A name that few passages outside its project have as a word means the project, wherever it stands in a query.
_RARE = 3
_HERE = re.compile(r"(?i)\b(?:here|this (?:repo|repository|project))\b")


@dataclass(frozen=True)
class Preference:
    # By stored name, where "" is global text. Any other name has the weight `rest`.
    weights: dict[str, float] = field(default_factory=dict)
    rest: float = 1.0
    # The stored names of the projects that the query surely names.
    named: list[str] = field(default_factory=list)
    # The query's terms that only say which project is meant.
    naming_terms: Sequence[str] = ()

    @staticmethod
    def of(projects: Projects, current: str, query: str, view: View) -> "Preference":
        mentioned = projects.mentioned_in(query)
        weights = dict.fromkeys(
            ["", *(name for each in (current, *mentioned) for name in projects.spellings(each))], 1.0
        )
        sure = [
            each
            for each, surely in mentioned.items()
            if surely or _is_rare_elsewhere(each, projects.spellings(each), view)
        ]
        named = [name for each in sure for name in projects.spellings(each)]
        prefers_current = current and set(projects.all) - {current}
        naming = terms_of(" ".join(f"{each} {bare(each)}" for each, surely in mentioned.items() if surely)).split()
        if current:
            naming += terms_of(" ".join(_HERE.findall(query))).split()
        return Preference(weights | dict.fromkeys(named, NAMED), OTHER if prefers_current else 1.0, named, naming)

    def weight(self, project: str | None) -> float:
        return self.weights.get(project or "", self.rest)

    def sql(self) -> str:
        """The weight of a row of `passages p`."""
        usual = f"iif({in_projects(self.weights)}, 1, {self.rest})" if self.rest != 1 else "1"
        return f"iif({in_projects(self.named)}, {NAMED}, {usual})" if self.named else usual


def _is_rare_elsewhere(project: str, names: list[str], view: View) -> bool:
    matching = "words CROSS JOIN passages p INDEXED BY narrow ON p.id = words.rowid WHERE words MATCH ?"
    query = f"SELECT 1 FROM {matching} AND NOT {in_projects(names)} AND {view.readable('p.id')} LIMIT 1 OFFSET {_RARE}"
    terms = telling_terms(bare(project))
    return bool(terms) and not view.sql.execute(query, [any_of(terms)]).fetchone()
