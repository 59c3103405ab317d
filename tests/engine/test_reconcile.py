"""Growing logs, a busy lock, and folders that go away."""

import sys
from unittest.mock import patch

import pytest
from answers import answers, found, fresh_answers, texts
from support import indexing_elsewhere, jsonl, pps_json, run_pps, tree, write

from pps_sync import Memory
from pps_sync.engine import reading
from pps_sync.engine.scan import Present
from pps_sync.errors import FolderUnavailable
from pps_sync.index.keywords.index import Keywords

pytestmark = pytest.mark.usefixtures("fake_model")

T = 1_772_355_600_000
LOG = "memory/log/2026-03-01.jsonl"


def lines(start, stop):
    return jsonl(*({"t": T + n, "text": f"kelp {n}"} for n in range(start, stop)))


def test_a_reader_does_not_wait_for_the_lock_and_sees_its_own_writes(memory, folder, home):
    write(folder, "old.md", "gull")
    secret = memory.log.add("secret kelp")
    memory.index()
    with indexing_elsewhere(memory):
        memory.log.add("fresh kelp")
        memory._store.events.append(
            [{"kind": "forget", "ns": "personal", "text": "", "target": secret["id"]}]
        )
        assert [hit.text for hit in memory.search("kelp", mode="keyword")] == ["fresh kelp"]
        (folder / "old.md").rename(folder / "new.md")
        with Memory(folder, home=home) as other:
            assert found(other, "gull") == ["new.md"]
            assert texts(other) == ["fresh kelp", ""]
        run_pps("log", "add", "typed rope", folder=folder, home=home)
        hits = pps_json("search", "rope", "--mode", "keyword", folder=folder, home=home)
        assert [hit["text"] for hit in hits] == ["typed rope"]
    memory.index()
    assert answers(memory, ["kelp"]) == fresh_answers(folder, ["kelp"])


def test_only_the_tail_of_a_grown_log_is_parsed(memory, folder, monkeypatch):
    write(folder, LOG, lines(0, 100))
    memory.index()
    parsed, parse_log = [], reading.parse_log
    monkeypatch.setattr(
        reading, "parse_log", lambda data, **where: parsed.append(data) or parse_log(data, **where)
    )
    write(folder, LOG, lines(0, 102))
    assert memory.index().embedded == 2
    assert b"".join(parsed).decode() == lines(100, 102)
    assert memory.search("101", mode="keyword")[0].line == 102


def test_a_last_line_without_its_newline_counts_as_a_change(memory, folder):
    write(folder, LOG, lines(0, 1))
    memory.index()
    write(folder, LOG, lines(0, 2).strip())
    assert [memory.index().changed, memory.index().changed] == [1, 0]


def test_a_log_longer_than_a_chunk_is_read_whole(memory, folder, monkeypatch):
    monkeypatch.setattr(reading, "LOG_CHUNK", 500)
    monkeypatch.setattr(reading, "_LONG_LINE", 2000)
    monkeypatch.setattr("pps_sync.engine.reconcile._BATCH", 1500)
    monkeypatch.setattr("pps_sync.engine.reconcile._FIRST_BATCH", 1)
    write(folder, LOG, lines(0, 50) + "x" * 9000 + "\n" + lines(50, 100).strip())
    memory.index()
    assert texts(memory) == [f"kelp {n}" for n in range(100)]
    assert [problem.line for problem in memory.status().problems] == [51]


def test_a_reader_sees_its_own_long_write_while_the_lock_is_busy(memory, monkeypatch):
    monkeypatch.setattr(reading, "LOG_CHUNK", 500)
    with indexing_elsewhere(memory):
        said = [f"kelp {n}" for n in range(40)]
        memory._store.events.append([{"kind": "note", "ns": "personal", "text": t} for t in said])
        assert texts(memory) == said


@pytest.mark.parametrize(("count", "is_partial"), [(3, False), (600, True)])
def test_lines_are_catalogued_while_another_process_commits_keywords(
    memory, folder, monkeypatch, count, is_partial
):
    monkeypatch.setattr("pps_sync.engine.engine._PREVIEW_SECONDS", -1)
    memory.index(vectors=False)
    with indexing_elsewhere(memory, lock="keywords"):
        write(folder, LOG, lines(0, count))
        memory._engine.touch([LOG])
        assert memory.search("kelp", mode="keyword") and memory.is_partial == is_partial
        assert memory._engine.query("SELECT count(*) FROM records") == [(count,)]
    assert memory._engine.read(lambda indices: indices.keywords.count("kelp", None)) == count
    assert not memory.is_partial


def test_a_file_is_searched_again_for_a_mention_only_once_it_has_changed(tmp_path):
    log, mentions = tmp_path / "log.jsonl", reading.Mentions()
    log.write_bytes(b"kelp")
    for signature in ("old", None):
        assert not mentions.in_file(str(log), Present(signature, 4), [b"otter"])
    assert mentions.in_file(str(log), Present("old", 4), [b"otter", b"kelp"])
    log.write_bytes(b"otter")
    found = [mentions.in_file(str(log), Present(s, 5), [b"otter"]) for s in ("old", None, "new")]
    assert found == [False, True, True]


