import json
import shutil
import sqlite3
import string
import unicodedata
import uuid
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gitmem.base.text import normalized
from gitmem.memory.session import Needs
from gitmem.rules.access import Caller
from gitmem.search.dates import named_days
from gitmem.search.query import parse_query
from gitmem.search.terms import TOKEN_CHARACTERS, terms_of

OTHERS = ["Lunch is at noon.", "明天开会讨论预算", "The build takes nine minutes.", "Отчёт готов"]


@pytest.fixture
def claude(world):
    for note in OTHERS:
        world["codex"].add(note)
    return world["claude"]


@pytest.mark.parametrize(
    ("note", "queries"),
    [
        ("下周把灰度发布改到周四", ["灰度", "灰度 发布", "发布改到", "周", "灰度发布是什么时候？"]),
        ("Nginx配置重载失败了", ["nginx 重载", "Nginx配置失败", "ＮＧＩＮＸ"]),
        ("本番サーバーの再起動は金曜日です", ["サーバー", "再起動はいつですか", "ｻｰﾊﾞｰ"]),
        ("배포는 목요일에 진행합니다", ["배포", "목요일 배포 일정"]),
        ("Очереди перезапускаются ночью, ещё до зари", ["очередь", "Когда перезапускается очередь?", "еще"]),
        ("Le café de Łódź ferme à Hà Nội, Đà Nẵng", ["cafe", "lodz", "da nang", "CAFÉ"]),
        ("Die Datenbanksicherung läuft nachts", ["Wann laufen die Datenbanksicherungen vom Server?"]),
        ("डेटाबेस का बैकअप रात में होता है", ["बैकअप"]),
        ("สำรองข้อมูลทุกคืน", ["ข้อมูล"]),
        ("Call parseHTTPResponse in src/net/client.py", ["http response", "client.py", "parsehttpresponse"]),
        ("We bought two monitors", ["what did we buy", "monitor"]),
        ("Backups rotate weekly on the archive host", ["how often do database backups rotate weekly offsite"]),
        ("To be or not to be", ["to be"]),
    ],
)
def test_a_note_is_found(claude, note, queries):
    claude.add(note)
    for query in queries:
        assert claude.snippets(query)[:1] == [note], query


@pytest.mark.parametrize(
    "query", ["can't", '"half-open', "a AND", "NEAR(", "*", "logs/2026", "-x", "terms:", "^a", "2027-13-45", "{a} OR"]
)
def test_a_query_is_text_and_never_syntax(claude, query):
    note = f"It says {query} somewhere"
    claude.add(note)
    assert claude.snippets(query)[:1] == ([] if query == "*" else [note])


@given(st.text(string.printable + "年月日前上周灰度ſİ²٣\u0301", max_size=40) | st.text(max_size=20))
def test_any_query_parses_to_terms_that_the_index_would_keep_whole(text):
    terms = list(parse_query(text, date(2027, 1, 2)).terms)
    assert not any(
        (char in string.punctuation and char not in TOKEN_CHARACTERS) or char.isspace()
        for term in terms
        for char in term
    )
    assert terms_of(text) == " ".join(["", *terms_of(text).split(), ""]) or not terms


@pytest.mark.parametrize(
    "names", [["C++", "C#", "C"], ["1.20.3", "1.2.3"], ["ERR-1042", "ERR-1024"], ["retry_count", "retry count"]]
)
def test_the_exact_identifier_comes_first(claude, names):
    for name in names:
        claude.add(f"The service needs {name} here.")
    for name in names:
        assert (
            claude.snippets(name)[0] == claude.snippets(f"what needs {name}?")[0] == f"The service needs {name} here."
        )


