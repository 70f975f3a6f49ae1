import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, NotRequired

from pydantic import Field

from gitmem.base.errors import NotFound
from gitmem.base.text import one_line, to_json
from gitmem.currency.trusted_lines import Outdated
from gitmem.markdown import wiki
from gitmem.markdown.claims import Claim, is_contested
from gitmem.markdown.lines import BOM
from gitmem.memory.session import Needs, Session, no_such_file
from gitmem.operations import paging
from gitmem.operations.arguments import CURSOR, Arguments, Label, OptionalLabel
from gitmem.operations.operation import Provenance, provenance, tool
from gitmem.operations.wiki import page_names
from gitmem.rules import paths
from gitmem.search.view import IndexedFile

_CLAIM_CHARS = 3000


class WikiGet(Arguments):
    slug: Label = Field(description="A page's name or path; `index` for a digest of all pages.")
    cursor: OptionalLabel = CURSOR


class Page(Provenance):
    title: str
    content: str
    claims: list[dict[str, Any]]
    drafts: list[str]
    backlinks: NotRequired[list[str]]
    commit: NotRequired[str]
    warning: NotRequired[str]
    outdated: NotRequired[list[Outdated]]
    nextCursor: str | None


@tool("GET /wiki/{slug}", Needs.DISK)
def wiki_get(session: Session, arguments: WikiGet) -> Page:
    """Read a wiki page and its claims. The curated page comes first; `drafts` lists unreviewed ones."""
    path = page_names.as_path(session, arguments.slug)
    slug = wiki.slugify(wiki.stem(path)) if path else page_names.as_slug(arguments.slug)
    if slug == page_names.DIGEST and not path:
        return digest(session, arguments.cursor)
    own_inbox = paths.inbox_folder(session.rights.client or "-")
    if not path:  # a page that was saved on disk just now is found too
        session.locate(f"{paths.SYNTHESES}{slug}.md")
        session.locate(f"{own_inbox}{slug}.md")
    view = session.view()
    named = [file.location.path for file in page_names.pages_named(view, wiki.stem(path) if path else arguments.slug)]
    linking = [
        found.entry.id if found.entry else found.location.path for found in islice(view.linking_to("wiki", slug), 50)
    ]
    path = path or min(
        named, key=lambda p: (not p.startswith(paths.SYNTHESES), not p.startswith(own_inbox), len(p)), default=None
    )
    if path is None:
        raise NotFound(
            f"There is no wiki page {one_line(arguments.slug, 100)}.",
            "wiki_get `index` lists the pages; wiki_update makes one.",
        )
    location = session.to_read(path)
    if (text := session.snapshot.text(location)) is None:
        raise no_such_file(path)

    parsed = wiki.read(location.path, text)
    page = Page(
        **provenance(location),  # type: ignore[typeddict-item]
        title=paging.shortened(parsed.title, 300),
        content="",
        claims=[],
        drafts=paging.take((p for p in named if p.startswith("wiki/inbox/") and p != location.path), 1500),
        backlinks=paging.take(dict.fromkeys(linking), 800),
        commit=session.snapshot.branch(location.branch).commit,
        nextCursor=None,
    )
    if warnings := [*session.held_back(location.path), *([parsed.problem.message] if parsed.problem else [])]:
        page["warning"] = " ".join(warnings)
    if location.curated and (outdated := session.sources().outdated_in(location.path)):
        page["outdated"] = paging.take(outdated, 1500)
    long_parts = {"claims": list(map(_bounded, parsed.claims)), "content": text.removeprefix(BOM)}
    page["nextCursor"] = paging.fill(page, long_parts, arguments.cursor)
    return page


def digest(session: Session, cursor: str | None, beside: Any = "") -> Page:
    """Derived at each call, never stored, so it cannot go stale or hold what the caller may not read."""
    of_gitmem = Provenance(path=page_names.DIGEST, client="gitmem", curated=False)
    page = Page(**of_gitmem, title="Wiki digest", content="", claims=[], drafts=[], nextCursor=None)  # type: ignore[typeddict-item]
    lines = (line for file in session.view().pages() for line in _digest_lines(session, file))
    shown, page["nextCursor"] = paging.page_by_count(lines, str, cursor, paging.room_beside([page, beside]))
    page["content"] = "".join(shown) or "The wiki has no pages yet.\n"
    return page


def _digest_lines(session: Session, file: IndexedFile) -> Iterator[str]:
    yield f"- {one_line(file.title or '', 200)} ({file.location.path}, {_whose(file.location)})\n"
    claims = json.loads(file.claims or "[]")
    outdated = session.sources().by_text(file.location.path) if claims and file.location.curated else {}
    for claim in claims:
        marks = " [contested]" if is_contested(claim) else ""
        if str(claim.get("text", "")) in outdated:
            marks += " [outdated]"
        if wiki.is_stale(claim.get("updatedAt") or file.updated, session.now):
            marks += " [stale]"
        yield f"  - {one_line(str(claim.get('text', '')), 400)}{marks}\n"


def _whose(location: paths.Location) -> str:
    return "curated" if location.curated else f"unreviewed, by {location.client}"


def _bounded(claim: Claim) -> Claim:
    """`content` has all of a claim that is too long to list."""
    if len(to_json(claim)) <= _CLAIM_CHARS:
        return claim
    return {key: paging.shortened(str(claim[key]), 900) for key in ("id", "text", "status") if key in claim}
