import json
import os
import sqlite3
from contextlib import closing

import pytest
from support import jsonl, run_pps, tree, write

from pps_sync import Memory
from pps_sync.folder.names import collisions, refusal
from pps_sync.home.clock import system_clock
from pps_sync.index.keywords import verify as keyword_files

pytestmark = pytest.mark.usefixtures("fake_model")

COPY = "sync-conflict-20260301-120000-ABCDEFG"


def note(id, t=1772366400000):
    return {"t": t, "kind": "note", "ns": "work", "text": f"text of {id}", "id": id}


def found(memory, area, fix=False):
    return [finding for finding in memory.doctor(fix=fix) if finding.area == area]


def test_a_healthy_folder_has_no_findings(memory, folder):
    write(folder, "tea.md", "oolong")
    memory.log.add("kelp")
    assert [finding.remedy for finding in memory.doctor()] == ["run `pps index`"]
    memory.index()
    assert memory.doctor() == []


def test_waiting_events_are_delivered_only_by_a_fix(memory, folder, tmp_path):
    folder.rename(tmp_path / "away")
    memory.log.add("kelp")
    assert [f.severity for f in found(memory, "folder", fix=True)] == ["error", "warning"]
    assert not folder.exists()
    (tmp_path / "away").rename(folder)
    before = tree(folder)
    assert [(f.fixable, f.fixed) for f in found(memory, "folder")] == [(True, False)]
    assert tree(folder) == before
    assert [f.fixed for f in found(memory, "folder", fix=True)] == [True]
    assert b"kelp" in b"".join(tree(folder).values())


def test_only_our_old_temporary_files_are_removed(memory, folder):
    old, fresh, foreign = f"a/.~{'0' * 16}.tmp", f".~{'1' * 16}.tmp", ".~lock.tmp"
    for name in (old, foreign):
        os.utime(write(folder, name, "x"), (0, 0))
    write(folder, fresh, "x")
    assert [(f.path, f.fixed) for f in found(memory, "folder")] == [(old, False)]
    assert [(f.path, f.fixed) for f in found(memory, "folder", fix=True)] == [(old, True)]
    assert set(tree(folder)) == {fresh, foreign, "pps-format.json"}


def test_seventy_evicted_notes_are_one_finding(memory, folder):
    for number in range(70):
        write(folder, f".n{number}.md.icloud", "")
    write(folder, "memory/log/2026-03-01.jsonl", "{torn\n")
    evicted, torn = found(memory, "folder")
    assert "69 more" in evicted.message
    assert torn.message.startswith("line 1: ")


@pytest.mark.parametrize(
    "path",
    ["a:b.md", "x/why?.md", "CON.md", "a/tmp", "end.", " a", "a.nosync", "é" * 101, "\udcff"],
)
def test_a_name_that_some_provider_refuses(path):
    assert refusal(path)


def test_ordinary_names_pass_and_clashes_are_reported_where_they_begin():
    names = ["contact.md", "流星.md", "Storm list.md", "tmp.md", "locks/work.lock"]
    assert not any(map(refusal, names))
    assert collisions(["A", "a", "A/x.md", "a/x.md", "\xe9.md", "e\u0301.md"]) == [
        ["A", "a"],
        ["e\u0301.md", "\xe9.md"],
    ]


def test_names_are_checked_except_where_ignored(memory, folder):
    for path in ("a:b.png", "Tea.md", "tea.md", ".git/a:b", "scratch/a:b"):
        write(folder, path, path)
    write(folder, ".ppsignore", "scratch/")
    assert [f.path for f in found(memory, "names")] == ["a:b.png", "Tea.md"]


def test_events_from_the_future_name_their_device_once(memory, folder):
    now = system_clock()
    ahead = jsonl(note("a", now + 3_600_000), note("b", now + 7_200_000))
    write(folder, "memory/log/2026-03-01.work.dome-71c2.jsonl", ahead)
    write(folder, "memory/log/2026-03-01.work.hut-0a0a.jsonl", jsonl(note("c", now + 1000)))
    (finding,) = found(memory, "clock")
    assert "dome-71c2" in finding.message