@pytest.mark.parametrize(
    ("query", "first", "last"),
    [
        ("on 2026-05-08", "2026-05-08", "2026-05-08"),
        ("8th of May, 2026", "2026-05-08", "2026-05-08"),
        ("Sept. 3 2026", "2026-09-03", "2026-09-03"),
        ("in May", "05-01", "05-31"),
        ("March 2026", "2026-03-01", "2026-03-31"),
        ("2026年5月8日的会议", "2026-05-08", "2026-05-08"),
        ("十二月二十一号", "12-21", "12-21"),
        ("yesterday", "2027-01-01", "2027-01-01"),
        ("上周说了什么", "2026-12-21", "2026-12-27"),
        ("last week", "2026-12-21", "2026-12-27"),
        ("last month", "2026-12-01", "2026-12-31"),
        ("three days ago", "2026-12-30", "2026-12-30"),
        ("last Friday", "2027-01-01", "2027-01-01"),
    ],
)
def test_dates_in_a_query(query, first, last):
    assert named_days(query, date(2027, 1, 2))[0] == [(first, last)]


def test_a_verb_or_a_port_is_no_date():
    assert named_days("it may march on port 2020", date(2027, 1, 2))[0] == []


def test_a_named_day_or_author_counts(world):
    world.configure(timezone="UTC")
    today = datetime(2027, 1, 2, 12, tzinfo=UTC)
    for back, client in ((9, "claude"), (1, "codex"), (0, "openclaw")):
        world.now = today - timedelta(days=back)
        world[client].add(f"Deploy number {back}")
    reader = world["claude"]
    for query, back in [
        ("deploy yesterday", 1),
        ("deploy last week", 9),
        ("昨天", 1),
        ("what did claude deploy", 9),
        ("deploy", 0),
    ]:
        assert reader.snippets(query)[0] == f"Deploy number {back}", query
    assert reader.snippets("deploy", since="2027-01-01", until="2027-01-01") == ["Deploy number 1"]


def test_among_equal_matches_curated_text_comes_first_and_then_the_newer(world):
    old = world["claude"].add("The queue uses port 5672")
    world["claude"].add("The queue is a neighbour")
    world["openclaw"].update("MEMORY.md", "The queue uses port 5672.")
    new = world["codex"].add("The queue uses port 5672!")
    assert [hit.get("id") for hit in world["claude"].search("queue port")][:3] == [None, new["id"], old["id"]]


def test_hits_with_the_same_text_are_one(world):
    world["claude"].add("The queue uses port 5672")
    new = world["codex"].add("The queue  uses port 5672\n")
    assert [hit["id"] for hit in world["claude"].search("queue")] == [new["id"]]
    assert len(world["claude"].search()) == 2
    world["openclaw"].update("MEMORY.md", "The queue uses port 5672")
    assert [hit["curated"] for hit in world["claude"].search("queue")] == [True]


@pytest.mark.parametrize(
    ("wanted", "crowd", "count"),
    [("disability", "Disable", 60), ("disable", "Disability", 12), ("universe", "University", 12)],
)
def test_the_very_word_beats_others_with_its_stem(world, claude, wanted, crowd, count):
    note = claude.add(f"The form that the office sends each spring has a box about {wanted}, which must be filled in.")
    for number in range(count):
        claude.add(f"{crowd} item {number}")
    assert claude.search(wanted)[0]["id"] == note["id"]


@pytest.mark.parametrize(
    ("phrase", "apart", "filler"),
    [
        ("灰度发布", "发布{}号之前先看灰度", "今天的会议讨论了许多别的事情，"),
        ("canary release", "Release {} had a canary", "We spoke of much else. "),
    ],
)
def test_a_whole_phrase_in_a_long_paragraph_beats_its_words_apart(world, claude, phrase, apart, filler):
    world.write("memory/meeting.md", f"{filler * 40}{phrase} {filler * 40}\n")
    for number in range(45):
        claude.add(apart.format(number))
    hit = claude.search(phrase)[0]
    assert (hit["path"], phrase in hit["snippet"]) == ("memory/meeting.md", True)


