"""Tags, pins, archives, comments, links, corrections, attachments and filters."""

import base64
import os
from datetime import timedelta

import pytest
from support.interfaces import over_stdio
from support.machines import another_machine, bare, first_machine
from support.world import fake_token, refused

from gitmem.base.times import utc_now

PNG = b"\x89PNG\r\n\x1a\n\0" + os.urandom(20_000)


def attach(agent, note, name, data):
    return agent.call("memory_attach", id=note["id"], name=name, data=base64.b64encode(data).decode())["path"]


def test_tags_pins_and_the_archive(world):
    claude = world["claude"]
    old = claude.add("Heron #birds/wading, issue #12, `#code`")
    claude.add("Heron too", tags=["Birds"])
    assert [hit.get("tags") for hit in claude.search(tag="birds")] == [["Birds"], ["birds/wading"]]
    world.cli("update", old["id"], "--pin", who="claude")
    assert claude.search()[0]["id"] == old["id"]
    world.cli("update", old["id"], "--archive", who="claude")
    assert claude.snippets() == claude.snippets("heron") == claude.snippets(filter="true") == ["Heron too"]
    assert [hit["id"] for hit in claude.search("heron", filter="archived")] == [old["id"]]


def test_comments_reactions_and_links_cross_clients(world):
    world["openclaw"].call("wiki_update", slug="Queue", content="A page")
    target = world["openclaw"].add("The target")
    note = world["claude"].add("See [[Queue|the queue]] and [[Nowhere]]", links=[target["id"]])
    world.cli("add", "Agreed.", "--reply-to", note["id"], who="codex")
    for _ in range(2):
        world.cli("add", "--react", "👍", "--reply-to", note["id"], who="codex")

    seen = world["claude"].get(note["id"])
    assert [(each["client"], each["text"]) for each in seen["comments"]] == [("codex", "Agreed.")]
    assert [(each["client"], each["reaction"]) for each in seen["reactions"]] == [("codex", "👍")]
    assert [each.get("id", each["path"]) for each in seen["links"]] == [target["id"], "wiki/syntheses/queue.md"]
    assert [each["id"] for each in world["codex"].get(target["id"])["backlinks"]] == [note["id"]]
    assert world["codex"].call("wiki_get", slug="queue")["backlinks"] == [note["id"]]
    assert "👍" not in world["claude"].snippets()
    assert "Agreed." in world.cli("get", note["id"]).stderr
    assert world.git("rev-list", "--count", "main..ns/claude") == "1\n"


def test_a_long_thread_pages(world):
    note = world["claude"].add("x" * 20_000)
    ids = [world["codex"].add(f"{n} " + "word " * 200, replyTo=note["id"])["id"] for n in range(40)]
    assert [each["id"] for each in world["claude"].everything("memory_get", "comments", path=note["id"])] == ids


def test_a_reply_to_a_private_note_is_private(world):
    note = world["claude"].add("Hidden", visibility="private")
    assert "/private/" in world["claude"].add("More of it", replyTo=note["id"])["path"]


@pytest.mark.parametrize(
    ("corrector", "hides"), [("claude", True), ("openclaw", True), ("owner", True), ("codex", False)]
)
def test_only_its_writer_or_a_curator_can_take_a_note_out_of_search(world, corrector, hides):
    old = world["claude"].add("The port is 5671")
    new = world[corrector].add("The port is 5672", supersedes=old["id"])
    found = {hit["id"]: hit.get("supersededBy") for hit in world["codex"].search("port")}
    assert found == {new["id"]: None} | ({} if hides else {old["id"]: [new["id"]]})
    assert world["codex"].get(old["id"])["supersededBy"] == [new["id"]]
    with refused("forbidden"):
        world.fresh(None).call("memory_append", content="x", metadata={"supersedes": old["id"]}, client_id="openclaw")


