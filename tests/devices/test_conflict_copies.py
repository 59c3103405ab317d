"""Copies under every provider's names: recognised, merged on read, adopted, never deleted."""

import itertools
import json
import os
import shutil

import pytest
from support import eventually, jsonl, tree, write

from pps_sync import Memory
from pps_sync.folder.layout import classify, is_written_by
from pps_sync.upkeep.rescue import remove_redundant_copies

pytestmark = pytest.mark.usefixtures("fake_model")

CERTAIN = [
    "{n}.sync-conflict-20260131-093612-ABCDEF1{e}",
    "{n}.sync-conflict-20260131-093612{e}",
    "{n}.sync-conflict-20260131-093612-ABCDEF1.sync-conflict-20260201-101010-ZZZZZZ2{e}",
    "{n} (Ana's conflicted copy 2026-01-31){e}",
    "{n} (Ana's Mac (2)'s conflicted copy 2026-01-31) (1){e}",
    "{n} (conflicted copy 2026-01-31 1){e}",
    "{n} (conflicted copy 2026-01-31) (Bram's conflicted copy 2026-02-01){e}",
    "{n} (In Konflikt stehende Kopie von Ana 2026-01-31){e}",
    "{n} (Anas in Konflikt stehende Kopie 2026-01-31){e}",
    "{n} (Ana の競合コピー 2026-01-31){e}",
    "{n} (Ana 上の問題のあるコピー 2026-01-31){e}",
    "{n} (Copie en conflit de Ana 2026-01-31){e}",
    "{n} (Copia conflictiva de Ana 2026-01-31){e}",
    "{n} (Ana의 충돌 사본 2026-01-31){e}",
    "{n} (Case Conflict){e}",
    "{n} (skiftlägeskonflikt){e}",
    "{n} (Unicode Encoding Conflict){e}",
    "{n} (normalization conflict){e}",
    "{n} (white space conflict){e}",
    "{n} (conflicted copy ana 2018-04-10 093612){e}",
    "{n} (case clash from 2026-01-31 093612){e}",
    "{n}_conflict-20180410-093612{e}",
    "{n} (Conflicted copy phone 202601310936){e}",
    "{n} [Conflict]{e}",
    "{n}{e}.conflict1",
    "{n}{e}..path2",
    "{n}{e}.path1.path2",
    "{n}{e}.conflict2.conflict1",
    "{n}.conflict1{e}",
]
AMBIGUOUS = [
    "{n} 2{e}",
    "{n} 2 2{e}",
    "{n} (1){e}",
    "{n}(1){e}",
    "{n}-DESKTOP-4F2{e}",
    "{n}-MacBook Pro de Ana-2{e}",
    "{n}-dome-pc-safeBackup-0001{e}",
    "{n} (eintvístruð útgáva 2026-01-31){e}",
]
NOTE = "# Stores\n\nThe lamp oil is in the north shed.\n\n## Ferry\n\nThe ferry leaves at {}.\n"
T = 1_772_442_000_000


def event(text, n=0, **more):
    return {"t": T + n, "kind": "note", "ns": "personal", "text": text, **more}


def texts(memory):
    memory.index()
    return [e["text"] for e in memory.log.show()]


@pytest.mark.parametrize("scheme", CERTAIN + AMBIGUOUS)
def test_each_scheme_names_a_copy_of_a_note_and_of_a_log(memory, folder, scheme):
    log = "memory/log/" + scheme.format(n="2026-03-02.personal.dome-71c2", e=".jsonl")
    write(folder, "Stores.md", NOTE.format("noon"))
    write(folder, scheme.format(n="Stores", e=".md"), NOTE.format("dusk"))
    write(folder, log, jsonl(event("only here", id="a")))
    assert texts(memory) == ["only here"]
    assert memory.status().conflicts == 1
    assert [hit.path for hit in memory.search("oil", mode="keyword")] == ["Stores.md"]
    assert len(memory.search("noon dusk", mode="keyword")) == 2
    assert classify(log).is_copy
    assert is_written_by(log, {"dome-71c2"})
    assert not is_written_by(log, {"dome-0000"})


@pytest.mark.parametrize("scheme", CERTAIN)
def test_a_certain_name_needs_no_original(scheme):
    assert classify("a/" + scheme.format(n="n", e=".md")).original == "a/n.md"


def test_a_conflicted_folder_holds_copies():
    place = classify("entities/wick (selective sync conflict)/identity.md")
    assert (place.original, place.ns) == ("entities/wick/identity.md", "wick")


