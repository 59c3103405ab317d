"""A real `pps watch`, observed through a Memory opened earlier, which never scans for it."""

import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from support import PPS, eventually, jsonl, pps_env, pps_json, run_pps, tree, write

from pps_sync import Memory

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


class Watched:
    def __init__(self, folder, home, memory, process, messages):
        self.folder, self.home, self.memory = folder, home, memory
        self.process, self.messages = process, messages

    def paths(self, word):
        return sorted(hit.path for hit in self.memory.search(word, limit=1000, mode="keyword"))

    def expect(self, word, *paths):
        eventually(lambda: self.paths(word) == sorted(paths))

    def note(self, path, word):
        file = write(self.folder, path, f"{word}\n")
        eventually(lambda: path in self.paths(word))
        return file


@contextmanager
def watching(base, *options, before_start=lambda folder: None):
    folder, home, messages = base / "folder", base / "home", base / "stderr.txt"
    Memory.init(folder, home=home)
    with Memory(folder, home=home) as memory, messages.open("wb") as stderr:
        before_start(folder)
        env = pps_env(folder, home, {"PPS_MODEL": None})
        process = subprocess.Popen([*PPS, "watch", *options], env=env, stderr=stderr)
        try:
            eventually(lambda: b"Watching" in messages.read_bytes())
            yield Watched(folder, home, memory, process, messages)
        finally:
            process.kill()
            process.wait()
    assert b"Traceback" not in messages.read_bytes()


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """One watcher for many tests. It never rescans, so only notifications can make them pass."""
    base = tmp_path_factory.mktemp("watched")
    run_pps("config", "rescan_seconds", "86400", folder=None, home=base / "home")
    with watching(base, "--no-vectors") as running:
        yield running


def test_without_a_watcher_the_observer_sees_nothing(memory, folder):
    write(folder, "unseen.md", "albatross")
    assert memory.search("albatross", mode="keyword") == []


def test_save_the_vim_way(watched):
    note = watched.note("vim.md", "badger")
    write(watched.folder, ".vim.md.swp", "swap")
    write(watched.folder, "4913", "").unlink()
    backup = note.rename(note.with_name("vim.md~"))
    write(watched.folder, "vim.md", "beaver\n")
    backup.unlink()
    watched.expect("beaver", "vim.md")
    watched.expect("badger")


@pytest.mark.skipif(not shutil.which("sed"), reason="needs sed")
def test_save_by_sed_in_place(watched):
    note = watched.note("sed.md", "camel")
    subprocess.run(["sed", "-i.bak", "s/camel/cobra/", note], check=True)
    watched.expect("cobra", "sed.md")
    watched.expect("camel")


def test_save_by_truncating_then_writing(watched):
    with watched.note("truncated.md", "dingo").open("wb") as file:
        time.sleep(0.05)
        file.write(b"donkey\n")
    watched.expect("donkey", "truncated.md")
    watched.expect("dingo")


def test_a_note_that_stays_empty_loses_its_text(watched):
    watched.note("emptied.md", "eagle").write_bytes(b"")
    watched.expect("eagle")


def test_editing_one_note_keeps_the_others(watched):
    watched.note("kept.md", "falcon")
    watched.note("edited.md", "ferret")
    watched.note("edited.md", "finch")
    assert watched.paths("falcon") == ["kept.md"]


def test_a_renamed_file(watched):
    watched.note("old name.md", "gecko").rename(watched.folder / "новое имя.md")
    watched.expect("gecko", "новое имя.md")


def test_a_renamed_folder_is_still_watched(watched):
    watched.note("before/deep/note.md", "heron")
    (watched.folder / "before").rename(watched.folder / "after")
    watched.expect("heron", "after/deep/note.md")
    watched.note("after/deep/note.md", "hyena")
    watched.expect("heron")


def test_a_folder_moved_in_is_watched_and_one_moved_out_is_dropped(watched, tmp_path):
    write(tmp_path, "visitor/deep/note.md", "ibis")
    (tmp_path / "visitor").rename(watched.folder / "visitor")
    watched.expect("ibis", "visitor/deep/note.md")
    watched.note("visitor/deep/note.md", "iguana")
    (watched.folder / "visitor").rename(tmp_path / "left")
    watched.expect("iguana")


def test_a_deleted_file_and_folder(watched):
    watched.note("doomed/a.md", "jackal")
    watched.note("doomed.md", "jackal").unlink()
    watched.expect("jackal", "doomed/a.md")
    shutil.rmtree(watched.folder / "doomed")
    watched.expect("jackal")


def test_500_files_at_once(watched):
    paths = [f"burst/{number % 10}/{number}.md" for number in range(500)]
    for path in paths:
        write(watched.folder, path, f"koala {path}")
    watched.expect("koala", *paths)


def test_a_log_line_that_arrives_in_two_parts(watched):
    path = "memory/log/2026-03-01.personal.other.jsonl"
    lines = jsonl(*({"t": 1772355600000, "text": word} for word in ("lemur", "llama")))
    with write(watched.folder, path, lines[:-6]).open("ab", buffering=0) as file:
        watched.expect("lemur", path)
        file.write(lines[-6:].encode())
        watched.expect("llama", path)
    assert watched.memory.status().problems == []


def test_a_changed_ignore_file(watched):
    watched.note("private/diary.md", "marmot")
    rules = write(watched.folder, ".ppsignore", "private/\n")
    watched.expect("marmot")
    rules.unlink()
    watched.expect("marmot", "private/diary.md")


def test_other_commands_work_meanwhile(watched):
    device = {"folder": watched.folder, "home": watched.home}
    event = pps_json("log", "add", "narwhal", **device)
    hits = pps_json("search", "narwhal", "--mode", "keyword", **device)
    assert [hit["id"] for hit in hits] == [event["id"]]
    assert pps_json("rebuild", "--no-vectors", **device)["problems"] == 0
    watched.memory.status()  # so that the observer's own scan of the new index is behind us
    watched.note("after rebuild.md", "newt")
    assert len(watched.paths("narwhal")) == 1


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_writes_before_the_start_and_just_before_the_stop(tmp_path, stop):
    with watching(
        tmp_path, "--no-vectors", before_start=lambda folder: write(folder, "early.md", "otter")
    ) as watched:
        assert watched.paths("otter") == ["early.md"]
        write(watched.folder, "late.md", "oyster")
        watched.process.send_signal(stop)
        assert watched.process.wait(30) == 0
        assert watched.paths("oyster") == ["late.md"]


def test_vectors_fill_in_and_no_byte_is_written_to_the_folder(tmp_path):
    def stamps():
        paths = [watched.folder, *watched.folder.rglob("*")]
        return {path: path.stat().st_ctime_ns for path in paths}

    with watching(tmp_path) as watched:
        for draft in ("The violin", "The violin needs", "The violin needs new strings"):
            write(watched.folder, "music.md", f"---\nzip: 01234 # typed\n---\r\n{draft}")
        left = tree(watched.folder), stamps()
        watched.expect("strings", "music.md")
        eventually(lambda: watched.memory.status().vectors_pending == 0)
        watched.process.terminate()
        assert watched.process.wait(30) == 0
        assert (tree(watched.folder), stamps()) == left
