"""A day is the user's own day, in any time zone."""

import time
from datetime import datetime

import pytest
from support import FakeClock, jsonl, run_pps, write

from pps_sync import Memory
from pps_sync.formats.query_dates import asks_only_for_period

pytestmark = pytest.mark.skipif(not hasattr(time, "tzset"), reason="cannot change the time zone")

YESTERDAY = {"Daily/2026-03-08.md", "8-0", "8-23"}  # clocks changed that day in Los Angeles


def local(day, hour):
    return int(datetime(2026, 3, day, hour, 30).astimezone().timestamp() * 1000)


@pytest.fixture(params=["America/Los_Angeles", "UTC", "Asia/Kolkata", "Pacific/Kiritimati"])
def diary(request, folder, home, fake_model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        Memory.init(folder, home=home)
        turn = {"kind": "message", "ns": "personal", "author": "Mara"}
        turns = [
            turn | {"id": f"old{n}", "t": local(1, 9) + n, "text": f"what did I do yesterday {n}"}
            for n in range(60)
        ]
        for day in (7, 8, 9):
            header = f"---\ncreated: 2026-03-0{day}T23:30\n---\n" * (day != 9)
            write(folder, f"Daily/2026-03-0{day}.md", f"{header}Varnished the boat, coat {day}.")
            turns += [
                turn | {"id": f"{day}-{h}", "t": local(day, h), "text": f"The boat, {day} {h}"}
                for h in (0, 23)
            ]
        write(folder, "memory/log/2026-03-09.personal.other.jsonl", jsonl(*turns))
        with Memory(folder, home=home, clock=FakeClock(local(9, 23))) as memory:
            yield memory
    time.tzset()


def names(hits):
    return [hit.id if hit.kind == "message" else hit.path for hit in hits]


def test_a_question_about_a_day_gives_its_note_and_turns_first(diary):
    for query in ("What did I do yesterday", "what happened on 8 March?", "2026-03-08"):
        hits = diary.search(query, 5)
        assert set(names(hits[:3])) == YESTERDAY and len(hits) == 5
        assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert set(names(diary.search("yesterday", 2, author="Mara"))) == {"8-0", "8-23"}
    assert names(diary.search("yesterday", 1, path="Daily")) == ["Daily/2026-03-08.md"]
    assert not YESTERDAY & set(names(diary.search("yesterday", until="2026-03-07")))


def test_a_subject_is_looked_for_in_the_day_first(diary):
    assert names(diary.search("boat yesterday", 1, kind="note")) == ["Daily/2026-03-08.md"]


@pytest.mark.parametrize("mode", ["hybrid", "keyword", "vector"])
def test_a_range_of_one_day_holds_its_daily_note_and_no_other(diary, mode):
    hits = diary.search("boat", mode=mode, since="yesterday", until="2026-03-08")
    assert set(names(hits)) == YESTERDAY


def test_the_command_shows_a_daily_notes_own_day(folder, home):
    write(folder, "2026-03-08.md", "Varnished the boat.")
    west = {"TZ": "America/Los_Angeles"}
    shown = run_pps("search", "boat", "--mode=keyword", folder=folder, home=home, env=west)
    assert "note  2026-03-08  " in shown.stdout


def test_a_subject_or_a_quotation_makes_a_query_more_than_a_period():
    assert asks_only_for_period("Remind me what we worked on last week")
    assert not any(map(asks_only_for_period, ["what did I cook yesterday", '"yesterday"']))
