import random

import pytest
from support.world import refused

START = "# Memory\n\n## Ports\n\n- db 5432\n- web 8000\n- cache 6379\n\n"
START += "### Old\n\n- ftp 21\n\n## People\n\n- Two approvals.\n"


@pytest.fixture
def codex(world):
    world.write("MEMORY.md", START)
    return world["codex"]


@pytest.fixture
def curator(world):
    return world["openclaw"]


def test_fifty_proposals_on_one_main_all_merge_in_any_order(world, codex, curator):
    chance = random.Random(2)
    made = []
    for n in range(50):
        heading = chance.choice(["Ports", "People", "Old", "New A", "New B"])
        content = chance.choice([f"- fact {n}", f"Recipe {n}:\n\n```sh\nmake\n# step {n}\n```", f"- shared\n- own {n}"])
        made.append((world[chance.choice(["claude", "codex"])].propose(content, heading=heading), heading, content))
    chance.shuffle(made)
    for proposal, _, _ in made:
        curator.accept(proposal)

    text = world.read()
    for _, heading, content in made:
        assert text.count(f"\n{content}\n") == 1
        above = [line for line in text.partition(f"\n{content}\n")[0].split("\n") if line.startswith("##")]
        assert above[-1].lstrip("# ") == heading
    assert text.count("## New A") == text.count("## New B") == 1
    assert world.git("rev-list", "--count", "--merges", "main") == "50\n"
    assert len(curator.proposals("accepted")) == 50


def test_proposing_again_returns_the_open_proposal(world, codex, curator):
    first = codex.propose("- New.")
    curator.update("MEMORY.md", "- Main moves.")
    assert codex.propose("- New.\n", rationale="Other words.") == first
    curator.review(first, "reject")
    assert codex.propose("- New.") != first


def test_what_already_stands_there_is_not_added_again(world, codex, curator):
    ids = [world[client].propose("- mail 25", heading="ports") for client in ("claude", "codex")]
    for proposal in ids:
        curator.accept(proposal)
    assert world.read().count("mail 25") == 1
    with refused("invalid", "already"):
        codex.propose("- db 5432\n- web 8000", heading="Ports")


@pytest.mark.parametrize(
    ("arguments", "old", "new"),
    [
        ({"mode": "replace", "old": "8000", "content": "8080"}, "8000", "8080"),
        ({"mode": "replace", "old": "- web 8000", "content": ""}, "- web 8000\n", ""),
        ({"mode": "replace", "old": "db", "content": "database"}, "db", "database"),
        (
            {"mode": "patch", "content": "@@ -90,1 +90,1 @@\n-- web 8000\n+- web 1\n+- web 2\n - cache 6379"},
            "web 8000",
            "web 1\n- web 2",
        ),
        ({"mode": "rewrite", "content": START.replace("8000", "8080")}, "8000", "8080"),
    ],
)
def test_each_mode_keeps_a_change_that_came_meanwhile(world, codex, curator, arguments, old, new):
    proposal = codex.propose(base=codex.get("MEMORY.md")["commit"], **arguments)
    curator.update("MEMORY.md", "5433", mode="replace", old="5432")
    curator.accept(proposal)
    assert world.read() == START.replace("5432", "5433").replace(old, new)


def test_a_rewrite_keeps_what_changed_since_its_base(world, codex, curator):
    base = codex.get("MEMORY.md")["commit"]
    curator.update("MEMORY.md", "- Since.")
    curator.accept(codex.propose(START.replace("8000", "1"), mode="rewrite", base=base))
    assert world.read() == START.replace("8000", "1") + "- Since.\n"


def test_deleting_a_page_conflicts_with_a_later_edit_of_it(world, codex, curator):
    for name in "ab":
        curator.call("wiki_update", slug=name, content="Text")
    ids = [codex.propose(target=f"wiki/syntheses/{name}.md", mode="delete") for name in "ab"]
    curator.call("wiki_update", slug="b", content="More")
    curator.accept(ids[0])
    with refused("conflict"):
        curator.accept(ids[1])
    assert [path.name for path in (world.root / "wiki/syntheses").iterdir()] == ["b.md"]


@pytest.mark.parametrize(
    ("arguments", "code", "word"),
    [
        ({"content": "--- a/MEMORY.md\n+++ b/MEMORY.md\n@@ -1 +1 @@\n-a\n+b"}, "invalid", "`patch`"),
        ({"content": START + "- One more.\n"}, "invalid", "`rewrite`"),
        ({"content": "x", "mode": "rewrite"}, "invalid", "`base`"),
        ({"content": "x", "mode": "rewrite", "base": "main"}, "not_found", "memory_get"),
        ({"content": "x", "mode": "replace", "old": "00"}, "conflict", "more than once"),
        ({"content": "x", "mode": "replace", "old": "absent"}, "conflict", "not in"),
        ({"content": "x", "old": "8000"}, "invalid", "replace"),
        ({"content": "- web 8000", "mode": "delete"}, "invalid", "whole file"),
        ({"content": "Please change it.", "mode": "patch"}, "invalid", "Line 1"),
        ({"content": "@@\n - db 5432\n+x\n@@\n-absent\n+y", "mode": "patch"}, "conflict", "Hunk 2"),
        ({"content": "--- a/../x.md\n+++ b/../x.md\n@@\n - db 5432\n+x", "mode": "patch"}, "invalid", "another file"),
        ({"content": " \n"}, "invalid", "empty"),
        ({"content": "x", "rationale": " "}, "invalid", "rationale"),
        ({"content": "x", "heading": "a\n## b"}, "invalid", "one line"),
        ({"content": "x", "target": "memory/codex/a.md"}, "invalid", "not trusted memory"),
        ({"content": "x", "sources": ["nothing"]}, "not_found", "nothing"),
    ],
)
def test_slips_are_refused_with_the_way_out(world, codex, arguments, code, word):
    with refused(code, word):
        codex.propose(**arguments)
    assert codex.proposals() == []