def test_a_claim_from_the_future_is_skew_and_later_stale(memory, folder, home):
    with Memory(
        folder, home=home.with_name("fast"), clock=lambda: system_clock() + 900_000
    ) as fast:
        fast.locks.acquire("work")
        (claim,) = folder.glob("locks/*.lock")
        left = claim.read_bytes()
    claim.write_bytes(left)
    assert [f.path for f in found(memory, "clock", fix=True)] == [f"locks/{claim.name}"]
    assert claim.exists()
    with Memory(folder, home=home, clock=lambda: system_clock() + 86_400_000) as tomorrow:
        assert [f.fixed for f in found(tomorrow, "locks")] == [False]
        assert [f.fixed for f in found(tomorrow, "locks", fix=True)] == [True]
    assert not claim.exists()


@pytest.mark.parametrize("part", ["catalog", "keywords"])
def test_damage_that_opening_misses_is_rebuilt(memory, folder, home, monkeypatch, part):
    monkeypatch.setattr(keyword_files, "_ALWAYS_CHECKED_BELOW", 0)
    write(folder, "tea.md", "oolong")
    memory.index()
    memory.close()
    if part == "catalog":
        with closing(sqlite3.connect(next(home.rglob("catalog.sqlite")))) as catalog, catalog:
            catalog.execute("UPDATE records SET text = 'rot'")
    else:
        file = next(home.rglob("*.pos"))
        before, data = file.stat(), file.read_bytes()
        file.write_bytes(bytes([data[0] ^ 1]) + data[1:])
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [f.fixed for f in found(memory, "indices")] == [True]
    assert found(memory, "indices") == []
    assert [hit.text for hit in memory.search("oolong")] == ["oolong"]


def test_a_fix_adopts_and_removes_a_log_copy_but_leaves_notes(memory, folder):
    log_copy = f"memory/log/2026-03-01.{COPY}.jsonl"
    write(folder, "memory/log/2026-03-01.jsonl", jsonl(note("a")))
    write(folder, log_copy, jsonl(note("a"), note("b")))
    write(folder, "tea.md", "oolong")
    write(folder, f"tea.{COPY}.md", "sencha")
    before = tree(folder)
    assert {f.path for f in found(memory, "conflicts")} == {log_copy, "tea.md"}
    assert tree(folder) == before
    outcome = {f.path: f.fixed for f in found(memory, "conflicts", fix=True)}
    assert outcome == {log_copy: True, "tea.md": False}
    assert set(before) - set(tree(folder)) == {log_copy}
    assert memory.status().events == 2


def test_a_deleted_log_is_reported_and_not_brought_back(memory, folder):
    memory.log.add("kelp")
    next(folder.glob("memory/log/*.jsonl")).unlink()
    (finding,) = found(memory, "log", fix=True)
    assert "pps log recover" in finding.remedy
    assert not list(folder.glob("memory/log/*.jsonl"))


def test_the_command_fails_only_when_the_folder_is_unusable(memory, folder, home):
    write(folder, "why?.md", "kelp")
    assert "rename it" in run_pps("doctor", folder=folder, home=home).stdout
    (folder / "pps-format.json").unlink()
    done = run_pps("doctor", "--fix", "--json", folder=folder, home=home, check=False)
    assert done.returncode == 1
    assert "pps init" in json.loads(done.stdout)[0]["remedy"]
    assert not (folder / "pps-format.json").exists()


def test_git_markers_are_a_conflict(memory, folder):
    write(folder, "tea.md", "<<<<<<< HEAD\noolong\n=======\nsencha\n>>>>>>> theirs\n")
    assert [(f.path, f.fixable) for f in found(memory, "conflicts")] == [("tea.md", False)]


def test_purged_text_on_a_retired_device_goes_after_a_take_over(memory, folder):
    log = write(folder, "memory/log/2026-03-01.work.dome-71c2.jsonl", jsonl(note("secret")))
    memory._store.events.append(
        [{"kind": "forget", "ns": "work", "target": "secret", "purge": True}]
    )
    (finding,) = found(memory, "log", fix=True)
    assert "take-over dome-71c2" in finding.remedy
    memory.devices.take_over("dome-71c2")
    assert [f.fixed for f in found(memory, "log", fix=True)] == [True]
    assert not log.exists() or b"text of secret" not in log.read_bytes()