def test_a_waiting_hook_leaves_a_long_lag_of_keywords_to_the_next_one(memory, folder, monkeypatch):
    monkeypatch.setattr("pps_sync.engine.reconcile._TOO_FAR_BEHIND", 100)
    memory.index(vectors=False)
    write(folder, LOG, lines(0, 101))
    for when, indexed in (("if far behind", 0), ("now", 101)):
        with memory._engine.within_budget(1 << 20, when):
            assert memory._engine.read(lambda i: i.keywords.count("kelp", None)) == indexed


def test_a_hook_that_does_not_search_opens_neither_keywords_nor_tokenizer(memory, folder, home):
    write(folder, LOG, lines(0, 2))
    memory.index(vectors=False)
    write(folder, LOG, lines(0, 3))
    with Memory(folder, home=home, catch_up=False) as hook:
        with hook._engine.within_budget(1 << 20, "later"):
            assert len(texts(hook)) == 3
        assert hook._engine._indices._keywords is hook._engine.model._length_check is None


def test_a_catalog_that_lost_its_last_commit_does_not_reuse_the_keywords(folder, home):
    def index(text):
        write(folder, LOG, lines(0, 2) + jsonl({"t": T, "text": text}) * bool(text))
        with Memory(folder, home=home) as memory:
            return [len(memory.search(word, mode="keyword")) for word in ("otter", "heron")]

    index("")
    (catalog,) = home.rglob("catalog.sqlite")
    before = catalog.read_bytes()
    assert index("otter") == [1, 0]
    catalog.write_bytes(before)
    assert index("heron") == [0, 1]


@pytest.mark.parametrize("steps", [(15, 30), (25, 26, 60), (20.5, 21), (20.5, 20)])
def test_many_bad_lines_are_listed_alike_however_the_log_grew(memory, folder, steps):
    for count in steps:
        write(folder, LOG, ("oops!\n" * 60)[: int(6 * count)])
        memory.index()
        assert memory.status().problems == fresh_answers(folder, [])["status"].problems


def test_a_note_named_after_a_json_file_is_cut_again_for_a_new_model(folder, home, fake_model):
    write(folder, "package.json.md", "kelp " * 100)
    for fake_model.most_words in (200, 30):
        with Memory(folder, home=home) as memory:
            hits = memory.search("kelp", mode="keyword")
            assert max(len(hit.text.split()) for hit in hits) <= fake_model.most_words


@pytest.mark.parametrize("leaves_mount_point", [True, False])
def test_events_wait_while_the_folder_is_away(memory, folder, home, leaves_mount_point):
    write(folder, "a.md", "kelp")
    memory.log.add("before")
    memory.index()
    away = folder.rename(folder.with_name("away"))
    if leaves_mount_point:
        folder.mkdir()
    with Memory(folder, home=home) as meanwhile:
        waiting = meanwhile.log.add("gull")
        assert [hit.id for hit in meanwhile.search("gull", mode="keyword")] == [waiting["id"]]
        assert found(meanwhile, "kelp") == ["a.md"]
        assert "mount" in meanwhile.status().problems[0].message
    assert tree(folder) == {}
    if leaves_mount_point:
        folder.rmdir()
    away.rename(folder)
    with Memory(folder, home=home) as later:
        assert texts(later) == ["before", "gull"]
        assert answers(later, ["gull"]) == fresh_answers(folder, ["gull"])


def test_a_suddenly_empty_folder_keeps_its_index_until_a_rebuild(folder, home, caplog):
    note = write(folder, "a.md", "kelp")
    with Memory(folder, home=home) as memory:
        note.unlink()
        memory.index()
        assert found(memory, "kelp") == ["a.md"]
        assert "suddenly empty" in caplog.text
        memory.rebuild()
        assert (found(memory, "kelp"), memory.status().problems) == ([], [])


def test_a_missing_folder_is_not_indexed_or_rebuilt(memory, folder):
    write(folder, "a.md", "kelp")
    memory.index()
    folder.rename(folder.with_name("away"))
    for command in (memory.index, memory.rebuild):
        with pytest.raises(FolderUnavailable):
            command()
    assert found(memory, "kelp") == ["a.md"]


@pytest.mark.parametrize("interpreter", [sys.executable, "/nowhere/python"])
def test_a_long_run_shares_the_work_with_a_second_process_if_it_can(
    fake_model, memory, folder, monkeypatch, interpreter
):
    monkeypatch.setattr("pps_sync.engine.reconcile._FIRST_BATCH", 500)
    monkeypatch.setattr("pps_sync.engine.reconcile._WORTH_A_WORKER", 1000)
    monkeypatch.setattr(sys, "executable", interpreter)
    for day in range(1, 10):
        lines = [
            {"t": 1_772_000_000_000 + 100 * day + n, "text": f"kelp {day} {n}", "id": f"{day}-{n}"}
            for n in range(20)
        ]
        lines.append(
            {
                "t": 1_772_000_000_000,
                "kind": "forget",
                "text": "",
                "target": f"{day + 1}-0",
                "id": f"f{day}",
            }
        )
        write(folder, f"memory/log/2026-03-0{day}.jsonl", jsonl(*lines))
    with patch.object(Keywords, "follow", autospec=True, side_effect=Keywords.follow) as here:
        memory.index(vectors=False)
    assert here.called == (interpreter == "/nowhere/python")
    assert len(memory.search("kelp", 1000, mode="keyword")) == 9 * 20 - 8
