"""Applying an edit to a file, in any mode."""

import re
from collections import Counter
from dataclasses import replace

from gitmem.base.errors import Conflict, Invalid, NotFound
from gitmem.base.text import one_line
from gitmem.markdown import entries, project_pages, sections, wiki
from gitmem.markdown.diff import changed_lines
from gitmem.markdown.edit import Edit
from gitmem.markdown.lines import BOM, Document, line_end
from gitmem.markdown.merge import Merged, describe_clashes, dressed
from gitmem.markdown.merge_files import merge_file
from gitmem.markdown.patch import apply_patch, looks_like_diff
from gitmem.markdown.sections import Sections
from gitmem.rules.identity import Identity
from gitmem.rules.paths import Location

_REDO_HINT = "Nothing was changed. Read it again with memory_get, and redo the change on what is there now."


def apply(edit: Edit, location: Location, text: str | None) -> str | None:
    """The file after the edit; None is no file."""
    result = _applied(edit, location, text)
    if result is None or not edit.project:
        return result
    return project_pages.kept_for(Identity.decode(edit.project), location.path, text, result)


def _applied(edit: Edit, location: Location, text: str | None) -> str | None:
    path, is_page = location.path, location.path.startswith("wiki/")
    if edit.mode in ("delete", "replace") or (edit.mode == "rewrite" and edit.heading):
        _require_file(path, text)
    if edit.mode == "delete" and not edit.heading:
        return None
    if edit.mode == "promote" or (edit.mode == "append" and _goes_in_notes(path, text, edit.heading)):
        return wiki.update(path, text, edit)
    if is_page and (edit.mode == "append" or edit.heading):
        edit = replace(edit, content=wiki.defused(edit.content), heading=edit.heading and wiki.defused(edit.heading))
    if is_page and edit.heading and edit.mode != "append":
        result = _with_page_section_changed(edit, text or "", edit.heading)
    else:
        result = apply_to_text(edit, path, text or "")
    check_unforged(location, text, result)
    return result


def apply_since(edit: Edit, location: Location, base: str | None, text: str | None) -> str | None:
    """The file after an edit of its version `base`. What has changed since is kept, or is a conflict."""
    if edit.mode == "delete" and edit.heading:
        return without_section(edit, location, base, text)
    result = settled(location.path, merge_file(location, base, text, apply(edit, location, base)))
    if edit.heading:
        check_confined(edit.heading, location, text, result)
    check_unforged(location, text, result)
    return result


def without_section(edit: Edit, location: Location, base: str | None, text: str | None) -> str | None:
    """Today's file without a section, if that holds nothing that it did not in `base`. What has left it stays."""
    result = apply(edit, location, text)
    seen, going = (
        changed_lines(Document(old or "").lines, Document(new or "").lines)[1]
        for old, new in ((base, apply(edit, location, base)), (text, result))
    )
    if unseen := Counter(going) - Counter(seen):
        raise _changed_since(location, f"the section has gained {one_line(next(iter(unseen)), 200)!r}")
    return result


def check_confined(heading: str, location: Location, text: str | None, result: str | None) -> None:
    """A merge follows moved lines, but the rewrite of one section must not follow them out of it."""
    before, after = (Document(apply(Edit("delete", heading=heading), location, each) or "") for each in (text, result))
    added, removed = changed_lines(before.lines, after.lines)
    if added or removed:
        raise _changed_since(location, f"{one_line((removed or added)[0], 200)!r} has moved to another section")


def _changed_since(location: Location, how: str) -> Conflict:
    return Conflict(f"The change conflicts with later ones in {location.path}: {how}.", _REDO_HINT)


def check_unforged(location: Location, old: str | None, new: str | None) -> None:
    if location.holds_entries:
        entries.check_unforged(old or "", new or "")
    elif location.path.startswith("wiki/"):
        wiki.check_unforged(old or "", new or "")


def apply_to_text(edit: Edit, name: str, text: str) -> str:
    """The modes that mean the same for a file and for an entry's content."""
    if edit.mode == "append":
        return sections.append(text, edit.content, edit.heading)
    if edit.mode == "patch":
        return apply_patch(name, text, edit.content)
    if edit.mode == "replace":
        return _replace(name, text, edit.old or "", edit.content)
    return _with_section_changed(edit, Sections(text)) if edit.heading else styled_like(edit.content, text)


