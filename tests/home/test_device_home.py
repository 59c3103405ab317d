import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import run_pps, write

from pps_sync.errors import InvalidInput
from pps_sync.folder.names import is_namespace
from pps_sync.home import Home


def test_first_uses_at_once_agree_on_one_tag(home):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: Home(home).device, range(8))) == {Home(home).device}


def test_a_home_copied_to_another_path_or_machine_is_a_new_device(home, tmp_path, monkeypatch):
    tag = Home(home).device
    assert Home(shutil.copytree(home, tmp_path / "copy")).device != tag
    assert Home(home).device == tag
    monkeypatch.setattr("pps_sync.home.device.machine_id", lambda: "another machine")
    assert Home(home).device != tag


@pytest.mark.parametrize("host", ["Zoé's MacBook Pro.local", "", "東京", "x" * 200])
def test_any_host_name_and_a_damaged_identity_give_a_legal_tag(home, monkeypatch, host):
    monkeypatch.setattr("pps_sync.home.device._host_name", lambda: host)
    write(home, "device.json", b"\xff{")
    assert is_namespace(Home(home).device)


def test_a_home_inside_the_folder_is_refused_before_anything_is_written(folder):
    with pytest.raises(InvalidInput, match="PPS_HOME"):
        Home(folder / "home").state_dir(folder)
    assert not list(folder.iterdir())


def test_a_file_in_place_of_the_home_is_explained(folder, tmp_path):
    with pytest.raises(InvalidInput, match="PPS_HOME"):
        Home(write(tmp_path, "file", "")).state_dir(folder)


def test_a_setting_is_kept_and_reset_and_unknown_ones_survive(home):
    path = write(home, "settings.toml", "\ufefffuture = 1\r\n")
    Home(home).change_setting("shared_log", " Yes")
    assert Home(home).settings.shared_log is True
    Home(home).change_setting("shared_log", None)
    assert path.read_text() == "future = 1\n"


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("colour", "red"),
        ("shared_log", "maybe"),
        ("rescan_seconds", "0"),
        ("vector_events", "1.5"),
        ("model", " "),
        ("folder", "\udcff"),
    ],
)
def test_a_bad_setting_is_named_and_not_saved(home, key, value):
    with pytest.raises(InvalidInput, match=key):
        Home(home).change_setting(key, value)
    assert not (home / "settings.toml").exists()


@pytest.mark.parametrize("text", ["model = ", "rescan_seconds = -1", "model = 3", "folder = []"])
def test_a_mistake_in_the_settings_file_names_the_file(home, text):
    write(home, "settings.toml", text)
    with pytest.raises(InvalidInput, match=r"settings\.toml.*correct"):
        _ = Home(home).settings


def test_a_bad_stored_value_can_be_corrected_by_command(home):
    write(home, "settings.toml", "rescan_seconds = -1")
    Home(home).change_setting("rescan_seconds", "5")
    assert Home(home).settings.rescan_seconds == 5


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
@pytest.mark.parametrize(("before", "after"), [(0o755, 0o700), (0o777, 0o700), (0o1777, 0o1777)])
def test_a_home_that_existed_is_closed_to_others_unless_all_share_it(before, after, folder, home):
    home.mkdir()
    home.chmod(before)
    run_pps("init", folder, folder=folder, home=home)
    assert stat.S_IMODE(home.stat().st_mode) == after
    assert stat.S_IMODE((home / "folders").stat().st_mode) == 0o700
