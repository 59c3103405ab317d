import os
import time

from support import jsonl, pps_json, run_pps, write

OLD_LOG = "memory/log/2026-03-01.work.dome-71c2"
NOON = 1772366400000


def note(id, t):
    return {"t": t, "kind": "note", "ns": "work", "text": f"text of {id}", "id": id}


def test_devices_come_from_file_names_and_repeats_count_once(memory, folder, fake_model):
    write(folder, f"{OLD_LOG}.jsonl", jsonl(note("a", NOON)))
    write(folder, f"{OLD_LOG}.2.jsonl", jsonl(note("a", NOON), note("b", NOON + 5)))
    write(folder, "memory/log/2026-03-01.jsonl", jsonl(note("c", NOON + 9)))
    write(folder, "entities/wick/journals/2026-03-01.hut-0a0a.md", "A quiet day.")
    write(folder, "entities/wick/plans.final.md", "No device wrote this.")
    memory.index(vectors=False)
    this, *others = memory.devices.list()
    assert (this.tag, this.is_this_device, this.last_seen) == (memory.device, True, None)
    assert {device.tag: device.events for device in others} == {"dome-71c2": 2, "hut-0a0a": 0}
    dome = memory.devices.get("dome-71c2")
    assert (dome.files, dome.first_seen, dome.last_seen) == (2, NOON, NOON + 5)
    memory.log.add("kelp")
    assert memory.devices.list()[0].events == 1


def test_taking_over_marks_a_known_device_and_refuses_others(folder, home):
    device = {"folder": folder, "home": home}
    write(folder, f"{OLD_LOG}.jsonl", jsonl(note("a", NOON)))
    this, dome = pps_json("devices", **device)
    assert not dome["is_taken_over"]
    for tag, status in (("dome-typo", 1), (this["tag"], 2)):
        assert run_pps("devices", "take-over", tag, check=False, **device).returncode == status
    assert pps_json("devices", "take-over", "dome-71c2", **device)["is_taken_over"]
    _, first, second = run_pps("devices", **device).stdout.splitlines()
    assert first.endswith("this device")
    assert second.endswith("taken over")


def test_last_seen_is_when_a_device_wrote_whatever_time_it_gave(memory, folder, fake_model):
    ahead = write(folder, f"{OLD_LOG}.jsonl", jsonl(note("a", NOON + 90 * 86_400_000)))
    os.utime(ahead, (NOON / 1000, NOON / 1000))
    memory.index(vectors=False)
    assert memory.devices.get("dome-71c2").last_seen == NOON
    for given in ("2001-06-01", "2999-06-01"):
        before = time.time() * 1000 - 2_000
        memory.log.add("kelp", t=given)
        assert before <= memory.devices.list()[0].last_seen <= time.time() * 1000
