import errno
import hashlib
import json
import os
import subprocess
import sys
import threading
import time
import zipfile

import pytest
from support import PPS, eventually, pps_env, pps_json, run_pps, tree, write

from pps_sync import Memory
from pps_sync.errors import FileChanged, FolderUnavailable, InvalidInput, PpsError
from pps_sync.transfer.backup import archive, collecting, writing

pytestmark = pytest.mark.usefixtures("fake_model")
linux_names = pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse these names")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "memory.zip"


@pytest.fixture
def restored(tmp_path):
    return tmp_path / "restored"


def digest_of(folder, home):
    with Memory(folder, home=home) as opened:
        return opened.status().digest


def texts_in(folder, home):
    with Memory(folder, home=home) as opened:
        return {event["text"] for event in opened.log.show()}


def test_backup_then_restore_gives_the_same_digest(sample, home, file, restored, tmp_path):
    before = tree(sample)
    made = pps_json("backup", file, folder=sample, home=home)
    elsewhere = {"folder": None, "home": tmp_path / "new-device"}
    assert pps_json("restore", file, restored, **elsewhere)["files"] == made["files"] > 10
    assert tree(sample) == before
    assert digest_of(restored, tmp_path / "new-device") == digest_of(sample, home)


def test_any_zip_reader_can_check_the_archive(memory, folder, file):
    write(folder, "knowledge/Café 100%.md", "# Café\n")
    memory.backup(file)
    with zipfile.ZipFile(file) as zipped:
        manifest = json.loads(zipped.read("pps-backup.json"))
        assert zipped.read("folder/knowledge/Café 100%.md") == "# Café\n".encode()
        assert (manifest["format"], len(manifest["files"])) == (1, 2)
        for entry in manifest["files"]:
            assert hashlib.sha256(zipped.read(entry["name"])).hexdigest() == entry["sha256"]


def test_content_is_kept_and_what_belongs_to_other_programs_is_not(memory, folder, file, restored):
    kept = [
        "photos/dome.png",
        ".obsidian/app.json",
        "drafts/private.md",
        "n.sync-conflict-20260301-101010-ABCDEFG.md",
        "entities/wick/config/voice.toml",
        "code/Cargo.lock",
    ]
    dropped = [
        ".git/HEAD",
        "sub/.git",
        ".stversions/n.md",
        "sub/.~0a1b.tmp",
        "locks/personal.dome.lock",
        "memory/facts/work/2026-03-01.lock",
    ]
    for path in kept + dropped:
        write(folder, path, b"\x00\xff" + path.encode())
    write(folder, ".ppsignore", "drafts/\n")
    assert memory.backup(file).problems == []
    Memory.restore(file, restored)
    assert tree(restored) == {p: data for p, data in tree(folder).items() if p not in dropped}


@linux_names
def test_odd_names_times_and_modes_come_back_exactly(memory, folder, file, restored):
    names = [
        *("cafe\u0301.md", "caf\u00e9.md", "Note.md", "note.md", "a\\b.md", "a%5Cb.md", "C: d.md"),
        *("two\nlines.md", os.fsdecode(b"caf\xe9/latin.md"), "..\\up.md", "pps-backup.json"),
    ]
    times = [0, -(10**18), 5 * 10**18, 1_234_567_891_234_567_891]
    for number, name in enumerate(names):
        path = write(folder, name, f"note {number}")
        os.utime(path, ns=(0, times[number % 4]))
        path.chmod(0o700 if number % 2 else 0o600)
    assert memory.backup(file).problems == []
    Memory.restore(file, restored)
    assert tree(restored) == tree(folder)
    for name in names:
        old, new = (folder / name).stat(), (restored / name).stat()
        assert (new.st_mtime_ns, new.st_mode) == (old.st_mtime_ns, old.st_mode)


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")
def test_what_cannot_be_copied_is_named_at_backup_and_at_restore(folder, home, file, restored):
    write(folder, "good.md", "kept")
    write(folder, ".evicted.md.icloud", "placeholder")
    (folder / "link.md").symlink_to(write(folder.parent, "secret.md", "outside"))
    os.mkfifo(folder / "pipe")
    for command in (("backup", file), ("restore", file, restored)):
        said = run_pps(*command, folder=folder, home=home).stderr
        assert "evicted.md is only in the cloud" in said
        assert "link.md is a symbolic link" in said
        assert "pipe is not a regular file" in said
    assert tree(restored) == {"good.md": b"kept"}


def test_a_file_that_fails_mid_read_is_left_out(memory, folder, file, restored, monkeypatch):
    bad, read = write(folder, "bad.md", "x" * 100).stat(), os.read

    def failing(descriptor, size):
        if os.path.samestat(os.fstat(descriptor), bad):
            raise OSError(errno.EIO, "Input/output error")
        return read(descriptor, size)

    monkeypatch.setattr(os, "read", failing)
    (problem,) = memory.backup(file).problems
    assert problem.path == "bad.md" and "Input/output error" in problem.message
    assert Memory.restore(file, restored).files == 1


