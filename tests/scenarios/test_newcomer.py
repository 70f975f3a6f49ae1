"""What someone meets on the first day."""

from base64 import b64encode
from datetime import timedelta

import pytest
from support.machines import bare, first_machine
from support.world import refused

from gitmem.base.extras import missing_extra
from gitmem.base.times import utc_now

MARKED_PRIVATE = [
    "---\nprivate: true\n---\nMy quokka.\n",
    "\ufeff---\r\ntitle: a: b\r\nVisibility: 'Private'  # mine\r\n---\r\nMy quokka.\r\n",
    "---\ntags: [pay, private]\n---\nMy quokka.\n",
    "---\nmetadata:\n  visibility: secret\n---\nMy quokka.\n",
    "---\nprivate: true\nMy quokka.\n",
    "+++\nprivate = true\n+++\nMy quokka.\n",
    '{"private": true}\n\nMy quokka.\n',
    "private:: true\n\n- My quokka.\n",
]


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_client_with_no_memory_yet_is_no_error(world, client):
    done = world.cli("import", client)
    assert ("Imported 0 entries" in done.stdout, "has no memory in" in done.stderr) == (True, True)


@pytest.mark.parametrize(
    "words, told",
    [("serach x", "`gitmem search`"), ("disconnect claude", "connect CLIENT --remove"), ("add two words", "quotes")],
)
def test_a_slip_is_answered_with_what_to_type(world, words, told):
    assert told in world.cli(*words.split(), code=2).stderr


def test_the_hint_for_an_extra_names_its_packages_and_not_gitmems_namesake():
    assert "pipx inject gitmem 'cel-expr-python" in missing_extra("cel").hint
    assert "onnxruntime" in missing_extra("embeddings").hint
    assert "onnxruntime" not in missing_extra("cel").hint


def test_a_model_that_cannot_be_used_is_not_reported_as_in_use(world):
    world.cli("init")
    world.configure(embeddingModel="acme/gone")
    assert "acme/gone is not in" in world.cli("embeddings", code=1).stderr
    assert "problem index: The model acme/gone" in world.cli("doctor", code=1).stdout


def test_doctor_says_what_became_of_a_repository_with_no_origin(world):
    world.within("acme/api", "claude").add("Run make test.")
    assert "projects rename OLD api" in world.cli("doctor", cwd=world.repository("api")).stdout


def test_cloning_onto_a_store_says_how_to_join(world, tmp_path):
    first_machine(world, remote := bare(tmp_path / "remote.git"))
    assert "sync --join" in world.cli("clone", remote, code=1).stderr


def test_a_similar_line_on_a_page_has_its_number_in_the_file(world):
    owner = world.within("acme/api", "owner")
    page = owner.update("project", "- The quokka queue listens on port 5671.")["path"]
    [similar] = owner.add("The quokka queue now listens on port 5672.")["similar"]
    assert world.read(page).split("\n")[similar["line"] - 1] == similar["text"]


@pytest.mark.parametrize("text", MARKED_PRIVATE)
def test_a_file_that_is_marked_private_is_not_shared(world, text):
    world.write("memory/diary.md", text)
    world.write("memory/other.md", "---\nprivate: false\n---\nprivate: true\n\nA shared wombat.\n")
    assert "marked as private" in world.cli("init").stderr
    assert (world["claude"].snippets("quokka"), len(world["claude"].snippets("wombat"))) == ([], 1)
    assert b"quokka" not in world.all_objects()
    claude = world["claude"]
    for share in (
        lambda: claude.update("memory/claude/mine.md", text, mode="rewrite"),
        lambda: claude.update("memory/claude/mine.md", text),
        lambda: claude.add(text, visibility="shared"),
        lambda: claude.update(claude.add("Shared.")["id"], text, mode="rewrite"),
        lambda: claude.call("wiki_update", slug="Mine", content=text),
        lambda: claude.call(
            "memory_attach", id=claude.add("See.")["id"], name="a.md", data=b64encode(text.encode()).decode()
        ),
    ):
        with refused("invalid", "marked as private"):
            share()
    assert claude.add(text.replace("quokka", "own"))["private"]
    world.write("memory/owner/private/diary.md", text)
    assert len(world.fresh("owner").snippets("quokka")) == 1
    assert world.fresh("claude").snippets("quokka") == []


def test_a_whole_line_is_not_put_in_place_of_a_few_words(world):
    world["owner"].update("MEMORY.md", "- Backups run at 02:00 UTC.")
    proposal = world["claude"].propose("03:00", mode="replace", old="02:00")
    with refused("invalid", "replaces only '02:00'"):
        world["owner"].accept(proposal, content="- Backups run at 03:30 UTC.")
    with refused("invalid", "delete all of MEMORY.md"):
        world["owner"].accept(proposal, mode="delete")
    world["owner"].accept(proposal, content="03:30")
    assert world.read() == "- Backups run at 03:30 UTC.\n"


def test_tidying_puts_one_projects_news_on_its_page_and_not_over_a_global_line(world):
    world["owner"].update("MEMORY.md", "- The queue listens on port 5671.")
    world.now = utc_now() + timedelta(minutes=1)
    world.within("acme/shop", "codex").add("In this repo only, the queue listens on port 6000 now.")
    [item] = world["owner"].call("memory_tidy")["items"]
    world["owner"].call(item["call"]["tool"], **item["call"]["arguments"])
    assert world.read() == "- The queue listens on port 5671.\n"
    assert "6000" in world.read("wiki/syntheses/projects/acme/shop.md")
    assert not [each for each in world["owner"].call("memory_tidy")["items"] if "mode" in each["call"]["arguments"]]


def test_doctor_names_slips_inside_a_setting(world):
    world.cli("init")
    world.configure(tools=["memory_serch"], namespaces={"codex": {"writes": ["wiki/"]}})
    told = world.cli("doctor").stdout
    assert ("memory_serch" in told, "namespaces.codex.writes" in told) == (True, True)
