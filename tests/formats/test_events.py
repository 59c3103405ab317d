import codecs
import json

import pytest
from support import jsonl

from pps_sync.errors import InvalidInput
from pps_sync.formats.events import as_event, encode_event, is_line_oriented, parse_log, turn_number
from pps_sync.formats.json_lines import MAX_DEPTH, MAX_LINE_BYTES, MAX_PROBLEMS

T = 1_773_144_000_000
FIRST = {"t": T, "kind": "note", "ns": "work", "text": "café “open”", "id": "a"}
SECOND = {"t": T + 1, "kind": "odd", "ns": "personal", "text": "tea", "id": "b", "extra": [1]}
LOG = jsonl(FIRST, SECOND)


def read(data):
    parsed = parse_log(data if isinstance(data, bytes) else data.encode(), path="log.jsonl")
    return [as_event(r) for r in parsed.records], [p.line for p in parsed.problems]


def nested(depth):
    return f'{{"t":{T},"text":"x","deep":{"[" * (depth - 1)}{"]" * (depth - 1)}}}'


SAVED_AS = {
    "bom": codecs.BOM_UTF8 + LOG.encode(),
    "crlf": LOG.replace("\n", "\r\n"),
    "cr": LOG.replace("\n", "\r"),
    "blank lines": "\n" + LOG.replace("\n", "\n \t\n\n"),
    "indented array": json.dumps([FIRST, SECOND], indent=2, ensure_ascii=False),
    "no last newline": LOG.rstrip(),
    **{codec: LOG.encode(codec) for codec in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")},
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_log_reads_the_same_however_it_was_saved(way):
    assert read(SAVED_AS[way]) == ([FIRST, SECOND], [])


def test_an_indented_log_is_read_whole_with_the_lines_added_later():
    data = json.dumps(FIRST, indent=2) + '\n{"t":17\n' + jsonl(SECOND)
    assert read(data) == ([FIRST, SECOND], [8])
    assert not is_line_oriented(data.encode())


def test_a_line_with_a_trailing_comma_is_named():
    assert read(LOG.replace('"a"}', '"a",}')) == ([SECOND], [1])


def test_windows_1252_is_read_and_named():
    assert read(LOG.encode("cp1252")) == ([FIRST, SECOND], [1])


def test_a_line_torn_at_any_byte_spoils_no_other():
    line = jsonl(FIRST).encode()
    for cut in range(1, len(line) - 1):
        assert read(LOG.encode() + line[:cut]) == ([FIRST, SECOND], [3])
        assert read(line[:cut] + jsonl(SECOND).encode()) == ([SECOND], [1])


def test_a_lone_surrogate_is_replaced_on_reading_and_on_writing():
    for line in (f'{{"t":{T},"text":"a\\ud83d b"}}', encode_event({"t": T, "text": "a\ud83d b"})):
        assert read(line)[0][0]["text"] == "a\ufffd b"


def test_unicode_line_separators_stay_inside_the_text():
    event = FIRST | {"text": "a\u2028b\u2029c\x85d\ne"}
    assert read(encode_event(event)) == ([event], [])


@pytest.mark.parametrize("t", [T + 0.75, float(T), str(T), "2026-03-10T12:00:00Z"])
def test_a_time_in_another_form_is_read_as_meant(t):
    assert read(jsonl(FIRST | {"t": t})) == ([FIRST], [])


@pytest.mark.parametrize("t", [None, True, "soon", float("nan"), float("inf"), 10**30, []])
def test_a_line_without_a_usable_time_is_named(t):
    assert read(jsonl(FIRST | {"t": t}, SECOND)) == ([SECOND], [1])


def test_a_line_without_an_id_is_known_by_time_kind_and_text():
    line = FIRST | {"id": None}
    changes = [{}, {"t": float(T), "ns": "personal"}, {"t": T + 0.5}, {"kind": "x"}, {"text": "x"}]
    ids = [event["id"] for event in read(jsonl(*(line | change for change in changes)))[0]]
    assert ids[0] == ids[1]
    assert len(set(ids)) == 4


def test_lines_past_the_limits_are_named_and_the_rest_count():
    assert read(nested(MAX_DEPTH))[0][0]["text"] == "x"
    for line in (nested(MAX_DEPTH + 1), nested(100_000), "x" * (MAX_LINE_BYTES + 1)):
        assert read(f"{line}\n{LOG}") == ([FIRST, SECOND], [1])


def test_a_file_of_junk_lists_only_its_first_problems():
    assert read("junk\n" * 500 + LOG) == ([FIRST, SECOND], [*range(1, MAX_PROBLEMS + 1), None])


def test_what_could_not_be_read_back_is_not_written():
    deep = []
    for _ in range(MAX_DEPTH):
        deep = [deep]
    for value in (deep, "x" * MAX_LINE_BYTES, object()):
        with pytest.raises(InvalidInput):
            encode_event(FIRST | {"field": value})


def test_turn_numbers_follow_time_and_fit_a_javascript_number():
    assert T * 1000 <= turn_number(T, "z") < turn_number(T + 1, "a") < 2**53
