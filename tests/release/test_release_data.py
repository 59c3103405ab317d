"""A folder, a home and a backup that the release wrote open whole."""

import json
import os
import shutil
from hashlib import sha256

import msgspec
import pytest
from click.testing import CliRunner

from pps_sync import Memory
from pps_sync.cli.app import pps
from release.record import SCRATCH, WRITTEN
from release.tour import DEVICE, claim_home

pytestmark = pytest.mark.usefixtures("fake_model")

ANSWERS = json.loads((WRITTEN / "answers.json").read_bytes())
PROJECT = ("--project", "orrery")

# For each kind that the release knew: a command that reads it, and words that it must show.
# What `covered`, `forget` and `restore` do has tests of its own below.
READINGS = {
    "message": (("turns", "since", "2026-01-01"), "The shutter squeaks"),
    "anchor": (("anchor", "search", "lamp"), "third match"),
    "triplet": (("texture", "explore", "Keeper"), "LIVES_IN"),
    "fact": (("facts",), "rapeseed oil"),
    "episode": (("texture", "timeline", "--since", "2026-01-01"), "A seal slept"),
    "crystal": (("crystal", "show"), "A quiet winter"),
    "summary": (("summary", "list"), "The shutter needs oil"),
    "inventory": (("inventory", "get", "Oilskin", "clothing"), "Yellow and stiff"),
    "note": (("note", "read", "knowledge/Ferry.md"), "Dogs ride free"),
    "identity": (("entity", "show"), "relationships"),
    "scene": (("entity", "scene"), "Fog on the gallery"),
    "journal": (("entity", "journal"), "Polished the lens"),
    "blueprint": (("search", "orrery", "--kind", "blueprint"), f"blueprint.{DEVICE}.md"),
    "decision": (("project", "decisions", *PROJECT), "The tables use them"),
    "work": (("project", "session", "show", *PROJECT), "Moons of Saturn"),
    "insight": (("project", "insight", "list", *PROJECT), "Rounded ratios drift"),
    "meeting": (("search", "mirror", "--kind", "meeting"), "ships on Friday"),
    "answer": (("search", "barge", "--kind", "answer"), "leaves at nine"),
    "dictation": (("search", "wicks", "--kind", "dictation"), "Order more wicks"),
    "system": (("sql", "SELECT count(*) AS logged FROM events"), '"logged":1'),
    "visit": (("space", "list"), '"visit_count": 1'),
    "snapshot": (("project", "show", *PROJECT), "Python"),
    "symbol": (("project", "symbols", "gear_pitch", *PROJECT), "orrery/gears.py"),
}


def unpack(scratch, written=WRITTEN):
    """Put the folder and the home in `scratch`, as if the release had written them there."""
    folder = shutil.copytree(written / "folder", scratch / "folder")
    home = shutil.copytree(written / "home", scratch / "home")
    state = home / "folders" / sha256(os.fsencode(folder)).hexdigest()[:16]
    (home / "folders/state").rename(state)
    for file in (home / "settings.toml", state / "projects.json"):
        file.write_text(file.read_text().replace(SCRATCH, scratch.as_posix()))
    claim_home(home)
    return folder, home


def opened(folder, home):
    return Memory(folder, home=home, clock=lambda: ANSWERS["t"])


def ask(home, *arguments):
    """A command's JSON text. The folder is the one that the home's settings name."""
    done = CliRunner().invoke(
        pps, [*arguments, "--json"], env={"PPS_HOME": str(home)}, catch_exceptions=False
    )
    assert done.exit_code == 0, done.output
    return done.stdout


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def device(tmp_path):
    return unpack(tmp_path.resolve())


@pytest.fixture(scope="module")
def read_home(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("released").resolve())[1]


@pytest.mark.parametrize("kind", READINGS)
def test_each_kind_is_read(read_home, kind):
    command, words = READINGS[kind]
    assert words in ask(read_home, *command)


def test_covered_turns_are_not_due_again(read_home):
    assert "shutter" not in ask(read_home, "turns", "unsummarized")


def test_what_was_forgotten_stays_hidden_and_what_was_restored_shows(read_home):
    log = ask(read_home, "log", "show")
    assert "gate code" not in log
    assert "The dinghy is blue" in log


def test_a_new_device_reads_every_file_and_changes_nothing(device, tmp_path):
    folder, _ = device
    with opened(folder, tmp_path / "new-home") as memory:
        status = memory.status()
    assert (status.problems, status.conflicts) == ([], 1)
    assert {name: getattr(status, name) for name in ANSWERS["counts"]} == ANSWERS["counts"]
    assert files_in(folder) == files_in(WRITTEN / "folder")


def test_the_settings_and_the_tag_are_kept(read_home):
    assert json.loads(ask(read_home, "status"))["device"] == DEVICE
    assert "12" in ask(read_home, "config", "summary_turns")


@pytest.mark.parametrize("is_rolled_back", [False, True])
def test_waiting_events_and_the_copy_of_the_log_reach_the_folder(device, tmp_path, is_rolled_back):
    folder, home = device
    if is_rolled_back:
        for log in (folder / "memory/log").iterdir():
            log.write_bytes(log.read_bytes().splitlines(keepends=True)[0])
            os.utime(log, (0, 0))  # an old version that came back, not an edit by hand
    with opened(folder, home) as memory:
        memory.upkeep()
        digest = memory.status().digest
    with opened(folder, tmp_path / "new-home") as memory:
        events = msgspec.to_builtins(memory.log.show())
        assert memory.status().digest == digest
    assert events[-1]["text"] == "The supply boat is late."
    by_id = {event["id"]: event for event in events}
    assert len(events) == len(ANSWERS["events"])
    for released in ANSWERS["events"]:
        assert {key: by_id[released["id"]].get(key) for key in released} == released


def test_history_brings_back_an_old_version_and_a_deleted_note(device):
    folder, _ = device
    with opened(*device) as memory:
        history = memory.history
        [deleted] = history.deleted()
        history.restore(deleted.path, deleted.number)
        history.restore("knowledge/Ferry.md", 1)
    assert "needs paint" in (folder / "knowledge/Buoy.md").read_text()
    assert "Sails on Mondays" in (folder / "knowledge/Ferry.md").read_text()


def test_the_backup_restores_every_byte(tmp_path):
    Memory.restore(WRITTEN / "backup.zip", tmp_path / "restored")
    assert files_in(tmp_path / "restored") == files_in(WRITTEN / "folder")
