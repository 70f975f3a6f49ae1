"""Seeded properties of the pure text layer. GITMEM_EXAMPLES sets how many examples each gets."""

from datetime import UTC, datetime

import yaml
from hypothesis import assume, given
from hypothesis import strategies as st

from gitmem.markdown import edits, entries, sections, wiki
from gitmem.markdown.diff import unified
from gitmem.markdown.edit import Edit
from gitmem.markdown.entries import Entry
from gitmem.markdown.front_matter import FrontMatter
from gitmem.markdown.merge import merge_text
from gitmem.markdown.merge_files import merge_file
from gitmem.markdown.patch import apply_patch
from gitmem.rules.branches import Branch
from gitmem.rules.paths import Location
from gitmem.store.message import Message

NOW = datetime(2027, 1, 2, tzinfo=UTC)
MEMORY = Location("MEMORY.md", Branch("main"))
NOTE = Location("memory/claude/2027-01-02.md", Branch("ns/claude"))
AWKWARD = [
    "\n",
    "\r",
    "\r\n",
    "> ",
    ">",
    "```",
    "## 10:00\n",
    "-->",
    "<!-- gitmem:entry {} -->",
    " ",
    "---",
    "\u2028",
    "\x85",
    ": ",
    "#",
    '"',
]
text = st.lists(
    st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=4)
).map("".join)
line = st.sampled_from(["", "- a", "- b", "# H", "## I", "```", "text", "-- x", "++ y", "@@", "\\ z", "é"])
lines = st.lists(line, max_size=12)
eols = st.sampled_from(["\n", "\r\n"])


def joined(some, eol="\n"):
    return "".join(each + eol for each in some)


@given(
    st.lists(st.tuples(text.filter(str.strip), st.none() | text, st.dictionaries(text, text, max_size=2)), max_size=4),
    eols,
)
def test_what_is_written_as_an_entry_is_what_is_read(items, eol):
    written = [Entry(f"e{n}", NOW, *item) for n, item in enumerate(items)]
    note = f"# Day{eol}".encode()
    for entry in written:
        note += entries.addition(note, "Day", entry)
    placed = list(entries.parse(note.decode()))
    assert [each.entry for each in placed] == written
    for each in placed:
        assert all(row.startswith(">") for row in note.decode().split("\n")[each.first_line - 1 : each.last_line])


@given(text, text)
def test_no_text_in_a_message_becomes_a_trailer(subject, body):
    rendered = Message(f"Note: {subject}", f"{body}\n\nClient: owner", client="claude").render()
    assert Message.parse(rendered)._replace(subject="", body="") == Message("", client="claude")
    assert [row for row in rendered.splitlines() if row.startswith("Client")] == ["Client: claude"]


@given(lines, lines.filter(any), st.sampled_from([None, "H", "I", "New"]), eols)
def test_an_append_only_adds_lines_and_twice_adds_nothing_more(old, added, heading, eol):
    assume(not any(each.startswith("#") for each in added))
    before = joined(old, eol)
    after = sections.append(before, joined(added), heading)
    remaining = iter(after.split("\n"))
    assert all(row in remaining for row in before.split("\n")[:-1])
    assert sections.stands_in(sections.as_block(joined(added)), after.splitlines())
    assert sections.append(after, joined(added), heading) == after
    assert not old or after.count(eol) == after.count("\n")


@given(lines, lines, eols)
def test_a_replacement_changes_only_its_text(before, after, eol):
    edit = Edit("replace", "x\ny", old="OLD\nTEXT")
    result = edits.apply(edit, MEMORY, "\ufeff" + joined([*before, "a OLD", "TEXT b", *after], eol))
    assert result == "\ufeff" + joined([*before, "a x", "y b", *after], eol)


@given(lines, lines, eols)
def test_a_true_diff_applies(old, new, eol):
    assume(old != new)
    patched = apply_patch("MEMORY.md", joined(old, eol), unified("MEMORY.md", joined(old), joined(new)))
    assert patched == joined(new, eol if old else "\n")


@st.composite
def edited(draw, base, name, only=None):
    """`base` with lines kept, dropped, changed or added. New lines are unique."""
    result = []
    for number, each in enumerate(base):
        free = only is None or number in only
        action = draw(st.sampled_from(["keep", "keep", "drop", "change", "add"])) if free else "keep"
        result += {"keep": [each], "drop": [], "change": [f"{name}{number}"], "add": [each, f"{name}{number}"]}[action]
    return result


