from datetime import UTC, datetime

import pytest
import yaml
from support.world import refused

PAGE = "wiki/syntheses/queue.md"
BODY = "\n# Queue\n\n## Notes\n<!-- openclaw:human:start -->\nMy own words.\n<!-- openclaw:human:end -->\n"


def fields_of(text):
    return yaml.safe_load(text.lstrip("\ufeff").replace("\r\n", "\n").split("---\n")[1])


def test_a_new_page_is_in_openclaws_format(world):
    world.now = datetime(2027, 1, 2, tzinfo=UTC)
    claim = {"id": "c1", "text": "Port: 5672 # yes", "confidence": 0.9, "evidence": [{"path": "a.md", "lines": 3}]}
    world["openclaw"].call("wiki_update", slug="Queue", content="Words.", heading="History", claims=[claim])
    text = world.read(PAGE)
    assert fields_of(text) == {
        "pageType": "synthesis",
        "id": "synthesis.queue",
        "title": "Queue",
        "sourceIds": ["gitmem:openclaw"],
        "updatedAt": "2027-01-02T00:00:00Z",
        "claims": [claim | {"evidence": [{"path": "a.md", "lines": "3"}], "updatedAt": "2027-01-02T00:00:00Z"}],
    }
    assert "<!-- openclaw:human:start -->\n### History\n\nWords.\n<!-- openclaw:human:end -->" in text


def test_front_matter_that_was_not_asked_about_stays_byte_for_byte(world):
    kept = [
        "# 评论 🙂 a comment",
        "zip: 01234",
        "draft: no",
        "odd:   {a: 1}  # why",
        "claims:",
        "- id: a",
        "  text: 'Kept'  # mine",
    ]
    world.write(PAGE, "\n".join(["---", *kept, "- id: b", "  text: Old", "# last", "---", BODY]))
    world["openclaw"].call(
        "wiki_update", slug="queue", claims=[{"id": "b", "text": "New"}, "Third", " kept"], content="More."
    )
    text = world.read(PAGE)
    assert text.startswith("\n".join(["---", *kept]))
    assert "\n# last\n" in text
    assert text.count("---\n") == 2
    assert [claim["text"] for claim in fields_of(text)["claims"]] == ["Kept", "New", "Third"]


@pytest.mark.parametrize("bad", ["title: [unclosed", "title: a: b", "\ttitle: a", "id: again", "x: " + "[" * 50_000])
def test_a_page_with_invalid_yaml_is_refused_by_line_and_stays_readable(world, bad):
    original = f"---\nid: a\n{bad}\n---\n{BODY}"
    world.write(PAGE, original)
    with refused("invalid", "line 3"):
        world["openclaw"].call("wiki_update", slug="queue", content="More.")
    assert world.read(PAGE) == original
    assert "My own words." in world["claude"].everything("wiki_get", "content", slug="queue")
    assert world["claude"].search("own words")[0]["path"] == PAGE


def test_notes_bom_and_line_ends_stay(world):
    world.write(PAGE, "\ufeff" + f"---\ntitle: Queue\n---\n{BODY}".replace("\n", "\r\n"))
    world["openclaw"].call("wiki_update", slug="queue", claims=["A claim"])
    text = world.read(PAGE)
    assert text.startswith("\ufeff---\r\ntitle: Queue\r\n")
    assert text.endswith(BODY.replace("\n", "\r\n"))
    assert text.count("\n") == text.count("\r\n")
    assert fields_of(text)["claims"][0]["text"] == "A claim"


def test_slugs(world):
    curator = world["openclaw"]
    slugs = ["部署流程", "发布清单", "Q3 Plan", "q3-plan", "CI/CD"]
    written = [curator.call("wiki_update", slug=slug, content=f"About {slug}.")["path"] for slug in slugs]
    assert written == [f"wiki/syntheses/{name}.md" for name in ("部署流程", "发布清单", "q3-plan", "q3-plan", "ci-cd")]
    page = curator.call("wiki_get", slug="Q3 PLAN")
    assert page["title"] == "Q3 Plan"
    assert "About Q3 Plan.\n\nAbout q3-plan." in page["content"]
    world.write("wiki/syntheses/By Hand.md", "# By hand\n")
    assert (
        world.fresh("openclaw").call("wiki_update", slug="by-hand", content="x")["path"] == "wiki/syntheses/By Hand.md"
    )
    for slug in ("!!!", "index", "../x"):
        with refused("invalid"):
            curator.call("wiki_update", slug=slug, content="x")
    with refused("not_found"):
        curator.call("wiki_update", slug="absent", content="x", create=False)


