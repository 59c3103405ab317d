import json
import shutil

import pytest
from support import jsonl, pps_json, run_pps, tree, write

from pps_sync import Memory
from pps_sync.errors import InvalidInput, NotFound

pytestmark = pytest.mark.usefixtures("fake_model")

SECRET = "kelp7gull9rope"
SAID = f"The vault password is {SECRET}, keep it safe."


def holders(*roots):
    return [path for root in roots for path, data in tree(root).items() if SECRET.encode() in data]


def sync(source, target):
    shutil.copytree(source, target, dirs_exist_ok=True)


@pytest.fixture
def peer(memory, folder, tmp_path):
    sync(folder, tmp_path / "folder-b")
    with Memory(tmp_path / "folder-b", home=tmp_path / "home-b") as opened:
        yield opened


def test_forget_hides_everywhere_and_can_be_undone(memory, folder, peer):
    id = memory.log.add(SAID)["id"]
    memory.forget(id)
    sync(folder, peer.folder)
    peer.index()
    assert memory.search("password") == peer.search("password") == []
    assert [(e["kind"], e["text"]) for e in peer.log.show()] == [("forget", "")]
    peer.unforget(id)
    sync(peer.folder, folder)
    memory.index()
    assert [hit.id for hit in memory.search("password")] == [id]


def test_a_purge_reaches_files_indices_history_facts_and_summaries(memory, folder, home):
    memory.log.add("The ferry is late.")
    said = memory.log.add(SAID, kind="meeting")
    fact = {"type": "phrase", "subject": "vault", "value": f"opens with {SECRET}"}
    other = {"type": "topic", "subject": "ferry", "value": "is late"}
    summary = f"entities/personal/summaries/1.{memory.device}.md"
    write(
        folder, f"memory/facts/personal/2026-03-02.{memory.device}.json", json.dumps([fact, other])
    )
    write(folder, summary, f"# Summary\n\n- The ferry is late.\n- Ana gave {SECRET} to Bram.\n")
    write(folder, "memory/log/2026-03-02.jsonl", jsonl({k: said[k] for k in said if k != "id"}))
    write(folder, "sessions/a.jsonl", jsonl({"t": said["t"] - 3, "type": "final", "text": SAID}))
    memory.index()
    assert len(holders(folder)) == 5
    assert holders(home)

    assert memory.forget(said["id"], purge=True).still_held == []

    assert holders(folder, home) == []
    assert all(SECRET not in version.text for version in memory.history.versions(summary))
    assert {hit.kind for hit in memory.search("ferry", mode="keyword")} == {
        "note",
        "fact",
        "summary",
    }
    assert "[purged]" in (folder / summary).read_text()
    assert (memory.upkeep().recovered, memory.log.recover()) == (0, 0)
    with pytest.raises(InvalidInput, match="purged"):
        memory.unforget(said["id"])


def test_each_device_purges_its_own_files_when_the_request_arrives(memory, folder, home, peer):
    id = peer.log.add(SAID)["id"]
    sync(peer.folder, folder)
    memory.index()
    summary = f"entities/personal/summaries/1.{peer.device}.md"  # made while they were apart
    write(peer.folder, summary, f"# Summary\n\n- {SAID}\n- The ferry is late.\n")
    peer._store.events.append(
        [{"kind": "covered", "job": "summary", "output": summary, "ids": [id]}]
    )
    peer.index()

    (held,) = memory.forget(id, purge=True).still_held
    assert peer.device in held
    assert (holders(folder), holders(home)) == ([held], [])

    for request in folder.glob(f"memory/log/*{memory.device}*"):
        shutil.copy(request, peer.folder / "memory/log")
    peer._engine.reconcile()
    peer.upkeep()
    assert holders(peer.folder, peer.home) == []
    assert "ferry" in (peer.folder / summary).read_text()
    assert all(SECRET not in version.text for version in peer.history.versions(summary))
    sync(peer.folder, folder)
    memory.index()
    assert memory.status().digest == peer.status().digest


def test_a_retired_devices_file_is_purged_once_taken_over(memory, folder):
    line = {"t": 1_772_442_000_000, "kind": "note", "ns": "personal", "text": SAID, "id": "s"}
    kept = b'{"t": 1772442000001,  "text": "spaced as typed"}\r\nnot json\n'
    log = write(folder, "memory/log/2026-03-02.personal.old-pc.jsonl", jsonl(line).encode() + kept)
    memory.index()
    assert memory.forget("s", purge=True).still_held
    memory._store.files.take_over("old-pc")
    memory.upkeep()
    assert log.read_bytes() == kept


def test_only_events_and_facts_of_a_visible_namespace_can_be_forgotten(memory, folder):
    write(folder, "a.md", "Lamp oil.")
    work = memory.log.add("Budget", ns="work")["id"]
    memory.index()
    with pytest.raises(InvalidInput, match=r"a\.md"):
        memory.forget(memory.search("oil", mode="keyword")[0].id)
    with pytest.raises(NotFound):
        memory.forget(work, ns="personal")


def test_the_command_says_what_a_purge_cannot_reach(folder, home):
    id = pps_json("log", "add", SAID, folder=folder, home=home)["id"]
    assert "backups" in run_pps("forget", id, "--purge", folder=folder, home=home).stdout
    assert holders(folder, home) == []


def test_status_and_doctor_agree_on_what_a_purge_has_yet_to_reach(memory, folder, peer):
    lesson = memory.remember(SAID, everywhere=True)
    event = peer.log.add(SAID)
    sync(folder, peer.folder)
    sync(peer.folder, folder)
    memory.index()
    memory.forget(lesson.id, purge=True, also=[event["id"]])
    assert [f"on {peer.device}" in one.message for one in memory.status().problems] == [True]

    sync(folder, peer.folder)  # copying does not carry the lesson's deletion over
    peer.index()
    held = [one for one in peer.doctor() if one.message == "still holds purged text"]
    assert len(held) == 2 and lesson.path in [one.path for one in held]
    assert all(one.fixable and one.remedy == "run `pps doctor --fix`" for one in held)
    assert [one.path for one in peer.status().problems] == [one.path for one in held]
    peer.doctor(fix=True)
    assert peer.status().problems == holders(peer.folder) == []
