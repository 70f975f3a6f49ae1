import os
import random
import re
import subprocess
import tarfile
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FIXTURES
from support.machines import another_machine, bare, first_machine, heads, sync
from support.world import GITMEM, World, git, refused

from gitmem.base.times import utc_now
from gitmem.purge.stand_ins import replaced_parts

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
        target=lambda: [written.append(writer.add(f"Busy {len(written)}")["id"]) for _ in iter(stop.is_set, True)]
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
    there.cli("sync", "--follow")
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


def test_two_separate_purges_both_hold(world, remote):
    world["claude"].add("first-secret second-secret")
    there = another_machine(first_machine(world, remote), remote, "there")
    there["claude"].add("Unsent first-secret")
    world.cli("purge", "--yes", "--push", stdin="first-secret")
    assert "keeps both purges" in there.cli("purge", "--yes", "--push", stdin="second-secret", code=1).stderr
    there.cli("sync", "--follow", who="codex", code=1)
    assert "purge --push" in there.cli("sync", "--follow").stderr
    assert_gone(there, b"-secret")
    there.cli("purge", "--push")
    world.cli("sync", "--follow")
    assert world["claude"].snippets() == ["Unsent (purged)", "(purged) (purged)"]
    assert b"-secret" not in world.all_objects() + objects_of(remote)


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


def test_nothing_that_is_pushed_or_archived_depends_on_the_purged_text(tmp_path):
    """Two stores that differ only in a PIN must be the same after it is purged, but for what is random."""
    now, left = utc_now(), []
    for name, pin in (("a", "492817"), ("b", "730564"), ("control", "492817")):
        with World(tmp_path / name) as world:
            world.now = now
            world["claude"].add(f"The PIN is {pin}.", key=f"pin {pin}")
            world.cli("import", "-", stdin=f'{{"content": "It is {pin}", "time": "2026-01-01T00:00:00Z"}}')
            world["openclaw"].call("wiki_update", slug="door", claims=[f"The PIN is {pin}"])
            world["openclaw"].accept(world["codex"].propose(f"- PIN {pin}"))
            world.cli("purge", "--yes", stdin=pin)
            world.cli("backup", tmp_path / f"{name}.tar")
            with tarfile.open(tmp_path / f"{name}.tar") as archive:
                assert sorted(archive.getnames()) == ["config.json", "gitmem-backup.json", "store.bundle"]
            text = world.git("log", "-p", "--branches", "--format=%B")
            assert not re.search("Was:|text:\\d", text)
            left.append(set(re.findall("[0-9a-f]{6,}", re.sub("(?m)^index .*", "", text))))
    # A hash of the PIN would be the same in the two stores that had it, and different in the third.
    assert (left[0] & left[2]) - left[1] == set()


def test_a_purged_text_is_refused_until_the_owner_allows_it(world):
    world["claude"].add("The code is blue heron.")
    world.cli("purge", "--yes", stdin="blue heron")
    with refused("secret", "Line 2", "purged") as caught:
        world["codex"].add("Again:\nblue\nheron")
    world.cli("allow", caught.value.hint.split()[-1])
    world["codex"].add("A blue heron.")


def test_a_text_that_only_unsent_work_held_is_refused_when_it_arrives(world, remote):
    there = another_machine(first_machine(world, remote), remote, "there")
    for machine in (world, there):
        machine["claude"].add(f"It is {SECRET} on {machine.root.name}")
    world.cli("purge", "--yes", "--push", stdin=SECRET)
    there.cli("sync", "--follow")
    assert "machine that wrote it" in world.cli("sync", code=1).stderr
    there.cli("purge", "--yes", "--push", stdin=SECRET)
    world.cli("sync", "--follow")
    assert PART not in world.all_objects() + objects_of(remote)


