"""The arguments that updating and proposing share, and the edit that they describe."""

from datetime import UTC
from typing import Annotated

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from gitmem import limits, paths
from gitmem.errors import Invalid
from gitmem.markdown import edits, sections, wiki
from gitmem.markdown.edits import Edit, Mode
from gitmem.operations import pages, past
from gitmem.operations.base import ANY_CASE, Arguments, Content, OptionalLabel, require_text
from gitmem.paths import Location
from gitmem.session import Session, no_such_file
from gitmem.store.repository import Version
from gitmem.times import iso


def _single_line(heading: str | None) -> str | None:
    if heading and (len(heading.strip().splitlines()) > 1 or not sections.wanted_heading(heading).title):
        raise ValueError("must be one line of text")
    return heading


Heading = Annotated[OptionalLabel, AfterValidator(_single_line), Field(description="The section to append to.")]


class Editing(Arguments):
    content: Content | None = None
    mode: Annotated[Mode, ANY_CASE] = Field(
        "append",
        description="append (default): add content. replace: swap `old` for it. patch: it is a unified diff. "
        "rewrite: it is the whole text; needs `base`. promote: it is an inbox page's path.",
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


def edit_of(session: Session, arguments: Editing, location: Location) -> Edit:
    mode, content = arguments.mode, arguments.content
    if arguments.old and mode != "replace":
        raise Invalid(
            f"`old` is for replace mode, but the mode is {mode}.", "Set mode to `replace`, or leave `old` out."
        )
    if mode == "delete":
        if content and content.strip():
            raise Invalid(
                "Delete mode removes the whole file or entry, and takes no `content`.",
                "To remove some text, use replace mode with that text as `old` and an empty `content`.",
            )
        return Edit(mode)
    if mode == "replace":
        if not arguments.old or content is None:
            raise Invalid("Replace mode needs `old` and `content`.", "An empty `content` removes `old`.")
        return Edit(mode, content, old=arguments.old)
    content = require_text(content, "content")
    if mode == "promote":
        return _promotion(session, content, location, arguments.heading)
    if mode != "append":
        return Edit(mode, content)
    session.writer.scan(content=content, heading=arguments.heading)
    if location.path.startswith("wiki/"):
        return Edit(mode, content, arguments.heading, **stamp(session))
    return Edit(mode, content, arguments.heading)


def edited(edit: Edit, location: Location, version: Version, base: Version | None) -> str | None:
    text = version.text(location.path)
    if edit.mode == "append":
        edits.check_append(edit.content, text)
    if edit.mode == "rewrite" and text is not None and base is None:
        raise Invalid(
            f"{location.path} exists, so rewriting it needs `base`.",
            "Read it with memory_get and pass its `commit` as `base`. Changes made since are then kept.",
        )
    return edits.apply(edit, location, text, base.text(location.path) if base else text)


def base_version(session: Session, base: str | None, branch: str) -> Version | None:
    return past.version_of(session, branch, base) if base else None


def size_warnings(path: str, text: str | None, verb: str) -> list[str]:
    size = len((text or "").encode("utf-16-le")) // 2 if path == paths.MEMORY_FILE else 0  # as JavaScript counts
    if size <= limits.OPENCLAW_MEMORY_CHARS:
        return []
    return [
        f"MEMORY.md {verb} {size:,} characters. OpenClaw will cut it at {limits.OPENCLAW_MEMORY_CHARS:,}, losing "
        "the middle. Move detail to wiki pages."
    ]


def _promotion(session: Session, source: str, target: Location, heading: str | None) -> Edit:
    path = pages.as_path(session, source) if len(source) < 1000 else None
    if not path or not path.startswith("wiki/inbox/") or not target.path.startswith("wiki/"):
        raise Invalid(
            "Promote mode merges an inbox page into a wiki page.",
            "Give a path such as wiki/inbox/claude/queue.md as `content`, and wiki/syntheses/queue.md as `target`.",
        )
    text = session.snapshot.text(session.to_read(path))
    if text is None:
        raise no_such_file(path)
    page = wiki.read(path, text)
    if page.problem:
        raise page.problem
    title = None if session.snapshot.text(target) else page.title
    return Edit("promote", wiki.notes_of(text), heading, claims=page.claims, title=title, **stamp(session))
