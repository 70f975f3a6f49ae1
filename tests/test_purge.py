import subprocess
import threading

import pytest
from machines import another_machine, bare, first_machine, heads, sync
from support import git

SECRET = 'tr0ub4dor"&3é'
PART = b"tr0ub"


def objects_of(folder):
    return subprocess.run(
        ["git", "cat-file", "--batch-all-objects", "--batch"], cwd=folder, capture_output=True, check=True
    ).stdout


def assert_gone(world, part=PART):
    assert part not in world.all_objects()
    assert [
        path
        for path in world.root.rglob("*")
        if part in str(path).encode() or (path.is_file() and part in path.read_bytes())
    ] == []
    world.check_sound()


@pytest.fixture
def remote(tmp_path):
    return bare(tmp_path / "remote.git")


def test_a_text_goes_from_everywhere_and_all_else_stays(world, remote):
    world.write("memory/claude/old.md", f"On disk: {SECRET}\r\n")
    world.write(f"memory/{SECRET}.md", "In a name\n")
    claude, curator = world["claude"], world["openclaw"]
    note = claude.add(f"The router's password is {SECRET}.", key=SECRET, hint=SECRET)
    claude.add("x" * 58 + f" {SECRET} is cut short in the subject")
    curator.add(f"Mirrored {SECRET}")
    curator.add(f"Hidden {SECRET}", visibility="private")
    curator.call("wiki_update", slug="net", claims=[f"It is {SECRET}"])
    accepted, rejected, waiting = (
        claude.propose(f"- {n} {SECRET}", rationale=f"See {SECRET}", sources=[note["id"]]) for n in range(3)
    )
    curator.accept(accepted)
    curator.review(rejected, "reject", comment=f"Not {SECRET}")
    claude.search("router")
    first_machine(world, remote)
    world.cli("hook", "install", remote)
    before = heads(world.store)

    world.cli("purge", "--yes", stdin=SECRET, who="openclaw", code=1)
    preview = world.cli("purge", stdin=f"{SECRET}\n").stderr
    assert "Change the secret first" in preview
    assert "main:MEMORY.md" in preview
    assert PART.decode() not in preview
    assert heads(world.store) == before

    world.cli("purge", "--yes", stdin=f"{SECRET}\n")
    assert_gone(world)
    assert heads(remote) == before
    assert "purge --push" in world.cli("sync", code=1).stderr
    world.cli("purge", "--push")
    assert PART not in objects_of(remote)
    assert heads(remote) == heads(world.store)

    assert claude.snippets("router") == ["The router's password is (purged)."]
    assert world.read("memory/claude/old.md") == "On disk: (purged)\r\n"
    assert claude.proposal(rejected)["reason"] == "Not (purged)"
    assert claude.call("memory_history", path="MEMORY.md", line=1)["origin"]["rationale"] == "See (purged)"
    assert [each["id"] for each in claude.proposals()] == [waiting]
    curator.accept(waiting)
    assert world.read() == "- 0 (purged)\n- 2 (purged)\n"
    assert_gone(world)


def test_a_text_of_several_lines_and_an_entry(world):
    claude = world["claude"]
    claude.add("Codes:\nalpha-111\nbeta-222\nEnd")
    doomed = claude.add("Entry with gamma-333")
    claude.update(doomed["id"], "and delta-444")
    claude.add("Later")
    world.cli("purge", "--yes", stdin="alpha-111\r\nbeta-222\r\n")
    world.cli("purge", "--yes", "--entry", doomed["id"])
    for part in (b"alpha-1", b"beta-2", b"gamma-3", b"delta-4"):
        assert_gone(world, part)
    assert claude.snippets() == ["Later", "Codes:\n(purged)\nEnd"]


def test_a_text_that_would_take_the_store_apart_or_is_absent_changes_nothing(world):
    note = world["claude"].add("A note")
    before = heads(world.store)
    for text in ("", "Client", note["id"][2:10], note["path"][14:21], "never written"):
        world.cli("purge", "--yes", stdin=text, code=1)
    assert heads(world.store) == before


def test_no_write_made_meanwhile_is_lost(world):
    world["claude"].add(SECRET)
    stop, written, writer = threading.Event(), [], world.fresh("codex")
    thread = threading.Thread(
        target=lambda: [written.append(writer.add("Busy")["id"]) for _ in iter(stop.is_set, True)]
    )
    thread.start()
    try:
        world.cli("purge", "--yes", stdin=SECRET)
        written.append(world["claude"].add("Busy")["id"])
    finally:
        stop.set()
        thread.join()
    assert sorted(
        hit["id"] for hit in world["owner"].everything("memory_search", "results", query="busy", maxResults=100)
    ) == sorted(written)
    assert_gone(world)


