"""What must hold on any sync tool, run on three Syncthing nodes and on an rclone bisync pair."""

import asyncio
import re

import pytest
from mcp_support import ask, connect
from support import jsonl, write
from sync_harness import Bisync, Syncthing, differing_paths, wait_until
from synced_devices import Writers, devices_on, expect_convergence, expect_no_writes, expect_on_all

OWN_LOG = re.compile(r"memory/log/\d{4}-\d\d-\d\d\.[a-z]+\.[a-z0-9_-]+(\.\d+)?\.jsonl")


@pytest.fixture(scope="module", params=[Syncthing, Bisync], ids=["syncthing", "rclone"])
def tool(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("sync")) as running:
        yield running


@pytest.fixture(scope="module")
def devices(tool):
    with devices_on(tool) as running:
        yield running


def test_writers_on_every_device_through_partitions(tool, devices):
    def counts():
        return [len(device.texts("busy")) for device in devices]

    acknowledged = []
    for spell in range(2):
        with Writers(devices, f"busy {spell}") as writers:
            if isinstance(tool, Syncthing):  # for bisync, see test_bisync_while_writing.py
                for device in devices:
                    mark = f"busy {spell} {device.memory.device}"
                    expect_on_all(devices, lambda peer, mark=mark: bool(peer.texts(mark)), True)
            tool.partition()
            writers.write_more(60)
            assert max(counts()) < len(acknowledged) + len(writers.acknowledged)
            acknowledged.append(devices[-1].json("log", "add", f"busy command {spell}")["text"])
            tool.heal()
            writers.write_more(30)
        acknowledged += writers.acknowledged
        tool.settle()

    expect_on_all(devices, lambda device: device.texts("busy"), sorted(acknowledged))
    expect_convergence(tool, devices)
    logs = {path: data for path, data in devices[0].files("memory/log/").items() if b"busy" in data}
    assert [path for path in logs if not OWN_LOG.fullmatch(path) or "conflict" in path] == []
    assert sum(data.count(b'"busy ') for data in logs.values()) == len(acknowledged)
    expect_no_writes(tool, devices)


def test_a_note_edited_on_two_offline_devices(tool, devices):
    path = "knowledge/garden.md"
    base = "# Garden\n\nSow the beans.\n\nWater on Sundays.\n\nMend the fence.\n"
    write(devices[0].folder, path, base)
    tool.settle()
    expect_on_all(devices, lambda device: device.finds("beans"), True)

    tool.partition()
    write(devices[0].folder, path, base.replace("beans", "radishes"))
    write(devices[1].folder, path, base.replace("fence", "wheelbarrow"))
    wait_until(
        lambda: devices[0].finds("radishes") and devices[1].finds("wheelbarrow"),
        lambda: "an edit was not indexed",
    )
    tool.heal()
    expect_convergence(tool, devices)
    versions = devices[0].files("knowledge/garden")
    assert len(set(versions.values())) == 2  # a third node may copy the losing side once more
    assert (path in versions) == isinstance(tool, Syncthing)  # rclone renames both sides
    for device in devices:
        assert device.finds("radishes") and device.finds("wheelbarrow")
        assert device.memory.status().conflicts == 1
        assert [conflict["path"] for conflict in device.json("conflicts")] == [path]

    devices[-1].pps("conflicts", "resolve", "--all")
    expect_convergence(tool, devices)
    merged = base.replace("beans", "radishes").replace("fence", "wheelbarrow")
    for device in devices:
        assert device.files("knowledge/garden") == {path: merged.encode()}
        assert device.memory.status().conflicts == 0
    expect_no_writes(tool, devices)


def test_offline_lines_in_unseens_daily_file_outlive_its_conflict_copies(tool, devices):
    def lines(*numbers):
        noon = 1_773_144_000_000
        return jsonl(
            *(
                {"t": noon + n, "kind": "dictation", "ns": "personal", "text": f"dictated {n}"}
                for n in numbers
            )
        )

    def copies(device):
        files = device.files("memory/log/2026-03-10")
        return [name for name in files if name != path and not OWN_LOG.fullmatch(name)]

    def texts_outside_copies(device):
        files = device.files("memory/log/")
        kept = [data for name, data in files.items() if name == path or OWN_LOG.fullmatch(name)]
        return sorted(set(re.findall(r"dictated \d", b"".join(kept).decode())))

    path = "memory/log/2026-03-10.jsonl"
    everything = [f"dictated {number}" for number in range(5)]
    write(devices[0].folder, path, lines(0))
    tool.settle()
    tool.partition()
    write(devices[0].folder, path, lines(0, 1, 2))
    write(devices[1].folder, path, lines(0, 3, 4))
    tool.heal()
    if isinstance(tool, Bisync):
        tool.run(check=False)
    expect_on_all(devices, texts_outside_copies, everything)
    # A watcher that adopts before a bisync run has ended can abort it or be overlooked by it.
    if isinstance(tool, Bisync) and (
        tool.run(check=False).returncode or differing_paths(tool.folders)
    ):
        tool.recover()
    expect_convergence(tool, devices)
    assert copies(devices[0])
    assert (devices[0].folder / path).exists() == isinstance(tool, Syncthing)

    for name in copies(devices[0]):
        (devices[0].folder / name).unlink()
    expect_convergence(tool, devices)
    for device in devices:
        assert copies(device) == []
        assert device.texts("dictated") == everything
    expect_no_writes(tool, devices)


def test_a_peer_sees_a_claim_and_its_release(tool, devices):
    holder, peer = devices[0], devices[-1]
    holder.pps("lock", "acquire", "work")
    tool.settle()
    refused = peer.pps("lock", "acquire", "work", check=False)
    assert refused.returncode == 3
    assert holder.memory.device in refused.stderr

    holder.pps("lock", "release", "work")
    tool.settle()
    peer.pps("lock", "acquire", "work")
    tool.settle()
    assert holder.pps("lock", "acquire", "work", check=False).returncode == 3
    peer.pps("lock", "release", "work")
    tool.settle()
    assert [device.files("locks/") for device in devices] == [{}] * len(devices)


def test_what_one_agent_saves_an_agent_on_another_device_recalls(tool, devices):
    here, there = devices[0], devices[-1]

    async def save():
        async with connect(here.folder, here.home, "--ns", "wick") as agent:
            await ask(agent, "anchor_save", title="First light", content="We saw the comet.")
            await ask(agent, "crystallize", content="A week of clear nights.")
            await ask(
                agent, "texture_add_triplet", source="Ana", relationship="KEEPS", target="bees"
            )
            await ask(agent, "store_message", content="The mirror ships on Friday.")
            return await ask(agent, "ambient_recall", context="startup")

    async def recall():
        async with connect(there.folder, there.home, "--ns", "wick") as agent:
            contexts = ("startup", "when is the mirror delivered?")
            return [await ask(agent, "ambient_recall", context=context) for context in contexts]

    saved = asyncio.run(save())
    tool.settle()
    start_up, answer = asyncio.run(recall())
    assert start_up == saved
    assert all(words in start_up for words in ("comet", "clear nights", "bees", "Friday"))
    assert "Friday" in answer
