import errno
import json
import os
import subprocess
import sys

import pytest
from support import FakeClock, eventually, tree, write

from pps_sync import Memory
from pps_sync.errors import FileChanged, FolderUnavailable, InvalidInput
from pps_sync.folder.log.writer import LogWriter
from pps_sync.folder.root import MARKER, Folder
from pps_sync.formats.events import parse_log
from pps_sync.home import Home

WRITER = """
import sys
from pps_sync import Memory

folder, home, name, count = sys.argv[1:]
with Memory(folder, home=home) as memory:
    for number in range(int(count)):
        memory.log.add(f"{name} {number}")
        print(name, number, flush=True)
"""


@pytest.fixture
def root(folder, home):
    opened = Folder(folder, Home(home).state_dir(folder), "desk")
    opened.initialise()
    return opened


@pytest.fixture
def writer(root):
    return LogWriter(root, FakeClock())


def add(writer, *texts, **fields):
    return writer.append([{"text": text, **fields} for text in texts])


def logs(folder):
    """The texts in each log file, by its name after the day."""
    return {
        name[10:]: [record.text for record in parse_log(data, path=name).records]
        for name, data in tree(folder / "memory/log").items()
        if name.endswith(".jsonl")
    }


def fail(monkeypatch, name, code, times, meanwhile=lambda: None):
    real, failures = getattr(os, name), [code] * times

    def failing(*args, **options):
        if failures:
            meanwhile()
            raise OSError(failures.pop(), os.strerror(code))
        return real(*args, **options)

    monkeypatch.setattr(os, name, failing)
    return failures


def test_an_event_after_a_torn_line_starts_a_fresh_line(writer, folder):
    add(writer, "one")
    (path,) = folder.glob("memory/log/*")
    path.write_bytes(path.read_bytes() + b'{"t":17')
    written = add(writer, "two")
    assert [json.loads(line) for line in path.read_bytes().splitlines()[2:]] == written


