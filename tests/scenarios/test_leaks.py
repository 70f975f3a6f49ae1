"""Ways in which private text, or a secret that was stored, got out."""

import json
import re
import tarfile
from dataclasses import replace

import pytest
from support import keys
from support.machines import another_machine, bare, first_machine, sync
from support.world import World, fake_token, refused

from gitmem.base.secret_scan import findings
from gitmem.markdown import entries
from gitmem.markdown.metadata import Metadata

ASKING = [
    ("A quokka", {"private": True}),
    ("A quokka", {"Private": "yes"}),
    ("A quokka", {"is_private": 1}),
    ("A quokka", {"isPrivate": "true"}),
    ("A quokka", {"shared": False}),
    ("A quokka", {"scope": "private"}),
    ("A quokka", {"privacy": "Private"}),
    ("A quokka", {"confidential": True}),
    ("A quokka", {"tags": ["pay", "#Private"]}),
    ("A quokka #private", {}),
    ("#private/health A quokka", {}),
    ("<private>A quokka</private>", {}),
    ("<private>A quokka", {}),
    ("*#private* A quokka", {}),
    ("__#private__ A quokka", {}),
    ("A quokka [#private]", {}),
    ("A quokka,#private", {}),
    ("A quokka", {"tags": ["confidential"]}),
    ("A quokka", {"classification": "Confidential"}),
]


def shared_objects(world):
    return world.git("log", "-p", "main", "--branches=ns", "--branches=proposals")


@pytest.mark.parametrize(("text", "metadata"), ASKING)
def test_a_note_that_asks_for_privacy_gets_it_or_is_refused(world, tmp_path, text, metadata):
    claude = world["claude"]
    assert claude.add(text, **metadata)["private"]
    (tmp_path / "a.jsonl").write_text(json.dumps({"content": text + "!", "metadata": metadata}))
    world.cli("import", tmp_path / "a.jsonl", who="claude")
    assert [hit["private"] for hit in claude.search("quokka")] == [True, True]
    shared = claude.add("Shared")["id"]
    with refused("invalid", "marked as private"):
        claude.add(text, **metadata, visibility="shared")
    with refused("invalid", "marked as private"):
        claude.update(shared, text, metadata=metadata)
    with refused("forbidden", "pinned"):
        world.fresh(None, pinned=False).call("memory_append", content=text, metadata=metadata, client_id="codex")
    assert "quokka" not in shared_objects(world)


@pytest.mark.parametrize(
    ("text", "metadata"),
    [
        ("Use `#private` fields, or\n```js\nclass A { #private = 1 }\n```", {}),
        ("See [below](#private), https://a.example/#private and this.#private", {}),
        ("Ask in #private-eng about the private API.", {"private": False, "scope": "repo", "secret": "vault/db"}),
    ],
)
def test_a_note_that_only_speaks_of_privacy_is_shared(world, text, metadata):
    assert world["codex"].text(world["openclaw"].add(text, **metadata)["id"]) == text


def test_no_other_way_in_shares_a_private_tag(world):
    claude, text = world["claude"], "A quokka #private"
    for share in (
        lambda: claude.propose(text),
        lambda: claude.call("wiki_update", slug="a", content=text),
        lambda: claude.call("wiki_update", slug="a", claims=[text]),
        lambda: world["owner"].update("MEMORY.md", text, mode="rewrite"),
    ):
        with refused("invalid", "marked as private"):
            share()
    world.write("memory/diary.md", text)
    assert "marked as private" in world["owner"].warnings()
    claude.add("Tagged #pay")
    assert "marked as private" in world.cli("tags", "rename", "pay", "private", code=1).stderr
    assert "private" not in shared_objects(world)