@pytest.mark.parametrize(
    "name", ["Stores 2.md", "Stores (1).md", "Stores-Winter.md", "Stores (conflict resolution).md"]
)
def test_an_honest_name_from_the_same_template_is_no_conflict(memory, folder, name):
    write(folder, "Stores.md", NOTE.format("noon"))
    write(folder, name, "# Stores\n\nFlour and yeast are low.\n\n## Ferry\n\nNone in winter.\n")
    memory.index()
    assert memory.status().conflicts == 0


@pytest.mark.parametrize(
    "template",
    [
        "What did I do yesterday?\n- {0}\n\nWhat will I do today?\n- as before\n",
        "**Who was there:** Ana, Bram and Cy\n**Done since last time:** {0}\n**Up next:** {1}\n",
        "Keep it to ten minutes, and update the board first.\n## Done\n{0}\n## Next\n{1}\n",
        "---\ndate: 2026-03-0{2}\n---\nKeep it to ten minutes, and update the board first.\n{0}\n",
    ],
    ids=["questions", "labels", "fixed text", "dates"],
)
def test_notes_that_fill_in_one_template_are_each_their_own(memory, folder, template):
    for day, (name, *answers) in enumerate(
        [
            ("Standup", "Oiled the dome", "Order flour"),
            ("Standup 2", "Painted a shed", "Mend nets"),
            ("Standup 3", "Counted hens", "Call Bram"),
        ],
        1,
    ):
        write(folder, f"{name}.md", template.format(*answers, day))
    memory.index()
    assert (memory.status().conflicts, memory.status().notes) == (0, 3)


def test_a_copy_that_was_edited_in_several_places_is_still_a_copy(memory, folder):
    note = NOTE + "\nBring the post, and {} litres of milk.\n"
    write(folder, "Stores.md", note.format("noon", "two") + "Lock the gate.\n")
    write(folder, "Stores 2.md", note.format("dusk", "six") + "Feed hens.\n")
    memory.index()
    assert memory.status().conflicts == 1


def test_an_ambiguous_copy_follows_its_original_as_a_rebuild_would(memory, folder):
    write(folder, "Stores 2.md", NOTE.format("dusk"))
    counts = []
    for original in (
        None,
        NOTE.format("noon"),
        "Something else entirely.",
        NOTE.format("one"),
        None,
    ):
        (folder / "Stores.md").unlink(missing_ok=True)
        if original:
            write(folder, "Stores.md", original)
        memory._engine.reconcile(["Stores.md", *["Stores 2.md"] * (not counts)])
        counts.append(memory.status().conflicts)
    assert counts == [0, 1, 0, 1, 0]


def test_git_markers_are_a_conflict_but_an_example_of_them_is_not(memory, folder):
    markers = "<<<<<<< HEAD\nnoon\n=======\ndusk\n>>>>>>> theirs\n"
    write(folder, "ferry.md", f"# Ferry\n{markers}")
    write(folder, "git.md", f"```\n{markers}```\n")
    memory.index()
    status = memory.status()
    assert (status.conflicts, [(p.path, p.line) for p in status.problems]) == (1, [("ferry.md", 2)])


def test_the_doctor_tells_a_conflict_in_a_code_fence_from_an_example(memory, folder):
    markers = "<<<<<<< HEAD\nport 3\n=======\nport 2\n>>>>>>> theirs\n"
    write(folder, "deploy.md", "# Deploy\n```sh\nport 1\n```\n")
    write(folder, "git.md", guide := "# Git\n```\ngit pull\n```\nThen you see:\n")
    memory.index()
    write(folder, "deploy.md", f"# Deploy\n```sh\n{markers}```\n")
    write(folder, "git.md", f"{guide}```\n{markers}```\n")
    memory.index()
    (found,) = [finding for finding in memory.doctor() if finding.area == "conflicts"]
    assert (found.path, found.message.split()[:2]) == ("deploy.md", ["line", "3"])


def fact(first, last, sources):
    words = {
        "id": "person|ana|keeps bees",
        "type": "person",
        "subject": "Ana",
        "value": "keeps bees",
    }
    return words | {"firstSeen": T + first, "lastSeen": T + last, "sources": sources}


