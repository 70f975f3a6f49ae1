"""Clients' own memories, and vaults as people really keep them."""

import json
import re
import shutil

import pytest
from support.machines import another_machine, bare, first_machine, sync
from support.memos_database import MemosDatabase
from support.world import git


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def counts(report):
    return report["imported"], report["updated"], report["alreadyThere"], len(report["skipped"])


def notes(world):
    return [json.loads(line) for line in world.cli("export").stdout.splitlines()]


def titled(world):
    return {note["metadata"]["title"]: note for note in notes(world)}


def claude_folder(tmp_path, worked_in):
    return tmp_path / "home/.claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(worked_in)) / "memory"


def test_claude_codes_memory_goes_under_each_project(world, tmp_path):
    assert "no memory" in world.cli("import", "claude").stderr
    shop = world.repository("code/my.web_shop", "git@example.com:acme/shop")
    fact = (
        "---\nname: Lint first\ndescription: House rule: lint first\nmetadata:\n  type: feedback\n---\nSee [[ports]]."
    )
    files = {"MEMORY.md": "- [Lint](lint.md) — first", "lint.md": fact, "ports.md": "Port 1."}
    folder = write(claude_folder(tmp_path, shop), files)
    write(claude_folder(tmp_path, tmp_path / "code/old-blog"), {"MEMORY.md": "", "ports.md": "Port 2."})
    write(claude_folder(tmp_path, tmp_path / "home"), {"me.md": "Likes tea."})
    assert counts(world.cli_json("import", "claude")) == (5, 0, 0, 0)
    assert sorted((each["client"], each["metadata"].get("project", "")) for each in notes(world)) == [
        ("claude", name) for name in ("", "acme/shop", "acme/shop", "acme/shop", "old-blog")
    ]
    lint = world["codex"].get(titled(world)["Lint first"]["id"])
    assert ([each["text"] for each in lint["links"]], [each["text"] for each in lint["backlinks"]]) == (
        ["Port 1."],
        [files["MEMORY.md"]],
    )
    write(folder, {"ports.md": "Port 3."})
    assert counts(world.cli_json("import", "claude", who="claude")) == (0, 1, 4, 0)
    assert world.at(shop, "codex").snippets("port")[0] == "Port 3."
    assert "gitmem import claude" in world.cli("init", folder, code=1, MCP_MEMORY_ROOT="").stderr
    assert not (folder / ".gitmem").exists()
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert "2 Markdown files, such as lint.md, will not be read" in world.cli("init", copy).stderr


def test_codexs_memory(world, tmp_path):
    shop, blog = world.repository("shop", "git@example.com:acme/shop"), world.repository("my blog")
    groups = [
        f"# Task Group: Checkout\nscope: x\napplies_to: cwd={shop}; reuse_rule=y\n\n## Reusable knowledge\n\n- One.\n",
        f"# Task Group: Posts\napplies_to: cwd={blog}\n\n```sh\n# no heading\n```\n",
        f"# Task Group: Both\napplies_to: cwd={shop} and cwd={blog}; reuse_rule=y\n",
    ]
    files = {
        "MEMORY.md": "\n".join(groups),
        "memory_summary.md": "v1\n\n## User preferences\n\n- Brief.\n\n## What's in Memory\n\n- An index.\n",
        "raw_memories.md": "Temporary.",
        "rollout_summaries/recap.md": f"thread_id: 1\nupdated_at: 2026-05-06T07:08:09+00:00\ncwd: {shop}\n\n# Recap\n",
        "extensions/ad_hoc/notes/asked.md": "Remember this.",
    }
    folder = write(tmp_path / "codex/memories", files)
    assert counts(world.cli_json("import", "codex", CODEX_HOME=str(folder.parent))) == (6, 0, 0, 0)
    assert {title: note["metadata"].get("project") for title, note in titled(world).items()} == {
        "Checkout": "acme/shop",
        "Posts": "my-blog",
        "Both": None,
        "User preferences": None,
        "recap": "acme/shop",
        "asked": None,
    }
    assert (titled(world)["recap"]["time"][:10], {each["client"] for each in notes(world)}) == ("2026-05-06", {"codex"})
    write(folder, {"MEMORY.md": "\n".join(reversed(groups)).replace("One", "Two")})
    assert counts(world.cli_json("import", "codex", CODEX_HOME=str(folder.parent))) == (0, 1, 5, 0)


