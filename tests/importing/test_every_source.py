"""What holds whatever the source is."""

import os
import shutil
import subprocess
import sys

import import_sources as build
import pytest
from import_support import counts
from support import FakeClock, jsonl, pps_env, pps_json, run_pps, tree, write

from pps_sync import Memory
from pps_sync.formats.privacy import Passwords
from pps_sync.home import Home

pytestmark = pytest.mark.usefixtures("fake_model")

SOURCES = [
    (build.pps_spec, "pps", "oilskin"),
    (build.pps_install, "pps", "gannets"),
    (build.unseen, "unseen", "paraffin"),
    (build.in_memoria, "in-memoria", "radians"),
    (build.claude_code, "claude-code", "ferry"),
    (build.claude_export, "chat-export", "sourdough"),
    (build.chatgpt_export, "chat-export", "russet"),
    (build.mcp_memory, "mcp-memory", "peanuts"),
    (build.markdown, "markdown", "concertina"),
]


def stamps(top):
    return {path: path.lstat().st_mtime_ns for path in [top, *top.rglob("*")]}


@pytest.mark.parametrize(("make", "name", "word"), SOURCES)
def test_a_dry_run_then_an_import_then_another(make, name, word, memory, tmp_path):
    top = tmp_path / "source"
    source = make(top)
    untouched, empty = (tree(top), stamps(top)), tree(memory.folder)

    rehearsal = memory.import_from(source, dry_run=True)
    assert tree(memory.folder) == empty

    report = memory.import_from(source)
    assert (report.source, report.kinds) == (name, rehearsal.kinds)
    assert any(
        word in f"{hit.title} {hit.text}".lower() for hit in memory.search(word, mode="keyword")
    )
    assert memory.status().problems == []
    imported = tree(memory.folder)
    assert not any(
        s.encode() in data for s in (build.TOKEN, build.KEY) for data in imported.values()
    )

    again = memory.import_from(source)
    assert counts(again) == {kind: (read, 0) for kind, (read, _) in counts(report).items()}
    assert tree(memory.folder) == imported
    assert (tree(top), stamps(top)) == untouched


def test_two_offline_devices_in_different_zones_end_as_one_import(tmp_path):
    script = (
        "import sys; from pps_sync import Memory\n"
        "with Memory(sys.argv[1]) as memory: [memory.import_from(p) for p in sys.argv[2:]]"
    )
    folders = []
    for device, zone in (("a", "AAA-13"), ("b", "BBB+9")):  # b's copies of the sources are newer
        top, folder = tmp_path / device, tmp_path / device / "folder"
        sources = [make(top / str(number)) for number, (make, _, _) in enumerate(SOURCES)]
        folder.mkdir()
        env = pps_env(folder, top / "home", {"TZ": zone})
        subprocess.run([sys.executable, "-c", script, folder, *sources], env=env, check=True)
        folders.append(folder)

    def status(folder):
        with Memory(folder, home=tmp_path / "reader") as memory:
            found = memory.status()
        return found.digest, found.events, found.facts, found.notes, found.conflicts

    a, b = map(tree, folders)
    assert [path for path in a.keys() & b.keys() if a[path] != b[path]] == []
    alone = status(folders[0])
    shutil.copytree(folders[1], folders[0], dirs_exist_ok=True)
    shutil.copytree(folders[0], folders[1], dirs_exist_ok=True)
    merged = status(folders[0])
    assert merged == status(folders[1])
    assert merged[1:] == alone[1:]


@pytest.mark.parametrize("writes", [3, 12], ids=["among the files", "among the logs"])
def test_after_a_kill_importing_again_completes_it(writes, memory, tmp_path):
    source = build.pps_install(tmp_path / "source")
    script = """
import os, sys
from pps_sync import Memory
from pps_sync.agents.capture import turn_ids
from pps_sync.formats.privacy import Passwords
from pps_sync.home import Home
from pps_sync.folder.log import writer as log_writer
from pps_sync.folder import root
left = int(sys.argv[3])
def mortal(write):
    def counted(*args, **options):
        global left
        if (left := left - 1) < 0:
            os._exit(9)
        return write(*args, **options)
    return counted
root.Folder.write = mortal(root.Folder.write)
log_writer.append_to_segment = mortal(log_writer.append_to_segment)
Memory(sys.argv[1]).import_from(sys.argv[2])
"""
    command = [sys.executable, "-c", script, memory.folder, source, str(writes)]
    assert subprocess.run(command, env=pps_env(memory.folder, memory.home)).returncode == 9
    resumed = memory.import_from(source)

    (tmp_path / "other").mkdir()
    with Memory(tmp_path / "other", home=memory.home) as other:
        assert 0 < resumed.written < other.import_from(source).written
        assert tree(memory.folder) == tree(other.folder)
    assert list(memory.home.rglob("source.db*")) == []