def test_every_event_acknowledged_before_it_began_is_there(memory, folder, home, file, restored):
    acknowledged, stop = [], threading.Event()

    def keep_writing(device_home):
        with Memory(folder, home=device_home, catch_up=False) as writer:
            while not stop.is_set():
                acknowledged.append(writer.log.add(os.urandom(3000).hex())["text"])

    writers = [threading.Thread(target=keep_writing, args=[h]) for h in (home, f"{home}-2")]
    for writer in writers:
        writer.start()
    try:
        eventually(lambda: len(acknowledged) > 50)
        before = set(acknowledged)
        report = memory.backup(file)
    finally:
        stop.set()
        for writer in writers:
            writer.join()
    assert report.problems == []
    Memory.restore(file, restored)
    assert before <= texts_in(restored, f"{home}-3") <= set(acknowledged)


def test_events_waiting_in_the_home_are_in_the_backup(memory, folder, home, file, restored):
    memory.log.add("before the disk went")
    folder.rename(away := folder.with_name("away"))
    memory.log.add("while it was away")
    with pytest.raises(FolderUnavailable, match=r"no backup was made.*is missing"):
        memory.backup(file)
    away.rename(folder)
    memory.backup(file)
    Memory.restore(file, restored)
    assert texts_in(restored, f"{home}-2") == {"before the disk went", "while it was away"}
    assert digest_of(restored, f"{home}-2") == digest_of(folder, home)


def test_a_note_caught_in_the_middle_of_a_save_is_read_again(
    memory, folder, file, restored, monkeypatch
):
    note = write(folder, "note.md", "The first ha")
    half_saved = note.stat().st_mtime

    def finish_the_save(_):
        note.write_text("The first half and the second")
        os.utime(note, (1, 1))

    monkeypatch.setattr(time, "time", lambda: half_saved)
    monkeypatch.setattr(time, "sleep", finish_the_save)
    assert memory.backup(file).problems == []
    Memory.restore(file, restored)
    assert (restored / "note.md").read_text() == "The first half and the second"


def test_a_note_that_never_rests_is_kept_with_a_warning(folder, home, file, monkeypatch):
    note = write(folder, "note.md", "x")
    with Memory(folder, home=home) as memory, monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: note.stat().st_mtime)
        patch.setattr(time, "sleep", lambda _: note.write_text(note.read_text() + "x"))
        report = memory.backup(file)
    assert (report.files, report.problems[0].message) == (1, collecting.KEPT_CHANGING)


def test_a_file_moved_during_the_backup_is_found_at_its_new_place(folder, home, file, restored):
    write(folder, "a.md", "first")
    moved = write(folder, "current/crystal.md", "moved meanwhile")

    def move(*_):
        if moved.exists():
            moved.parent.rename(folder / "archived")

    with Memory(folder, home=home, catch_up=False, progress=move) as memory:
        memory.backup(file)
    Memory.restore(file, restored)
    assert tree(restored) == {"a.md": b"first", "archived/crystal.md": b"moved meanwhile"}


def test_a_folder_unmounted_during_the_backup_leaves_no_archive(folder, home, file):
    def unmount(*_):
        if folder.exists():
            folder.rename(folder.with_name("away"))

    Memory.init(folder, home=home)
    with (
        Memory(folder, home=home, catch_up=False, progress=unmount) as memory,
        pytest.raises(FolderUnavailable, match="is missing"),
    ):
        memory.backup(file)
    assert sorted(os.listdir(file.parent)) == ["away", "home"]


def test_an_empty_folder_is_not_taken_for_a_good_backup(folder, home, file):
    with Memory(folder, home=home) as memory, pytest.raises(FolderUnavailable, match="no file"):
        memory.backup(file)
    assert not file.exists()


def test_a_bad_place_for_the_archive_is_refused(memory, folder, file, tmp_path):
    file.write_text("last month's")
    with pytest.raises(FileChanged, match="already exists"):
        memory.backup(file)
    assert file.read_text() == "last month's"
    for place, cause in {
        folder / "b.zip": "inside the folder",
        tmp_path: "is a directory",
        tmp_path / "unmounted/b.zip": "not a directory",
    }.items():
        with pytest.raises(InvalidInput, match=cause):
            memory.backup(place)


def test_a_full_disk_leaves_nothing_behind(memory, file, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(writing, "sync_file", full)
    with pytest.raises(PpsError, match=r"No space left.*there is no backup"):
        memory.backup(file)
    assert sorted(os.listdir(file.parent)) == ["folder", "home"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_terminated_backup_leaves_nothing_behind(folder, home, file):
    os.truncate(write(folder, "film.mov", b""), 1 << 30)
    with subprocess.Popen([*PPS, "backup", file], env=pps_env(folder, home)) as running:
        eventually(lambda: list(file.parent.glob(".~*")))
        running.terminate()
    assert sorted(os.listdir(file.parent)) == ["folder", "home"]


def test_our_own_archive_never_passes_the_limit(memory, folder, file, restored, monkeypatch):
    monkeypatch.setattr(archive, "FREE_BYTES", 1 << 20)
    for number in range(8):
        write(folder, f"silence-{number}.wav", bytes(900_000))
    memory.backup(file)
    assert file.stat().st_size < 2_000_000
    assert Memory.restore(file, restored).files == 9
