"""Faults that other products of this kind have shipped, as far as they concern indexing."""

import errno
import logging
import os
import subprocess
import sys
import unicodedata

import pytest
from answers import found, texts
from support import PPS, FakeEmbedder, jsonl, pps_env, pps_json, tree, write

from pps_sync import Memory
from pps_sync.engine import reading, scan
from pps_sync.errors import ModelUnavailable

pytestmark = pytest.mark.usefixtures("fake_model")

T = 1_772_355_600_000
LOG = "memory/log/2026-03-01.jsonl"


@pytest.mark.parametrize(
    "content",
    [
        b"---\ndescription: a: b\n---\nkelp\n",
        b"---\ncolour: green\n---\nkelp\n",
        b'---\ndescription: "a "b" c"\n---\nkelp\n',
        b"\xef\xbb\xbf---\r\nzip: 01234 # keep\r\n---\r\nkelp\r\n",
        b"5\xa2 of kelp",
        b"before\0 kelp\n",
        "kelp 🌊".encode("utf-16"),
    ],
)
def test_an_odd_note_is_found_and_never_rewritten(memory, folder, content):
    note = write(folder, "odd.md", content)
    write(folder, "empty.md", "")
    before, stamp = tree(folder), note.stat().st_mtime_ns
    memory.index()
    memory.rebuild()
    assert found(memory, "kelp") == ["odd.md"]
    assert (tree(folder), note.stat().st_mtime_ns) == (before, stamp)


def test_a_header_behind_a_bom_is_a_header(memory, folder):
    write(folder, "a.md", "\ufeff---\ntitle: Tides\n---\nkelp")
    memory.index()
    assert [(hit.title, hit.text) for hit in memory.search("kelp")] == [("Tides", "kelp")]


def test_indexing_one_file_keeps_the_rest(memory, folder):
    write(folder, "a.md", "kelp")
    write(folder, "a.md.md", "gull")
    memory.index()
    write(folder, "a.md", "tide")
    assert memory._engine.reconcile(["a.md"]) == ["a.md"]
    assert (found(memory, "gull"), found(memory, "kelp")) == (["a.md.md"], [])


def test_names_that_differ_in_case_or_punctuation_are_two_notes(memory, folder):
    for name in ("Tide.md", "tide.md", "tide!.md"):
        write(folder, name, "# Tide\n\nkelp")
    memory.index()
    assert sorted(found(memory, "kelp")) == sorted(path.name for path in folder.glob("*.md"))


def test_a_decomposed_file_name_is_reached_by_a_composed_link(memory, folder):
    name = unicodedata.normalize("NFD", "Café.md")
    write(folder, name, "intro\n\n# Menu\n\nkelp")
    write(folder, "a.md", "[[Café#Menu]]")
    memory.index()
    assert [(link.path, link.anchor_line) for link in memory.links.of("a").links] == [(name, 3)]
    assert memory.show(name).path == name


def test_seventy_unreadable_notes_keep_their_entries_with_one_warning(
    memory, folder, monkeypatch, caplog
):
    def refusing(path, mode):
        if "cloud" in os.path.basename(path):
            raise OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        return open(path, mode)

    for text in ("kelp", "gull"):
        for name in ["local", *(f"cloud{number}" for number in range(70))]:
            write(folder, f"{name}.md", text)
        memory.index()
        monkeypatch.setattr(reading, "open", refusing, raising=False)
    assert memory.index().problems == 70
    assert len(found(memory, "kelp", limit=100)) == 70
    assert found(memory, "gull") == ["local.md"]
    assert len([r for r in caplog.records if r.levelno >= logging.WARNING]) == 1
    monkeypatch.delattr(reading, "open")
    assert memory.index().problems == 0
    assert found(memory, "kelp") == []


@pytest.mark.parametrize("sign", ["flag", ".a.md.icloud", "a.md.nextcloud"])
def test_an_evicted_note_is_kept_and_not_opened(memory, folder, monkeypatch, sign):
    note = write(folder, "a.md", "kelp")
    memory.index()
    if sign == "flag":
        monkeypatch.setattr(scan, "is_evicted", lambda info: True)
    else:
        note.rename(folder / sign)
    monkeypatch.setattr(reading, "open", lambda *_: pytest.fail("opened"), raising=False)
    for hint in (["a.md"], None):
        memory._engine.reconcile(hint)
        assert found(memory, "kelp") == ["a.md"]
        assert [problem.path for problem in memory.status().problems] == ["a.md"]


def test_a_metadata_change_during_a_read_is_no_edit(memory, folder, monkeypatch):
    def restamping(path, mode):
        os.utime(path)
        return open(path, mode)

    write(folder, "a.md", "kelp")
    monkeypatch.setattr(reading, "open", restamping, raising=False)
    assert memory.index().problems == 0
    again = memory.index()
    assert (again.changed, again.embedded, again.problems) == (0, 0, 0)


