"""One record leaves a file of any layout, and the others stay."""

import json

import pytest

from pps_sync.folder.layout import classify
from pps_sync.formats.events import parse_log
from pps_sync.formats.facts import parse_facts
from pps_sync.upkeep.purge.dropping import file_without, log_without

EVENTS = [{"t": 1_772_442_000_000, "id": id, "text": f"é {{{id}}}", "x": {"y": 1}} for id in "abc"]
LINES = [json.dumps(event, ensure_ascii=False) for event in EVENTS]
LAYOUTS = {
    "lines": "\n".join(LINES) + "\n",
    "windows, unfinished": "\r\n".join(LINES),
    "one line": "".join(LINES) + "\n",
    "after a torn write": '{"t":17,"te' + "\n".join(LINES),
    "indented": "".join(json.dumps(event, indent=2) + "\n" for event in EVENTS),
    "an indented array": json.dumps(EVENTS, indent=4),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_log_loses_just_that_event(layout, encoding):
    for id in "abc":
        after = log_without(LAYOUTS[layout].encode(encoding), {id})
        assert [r.id for r in parse_log(after, path="").records] == [i for i in "abc" if i != id]
        assert f"{{{id}}}" not in after.decode(encoding)


def test_a_damaged_facts_file_keeps_what_cannot_be_read():
    facts = [{"subject": "gate", "value": value} for value in ("plumtree", "is green")]
    data = json.dumps(facts, indent=2).encode()[:-1] + b', {"subject": "half'
    id = parse_facts(data, path="", ns="work").records[0].id
    after = file_without(data, classify("memory/facts/work/2026-03-02.json"), {id})
    assert [word in after for word in (b"plumtree", b"is green", b"half")] == [False, True, True]
