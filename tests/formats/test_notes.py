from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pps_sync.formats.notes import parse_note
from pps_sync.formats.passages import MAX_TOKENS, estimate_tokens
from pps_sync.formats.text import MAX_NOTE_BYTES


def parse(text, path="Garden.md", original=None, fits=None):
    data = text if isinstance(text, bytes) else text.encode()
    return parse_note(data, path=path, original=original or path, kind="note", ns=None, fits=fits)


def passages(text, **options):
    return parse(text, **options).records[1:]


def test_passages_follow_headings_outside_code():
    text = "---\ntags: [soil]\n---\n# Plot\n\n## Beans\nSow.\n```\n# code\n```\n## Peas\nWait.\n"
    beans, peas = passages(text)
    assert (beans.line, beans.title) == (4, "Plot > Beans")
    assert beans.text == "# Plot\n\n## Beans\nSow.\n```\n# code\n```"
    assert beans.fields == {"trail": ["Plot", "Beans"], "keywords": "Garden soil"}
    assert (peas.line, peas.fields) == (11, {"trail": ["Plot", "Peas"]})


def test_ids_survive_moved_lines_and_conflict_copies():
    text = "## A\nsame\n## A\nsame\n"
    before = {p.id for p in passages(text)}
    assert len(before) == 2
    assert before < {p.id for p in passages("New.\n\n" + text)}
    document, *copied = parse(text, path="Garden (conflict).md", original="Garden.md").records
    assert {p.id for p in copied} == before
    assert document.id != parse(text).records[0].id


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("---\nCreated: 2024-03-05\n---\nx", "2020-01-01.md"),
        ("---\ndate: 2024-03-05T00:00Z\n---\nx", "a.md"),
        ("# A\n**Date:** March 5, 2024", "a.md"),
        ("---\ndate: 2024-13-45\n---\nx", "2024-03-05 walk.md"),
    ],
)
def test_a_date_is_found_where_people_write_it(text, path):
    expected = datetime(2024, 3, 5, tzinfo=UTC).timestamp() * 1000
    assert {record.t for record in parse(text, path).records} == {expected}


def test_a_header_alone_is_findable_and_a_blank_note_is_not():
    (only,) = passages("---\ncrop: kale\n---\n")
    assert (only.line, only.text, only.fields["keywords"]) == (2, "crop: kale", "kale")
    assert passages("") == passages(" \n\n") == passages("---\n---\n") == []


def test_a_text_file_has_no_markdown():
    document, only = parse("# one [[A]]\n\n# two", path="list.txt").records
    assert (document.title, document.fields["links"]) == ("list", [])
    assert only.text == document.text


def test_a_heading_stays_with_a_long_paragraph():
    assert passages("# Beans\n\n" + "word " * 240)[0].text.startswith("# Beans\n\nword")


def test_a_fence_longer_than_the_parsing_window_is_still_code():
    text = "a\n\n" * 90 + "```\n" + "# [[no]]\n" * 900 + "```\n# Yes"
    fields = parse(text).records[0].fields
    assert (fields["headings"], fields["links"]) == ([[1083, "Yes"]], [])


@pytest.mark.parametrize("emoji", ["👩‍👩‍👧‍👦", "🇯🇵", "👍🏽"])
@pytest.mark.parametrize("fits", [None, lambda text: False])
def test_an_emoji_is_never_cut(emoji, fits):
    texts = [p.text for p in passages(emoji * 300, fits=fits)]
    assert len(texts) > 1
    assert "".join(texts) == emoji * 300
    assert {text.replace(emoji, "") for text in texts} == {""}


def test_the_tokenizer_can_ask_for_shorter_passages():
    found = passages("One short sentence. " * 100, fits=lambda text: len(text) < 90)
    assert max(len(p.text) for p in found) < 90
    assert sum(p.text.count("One short sentence.") for p in found) == 100


def test_oversized_and_binary_files_are_problems():
    for data in (b"a" * (MAX_NOTE_BYTES + 1), bytes(range(256))):
        parsed = parse(data)
        assert parsed.records == []
        assert ".ppsignore" in parsed.problems[0].message


PIECES = ["\n", "\n\n", "# ", "## H\n", "```", "> ", "- ", "    ", "---\n", "a: b\n", "===\n", "[["]
PIECES += ["word. " * 70, "会議" * 130, "x" * 900, "\u2028", "\x0c", "\xa0", "]]", "# H\n" * 70]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_all_text_is_in_small_passages_at_the_stated_lines(text):
    document, *found = parse(text + "end").records
    lines = document.text.split("\n")
    body = "".join(lines[document.fields["body_line"] - 1 :])
    assert "".join("".join(p.text for p in found).split()) == "".join(body.split())
    assert len({p.id for p in found}) == len(found)
    for passage in found:
        assert estimate_tokens(passage.text) <= MAX_TOKENS
        assert passage.text in "\n".join(lines[passage.line - 1 :][: passage.text.count("\n") + 1])
