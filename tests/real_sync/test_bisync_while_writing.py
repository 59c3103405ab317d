"""A log that grows during a bisync run, and the remedies for what rclone 1.60 then does.

It aborts if the file that it is copying grows, and it takes a change to any other for synced.
After an abort it demands `--resync`, which puts the first folder's older logs over the second's.
"""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support import write
from sync_harness import Bisync, wait_until
from synced_devices import Writers, devices_on, expect_convergence, expect_on_all


@pytest.fixture
def tool(tmp_path):
    with Bisync(tmp_path) as pair:
        yield pair


@pytest.fixture
def devices(tool):
    with devices_on(tool) as running:
        yield running


def expect_events(tool, devices, texts):
    expect_on_all(devices, lambda device: device.texts("busy"), sorted(texts))
    expect_convergence(tool, devices)
    assert devices[0].memory.status().conflicts == 0
    assert all(path.endswith(".jsonl") for path in devices[0].files("memory/log/"))


def test_runs_amid_writers_lose_nothing_when_newer_logs_are_copied_before_a_resync(tool, devices):
    with Writers(devices, "busy") as writers:
        for _ in range(10):
            writers.write_more(4)
            if tool.run(check=False).returncode:
                break
        writers.write_more(12)
    tool.recover()
    expect_events(tool, devices, writers.acknowledged)


def test_an_event_logged_during_a_slow_run_arrives_with_the_next_one_at_the_latest(tool, devices):
    left, right = devices
    left.memory.log.add("busy before")
    tool.settle()
    write(left.folder, "recording.wav", bytes(2**21))
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(tool.run, "--bwlimit", "1M")
        wait_until(lambda: any(right.folder.glob("recording.wav*")), lambda: "no copy began")
        left.memory.log.add("busy during")
        run.result()
    left.memory.log.add("busy after")
    tool.settle()
    expect_events(tool, devices, ["busy before", "busy during", "busy after"])


def test_the_watcher_writes_again_what_a_plain_resync_rolled_back(tool, devices):
    right = devices[1]
    right.memory.log.add("busy synced")
    tool.settle()
    right.memory.log.add("busy unsynced")
    (path,) = right.files("memory/log/")
    tool.run("--resync", check=False)  # the watcher may write before it ends
    assert b"unsynced" not in devices[0].files("memory/log/")[path]
    wait_until(
        lambda: b"unsynced" in b"".join(right.files("memory/log/").values()),
        lambda: "the event is in no log",
    )
    tool.recover()
    expect_events(tool, devices, ["busy synced", "busy unsynced"])
