"""Edits of Markdown as people really write it, and arguments that confine an edit."""

import pytest
from support.interfaces import over_stdio
from support.world import refused

START = (
    "# Memory\n\n## Ports\n\n- db 1\n\n### Old\n\n- ftp 2\n\n## People\n\n- Ann\n\n---\n\n*Last updated: 2027-01-01*\n"
)


def appended(world, text, content="- new", heading="Work"):
    world.write("MEMORY.md", text)
    world["openclaw"].accept(world["codex"].propose(content, heading=heading))
    return world.read()


@pytest.mark.parametrize(
    "before",
    [
        "## Build\n\n- ```sh\n  make\n  ```\n\n",
        "1. ```\n   ## Work\n   ```\n\n",
        "<!--\n## Work\n\n- old\n-->\n\n",
        "> ## Work\n> quoted\n\n",
        "~~~\n```\n# Work\n~~~\n\n",
        "<pre>\n\n## Work\n\n</pre>\n\n",
        "".join(f"{'  ' * depth}- deep\n" for depth in range(30)) + "\n",
    ],
)
def test_only_a_real_heading_is_a_section(world, before):
    assert appended(world, f"{before}## Work\n\n- a\n\n## End\n") == f"{before}## Work\n\n- a\n- new\n\n## End\n"


def test_a_comment_that_was_left_open_is_closed_first(world):
    assert appended(world, "<!-- note\n## Work\n") == "<!-- note\n## Work\n-->\n\n## Work\n\n- new\n"


@pytest.mark.parametrize(
    "title",
    [
        "## 🎯 Current Work",
        "## ⚙️ Current Work",
        "## **Current Work**",
        "## Current work:",
        "## Current Work #active #q1",
        "## Current Work (2027-01-02)",
        "## Current Work (updated Jan 2, 2027)",
        "### 2027-01-02 — _Current Work_ ##",
        "Current Work\n------------",
    ],
)
def test_the_one_near_match_is_the_section(world, title):
    assert appended(world, f"{title}\n\n- a\n", heading="Current Work") == f"{title}\n\n- a\n- new\n"


@pytest.mark.parametrize(
    ("title", "heading"),
    [
        ("C++", "C#"),
        ("Meeting 2027-01-01", "Meeting 2027-01-02"),
        ("✅ Tasks", "❌ Tasks"),
        ("Ports (staging)", "Ports"),
        ("Issue #12", "Issue"),
        ("Marketing 2026", "Marketing"),
        ("कल", "काल"),
    ],
)
def test_a_heading_that_says_something_else_is_no_match(world, title, heading):
    assert appended(world, f"## {title}\n\n- a\n", heading=heading) == f"## {title}\n\n- a\n\n## {heading}\n\n- new\n"


def test_several_near_matches_are_refused_and_listed(world):
    world.write("MEMORY.md", "## 🎯 Work\n\n- a\n")
    proposal = world["codex"].propose("- new", heading="Work")
    world["openclaw"].update("MEMORY.md", "## Work (2027-01-02)\n\n- b")
    with refused("invalid", "'## 🎯 Work' (line 1)", "'## Work (2027-01-02)' (line 5)"):
        world["codex"].propose("- other", heading="Work")
    assert [each["mergeable"] for each in world["codex"].proposals()] == [False]
    world["openclaw"].accept(proposal, mode="append", heading="🎯 Work", content="- new")
    assert world.read().startswith("## 🎯 Work\n\n- a\n- new\n")


@pytest.mark.parametrize(
    "footer",
    [
        "\n---\n\nLast updated: 2027-01-01\n",
        "\n---\n*Kept by the agent.*\n",
        "\n***\n\n## Next\n",
        "\n_Last updated: May_\n",
    ],
)
def test_an_item_joins_the_list_above_a_footer(world, footer):
    assert appended(world, f"## Work\n\n- a\n{footer}") == f"## Work\n\n- a\n- new\n{footer}"


def test_a_new_section_goes_above_the_files_footer_and_a_log_goes_on_at_its_end(world):
    assert appended(world, START) == START.replace("- Ann\n", "- Ann\n\n## Work\n\n- new\n")
    log = "## Log\n\nMonday.\n\n---\n\nTuesday.\n"
    world["owner"].update("memory/log.md", log)
    world["owner"].update("memory/log.md", "Wednesday.", heading="Log")
    assert world.read("memory/log.md") == log + "\nWednesday.\n"


def test_a_heading_confines_delete_and_rewrite(world):
    world.write("MEMORY.md", START)
    curator = over_stdio(world, "openclaw")
    base = curator.get("MEMORY.md")["commit"]
    curator.update("MEMORY.md", "## People\n\n- Bo", mode="rewrite", heading="People", base=base)
    assert world.read() == START.replace("Ann", "Bo")
    ids = [world["codex"].propose(mode="delete", heading=heading) for heading in ("Ports", "People")]
    curator.accept(ids[0])
    assert world.read() == "# Memory\n\n## People\n\n- Bo\n\n---\n\n*Last updated: 2027-01-01*\n"
    with refused("not_found", "'## People'"):
        curator.update("MEMORY.md", mode="delete", heading="Ports")
    curator.update("MEMORY.md", mode="delete", heading="People")
    assert world.read() == "# Memory\n\n---\n\n*Last updated: 2027-01-01*\n"


