"""Wiki pages and other files as a person reads them."""

from itertools import islice
from typing import Any

from gitmem.base.text import one_line
from gitmem.markdown import wiki
from gitmem.memory.session import Needs, Session, no_such_file
from gitmem.operations.operation import operation, provenance
from gitmem.operations.wiki.page_names import pages_named
from gitmem.operations.wiki.wiki_update import claim_version

_PAGE = 100


@operation(Needs.DISK)
def list_pages(session: Session, skip: int) -> dict[str, Any]:
    """The trusted ones first."""
    files = list(islice(session.view().pages(), skip, skip + _PAGE + 1))
    return {
        "pages": [{**provenance(each.location), "title": each.title} for each in files[:_PAGE]],
        "earlier": max(skip - _PAGE, 0) if skip else None,
        "later": skip + _PAGE if len(files) > _PAGE else None,
    }


@operation(Needs.DISK)
def whole_page(session: Session, path: str) -> dict[str, Any]:
    location = session.to_read(path)
    if (text := session.snapshot.text(location)) is None:
        raise no_such_file(location.path)
    page, view, name = wiki.read(location.path, text), session.view(), wiki.stem(location.path)
    is_page = location.path.startswith("wiki/")
    linking = view.linking_to("wiki", wiki.slugify(name))
    backlinks = {each.entry_id or each.location.path: each for each in linking if each.location != location}
    outdated = session.sources().by_text(location.path) if location.curated else {}

    def shown(claim: dict[str, Any]) -> dict[str, Any]:
        updated = claim.get("updatedAt") or page.fields.get("updatedAt")
        about = {"updated": updated, "stale": wiki.is_stale(updated, session.now)}
        flag = outdated.get(str(claim.get("text", "")))
        return {"fields": claim, "version": claim_version(claim), "outdated": flag} | about

    return {
        **provenance(location),
        "text": text,
        "title": page.title if is_page else location.path,
        "problem": page.problem and page.problem.message,
        "project": session.known_projects().resolve(session.project_of_page(location.path)),
        "commit": session.snapshot.branch(location.branch).commit,
        "claims": list(map(shown, page.claims)) if is_page else [],
        "outdated": [flag | {"text": line} for line, flag in outdated.items()],
        "namesakes": [
            provenance(each.location) for each in pages_named(view, name) if is_page and each.location != location
        ],
        "backlinks": [
            {**provenance(each.location), "text": one_line(each.text, 120)}
            | ({"id": each.entry_id} if each.entry else {})
            for each in backlinks.values()
        ],
    }
