import random
import sqlite3
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support import tree

from pps_sync.errors import PpsError
from pps_sync.home.versions import VersionStore

DAY = 86_400_000


@pytest.fixture
def store(tmp_path):
    return VersionStore(tmp_path / "history.db", days=10, megabytes=1)


def held(store, path):
    return [version.data for version in store.of(path)]


def test_age_counts_from_replacement_and_the_current_version_stays(store):
    store.keep([("a.md", b"old"), ("a.md", b"old"), ("b.md", b"untouched")], 0)
    store.keep([("a.md", b"new")], 100 * DAY)
    assert held(store, "a.md") == [b"old", b"new"]
    for day in range(101, 111):
        store.keep([("c.md", b"%d" % day)], day * DAY)
    assert held(store, "a.md") == [b"old", b"new"]
    store.keep([("c.md", b"other")], 111 * DAY)
    assert held(store, "a.md") + held(store, "b.md") == [b"new", b"untouched"]


@pytest.mark.parametrize("wrong_day", [0, 9_000, 10_011, 99_999])
def test_a_wrong_clock_prunes_nothing_then_or_once_it_is_right_again(store, wrong_day):
    for number, day in enumerate([10_000, 10_000, wrong_day, 10_000] * 10):
        store.keep([("a.md", b"%d" % number)], day * DAY + number)
    assert len(store.of("a.md")) == 40


def test_a_history_that_counted_no_days_survives_a_wrong_clock(store):
    store.keep([("a.md", b"old"), ("a.md", b"new")], 100 * DAY)
    with closing(sqlite3.connect(store.path)) as db:
        db.execute("DROP TABLE days")
    store.keep([("b.md", b"other")], 900 * DAY)
    assert held(store, "a.md") == [b"old", b"new"]


def test_room_is_made_in_the_order_of_events_whatever_the_clock_said(store):
    for n, day in enumerate([100, 100, 101, 0, 0]):
        store.keep([("a.md", random.Random(n).randbytes(400_000))], day * DAY + n)
    assert [version.number for version in store.of("a.md")] == [3, 4, 5]


def test_the_oldest_versions_make_room(store):
    for n in range(6):
        store.keep([("a.md", random.Random(n).randbytes(400_000))], n)
    assert [version.number for version in store.of("a.md")] == [4, 5, 6]


def test_a_password_that_was_cut_leaves_no_trace(store, tmp_path):
    secret = b"the password is plum-otter-42"
    store.keep([("a.md", secret), ("a.md", b"clean"), ("b.md", secret), ("b.md", b"")], 0)
    assert zlib.compress(secret, 1) in store.path.read_bytes()
    store.rewrite({(path, secret): b"the password is gone" for path in store.paths()})
    assert zlib.compress(secret, 1) not in b"".join(tree(tmp_path).values())
    assert held(store, "a.md") == [b"the password is gone", b"clean"]


def test_a_damaged_store_is_set_aside(store, tmp_path):
    store.path.write_bytes(b"rubbish" * 999)
    store.keep([("a.md", b"text")], 0)
    assert [p.read_bytes() for p in tmp_path.glob("*.damaged-*")] == [b"rubbish" * 999]


def test_a_later_releases_store_is_left_alone(store):
    with closing(sqlite3.connect(store.path)) as db:
        db.execute("PRAGMA user_version = 99")
    before = store.path.read_bytes()
    with pytest.raises(PpsError, match="upgrade"):
        store.keep([("a.md", b"text")], 0)
    assert store.path.read_bytes() == before


def test_writers_at_once_lose_nothing(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: store.keep([("a.md", b"%d" % n)], 0), range(12)))
    assert len(set(held(store, "a.md"))) == 12
