"""Which project a note is of, and which git branch."""

from dataclasses import replace
from difflib import get_close_matches

from gitmem.base.errors import Invalid
from gitmem.currency.old_forms import handoff_queue
from gitmem.markdown.entries import Entry
from gitmem.memory.session import Session
from gitmem.rules.identity import GLOBAL, Identity
from gitmem.rules.projects import Projects, bare

_LIKELY_A_SLIP = 0.85


def placed(entry: Entry, project: Identity, side_branch: str = "") -> Entry:
    place = (project.fields() or {"name": GLOBAL}) | ({"sideBranch": side_branch} if side_branch else {})
    return replace(entry, metadata=entry.metadata.changed({"project": project.name or None}), place=place)


def moved(entry: Entry, project: Identity, side_branch: str = "") -> Entry:
    """A stored note in another place. An old handoff stays in the line of those that closed each other."""
    new, queue = placed(entry, project, side_branch), handoff_queue(entry)
    return new if queue is None else replace(new, place=new.place | {"queue": queue})


def as_new_note(session: Session, entry: Entry) -> Entry:
    """It is of the project that it names, or else its writer's. A reply is of its subject's."""
    about, known = entry.metadata, session.projects_at_once()
    if about.get("project") is not None:
        project = known.meant_by(about["project"], "`metadata.project`")
    elif subject := about.reply_to or (not known.current and next(iter(about.supersedes), "")):
        stored, known = session.find_entry(subject).project, session.known_projects()
        project = known.resolve(stored)
    else:
        project = "" if about.filter_name else known.current
    branch = about.git_branch if "gitBranch" in about else session.git_branch if project == known.current else ""
    if about.handoff and branch:
        entry = replace(entry, metadata=about.changed({"gitBranch": branch}))
    is_aside = project and project == known.current and session.checkout.is_side_branch(branch)
    return placed(entry, known.identity_for(project), branch if is_aside else "")


def destination(known: Projects, name: object) -> str:
    """The project that a note is to be moved to. A name that is nearly another project's is refused."""
    project = known.meant_by(name, "`metadata.project`")
    names = {
        each: label
        for label in filter(known.is_known, (*known.all, known.current))
        if label
        for each in (bare(label), label)
    }
    names[GLOBAL] = GLOBAL
    if not known.is_known(project) and (near := get_close_matches(project, names, 1, _LIKELY_A_SLIP)):
        raise Invalid(
            f"There is no project {project}. Did you mean {names[near[0]]}?",
            "Nothing was moved. If it is a new project, save a note in it first.",
        )
    return project


def if_new(known: Projects, project: str) -> list[str]:
    """A name that was typed, and that nothing has yet, may be a slip."""
    if known.is_known(project) or not known.all:
        return []
    return [f"This is the first note of a new project, {project}. The others are: {known.listed()}."]
