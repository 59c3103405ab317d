import pytest

from pps_sync.formats.links import plain_text
from pps_sync.formats.notes import parse_note


def fields(text):
    parsed = parse_note(text.encode(), path="a.md", original="a.md", kind="note", ns=None)
    return parsed.records[0].fields


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n[[A#B|c]]", ("A", "B", "c", 2, False)),
        ("| ![[A#^id\\|c]] |", ("A", "^id", "c", 1, True)),
        ("[[#`code` here]]", ("", "`code` here", None, 1, False)),
        ('[c](A%20b.md#C%20d "title")', ("A b.md", "C d", "c", 1, False)),
        ("[c](<A (1).md>)", ("A (1).md", None, "c", 1, False)),
        ("[c][Ref]\n\n[ref]: A.md", ("A.md", None, "c", 1, False)),
        ("---\nx: 1\nup: [[A]]\n---\n", ("A", None, None, 3, False)),
        ("- a\n    - b ` [[A]]", ("A", None, None, 2, False)),
        ("- [ ][[A]]", ("A", None, None, 1, False)),
        ("[see [[A]]]", ("A", None, None, 1, False)),
        ("[[A]](since May)", ("A", None, None, 1, False)),
    ],
)
def test_each_way_of_writing_a_link(text, expected):
    assert [tuple(link.values()) for link in fields(text)["links"]] == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "`[[A]] #t`",
        "`` ` [[A]] #t ``",
        "> ```\n> [[A]] #t\n> ```",
        "a\n\n    [[A]] #t",
        "\\[\\[A]] \\#t",
        "[a](https://example.org/#t) [b](mailto:x@example.org) C# #12",
    ],
)
def test_code_and_web_addresses_hold_no_links_or_tags(text):
    found = fields(text)
    assert (found["links"], found["tags"]) == ([], [])


def test_tags_aliases_and_block_ids():
    found = fields("---\ntags: tea, #Soil\naliases: [Plot]\n---\n#soil #a/b-c\x1b[0m #会議。 ^end")
    assert found["tags"] == ["tea", "Soil", "a/b-c", "会議"]
    assert (found["aliases"], found["blocks"]) == (["Plot"], ["end"])


def test_plain_text_keeps_the_words_a_reader_sees():
    markdown = (
        "## Beans\n> [!tip] **Sow** [[Soil|deep]] in [May](https://example.org) ![[a.png|9]]\n"
        "| a | snake_case |\n|---|---|\n[[Peas#Rows]] ^id"
    )
    assert plain_text(markdown) == "Beans\nSow deep in May\na snake_case\nPeas Rows"
