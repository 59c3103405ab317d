import errno
import json
import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
from support import FakeClock, eventually, tree, write

from pps_sync import Memory
from pps_sync.errors import FolderUnavailable, InvalidInput, LockHeld
from pps_sync.home import Home

HOUR = 3_600_000
DAY = "2026-03-10"
DAY_LOCK = f"memory/facts/work/{DAY}.lock"


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def device(folder, tmp_path, clock):
    def open_locks(name, folder=folder, clock=clock):
        return Memory(folder, home=tmp_path / name, catch_up=False, clock=clock).locks

    return open_locks


def plant(folder, device, t, name=None, **fields):
    claim = json.dumps({"device": device, "t": t, **fields})
    return write(folder, f"locks/{name or f'work.{device}.lock'}", claim)


def reasons(locks):
    return [claim.why for claim in locks.status("work").claims]


def test_a_claim_excludes_everyone_until_its_own_device_releases_it(device, folder):
    claim = device("a").acquire("work", "tidying")
    for name in "ab":
        with pytest.raises(LockHeld, match="tidying"):
            device(name).acquire("work")
        with pytest.raises(LockHeld), device(name).hold("work"):
            pass
    assert device("b").acquire("work-2").live
    assert not device("b").release("work")
    assert device("b").status("work").holder.device == claim.device
    assert device("a").release("work")
    assert not (folder / claim.path).exists()
    assert device("b").acquire("work").live


def test_renewing_keeps_the_age_and_context(device, clock):
    first = device("a").acquire("work", "tidying", renew=True)
    clock.advance(HOUR - 1)
    again = device("a").acquire("work", renew=True)
    assert (again.since, again.t, again.context) == (first.since, clock.now, "tidying")
    clock.advance(HOUR)
    assert reasons(device("b")) == [None]
    clock.advance(1)
    assert reasons(device("b")) == ["expired"]
    device("b").acquire("work")
    assert reasons(device("b")) == [None]


@pytest.mark.parametrize("later_by", [0, 500])
def test_two_offline_holders_agree_once_their_claims_meet(device, folder, clock, later_by):
    other = folder.with_name("other")
    other.mkdir()
    with device("a").hold("work") as first:
        clock.advance(later_by)
        with device("b", other).hold("work") as second:
            shutil.copytree(folder, other, dirs_exist_ok=True)
            shutil.copytree(other, folder, dirs_exist_ok=True)
            assert first.is_lost != second.is_lost
            assert second.is_lost or not later_by
            with pytest.raises(LockHeld, match="lost"):
                (first if first.is_lost else second).check()
        assert len(list(other.glob("locks/*"))) == 1


def test_a_claim_from_the_future_lasts_an_hour_on_our_clock(device, folder, clock):
    plant(folder, "dome", clock.now + 9000 * HOUR)
    with pytest.raises(LockHeld):
        device("a").acquire("work")
    clock.advance(HOUR)
    plant(folder, "dome", clock.now + 9000 * HOUR)
    assert reasons(device("a")) == [None]
    clock.advance(HOUR + 1)
    assert reasons(device("a")) == ["unchanged"]
    assert device("a").acquire("work").live


def test_setting_our_clock_back_wedges_nothing(device, folder, clock):
    plant(folder, "dome", clock.now)
    assert reasons(device("a")) == [None]
    clock.advance(days=-400)
    assert reasons(device("a")) == [None]
    clock.advance(HOUR + 1)
    assert reasons(device("a")) == ["unchanged"]


def test_a_holder_with_a_slow_clock_learns_of_the_takeover(device, clock):
    with device("slow", clock=FakeClock(clock.now - 2 * HOUR)).hold("work") as held:
        device("b").acquire("work")
        assert held.is_lost
    assert device("b").status("work").holder.ours


def test_a_claim_redelivered_after_release_does_not_come_back_to_life(device, folder):
    path = folder / device("a").acquire("work").path
    old = path.read_bytes()
    device("a").release("work")
    path.write_bytes(old)
    assert reasons(device("a")) == ["released"]
    with device("a").hold("work") as held:
        assert not held.is_lost


def test_a_holder_writes_only_when_renewal_is_due(device, folder, clock):
    with device("a").hold("work") as held:
        before = tree(folder)
        clock.advance(seconds=899)
        held.check()
        assert device("b").status().holders["work"].live
        assert tree(folder) == before
        for _ in range(8):
            clock.advance(seconds=900)
            held.check()
        assert device("b").status("work").holder.t == clock.now
    assert held.is_lost


def test_renewal_happens_in_the_background(device, tmp_path, clock):
    Home(tmp_path / "a").change_setting("lock_stale_seconds", "1")
    with device("a").hold("work"):
        clock.advance(500)
        assert eventually(lambda: device("b").status("work").holder.t == clock.now)


def test_threads_take_turns(device):
    locks, inside = device("a"), []

    def work(_):
        with locks.hold("work", wait=60) as held:
            inside.append(held)
            held.check()
            count = len(inside)
            inside.pop()
        return count

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(12))) == [1] * 12


