"""A log that a twin replaced gets its lines back. A line that a person deleted stays deleted."""

import json
import os
import shutil

import pytest
from support import tree, write

from pps_sync import Memory
from pps_sync.folder.log.seals import new_seal, sealed, seals_in
from pps_sync.formats.events import parse_log
from pps_sync.formats.json_lines import MAX_LINE_BYTES
from pps_sync.home import Home

pytestmark = pytest.mark.usefixtures("fake_model")

SECRET = "the code is plum42otter"
EDITORS = {
    "plain": lambda log: log,
    "trims line ends": lambda log: b"".join(line.rstrip() + b"\n" for line in log.splitlines()),
    "expands tabs": lambda log: log.expandtabs(4),
    "saves CRLF": lambda log: log.replace(b"\n", b"\r\n"),
    "drops the last newline": lambda log: log.removesuffix(b"\n"),
}


def open_device(root):
    return Memory(root / "folder", home=root / "home", clock=lambda: 1_773_144_000_000)


@pytest.fixture
def ours(tmp_path):
    Memory.init(tmp_path / "ours/folder", home=tmp_path / "ours/home")
    with open_device(tmp_path / "ours") as memory:
        yield memory


def twin_of(memory):
    """A copy of the whole disk, on a machine that cannot tell."""
    root = memory.folder.parent
    copy = shutil.copytree(root, root.with_name("twin"))
    home = Home(copy / "home")
    home.state_path(memory.folder).rename(home.state_path(copy / "folder"))
    new_tag, identity = home.device, copy / "home/device.json"
    identity.write_text(identity.read_text().replace(new_tag, memory.device))
    return open_device(copy)


def first_log(memory):
    return memory.folder / f"memory/log/2026-03-10.personal.{memory.device}.jsonl"


def save(log, data):
    """As the latest version, which a sync tool or an editor leaves."""
    later = log.stat().st_mtime_ns + 10**9
    log.write_bytes(data)
    os.utime(log, ns=(later, later))


def overwrite(memory, twin):
    """The twin's log wins, and the sync tool keeps no copy of the other."""
    save(first_log(memory), first_log(twin).read_bytes())
    memory.index()


def delete_by_hand(memory, text, editor="plain"):
    lines = first_log(memory).read_bytes().splitlines(keepends=True)
    kept = [line for line in lines if text.encode() not in line]
    assert len(kept) == len(lines) - 1
    save(first_log(memory), EDITORS[editor](b"".join(kept)))
    memory.index()


def capture(memory, *texts):
    """Both machines read one transcript, so both compute the same ids."""
    for text in texts:
        memory._store.events.append([{"kind": "message", "text": text, "id": f"turn-{text}"}])


def texts(memory):
    return {event["text"] for event in memory.log.show()} - {""}


def purge_on_another_device(memory, id, root):
    with Memory(memory.folder, home=root / "another") as another:
        another.forget(id, purge=True)


def test_a_twin_that_only_captured_what_we_did_is_no_editor(ours):
    ours.log.add("before")
    with twin_of(ours) as twin:
        capture(ours, "one", "two")
        ours.log.add("mine")
        capture(twin, "one")
        overwrite(ours, twin)
    assert ours.upkeep().recovered == 2
    assert texts(ours) == {"before", "one", "two", "mine"}
    assert ours.upkeep().recovered == 0


@pytest.mark.parametrize("have_we_purged", [False, True])
def test_a_twin_that_only_followed_a_purge_is_no_editor(ours, tmp_path, have_we_purged):
    ours.log.add("before")
    secret = ours.log.add(SECRET)["id"]
    with twin_of(ours) as twin:
        ours.log.add("mine")
        purge_on_another_device(twin, secret, tmp_path)
        twin.index()
        twin.upkeep()
        if have_we_purged:
            ours.forget(secret, purge=True)
        overwrite(ours, twin)
    ours.upkeep()
    assert texts(ours) >= {"before", "mine"}
    assert not have_we_purged or b"plum42otter" not in b"".join(tree(ours.folder).values())


def test_our_own_purge_leaves_the_sign_of_a_twin_that_came_just_before(ours, monkeypatch):
    ours.log.add("before")
    with twin_of(ours) as twin:
        capture(ours, "one", "two")
        capture(twin, "one")
        overwrite(ours, twin)
    with monkeypatch.context() as patch:  # as if it came after the purge had looked for losses
        patch.setattr("pps_sync.upkeep.recovery.recover", lambda *_, **__: 0)
        ours.forget("turn-one", purge=True)
    assert texts(ours) == {"before"}
    ours.upkeep()
    assert texts(ours) == {"before", "two"}


def test_twins_stop_choosing_one_name_after_a_conflict(ours):
    """As rclone does it: both sides are renamed, so both twins save the lines again."""
    ours.log.add("before")
    with twin_of(ours) as twin:
        ours.log.add("mine")
        twin.log.add("the twin's")
        both, conflicts = (ours, twin), []
        for _ in range(5):
            mine, theirs = (tree(memory.folder / "memory/log") for memory in both)
            conflicts = [name for name in mine if theirs.get(name, mine[name]) != mine[name]]
            files = {name: data for name, data in (mine | theirs).items() if name not in conflicts}
            for name in conflicts:
                files |= {f"{name}.conflict1": mine[name], f"{name}.conflict2": theirs[name]}
            for memory in both:
                shutil.rmtree(memory.folder / "memory/log")
                for name, data in files.items():
                    write(memory.folder, f"memory/log/{name}", data)
                memory.index()
                memory.upkeep()
        assert conflicts == []
        assert texts(ours) == texts(twin) == {"before", "mine", "the twin's"}


