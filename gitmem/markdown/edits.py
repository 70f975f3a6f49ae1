"""An edit of one file, in any mode. Updates apply it once; proposals record it and apply it again later."""

import re
from dataclasses import dataclass, field
from typing import Literal

from gitmem.errors import Conflict, Invalid, NotFound
from gitmem.markdown import entries, sections, wiki
from gitmem.markdown.claims import Claim
from gitmem.markdown.lines import BOM, Document, line_end
from gitmem.markdown.merge import Merged, describe_clashes, dressed
from gitmem.markdown.merge_files import merge_file
from gitmem.markdown.patch import apply_patch, looks_like_diff
from gitmem.paths import Location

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


def apply(edit: Edit, location: Location, text: str | None, base: str | None = None) -> str | None:
    """The file after the edit; None is no file. `base` is the version that a rewrite was made from."""
    path = location.path
    if edit.mode == "delete":
        _require_file(path, text)
        return None
    if edit.mode == "promote" or (edit.mode == "append" and _goes_in_notes(path, text, edit.heading)):
        return wiki.update(
            path,
            text,
            content=edit.content,
            heading=edit.heading,
            claims=edit.claims,
            title=edit.title,
            source=edit.source,
            time=edit.time,
            from_draft=edit.mode == "promote",
        )
    if edit.mode == "rewrite":
        result = settled(path, merge_file(location, base, text, styled_like(edit.content, base or text or "")))
    elif edit.mode == "append" and path.startswith("wiki/"):
        result = sections.append(text or "", wiki.defused(edit.content), edit.heading and wiki.defused(edit.heading))
    else:
        result = apply_to_text(edit, path, _require_file(path, text) if edit.mode == "replace" else text or "")
    check_unforged(location, text, result)
    return result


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
    return _replace(name, text, edit.old or "", edit.content)


def check_append(content: str, text: str | None) -> None:
    """Appending a diff or a whole file is a slip of the mode, and would leave a mess."""
    if looks_like_diff(content):
        raise Invalid(
            "The content is a diff, but the mode is append.",
            "Set mode to `patch` to apply it. To store a diff as text, put it in a code fence.",
        )
    if text and is_copy_of(content, text, share=0.8):
        raise Invalid(
            "The content is a copy of the whole file, but the mode is append.",
            "Send only the new lines; or set mode to `rewrite`, with the `commit` from memory_get as `base`.",
        )


def is_copy_of(content: str, text: str, share: float) -> bool:
    own, sent = ({line.strip() for line in Document(each).lines} - {""} for each in (text, content))
    substantial = len(own) > 1 or any(line.startswith("# ") for line in own)
    return substantial and len(own & sent) >= share * len(own)


def settled(path: str, merged: Merged) -> str | None:
    if merged.clashes:
        raise Conflict(
            f"The change conflicts with later ones in {path}: {describe_clashes(merged.clashes)}.",
            "Nothing was changed. Read it again with memory_get, and redo the change on what is there now.",
        )
    return merged.ours


def styled_like(content: str, text: str) -> str:
    """A whole new file, with the old one's BOM and line ends, and its very bytes for the lines that stay."""
    if not text:
        return content
    return dressed(Document(content).lines, Document(text))


def _require_file(path: str, text: str | None) -> str:
    if text is None:
        raise NotFound(f"There is no file {path}.", "List the files with memory_list; append mode creates one.")
    return text


def _goes_in_notes(path: str, text: str | None, heading: str | None) -> bool:
    """On a wiki page, appended text belongs in the human notes, unless a section of the writer's own is named."""
    if not path.startswith("wiki/") or (text and wiki.HUMAN[0] not in text):
        return False
    lines = Document(text or "").lines
    found = sections.headings(lines)
    if not (section := heading and sections.find_heading(found, heading)):
        return True
    end = sections.section_end(found, section, len(lines), with_subsections=True)
    blocks = filter(None, (wiki.block_range(lines, pair) for pair in (wiki.HUMAN, wiki.GENERATED, wiki.RELATED)))
    return any(first <= end and section.line <= last for first, last in blocks)


def _replace(name: str, text: str, old: str, new: str) -> str:
    # Matched with LF line ends, since that is how a model sends them whatever the file has.
    plain, old = text.replace("\r\n", "\n"), old.removeprefix(BOM).replace("\r\n", "\n")
    start = plain.find(old)
    if start < 0:
        raise Conflict(f"`old` is not in {name}.", "Read it again with memory_get, and copy the text exactly.")
    if (again := plain.find(old, start + 1)) >= 0:
        first, second = (plain.count("\n", 0, at) + 1 for at in (start, again))
        raise Conflict(
            f"`old` is in {name} more than once, at lines {first} and {second}.",
            "Include more of the text around it, so that it occurs once.",
        )
    end = start + len(old)
    if (
        not new
        and plain[start - 1 : start] in ("", "\n", BOM)
        and plain[end : end + 1] == "\n"
        and not old.endswith("\n")
    ):
        end += 1  # removing a whole line leaves no blank one
    for dropped in re.finditer("\r\n", text):
        start += dropped.start() < start
        end += dropped.start() < end
    return text[:start] + new.removeprefix(BOM).replace("\r\n", "\n").replace("\n", line_end(text)) + text[end:]
