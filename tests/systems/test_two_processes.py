"""Windows lets no process replace or delete a file that another holds open."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from support import PPS, eventually, pps_env, pps_json, run_pps, tree, write

from pps_sync import Memory
from pps_sync.index import generation
from pps_sync.index.vectors import file as vector_file

SECRET = "the safe opens with quillwort marzipan"


@contextmanager
def running(command, folder, home, errors=subprocess.STDOUT):
    process = subprocess.Popen(
        command,
        env=pps_env(folder, home),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def watched(memory, folder, home, tmp_path):
    """A watcher in a second process, which has made a vector and so has every index open."""
    log = tmp_path / "watch.log"  # under wine, a killed process's pipe may never end
    with log.open("wb") as errors, running([*PPS, "watch"], folder, home, errors) as watcher:
        write(folder, "ferry.md", "The ferry leaves at noon")
        eventually(lambda: list(home.glob("folders/*/indices/*/vectors-complete")), timeout=120)
        yield
        assert watcher.poll() is None
    assert b"warning" not in log.read_bytes()


def holders(home, word):
    """Asked of another process: closing a database's file here would drop SQLite's locks."""
    search = (
        "import pathlib, sys\n"
        "for p in pathlib.Path(sys.argv[1]).rglob('*'):\n"
        "    if p.is_file() and not p.name.endswith(('lock', '-shm')):\n"
        "        if sys.argv[2].encode() in p.read_bytes(): print(p.name)"
    )
    return subprocess.check_output([sys.executable, "-c", search, home, word], input=b"").split()


def test_a_purge_beside_a_watcher_leaves_no_byte_even_after_a_rebuild(
    watched, memory, folder, home
):
    device = {"folder": folder, "home": home}
    id = pps_json("log", "add", SECRET, **device)["id"]
    run_pps("rebuild", **device)
    assert b"catalog.sqlite" in b" ".join(holders(home, "marzipan"))
    memory.close()
    assert pps_json("forget", id, "--purge", **device)["leftovers"] == []
    assert holders(home, "marzipan") == []
    assert len(list(home.glob("folders/*/indices/*/catalog.sqlite"))) == 1
    assert [hit.path for hit in memory.search("boat", mode="vector")] == ["ferry.md"]


def test_a_rebuild_with_new_vectors_beside_a_watcher_and_a_reader(watched, memory, folder, home):
    assert memory.search("boat", mode="vector")
    report = pps_json("rebuild", "--reembed", folder=folder, home=home)
    assert (report["files"], report["vectors_pending"]) == (1, 0)
    write(folder, "kelp.md", "Seaweed dries on the rack")
    eventually(lambda: memory.search("algae", mode="vector")[0].path == "kelp.md")


def test_old_indices_that_stay_open_are_reported_and_go_later(
    fake_model, memory, home, monkeypatch
):
    id = memory.log.add(SECRET)["id"]
    memory.index()
    with monkeypatch.context() as held:
        held.setattr(generation, "_LETTING_GO_SECONDS", 0)
        held.setattr("shutil.rmtree", lambda *_, **__: None)
        memory.rebuild()
        (leftover,) = memory.forget(id, purge=True).leftovers
    assert "other pps process" in leftover.remedy and holders(home, "marzipan")
    memory.index()
    assert holders(home, "marzipan") == []


_READER = """
import sys
from pathlib import Path
from pps_sync import Memory
with Memory(sys.argv[1]) as memory:
    print(flush=True)
    while not Path(sys.argv[2]).exists():
        assert memory.search("ferry", mode="keyword")
"""


def test_a_busy_reader_and_a_writer_see_no_damage(folder, home, tmp_path, caplog):
    write(folder, "ferry.md", "The ferry leaves at noon")
    Memory.init(folder, home=home)
    command = [sys.executable, "-c", _READER, folder, tmp_path / "stop"]
    with Memory(folder, home=home) as memory, running(command, folder, home) as reader:
        assert reader.stdout.readline().isspace()
        for number in range(40):
            memory.log.add(f"gull {number}")
            (memory.rebuild if number % 10 == 5 else memory.index)(vectors=False)
        (tmp_path / "stop").touch()
        said = reader.stdout.read().decode()
        assert reader.wait() == 0, said
        assert len(memory.search("gull", mode="keyword", limit=50)) == 40
    assert "damaged" not in said + caplog.text


def test_what_a_failed_keyword_commit_left_does_not_stop_the_next(fake_model, memory, home, caplog):
    memory.log.add("gull")
    memory.index()
    (directory,) = home.glob("folders/*/indices/*/keywords")
    committed = json.loads((directory / "meta.json").read_bytes())
    for segment in committed["segments"]:
        for stamp in range(committed["opstamp"] + 1, committed["opstamp"] + 20):
            (directory / f"{segment['segment_id'].replace('-', '')}.{stamp}.del").write_bytes(b"x")
    memory.log.add("another gull")
    memory.index()
    assert len(memory.search("gull", mode="keyword")) == 2
    assert "damaged" not in caplog.text


def test_a_vector_file_grows_and_is_replaced_under_its_reader(tmp_path):
    writer, reader = (vector_file.VectorFile(tmp_path / "a.vectors") for _ in range(2))
    rows = np.eye(30, dtype=np.float32)
    for key in range(30):
        writer.add(np.array([key]), rows[key : key + 1])
        reader.refresh()
        assert (reader.read(np.arange(key + 1)) == rows[: key + 1]).all()
    writer.keep_only(np.array([7]))
    assert np.isnan(reader.read(np.array([0]))).all()  # not the vector that has that slot now
    reader.refresh()
    assert (
        reader.slots(np.array([7, 8])).tolist() == [0, -1] and (reader.whole() == rows[7:8]).all()
    )


@contextmanager
def uploading(path, monkeypatch):
    """As a sync client holds a file: others may read it, but not write."""
    if sys.platform == "win32":
        import _winapi as api

        handle = api.CreateFile(str(path), api.GENERIC_READ, 1, 0, api.OPEN_EXISTING, 0, 0)
        yield
        api.CloseHandle(handle)
        return
    real = os.open

    def refusing(name, flags, *rest, **options):
        if name == path and flags & os.O_RDWR:
            raise PermissionError(13, "in use")
        return real(name, flags, *rest, **options)

    with monkeypatch.context() as held:
        held.setattr(os, "open", refusing)
        yield


@pytest.mark.parametrize("is_brief", [True, False])
def test_an_event_is_kept_while_a_sync_client_holds_the_log(memory, folder, monkeypatch, is_brief):
    memory.log.add("first")
    (log,) = memory.folder.glob("memory/log/*")
    hold = uploading(log, monkeypatch)
    hold.__enter__()
    pause = (lambda _: hold.__exit__(None, None, None)) if is_brief else (lambda _: None)
    with monkeypatch.context() as waiting:
        waiting.setattr("pps_sync.home.files.time.sleep", pause)
        memory.log.add("second")
    hold.__exit__(None, None, None)
    logs = tree(folder / "memory/log")
    assert len(logs) == (1 if is_brief else 2)
    assert b"".join(logs.values()).count(b"second") == 1
