"""Codex's own memory: one folder for all projects, in which each part names the folder that it applies to."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from gitmem.base.times import parsed_time
from gitmem.importers import markdown_folder
from gitmem.importers.claude_memory import project_at
from gitmem.importers.records import Record, Skipped, Source
from gitmem.markdown.blocks import outline
from gitmem.markdown.lines import Document
from gitmem.rules.identity import Identity
from gitmem.rules.store_places import absolute

# Its MEMORY.md has `applies_to: cwd=A and cwd=B; …`, and a session's recap has `cwd: A`.
_APPLIES_TO = re.compile(r"(?m)^(?:applies_to: *cwd=|cwd: *)([^;\n]+)")
# By file, the level of the headings at which it is cut into notes.
_CUT_AT = {"MEMORY.md": 1, "memory_summary.md": 2}
# These only repeat or list the rest.
_DERIVED_FILES = ("raw_memories.md", "phase2_workspace_diff.md", "instructions.md")
_DERIVED_SECTION = "What's in Memory"


def read() -> Source:
    folder = absolute(os.environ.get("CODEX_HOME") or "~/.codex") / "memories"
    items: list[Record | Skipped] = []
    for each in markdown_folder.walk(folder)[0] if folder.is_dir() else ():
        if isinstance(each, Skipped):
            items.append(each)
        elif each.name not in _DERIVED_FILES:
            whole = markdown_folder.record_of(each, folder, Identity())
            level = _CUT_AT.get(str(each.relative_to(folder)))
            items += [whole] if isinstance(whole, Skipped) else map(_placed, _cut(whole, level) if level else [whole])
    if not items:
        why = "It keeps one only if its `memories` feature is on. If it keeps it elsewhere, set CODEX_HOME."
        return Source([], 0, warnings=[f"Codex has no memory in {folder}. {why}"])
    return Source(items, len(items), is_one_project=False)


def _cut(whole: Record, level: int) -> Iterator[Record]:
    """A note for each section, known by its heading and its folder, since Codex rewrites the file in another order."""
    lines = Document(whole.content.removeprefix("v1\n")).lines
    starts = {each.start: each.title for each in outline(lines).headings if each.level <= level}
    seen: Counter[str] = Counter()
    for start, end in pairwise(sorted({0, *starts, len(lines)})):
        title, body = starts.get(start, "Introduction"), lines[start + 1 if start in starts else start : end]
        place = " in ".join([title, *_folders("\n".join(body))[:1]])
        seen[place] += 1
        part = f"#{place}" + (f" ({seen[place]})" if seen[place] > 1 else "")
        if title != _DERIVED_SECTION and "".join(body).strip():
            name, file = whole.where + part, whole.metadata.imported_file + part
            metadata = whole.metadata.changed({"title": title.removeprefix("Task Group: ")[:300], "importedFile": file})
            yield replace(whole, where=name, key=name, content="\n".join(lines[start:end]).strip(), metadata=metadata)


def _folders(text: str) -> list[str]:
    found = _APPLIES_TO.search(text)
    listed = (
        each.strip().strip("`") for each in re.split(r"(?:,| and| plus) +(?:cwd=)?(?=[/~`])", found[1] if found else "")
    )
    return [path for path in listed if path.startswith(("/", "~"))]


def _placed(record: Record) -> Record:
    """It is a project's if all the folders that it applies to are in that one project."""
    found = [project_at(absolute(path)) for path in _folders(record.content)]
    project = found[0] if len({tuple(each.keys[:1]) for each in found}) == 1 else Identity()
    stamp = re.search(r"(?m)^updated_at: *(\S+)", record.content)
    time = parsed_time(stamp[1]) if stamp else None
    metadata = record.metadata.changed({"project": project.name or None})
    return replace(record, client="codex", time=time or record.time, metadata=metadata, place=project.fields())