def test_a_correction_of_a_private_note_is_private(world, tmp_path):
    claude = world["claude"]
    old = claude.add("My pay is 1.", visibility="private")["id"]
    assert claude.add("My pay is 2.", supersedes=old)["private"]
    with refused("invalid", "corrects a private one"):
        claude.add("My pay is 3.", supersedes=old, visibility="shared")
    lines = [
        {"content": "My pay is 5.", "metadata": {"supersedes": "later"}},
        {"content": "My pay is 4.", "id": "later", "metadata": {"supersedes": old}},
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert "Imported 2" in world.cli("import", tmp_path / "a.jsonl", who="claude").stdout
    assert not re.search(f"pay|{old}", shared_objects(world))


def stored_by_hand(world, content, **metadata):
    """As an earlier release could have stored it: by an edit of a mirrored note, while its findings are allowed."""
    world.configure(allowedSecrets=[each.fingerprint for each in findings(content)])
    note = world["openclaw"].add(content)
    text = world.read(note["path"])
    placed = entries.find(text, note["id"])
    world.write(note["path"], entries.replaced(text, placed, replace(placed.entry, metadata=Metadata(metadata))))
    world["owner"].status()
    world.configure()
    return note["id"]


def test_doctor_names_each_stored_secret_and_the_purge_that_removes_it(world, tmp_path):
    key, other = keys.real_key(), keys.real_key("openssl genrsa")
    world.configure(allowedSecrets=[each.fingerprint for each in findings(f"{key} {other} {fake_token()}")])
    world["claude"].update(world["claude"].add(f"The deploy key is {key}")["id"], mode="delete")
    world["claude"].add(keys.service_account(other), visibility="private")
    world["owner"].review(world["codex"].propose(key, rationale=f"With {fake_token()}"), "reject")
    world.cli("doctor")
    world.configure()
    remote = bare(tmp_path / "remote.git")
    there = another_machine(first_machine(world, remote), remote, "there")
    told = world.cli("doctor", code=1).stdout
    commands = re.findall(r"`gitmem (purge --secret \w+ --push)`", told)
    assert (len(commands), "ns/claude: memory/claude/" in told, fake_token() in told) == (3, True, False)
    assert world.cli("doctor", who="codex", code=1).stdout.count("purge --secret") == 2
    for command in commands:
        world.cli(*command.split(), "--yes")
    assert "purged already" in world.cli(*commands[0].split(), "--yes", code=1).stderr
    there.cli("sync", "--follow")
    for machine in (world, there):
        machine.cli("doctor")
        stored = machine.all_objects().decode(errors="replace")
        assert not [line for line in [*keys.secret_lines(key), *keys.secret_lines(other)] if line[:30] in stored]
    assert "(purged)" in world["claude"].snippets("service_account")[0]


def test_doctor_names_a_shared_note_that_asked_to_be_private(world):
    note = stored_by_hand(world, "A quokka", sensitive=True)
    assert f"purge --entry {note}" in world.cli("doctor").stdout
    assert note not in world.cli("doctor", who="codex").stdout


def test_a_purge_takes_the_secrets_allowance_out_of_later_archives(world, tmp_path):
    text = "DB_PASSWORD=" + "summer2026"
    [found] = findings(text)
    world.configure(allowedSecrets=[found.fingerprint, "0" * 12])
    world["claude"].add(text)
    world.cli("purge", "--yes", stdin="summer2026")
    world.cli("backup", tmp_path / "a.tar")
    with tarfile.open(tmp_path / "a.tar") as archive:
        assert json.load(archive.extractfile("config.json"))["allowedSecrets"] == ["0" * 12]


@pytest.mark.parametrize("as_a_hash", [False, True], ids=["today", "by 0.2.0"])
def test_a_dismissal_holds_through_a_purge_and_confirms_no_guess(world, tmp_path, as_a_hash):
    owner = world["owner"]
    owner.update("MEMORY.md", "- The garage door code is 492817.\n- The garage door code is 492817, they say.")
    owner.update("MEMORY.md", "- Backups of the wiki run nightly.\n- Backups of the wiki run nightly, they say.")
    ids = [item["id"] for item in owner.call("memory_tidy", kind="similar")["items"]]
    assert len(ids) == 2
    if as_a_hash:
        stored_by_hand(world, "Dismissed 2 items of tidying.", dismissesItems=" ".join(ids))
    else:
        owner.call("memory_tidy", dismiss=ids)
        assert not [each for each in ids if each[-12:].encode() in world.all_objects()]
    remote = bare(tmp_path / "remote.git")
    there = another_machine(first_machine(world, remote), remote, "there")
    world.cli("purge", "--yes", "--push", stdin="492817")
    sync(there, follow=True)
    world.cli("export", "--output", tmp_path / "a.jsonl")
    with World(tmp_path / "imported") as imported:
        imported.write("MEMORY.md", world.read())
        imported.cli("import", tmp_path / "a.jsonl")
        for machine in (world, there, imported):
            assert not [each for each in [*ids, "492817"] if each[-12:].encode() in machine.all_objects()]
            assert machine.fresh("owner").call("memory_tidy", kind="similar")["items"] == []


def test_a_retry_that_has_lost_its_privacy_stores_nothing(world):
    def add(visibility):
        return world["claude"].call("memory_append", content="A quokka", key="k", metadata={"visibility": visibility})

    add("private")
    with refused("conflict", "visibility"):
        add("shared")
    assert len(world["owner"].search()) == 1


def test_capture_keeps_no_answer_that_asks_for_privacy_past_the_cut(world):
    world["claude"].add("A note")
    stop = {"hook_event_name": "Stop", "session_id": "s", "last_assistant_message": f"A quokka {'ha ' * 300}#private"}
    world.cli("context", "--hook", "--capture", who="claude", stdin=json.dumps(stop))
    assert b"quokka" not in world.all_objects()
