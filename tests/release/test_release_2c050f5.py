"""A folder, a home and a backup that 2c050f5 wrote open whole, captured conversations included."""

import json
import os

import msgspec
import pytest

from pps_sync import Memory
from release.record_2c050f5 import HIDDEN, PROJECT, PURGED, WRITTEN, write_transcripts
from release.test_release_data import READINGS, ask, files_in, unpack
from release.tour import DEVICE

pytestmark = pytest.mark.usefixtures("fake_model")

ANSWERS = json.loads((WRITTEN / "answers.json").read_bytes())
IN_PROJECT = ("--project", PROJECT)
KINDS = READINGS | {
    "system": (READINGS["system"][0], '"logged":3'),
    "action": (("search", "pytest", "--kind", "action", *IN_PROJECT), "4.1 != 4.2"),
    "remembered": (("search", "British", "--kind", "remembered"), "Write British English"),
    "session_project": (("search", "Begin the tables", *IN_PROJECT), "early-1"),
}


def opened(folder, home):
    return Memory(folder, home=home, clock=lambda: ANSWERS["t"])


def said(memory):
    return [event for event in memory.log.show() if event["kind"] in ("message", "action")]


@pytest.fixture
def device(tmp_path):
    return unpack(tmp_path.resolve(), WRITTEN)


@pytest.fixture(scope="module")
def read_home(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("released").resolve(), WRITTEN)[1]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_read(read_home, kind):
    command, words = KINDS[kind]
    assert words in ask(read_home, *command)


def test_a_correction_stands_and_what_was_forgotten_stays_hidden(read_home):
    found = ask(read_home, "search", "Keep the tables", "--kind", "remembered")
    assert "in metres" in found and "in feet" not in found
    assert HIDDEN not in ask(read_home, "log", "show")


def test_the_settings_the_tag_and_what_was_told_are_kept(read_home):
    assert json.loads(ask(read_home, "status"))["device"] == DEVICE
    assert "12" in ask(read_home, "config", "summary_turns")
    [told], [then] = json.loads(ask(read_home, "told", "--session", "hooked")), ANSWERS["told"]
    assert [item["id"] for item in told["items"]] == [item["id"] for item in then["items"]]


def test_a_new_device_finds_no_problem_and_changes_nothing(device, tmp_path):
    folder, _ = device
    with opened(folder, tmp_path / "new-home") as memory:
        status = memory.status()
    assert (status.problems, status.conflicts) == ([], 1)
    assert files_in(folder) == files_in(WRITTEN / "folder")


@pytest.mark.parametrize("is_rolled_back", [False, True])
def test_every_event_is_there_with_those_that_waited(device, tmp_path, is_rolled_back):
    folder, home = device
    for log in (folder / "memory/log").glob(f"*.{DEVICE}.jsonl") if is_rolled_back else ():
        log.write_bytes(log.read_bytes().splitlines(keepends=True)[0])
        os.utime(log, (0, 0))  # an old version that came back, not an edit by hand
    with opened(folder, home) as memory:
        memory.upkeep()
    with opened(folder, tmp_path / "new-home") as memory:
        events = {event["id"]: event for event in msgspec.to_builtins(memory.log.show())}
    assert "The supply boat is late." in [event["text"] for event in events.values()]
    assert events.keys() == {event["id"] for event in ANSWERS["events"]}
    for then in ANSWERS["events"]:
        assert {key: events[then["id"]].get(key) for key in then} == then


@pytest.mark.parametrize("is_new_device", [False, True])
def test_reading_the_transcripts_again_adds_no_turn(device, tmp_path, is_new_device):
    folder, home = device
    transcripts = write_transcripts(tmp_path)
    with opened(folder, tmp_path / "new-home" if is_new_device else home) as memory:
        before = said(memory)
        memory.import_from(transcripts)
        for file in transcripts.iterdir():
            memory.capture.replies(session=file.stem, transcript=file)
        assert said(memory) == before
        memory.import_from(transcripts, ns="work")
        assert "Metres it is." in [event["text"] for event in said(memory) if event["ns"] == "work"]
        assert HIDDEN not in [event["text"] for event in said(memory)]
    written = b"".join(files_in(folder).values()).decode()
    assert [secret for secret in PURGED if secret in written] == []


def test_a_purge_holds_against_a_log_that_comes_back(device):
    folder, home = device
    request = next(event for event in ANSWERS["events"] if event.get("purge"))
    line = {"t": 1772532010000, "kind": "message", "ns": "personal", "id": request["target"]}
    with next((folder / "memory/log").glob(f"2026-03-03.*.{DEVICE}.jsonl")).open("a") as log:
        log.write(json.dumps(line | {"text": PURGED[0]}) + "\n")
    with opened(folder, home) as memory:
        memory.upkeep()
    assert PURGED[0].encode() not in b"".join(files_in(folder).values())


def test_history_brings_back_old_versions_without_purged_text(device):
    folder, _ = device
    with opened(*device) as memory:
        [deleted] = memory.history.deleted()
        memory.history.restore(deleted.path, deleted.number)
        memory.history.restore("knowledge/Ferry.md", 1)
        (folder / "knowledge/Login.md").unlink()
        memory.history.restore("knowledge/Login.md", 1)
    assert "needs paint" in (folder / "knowledge/Buoy.md").read_text()
    assert "Sails on Mondays" in (folder / "knowledge/Ferry.md").read_text()
    assert "The login is [purged] for now." in (folder / "knowledge/Login.md").read_text()


def test_the_backup_restores_every_byte(tmp_path):
    Memory.restore(WRITTEN / "backup.zip", tmp_path / "restored")
    assert files_in(tmp_path / "restored") == files_in(WRITTEN / "folder")
