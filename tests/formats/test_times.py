import time

import pytest

from pps_sync.errors import InvalidInput
from pps_sync.formats.times import MAX_TIME, MIN_TIME, iso, local_day, parse_time, stored_time

NOW = 1_773_144_000_000  # noon UTC on 2026-03-10

pytestmark = pytest.mark.skipif(not hasattr(time, "tzset"), reason="cannot set the time zone")


@pytest.fixture(autouse=True)
def in_new_york():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("typed", "end", "expected"),
    [
        ("2024", False, "2024-01-01T05:00:00.000Z"),
        ("2024-02", True, "2024-03-01T04:59:59.999Z"),
        ("2024-12", True, "2025-01-01T04:59:59.999Z"),
        ("2026-03-08", False, "2026-03-08T05:00:00.000Z"),
        ("2026-03-08", True, "2026-03-09T03:59:59.999Z"),  # the clocks went forward
        ("2024-05-31T14:00", False, "2024-05-31T18:00:00.000Z"),
        ("2024-05-31 14:00+02:00", False, "2024-05-31T12:00:00.000Z"),
        (" Yesterday", False, "2026-03-09T04:00:00.000Z"),
        ("1.5h ago", False, "2026-03-10T10:30:00.000Z"),
        (str(NOW), False, "2026-03-10T12:00:00.000Z"),
    ],
)
def test_a_typed_time_is_local(typed, end, expected):
    assert iso(parse_time(typed, now_ms=NOW, end=end)) == expected


@pytest.mark.parametrize(
    "typed", ["", "soon", "7", "1773144000", "2023-02-29", "2024-00", "9" * 400 + "d", True, 1e30]
)
def test_what_is_no_time_is_refused_with_examples(typed):
    with pytest.raises(InvalidInput, match="such as 2024"):
        parse_time(typed, now_ms=NOW)


def test_a_stored_time_without_a_zone_is_the_same_on_every_device():
    assert stored_time("2026-03-10T12:00") == NOW


def test_days_are_local_up_to_both_limits():
    assert local_day(NOW - 9 * 3_600_000) == "2026-03-09"
    assert (local_day(MIN_TIME), local_day(MAX_TIME)) == ("0001-01-03", "9999-12-28")
