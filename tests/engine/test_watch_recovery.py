"""The watcher when notifications fail, and its debounce."""

import errno
import shutil

import pytest
from support import eventually, write

from pps_sync import Memory
from pps_sync.engine import notifications, watch
from pps_sync.engine.dirty import EVERYTHING, LONGEST_WAIT, QUIET, DirtyPaths
from pps_sync.home import Home

pytestmark = pytest.mark.usefixtures("fake_model")

NOTHING = (set(), set())


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    for name in ("_CHECK_SECONDS", "_POLL_SECONDS", "_RETRY_SECONDS"):
        monkeypatch.setattr(watch, name, 0.05)


@pytest.fixture
def watcher(memory):
    with memory.watch(vectors=False) as running:
        assert running.ready.wait(30)
        yield running


def paths(memory, word):
    return [hit.path for hit in memory.search(word, mode="keyword")]


def expect_new_note(memory, word):
    write(memory.folder, f"{word}.md", word)
    eventually(lambda: paths(memory, word))


@pytest.mark.parametrize("part", ["observer", "emitter"])
def test_dead_notifications_are_restarted_and_the_gap_is_scanned(memory, watcher, part):
    observer = watcher._notifications._observer
    thread = observer if part == "observer" else next(iter(observer.emitters))
    thread.stop()
    thread.join()
    expect_new_note(memory, "during")
    expect_new_note(memory, "afterwards")
    assert watcher._notifications.is_working()


def test_a_root_replaced_by_a_restored_copy(memory, watcher, folder, tmp_path):
    expect_new_note(memory, "original")
    copy = shutil.copytree(folder, tmp_path / "copy")
    write(copy, "restored.md", "restored")
    folder.rename(tmp_path / "old")
    copy.rename(folder)
    eventually(lambda: paths(memory, "restored"))
    expect_new_note(memory, "later")
    assert paths(memory, "original") == ["original.md"]


def test_an_unmounted_root_removes_nothing(memory, watcher, folder, tmp_path, caplog):
    expect_new_note(memory, "precious")
    disk = folder.rename(tmp_path / "disk")
    folder.mkdir()
    eventually(lambda: "nothing is removed" in caplog.text)
    assert paths(memory, "precious") == ["precious.md"]
    assert list(folder.iterdir()) == []
    folder.rmdir()
    disk.rename(folder)
    expect_new_note(memory, "remounted")


def test_polling_takes_over_while_the_system_has_no_watches(memory, monkeypatch, caplog):
    class Exhausted(notifications.Observer):
        def start(self):
            raise OSError(errno.ENOSPC, "inotify watch limit reached")

    with monkeypatch.context() as patch:
        patch.setattr(notifications, "Observer", Exhausted)
        watcher = memory.watch(vectors=False)
        assert watcher.ready.wait(30)
        expect_new_note(memory, "polled")
    with watcher:
        eventually(watcher._notifications.is_working)
        expect_new_note(memory, "notified")
    assert caplog.text.count("polling instead") == 1


def test_polling_on_request(memory):
    with memory.watch(poll=True, vectors=False) as watcher:
        assert watcher.ready.wait(30)
        expect_new_note(memory, "polled")
        assert not watcher._notifications.is_working()


def test_the_periodic_rescan_finds_what_was_never_notified(folder, home, monkeypatch):
    monkeypatch.setattr(notifications.Notifications, "dispatch", lambda *_: None)
    Home(home).change_setting("rescan_seconds", "1")
    with Memory(folder, home=home) as memory, memory.watch(vectors=False) as watcher:
        assert watcher.ready.wait(30)
        expect_new_note(memory, "silent")


def test_a_failing_callback_does_not_end_the_watcher(memory, caplog):
    def fail(_):
        raise RuntimeError("the callback broke")

    with memory.watch(vectors=False, on_change=fail) as watcher:
        assert watcher.ready.wait(30)
        expect_new_note(memory, "first")
        expect_new_note(memory, "second")
    assert "the callback broke" in caplog.text


def test_a_note_is_not_indexed_as_empty_in_the_middle_of_a_save(memory, folder, monkeypatch):
    monkeypatch.setattr(watch, "_SAVE_SECONDS", 3600)
    note = write(folder, "note.md", "draft")
    with memory.watch(vectors=False) as watcher:
        assert watcher.ready.wait(30)
        note.write_bytes(b"")
        expect_new_note(memory, "bystander")
        assert paths(memory, "draft") == ["note.md"]
        note.write_bytes(b"finished")
        eventually(lambda: paths(memory, "finished"))


def test_own_writes_raise_no_warning(memory, watcher, caplog):
    event = memory.log.add("written while watching")
    memory._store.files.write("own.md", b"replaced through a temporary file", expected=None)
    expect_new_note(memory, "afterwards")
    assert memory.log.show() == [event]
    assert paths(memory, "temporary") == ["own.md"]
    assert memory.status().problems == []
    assert "try again" not in caplog.text


def test_a_burst_is_taken_once_it_is_quiet():
    dirty = DirtyPaths()
    dirty.add(["a.md"], now=10)
    dirty.add(["b.md"], now=10 + QUIET / 2)
    assert dirty.take_due(10 + QUIET) == NOTHING
    assert dirty.take_due(10 + 2 * QUIET) == ({"a.md", "b.md"}, set())
    assert dirty.next_due() is None


def test_a_log_that_is_never_quiet_is_still_taken():
    dirty, now = DirtyPaths(), 10
    while now < 10 + LONGEST_WAIT:
        dirty.add(["busy.jsonl"], now)
        assert dirty.take_due(now) == NOTHING
        now += QUIET / 2
    dirty.add(["busy.jsonl"], now)
    assert dirty.take_due(now) == ({"busy.jsonl"}, set())


def test_postponing_again_does_not_delay_a_path():
    dirty = DirtyPaths()
    dirty.postpone("a.md", until=11)
    dirty.postpone("a.md", until=12)
    assert dirty.take_due(10) == NOTHING
    assert dirty.take_due(11) == (set(), {"a.md"})


def test_a_flood_becomes_one_full_scan():
    dirty = DirtyPaths()
    dirty.add((f"{number}.md" for number in range(100_000)), now=0)
    assert dirty.take_due(LONGEST_WAIT) == ({EVERYTHING}, set())
