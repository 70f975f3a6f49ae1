import json
from contextlib import suppress
from typing import Annotated, Any, NotRequired

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from gitmem.base import limits
from gitmem.base.errors import Conflict, Invalid, NotFound
from gitmem.base.text import is_blank, to_json
from gitmem.markdown import project_pages, wiki
from gitmem.markdown.claims import Claim
from gitmem.markdown.edit import Edit
from gitmem.markdown.entries import derived_id
from gitmem.markdown.metadata import storable_json
from gitmem.memory.session import Needs, Session
from gitmem.operations.arguments import AS_LIST, Arguments, Content, Label, OptionalLabel, validated
from gitmem.operations.files.editing import Heading, stamp, warnings_after
from gitmem.operations.operation import operation, tool
from gitmem.operations.paging import add_warnings
from gitmem.operations.wiki import page_names
from gitmem.operations.wiki.wiki_get import digest
from gitmem.rules import paths
from gitmem.rules.access import Rights
from gitmem.rules.branches import MAIN
from gitmem.rules.identity import Identity
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.writing import Change, check_shareable


def _checked_claims(claims: list[Any] | None) -> list[Claim]:
    limits.CONTENT.check(len(storable_json({"claims": claims}, "`claims`")), "`claims`")
    checked = list(map(_checked_claim, claims or []))
    ids = [claim["id"] for claim in checked if "id" in claim]
    if len(set(ids)) < len(ids):
        raise ValueError("must not give one id to two claims")
    return checked


def _checked_claim(given: Any) -> Claim:
    if isinstance(given, str) and given.lstrip().startswith('{"'):
        with suppress(ValueError, RecursionError):
            return _checked_claims([json.loads(given)])[0]
    claim = {"text": given} if isinstance(given, str) else given
    if not isinstance(claim, dict):
        raise ValueError("must be strings or objects")
    claim = {key: value for key, value in claim.items() if value is not None}
    if "id" in claim:
        claim["id"] = str(claim["id"])
    if not (isinstance(text := claim.get("text", claim.get("id")), str) and text.strip()):
        raise ValueError("must each have some `text`")
    if any(len(key) > 100 for key in claim):
        raise ValueError("must have short keys")
    if "evidence" in claim:
        listed = claim["evidence"] if isinstance(claim["evidence"], list) else [claim["evidence"]]
        items = [item if isinstance(item, dict) else {"note": str(item)} for item in listed]
        # OpenClaw reads `lines` only as a string.
        claim["evidence"] = [item | {"lines": str(item["lines"])} if "lines" in item else item for item in items]
    return claim


class WikiUpdate(Arguments):
    slug: Label = Field(description="The page's name.")
    content: Content | None = Field(None, description="Added to the page's notes.")
    claims: Annotated[list[Any] | None, AS_LIST, AfterValidator(_checked_claims)] = Field(
        None,
        description="Strings, or {text, id, status, confidence, evidence}. Upserted by id or, with none, by text.",
        json_schema_extra={"items": {"anyOf": [{"type": "string"}, {"type": "object"}]}},
    )
    title: OptionalLabel = None
    heading: Heading = None
    create: bool = Field(True, description="Default true.")
    refresh: bool = Field(False, description="Also return the digest.")


class Updated(TypedDict):
    path: str
    commit: str
    curated: bool
    warnings: NotRequired[list[str]]
    digest: NotRequired[str]
    digestCursor: NotRequired[str | None]


@tool("POST /wiki/{slug}", Needs.DISK, role=Rights.identity, scopes=("write",))
def wiki_update(session: Session, arguments: WikiUpdate) -> Updated:
    """Add notes and claims to a topic's wiki page, keeping all else on it. Unless you are a curator it goes to your
    inbox as a draft; offer that with memory_propose_update in promote mode."""
    return _update(session, arguments)


@operation(Needs.DISK, role=Rights.identity, scopes=("write",))
def edit_claim(session: Session, path: str, claim: dict[str, str], seen: str | None) -> Updated:
    """As a person does in a form. `seen` is the `claim_version` that the form showed, or None for a new claim."""
    return _update(session, validated(WikiUpdate, {"slug": path, "claims": [claim], "create": False}), seen)


def claim_version(claim: dict[str, Any]) -> str:
    return derived_id(*(str(claim.get(name, "")) for name in ("id", "text", "status")))


def _update(session: Session, arguments: WikiUpdate, seen_claim: str | None = None) -> Updated:
    claims = arguments.claims or []
    if is_blank(arguments.content or ""):
        arguments.refuse("heading", because="there is no `content` to put under it")
    if arguments.refresh:
        session.rights.require_any_scope(("read",))
    session.writer.scan(content=arguments.content, claims=to_json(claims), title=arguments.title, slug=arguments.slug)
    check_shareable(arguments.content or "", "`content`")
    location = session.to_write(page_names.as_path(session, arguments.slug) or _page_to_write(session, arguments.slug))
    path, project = location.path, Identity.decode(session.project_of_page(location.path))

    def build(version: Version) -> Change:
        text = version.text(path)
        if text is None and not arguments.create:
            raise NotFound(f"There is no page {path}.", "Leave `create` out to make it.")
        if seen_claim and seen_claim not in map(claim_version, wiki.read(path, text or "").claims):
            raise Conflict("That claim has changed since you opened it.", "Read it as it is now, and edit it again.")
        named_by_slug = text is None and "/" not in arguments.slug and not paths.is_markdown(arguments.slug)
        title = arguments.title or (arguments.slug.strip() if named_by_slug else None)
        edit = Edit("append", arguments.content or "", arguments.heading, claims=claims, title=title, **stamp(session))
        updated = project_pages.kept_for(project, path, text, wiki.update(path, text, edit))
        return Change({path: updated.encode()}, Message(f"{'Create' if text is None else 'Update'} {path}"))

    result = Updated(path=path, commit=session.commit(location.branch, build), curated=location.curated)
    add_warnings(result, warnings_after(session, result["commit"], [path]))
    if arguments.refresh:
        page = digest(session, None, beside=result)
        result.update({"digest": page["content"], "digestCursor": page["nextCursor"]})
    return result


def _page_to_write(session: Session, name: str) -> str:
    slug = page_names.as_slug(name)
    if slug == page_names.DIGEST:
        raise Invalid("`index` is the digest, which is derived from the pages.", "Choose another slug.")
    folder = paths.SYNTHESES
    if not session.rights.writes(paths.Location(f"{folder}{slug}.md", MAIN)):
        folder = paths.inbox_folder(session.rights.identity())
    location = session.to_write(f"{folder}{slug}.md")
    text = session.snapshot.text(location)
    if text is not None and page_names.is_named(location.path, wiki.read(location.path, text).title, name.strip()):
        return location.path
    # A person may have named the file `Q3 Plan.md`.
    view = session.view([location.branch])
    named = [file.location.path for file in page_names.pages_named(view, name)]
    free = location.path if text is None else f"{folder}{wiki.second_slug(name.strip())}.md"
    return next((path for path in named if path.startswith(folder)), free)