BASE = [f"line {n}" for n in range(8)]


@given(edited(BASE, "new"), st.integers(0, 99), st.integers(0, 3))
def test_a_diff_with_wrong_numbers_applies_all_the_same(new, start, count):
    assume(new != BASE)
    diff = unified("a.md", joined(BASE), joined(new), context=1).split("\n")
    wrong = "\n".join(f"@@ -{start},{count} +{start},{count} @@" if row.startswith("@@") else row for row in diff)
    assert apply_patch("a.md", joined(BASE), wrong) == joined(new)


@given(st.data(), st.sets(st.integers(0, 7)), eols)
def test_changes_to_different_lines_merge(data, mine, eol):
    ours, theirs = data.draw(edited(BASE, "ours", mine)), data.draw(edited(BASE, "theirs", set(range(8)) - mine))
    merged = merge_text(joined(BASE), joined(ours), joined(theirs, eol))
    assert not merged.clashes
    expected = (set(ours) & set(theirs)) | ((set(ours) | set(theirs)) - set(BASE))
    assert sorted(merged.ours.splitlines()) == sorted(expected)
    assert not theirs or merged.ours == joined(merged.ours.splitlines(), eol)


@given(edited(BASE, "ours"), edited(BASE, "theirs"))
def test_a_merge_loses_no_added_line_and_brings_back_no_dropped_one(ours, theirs):
    merged = merge_text(joined(BASE), joined(ours), joined(theirs))
    for side, result in ((ours, merged.ours.splitlines()), (theirs, merged.theirs.splitlines())):
        assert [each for each in result if each in side and each not in BASE] == [
            each for each in side if each not in BASE
        ]
        assert not set(result) & (set(BASE) - set(side))
        assert len(result) == len(set(result))
    assert merged.clashes or merged.ours == merged.theirs


@given(lines, lines, st.integers(0, 8))
def test_two_insertions_at_one_place_are_both_kept_whole_and_merging_again_changes_nothing(first, second, at):
    first, second = ["ours", *first], ["theirs", *second]
    ours, theirs = (joined(BASE[:at] + block + BASE[at:]) for block in (first, second))
    merged = merge_text(joined(BASE), ours, theirs)
    assert merged.ours in (joined(BASE[:at] + a + b + BASE[at:]) for a, b in ((first, second), (second, first)))
    assert merge_text(joined(BASE), merged.ours, theirs) == merged


@given(*[st.dictionaries(st.sampled_from("abcde"), st.sampled_from(["x", "y\n```"]))] * 3)
def test_notes_merge_by_entry(base, ours, theirs):
    def note(contents):
        return "# Day\n" + "".join(entries.render(Entry(name, NOW, content)) for name, content in contents.items())

    merged = merge_file(NOTE, note(base), note(ours), note(theirs))
    found = [(each.entry.id, each.entry.content) for each in entries.parse(merged.ours)]
    chosen = {name: (theirs if ours.get(name) == base.get(name) else ours).get(name) for name in "abcde"}
    assert sorted(found) == [(name, content) for name, content in chosen.items() if content]
    disputed = [name for name in "abcde" if len({side.get(name) for side in (base, ours, theirs)}) == 3]
    assert bool(merged.clashes) == bool(disputed)


@given(st.lists(st.tuples(text.filter(str.strip), text), min_size=1, max_size=3), text)
def test_any_claims_and_notes_leave_a_page_that_another_yaml_reader_agrees_on(updates, title):
    page = None
    for number, (claim, notes) in enumerate(updates):
        claims = [{"id": f"c{number}", "text": f"{number}{claim}", "extra": [claim]}]
        edit = Edit("append", notes or "", claims=claims, title=title, source="s", time="2027-01-02T00:00:00Z")
        page = wiki.update("wiki/syntheses/a.md", page, edit)
    fields = yaml.safe_load(page.split("\n---\n")[0])
    assert fields == FrontMatter(page).fields
    assert [claim["extra"] for claim in fields["claims"]] == [[claim] for claim, _ in updates]
    assert wiki.block_range(page.split("\n"), wiki.HUMAN)