def test_an_open_fence_does_not_swallow_the_next_section(world, codex, curator):
    curator.accept(codex.propose("```sh\nmake", heading="Ports"))
    curator.accept(codex.propose("- A third.", heading="People"))
    assert world.read() == START.replace("6379\n", "6379\n\n```sh\nmake\n```\n") + "- A third.\n"


def test_added_lines_take_the_files_line_ends(world, curator):
    world.write("MEMORY.md", "\ufeff" + START.replace("\n", "\r\n")).chmod(0o640)
    curator.accept(world["codex"].propose("- a\n- b", heading="Ports"))
    curator.update("MEMORY.md", "- web 1\n- web 2", mode="replace", old="- web 8000\n- cache 6379")
    expected = START.replace("- web 8000\n- cache 6379", "- web 1\n- web 2\n- a\n- b")
    assert world.read() == "\ufeff" + expected.replace("\n", "\r\n")
    assert (world.root / "MEMORY.md").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("mode", ["patch", "rewrite"])
def test_a_curators_own_edit_settles_the_lines_in_dispute(world, codex, curator, mode):
    content = "@@\n-- web 8000\n+- web 1" if mode == "patch" else START.replace("8000", "1")
    proposal = codex.propose(content, mode=mode, base=codex.get("MEMORY.md")["commit"])
    curator.update("MEMORY.md", "2", mode="replace", old="8000")
    assert not curator.proposal(proposal)["mergeable"]
    with refused("invalid", "mode"):
        curator.accept(proposal, content="- web 1 and 2")
    curator.accept(proposal, content="- web 1 and 2", mode="replace", old="- web 2")
    assert world.read() == START.replace("8000", "1 and 2")


def test_a_diff_too_long_for_one_result_waits_for_the_owner(world, codex, curator):
    content = "\n".join(f"- line {n} of a long list" for n in range(700))
    proposed = codex.call("memory_propose_update", target="MEMORY.md", content=content, rationale="Why. " * 3000)
    assert "only the owner" in proposed["warnings"][0]
    pages = curator.everything("memory_proposals", "proposals", id=proposed["id"])
    assert "".join(page["diff"] for page in pages).count("\n+- line") == 700
    assert "".join(page["rationale"] for page in pages) == "Why. " * 3000
    with refused("forbidden", "too long"):
        curator.accept(proposed["id"])
    world["owner"].accept(proposed["id"])
    assert content in world.read()


def test_comments_leave_the_change_as_it_was(world, codex, curator):
    proposal = codex.propose("- New.")
    before = world.git("diff", f"main...proposals/{proposal}")
    world["claude"].review(proposal, "comment", comment="I agree.")
    assert world.git("diff", f"main...proposals/{proposal}") == before
    assert [(each["client"], each["text"]) for each in curator.proposal(proposal)["comments"]] == [
        ("claude", "I agree.")
    ]
    with refused("forbidden"):
        world["claude"].review(proposal, "withdraw")


def test_one_client_may_have_five_hundred_open(world, codex):
    ids = [codex.propose(f"- fact {n}") for n in range(500)]
    with refused("too_large", "500"):
        codex.propose("- one more")
    assert codex.propose("- fact 3") == ids[3]
    assert sorted(each["id"] for each in codex.proposals()) == sorted(ids)
    world["claude"].propose("- another client's")


def test_a_wording_never_takes_the_place_of_text_that_the_proposal_was_not_about(world, codex, curator):
    appended = codex.propose("- mail 25", heading="Ports")
    patched = codex.propose("@@\n-- web 8000\n+- web 1", mode="patch")
    base = curator.get("MEMORY.md")["commit"]
    curator.update("MEMORY.md", "- Later.")
    for proposal, wording in ((appended, START + "- mail 25\n"), (patched, START.partition("\n\n")[2])):
        with refused("invalid", "wording"):
            curator.accept(proposal, content=wording)
    curator.accept(patched, content=START.replace("8000", "2"), mode="rewrite", base=base)
    assert world.read() == START.replace("8000", "2") + "- Later.\n"


@pytest.mark.parametrize("now", ["- web 80001", "- web 6000\n- other web 8000", "* web 8000 (tcp)"])
def test_a_replacement_whose_own_words_have_changed_conflicts(world, codex, curator, now):
    proposal = codex.propose("web 8000 (tcp)", mode="replace", old="web 8000")
    curator.update("MEMORY.md", now, mode="replace", old="- web 8000")
    with refused("conflict"):
        curator.accept(proposal)


def test_a_subsection_is_not_its_section_nor_a_heading_of_another_level(world, codex, curator):
    curator.update("MEMORY.md", "- ftp 21", heading="Ports")
    for _ in range(2):
        curator.update("MEMORY.md", "<!-- open", heading="## Old #")
    assert world.read() == START.replace("6379\n", "6379\n- ftp 21\n") + "\n## Old\n\n<!-- open\n-->\n"
