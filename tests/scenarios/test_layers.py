"""The rules of docs/architecture.md that imports alone do not show."""

import json
import re
from collections import Counter

import pytest
from support import TOP
from support.world import refused

from gitmem.base.errors import Forbidden
from gitmem.memory.session import Needs
from gitmem.operations.operation import invoke, operation, task
from gitmem.rules.access import Caller, Rights
from gitmem.store.refs import Refs

PACKAGE = TOP / "gitmem"
# Two files keep a database of their own, and the Memos importer reads that of another program.
SQL_PLACES = ("search/", "base/database.py", "workspace/state.py", "importers/memos.py")


@pytest.mark.parametrize(
    "pattern, places",
    [
        (r"\.execute\w*\(|\.passages\(|\bGLOB\b", SQL_PLACES),
        (r"\bgit\.(run|command)\(|\bGit\(|import pygit2", ("store/", "markdown/diff.py")),
        (r"sys\.platform|F_FULLFSYNC|import ctypes", ("base/system.py",)),
        (r"memory\.(call|call_alone|open)\(", ("operations/", "sync/", "purge/", "importers/", "admin/", "clients/")),
        (r"require_owner\(", ("rules/", "operations/", "clients/")),
        (r"Proposed-by|Accepted-by|Changed-entry|Reverts:|Reworded|\.trailers", ("store/message.py",)),
    ],
    ids=["SQL", "git", "the OS", "sessions", "the owner", "trailers"],
)
def test_each_thing_is_done_in_its_own_place(pattern, places):
    holding = [str(file.relative_to(PACKAGE)) for file in PACKAGE.rglob("*.py") if re.search(pattern, file.read_text())]
    assert [name for name in holding if not name.startswith(places)] == []
    assert holding


def test_the_top_of_the_package_has_only_folders_and_the_architecture_page_names_each():
    page = (TOP / "docs/architecture.md").read_text()
    assert sorted(file.name for file in PACKAGE.glob("*.py")) == ["__init__.py", "__main__.py"]
    assert [file.parent.name for file in PACKAGE.glob("*/__init__.py") if f"`{file.parent.name}/`" not in page] == []


@pytest.mark.parametrize("tool", ["memory_get", "memory_search", "memory_list"])
def test_a_call_reads_a_branch_once(world, monkeypatch, tool):
    note = world["claude"].add("One note.")
    arguments = {"path": note["id"]} if tool == "memory_get" else {}
    world["claude"].call(tool, **arguments)
    reads, read = Counter(), Refs.read
    monkeypatch.setattr(Refs, "read", lambda refs, name: reads.update([name]) or read(refs, name))
    world["claude"].call(tool, **arguments)
    assert reads["ns/claude"] == 1


def test_invoke_supplies_and_enforces_what_is_declared(world):
    def files_on_main(session):
        return list(session.snapshot.branch("main").files())

    memory, codex = world.memory(), Caller("codex", pinned=True)
    assert invoke(memory, codex, operation(Needs.NOTHING)(files_on_main)) == []
    world.write("MEMORY.md", "- by hand\n")
    assert invoke(memory, codex, operation(Needs.NOTHING)(files_on_main)) == []
    assert invoke(memory, codex, operation(Needs.FRESH_DISK)(files_on_main)) == ["MEMORY.md"]
    for caller, declared in [
        (codex, operation(Needs.NOTHING, role=Rights.require_curator)(files_on_main)),
        (Caller("owner", True, frozenset({"write"})), operation(Needs.NOTHING)(files_on_main)),
        (codex, task(owner_only="do that")(lambda *_: None)),
        (Caller("owner", pinned=False), task(owner_only="do that")(lambda *_: None)),
    ]:
        with pytest.raises(Forbidden):
            invoke(memory, caller, declared)


@pytest.mark.parametrize(
    "content, metadata, cause",
    [(" ", {"a": 1}, "empty"), ("x", {"tags": 1}, "tags"), ("x", {"Visibility": "private"}, "Spell it")],
)
def test_append_update_and_import_refuse_the_same_notes(world, content, metadata, cause):
    claude = world["claude"]
    with refused("invalid", cause):
        claude.add(content, **metadata)
    with refused("invalid", cause):
        claude.update(claude.add("Sound.")["id"], content, mode="rewrite", metadata=metadata)
    line = json.dumps({"content": content, "metadata": metadata})
    assert cause in world.cli("import", "-", stdin=line, code=1).stderr


@pytest.mark.parametrize("metadata", [{"reaction": "+1"}, {"filterName": "x"}, {"project": 7}, {"project": {"a": 1}}])
def test_whatever_an_import_could_store_can_be_found_pinned_and_exported(world, metadata):
    world.cli("import", "-", stdin=json.dumps({"id": "odd", "content": "not a filter", "metadata": metadata}))
    world["owner"].update("odd", metadata={"pinned": True})
    assert world["claude"].get("odd")["metadata"] == metadata | {"pinned": True}
    assert world.cli_json("import", "-", stdin=world.cli("export").stdout)["alreadyThere"] == 1
    assert "filterName" in metadata or world["claude"].snippets("filter") == ["not a filter"]