@pytest.mark.parametrize("editor", EDITORS)
@pytest.mark.parametrize("purge", ["none", "here", "elsewhere", "elsewhere, in the home alone"])
def test_a_line_deleted_by_hand_stays_deleted(ours, tmp_path, editor, purge):
    ours.log.add("deleted")
    secret = ours.log.add(SECRET)["id"]
    capture(ours, "one", "two")
    if purge == "here":
        ours.forget(secret, purge=True)
    elif purge != "none":
        purge_on_another_device(ours, secret, tmp_path)
        ours.index()
        if purge == "elsewhere":
            ours.upkeep()
    delete_by_hand(ours, "deleted", editor)
    assert ours.upkeep().recovered == ours.upkeep().recovered == 0
    assert "deleted" not in texts(ours)
    assert ours.log.recover() == 1


def test_a_line_deleted_by_hand_stays_deleted_after_a_rollback_and_a_purge(ours, tmp_path):
    ours.log.add("deleted")
    secret = ours.log.add(SECRET)["id"]
    ours.log.add("kept")
    backup = shutil.copy2(first_log(ours), tmp_path)
    ours.log.add("mislaid")
    shutil.copy2(backup, first_log(ours))
    ours.index()
    assert ours.upkeep().recovered == 1
    ours.forget(secret, purge=True)
    delete_by_hand(ours, "deleted")
    ours.upkeep()
    assert texts(ours) == {"kept", "mislaid"}


def test_a_log_that_our_purge_emptied_is_no_accident(ours):
    ours.log.add("deleted")
    secret = ours.log.add(SECRET)["id"]
    delete_by_hand(ours, "deleted")
    ours.forget(secret, purge=True)
    assert first_log(ours).read_bytes() == b""
    assert (ours.upkeep().recovered, ours.log.recover()) == (0, 1)


def test_a_version_from_before_a_purge_is_an_accident_even_with_a_new_time(ours):
    secret = ours.log.add(SECRET)["id"]
    stale = first_log(ours).read_bytes()
    ours.log.add("mislaid")
    ours.forget(secret, purge=True)
    save(first_log(ours), stale)
    ours.index()
    ours.upkeep()
    assert texts(ours) == {"mislaid"}
    assert b"plum42otter" not in b"".join(tree(ours.folder).values())


def test_a_purge_request_comes_back_however_it_was_lost(ours, tmp_path):
    with Memory(ours.folder, home=tmp_path / "another") as another:
        secret = another.log.add(SECRET)["id"]
        ours.log.add("before")
        earlier = first_log(ours).read_bytes()
        ours.index()
        ours.forget(secret, purge=True)
        save(first_log(ours), earlier)  # no sign of an accident
        ours.index()
        assert (ours.upkeep().recovered, ours.upkeep().recovered) == (1, 0)
        another.index()
        another.upkeep()
    assert b"plum42otter" not in b"".join(tree(ours.folder).values())


@pytest.mark.parametrize("codec", ["utf-16", "utf-16-be", "utf-32", "utf-8-sig"])
def test_a_purge_keeps_the_other_lines_of_a_log_in_any_encoding(ours, codec):
    secret = ours.log.add(SECRET)["id"]
    kept = {
        ours.log.add(text)["text"] for text in ("線上會議 紊", "after")
    }  # bytes `}` and newline
    save(first_log(ours), first_log(ours).read_text("utf-8").encode(codec))
    ours.index()
    ours.forget(secret, purge=True)
    lines = first_log(ours).read_text(codec).strip().splitlines()
    assert {json.loads(line)["text"] for line in lines} - {""} == kept


def test_a_seal_never_makes_a_line_too_long_to_read():
    longest = b'{"t":1,"text":"%b"}\n' % (b"x" * (MAX_LINE_BYTES - 20))
    log = sealed(b'{"t":0,"text":""}\n' + longest, seal := new_seal())
    assert (len(parse_log(log, path="").records), seals_in(log)) == (2, {seal})


def test_a_moved_folder_still_knows_its_own_seals(ours, tmp_path):
    ours.log.add("deleted")
    secret = ours.log.add(SECRET)["id"]
    ours.log.add("kept")
    ours.forget(secret, purge=True)
    ours.close()
    moved, home = shutil.move(ours.folder, tmp_path / "moved"), tmp_path / "ours/home"
    Memory.init(moved, home=home)
    with Memory(moved, home=home) as memory:
        delete_by_hand(memory, "deleted")
        assert (memory.upkeep().recovered, memory.log.recover()) == (0, 1)


def test_a_sealed_line_is_the_same_event_to_any_json_reader(ours):
    capture(ours, "one", "two")
    lines = first_log(ours).read_text().splitlines()
    assert not any(line.endswith("}") for line in lines)
    assert [json.loads(line) for line in lines] == ours.log.show()