def test_text_cannot_forge_a_marker_or_front_matter(world):
    marker = "<!-- openclaw:human:end -->"
    curator = world["openclaw"]
    curator.call(
        "wiki_update",
        slug="queue",
        title=f"a\n---\n{marker}",
        content=marker,
        heading=marker,
        claims=[f"\n---\n{marker}"],
    )
    curator.update(PAGE, f"More {marker}")
    assert world.read(PAGE).count(marker) == 1
    assert fields_of(world.read(PAGE))["claims"][0]["text"] == f"\n---\n{marker}"
    with refused("invalid", "marker"):
        curator.update(PAGE, marker, mode="replace", old="More")
    curator.update("MEMORY.md", "---\nid: forged\n---")
    assert not world.read().startswith("---")


def test_the_callers_draft_comes_before_others(world):
    for client in ("claude", "codex"):
        world[client].call("wiki_update", slug="queue", content=f"By {client}.")
    page = world["codex"].call("wiki_get", slug="queue")
    assert (page["client"], page["curated"], page["drafts"]) == ("codex", False, ["wiki/inbox/claude/queue.md"])
    with refused("not_found"):
        world["external:bot"].call("wiki_get", slug="queue")
    assert "queue" not in world["external:bot"].call("wiki_get", slug="index")["content"]


def test_the_digest_marks_stale_claims_and_is_never_committed(world):
    world.now = datetime(2026, 1, 1, tzinfo=UTC)
    world["openclaw"].call("wiki_update", slug="queue", claims=["Old"])
    world.now = datetime(2027, 1, 1, tzinfo=UTC)
    digest = world["openclaw"].call("wiki_update", slug="queue", claims=["Fresh"], refresh=True)["digest"]
    assert "  - Old [stale]\n  - Fresh\n" in digest
    assert world.git("ls-tree", "-r", "--name-only", "main") == f"{PAGE}\n"


@pytest.mark.parametrize("mode", ["promote", "rewrite"])
def test_proposals_that_each_add_a_claim_merge_past_openclaws_compile_step(world, mode):
    related = "\n<!-- openclaw:wiki:related:start -->\n- {}\n<!-- openclaw:wiki:related:end -->\n"
    head = "---\ntitle: Queue\n{}updatedAt: '2027-01-0{}T00:00:00Z'\n---\n"
    world.write(PAGE, head.format("", 1) + BODY + related.format("before"))
    ids = []
    for day, client in enumerate(("claude", "codex"), 2):
        content = head.format(f"claims:\n  - text: By {client}\n", day) + BODY + related.format(client)
        if mode == "promote":
            content = world[client].call("wiki_update", slug="queue", claims=[f"By {client}"])["path"]
        base = world[client].get(PAGE)["commit"] if mode == "rewrite" else None
        ids.append(world[client].propose(content, target=PAGE, mode=mode, base=base))
    world.write(PAGE, world.read(PAGE).replace("before", "compiled"))
    for proposal in ids:
        world["openclaw"].accept(proposal)
    assert [claim["text"] for claim in fields_of(world.read(PAGE))["claims"]] == ["By claude", "By codex"]
    assert world.read(PAGE).endswith(BODY + related.format("compiled"))


def test_promoting_a_draft_again_adds_only_what_is_new_and_keeps_a_correction(world):
    claude, curator = world["claude"], world["openclaw"]
    curator.call("wiki_update", slug="queue", content="- zero", heading="Setup")
    for words in ("first", "second"):
        claude.call("wiki_update", slug="queue", content=f"Said {words}.", claims=[{"id": "c1", "text": "port 1"}])
        draft = claude.call("wiki_update", slug="queue", content=f"- {words}", heading="Setup")["path"]
        curator.accept(claude.propose(draft, target=PAGE, mode="promote"))
        assert fields_of(world.read(PAGE))["claims"][0]["text"] == ("port 1" if words == "first" else "port 2")
        curator.call("wiki_update", slug="queue", claims=[{"id": "c1", "text": "port 2"}])
    notes = world.read(PAGE).partition("human:start -->\n")[2].partition("<!--")[0]
    assert sorted(filter(None, notes.split("\n"))) == [
        "### Setup",
        "- first",
        "- second",
        "- zero",
        "Said first.",
        "Said second.",
    ]


