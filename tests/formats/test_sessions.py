import pytest
from support import jsonl

from pps_sync.formats.sessions import parse_session

T = 1_773_144_000_000
MEETING = jsonl(
    {"t": T, "type": "start", "version": "1"},
    {"t": T + 1, "type": "final", "text": " Shall we begin? ", "speaker": 0},
    {"t": T + 2, "type": "final", "text": " ", "speaker": 1},
    {"t": T + 3, "type": "answer", "text": "Yes."},
)


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_meeting_cut_short_keeps_what_was_said_and_answered(codec):
    parsed = parse_session((MEETING + '{"t": 17').encode(codec), path="s.jsonl", session="s")
    assert [(r.line, r.t, r.kind, r.ns, r.text, r.fields) for r in parsed.records] == [
        (2, T + 1, "meeting", "personal", "Shall we begin?", {"speaker": 0, "sessionId": "s"}),
        (4, T + 3, "answer", "personal", "Yes.", {"sessionId": "s"}),
    ]
    assert [problem.line for problem in parsed.problems] == [5]


def test_a_conflict_copy_of_a_meeting_has_the_same_ids():
    first, copy = (
        {record.id for record in parse_session(MEETING.encode(), path=name, session=name).records}
        for name in ("s", "s 2")
    )
    assert first == copy
    assert len(first) == 2