def test_a_header_shared_by_fifty_notes_is_not_embedded(memory, folder, fake_model):
    for number in range(50):
        body = "the gull took the rope" if number == 7 else f"entry {number}"
        write(folder, f"{number}.md", f"---\nstatus: boilerplate\n---\n{body}")
    memory.index()
    assert memory.search("gull rope", mode="vector")[0].path == "7.md"
    assert not [text for text in fake_model.embedded if "boilerplate" in text]


def test_processes_that_share_a_new_home_lose_nothing(sample, home, tmp_path):
    commands = [["log", "add", f"parallel {number}"] for number in range(4)]
    commands += [["index", "--no-vectors"], ["rebuild", "--no-vectors"], ["status"]]
    running = [
        subprocess.Popen([*PPS, *command], env=pps_env(sample, home), cwd=tmp_path)
        for command in commands
    ]
    assert [process.wait() for process in running] == [0] * len(commands)
    hits = pps_json("search", "parallel", "--mode", "keyword", folder=sample, home=home)
    assert sorted(hit["text"] for hit in hits) == [f"parallel {number}" for number in range(4)]


def test_a_healthy_small_index_is_not_rebuilt_on_restart(folder, home):
    write(folder, "a.md", "kelp")
    reports = []
    for _ in range(3):
        with Memory(folder, home=home, catch_up=False) as memory:
            reports.append(memory.index())
    assert [(report.changed, report.embedded) for report in reports] == [(1, 1), (0, 0), (0, 0)]


@pytest.mark.parametrize("other", [{"dimensions": 32}, {"name": "other"}])
def test_another_model_never_meets_the_old_vectors(folder, home, monkeypatch, other):
    write(folder, "a.md", "gull rope")
    for embedder, embedded in (
        (FakeEmbedder(), 1),
        (FakeEmbedder(**other), 1),
        (FakeEmbedder(), 0),
    ):
        monkeypatch.setattr("pps_sync.engine.embedding.make_embedder", lambda *_, e=embedder: e)
        with Memory(folder, home=home) as memory:
            assert memory.index().embedded == embedded
            assert memory.search("gull rope", mode="vector")[0].score == pytest.approx(1)


def test_without_a_model_keywords_work_and_status_says_why(folder, home, fake_model):
    def missing(*, download):
        raise ModelUnavailable("no model here")

    fake_model.fingerprint, fake_model.fits = missing, lambda download: None
    write(folder, "a.md", "kelp")
    with Memory(folder, home=home) as memory:
        assert memory.index().vectors_pending == 1
        assert [hit.path for hit in memory.search("kelp")] == ["a.md"]
        assert memory.status().model_problem == "no model here"


def test_a_bad_line_and_a_missing_newline_cost_no_event(memory, folder):
    first, last = ({"t": T + n, "text": text} for n, text in enumerate(["one", "two"]))
    write(folder, LOG, jsonl(first) + "oops\n\n" + jsonl(last).strip())
    memory.log.add("three", t=T + 5)
    (own,) = folder.glob("memory/log/*.personal.*")
    own.write_bytes(own.read_bytes().strip())
    memory.log.add("four", t=T + 9)
    memory.index()
    assert texts(memory) == ["one", "two", "three", "four"]
    assert [(p.path, p.line) for p in memory.status().problems] == [(LOG, 2)]


def test_a_vault_below_a_hidden_folder_is_indexed(tmp_path, home):
    for name in ("a.md", ".trash/b.md", "a.md~", "node_modules/c.md"):
        write(tmp_path / ".x" / "vault", name, "kelp")
    with Memory(tmp_path / ".x" / "vault", home=home) as memory:
        assert found(memory, "kelp") == ["a.md"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_symbolic_links_do_not_lead_out_of_the_folder(memory, folder, tmp_path):
    secret = write(tmp_path, "outside/secret.md", "kelp")
    (folder / "file.md").symlink_to(secret)
    (folder / "dir").symlink_to(secret.parent)
    for hint in (None, ["dir/secret.md", "file.md"]):
        memory._engine.reconcile(hint)
        assert found(memory, "kelp") == []
    assert [problem.path for problem in memory.status().problems] == ["dir", "file.md"]


def test_a_note_read_empty_in_the_middle_of_a_save_costs_no_embedding(memory, folder):
    for text, embedded in (("kelp", 1), ("", 0), ("kelp", 0)):
        write(folder, "a.md", text)
        assert memory.index().embedded == embedded
    assert found(memory, "kelp") == ["a.md"]


def test_eleven_notes_arriving_together_all_count(memory, folder):
    names = [write(folder, f"new/{number}.md", "kelp").name for number in range(11)]
    memory._engine.reconcile([f"new/{name}" for name in names])
    assert len(found(memory, "kelp", limit=20)) == 11
