import json
import os
import subprocess
import sys

import pytest
from support import PPS, jsonl, pps_env, pps_json, run_pps, tree, write

from pps_sync import Memory
from pps_sync.errors import NotFound
from pps_sync.folder.unseen import is_unseen_folder
from pps_sync.home import Home
from pps_sync.home.cloud import dropbox_root, icloud_root

UNSEEN_DAY = "memory/log/2026-03-01.jsonl"
DICTATION = jsonl({"t": 1772355600000, "kind": "dictation", "ns": "work", "text": "kelp"})


@pytest.mark.parametrize(
    ("find", "platform", "place"),
    [
        (icloud_root, "darwin", "Library/Mobile Documents/com~apple~CloudDocs"),
        (icloud_root, "win32", "profile/iCloudDrive"),
        (icloud_root, "linux", "iCloud Drive"),
        (dropbox_root, "darwin", "Library/CloudStorage/Dropbox"),
        (dropbox_root, "win32", "profile/Dropbox"),
        (dropbox_root, "linux", "Dropbox"),
    ],
)
def test_the_usual_place_is_found_once_it_exists(tmp_path, find, platform, place):
    environment = {"USERPROFILE": str(tmp_path / "profile")}
    with pytest.raises(NotFound, match="pps init DIR"):
        find(platform, tmp_path, environment)
    (tmp_path / place).mkdir(parents=True)
    assert find(platform, tmp_path, environment) == tmp_path / place


@pytest.mark.parametrize("account", ["personal", "business"])
@pytest.mark.parametrize(
    ("platform", "info"), [("linux", ".dropbox"), ("darwin", ".dropbox"), ("win32", "app/Dropbox")]
)
def test_a_moved_dropbox_outranks_a_leftover_one(tmp_path, platform, info, account):
    moved, environment = tmp_path / "disk", {"LOCALAPPDATA": str(tmp_path / "app")}
    (tmp_path / "Dropbox").mkdir()
    write(tmp_path, f"{info}/info.json", json.dumps({account: {"path": str(moved), "host": 1}}))
    with pytest.raises(NotFound, match="disk"):
        dropbox_root(platform, tmp_path, environment)
    moved.mkdir()
    assert dropbox_root(platform, tmp_path, environment) == moved


@pytest.mark.parametrize("content", [b"", b"[]", b'{"personal": {"path": 3}}', b"\xff"])
def test_a_damaged_info_file_falls_back_to_the_usual_place(tmp_path, content):
    (tmp_path / "Dropbox").mkdir()
    write(tmp_path, ".dropbox/info.json", content)
    assert dropbox_root("linux", tmp_path, {}) == tmp_path / "Dropbox"


def test_init_in_dropbox_takes_a_name_and_refuses_a_way_out(tmp_path, home):
    device = {"folder": None, "home": home, "env": {"HOME": tmp_path, "USERPROFILE": tmp_path}}
    assert run_pps("init", "--dropbox", check=False, **device).returncode == 1
    (tmp_path / "Dropbox").mkdir()
    assert pps_json("init", "--dropbox", **device)["folder"] == str(tmp_path / "Dropbox/pps")
    assert pps_json("init", "--dropbox", "a/b", **device)["folder"] == str(tmp_path / "Dropbox/a/b")
    for wrong in (["--dropbox", "../x"], ["--dropbox", "con"], ["--dropbox", "--icloud"], []):
        assert run_pps("init", *wrong, check=False, **device).returncode == 2
    assert sorted(os.listdir(tmp_path / "Dropbox")) == ["a", "pps"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (UNSEEN_DAY, True),
        ("memory/log/.2026-03-01.jsonl.icloud", True),
        ("memory/facts/work/2026-03-01.json", True),
        ("memory/log/2026-03-01.work.dome-71c2.jsonl", False),
        ("sessions/other-app.jsonl", False),
    ],
)
def test_unseens_folder_is_told_from_ours(folder, path, expected):
    write(folder, path, "")
    assert is_unseen_folder(folder) == expected


def test_a_script_gets_a_hint_about_the_shared_log_and_no_change(folder, home):
    write(folder, UNSEEN_DAY, DICTATION)
    done = run_pps("init", folder, folder=None, home=home)
    assert "shared_log" in done.stderr
    assert "drop lines" in done.stderr
    assert not Home(home).settings.shared_log


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "expected"), [(b"y\n", True), (b"\n", False)])
def test_a_person_is_asked_about_the_shared_log(folder, home, answer, expected):
    write(folder, UNSEEN_DAY, DICTATION)
    keyboard, terminal = os.openpty()
    with open(keyboard, "wb", buffering=0) as typing, open(terminal, "rb") as stdin:
        typing.write(answer)
        command, env = [*PPS, "init", folder], pps_env(None, home)
        done = subprocess.run(command, env=env, stdin=stdin, capture_output=True, timeout=60)
    assert b"drop lines" in done.stderr
    assert Home(home).settings.shared_log == expected


def test_mirrored_events_count_once_and_an_evicted_daily_file_is_not_replaced(
    folder, home, fake_model
):
    Home(home).change_setting("shared_log", "true")
    with Memory(folder, home=home, clock=lambda: 1772366400000) as memory:
        memory.log.add("first")
        (shared,) = folder.glob("memory/log/????-??-??.jsonl")
        assert memory.status().events == 1
        shared.rename(shared.with_name(f".{shared.name}.icloud"))
        memory.log.add("second")
        assert not shared.exists()
        assert memory.status().events == 2


def test_only_the_device_that_created_the_folder_records_that(folder, home, tmp_path):
    for device in (home, tmp_path / "second", home):
        Memory.init(folder, home=device)
    assert (Home(home).state_dir(folder) / "created-here").exists()
    assert not (Home(tmp_path / "second").state_dir(folder) / "created-here").exists()
    (folder / "pps-format.json").unlink()
    Memory.init(folder, home=tmp_path / "second")
    assert not (Home(tmp_path / "second").state_dir(folder) / "created-here").exists()


def test_init_restores_a_lost_marker_and_nothing_else(memory, folder, home):
    memory.log.add("kelp")
    before = tree(folder)
    (folder / "pps-format.json").unlink()
    for _ in range(2):
        assert not Memory.init(folder, home=home)
        assert tree(folder) == before
