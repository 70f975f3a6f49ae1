"""What an item of memory_tidy is, and the parts that its kinds share."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from gitmem.base.text import one_line, visible
from gitmem.currency.records import Dismissal
from gitmem.markdown.lines import Document
from gitmem.markdown.statements import Statement
from gitmem.memory.session import Session
from gitmem.operations.history.line_undo import Call, replacing_line
from gitmem.operations.notes.similar_notes import Similar
from gitmem.rules.branches import MAIN
from gitmem.search.view import Found

Kind = Literal["outdated", "oversize", "similar", "promote"]
# A longer note is a document, and not one fact.
ONE_FACT_CHARS = 1000


class Item(TypedDict):
    # For `dismiss`.
    id: str
    kind: Kind
    why: str
    ids: NotRequired[list[str]]
    path: NotRequired[str]
    line: NotRequired[int]
    texts: list[Similar]
    # It has all the text that it would store, so read it first. Left out where only a curator's own edit will do.
    call: NotRequired[Call]


class Chore(NamedTuple):
    item: Item
    # What settles it for good.
    dismissal: Dismissal


def chore_of(kind: Kind, about: Iterable[str], why: str, texts: list[Similar], call: Call | None) -> Chore:
    dismissal = Dismissal(kind, tuple(about))
    item = Item(id=dismissal.item_id, kind=kind, why=why, texts=texts)
    if ids := [each["id"] for each in texts if "id" in each]:
        item["ids"] = ids
    if line := next((each for each in texts if "line" in each), None):
        item.update({"path": line["path"], "line": line["line"]})
    return Chore(item | {"call": call} if call else item, dismissal)


def trusted_line(session: Session, path: str, statement: Statement) -> Similar:
    shown = Similar(path=path, client=MAIN, curated=True, line=statement.line, text=one_line(statement.text, 400))
    stored = session.project_of_page(path)
    return shown | {"project": session.known_projects().resolve(stored)} if stored else shown


def as_one_line(note: Found) -> str | None:
    """A note's text as a line of trusted memory, if it can be one as it is."""
    text = note.text.strip()
    fits = "\n" not in text and len(text) <= ONE_FACT_CHARS and visible(text) == text
    return text.removeprefix("- ") if fits else None


def correcting(session: Session, path: str, statement: Statement, note: Found | None) -> Call | None:
    """The call that puts a note's words in place of a trusted line or, with no note, takes that line out."""
    if statement.claim is not None:
        named_by = "id" if "id" in statement.claim else "text"
        claim = {named_by: statement.claim[named_by], "status": "superseded"}
        return Call(tool="wiki_update", arguments={"slug": path, "claims": [claim]}) if len(str(claim)) < 2000 else None
    text = session.snapshot.branch(MAIN).text(path) or ""
    if not note:
        return replacing_line(path, text, statement.line, None)
    if not (words := as_one_line(note)) or note.location.private:
        return None
    bullet = re.match(r"\s*(?:(?:[-*+]|\d+[.)]) +)?", Document(text).lines[statement.line - 1])
    call = replacing_line(path, text, statement.line, (bullet[0] if bullet else "") + words)
    return call and Call(tool=call["tool"], arguments=call["arguments"] | {"sources": [note.entry_id]})