def test_what_was_forgotten_or_purged_stays_gone(memory, tmp_path):
    source = build.claude_export(tmp_path / "source")
    memory.import_from(source)
    first, second, _ = memory.log.show()
    memory.forget(first["id"])
    memory.forget(second["id"], purge=True)
    assert memory.import_from(source).written == 0
    assert not any(b"Slowly" in data for data in tree(memory.folder).values())


def test_old_history_is_not_reflected_on_unasked(folder, home, tmp_path):
    old = [build.chatgpt_conversation(f"g{n}", f"I prefer apple {n}", n % 3) for n in range(120)]
    with Memory(folder, home=home, clock=FakeClock()) as memory:
        memory.import_from(build.zipped(tmp_path / "old.zip", {"conversations.json": old}))
        done = memory.reflect()
        assert (done.work, done.remaining, done.older) == ([], 0, 240)


def test_the_command_reports_for_people_and_scripts(folder, home, tmp_path):
    source, device = build.pps_spec(tmp_path / "source"), {"folder": folder, "home": home}
    shown = run_pps("import", source, "--dry-run", **device).stdout
    assert "messages, 1: no readable time\n    such as pps.db: messages 7" in shown
    assert os.listdir(folder) == []

    report = pps_json("import", source, "--ns", "dome", env={"TZ": "XXX+8"}, **device)
    assert (report["namespaces"], report["read"], report["written"]) == (["dome"], 12, 9)
    assert pps_json("log", "show", **device)[1]["t"] == build.ms("2025-03-01 23:30:00")

    failed = run_pps("import", write(tmp_path, "a.csv", "a,b"), check=False, **device)
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "a.csv is not recognised" in failed.stderr


WITH_EVENTS = [make for make, name, _ in SOURCES if name not in ("in-memoria", "markdown")]


def turns_and_files(memory):
    return [e for e in said(memory) if e["kind"] != "triplet"], tree(memory.folder).keys()


def said(memory):
    return [event for event in memory.log.show() if event["text"]]


@pytest.mark.parametrize("make", WITH_EVENTS)
def test_what_was_forgotten_does_not_return_in_another_namespace(make, memory, tmp_path):
    memory.import_from(source := make(tmp_path / "source"), ns="work")
    assert said(memory)
    while events := said(memory):
        memory.forget(events[0]["id"])
    memory.import_from(source, ns="home")
    assert said(memory) == []


@pytest.mark.parametrize("make", [build.pps_spec, build.pps_install, build.chatgpt_export])
@pytest.mark.parametrize("is_stricter", [False, True])
def test_other_masking_rules_add_no_turn_or_file(make, is_stricter, memory, tmp_path, monkeypatch):
    source = make(tmp_path / "source")
    rules = [Passwords.mask, lambda _, text: text.replace("e", "[masked]")]
    for mask, is_first in zip(rules if is_stricter else rules[::-1], (True, False), strict=True):
        monkeypatch.setattr(Passwords, "mask", mask)
        before = turns_and_files(memory)
        memory.import_from(source)
        assert (turns_and_files(memory) != before) == is_first


def with_a_password(top, source, password):
    text, t = f"The wifi password is {password}", 1750000000000
    if source == "markdown":
        write(top, "Wifi.md", f"# Wifi\n\n{text}\n")
    elif source == "mcp-memory":
        entity = {"type": "entity", "name": "Dome", "entityType": "place", "observations": [text]}
        relation = {"type": "relation", "from": "Dome", "to": text, "relationType": "notes"}
        os.utime(write(top, "memory.jsonl", jsonl(entity, relation)), (t // 1000,) * 2)
    else:
        write(top, "memory/log/2025-06-15.jsonl", jsonl({"t": t, "kind": "note", "text": text}))
        write(
            top,
            "sessions/2025-06-15T15-00-00.jsonl",
            jsonl({"t": t, "type": "final", "text": text}),
        )
    return top


@pytest.mark.parametrize("source", ["markdown", "mcp-memory", "unseen"])
def test_a_secret_shows_in_no_text_and_no_id(source, tmp_path):
    written = []
    for password in ("heron42", "gull77"):
        folder, home = tmp_path / password / "folder", tmp_path / password / "home"
        Memory.init(folder, home=home)
        with Memory(folder, home=home) as memory:
            top = with_a_password(tmp_path / password / "source", source, password)
            assert memory.import_from(top).written
            assert memory.import_from(top).written == 0
        written.append(sorted(tree(folder).values()))
    assert written[0] == written[1]
    assert b"password is [masked]" in b"".join(written[0])


@pytest.mark.parametrize("source", ["markdown", "mcp-memory", "unseen"])
def test_what_was_imported_unmasked_is_not_imported_again(source, folder, home, tmp_path):
    Memory.init(folder, home=home)
    top = with_a_password(tmp_path / "source", source, "heron42")
    for setting in ("off", "on"):
        Home(home).change_setting("mask_credentials", setting)
        with Memory(folder, home=home) as memory:
            assert bool(memory.import_from(top).written) == (setting == "off")