@pytest.mark.parametrize("had_the_entry", [False, True])
def test_following_keeps_a_clean_note_that_reuses_a_purged_entrys_key(world, remote, had_the_entry):
    there = another_machine(first_machine(world, remote), remote, "there")
    doomed = world["claude"].add(f"It is {SECRET}", key="wifi")
    if had_the_entry:
        sync(world)
        sync(there)
        there["claude"].update(doomed["id"], "And more")
        there["claude"].update(doomed["id"], mode="delete")
    there["claude"].add("It is in the vault", key="wifi")
    there["claude"].call("memory_attach", id=doomed["id"], name="a.txt", data="aGk=")
    world.cli("purge", "--yes", "--push", "--entry", doomed["id"])
    there.cli("sync", "--follow")
    found = there["claude"].get(doomed["id"])
    assert (found["text"], len(found["attachments"])) == ("It is in the vault", 1)
    assert_gone(there)
    assert_gone(there, b"And more")


@pytest.mark.parametrize("by_hand", ["one\nunquoted-1\n> two", "one\n\nunquoted-1\n\n> two"])
def test_an_entry_whose_quoting_was_broken_by_hand_goes_whole(world, by_hand):
    note = world["openclaw"].add("one\ntwo-secret\nthree-secret")
    world.write(note["path"], world.read(note["path"]).replace("one\n> two", by_hand) + "\nMy own words.\n")
    world["openclaw"].add("Later")
    world.cli("purge", "--yes", "--entry", note["id"])
    for part in (b"-secret", b"unquoted-1"):
        assert_gone(world, part)
    assert (world["claude"].snippets(), "\n\nMy own words.\n" in world.read(note["path"])) == (["Later"], True)


def test_a_huge_file_is_named_and_not_read(world):
    world["claude"].add(SECRET)
    os.truncate(world.write("memory/huge.md", ""), 3 << 30)
    done = subprocess.run(
        ["sh", "-c", 'ulimit -v 2000000; exec "$@"', "-", GITMEM, "--as", "owner", "purge", "--yes"],
        input=SECRET.encode(),
        env=world.environment(),
        capture_output=True,
    )
    assert (done.returncode, b"huge.md is over 64 MiB" in done.stderr) == (0, True)


def test_a_remote_that_forbids_forced_pushes_is_quoted_with_the_way_out(world, remote, tmp_path):
    world["claude"].add(SECRET)
    first_machine(world, remote)
    git(remote, "config", "receive.denyNonFastForwards", "true")
    told = world.cli("purge", "--yes", "--push", stdin=SECRET, code=1).stderr
    assert ("denying non-fast-forward" in told, "forbids forced pushes" in told, "Try again" in told) == (
        True,
        True,
        False,
    )
    world.cli("remote", bare(tmp_path / "new.git"))
    world.cli("sync")


@given(st.integers(0, 2**32))
def test_what_was_purged_can_be_read_off_the_two_versions(seed):
    chance = random.Random(seed)
    secret = " ".join(chance.choices(["red", "fox", "a.b", "x"], k=chance.randint(1, 3))) + "!"
    parts = chance.choices([secret, secret, "fox", "and", ".", "\n"], k=8)
    old = " ".join(parts)
    pairs = replaced_parts(old.encode(), old.replace(secret, "(purged)").encode())
    assert {was.decode() for was, _ in pairs} == ({secret} if secret in old else set())


def test_a_store_that_the_first_release_purged_opens_and_still_refuses_the_text(world):
    with tarfile.open(FIXTURES / "purged-by-0.1.0.tar.gz") as archive:
        archive.extractall(world.root, filter="data")
    assert world["claude"].snippets() == ["The door code is (purged)."]
    world["owner"].accept(world["owner"].proposals()[0]["id"])
    assert re.search("Was:|text:", world.git("log", "--branches"))
    world.cli("purge", "--yes", stdin="door code")
    assert not re.search("Was:|text:", world.git("log", "--branches"))
    with refused("secret", "purged"):
        world["claude"].add("It was fernbolt66.")
    assert world.cli_json("doctor")["ok"]
