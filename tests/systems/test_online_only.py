"""Logs and facts that are only in the cloud. The flag that says so is simulated."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import FakeClock, eventually, jsonl, write

from pps_sync import Memory
from pps_sync.engine import fetch_worker, fetching, scan
from pps_sync.folder import placeholders


class Cloud:
    def __init__(self, folder):
        self.folder, self.away, self.rounds = folder, {}, []

    def put(self, path, text):
        self.evict(write(self.folder, path, text))

    def log(self, day, text):
        event = {"t": 1_772_442_000_000, "kind": "message", "text": text, "author": "ana"}
        self.put(f"memory/log/2026-03-{day:02}.personal.desk.jsonl", jsonl(event))

    def evict(self, path):
        self.away[path.name] = (path.stat().st_size, path.stat().st_mtime_ns)

    def is_evicted(self, info):
        return (info.st_size, info.st_mtime_ns) in self.away.values()

    def deliver(self):
        for name in self.rounds[-1]:
            self.away.pop(name)


@pytest.fixture
def cloud(folder, monkeypatch):
    cloud = Cloud(folder)
    for module in (scan, placeholders):
        monkeypatch.setattr(module, "is_evicted", cloud.is_evicted)
    monkeypatch.setattr(fetching, "_POLL_SECONDS", 0)
    monkeypatch.setattr(
        fetching, "_start", lambda ps: cloud.rounds.append([Path(p).name for p in ps])
    )
    return cloud


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def memory(fake_model, folder, home, clock):
    Memory.init(folder, home=home)
    with Memory(folder, home=home, clock=clock, catch_up=False) as opened:
        yield opened


def days(names):
    return [int(name[8:10]) for name in names]


def test_logs_and_facts_are_asked_for_and_the_next_read_has_them(cloud, memory):
    cloud.log(1, "the ferry leaves at noon")
    cloud.put("memory/facts/personal/2026-03-02.desk.json", "[]")
    cloud.put("diary.md", "kelp")
    assert "only in the cloud" in memory.recall().text
    assert [days(names) for names in cloud.rounds] == [[2, 1]]
    cloud.deliver()
    assert memory.search("ferry", mode="keyword")
    assert "only in the cloud" not in memory.recall().text


def test_a_watcher_works_through_them_newest_first_with_no_notification(cloud, memory, monkeypatch):
    monkeypatch.setattr(fetching, "ROUND_FILES", 2)
    for day in (1, 2, 3):
        cloud.log(day, "gull " * day)
    with memory.watch(vectors=False):
        eventually(lambda: cloud.rounds)
        cloud.deliver()
        eventually(lambda: len(cloud.rounds) == 2)
        cloud.deliver()
        catalog = memory._engine._indices.catalog  # a read of ours would fetch them itself
        eventually(lambda: len(catalog.select("kind = 'message'")) == 3)
    assert [days(names) for names in cloud.rounds] == [[3, 2], [1]]


def test_what_does_not_come_is_asked_for_seldom_and_holds_nothing_up(
    cloud, memory, clock, monkeypatch
):
    monkeypatch.setattr(fetching, "ROUND_FILES", 1)
    cloud.log(2, "stuck")
    cloud.log(1, "fine")
    for seconds in (0, 60, 61, 121, 400):
        clock.advance(seconds=seconds)
        memory.index(vectors=False)
    assert [days(names) for names in cloud.rounds] == [[2], [1], [2]]


def test_a_days_downloads_are_bounded(cloud, memory, clock, monkeypatch):
    monkeypatch.setattr(fetching, "DAILY_BYTES", 1500)
    cloud.log(1, "a" * 900)
    cloud.log(2, "b" * 901)
    for seconds in (0, 3600, 86_400):
        clock.advance(seconds=seconds)
        memory.index(vectors=False)
        cloud.away.pop(cloud.rounds[0][0], None)
        assert len(cloud.rounds) == 1 + (seconds == 86_400)


def test_a_log_that_was_read_is_left_in_the_cloud_until_it_grows(cloud, memory, folder):
    cloud.log(1, "gull")
    cloud.away.clear()
    memory.index(vectors=False)
    cloud.log(1, "gull")
    memory.index(vectors=False)
    assert cloud.rounds == []
    cloud.log(1, "gull and tern")
    memory.index(vectors=False)
    assert len(cloud.rounds) == 1


def test_the_logs_folder_itself_is_asked_for(cloud, memory, folder):
    write(folder, "memory/log/2026-03-01.jsonl", "")
    os.utime(folder / "memory/log", (1e9, 1e9))
    cloud.evict(folder / "memory/log")
    memory.index(vectors=False)
    assert cloud.rounds == [["log"]]


def test_an_older_macs_stub_is_asked_for_by_its_real_name(cloud, memory, folder, monkeypatch):
    write(folder, "memory/log/.2026-03-01.jsonl.icloud", "stub")
    monkeypatch.setattr(scan, "sys", type("mac", (), {"platform": "darwin"}))
    memory.index(vectors=False)
    assert cloud.rounds == [["2026-03-01.jsonl"]]


@pytest.mark.skipif(os.name == "nt", reason="a named pipe stands in for a download")
def test_the_worker_reads_beside_a_stuck_file_and_then_gives_up(tmp_path):
    stuck, slow = tmp_path / "stuck", tmp_path / "slow"
    os.mkfifo(stuck)
    os.mkfifo(slow)
    fetching._start([str(slow)])
    slow.write_bytes(bytes(1 << 20))  # returns only once it has been read
    subprocess.run([sys.executable, fetch_worker.__file__, "0.1", stuck], check=True, timeout=60)
