"""Tags in any script, and renaming them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitmem.markdown.tags import renamed_in_text, tags_in


@pytest.mark.parametrize("tag", ["किताब", "สวัสดี", "🌱", "п'ятниця", "👩🏽‍💻", "کتاب‌ها", "a/b-c_d", "2fa", "读书"])
def test_a_tag_is_kept_whole(world, tag):
    world["claude"].add(f"Before (#{tag}), after. #12 `#code` #ada's a#b")
    assert world["claude"].search(tag=tag)[0]["tags"] == [tag, "ada"]


def test_a_list_that_was_sent_as_a_string_is_a_list(world):
    world["claude"].add("A note", tags='["red", "blue"]')
    assert world["claude"].search(tag="blue")[0]["tags"] == ["red", "blue"]


def test_renaming_merges_tags_in_one_commit_a_branch_and_only_where_the_caller_may(world):
    claude = world["claude"]
    first = claude.add("#Ops and #ops/db, not #opsec or `#ops`.", tags=["ops", "infra"])
    claude.add("Second #ops.")
    world["codex"].add("Theirs #ops.")
    assert world.cli_json("tags")["tags"][0] == {"tag": "ops", "count": 3}
    assert world.cli_json("tags", "rename", "ops", "infra", "--dry-run")["commits"] == []
    done = world.cli_json("tags", "rename", "#ops", "infra", who="claude")
    assert (done["notes"], len(done["commits"]), [path.split("/")[1] for path in done["left"]]) == (2, 1, ["codex"])
    seen = claude.get(first["id"])
    assert (seen["text"], seen["metadata"]) == ("#infra and #infra/db, not #opsec or `#ops`.", {"tags": ["infra"]})
    assert world.cli_json("tags", "rename", "ops", "infra")["notes"] == 1
    for arguments, cause in ((["ops", "infra"], "Nothing has"), (["infra", "two words"], "cannot be")):
        assert cause in world.cli("tags", "rename", *arguments, code=1).stderr
    claude.call("memory_revert", commit=done["commits"][0])
    assert claude.get(first["id"])["metadata"] == {"tags": ["ops", "infra"]}


@given(st.lists(st.sampled_from(["#a", "#a/b", "#ab", "#", "`", " ", "\n", "'s", "(", ".", "/", "```"])).map("".join))
def test_renaming_changes_just_the_tag_and_can_be_reversed(text):
    there = renamed_in_text(text, "a", "zz")
    assert "a" not in [tag.split("/")[0] for tag in tags_in(there, [])]
    assert renamed_in_text(there, "zz", "a") == text
