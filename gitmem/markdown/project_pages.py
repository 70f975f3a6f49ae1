"""Whose page a project's page is. Its name is only a label, so its front matter says."""

import re
from contextlib import suppress
from urllib.parse import quote

from gitmem.base.errors import Conflict, Invalid
from gitmem.markdown.front_matter import FrontMatter
from gitmem.rules import projects
from gitmem.rules.identity import Identity

KEY = "gitmemProject"
_STATED = re.compile(rf"""(?m)^{KEY}: *["']?(name=\S+)&page=([^\s"']+)""")


def identity_of(path: str, text: str | None) -> Identity:
    """A page that does not say, or that was copied from another by hand, goes by its name alone."""
    name = projects.of_page(path)
    if name and (stated := _STATED.search(text or "")) and stated[2] == quote(name):
        return Identity.decode(stated[1])
    return Identity(name, is_old=bool(name))


def stating(path: str, text: str, identity: Identity) -> str:
    if identity.is_only_a_name and not _STATED.search(text):
        return text
    with suppress(Invalid):  # front matter that does not parse is the person's to mend
        page = FrontMatter(text)
        if identity.is_only_a_name:
            return page.without(KEY)
        return page.with_value(KEY, f"{identity.encode()}&page={quote(projects.of_page(path))}")
    return text


def kept_for(identity: Identity, path: str, before: str | None, after: str) -> str:
    """A page after an edit that was meant for this project's. A new page comes to say so, and none stops saying so."""
    if identity.is_another_than(had := identity_of(path, before)):
        raise Conflict(
            f"{path} has meanwhile become the page of another project with that name.",
            "Nothing was changed. Make the change again, with `project` as its target.",
        )
    whose = identity if before is None else had
    return after if identity_of(path, after) == whose or whose.is_only_a_name else stating(path, after, whose)