MISHAPS = {
    "missing": lambda path: path.unlink(),
    "evicted": lambda path: path.rename(path.with_name(f".{path.name}.icloud")),
    "emptied": lambda path: path.write_bytes(b""),
    "shortened": lambda path: path.write_bytes(path.read_bytes().splitlines(True)[0]),
    "rewritten": lambda path: path.write_bytes(path.read_bytes().replace(b"two", b"owt")),
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_log_that_is_not_as_it_was_left_starts_a_new_segment(writer, folder, mishap):
    add(writer, "one", "two")
    MISHAPS[mishap](*folder.glob("memory/log/*"))
    before = logs(folder)
    add(writer, "three")
    add(writer, "four")
    assert logs(folder) == before | {".personal.desk.2.jsonl": ["three", "four"]}


def test_events_wait_in_the_home_while_the_folder_is_unmounted(writer, root, folder, tmp_path):
    add(writer, "one")
    away = folder.rename(tmp_path / "away")
    add(writer, "two")
    folder.mkdir()  # a bare mount point
    add(writer, "three")
    assert writer.deliver_waiting() == 0
    with pytest.raises(FolderUnavailable, match="mount"):
        root.write("note.md", b"x", expected=None)
    folder.rmdir()  # fails if anything was written there
    away.rename(folder)
    assert [writer.deliver_waiting(), writer.deliver_waiting()] == [2, 0]
    assert logs(folder) == {".personal.desk.jsonl": ["one", "two", "three"]}


def test_a_full_disk_is_an_error_and_leaves_every_file_as_it_was(writer, root, folder, monkeypatch):
    add(writer, "one")
    write(folder, "note.md", "old")
    before = tree(folder)
    with monkeypatch.context() as patch:
        fail(patch, "fsync", errno.ENOSPC, 99)
        patch.setattr(sys, "platform", "linux")  # macOS would not call fsync
        with pytest.raises(FolderUnavailable, match="free space"):
            add(writer, "refused")
        with pytest.raises(FolderUnavailable, match="free space"):
            root.write("note.md", b"new", expected=b"old")
    assert tree(folder) == before
    add(writer, "two")
    assert logs(folder) == {".personal.desk.jsonl": ["one", "two"]}


def test_a_file_held_by_a_sync_client_is_tried_again(root, folder, monkeypatch):
    path = write(folder, "note.md", "old")
    held = [fail(monkeypatch, name, errno.EACCES, 2) for name in ("replace", "unlink")]
    root.write("note.md", b"new", expected=b"old")
    assert path.read_bytes() == b"new"
    root.remove("note.md", expected=b"new")
    assert (list(tree(folder)), held) == ([MARKER], [[], []])


def test_an_edit_made_between_tries_is_kept(root, folder, monkeypatch):
    path = write(folder, "note.md", "old")
    fail(monkeypatch, "replace", errno.EBUSY, 1, lambda: path.write_text("theirs"))
    with pytest.raises(FileChanged):
        root.write("note.md", b"ours", expected=b"old")
    assert path.read_text() == "theirs"


def test_a_file_that_changed_since_it_was_read_is_left_alone(root, folder):
    write(folder, "note.md", "theirs")
    write(folder, ".evicted.md.icloud", "")
    before = tree(folder)
    for rel, expected in (("note.md", b"old"), ("note.md", None), ("evicted.md", None)):
        with pytest.raises(FileChanged):
            root.write(rel, b"ours", expected=expected)
    with pytest.raises(FileChanged):
        root.remove("note.md", expected=b"old")
    assert tree(folder) == before


def test_a_bad_event_or_a_newer_format_writes_nothing(writer, folder):
    with pytest.raises(InvalidInput):
        writer.append([{"text": "sound"}, {"text": "bad", "ns": "a/b"}])
    write(folder, MARKER, '{"format": 2}')
    with pytest.raises(FolderUnavailable, match="upgrade"):
        add(writer, "one")
    assert list(tree(folder)) == [MARKER]


@pytest.mark.parametrize("fields", [{}, {"t": FakeClock().now}])
def test_one_writers_events_keep_their_order_within_a_coarse_time(root, fields):
    clock, events = FakeClock(), []
    start = clock()
    for _ in range(3):
        events += add(LogWriter(root, clock), "a", "b", **fields)
        clock.advance(seconds=-1)
    assert [event["t"] for event in events] == list(range(start, start + 6))


def test_the_shared_log_gets_only_unseens_kinds(root, folder):
    kinds = ["dictation", "message", "meeting", "covered", "note"]
    LogWriter(root, FakeClock(), shared_log=True).append([{"kind": k, "text": k} for k in kinds])
    assert logs(folder) == {".personal.desk.jsonl": kinds, ".jsonl": kinds[::2]}


def test_sixteen_writers_some_killed_lose_no_acknowledged_event(folder, home, tmp_path):
    Memory.init(folder, home=home)
    receipts = [tmp_path / f"writer-{number}" for number in range(16)]
    processes = []
    try:
        for number, receipt in enumerate(receipts):
            command = [sys.executable, "-c", WRITER, folder, home, receipt.name]
            with receipt.open("w") as output:
                count = "100000" if number < 4 else "5"
                processes.append(subprocess.Popen([*command, count], stdout=output))
        for process, receipt in zip(processes[:4], receipts, strict=False):
            eventually(receipt.read_text, timeout=120)
            process.kill()
        assert [process.wait(120) for process in processes[4:]] == [0] * 12
    finally:
        for process in processes:
            process.kill()
            process.wait()
    with Memory(folder, home=tmp_path / "another-device") as memory:
        texts = [event["text"] for event in memory.log.show()]
    for receipt in receipts:
        acknowledged = receipt.read_text().split("\n")[:-1]
        stored = [text for text in texts if text.split()[0] == receipt.name]
        assert stored[: len(acknowledged)] == acknowledged