@pytest.mark.parametrize(
    "path",
    [
        "memory/2026-04-07-roofing-quote.md",
        "memory/claude/2026-04-07-roofing_quote.md",
        "memory/My Roofing/quote.md",
        "wiki/syntheses/roofing-quote.md",
    ],
)
def test_a_file_is_found_by_its_name(world, claude, path):
    world.write(path, "# Call with the builder\n\nFour thousand, all in.\n")
    assert claude.search("roofing quote")[0]["path"] == path
    assert claude.search("memory md") == []


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize("line", [0, 70, 149])
def test_a_snippet_of_code_keeps_its_fence(world, claude, as_file, line):
    code = "\n".join(f"{'needle' if number == line else 'value'} = compute({number})\n" for number in range(150))
    text = f"Before.\n\n````python\n{code}````\n\nAfter."
    world.write("memory/code.md", text) if as_file else claude.add(text)
    [snippet] = claude.snippets("needle")
    [block] = [token for token in MarkdownIt().parse(f"{snippet}\n\nProse.") if token.type == "fence"]
    assert (block.info, "needle" in block.content, "Prose" in block.content) == ("python", True, False)


def test_a_topic_finds_the_note_that_names_the_tool(claude):
    claude.add("We are on pnpm, and the hook refuses anything else.")
    claude.add("Ruff has to pass before a push.")
    assert "pnpm" in claude.snippets("Which package manager?")[0]
    assert "Ruff" in claude.snippets("the linter")[0]


def test_a_report_of_work_ranks_below_a_fact_unless_the_question_is_about_the_past(claude):
    fact, report = claude.add("Parcels to Iceland take about nine days."), claude.add("Fixed the Iceland parcels.")
    assert claude.search("parcels for Iceland")[0]["id"] == fact["id"]
    assert claude.search("What did we do to the Iceland parcels?")[0]["id"] == report["id"]


def test_pages_are_searched_by_section_with_their_titles_and_claims(world, claude):
    world.write(
        "MEMORY.md", "# Memory\n\n## Billing\n\n### Vendors\n\n- Acme is paid monthly.\n\n## Travel\n\n- Trains only.\n"
    )
    world["openclaw"].call(
        "wiki_update", slug="Broker", content="It runs on two hosts.", claims=["Retention is a week"]
    )
    [hit] = world.fresh("claude").search("billing")
    assert (hit["startLine"], hit["endLine"], hit["snippet"]) == (5, 7, "### Vendors\n\n- Acme is paid monthly.")
    [hit] = claude.search("retention", corpus="wiki")
    assert "text: Retention is a week" in claude.get(hit["path"], lines=1, **{"from": hit["startLine"]})["text"]
    assert len(claude.search("broker")) == 2
    assert claude.search("openclaw human start synthesis") == claude.search("retention", corpus="memory") == []


def test_the_snippet_shows_the_part_that_matched(claude):
    claude.add(
        "Filler words here.\n" * 200
        + "The heron nests by the weir.\n"
        + "更多的填充内容。" * 200
        + "白鹭在堰边筑巢"
        + "。" * 600
    )
    [hit] = claude.search("where do herons nest")
    assert "The heron nests by the weir." in hit["snippet"]
    assert (
        "heron"
        in claude.get(hit["path"], lines=hit["endLine"] - hit["startLine"] + 1, **{"from": hit["startLine"]})["text"]
    )
    assert "白鹭" in claude.snippets("白鹭")[0]


def test_filters_and_rights_apply_before_the_cut(world):
    world.cli(
        "import",
        "-",
        stdin="\n".join(json.dumps({"content": f"heron heron {n}", "client": "codex"}) for n in range(900)),
    )
    wanted = world["external:bot"].add("One heron among very many other words #birds/wading")
    for reader, arguments in [
        ("external:bot", {}),
        ("claude", {"client": "external:bot"}),
        ("claude", {"tag": "Birds"}),
    ]:
        assert [hit["id"] for hit in world[reader].search("heron", maxResults=1, **arguments)] == [wanted["id"]]
    assert world["claude"].search("heron", tag="bird") == []


