import pytest

pytestmark = pytest.mark.usefixtures("fake_model")

HASH = "4be07d19c3a85f6e2d90b1c7a4e3f8056d2b9aed"
LONG = "After a long night at the harbour office we finally saw that the fault was in {} again."


def found(memory, texts, query):
    for text in texts:
        memory.log.add(text)
    memory.index()
    return [hit.text for hit in memory.search(query, mode="keyword")]


@pytest.mark.parametrize(
    ("word", "query"),
    [
        ("readBuoyLevels", "buoy level"),
        ("readBuoyLevels", '"buoy levels"'),
        ("readBuoyLevels", "BuoyLevels"),
        ("readBuoyLevels", "readbuoylevels"),
        ("readBuoyLevels", "read_buoy_levels"),
        ("read_buoy_levels", "readBuoyLevels"),
        ("READ_BUOY_LEVELS", "buoy"),
        ("parseHTTPHeader", "http"),
        ("HTTPServer", "server"),
        ("utf8Decoder", "decoder"),
        ("buoy level", "buoyLevel"),
        ("v3.12.4", "3.12"),
        ("3.12.4", "v3.12.4"),
        ("src/buoys/ReadLevels.ts", "levels"),
        ("JavaScript engines", '"javascript engine"'),
        ("C++17", "c++"),
        ("ASP.NET", ".net"),
        (".NET", "dotnet"),
        (HASH, HASH[:5]),
        (HASH, HASH[:7].upper()),
        (HASH, HASH[:12]),
        (HASH, HASH),
        (HASH[:7], HASH),
        ("1234567" + HASH[7:], "1234567"),
    ],
)
def test_a_code_word_is_found(memory, word, query):
    assert found(memory, [LONG.format(word), "Lunch was soup."], query) == [LONG.format(word)]


@pytest.mark.parametrize(
    ("word", "rivals"),
    [
        ("readBuoyLevels", ["Read the buoy levels.", "readBuoy", "levelsBuoyRead"]),
        ("read_buoy_levels", ["Read the buoy levels.", "levels_buoy_read"]),
        ("3.12.4", ["4.12.3", "3.4.12", "3.12.5", "31.2.4"]),
        ("buoys/levels.py", ["levels/buoys.py", "buoys/levels.ts", "levels.py"]),
    ],
)
def test_the_whole_word_ranks_above_its_parts(memory, word, rivals):
    others = [f"Ferry {number} left on time." for number in "abcdefghijklmnopqrst"]
    hits = found(memory, [LONG.format(word), *rivals, *others], word)
    assert hits[0] == LONG.format(word)
    assert rivals[0] in hits


def test_names_that_differ_by_a_symbol_are_kept_apart(memory):
    texts = {name: f"We use {name} here." for name in ("C", "C++", "C#", "F#", ".NET", "net")}
    found(memory, texts.values(), "use")
    for name, text in texts.items():
        assert found(memory, [], name) == found(memory, [], f'"{name.lower()}"') == [text]


@pytest.mark.parametrize(
    ("texts", "query"),
    [
        (["JavaScript", "Java", "a script"], "JavaScript"),
        (["1234567", "12345678"], "1234567"),
        ([HASH, HASH[:6] + "0" + HASH[7:]], HASH[:7]),
    ],
)
def test_what_only_looks_alike_is_not_found(memory, texts, query):
    assert found(memory, texts, query) == texts[:1]