def test_another_machine_is_refused_then_follows_with_its_unsent_work(world, remote):
    world["claude"].add(f"It is {SECRET}.")
    world["openclaw"].update("MEMORY.md", f"- Password {SECRET}\n- two")
    shared = world["codex"].propose("- Proposed here.")
    there = another_machine(first_machine(world, remote), remote, "there")
    world.cli("purge", "--yes", stdin=SECRET)
    there["claude"].add("Pushed after the purge")
    sync(there)
    there["claude"].add(f"Unsent, and repeating {SECRET}")
    there["openclaw"].update("MEMORY.md", "Passphrase", mode="replace", old="Password")
    there["openclaw"].accept(shared)
    unsent = there["codex"].propose("- Proposed there.")
    world.cli("purge", "--push")
    assert world["claude"].snippets("pushed") == ["Pushed after the purge"]

    replaced = heads(remote)
    for flags in ([], ["--join"]):
        assert "sync --follow" in there.cli("sync", *flags, code=1).stderr
    assert heads(remote) == replaced
    there.cli("sync", "--follow", who=None)
    sync(world)

    assert heads(world.store) == heads(there.store)
    for machine in (world, there):
        assert machine["claude"].snippets() == [
            "Unsent, and repeating (purged)",
            "Pushed after the purge",
            "It is (purged).",
        ]
        assert machine.read() == "- Passphrase (purged)\n- two\n- Proposed here.\n"
        assert [each["id"] for each in machine["codex"].proposals()] == [unsent]
        assert "+- Proposed here." in machine["codex"].proposal(shared)["diff"]
        assert_gone(machine)
    assert PART not in objects_of(remote)
    assert git(remote, "rev-list", "--max-parents=0", "--branches").count("\n") == 1


def test_the_text_is_known_wherever_another_machine_has_it_and_nothing_else_is_touched(world, remote):
    secret = "correct horse"
    world["openclaw"].update("MEMORY.md", "- First")
    there = another_machine(first_machine(world, remote), remote, "there")
    world["claude"].add(f"Never sent: {secret} {secret}")
    there["codex"].add(f"Pushed: {secret}")
    sync(there)
    there["codex"].add("Unsent, correct\nhorse, and the correct answer")
    world.cli("purge", "--yes", "--push", stdin=secret)
    world["openclaw"].update("MEMORY.md", "- After the purge")
    sync(world)
    there.cli("sync", "--follow")
    sync(world)
    assert world["codex"].snippets(client="codex") == ["Unsent, (purged), and the correct answer", "Pushed: (purged)"]
    assert there.read() == "- First\n- After the purge\n"
    assert b"horse" not in world.all_objects() + there.all_objects() + objects_of(remote)


def test_pushing_a_purge_sends_no_private_note_that_is_kept_back_and_names_other_refs(world, remote):
    world["owner"].add(f"Sent {SECRET}", visibility="private")
    first_machine(world, remote).configure(pushPrivate=False)
    world["owner"].add("Kept back", visibility="private")
    git(remote, "tag", "v1", "main")
    assert "no purge to push" in world.cli("purge", "--push").stderr
    assert "refs/tags/v1" in world.cli("purge", "--yes", "--push", stdin=SECRET).stderr
    assert b"Sent (purged)" in objects_of(remote)
    assert b"Kept back" not in objects_of(remote)


def test_a_machine_that_purged_separately_is_told_to_purge_again(world, remote):
    world["claude"].add("first-secret second-secret")
    there = another_machine(first_machine(world, remote), remote, "there")
    world.cli("purge", "--yes", "--push", stdin="first-secret")
    assert "purge its text again" in there.cli("purge", "--yes", "--push", stdin="second-secret", code=1).stderr
    assert "Purge that text again" in there.cli("sync", "--follow").stderr


def test_a_page_named_after_the_text_still_parses(world):
    secret = "Zq7'hun#Ter2x"
    world["openclaw"].call("wiki_update", slug=f"Db {secret} login", content="Text", claims=["Other"])
    world.write("wiki/syntheses/hand.md", "---\ntitle: 'pw Zq7''hun#Ter2x'\n---\n")
    world["openclaw"].call("wiki_update", slug="plain", title="omicron77", claims=["omicron77 is it"])
    for text in (secret, "omicron77"):
        world.cli("purge", "--yes", stdin=text)
    assert b"ter2x" not in world.all_objects().lower()
    assert world["claude"].call("wiki_get", slug="plain")["claims"][0]["text"] == "(purged) is it"
    assert_gone(world, b"ter2x")