@pytest.mark.parametrize("form", ["text", "json"])
def test_pps_locks_are_honoured_until_stale(device, folder, clock, form):
    now = datetime.fromtimestamp(clock.now / 1000, UTC)
    forms = {
        "text": f"terminal-working\r\nStarted: {now.astimezone():%Y-%m-%d %X}\r\nContext: maps\r\n",
        "json": json.dumps(
            {"locked_by": "terminal", "locked_at": now.isoformat(), "context": "maps"}
        ),
    }
    write(folder, "locks/work.lock", forms[form])
    assert not device("a").release("work")
    with pytest.raises(LockHeld, match=r"terminal.*maps"):
        device("a").acquire("work")
    clock.advance(HOUR + 1)
    assert device("b").acquire("work").live


@pytest.mark.parametrize(
    "name",
    [
        "work.dome.sync-conflict-20260310-120000-ABCDEFG.lock",
        "work.dome (conflicted copy 2026-03-10).lock",
        "work.dome 2.lock",
        "work.dome-laptop.lock",
        "work.dome.lock..path1",
        "work.lock.conflict2",
    ],
)
def test_a_conflict_copy_holds_nothing_and_is_left_for_the_doctor(device, folder, clock, name):
    plant(folder, "dome", clock.now, name)
    device("a").acquire("work")
    assert device("b").stale_files() == [f"locks/{name}"]
    assert device("b").remove_stale() == [f"locks/{name}"]
    assert reasons(device("b")) == [None]


@pytest.mark.parametrize("data", [b"", b"\0" * 40, b'{"device":"dome","t":17'])
def test_a_half_delivered_claim_is_given_time_to_arrive(device, folder, clock, data):
    write(folder, "locks/work.dome.lock", data)
    write(folder, "locks/yarn.lock", "# not a claim")
    write(folder, "locks/.work.attic.lock.icloud", "")
    with device("a").hold("work"):
        assert device("a").remove_stale() == []
    clock.advance(HOUR + 1)
    assert device("a").remove_stale() == ["locks/work.dome.lock"]


def test_a_vanished_locks_folder_loses_the_lock_and_is_made_again(device, folder):
    with device("a").hold("work") as held:
        shutil.rmtree(folder / "locks")
        assert held.is_lost
    assert device("a").acquire("work").live


@pytest.mark.parametrize(("refusals", "left"), [(1, []), (99, ["released"])])
def test_a_sync_client_blocks_the_unlink(device, monkeypatch, refusals, left):
    unlink, errors = Path.unlink, [OSError(errno.EBUSY, "busy")] * refusals

    def busy(path, **options):
        if errors and path.name.startswith("work."):
            raise errors.pop()
        unlink(path, **options)

    monkeypatch.setattr(Path, "unlink", busy)
    with device("a").hold("work"):
        pass
    assert reasons(device("a")) == left
    assert device("a").acquire("work").live


def test_nothing_is_written_to_an_unmounted_folder(device, folder, clock):
    locks = device("a")
    with locks.hold("work") as held:
        away = folder.rename(folder.with_name("away"))
        folder.mkdir()
        clock.advance(HOUR)
        assert not held.is_lost
        clock.advance(1)
        assert held.is_lost
    for action in (locks.acquire, locks.release, locks.status):
        with pytest.raises(FolderUnavailable):
            action("work")
    assert list(folder.iterdir()) == []
    folder.rmdir()
    away.rename(folder)
    assert locks.acquire("work").live


def test_the_day_lock_has_unseens_bytes_and_does_not_come_back(device, folder, clock):
    expected = f'{{"device":"{socket.gethostname()}","t":{clock.now}}}'
    with device("a").hold_day("work", DAY):
        assert (folder / DAY_LOCK).read_text() == expected
        assert device("a").status("work").holder is None
        for name in "ab":
            with pytest.raises(LockHeld), device(name).hold_day("work", DAY):
                pass
    assert not (folder / DAY_LOCK).exists()
    write(folder, DAY_LOCK, expected)
    assert device("a").stale_files() == [DAY_LOCK]


def test_a_day_lock_that_sync_replaced_is_lost_and_left(device, folder, clock):
    write(folder, DAY_LOCK, '{"dev')
    with device("a").hold_day("work", DAY) as held:
        clock.advance(seconds=1000)
        held.check()
        write(folder, DAY_LOCK, '{"device":"dome"}')
        assert held.is_lost
    with pytest.raises(LockHeld, match="dome"), device("a").hold_day("work", DAY):
        pass
    clock.advance(HOUR + 1)
    with device("a").hold_day("work", DAY) as held:
        assert not held.is_lost


def test_bad_input_writes_nothing(device, folder):
    locks = device("a")
    for action in (
        lambda: locks.acquire("../work"),
        lambda: locks.acquire("work", "x" * 5000),
        lambda: locks.acquire("work", wait=float("nan")),
        lambda: locks.hold_day("work", "../soon"),
    ):
        with pytest.raises(InvalidInput):
            action()
    assert not locks.release("work")
    assert tree(folder) == {}


def test_the_examples_in_the_data_layout_are_live_claims(device, folder):
    layout = (Path(__file__).parents[2] / "data-layout.md").read_text(encoding="utf-8")
    for path, text in re.findall(r"^\| `([^`<]+\.lock)` \| `(\{.*\})` \|$", layout, re.MULTILINE):
        write(folder, path, text)
    status = device("a").status("work")
    assert [claim.live for claim in status.claims] == [True] * 3
    assert status.holder.device == "laptop-3f9a"
    lost = [claim.lost_to for claim in status.claims if claim != status.holder and not claim.day]
    assert lost == ["laptop-3f9a"]
