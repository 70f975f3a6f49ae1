"""An edit of one file. Updates apply it once; proposals record it and apply it again later."""

from dataclasses import dataclass, field
from typing import Literal

from gitmem.markdown.claims import Claim

Mode = Literal["append", "replace", "patch", "rewrite", "promote", "delete"]


@dataclass(frozen=True)
class Edit:
    mode: Mode
    # For `promote`, the notes of the inbox page, so that later changes to that page do not count.
    content: str = ""
    heading: str | None = None
    old: str | None = None
    claims: list[Claim] = field(default_factory=list)
    title: str | None = None
    # For a wiki page's front matter: who, and when.
    source: str = ""
    time: str = ""
    # For a project's page: the stored name of the project that the edit is meant for.
    project: str = ""
