import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pps_sync.formats.commented_json import plain, rewritten

WORDS = st.sampled_from(["a", "é", "//", "/*", '",]', "\\"])
VALUES = st.recursive(
    st.none() | st.integers(2, 3) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(WORDS, VALUES, max_size=4)
GAPS = st.sampled_from(["", " ", "\n  ", '// "note, }\n', " /* note, ] */ "])


def written(value, data):
    """With space, comments and trailing commas anywhere."""

    def spaced(text):
        return data.draw(GAPS) + text + data.draw(GAPS)

    if isinstance(value, dict):
        ends, items = "{}", [f"{written(k, data)}:{written(v, data)}" for k, v in value.items()]
    elif isinstance(value, list):
        ends, items = "[]", [written(item, data) for item in value]
    else:
        return spaced(json.dumps(value))
    trailing = "," * (bool(items) and data.draw(st.booleans()))
    return spaced(ends[0] + ",".join(items) + spaced(trailing) + ends[1])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(OBJECTS, OBJECTS, st.data())
def test_any_text_takes_any_value_and_an_addition_keeps_every_comment(old, new, data):
    text = written(old, data)
    assert json.loads(plain(text)) == old
    assert rewritten(text, old) == text
    assert json.loads(plain(rewritten(text, new))) == new
    there_and_back = rewritten(rewritten(text, new | old), old)
    assert json.loads(plain(there_and_back)) == old
    assert re.findall("note, .", there_and_back) == re.findall("note, .", text)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{"a": [1, 2]}', '{"a": [1, 2], "b": [3]}'),
        ('{\n\t"a": 1 // one\n}\n', '{\n\t"a": 1, // one\n\t"b": [\n\t\t3\n\t]\n}\n'),
        ('{\n "a": 1.50,\n}', '{\n "a": 1.50,\n "b": [\n  3\n ],\n}'),
        ("{\n  // none yet\n}", '{\n  // none yet\n  "b": [\n    3\n  ]\n}'),
    ],
)
def test_an_entry_is_added_in_the_files_style_and_leaves_no_trace(before, after):
    old = json.loads(plain(before))
    assert rewritten(before, old | {"b": [3]}) == after
    assert rewritten(after, old) == before


def test_a_file_of_comments_alone_gets_its_object():
    assert rewritten("// later", {"b": 3}) == '// later\n{\n  "b": 3\n}\n'