def test_copies_merge_alike_in_any_order_and_survive_pruning(tmp_path):
    files = {
        "memory/log/2026-03-02.jsonl": jsonl(event("shared")),
        "memory/log/2026-03-02 2.jsonl": jsonl(event("shared"), event("no id", 1)),
        "memory/log/2026-03-02.jsonl.conflict1": jsonl(event("no id", 1), event("id", 2, id="x")),
        "memory/facts/personal/2026-03-02.json": json.dumps([fact(5, 9, 1)]),
        "memory/facts/personal/2026-03-02 (1).json": json.dumps([fact(1, 6, 4)]),
    }
    digests = set()
    for number, order in enumerate(list(itertools.permutations(files))[::29]):
        folder, home = tmp_path / f"folder{number}", tmp_path / f"home{number}"
        Memory.init(folder, home=home)
        with Memory(folder, home=home) as memory:
            for path in order:
                write(folder, path, files[path])
                memory.index()
            digests.add(memory.status().digest)
            assert remove_redundant_copies(memory._store) == []
            assert memory.upkeep().adopted == 3
            after = tree(folder)
            assert (memory.upkeep().adopted, tree(folder)) == (0, after)
            assert files.keys() <= after.keys()
            assert len(remove_redundant_copies(memory._store)) == 3
            assert texts(memory) == ["shared", "no id", "id"]
            digests.add(memory.status().digest)
            assert memory.show(memory.search("bees", kind="fact")[0].id).fields == fact(1, 9, 4)
    assert len(digests) == 1


def test_a_copy_with_an_unreadable_line_is_never_spent(memory, folder):
    write(folder, "memory/log/2026-03-02 2.jsonl", jsonl(event("fine")) + '{"t": 1, "text": "to')
    memory.index()
    memory.upkeep()
    assert remove_redundant_copies(memory._store) == []


def test_a_copy_that_was_never_uploaded_reaches_the_other_device(memory, folder, tmp_path):
    with memory.watch():
        write(folder, "memory/log/2026-03-02_conflict-20260302-101010.jsonl", jsonl(event("mine")))
        eventually(lambda: list(folder.glob(f"memory/log/*.{memory.device}.jsonl")))
    other = shutil.copytree(folder, tmp_path / "b", ignore=shutil.ignore_patterns("*_conflict-*"))
    with Memory(other, home=tmp_path / "home-b") as peer:
        assert texts(peer) == ["mine"]


def two_events_with_the_first_saved(memory, folder):
    memory.log.add("first")
    (log,) = folder.glob("memory/log/*.personal.*")
    saved = log.read_bytes(), log.stat().st_mtime_ns - 10**9
    memory.log.add("second")
    return log, *saved


def test_a_log_restored_from_a_backup_gets_its_later_events_back(memory, folder):
    log, data, mtime = two_events_with_the_first_saved(memory, folder)
    log.write_bytes(data)
    os.utime(log, ns=(mtime, mtime))
    assert memory.upkeep().recovered == 1
    assert (texts(memory), log.read_bytes()) == (["first", "second"], data)
    assert memory.upkeep().recovered == 0


@pytest.mark.parametrize("kept", [0, 1])
def test_of_lines_with_one_id_the_earliest_is_restored(memory, folder, kept):
    memory.log.add("first")
    (log,) = folder.glob("memory/log/*.personal.*")
    states, now = [log.read_bytes()], memory.log.show()[0]["t"]
    for t in (now + 2, now + 1, now + 3):
        memory._store.events.append([event("twice", id="twice") | {"t": t}], verbatim=True)
        states.append(log.read_bytes())
    log.write_bytes(states[kept])
    os.utime(log, (1, 1))
    assert memory.upkeep().recovered == 1
    assert memory.show("twice").t == now + 1
    assert memory.upkeep().recovered == 0


def test_a_log_overwritten_by_a_twin_gets_its_events_back(memory, folder):
    log, data, _ = two_events_with_the_first_saved(memory, folder)
    log.write_bytes(data + jsonl(event("the twin's", id="twin")).encode())
    memory.upkeep()
    assert set(texts(memory)) == {"first", "second", "the twin's"}


def test_a_line_deleted_in_an_editor_stays_deleted_until_asked_for(memory, folder):
    log, data, _ = two_events_with_the_first_saved(memory, folder)
    log.write_bytes(data)
    memory.upkeep()
    assert texts(memory) == ["first"]
    assert memory.log.recover() == 1
    assert texts(memory) == ["first", "second"]


def test_nothing_is_indexed_while_the_ignore_rules_are_only_in_the_cloud(memory, folder):
    write(folder, "..ppsignore.icloud", "placeholder")
    write(folder, "private.md", "The lamp oil.")
    memory.index()
    assert memory.search("oil", mode="keyword") == []
    assert ".ppsignore" in [problem.path for problem in memory.status().problems]
