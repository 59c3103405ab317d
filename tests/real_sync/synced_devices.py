"""Devices on a real sync tool, each with its own home and a running `pps watch`."""

import itertools
import os
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support import PPS, pps_env, pps_json, run_pps
from sync_harness import PATIENCE, synced_files, wait_until

from pps_sync import Memory


class Device:
    """`memory` scans only when opened, so it knows a peer's file only through the watcher."""

    def __init__(self, folder, home, memory):
        self.folder, self.home, self.memory = folder, home, memory

    def pps(self, *args, check=True):
        return run_pps(*args, folder=self.folder, home=self.home, check=check)

    def json(self, *args):
        return pps_json(*args, folder=self.folder, home=self.home)

    def finds(self, word):
        return bool(self.memory.search(word, mode="keyword"))

    def texts(self, prefix):
        return sorted(e["text"] for e in self.memory.log.show() if e["text"].startswith(prefix))

    def files(self, prefix):
        files = synced_files(self.folder)
        return {path: data for path, data in files.items() if path.startswith(prefix)}

    def stamps(self):
        """Change times, of folders too: they give away a file that was made and removed."""
        return {
            path: path.stat().st_ctime_ns
            for base, _, names in os.walk(self.folder)
            for path in (Path(base), *(Path(base, name) for name in names))
        }


@contextmanager
def watched_device(folder):
    home, messages = folder.parent / "home", folder.parent / "watch.log"
    # Frequent rescans put several into any idle spell.
    run_pps("config", "rescan_seconds", "1", folder=None, home=home)
    Memory.init(folder, home=home)
    with Memory(folder, home=home) as memory, messages.open("wb") as stderr:
        env = pps_env(folder, home, {"PPS_MODEL": None})
        watcher = subprocess.Popen([*PPS, "watch", "--no-vectors"], env=env, stderr=stderr)
        try:
            wait_until(lambda: b"Watching" in messages.read_bytes(), messages.read_text)
            yield Device(folder, home, memory)
            assert watcher.poll() is None, messages.read_text()
        finally:
            watcher.kill()
            watcher.wait(PATIENCE)
    assert b"Traceback" not in messages.read_bytes()


@contextmanager
def devices_on(tool):
    with ExitStack() as stack:
        devices = []
        for folder in tool.folders:
            devices.append(stack.enter_context(watched_device(folder)))
            tool.settle()  # as people do: a second device joins a folder that has arrived
        yield devices


class Writers:
    """Two threads on each device, which log until `with` ends."""

    def __init__(self, devices, prefix):
        self._devices, self._prefix = devices, prefix
        self._stopping = threading.Event()
        self.acknowledged = []

    def __enter__(self):
        jobs = list(itertools.product(self._devices, ("personal", "work")))
        self._pool = ThreadPoolExecutor(len(jobs))
        self._running = [self._pool.submit(self._write, *job) for job in jobs]
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._pool.shutdown()
        for writer in self._running:
            writer.result()

    def _write(self, device, ns):
        for number in itertools.count():
            text = f"{self._prefix} {device.memory.device} {ns} {number}"
            self.acknowledged.append(device.memory.log.add(text, ns=ns)["text"])
            if self._stopping.wait(0.15):
                return

    def write_more(self, count):
        goal = len(self.acknowledged) + count
        wait_until(
            lambda: len(self.acknowledged) >= goal or any(w.done() for w in self._running),
            lambda: "the writers are stuck",
        )


def expect_on_all(devices, observe, expected):
    wait_until(
        lambda: all(observe(device) == expected for device in devices),
        lambda: f"expected {expected!r}, saw {[observe(device) for device in devices]!r}",
    )


def expect_convergence(tool, devices):
    """Equal files, and on every device the digest that a new device would compute from them."""

    def digests():
        tool.settle()
        return {device.memory.status().digest for device in devices}

    wait_until(lambda: len(digests()) == 1, lambda: f"digests differ: {digests()}")
    homes = (devices[0].home.with_name(f"newcomer{number}") for number in itertools.count())
    with Memory(devices[0].folder, home=next(h for h in homes if not h.exists())) as newcomer:
        fresh = newcomer.status()
    assert fresh.problems == []
    expect_on_all(devices, lambda device: device.memory.status().digest, fresh.digest)


def expect_no_writes(tool, devices):
    """Absence cannot be waited for: this spans several rescans and a round of the sync tool."""
    tool.settle()
    before = [device.stamps() for device in devices]
    time.sleep(3)
    tool.settle()
    assert [device.stamps() for device in devices] == before
