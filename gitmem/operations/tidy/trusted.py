"""Items about trusted memory: lines whose sources have gone, and files that have grown too long."""

from collections import Counter
from collections.abc import Iterator

from gitmem.base.phrases import why_outdated
from gitmem.markdown import wiki
from gitmem.markdown.blocks import body_start, outline
from gitmem.markdown.headings import as_line
from gitmem.markdown.lines import Document
from gitmem.memory.session import Session
from gitmem.operations.files.editing import size_warnings
from gitmem.operations.history.line_undo import Call
from gitmem.operations.notes.similar_notes import shown_note
from gitmem.operations.tidy.items import Chore, chore_of, correcting, trusted_line
from gitmem.rules import paths, projects
from gitmem.rules.branches import MAIN
from gitmem.search.view import Found


def outdated_lines(session: Session, files: list[str]) -> Iterator[Chore]:
    for path in files:
        flagged = list(session.sources().flagged(path))
        lines_of = Counter(flag["source"] for _, flag, _ in flagged)
        for statement, flag, dismissal in flagged:
            notes = [session.view().entry(each) for each in (flag["source"], *flag.get("supersededBy", ())[:1])]
            shared = [note for note in notes if note and not note.location.private]
            texts = [trusted_line(session, path, statement), *(shown_note(session, note) for note in shared)]
            correction = notes[1] if len(notes) > 1 else None
            # One correction cannot stand for each of several lines, and only a reader can tell which it is for.
            is_plain = lines_of[flag["source"]] == 1 or statement.claim is not None
            # One project's note must not rewrite what others are told.
            speaks_for_it = not correction or not correction.project or _is_on_its_page(session, correction, path)
            call = correcting(session, path, statement, correction) if is_plain and speaks_for_it else None
            advice = (
                "Dismiss it if the line still holds."
                if call
                else "Edit the line yourself, or dismiss this if it holds."
            )
            why = f"This line may be out of date: {why_outdated(flag)}. {advice}"
            yield chore_of("outdated", dismissal.about, why, texts, call)


def _is_on_its_page(session: Session, note: Found, path: str) -> bool:
    known = session.known_projects()
    return known.label_of(session.project_of_page(path)) == known.label_of(note.project)


def oversize_files(session: Session, files: list[str]) -> Iterator[Chore]:
    main = session.snapshot.branch(MAIN)
    for path in (each for each in files if each == paths.MEMORY_FILE or projects.of_page(each)):
        text = main.text(path) or ""
        if warnings := size_warnings(path, text, "has"):
            chore = chore_of("oversize", [path], warnings[0], [], _moving_a_section(session, path, text))
            chore.item["path"] = path
            yield chore


def _moving_a_section(session: Session, path: str, text: str) -> Call | None:
    """One that is about a project goes to that project's page. Failing that, the longest gets a page of its own."""
    lines = Document(text).lines
    headings = outline(lines, body_start(lines)).headings
    choices = []
    for heading, end in zip(headings, [*(each.start for each in headings[1:]), len(lines)], strict=False):
        body, slug = lines[heading.end : end], wiki.slugify(heading.title)
        if heading.level > 1 and slug and not wiki.names_the_notes(heading.title) and any(map(str.strip, body)):
            named = session.known_projects().mentioned_in(heading.title) if path == paths.MEMORY_FILE else {}
            page = session.page_of(min(named)) if len(named) == 1 else f"{paths.SYNTHESES}{slug}.md"
            choices.append((len(named) == 1, sum(map(len, body)), as_line(heading), page))
    if not choices:
        return None
    *_, title, page = max(choices)
    return Call(tool="memory_update", arguments={"target": path, "heading": title, "moveTo": page})