def test_importing_again_follows_the_source_but_not_over_what_was_done_here(world, tmp_path):
    names = ("changed", "edited", "both", "pinned", "deleted")
    vault = write(tmp_path / "vault", {f"{name}.md": f"---\ntags: [a]\n---\n{name} 1" for name in names})
    world.cli("import", vault, "--project", "acme/shop")
    ids, owner = {title: note["id"] for title, note in titled(world).items()}, world["owner"]
    for name in ("edited", "both"):
        owner.update(ids[name], "mine", mode="rewrite")
    owner.update(ids["pinned"], metadata={"pinned": True})
    owner.update(ids["deleted"], mode="delete")
    for version in (2, 3):
        write(
            vault, {f"{name}.md": f"---\ntags: [v{version}]\n---\n{version}" for name in ("changed", "both", "pinned")}
        )
        preview, report = (world.cli_json("import", vault, *flag, code=1) for flag in (["--dry-run"], []))
        assert (counts(preview), counts(report), report["deletedHere"]) == ((0, 2, 1, 1), (0, 2, 1, 1), 1)
        assert "so has the entry" in report["skipped"][0]["reason"]
    now = titled(world)
    assert {title: note["content"][-4:].strip("-\n") for title, note in now.items()} == {
        "changed": "3",
        "pinned": "3",
        "edited": "mine",
        "both": "mine",
    }
    assert [now["pinned"]["metadata"][key] for key in ("pinned", "tags", "project")] == [True, ["v3"], "acme/shop"]


def test_two_folders_of_one_name_stay_apart_and_a_moved_one_is_still_itself(world, tmp_path):
    shared = {"a.md": "Same.", "b.md": "Also the same."}
    shop, blog = (write(tmp_path / name / "memory", shared | {"MEMORY.md": name}) for name in ("shop", "blog"))
    for expected in ((3, 0, 0, 0), (0, 0, 3, 0)):
        assert [counts(world.cli_json("import", each)) for each in (shop, blog)] == [expected] * 2
    write(blog, {"MEMORY.md": "blog 2"})
    moved = write(shutil.move(shop.parent, tmp_path / "moved") / "memory", {"MEMORY.md": "shop 2"})
    assert [counts(world.cli_json("import", each)) for each in (blog, moved)] == [(0, 1, 2, 0), (0, 3, 0, 0)]
    assert sorted(each["content"] for each in notes(world) if "2" in each["content"]) == ["blog 2", "shop 2"]


def test_a_note_follows_its_file_through_renames_and_overlapping_imports(world, tmp_path):
    vault = write(tmp_path / "v", {"a.md": "A", "sub/b.md": "B", "gone.md": "Gone", "twin.md": "A"})
    for source in (vault / "sub", vault, vault / "a.md"):
        world.cli("import", source)
    world["owner"].update(titled(world)["gone"]["id"], mode="delete")
    vault = vault.rename(tmp_path / "w")
    for old, new in (("sub/b.md", "c.md"), ("gone.md", "still-gone.md")):
        (vault / old).rename(vault / new)
    assert world.cli_json("import", vault)["imported"] == 0
    write(vault, {"c.md": "C", "sub/b.md": "A new file with the old name"})
    assert counts(world.cli_json("import", vault)) == (1, 1, 2, 0)
    assert sorted(each["content"] for each in notes(world)) == ["A", "A", "A new file with the old name", "C"]


