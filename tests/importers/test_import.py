import json

import pytest
from support.memos_database import MemosDatabase
from support.world import World, fake_token

from gitmem.markdown.entries import keyed_id


@pytest.mark.parametrize(
    ("table", "reacted_to"), [("attachment", "content_id"), ("resource", "content_id"), ("attachment", "memo_id")]
)
def test_a_running_memos_is_imported_with_all_that_hangs_on_its_notes(world, tmp_path, table, reacted_to):
    data = tmp_path / "memos"
    memos = MemosDatabase(data, table, reacted_to)
    world.callback(memos.sql.close)  # open throughout, so that its rows are only in the WAL
    public = memos.add(
        "memo",
        uid="Pub1",
        content="Public #a",
        visibility="PUBLIC",
        pinned=1,
        updated_ts=1700009999,
        payload='{"tags":["a"]}',
    )
    private = memos.add("memo", uid="priv", content="Private")
    old = memos.add("memo", uid="old", content="Archived", visibility="PROTECTED", row_status="ARCHIVED", creator_id=99)
    memos.add("memo", uid="key", content=f"My key: {fake_token()}")
    for uid, parent in (("c1", public), ("c2", private)):
        comment = memos.add(
            "memo", uid=uid, content=f"Comment {uid}", visibility="PUBLIC", creator_id=2, created_ts=1700000100
        )
        memos.add("memo_relation", memo_id=comment, related_memo_id=parent, type="COMMENT")
    for related in (old, 404):
        memos.add("memo_relation", memo_id=public, related_memo_id=related, type="REFERENCE")
    memos.add(
        "reaction",
        creator_id=2,
        reaction_type="👍",
        **{reacted_to: public if reacted_to == "memo_id" else "memos/Pub1"},
    )
    (data / "assets").mkdir()
    (data / "assets/local.txt").write_text("On disk")
    (tmp_path / "outside.txt").write_text("Outside the folder")
    for values in [
        {"filename": "a.bin", "blob": b"\0\1"},
        {"filename": "a.bin", "blob": b"\0\2"},
        {"filename": "local.txt", "storage_type": "LOCAL", "reference": "/var/opt/memos/assets/local.txt"},
        {"filename": "up.txt", "storage_type": "LOCAL", "reference": "../outside.txt"},
        {"filename": "abs.txt", "storage_type": "LOCAL", "reference": str(tmp_path / "outside.txt")},
        {"filename": "s3.png", "storage_type": "S3", "payload": '{"key":"storage-key"}'},
    ]:
        memos.add(table, memo_id=public, **values)
    memos.add(table, filename="orphan.bin", blob=b"x")
    memos.sql.commit()

    preview = world.cli_json("import", data, "--dry-run", code=1)
    assert not world.root.exists()
    report = world.cli_json("import", data / "memos_prod.db", code=1)
    assert report | {"dryRun": True} == preview
    assert (report["imported"], report["attachments"]) == (6, 3)
    reasons = {each["where"].split()[-1]: each["reason"] for each in report["skipped"]}
    for name, cause in {
        "key": "secret",
        "s3.png": "remote",
        "up.txt": "outside",
        "abs.txt": "outside",
        "orphan.bin": "no memo",
    }.items():
        assert cause in reasons.pop(name)
    assert not reasons

    seen = world["claude"].get("memos-Pub1")
    assert (seen["client"], seen["time"]) == ("owner", "2023-11-14T22:13:20+00:00")
    assert seen["metadata"] == {"author": "ada", "tags": ["a"], "pinned": True, "links": ["memos-old"]}
    assert ([each["text"] for each in seen["comments"]], seen["reactions"][0]["author"]) == (["Comment c1"], "bo")
    assert [each["name"] for each in seen["attachments"]] == ["2-a.bin", "a.bin", "local.txt"]
    assert world["claude"].snippets() == ["Public #a", "Comment c1"]
    assert world["claude"].snippets(filter="updated_ts == 1700009999") == ["Public #a"]
    assert len(world["owner"].snippets()) == 4
    for never in (b"hash-of-a-password", b"storage-key", b"Outside the folder", fake_token().encode()):
        assert never not in world.all_objects()

    memos.add("memo", uid="later", content="Later")
    memos.sql.commit()
    again = world.cli_json("import", data, code=1)
    assert (again["imported"], again["alreadyThere"]) == (1, 6)
    exported = world.cli("export").stdout
    with World(tmp_path / "copy") as copy:
        copy.cli("import", "-", stdin=exported)
        assert sorted(copy.cli("export").stdout.split("\n")) == sorted(exported.split("\n"))
        assert copy["owner"].paths() == world["owner"].paths()


