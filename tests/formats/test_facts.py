import json
from itertools import permutations

import pytest

from pps_sync.formats.facts import encode_facts, fact_id, merge_facts, parse_facts

TEA = {
    "id": "preference|zoé|green tea",
    "type": "preference",
    "subject": "Zoé",
    "value": "green tea",
    "firstSeen": 1_773_144_000_000,
    "lastSeen": 1_773_144_000_500,
    "sources": 2,
}
CHESS = TEA | {"id": "preference|zoé|chess", "value": "chess", "extra": {"kept": True}}
FILE = json.dumps([TEA, CHESS], indent=2, ensure_ascii=False)
# Subjects, and what JavaScript makes of them.
NORMALISED = {
    "  Green \t\n TEA ": "green tea",
    "\ufeffa\xa0\u3000b": "a b",
    "a\x1cb\x85c\u200b": "a\x1cb\x85c\u200b",
    "\u0130ẞ ΟΔΟΣ": "i\u0307ß οδος",
    "E\u0301|x": "e\u0301|x",
}


def read(data):
    parsed = parse_facts(data if isinstance(data, bytes) else data.encode(), path="f", ns="work")
    return [record.fields for record in parsed.records], [p.line for p in parsed.problems]


@pytest.mark.parametrize(("text", "expected"), NORMALISED.items())
def test_ids_are_those_that_unseen_gives(text, expected):
    assert fact_id("Topic", text, text) == f"Topic|{expected}|{expected}"


def test_facts_are_written_as_unseen_writes_them():
    assert encode_facts([TEA, CHESS]) == FILE.encode()


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\n\n"])
def test_facts_read_the_same_however_they_were_saved(codec, newline):
    facts, problems = read(FILE.replace("\n", newline).encode(codec))
    assert facts == [TEA, CHESS]
    assert problems == [None] * (codec == "cp1252")


def test_a_cut_off_file_keeps_its_whole_facts():
    for cut in range(FILE.index("chess"), FILE.rindex("}")):
        facts, problems = read(FILE[:cut])
        assert (facts, problems[0]) == ([TEA], 11)


def test_odd_values_are_read_as_meant():
    odd = TEA | {"id": None, "value": "tea\ud83d", "lastSeen": 1_773_144_000_500.5}
    (record,) = parse_facts(json.dumps([odd]).encode(), path="f", ns="work").records
    assert (record.text, record.t) == ("Zoé: tea\ufffd", TEA["lastSeen"])
    assert record.fields["id"] == "preference|zoé|tea\ufffd"


@pytest.mark.parametrize("depth", [200, 100_000])
def test_a_fact_nested_too_deep_is_named_and_the_rest_count(depth):
    deep = '{"subject":"a","value":' + "[" * depth + "]" * depth + "}"
    assert read(f"[\n{deep},\n{json.dumps(TEA)}]") == ([TEA], [2])


@pytest.mark.parametrize("entry", [None, 7, "text", {"subject": "no value"}])
def test_an_entry_that_is_no_fact_is_named(entry):
    assert read(json.dumps([entry, TEA])) == ([TEA], [1])


def test_neither_order_nor_repeats_change_a_merge():
    early = TEA | {"subject": "ZOÉ", "firstSeen": 5, "extra": 1}
    late = TEA | {"lastSeen": 1_800_000_000_000, "sources": 10}
    expected = encode_facts([early | {"lastSeen": late["lastSeen"], "sources": 10}])
    for copies in permutations([TEA, early, late, late]):
        assert encode_facts([merge_facts(copies)]) == expected
        assert encode_facts([merge_facts([merge_facts(copies[:2]), *copies[2:]])]) == expected


@pytest.mark.parametrize("data", [b"\0" * 99, bytes(range(256))], ids=["zeroed", "binary"])
def test_a_file_that_is_not_text_is_named(data):
    parsed = parse_facts(data, path="f", ns="work")
    assert (parsed.records, [problem.path for problem in parsed.problems]) == ([], ["f"])