def test_a_second_machine_neither_overwrites_other_notes_nor_undoes_newer_ones(world, tmp_path):
    here = first_machine(world, remote := bare(tmp_path / "remote.git"))
    there = another_machine(world, remote, "there")
    vault = {"a.md": "A", "b.md": "B", "c.md": "Old"}
    for machine, todo, version in ((here, "Laptop", "Old"), (there, "Desktop", "New"), (here, "Laptop", "Old")):
        sync(machine)
        machine.cli("import", write(tmp_path / "notes", {"todo.md": todo}))
        machine.cli("import", write(tmp_path / "vault", vault | {"c.md": version}))
        sync(machine)
    assert sorted(each["content"] for each in notes(here)) == ["A", "B", "Desktop", "Laptop", "New"]


def test_notes_stay_in_their_project_when_its_clone_is_moved(world, tmp_path):
    shop = world.repository("my.shop", "git@example.com:acme/shop")
    folder = write(claude_folder(tmp_path, shop), {"a.md": "A"})
    write(claude_folder(tmp_path, shop / ".claude/worktrees/removed"), {"b.md": "B"})
    world.cli("import", "claude")
    shop.rename(tmp_path / "elsewhere")
    write(folder, {"c.md": "C"})
    assert counts(world.cli_json("import", "claude")) == (1, 0, 2, 0)
    assert {each["metadata"]["project"] for each in notes(world)} == {"acme/shop"}


def test_task_groups_of_one_title_stay_apart(world, tmp_path):
    groups = [f"# Task Group: Tests\napplies_to: cwd=/work/{name}\n\n- {name}\n" for name in ("shop", "blog")]
    for text, expected in (("\n".join(groups), (2, 0, 0, 0)), (groups[1], (0, 0, 1, 0))):
        write(tmp_path / "home/.codex/memories", {"MEMORY.md": text})
        assert counts(world.cli_json("import", "codex")) == expected


def test_every_way_of_tagging_a_file_private_and_logseqs_own_forms(world, tmp_path):
    fronts = ["tags: [private/health]", "tag: private", 'tags: ["[[private]]"]', "tags: [[Private]]", "tags: a private"]
    files = {f"{n}.md": f"---\n{front}\n---\nHeron" for n, front in enumerate(fronts)}
    files |= {"inline.md": "Heron #private", "page.md": "tags:: a, private\n\n- Heron", "logseq/bak/page.md": "Heron"}
    files["journals/2024_03_05.markdown"] = "title:: A day\ntags:: 2024, [[b c]]\n\n- Shared"
    assert world.cli_json("import", write(tmp_path / "vault", files))["imported"] == 8
    [shared] = world["claude"].search()
    assert (shared["time"][:10], shared["tags"], "A day" in titled(world)) == ("2024-03-05", ["2024", "b c"], True)


def test_a_repeated_key_in_one_file_is_no_change(world):
    lines = "\n".join(json.dumps({"key": "k", "content": text}) for text in ("First", "Second"))
    for expected in ((1, 0, 0, 1), (0, 0, 1, 1)):
        assert counts(world.cli_json("import", "-", stdin=lines, code=1)) == expected
    assert world["owner"].snippets() == ["First"]


def test_links_between_notes_resolve_by_file_title_and_alias(world, tmp_path):
    files = {
        "a.md": "[[Target File]] [[The Title|text]] [[nickname#part]] | [[b/Twin\\|shown]] | [[Nothing]]",
        "Target File.md": "1",
        "x.md": "---\ntitle: The Title\n---\n2",
        "y.md": "---\naliases: [Nickname]\n---\n3",
        "a/Twin.md": "no",
        "b/Twin.md": "4",
    }
    world.cli("import", write(tmp_path / "other", {"Target File.md": "no"}))
    world.cli("import", write(tmp_path / "vault", files))
    links = world["claude"].get(titled(world)["a"]["id"])["links"]
    assert [each["text"][-1] for each in links] == list("1234")
    for note in notes(world):
        expected = 1 if note["id"] in [each["id"] for each in links] else 0
        assert len(world["claude"].get(note["id"])["backlinks"]) == expected