def test_removing_text_never_picks_one_of_two_sections(world):
    world.write("MEMORY.md", "## Ann\n\n### Likes\n\n- a\n\n## Bo\n\n### Likes\n\n- b\n")
    with refused("invalid", "line 3", "line 9"):
        world["openclaw"].update("MEMORY.md", mode="delete", heading="Likes")


def test_a_heading_confines_an_edit_of_an_entry_or_a_page(world):
    curator = world["openclaw"]
    note = curator.add("## A\n\none\n\n## B\n\ntwo")
    curator.update(note["id"], mode="delete", heading="A")
    curator.update(note["id"], "three", mode="rewrite", heading="B")
    assert curator.text(note["id"]) == "## B\n\nthree"
    page = curator.call("wiki_update", slug="a", content="one", heading="A")["path"]
    curator.update(page, "two", mode="rewrite", heading="A", base=curator.get(page)["commit"])
    assert "start -->\n### A\n\ntwo\n<!-- openclaw:human:end -->\n\n## Summary" in world.read(page)
    curator.update(page, "three", mode="rewrite", heading="Notes", base=curator.get(page)["commit"])
    assert "start -->\nthree\n<!-- openclaw:human:end -->\n\n## Summary" in world.read(page)


def test_an_argument_that_does_not_apply_is_refused(world):
    world.write("MEMORY.md", START)
    curator = world["openclaw"]
    note, base = curator.add("A note")["id"], curator.get("MEMORY.md")["commit"]
    tips = world.git("for-each-ref", "refs/heads")
    for word, tool, arguments in [
        (
            "heading",
            "memory_update",
            {"target": "MEMORY.md", "mode": "replace", "old": "1", "content": "2", "heading": "X"},
        ),
        ("heading", "memory_update", {"target": "MEMORY.md", "mode": "patch", "content": "@@\n-- Ann", "heading": "X"}),
        ("base", "memory_update", {"target": "MEMORY.md", "content": "- x", "base": base}),
        ("old", "memory_update", {"target": "MEMORY.md", "mode": "delete", "old": "- Ann"}),
        ("metadata", "memory_update", {"target": note, "mode": "delete", "metadata": {"archived": True}}),
        ("old", "memory_update", {"target": note, "old": "A", "metadata": {"pinned": True}}),
        ("heading", "wiki_update", {"slug": "a", "heading": "H", "content": "\ufeff"}),
        ("since", "memory_history", {"path": "MEMORY.md", "line": 1, "since": "1d"}),
        ("status", "memory_proposals", {"id": "a", "status": "accepted"}),
        ("cursor", "memory_get", {"path": "MEMORY.md", "cursor": "1"}),
    ]:
        with refused("invalid", f"`{word}`"):
            curator.call(tool, **arguments)
    assert world.git("for-each-ref", "refs/heads") == tips


def test_base_keeps_a_delete_from_removing_what_the_caller_has_not_seen(world):
    curator = world["openclaw"]
    page, note = curator.update("wiki/syntheses/a.md", "One"), curator.add("One")
    for target, written in [(page["path"], page), (note["id"], note)]:
        curator.update(target, "Two")
        with refused("conflict"):
            curator.update(target, mode="delete", base=written["commit"])
        assert "Two" in curator.text(target)


def test_a_second_id_is_not_taken_for_text(world):
    first, second = (world["owner"].add(text)["id"] for text in ("One", "Two"))
    for rest in ([second, "--archive"], [second], ["mistyped", "--pin"]):
        assert "second target" in world.cli("update", first, *rest, code=1).stderr
    world.cli("update", first, "Some more.", "--pin")
    assert world["owner"].snippets() == ["One\n\nSome more.", "Two"]


def test_trusted_memory_behind_a_link_to_elsewhere_is_not_changed_in_name_only(world, tmp_path):
    outside = tmp_path / "dotfiles.md"
    outside.write_text("- Mine\n")
    world.root.mkdir()
    (world.root / "MEMORY.md").symlink_to(outside)
    (world.root / "memory").symlink_to(tmp_path / "home")
    proposal = world["codex"].propose("- New.")
    assert "link that leads outside" in world.cli("accept", proposal, code=1).stderr
    assert (world["codex"].proposal(proposal)["status"], outside.read_text()) == ("open", "- Mine\n")
    assert "in the store only" in world["owner"].update("memory/a.md", "Text")["warnings"][0]


def test_an_empty_heading_never_means_the_whole_file(world):
    world.write("MEMORY.md", START)
    base = world["owner"].get("MEMORY.md")["commit"]
    for rest in (["--mode", "delete"], ["--mode", "rewrite", "--base", base, "--content", "- x"]):
        assert "`heading` is empty" in world.cli("update", "MEMORY.md", "--heading", " ", *rest, code=1).stderr
    assert world.read() == START


def test_an_edit_of_a_section_keeps_to_what_is_in_it_now(world):
    world.write("MEMORY.md", START)
    curator, codex = world["openclaw"], world["codex"]
    base = curator.get("MEMORY.md")["commit"]
    rewrite = codex.propose("- db 9", mode="rewrite", heading="Ports", base=base)
    ports, people = (codex.propose(mode="delete", heading=heading) for heading in ("Ports", "People"))
    moved = START.replace("- ftp 2\n", "").replace("- Ann\n", "- Ann\n- ftp 2\n")
    curator.update("MEMORY.md", moved, mode="rewrite", base=base)
    for proposal in (rewrite, people):
        with refused("conflict", "ftp 2"):
            curator.accept(proposal)
    curator.accept(ports)
    assert world.read() == "# Memory\n\n" + moved[moved.index("## People") :]
