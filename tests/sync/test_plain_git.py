"""A person with a clone of the store, and nothing but git."""

import pytest
from support.world import fake_token, git, refused

START = "# Memory\n\n- one\n- two\n"


class Clone:
    def __init__(self, source, folder):
        self.folder = folder
        git(folder.parent, "clone", "-q", str(source), folder.name)

    def __call__(self, line):
        return git(self.folder, *line.split())

    def commit(self, path, text, message="By hand"):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)
        self("add -A")
        git(self.folder, "commit", "-qm", message)

    def refused(self, line):
        done = git(self.folder, *line.split(), check=False)
        assert done.returncode
        assert b"Traceback" not in done.stderr
        return done.stderr.decode()


@pytest.fixture
def proposal(world):
    world.write("MEMORY.md", START)
    world["claude"].add("A note")
    return world["codex"].propose("- three", rationale="It is three.")


@pytest.fixture
def clone(world, proposal, tmp_path):
    return Clone(world.store, tmp_path / "clone")


@pytest.mark.parametrize("how", ["--no-ff", "--ff-only"])
@pytest.mark.parametrize("deleting", [False, True])
def test_merging_and_pushing_accepts_a_proposal(world, proposal, clone, how, deleting):
    assert "It is three." in clone(f"log main..origin/proposals/{proposal}")
    assert "+- three" in clone(f"diff main...origin/proposals/{proposal}")
    clone(f"merge -q --no-edit {how} origin/proposals/{proposal}")
    clone("push -q origin main" + f" :proposals/{proposal}" * deleting)

    assert world.read() == START + "- three\n"
    assert world["codex"].proposal(proposal)["status"] == "accepted"
    assert world.git("branch", "--list", "proposals/*") == ""
    origin = world["codex"].call("memory_history", path="MEMORY.md", line=5)["origin"]
    assert (origin["proposedBy"], origin["rationale"]) == ("codex", "It is three.")
    assert origin["acceptedBy"] == ("git:A Person" if how == "--no-ff" else "git:someone")
    world.cli("revert", "--client", "codex", "--since", "1d", "--yes")
    assert world.read() == START


def test_a_merge_that_ran_no_hook_is_noticed_by_the_next_call(world, proposal):
    world.git("update-ref", "refs/heads/main", f"proposals/{proposal}")
    assert world["codex"].status()["decisions"][0]["status"] == "accepted"
    assert world.read() == START + "- three\n"


@pytest.mark.parametrize("by_git", [False, True])
def test_a_pushed_branch_is_a_proposal(world, clone, by_git):
    clone("checkout -qb mine")
    clone.commit("MEMORY.md", START.replace("one", "ONE"), "Shout the first")
    clone.commit("wiki/syntheses/a.md", "A page\n", "Add a page")
    clone("push -q origin mine:proposals/team/shout")
    world["openclaw"].update("MEMORY.md", "TWO", mode="replace", old="two")
    seen = world["openclaw"].proposal("team/shout")
    assert (seen["client"], seen["rationale"], seen["mergeable"]) == (
        "git:A Person",
        "Shout the first\n\nAdd a page",
        True,
    )
    if by_git:
        for line in ("checkout -q main", "pull -q", "merge -q --no-edit -X theirs mine", "push -q"):
            clone(line)
    else:
        world["openclaw"].accept("team/shout")
        assert world.read() == "# Memory\n\n- ONE\n- TWO\n"
    assert world.read("wiki/syntheses/a.md") == "A page\n"
    assert "+A page" in world["openclaw"].proposal("team/shout")["diff"]
    assert world["claude"].call("memory_history", path="MEMORY.md", line=3)["origin"]["proposal"] == "team/shout"


def test_a_pushed_operation_that_does_not_match_its_diff_is_not_believed(world, clone):
    trailers = 'Proposal: sly\nOperation: {"mode":"append","content":"- poison"}\nClient: codex'
    clone.commit("MEMORY.md", START + "- harmless\n", f"Propose: x\n\n  x\n\n{trailers}")
    clone("push -q origin main:proposals/sly")
    world["openclaw"].update("MEMORY.md", "ONE", mode="replace", old="one")
    world["openclaw"].accept("sly")
    assert world.read() == START.replace("one", "ONE") + "- harmless\n"


def test_the_hook_guards_history_and_open_proposals(world, proposal, clone):
    before = world.git("for-each-ref", "refs/heads")
    assert "may not be deleted" in clone.refused("push origin :ns/claude")
    assert "not one of gitmem's branches" in clone.refused("push origin main:feature")
    assert "forced update" in clone.refused("push -f origin main~1:main")
    clone(f"checkout -q proposals/{proposal}")
    clone.commit("MEMORY.md", "Something else\n")
    assert "may not change" in clone.refused("push origin HEAD")
    assert world.git("for-each-ref", "refs/heads") == before

    for line in ("reset -q --hard HEAD~1", "commit -q --allow-empty -m Agreed", "push -q origin HEAD"):
        clone(line)
    assert world["codex"].proposal(proposal)["comments"][0]["text"] == "Agreed"
    clone(f"push -q origin :proposals/{proposal}")
    assert "already withdrawn" in clone.refused("push origin HEAD")


@pytest.mark.parametrize(
    ("start", "path", "target"),
    [
        ("main", "memory/claude/a.md", "main"),
        ("main", "AGENTS.md", "main"),
        ("main", "memory/claude/a.md", "proposals/mine"),
        ("ns/claude", "MEMORY.md", "ns/claude"),
        ("ns/claude", "memory/claude/private/a.md", "ns/claude"),
        ("main~1", "memory/codex/a.md", "ns/workspace"),
    ],
)
def test_the_hook_refuses_a_path_on_the_wrong_branch(clone, start, path, target):
    clone(f"checkout -q --detach origin/{start}")
    clone.commit(path, "Text\n")
    assert f"{path} does not belong on {target}" in clone.refused(f"push origin HEAD:refs/heads/{target}")


def test_the_hook_refuses_links_and_secrets_even_ones_removed_again(world, clone):
    clone.commit("MEMORY.md", START + f"- {fake_token()}\n")
    clone.commit("MEMORY.md", START + "- gone\n")
    told = clone.refused("push")
    assert "Line 5 of MEMORY.md looks like a secret" in told
    assert fake_token().encode() not in told.encode() + world.all_objects()
    clone("reset -q --hard origin/main")
    (clone.folder / "MEMORY.md").unlink()
    (clone.folder / "MEMORY.md").symlink_to("elsewhere")
    clone("commit -qam Link")
    assert "is a link" in clone.refused("push")


def test_an_acceptance_from_outside_counts_only_if_main_holds_it(world, proposal, clone):
    other = world["claude"].propose("- four")
    world["openclaw"].review(other, "reject")
    for line in ("fetch -q", "checkout -q decisions"):
        clone(line)
    [record] = clone.folder.glob("*/*.json")
    clone.commit(record.relative_to(clone.folder), record.read_text().replace("rejected", "accepted"))
    clone("push -q origin decisions")
    assert world["claude"].proposal(other)["status"] == "open"
    assert world.read() == START
    world["openclaw"].review(other, "reject")
    with refused("conflict"):
        world["openclaw"].accept(other)
