import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import write

pytestmark = pytest.mark.usefixtures("fake_model")


def said(memory, query, **options):
    return [hit.text for hit in memory.search(query, mode="keyword", **options)]


FINDABLE = {
    "She was running errands": ["runs", "ERRAND"],
    "Crème brûlée": ["creme", "BRULEE", unicodedata.normalize("NFD", "crème")],
    unicodedata.normalize("NFD", "Señor Müller"): ["señor", "muller"],
    "Große Straße in Łódź": ["strasse", "lodz"],
    "Встреча в ПЯТНИЦУ": ["пятницу"],
    "ΟΔΟΣ": ["οδός"],
    "東京で会議をした": ["会議", "東京", '"会議をした"', "京"],
    "我们明天去图书馆学习": ["图书馆", "学习"],
    "ｺｰﾋｰとPython3を使う": ["コーヒー", "python3"],
    "내일 도서관에서 만나요": ["도서관", unicodedata.normalize("NFD", "도서관")],
    "พรุ่งนี้ไปห้องสมุดกัน": ["ห้องสมุด", '"พรุ่งนี้"'],
    "कल पुस्तकालय चलें": ["पुस्तकालय"],
    "call parse_config() in v2.10": ["parse_config", '"v2.10"'],
}


def test_words_are_found_in_any_script_and_form(memory):
    for text in FINDABLE:
        memory.log.add(text)
    first = {q: said(memory, q)[:1] for queries in FINDABLE.values() for q in queries}
    assert first == {q: [text] for text, queries in FINDABLE.items() for q in queries}


def test_a_quoted_phrase_needs_its_words_in_order(memory):
    for text in ("the red boat sank", "the boat is red", "to be or not to be"):
        memory.log.add(text)
    assert len(said(memory, "red boat")) == len(said(memory, 'red "boat')) == 2
    for mode in ("keyword", "hybrid"):
        for query in ('"red boat"', "“red boats”"):
            assert [hit.text for hit in memory.search(query, mode=mode)] == ["the red boat sank"]
    assert said(memory, '"not to be"') == ["to be or not to be"]


pieces = st.sampled_from([*"\"“”*:()[]{}^~\\/+-'\0 ", "AND", "kelp", "text:", "会", "\ud800"])


@settings(
    max_examples=150,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(pieces | st.text(max_size=5), max_size=8).map("".join))
def test_any_typed_query_is_safe(memory, caplog, query):
    if not memory.log.show():
        memory.log.add("kelp")
    assert {hit.text for hit in memory.search(query)} <= {"kelp"}
    if not {'"', "“"} & set(query):
        assert said(memory, f"kelp {query}") == ["kelp"]
    # A refused query must not pass for a damaged index.
    assert all("reads only English" in record.message for record in caplog.records)


@pytest.mark.parametrize("mode", ["keyword", "vector", "hybrid"])
def test_filters_apply_before_the_limit(memory, folder, mode):
    write(folder, "a.md", "kelp for everyone")
    memory._store.events.append(
        [{"kind": "dictation", "ns": "noise", "text": "kelp"} for _ in range(150)]
    )
    memory.log.add("kelp at work", ns="work", kind="message", t="2020-03-01")
    memory.log.add("kelp at home", t="2020-03-05")
    memory.index()

    def only(**options):
        return sorted(hit.text for hit in memory.search("kelp", 3, mode=mode, **options))

    assert only(ns="work") == ["kelp at work", "kelp for everyone"]
    assert only(kind="message") == only(until="2020-03-01") == ["kelp at work"]
    assert only(since="2020-03-02", until="2020-03-05") == ["kelp at home"]
    assert only(ns="work", kind="dictation") == []


def test_many_equal_passages_are_ranked_alike_after_a_rebuild(memory, folder):
    for numbers in (range(60, 120), range(60)):
        for number in numbers:
            write(folder, f"{number}.md", "kelp")
        memory.index()
    for mode in ("keyword", "vector"):
        before = memory.search("kelp", mode=mode)
        memory.rebuild()
        assert memory.search("kelp", mode=mode) == before


def test_a_radical_is_found_as_the_character_that_it_looks_like(fake_model, memory, folder):
    (folder / "quay.md").write_text("\u2ed3度 of the quay at \u2ec4安", encoding="utf-8")
    memory.index(vectors=False)
    for query in ('"长度"', '"西安"', '"\u2ec4安"'):
        assert [hit.path for hit in memory.search(query, mode="keyword")] == ["quay.md"]


@pytest.mark.parametrize("mode", ["keyword", "hybrid"])
def test_words_in_a_row_from_a_long_document_find_their_passage(fake_model, memory, folder, mode):
    words = "the valve is closed before the pump"
    others = (
        f"## Pump valve {n}\n\nBefore: pump closed, valve closed, pump {n}." for n in range(80)
    )
    meant = f"## Winter\n\n{'Frost may crack a pipe overnight. ' * 12}See that {words} rests."
    (folder / "manual.md").write_text("\n\n".join([*others, meant]), encoding="utf-8")
    memory.index()
    assert words in memory.search(words, mode=mode)[0].text
