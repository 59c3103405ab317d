from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pps_sync.formats.notes import parse_note


def parse(text, name="Walk"):
    path = f"{name}.md"
    return parse_note(text.encode(), path=path, original=path, kind="note", ns=None)


def dated(value):
    return parse(f"---\ncreated: {value}\n---\nFog.")


def ms(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1000


@pytest.mark.parametrize(
    "value",
    [
        *("2026-3-4", "2026/3/4", "2026.03.04", "2026_03_04", "20260304", "2026–03–04"),
        *("4.3.2026", "04. 03. 2026", "2026年3月4日", "２０２６-０３-０４", "2026-03-04 Wed"),
        *("March 4th, 2026", "Mar. 4 2026", "4 MARCH 2026", "4-Mar-2026", "4th of March, 2026"),
        *("Wednesday, March 4, 2026", '"[[Mar 4th, 2026]]"', '"[[2026-03-04|that day]]"'),
    ],
)
def test_a_day_as_people_type_it(value):
    parsed = dated(value)
    assert ({record.t for record in parsed.records}, parsed.problems) == ({ms("2026-03-04")}, [])


@pytest.mark.parametrize(
    ("value", "moment"),
    [
        ("2026-3-4 9:05 PM", "2026-03-04 21:05"),
        ("2026-03-04 9:05", "2026-03-04 09:05"),
        ("2026-03-04T9:05:07", "2026-03-04 09:05:07"),
        ("2026-03-04, 12:05\u202fa.m.", "2026-03-04 00:05"),
        ("March 4, 2026 at 9pm", "2026-03-04 21:00"),
        ("Wednesday, March 4th 2026, 9:05:00 pm", "2026-03-04 21:05"),
        ("9.05 pm, 4 March 2026", "2026-03-04 21:05"),
        ("3/14/2026 9:05 PM", "2026-03-14 21:05"),
        ("14/3/2026 21:05", "2026-03-14 21:05"),
        ("2026-03-04 9:05 PM PST", "2026-03-05 05:05"),
        ("2026-03-04 21:05 UTC+2", "2026-03-04 19:05"),
        ("Wed, 04 Mar 2026 21:05:00 -0800", "2026-03-05 05:05"),
        ("2026-03-04 9:00-10:30 am", "2026-03-04 09:00"),
        ("2026-03-04 14:00-15:00", "2026-03-04 14:00"),
        ("2026-03-04 9:05–10:30", "2026-03-04 09:05"),
        ("2026-03-04 9:05 - 10:30 PM", "2026-03-04 21:05"),
        ("2026-03-04 11-1pm", "2026-03-04 11:00"),
        ("2026-03-04 21:05-08:00", "2026-03-05 05:05"),
        ("2026-03-04T06:00-08:00", "2026-03-04 14:00"),
        ("2026-03-04 06:00:00-08:00", "2026-03-04 14:00"),
        ("2026-03-04 06:00 -08:00", "2026-03-04 14:00"),
        *((f"2026-03-04{hour}", "2026-03-04 21:05") for hour in ("_21-05", " 21.05", " 21h05")),
        ("2026-3-4 21:05:07.5", "2026-03-04 21:05:07.5"),
        ("Wed Mar 4 21:05:00 2026 +0100", "2026-03-04 20:05"),
        ("Wed Mar  4 21:05:00 UTC 2026", "2026-03-04 21:05"),
        ("2026-3-4\ntime: 9:05 PM", "2026-03-04 21:05"),
        ("2026-3-4\ntime: 20 minutes", "2026-03-04 00:00"),
        ("2026-3-4\ntime: 20", "2026-03-04 00:00"),
        ("202603042105", "2026-03-04 21:05"),
        ("1772658300000", "2026-03-04 21:05"),
    ],
)
def test_a_time_as_people_type_it(value, moment):
    parsed = dated(value)
    assert ({record.t for record in parsed.records}, parsed.problems) == ({ms(moment)}, [])


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("3/4/2026", "more than one order"),
        ("03-04-2026 9:05 PM", "more than one order"),
        ("14/3/26", "more than one order"),
        *((value, "no full year") for value in ("March 4", "4-Mar-26", "Wed, 4th of March", "3/4")),
        ("2026-02-30", "no such date"),
        ("4. März 2026", "not understood"),
    ],
)
def test_a_date_that_cannot_be_told_is_reported_unless_another_is_given(value, cause):
    parsed = dated(value)
    (problem,) = parsed.problems
    assert {record.t for record in parsed.records} == {None}
    assert cause in problem.message
    assert value.split()[0] in problem.message
    assert parse(f"---\ncreated: {value}\n---\nFog.", "2026-03-04").problems == []


@pytest.mark.parametrize("value", ["soon", "2026", "March 2026", "'{{date:DD/MM/2026}}'"])
def test_what_names_no_day_is_no_problem(value):
    parsed = dated(value)
    assert (parsed.records[0].t, parsed.problems) == (None, [])


@pytest.mark.parametrize(
    ("name", "day"),
    [
        *((name, "2026-03-04") for name in ("2026_03_04", "2026-3-4 walk", "20260304 walk")),
        *((name, "2026-03-04") for name in ("04.03.2026", "Wednesday, March 4th, 2026")),
        *((name, None) for name in ("Release 2026.3.4", "Plotter 1.12.26", "Invoice 20261399")),
        ("The storm of May 5, 1945", None),
    ],
)
def test_a_date_in_a_files_name(name, day):
    parsed = parse("Fog.", name)
    assert (parsed.records[0].t, parsed.problems) == (day and ms(day), [])


def test_an_ambiguous_name_is_reported():
    assert "more than one order" in parse("Fog.", "03-04-2026").problems[0].message


PIECES = ["2026", "0000", "9999", "12", "31", "4", "0", "99", "May", "pm", "PST", *"-/.:+ T"]


@given(st.lists(st.sampled_from(PIECES), max_size=16).map("".join), st.booleans())
def test_no_date_stops_a_note(text, after_a_day):
    text = "9999-12-31 " * after_a_day + text
    assert parse(f"Date: {text}\n\nFog.", text.replace("/", "_") or "a").records
