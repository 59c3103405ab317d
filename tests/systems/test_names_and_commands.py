"""Paths, arguments and error numbers as Windows and macOS have them."""

import errno
import os
import sqlite3
import sys
import unicodedata
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
from support import eventually, pps_json, run_pps, write

from pps_sync import Memory, PpsError
from pps_sync.engine.notifications import hinted_path
from pps_sync.folder import root
from pps_sync.folder.spelling import Spellings, folded
from pps_sync.home import location
from pps_sync.home.files import sqlite_uri
from pps_sync.index.vectors import index as vector_index

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


def as_on(platform, module, monkeypatch):
    stand_in = type("sys", (), {"platform": platform, "executable": sys.executable})
    monkeypatch.setattr(module, "sys", stand_in)


@pytest.mark.parametrize("text", ["uses $TOKEN and %TOKEN%", "~", "*"])
def test_an_argument_is_stored_as_typed(memory, folder, home, text):
    stored = pps_json("log", "add", text, folder=folder, home=home, env={"TOKEN": "hunter2"})
    assert stored["text"] == text


@pytest.fixture
def any_spelling_opens(monkeypatch):
    """A disk that ignores case and Unicode form, as a Mac's does. Windows' own ignores case."""
    if sys.platform != "linux":
        return
    real = os.lstat

    def lstat(path, **options):
        found = "/"
        for name in os.fspath(path).split("/")[1:]:
            names = os.listdir(found) if os.path.isdir(found) else []
            found = os.path.join(found, next((n for n in names if folded(n) == folded(name)), name))
        return real(found, **options)

    monkeypatch.setattr(os, "lstat", lstat)


@pytest.mark.parametrize(
    ("old", "new", "path"),
    [("Trips/a.md", "Trips/A.md", "Trips/A.md"), ("Trips", "trips", "trips/a.md")],
)
def test_a_rename_by_case_leaves_one_name(
    fake_model, memory, folder, any_spelling_opens, old, new, path
):
    write(folder, "Trips/a.md", "kelp")
    memory.index()
    (folder / old).rename(folder / "between").rename(folder / new)  # wine 8 needs two steps
    memory._engine.reconcile([old, new])
    assert [note.path for note in memory._engine.select("family = 'document'")] == [path]
    assert memory.status().problems == []


def test_a_root_typed_in_another_way_is_watched_as_the_disk_spells_it(tmp_path, any_spelling_opens):
    real = tmp_path / "José" / "Memory"
    real.mkdir(parents=True)
    name = "josé" if sys.platform == "win32" else unicodedata.normalize("NFD", "José")
    assert str(Spellings().of(tmp_path / name / "MEMORY")) == str(real)
    assert hinted_path(str(tmp_path / "MEMORY"), str(tmp_path / "Memory" / "a.md")) == ""


def test_a_watcher_hears_of_a_note(fake_model, memory, folder):
    changed = []
    with memory.watch(on_change=changed.extend) as watcher:
        watcher.ready.wait()
        write(folder, "Trips/José.md", "kelp")
        eventually(lambda: "Trips/José.md" in changed)


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\nas\home\a b.sqlite"), "file:////nas/home/a%20b.sqlite"),
        (PureWindowsPath(r"C:\José\a.sqlite"), "file:///C:/Jos%C3%A9/a.sqlite"),
        (PurePosixPath("/a?b/c#d"), "file:///a%3Fb/c%23d"),
    ],
)
def test_sqlite_is_given_no_host(path, uri):
    assert sqlite_uri(path) == uri
    with closing(sqlite3.connect(f"{uri}?mode=memory", uri=True)) as database:
        assert database.execute("SELECT 1").fetchone() == (1,)


@on_windows
def test_a_lock_runs_a_cmd_file_with_its_arguments(memory, folder, home, tmp_path):
    write(tmp_path, "my tools/ferry.cmd", "@echo %1 %2\r\n@exit /b 7\r\n")
    env = {"PATH": f"{tmp_path / 'my tools'};{os.environ['PATH']}"}
    command = ("lock", "run", "personal", "--", "ferry", "noon", "a&b")
    done = run_pps(*command, folder=folder, home=home, env=env, check=False)
    assert (done.returncode, done.stdout.strip()) == (7, 'noon "a&b"')


@pytest.mark.parametrize(
    ("posix", "windows", "said"), [(errno.ENOSPC, 112, "disk is full"), (errno.EACCES, 5, "access")]
)
def test_a_full_or_busy_disk_is_no_damage(
    fake_model, memory, folder, monkeypatch, posix, windows, said
):
    def fail(*_):
        number = windows if sys.platform == "win32" else posix
        raise ValueError(f"Failed to open file for read: (os error {number})")

    memory.index()
    before = memory._engine._indices.directory
    write(folder, "a.md", "kelp")
    with monkeypatch.context() as failing:
        failing.setattr("pps_sync.index.keywords.index.Keywords._write", fail)
        with pytest.raises(PpsError) as failure:  # kept, with all that its traceback holds
            memory.index()
    failure.match(said)
    assert memory.search("kelp") and memory._engine._indices.directory == before


def test_a_refusal_by_macos_is_not_called_an_unmounted_folder(fake_model, memory, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    as_on("darwin", root, monkeypatch)
    monkeypatch.setattr(root.Folder, "_has_marker", refuse)
    (finding,) = [finding for finding in memory.doctor() if finding.severity == "error"]
    assert "Privacy & Security" in finding.remedy and "mount" not in finding.remedy


def test_a_new_home_on_windows_is_outside_appdata_and_an_old_one_stays(tmp_path, monkeypatch):
    old = tmp_path / "AppData/Local/pps-sync"
    as_on("win32", location, monkeypatch)
    monkeypatch.setattr("platformdirs.user_data_dir", lambda *_, **__: str(old))
    monkeypatch.delenv("PPS_HOME")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    assert Path(location.chosen_home()) == tmp_path / ".pps-sync"
    old.mkdir(parents=True)
    assert Path(location.chosen_home()) == old
    (tmp_path / ".pps-sync").mkdir()
    assert Path(location.chosen_home()) == tmp_path / ".pps-sync"


def test_the_doctor_finds_a_home_that_windows_has_split(fake_model, memory, home):
    (home.parent / "Packages/Claude_x1/LocalCache/Local" / home.name).mkdir(parents=True)
    assert any("Claude_x1" in finding.message for finding in memory.doctor())


@pytest.mark.parametrize("has_hnswlib", [True, False])
def test_a_large_memory_is_searched_with_or_without_the_graph(
    fake_model, folder, tmp_path, monkeypatch, has_hnswlib
):
    if has_hnswlib:
        pytest.importorskip("hnswlib")
    else:
        monkeypatch.setitem(sys.modules, "hnswlib", None)
    monkeypatch.setattr(vector_index, "EXACT_UP_TO", 5)
    monkeypatch.setattr(vector_index, "_OUTSIDE_GRAPH", 5)
    for number in range(30):
        write(folder, f"{number}.md", f"word{number} other{number}")
    with Memory(folder, home=tmp_path / "José") as memory:
        assert memory.index().vectors_pending == 0
        for number in range(5):
            assert (
                memory.search(f"word{number} other{number}", mode="vector")[0].path
                == f"{number}.md"
            )
        notes = [finding for finding in memory.doctor() if "hnswlib" in finding.message]
    assert bool(list(tmp_path.glob("José/**/hnsw-graph-*"))) == has_hnswlib
    assert len(notes) == (not has_hnswlib)