def overwrite_the_middle(folder):
    index = folder / "index.db"
    with sqlite3.connect(index) as other:
        other.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    other.close()
    index.write_bytes(index.read_bytes()[:8192].ljust(index.stat().st_size, b"x"))


def change_the_version(folder):
    with sqlite3.connect(folder / "index.db") as other:
        other.executescript("DELETE FROM files; PRAGMA user_version = 9999")
    other.close()


def replace_with_junk(folder):
    shutil.rmtree(folder)
    folder.mkdir()
    (folder / "index.db").write_text("junk" * 5000)


@pytest.mark.parametrize("harm", [shutil.rmtree, overwrite_the_middle, change_the_version, replace_with_junk])
def test_the_index_rebuilds_itself_under_a_running_server(world, claude, harm):
    assert claude.snippets("lunch") == [OTHERS[0]]
    harm(world.store / "cache")
    world["codex"].add("Lunch moved.", key="k")
    assert len(claude.snippets("lunch")) == len(world.fresh("claude").snippets("lunch")) == 2


def test_search_goes_on_and_says_so_when_the_model_is_missing(world, claude):
    world.configure(embeddingModel="nobody/nothing")
    result = claude.call("memory_search", query="lunch")
    assert len(result["results"]) == 1
    assert "gitmem embeddings on" in result["notice"]
    assert not (world.root.parent / "home/.cache").exists()


def test_search_by_meaning(world, claude):
    turned_on = world.cli("embeddings", "on", code=None)
    if "could not be downloaded" in turned_on.stderr:
        pytest.skip("the model hub cannot be reached")
    assert "Embedded 4 passages" in turned_on.stdout
    claude.add("My physician prescribed tablets for the migraine.")
    claude.add("The puppy chewed through a slipper.", visibility="private")
    assert "physician" in claude.snippets("doctor gave medicine against headaches")[0]
    assert "puppy" in claude.snippets("what did the dog destroy")[0]
    assert world["codex"].snippets("what did the dog destroy") == []
    assert claude.snippets("预算") == [OTHERS[1]]
    claude.add("The office kitchen is cleaned by a firm that comes at dawn.")
    assert "kitchen" in claude.add("Our cleaners do the pantry each evening now.")["similar"][0]["text"]
    # A note that comes from elsewhere has no vector yet.
    world.cli("import", "-", stdin=json.dumps({"content": "The automobile needs new tyres."}))
    assert "automobile" in claude.snippets("car wheels")[0]
    assert list(world.root.parent.glob("home/.cache/gitmem/models/*/mapped/weights"))
    world.cli("embeddings", "off")
    assert claude.snippets("doctor medicine") == []


@given(
    st.text(st.sampled_from("aeи \u0301\u0316\u0306ｶﾞ한─😀"), max_size=30),
    st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]),
)
def test_normalising_in_pieces_changes_nothing_in_real_text(text, form):
    assert normalized(form, text) == unicodedata.normalize(form, text)


def test_a_long_run_of_marks_is_never_sorted_as_a_whole():
    marks = "\u0301" * 32 + "\u0316" * 32
    assert normalized("NFD", marks) == marks != unicodedata.normalize("NFD", marks)


def test_a_kept_count_of_a_common_term_tells_nothing_of_private_notes_and_follows_growth(world):
    memory = world.memory()

    def counts(client):
        return memory.call(Caller(client, True), lambda session: session.view().rough_counts(["heron"]), Needs.DISK)

    def add(count, **metadata):
        lines = (json.dumps({"content": f"A heron, {uuid.uuid4()}", "metadata": metadata}) for _ in range(count))
        world.cli("import", "-", stdin="\n".join(lines))

    add(100)
    add(100, visibility="private")
    assert [counts("owner"), counts("claude")] == [{"heron": 200}, {"heron": 100}]
    add(20)
    assert [counts("owner"), counts("claude")] == [{"heron": 220}, {"heron": 120}]