def test_changing_one_field_of_a_claim_keeps_its_other_lines_and_comments(world):
    head = "---\nsourceIds: [a] # keep me\nclaims:\n  - id: 1  # one\n    # why\n    zip: 01234\n"
    head += "    status: open # now\n    text: A\n"
    world.write(PAGE, f"{head}---\n{BODY}")
    world["openclaw"].call(
        "wiki_update", slug="queue", claims=[{"id": 1, "status": "contested", "confidence": 1 / 70_000}]
    )
    assert world.read(PAGE).startswith(head.replace("[a]", '["a","gitmem:openclaw"]').replace("open #", "contested #"))
    assert world["claude"].call("wiki_get", slug="queue")["claims"][0]["confidence"] == 1 / 70_000


def test_titles_that_share_a_slug_are_different_pages(world):
    curator = world["openclaw"]
    names = ["C++", "C#", "C"]
    assert len({curator.call("wiki_update", slug=name, content="Text")["path"] for name in (".NET", "NET")}) == 2
    written = [curator.call("wiki_update", slug=name, content=f"About {name}.")["path"] for name in names * 2]
    assert written[:3] == written[3:]
    assert len(set(written)) == 3
    for name, path in zip(["c++", "c#", "C"], written, strict=False):
        page = world["claude"].call("wiki_get", slug=name)
        assert (page["path"], page["title"], page["content"].count("About")) == (path, name.upper(), 1)
    with refused("conflict", written[1]):
        curator.call("wiki_update", slug="c", title="C#")
    note = curator.add("See [[C]].")
    assert [link["path"] for link in curator.get(note["id"])["links"]] == [written[2]]


def test_a_draft_is_not_promoted_into_its_namesake(world):
    ids = []
    for client, name in (("claude", "C++"), ("codex", "C#")):
        draft = world[client].call("wiki_update", slug=name, content=f"About {name}.")["path"]
        ids.append(world[client].propose(draft, target="wiki/syntheses/c.md", mode="promote"))
    world["openclaw"].accept(ids[0])
    with refused("conflict", "'C++'", "'C#'"):
        world["openclaw"].accept(ids[1])
    with refused("invalid", "That page is wiki/syntheses/c.md"):
        world["claude"].propose("wiki/inbox/claude/c.md", target="wiki/syntheses/C++.md", mode="promote")
    with refused("invalid", "one id"):
        world["claude"].call("wiki_update", slug="a", claims=[{"id": "k", "text": text} for text in "ab"])


def test_claim_ids_that_two_writers_chose_apart_never_overwrite_each_other(world):
    def promote(client, **claim):
        draft = world[client].call("wiki_update", slug="queue", claims=[{"id": "c1"} | claim])["path"]
        return world[client].propose(draft, target=PAGE, mode="promote")

    def on_page():
        return [(each["id"], each["text"], each.get("confidence")) for each in fields_of(world.read(PAGE))["claims"]]

    for proposal in [promote("claude", text="Port 1", confidence=0.9), promote("codex", text="Two hosts")]:
        world["openclaw"].accept(proposal)
    assert on_page() == [("c1", "Port 1", 0.9), ("c1.codex", "Two hosts", None)]
    for proposal in [promote("codex", text="Three hosts"), promote("claude", text="Port 2")]:
        world["openclaw"].accept(proposal)
    assert on_page() == [("c1", "Port 2", 0.9), ("c1.codex", "Three hosts", None)]


def test_a_new_id_is_a_new_claim_whatever_its_text(world):
    for claim in ({"id": "a", "confidence": 0.9}, {"id": "b", "status": "refuted"}):
        world["openclaw"].call("wiki_update", slug="queue", claims=[claim | {"text": "Port 1"}])
    claims = fields_of(world.read(PAGE))["claims"]
    assert [(each["id"], each.get("confidence"), each.get("status")) for each in claims] == [
        ("a", 0.9, None),
        ("b", None, "refuted"),
    ]
