"""From a slug or a path to wiki pages."""

from gitmem.base.errors import Invalid
from gitmem.base.text import one_line
from gitmem.markdown import wiki
from gitmem.memory.session import Session
from gitmem.rules import paths
from gitmem.search.view import IndexedFile, View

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


def pages_named(view: View, name: str) -> list[IndexedFile]:
    """The pages that a name means. `C#` does not mean the page C++, though both have the slug `c`."""
    name = name.strip()
    name = name[:-3] if paths.is_markdown(name) else name
    files = view.pages_with_slugs(wiki.slugify(name), wiki.second_slug(name))
    return [file for file in files if is_named(file.location.path, file.title or "", name)]


def is_named(path: str, title: str, name: str) -> bool:
    """Whether a name means a page that has its slug. The file's own name always does."""
    return name == wiki.stem(path) or not wiki.are_namesakes(name, title)