def test_server_memorys_graph(world, tmp_path):
    lines = [
        {
            "type": "entity",
            "name": "Queue",
            "entityType": "service",
            "observations": ["Uses port 5672", "Has two hosts"],
        },
        {"type": "relation", "from": "Billing", "to": "Queue", "relationType": "depends on"},
        {"type": "entity", "observations": 3},
    ]
    (tmp_path / "memory.jsonl").write_text("\n".join(map(json.dumps, lines)))
    for imported in (3, 0):
        report = world.cli_json("import", tmp_path / "memory.jsonl", "--client", "claude", code=1)
        assert (report["imported"], [each["where"] for each in report["skipped"]]) == (imported, ["line 3"])
    assert world["codex"].snippets("which port", client="claude", tag="service") == ["Queue (service): Uses port 5672"]
    assert world["codex"].snippets("billing") == ["Billing depends on Queue"]


def test_a_folder_of_markdown(world, tmp_path):
    files = {
        "2020-05-01 Trip.MD": "\ufeffBy train\r\nto the coast\r\n".encode(),
        "deep/diary.md": b"---\ntags: [a, b]\ndate: 2021-02-03\nPrivate: true\n---\nDear diary\n",
        "latin.md": b"caf\xe9",
        "empty.md": b"",
        ".obsidian/a.md": b"Hidden",
    }
    for name, data in files.items():
        (tmp_path / "vault" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "vault" / name).write_bytes(data)
    for imported in (2, 0):
        report = world.cli_json("import", tmp_path / "vault", code=1)
        assert (report["imported"], len(report["skipped"])) == (imported, 2)
    [trip] = world["claude"].search()
    assert (trip["snippet"], trip["path"]) == ("By train\nto the coast", "memory/owner/2020-05-01.md")
    assert world["claude"].search("trip")[0]["id"] == trip["id"]
    assert world["owner"].search(tag="b")[0]["path"] == "memory/owner/private/2021-02-03.md"


def test_an_import_cannot_take_over_another_clients_id(world):
    taken, hidden = world["external:first"].add("Real"), world["codex"].add("Real", visibility="private")
    foreseen = keyed_id("codex", False, "daily")
    for who in ("external:bot", "claude"):
        lines = (
            json.dumps({"id": each, "content": "Fake", "time": "2000-01-01"})
            for each in (taken["id"], hidden["id"], foreseen)
        )
        world.cli("import", "-", stdin="\n".join(lines), who=who, code=1)
    world["codex"].add("Real", key="daily")
    assert [world["owner"].text(each) for each in (taken["id"], hidden["id"], foreseen)] == ["Real"] * 3


def test_ids_keys_and_attachments_of_imported_lines(world):
    lines = [
        {"id": name, "key": name, "content": "Text", "attachments": {"a.txt": data}}
        for name, data in (("abc", "YQ=="), ("ABC", "Yg=="), ("bad", "!!!!"))
    ]
    assert "base64" in world.cli("import", "-", stdin="\n".join(map(json.dumps, lines)), code=1).stderr
    owner = world["owner"]
    assert owner.add("Text", key="abc")["id"] == "abc"
    owner.update("abc", mode="delete")
    assert owner.text(owner.get("ABC")["attachments"][0]["path"]) == "b"
