import shutil

import pytest
from support import run_pps, tree

from pps_sync import Memory
from pps_sync.errors import NotFound
from pps_sync.home import Home


def texts(folder, home):
    with Memory(folder, home=home) as memory:
        return [event["text"] for event in memory.log.show()]


def say(text, folder, home):
    with Memory(folder, home=home) as memory:
        memory.log.add(text)


def versions(folder, home):
    with Memory(folder, home=home) as memory:
        return [version.data for version in memory._store.files.history.of("knowledge/plan.md")]


def to_another_disk(old, new):
    shutil.copytree(old, new)
    shutil.rmtree(old)


@pytest.fixture
def old(tmp_path, home):
    Memory.init(path := tmp_path / "old", home=home)
    Home(home).change_setting("folder", str(path))
    with Memory(path, home=home) as memory:
        memory.log.add("before")
        for text in ("one", "two"):
            memory.notes.write("plan", text, overwrite=True)
    return path


@pytest.fixture
def new(tmp_path):
    return tmp_path / "new"


@pytest.mark.parametrize("move", [shutil.move, to_another_disk])
def test_waiting_events_history_and_settings_follow_there_and_back(old, new, home, move):
    for number, (source, target) in enumerate([(old, new), (new, old)]):
        move(source, target)
        say(f"meanwhile {number}", source, home)
        Memory.init(target, home=home)
        assert texts(target, home) == ["before", "meanwhile 0", "meanwhile 1"][: number + 2]
        assert versions(target, home) == [b"one\n", b"two\n"]
        assert Home(home).settings.folder == str(target)
        assert (Home(home).state_path(target) / "created-here").exists()
        assert b"before" not in b"".join(tree(Home(home).state_path(source)).values())


def test_a_session_that_stays_open_on_the_old_path_loses_nothing(old, new, home):
    with Memory(old, home=home) as session:
        old.rename(new)
        assert texts(new, home) == ["before"]
        session.log.add("late")
        session.log.show()
    assert texts(new, home) == ["before", "late"]


def test_a_home_that_noted_no_places_follows_its_default_folder(old, new, home):
    (Home(home).state_path(old) / "place.json").unlink()
    old.rename(new)
    Memory.init(new, home=home)
    assert versions(new, home) == [b"one\n", b"two\n"]


def test_history_made_at_the_new_path_before_init_is_joined_to_the_old(old, new, home):
    to_another_disk(old, new)
    with Memory(new, home=home) as memory:
        memory.notes.write("plan", "three", overwrite=True)
    Memory.init(new, home=home)
    assert versions(new, home) == [b"one\n", b"two\n", b"three\n"]


def test_a_copy_takes_nothing_from_a_folder_that_is_there_or_only_unmounted(old, new, home):
    shutil.copytree(old, new)
    Memory.init(new, home=home)
    away = old.rename(old.with_name("unmounted"))
    say("waiting", old, home)
    assert texts(new, home) == ["before"]
    away.rename(old)
    assert texts(old, home) == ["before", "waiting"]
    assert versions(old, home) == [b"one\n", b"two\n"]


def test_another_folder_gets_the_waiting_events_only_on_request(old, new, home):
    shutil.rmtree(old)
    say("waiting", old, home)
    assert f"events still wait for {old}" in run_pps("init", new, folder=new, home=home).stderr
    assert texts(new, home) == []
    run_pps("init", new, "--moved-from", old, folder=new, home=home)
    assert texts(new, home) == ["waiting"]


def test_a_new_folder_at_the_old_path_keeps_its_own_events(old, new, home):
    old.rename(new)
    Memory.init(new, home=home)
    Memory.init(old, home=home)
    shutil.rmtree(old)
    say("of the second folder", old, home)
    assert texts(new, home) == ["before"]


def test_an_unknown_former_path_is_refused(new, home, tmp_path):
    with pytest.raises(NotFound, match="never used"):
        Memory.init(new, home=home, moved_from=tmp_path / "typo")
    assert not new.exists()
