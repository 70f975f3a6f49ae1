"""The arguments that updating and proposing share, and the edit that they describe."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC
from typing import Annotated

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from gitmem.base import limits
from gitmem.base.errors import Invalid
from gitmem.base.text import is_blank, to_json
from gitmem.base.times import iso
from gitmem.markdown import wiki
from gitmem.markdown.claims import drafted_by
from gitmem.markdown.edit import Edit, Mode
from gitmem.markdown.headings import wanted_heading
from gitmem.memory.session import Session, no_such_file
from gitmem.operations.arguments import ANY_CASE, AS_LIST, Arguments, Content, Label, OptionalLabel, require_text
from gitmem.operations.history import versions
from gitmem.operations.wiki import page_names
from gitmem.rules import paths, projects
from gitmem.rules.branches import Branch
from gitmem.store.repository import Version


def _single_line(heading: str | None) -> str | None:
    if heading and (len(heading.strip().splitlines()) > 1 or not wanted_heading(heading).title):
        raise ValueError("must be one line of text")
    return heading


Heading = Annotated[OptionalLabel, AfterValidator(_single_line), Field(description="The section to change.")]
Sources = Annotated[Annotated[list[Label], Field(max_length=50)] | None, AS_LIST]


# The arguments that each mode takes, beside `content`.
_TAKES: dict[Mode, tuple[str, ...]] = {
    "append": ("heading",),
    "promote": ("heading",),
    "replace": ("old", "base"),
    "patch": ("base",),
    "rewrite": ("heading", "base"),
    "delete": ("heading", "base"),
}
_VERBS = {"append": "Append to", "replace": "Replace text in", "promote": "Promote a draft to"}


class Editing(Arguments):
    content: Content | None = None
    mode: Annotated[Mode, ANY_CASE] = Field(
        "append",
        description="append (default): add content. replace: swap `old` for it. patch: it is a unified diff. "
        "rewrite: it is the whole text, or `heading`'s; needs `base`. promote: it is an inbox page's path.",
    )
    heading: Heading = None
    old: Content | None = Field(None, description="Text that occurs once.")
    base: OptionalLabel = Field(None, description="`commit` from memory_get.")


class Stamp(TypedDict):
    source: str
    time: str


def stamp(session: Session) -> Stamp:
    """Who changed a wiki page, and when."""
    return Stamp(
        source=f"gitmem:{session.rights.identity()}", time=iso(session.now.astimezone(UTC)).replace("+00:00", "Z")
    )


def edit_of(session: Session, arguments: Editing, location: paths.Location) -> Edit:
    return replace(_asked_edit(session, arguments, location), project=session.project_of_page(location.path))


def _asked_edit(session: Session, arguments: Editing, location: paths.Location) -> Edit:
    mode, content = arguments.mode, arguments.content
    for name in ("heading", "old", "base"):
        if getattr(arguments, name) and name not in _TAKES[mode]:
            modes = " or ".join(each for each, names in _TAKES.items() if name in names)
            raise Invalid(
                f"`{name}` is for {modes} mode, but the mode is {mode}.", f"Set `mode`, or leave `{name}` out."
            )
    if mode in ("delete", "rewrite") and "heading" in arguments.model_fields_set and not arguments.heading:
        raise Invalid("`heading` is empty.", f"Name a section; or leave `heading` out, to {mode} the whole text.")
    if mode == "delete":
        if content and not is_blank(content):
            raise Invalid(
                "Delete mode removes a whole file, section or entry, and takes no `content`.",
                "To remove some text, use replace mode with that text as `old` and an empty `content`.",
            )
        return Edit(mode, heading=arguments.heading)
    if mode == "replace":
        if not arguments.old or content is None:
            raise Invalid("Replace mode needs `old` and `content`.", "An empty `content` removes `old`.")
        return Edit(mode, content, old=arguments.old)
    content = require_text(content, "content")
    if mode == "promote":
        return _promotion(session, content, location, arguments.heading)
    if mode != "append":
        return Edit(mode, content, arguments.heading)
    session.writer.scan(content=content, heading=arguments.heading)
    if location.path.startswith("wiki/"):
        return Edit(mode, content, arguments.heading, **stamp(session))
    return Edit(mode, content, arguments.heading)


def checked_sources(session: Session, ids: list[str] | None) -> list[str]:
    sources = list(dict.fromkeys(map(str.strip, ids or ())))
    for entry_id in sources:
        if session.find_entry(entry_id).location.private:
            raise Invalid(
                f"The source {entry_id} is a private note, which the curator cannot read.",
                "Leave it out, and say what matters in the rationale.",
            )
    return sources


def base_version(session: Session, base: str | None, branch: Branch) -> Version | None:
    return versions.version_of(session, branch, base) if base else None


def size_warnings(path: str, text: str | None, verb: str) -> list[str]:
    """For the files that an agent gets as a conversation starts, if they are too long to get whole."""
    if not text or not (path == paths.MEMORY_FILE or projects.of_page(path)):
        return []
    size, warnings = len(text.encode("utf-16-le")) // 2, []  # as JavaScript counts
    if len(to_json(text).encode()) > limits.TRUSTED_CONTEXT_BYTES:
        where = "to its project's page" if path == paths.MEMORY_FILE else "to other wiki pages"
        warnings.append(
            f"{path} {verb} {size:,} characters. The start of a conversation has room for about "
            f"{limits.TRUSTED_CONTEXT_BYTES:,} bytes, and leaves out whole sections past that. Move detail {where}."
        )
    if path == paths.MEMORY_FILE and size > limits.OPENCLAW_MEMORY_CHARS:
        warnings[0] += f" OpenClaw will cut it at {limits.OPENCLAW_MEMORY_CHARS:,}, losing the middle."
    return warnings


def warnings_after(session: Session, commit: str, changed: Iterable[str]) -> list[str]:
    """What the writer of a commit should know: that MEMORY.md is too long, or that a file on disk did not follow."""
    warnings = []
    for path in changed:
        if paths.is_protected(path):
            warnings += size_warnings(path, session.store.version(commit).text(path), "has")
        if session.config.mirrors(session.snapshot.locate(path).branch):
            warnings += filter(None, [session.workspace.why_not_updated(path)])
    return warnings[:5]


def _promotion(session: Session, source: str, target: paths.Location, heading: str | None) -> Edit:
    path = page_names.as_path(session, source) if len(source) < 1000 else None
    if not path or not path.startswith("wiki/inbox/") or not target.path.startswith("wiki/"):
        raise Invalid(
            "Promote mode merges an inbox page into a wiki page.",
            "Give a path such as wiki/inbox/claude/queue.md as `content`, and wiki/syntheses/queue.md as `target`.",
        )
    draft = session.to_read(path)
    if (text := session.snapshot.text(draft)) is None:
        raise no_such_file(path)
    page = wiki.read(path, text)
    if page.problem:
        raise page.problem
    if session.snapshot.text(target) is None:
        view = session.view([target.branch])
        named = (file.location.path for file in page_names.pages_named(view, wiki.stem(target.path)))
        folder = target.path.rpartition("/")[0]
        if there := next((each for each in named if each.rpartition("/")[0] == folder), None):
            raise Invalid(f"That page is {there}, and {target.path} would be a second.", f"Give {there} as `target`.")
    claims = drafted_by(draft.client, page.claims)
    return Edit("promote", wiki.notes_of(text), heading, claims=claims, title=page.title, **stamp(session))


def verb_of(edit: Edit) -> str:
    return _VERBS.get(edit.mode, edit.mode.capitalize() + (" a section of" if edit.heading else ""))
