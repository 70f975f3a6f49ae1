"""From a slug or a path to wiki pages."""

from gitmem import paths
from gitmem.errors import Invalid
from gitmem.markdown import wiki
from gitmem.session import Session
from gitmem.text import one_line

DIGEST = "index"


def as_path(session: Session, slug: str) -> str | None:
    """The path that a `slug` argument spells out, if it does. `CI/CD` is a name."""
    name = slug.strip().removeprefix("./")
    if name.lower().startswith(("syntheses/", "inbox/")) or (
        "/" in name and paths.is_markdown(name) and not name.lower().startswith(("/", "wiki/", "memory/"))
    ):
        name = f"wiki/{name}"
    if not name.lower().startswith(("wiki/", "memory/", "/", "../")) and "/../" not in name:
        return None
    path = session.path(name if paths.is_markdown(name) else f"{name}.md")
    if not path.startswith("wiki/"):
        raise Invalid(f"{path} is not a wiki page.", "Use memory_get and memory_update for other files.")
    return path


def as_slug(name: str) -> str:
    name = name.strip()
    slug = wiki.slugify(name[:-3] if paths.is_markdown(name) else name)
    if not slug:
        raise Invalid(f"The slug {one_line(name, 60)!r} has no letter or digit.", "Name the page, as in `queue`.")
    return slug