def _with_section_changed(edit: Edit, by_section: Sections) -> str:
    assert edit.heading
    if edit.mode == "delete":
        return by_section.without(edit.heading)
    return by_section.rewritten(edit.heading, edit.content)


def _with_page_section_changed(edit: Edit, text: str, heading: str) -> str:
    """A page's markers stay: its Notes are what stands between them, and a section of those ends where they do."""
    document = Document(text)
    human = wiki.block_range(document.lines, wiki.HUMAN)
    if human and wiki.names_the_notes(heading):
        return document.spliced((*human, sections.as_block(edit.content)))
    return _with_section_changed(edit, sections_with(heading, text))


def sections_with(heading: str, text: str) -> Sections:
    """The part of a text to look for a heading in: a wiki page's notes if they have it, else the whole."""
    notes = Sections(text, within=wiki.block_range(Document(text).lines, wiki.HUMAN))
    return notes if notes.headings.find(heading) else Sections(text)


def check_append(content: str, text: str | None) -> None:
    """Appending a diff or a whole file is a slip of the mode, and would leave a mess."""
    if looks_like_diff(content):
        raise Invalid(
            "The content is a diff, but the mode is append.",
            "Set mode to `patch` to apply it. To store a diff as text, put it in a code fence.",
        )
    if is_copy_of(content, text):
        raise Invalid(
            "The content is a copy of the whole file, but the mode is append.",
            "Send only the new lines; or set mode to `rewrite`, with the `commit` from memory_get as `base`.",
        )


def is_copy_of(content: str | None, text: str | None) -> bool:
    own, sent = ({line.strip() for line in Document(each or "").lines} - {""} for each in (text, content))
    substantial = len(own) > 1 or any(line.startswith("# ") for line in own)
    return substantial and len(own & sent) >= 0.8 * len(own)


def settled(path: str, merged: Merged) -> str | None:
    if merged.clashes:
        raise Conflict(
            f"The change conflicts with later ones in {path}: {describe_clashes(merged.clashes)}.",
            _REDO_HINT,
        )
    return merged.ours


def styled_like(content: str, text: str) -> str:
    """A whole new file, with the old one's BOM and line ends, and its very bytes for the lines that stay."""
    if not text:
        return content
    return dressed(Document(content).lines, Document(text))


def _require_file(path: str, text: str | None) -> None:
    if text is None:
        raise NotFound(f"There is no file {path}.", "List the files with memory_list; append mode creates one.")


def _goes_in_notes(path: str, text: str | None, heading: str | None) -> bool:
    """On a wiki page, appended text belongs in the human notes, unless a section of the writer's own is named."""
    if not path.startswith("wiki/") or (text and wiki.HUMAN[0] not in text):
        return False
    lines = Document(text or "").lines
    page = Sections(text or "")
    if not (section := page.headings.find(heading) if heading else None):
        return True
    end = page.end_of(section)
    blocks = filter(None, (wiki.block_range(lines, pair) for pair in (wiki.HUMAN, wiki.GENERATED, wiki.RELATED)))
    return any(first <= end and section.start <= last for first, last in blocks)


def _replace(name: str, text: str, old: str, new: str) -> str:
    # Matched with LF line ends, since that is how a model sends them whatever the file has.
    plain, old = text.replace("\r\n", "\n"), old.removeprefix(BOM).replace("\r\n", "\n")
    start = plain.find(old)
    if start < 0:
        raise Conflict(f"`old` is not in {name}.", "Read it again with memory_get, and copy the text exactly.")
    if (again := plain.find(old, start + 1)) >= 0:
        first, second = (plain.count("\n", 0, at) + 1 for at in (start, again))
        where = f"on line {first}" if first == second else f"at lines {first} and {second}"
        raise Conflict(
            f"`old` is in {name} more than once, {where}.",
            "Include more of the text around it, so that it occurs once.",
        )
    end = start + len(old)
    is_whole_line = plain[start - 1 : start] in ("", "\n", BOM) and plain[end : end + 1] == "\n"
    if is_whole_line and not new and not old.endswith("\n"):
        end += 1  # removing a whole line leaves no blank one
    for dropped in re.finditer("\r\n", text):  # each CR that `plain` lacks moves the later places on by one
        start, end = (at + 1 if dropped.start() < at else at for at in (start, end))
    return text[:start] + new.removeprefix(BOM).replace("\r\n", "\n").replace("\n", line_end(text)) + text[end:]
