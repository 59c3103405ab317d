import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pps_sync.formats.front_matter import render_front_matter, split_front_matter


def read(header):
    return split_front_matter(f"---\n{header}\n---\n    body\n")


@pytest.mark.parametrize(
    "value",
    ["no", "01234", "12:30", "1.10", "2024-13-45", "0x1F", ".nan", "[[A]]", "[[A]], [[B]]", "#a"],
)
def test_values_stay_as_written(value):
    front = read(f"content: {value}")
    assert (front.meta, front.warning) == ({"content": value}, None)
    assert (front.body, front.body_line) == ("    body\n", 4)


def test_ordinary_yaml_keeps_its_types():
    header = "n: 3 # count\nok: true\n2024:\nl:\n  - [[A]]\nt: [#a, [[B]]]\ns: |\n  k: #x\n"
    expected = {"n": 3, "ok": True, "2024": None, "l": ["[[A]]"], "t": ["#a", "[[B]]"]}
    assert read(header).meta == expected | {"s": "k: #x\n"}


@pytest.mark.parametrize("value", ["a: b", "{{date}}", "@someone", "*bold*"])
def test_broken_yaml_is_read_line_by_line(value):
    front = read(f"about: {value}\ntags:\n\t- tea")
    assert front.meta == {"about": value, "tags": ["tea"]}
    assert "not valid YAML" in front.warning


@pytest.mark.parametrize("prose", ["A paragraph.", "# Heading", "- a\n- b", "\n# Day\n\nNote: x"])
def test_a_note_that_opens_with_a_rule_loses_nothing(prose):
    front = read(prose)
    assert (front.meta, front.body_line, front.warning) == ({}, 1, None)
    assert prose in front.body


def test_an_unclosed_header_is_body_and_is_reported():
    front = split_front_matter("---\ntitle: Tea\ntext")
    assert front.body_line == 1
    assert "never ends" in front.warning


ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    "header",
    [ALIASES, "a: &a [*a]", "a: " + "[" * 50_000, "a: " + "x" * 300_000],
    ids=["aliases", "cycle", "nesting", "size"],
)
def test_a_header_past_a_limit_is_reported(header):
    front = read(header)
    assert front.warning
    assert front.body.endswith("body\n")


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text() | st.text("[]#:'\"-\n\\ a1|"), st.sampled_from(["", "text\n", "---\na: b\n---\n"]))
def test_any_title_survives_being_written(title, body):
    meta = {"title": title, "tags": [title, "no"], "n": 4, "nested": {"key": title}}
    front = split_front_matter(render_front_matter(meta, body))
    assert (front.meta, front.body, front.warning) == (meta, body, None)