def test_attachments_are_added_listed_fetched_searched_synced_and_removed(world, tmp_path):
    claude = over_stdio(world, "claude")
    note = claude.add("With files")
    image, text = (
        attach(claude, note, "图.png", PNG),
        attach(claude, note, "log.md", "\ufeffThe heron landed.\r\n".encode()),
    )
    (tmp_path / "blob.bin").write_bytes(PNG[4:])
    blob = world.cli_json("attach", note["id"], tmp_path / "blob.bin", who="claude")["path"]
    assert {each["path"]: each["size"] for each in claude.get(note["id"])["attachments"]}[image] == len(PNG)

    block = claude.reply("memory_get", {"path": image}).content[1]
    assert (block.type, block.mime_type, base64.b64decode(block.data)) == ("image", "image/png", PNG)
    assert [hit["path"] for hit in claude.search("heron")] == [text]
    pages = [claude.get(blob)]
    while pages[-1]["truncated"]:
        pages.append(claude.get(blob, column=pages[-1]["nextColumn"]))
    assert b"".join(base64.b64decode(page["data"]) for page in pages) == PNG[4:]

    remote = bare(tmp_path / "remote.git")
    another_machine(first_machine(world, remote), remote, "there").cli("get", image, "-o", tmp_path / "copy.png")
    assert (tmp_path / "copy.png").read_bytes() == PNG
    claude.update(text, mode="delete")
    assert claude.search("heron") == []
    claude.update(note["id"], mode="delete")
    assert claude.paths() == [note["path"]]


def test_attachments_that_are_refused(world):
    claude = world["claude"]
    note = claude.add("A note")
    attach(claude, note, "largest.bin", bytes(30 << 20))
    for agent, name, data, code in [
        (world["codex"], "a.txt", b"x", "forbidden"),
        (claude, "../../../../MEMORY.md", b"x", "invalid"),
        (claude, ".gitattributes", b"x", "invalid"),
        (claude, "a.env", fake_token().encode(), "secret"),
        (claude, "a.txt", fake_token().encode("utf-16"), "secret"),
        (claude, "a.log", ("A line\n" * 90_000 + fake_token()).encode("utf-16-le"), "secret"),
        (claude, "a.bin", bytes((30 << 20) + 1), "too_large"),
    ]:
        with refused(code):
            attach(agent, note, name, data)
    with refused("invalid", "base64"):
        claude.call("memory_attach", id=note["id"], name="a.txt", data="data:text/plain,hello")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('content.contains("BUY")', "tasks"),
        (r'content.matches("^\\S+ HTTPS")', "link"),
        ("has_link", "link"),
        ("has_code && !has_task_list", "old"),
        ("has_incomplete_tasks", "tasks"),
        ('"Work" in tags', "link"),
        ('tag in ["work/ops", "x"]', "link"),
        ('creator == "Ada" && client == "codex"', "old"),
        ('path.startsWith("memory/codex/")', "old"),
        ('visibility == "PRIVATE"', "tasks"),
        ('visibility in ["PUBLIC", "PROTECTED"] && pinned', "link"),
        ('created_ts < now - duration("24h")', "old"),
        ("created_ts < now() - 86400", "old"),
        ('updated_ts > created_ts && created_ts > timestamp("2001-01-01T00:00:00Z")', "old"),
    ],
)
def test_filters(world, expression, expected):
    world.now = utc_now() - timedelta(days=2)
    notes = {"old": world["codex"].add("An old note", author="Ada")}
    world.now = None
    world["codex"].update(notes["old"]["id"], "With `code`")
    notes["link"] = world["claude"].add("See https://example.com note #work/ops", pinned=True)
    notes["tasks"] = world["claude"].add("- [ ] Buy a note", visibility="private")
    for query in (None, "note"):
        assert [hit["id"] for hit in world["claude"].search(query, filter=expression)] == [notes[expected]["id"]]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [("pined", "'pined'"), ("content ==", "Syntax"), ("content", "condition"), ("1 / 0 == 1", "zero")],
)
def test_a_bad_filter_is_invalid_and_lists_the_fields(world, expression, cause):
    world["claude"].add("A note")
    with refused("invalid", cause, "has_incomplete_tasks", "client"):
        world["claude"].search(filter=expression)


def test_saved_filters(world):
    world["claude"].add("Pinned @home", pinned=True)
    world["claude"].add("Plain")
    world.cli("filter", "save", "top", "pinned")
    world["codex"].add("!pinned", filterName="top")
    assert world["claude"].snippets(filter='@top && content.contains("@home")') == ["Pinned @home"]
    assert world["codex"].snippets(filter="@top") == ["Plain"]
    with refused("invalid"):
        world["codex"].add("pined", filterName="typo")
    assert world.cli("filter", "list").stdout == "@top\towner\tpinned\n"
    world.cli("filter", "remove", "top")
    with refused("not_found", "filterName"):
        world["claude"].search(filter="@top")
