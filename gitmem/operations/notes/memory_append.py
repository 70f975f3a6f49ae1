from dataclasses import replace
from typing import NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from gitmem.base.errors import Conflict, Invalid
from gitmem.base.text import one_line
from gitmem.base.times import has_passed
from gitmem.currency.old_forms import OWN_KEYS
from gitmem.markdown import entries
from gitmem.markdown.metadata import DESCRIPTION, SCHEMA, Metadata
from gitmem.memory.session import Needs, Session
from gitmem.operations import paging
from gitmem.operations.arguments import Arguments, Content, JsonObject, OptionalLabel
from gitmem.operations.notes import places
from gitmem.operations.notes.checks import (
    as_stored,
    check_filter,
    check_note,
    check_reply,
    check_supersedes,
    deadline,
    names_private_note,
    with_visibility,
)
from gitmem.operations.notes.links import standing_elsewhere
from gitmem.operations.notes.similar_notes import Similar, how_to_settle, similar_to
from gitmem.operations.operation import tool
from gitmem.rules.access import Rights
from gitmem.rules.branches import Branch
from gitmem.search.view import Found
from gitmem.store import walks
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.writing import Change


class Append(Arguments):
    content: Content = Field(description="One self-contained fact, in Markdown.")
    metadata: JsonObject = Field(None, description=DESCRIPTION, json_schema_extra={"properties": SCHEMA})
    key: OptionalLabel = Field(None, description="Makes a retry safe: the same key stores one note.")


_Global = TypedDict("_Global", {"global": NotRequired[bool]})


class Appended(_Global):
    id: str
    path: str
    commit: str
    # It has either this or `global`.
    project: NotRequired[str]
    private: NotRequired[bool]
    # Left out while the index is being built.
    similar: NotRequired[list[Similar]]
    # What to do about them.
    hint: NotRequired[str]
    warnings: NotRequired[list[str]]


@tool("POST /notes", Needs.NOTHING, role=Rights.identity, creates=True, scopes=("write",))
def memory_append(session: Session, arguments: Append) -> Appended:
    """Save a note whenever you learn something worth recalling: a decision, a preference, a fix; and before you stop
    with work unfinished. Never include secrets. Read `similar` in the result: if your note outdates one, say so."""
    client, content, key = session.rights.identity(), arguments.content, arguments.key
    given = Metadata(arguments.metadata or {})
    if "notSupersedes" in given or (given.handoff and "closed" in given):
        raise Invalid("`notSupersedes` and `closed` change a note that is stored.", "Give them to memory_update.")
    entry = places.as_new_note(
        session, entries.Entry(entries.random_id(), session.now, content, key, as_stored(session, given))
    )
    metadata = entry.metadata
    check_note(session, entry)
    if metadata.filter_name:
        check_filter(session, content)
    metadata = with_visibility(
        content,
        entry.metadata,
        corrects_private=names_private_note(session, metadata.supersedes),
        replies_to_private=names_private_note(session, [metadata.reply_to]),
    )
    check_reply(session, metadata)
    check_supersedes(session, metadata.supersedes)
    entry_id = entries.keyed_id(client, metadata.is_private, key) if key else entry.id
    entry = replace(entry, id=entry_id, metadata=metadata)
    branch = Branch.of(client, metadata.is_private)
    session.to_write(session.daily_notes(branch, session.snapshot.branch(branch)).open_path(str(session.now.date())))
    path, earlier = "", None

    def build(version: Version) -> Change | None:
        nonlocal path, earlier
        # The index is at least as new as `version`, and the swap fails if the branch has moved since.
        if key and (earlier := _with_key(session, branch, key, content)):
            return None
        notes = session.daily_notes(branch, version)
        path = notes.add(entry)
        return Change(notes.files([path]), Message(f"Note: {one_line(content, 66)}", entry=entry_id))

    known, stored_project = session.projects_at_once(), entry.project.encode()
    warnings = places.if_new(known, known.resolve(stored_project)) if given.get("project") else []
    warnings += standing_elsewhere(session, entry_id, stored_project, metadata.supersedes)
    commit = session.commit(branch, build)
    result = _repeated(session, earlier, entry, given) if earlier else Appended(id=entry_id, path=path, commit=commit)
    if metadata.is_private:
        result["private"] = True
    if project := earlier.project if earlier else stored_project:
        result["project"] = known.resolve(project)
    else:
        result["global"] = True
    if (similar := similar_to(session, (earlier and earlier.entry) or entry)) is not None:
        result["similar"] = similar
    if similar:
        result["hint"] = how_to_settle(
            result["id"], similar, is_curator=session.rights.is_curator, is_handoff=metadata.handoff
        )
    if has_passed(metadata.expires, session.now):
        warnings.append(f"`expires` is in the past (today is {session.now:%Y-%m-%d}), so searches leave this note out.")
    paging.add_warnings(result, warnings)
    return result


def _with_key(session: Session, branch: Branch, key: str, content: str) -> Found | None:
    """A retry that has lost its mark of privacy must not store the text where others read it."""
    private = Branch.of(branch.client, private=True)
    view = session.view([branch, private])
    twin = view.entry_with_key(private, key)
    return view.entry_with_key(branch, key) or (twin if twin and twin.text == content else None)


def _repeated(session: Session, earlier: Found, retry: entries.Entry, given: Metadata) -> Appended:
    """A retry must ask for the note as it stands or, if its metadata has changed since, as it was first written."""
    assert earlier.entry
    stored, path, tip = earlier.entry, earlier.location.path, session.snapshot.branch(earlier.location.branch).commit
    commit = walks.last_about_entry(session.store, [tip], stored.id, path) or tip
    first = entries.find(session.store.version(commit).text(path) or "", stored.id)
    if given.get("expires") is not None:  # a span counts from the first try
        retry = replace(
            retry, metadata=retry.metadata.changed({"expires": deadline(session, given.expires, stored.time)})
        )
    versions = (stored, first.entry) if first else (stored,)
    differing = min((_differing_keys(session, retry, each) for each in versions), key=len)
    if earlier.location.private != retry.metadata.is_private:
        differing = ["visibility"]
    if differing or stored.content != retry.content:
        what = "content" if stored.content != retry.content else f"metadata ({one_line(', '.join(differing), 200)})"
        raise Conflict(
            f"This key was already used, for the entry {stored.id}, with other {what}.",
            "Nothing was stored. Use a new key for a new note, or change that entry with memory_update.",
        )
    return Appended(id=stored.id, path=path, commit=commit)


def _differing_keys(session: Session, first: entries.Entry, second: entries.Entry) -> list[str]:
    def meaning(entry: entries.Entry) -> dict[str, object]:
        """Without what gitmem works out itself, and without what only says the default."""
        metadata = entry.metadata
        project = metadata.project and session.known_projects().resolve(entry.project.encode())
        spelt = {"project": project, "supersedes": sorted(metadata.supersedes), "tags": sorted(metadata.tags)}
        own = dict.fromkeys(("visibility", "gitBranch", *OWN_KEYS))
        return {key: value for key, value in (metadata | spelt | own).items() if value not in (None, False, "", [])}

    one, other = meaning(first), meaning(second)
    return sorted(key for key in one | other if one.get(key) != other.get(key))