def test_dates_as_people_write_them(world, tmp_path):
    plain = [
        "date: 2024/03/05",
        'created: "[[2024-03-05]]"',
        "created: [[2024-03-05]]",
        "date created: Tuesday, March 5th 2024, 3:04:05 pm",
        "Date: 5 Mar 2024 14:00 CEST",
        "created_at: 1709640000000",
        "date: 2024年3月5日",
    ]
    unusable = {"date: 03/05/2024": "2024-03-05 or 2024-05-03", "date: March 2024": "whole", "date: soon": "not a date"}
    unusable["date: 0001-01-01T00:00:00Z"] = "not a real"
    files = {f"{n:02}.md": f"---\n{line}\n---\nText" for n, line in enumerate([*plain, *unusable])}
    report = world.cli_json("import", write(tmp_path / "vault", files))
    times = {int(title): note["time"][:10] for title, note in titled(world).items()}
    assert [n for n in sorted(times) if times[n] == "2024-03-05"] == list(range(len(plain)))
    assert [cause in warning for cause, warning in zip(unusable.values(), report["warnings"], strict=True)] == [
        True
    ] * 4


@pytest.mark.parametrize(
    ("text", "taken"),
    [
        ("---\ndescription: House rule: keep keys private\ntags: [a, b]\n---\nText", True),
        ("---\nA thought between two rules.\n\n---\nText", True),
        ("---\ntitle: a: b\nvisibility: public\n---\nText", True),
        ("---\ntitle: a: b\nprivate: true\n---\nText", False),
        ("---\ntitle: a: b\ntags:\n  - private\n---\nText", False),
        ("---\ntitle: a: b\nmeta:\n  visibility: hidden\n---\nText", False),
        ("+++\nprivate = tru\n+++\nText", False),
    ],
)
def test_front_matter_that_does_not_parse_stops_only_what_may_be_private(world, tmp_path, text, taken):
    report = world.cli_json("import", write(tmp_path / "vault", {"a.md": text}), code=0 if taken else 1)
    assert len(world["claude"].search()) == report["imported"] == int(taken)


def test_what_git_ignores_is_left_out_and_a_linked_folder_is_named(world, tmp_path):
    files = {".gitignore": "build/\nnotes/scratch.md\n", "notes/a.md": "A", "notes/scratch.md": "B", "build/c.md": "C"}
    repository = write(world.repository("code"), files | {"notes/node_modules/x/README.md": "D"})
    (repository / "notes/linked").symlink_to(write(tmp_path / "elsewhere", {"e.md": "E"}))
    git(repository, "add", ".gitignore")
    report = world.cli_json("import", repository / "notes", code=1)
    assert ([each["where"] for each in report["skipped"]], world["owner"].snippets()) == (["notes/linked"], ["A"])
    assert "2 paths that git ignores" in report["warnings"][0]
    assert world.cli_json("import", repository / "build")["imported"] == 1


@pytest.mark.parametrize("line", [{"type": "user", "sessionId": "s"}, {"type": "session_meta", "payload": {}}])
def test_a_transcript_is_refused_once(world, line):
    done = world.cli("import", "-", stdin='{"type":"summary"}\n' + f"{json.dumps(line)}\n" * 50, code=1)
    assert (len(done.stderr.splitlines()), "not a source" in done.stderr, world.root.exists()) == (2, True, False)


def test_pins_reactions_and_locations_of_an_older_memos(world, tmp_path):
    memos = MemosDatabase(tmp_path / "memos", "resource")
    place = {"placeholder": "Harbour", "latitude": 1.5, "longitude": 2.5}
    memos.sql.executescript(
        "ALTER TABLE memo DROP COLUMN pinned; CREATE TABLE memo_organizer (memo_id, user_id, pinned)"
    )
    number = memos.add("memo", uid="abc", content="Here", visibility="PUBLIC", payload=json.dumps({"location": place}))
    memos.add("memo_organizer", memo_id=number, user_id=1, pinned=1)
    memos.add("reaction", creator_id=2, content_id=f"memos/{number}", reaction_type="👍")
    memos.sql.commit()
    memos.sql.close()
    world.cli("import", tmp_path / "memos")
    seen = world["claude"].get("memos-abc")
    assert (seen["metadata"]["pinned"], seen["metadata"]["location"], len(seen["reactions"])) == (True, place, 1)
