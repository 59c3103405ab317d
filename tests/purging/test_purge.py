"""A purge takes all of a secret and nothing else, on one device and between two."""

import json
import os
import subprocess

import pytest
import tantivy
from mcp_support import call
from purge_support import OTHER, SAID, SECRET, deliver, holders, say
from support import PPS, jsonl, pps_env, pps_json, run_pps, tree, write

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.reflect.writers.extractive.writer import ExtractiveWriter

pytestmark = pytest.mark.usefixtures("fake_model")


@pytest.mark.parametrize("symbol", [*"*[<\\`_#", "~~", "%%", " ", "é", '"'])
def test_the_offline_writers_quote_goes_however_it_was_escaped(memory, symbol):
    id = say(memory, SAID.replace(SECRET, f"Zq{symbol}plumtree"))
    say(memory, OTHER)
    memory.reflect()
    done = memory.forget(id, purge=True)
    assert len(done.cuts) == 2
    assert (holders("plumtree", memory), done.leftovers) == ([], [])
    for text in (memory.summaries.recent()[0].text, memory.crystals.recent()[0].content):
        assert OTHER in text
        assert "“[purged]”" in text


def test_a_quote_that_was_cut_short_or_carried_over_goes_too(memory):
    id = say(memory, f"I plan to hide the plumtree {'beyond the far harbour wall ' * 12}tomorrow.")
    say(memory, "We plan to bury the quince tomorrow.")
    memory.reflect()
    other = memory.search("quince", kind="message", mode="keyword")[0].id
    say(memory, OTHER)
    say(memory, "ok")
    memory.reflect()
    assert "quince tomorrow.” (carried over)" in memory.crystals.recent()[-1].content
    assert any(path.endswith(".md") for path in holders("plumtree", memory))
    memory.forget(id, purge=True)
    memory.forget(other, purge=True)
    assert holders("plumtree", memory) == holders("quince", memory) == []


def test_a_line_added_to_an_offline_summary_stays(memory, folder):
    id = say(memory, SAID)
    say(memory, OTHER)
    memory.reflect()
    path = folder / memory.summaries.recent()[0].path
    path.write_bytes(path.read_bytes() + b"Bram brings the ladder.\n")
    memory.forget(id, purge=True)
    assert holders(SECRET, memory) == []
    assert "Bram brings the ladder." in path.read_text(encoding="utf-8")


def test_a_triplet_is_made_again_from_its_other_source(memory):
    id = say(memory, "I work at Orrery Labs, and the safe opens with plumtree.")
    say(memory, "I work at Orrery Labs.")
    memory.reflect()
    memory.forget(id, purge=True)
    memory.reflect()
    assert holders("plumtree", memory) == []
    assert memory.search("Orrery", kind="triplet", mode="keyword")


@pytest.mark.parametrize(
    ("said", "written", "left"),
    [
        ("Done.", "We abandoned it. Done.", "We abandoned it. Done."),
        ("oops: python3 --hash sha256sum", "On python3, use sha256sum.", None),
        ("see src/app/core/net/io.py", "Bram owns src/app/core/net/io.py", None),
        (SAID, f"Ana gave {SECRET} to Bram.", "Ana gave [purged] to Bram."),
        (
            "My doctor found a shadow on the scan",
            "News: my *doctor* found a\nshadow on the scan. Ferry at noon.",
            "News: [purged]\n[purged]. Ferry at noon.",
        ),
        (
            "金庫の暗証番号は七五三です",
            "彼女曰く、金庫の暗証番号は七五三です。",
            "彼女曰く、[purged]。",
        ),
    ],
)
def test_only_a_real_quotation_goes_from_what_an_agent_wrote(memory, said, written, left):
    id = say(memory, said)
    memory.crystals.add(written)
    memory.forget(id, purge=True)
    assert memory.crystals.recent()[0].content.strip() == (left or written)


def test_what_is_older_or_a_persons_is_listed_with_a_command_that_removes_it(memory, folder):
    write(folder, "Router.md", f"Bought in May.\n{SAID}\n")
    older = memory.log.add(SAID, t=1_700_000_000_000)["id"]
    crystal = write(
        folder, "entities/personal/crystals/current/c.md", f"---\ncreated: 2024-01-02\n---\n{SAID}"
    )
    done = memory.forget(say(memory, SAID), purge=True)
    assert SAID in crystal.read_text()
    remedies = {leftover.remedy for leftover in done.leftovers}
    assert len(remedies) == 3
    assert {
        f"pps forget {older} --purge",
        "pps forget --purge --in Router.md --text -",
    } < remedies
    memory.forget(text=SECRET, purge=True, notes=["Router.md"])
    assert holders(SECRET, memory) == []
    assert (folder / "Router.md").read_text().startswith("Bought in May.\n")


def test_a_text_reaches_every_kind_and_field_and_the_request_holds_none_of_it(memory, folder):
    say(memory, "use hunter2 please")
    say(memory, "Logging in with hunter2.", role="assistant")
    memory._store.events.append([{"kind": "action", "input": {"argv": ["login", "hunter2"]}}])
    memory.forget(say(memory, "hidden hunter2"))
    kept = say(memory, "The hunter is back.")
    memory.crystals.add("Logged in (hunter2) at last.")
    assert len(memory.forget(text="hunter2", purge=True).ids) == 4
    assert holders("hunter2", memory) == []
    assert memory.show(kept).text == "The hunter is back."
    requests = [event for event in memory.log.show() if event.get("purge")]
    known = {"t", "kind", "ns", "text", "id", "target", "purge", "notes"}
    assert {key for request in requests for key in request} == known
    assert [r["notes"] for r in requests if "notes" in r] == [[memory.crystals.recent()[0].path]]


def test_a_session_is_planned_hidden_and_purged(memory, folder, home):
    ids = [say(memory, SAID, "one"), say(memory, "plumtree", "one")]
    kept = say(memory, OTHER, "two")
    memory.index()
    before = tree(folder)
    plan = memory.forget(session="one", purge=True, dry_run=True)
    assert (plan.ids, plan.purged, tree(folder)) == (ids, False, before)
    assert not memory._store.state.purge_traces.exists()
    assert memory.forget(session="one").ids == ids
    assert memory.forget(session="one", purge=True).ids == ids
    assert holders(SECRET, memory) == holders("plumtree", memory) == []
    assert memory.forget(ids[0], purge=True).purged
    assert memory.show(kept).text == OTHER


@pytest.mark.parametrize("by", ["id", "text", "session"])
def test_what_agents_leave_is_purged_on_every_device(memory, peer, by):
    events = [
        {"kind": "action", "text": f"Edited {SECRET}", "files": [SECRET], "sessionId": "s"},
        {
            "kind": "session_project",
            "project": "pier" if by == "text" else SECRET,
            "sessionId": "s",
        },
    ]
    ids = [event["id"] for event in memory._store.events.append(events)]
    if by != "session":  # what is remembered belongs to no conversation
        ids.append(memory.remember(SAID, everywhere=True).id)
        memory.remember(OTHER, replaces=ids[-1])
    deliver(memory, peer)
    for value in {"id": ids, "text": [SECRET], "session": ["s"]}[by]:
        peer.forget(**{by: value}, purge=True)
    deliver(peer, memory, f"memory/log/*{peer.device}*")
    deliver(memory, peer)
    assert holders(SECRET, memory, peer) == []
    assert [kept.text for kept in memory.remembered.list()] == [OTHER] * (by != "session")


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({}, InvalidInput),
        ({"id": "a", "text": "word"}, InvalidInput),
        ({"text": "e", "purge": True}, InvalidInput),
        ({"id": "a", "notes": ["a.md"]}, InvalidInput),
        ({"text": "word", "purge": True, "notes": ["missing.md"]}, NotFound),
        ({"session": "nobody's", "purge": True}, NotFound),
    ],
)
def test_bad_input_changes_nothing(memory, folder, arguments, error):
    say(memory, "a word")
    before = tree(folder)
    with pytest.raises(error):
        memory.forget(**arguments)
    assert tree(folder) == before


@pytest.mark.parametrize("job", ["summarise", "crystallise", "distil"])
def test_an_answer_is_dropped_if_its_turn_was_purged_meanwhile(memory, monkeypatch, job):
    id, real = say(memory, SAID), getattr(ExtractiveWriter, job)
    say(memory, OTHER)

    def interrupted(*arguments):
        monkeypatch.setattr(ExtractiveWriter, job, real)
        memory.forget(id, purge=True)
        return real(*arguments)

    monkeypatch.setattr(ExtractiveWriter, job, interrupted)
    memory.reflect()
    assert getattr(ExtractiveWriter, job) is real
    assert holders(SECRET, memory) == []


def test_the_indices_lose_the_words_and_vector_and_keep_an_evicted_file(memory, folder):
    note = write(folder, "ferry.md", "The ferry leaves at noon")
    id = say(memory, SAID)
    say(memory, OTHER)
    memory.index()
    state = memory._store.state
    (keywords,), (vectors,) = (
        state.index.glob("*/keywords"),
        state.vectors.glob("*/records.vectors"),
    )
    size = vectors.stat().st_size
    memory.forget(id)
    note.rename(folder / ".ferry.md.icloud")
    memory.forget(id, purge=True)
    searcher = tantivy.Index.open(str(keywords)).searcher()
    assert [searcher.doc_freq("text", word) for word in ("router", "regatta")] == [0, 1]
    segments = json.loads((keywords / "meta.json").read_bytes())["segments"]
    live = {segment["segment_id"].replace("-", "") for segment in segments}
    assert {file.stem for file in keywords.glob("*.term")} == live
    assert vectors.stat().st_size < size
    assert memory.search("ferry", mode="keyword")


def test_a_torn_line_that_holds_the_text_is_reported(memory, folder):
    torn = "memory/log/2026-03-02.personal.old-pc.jsonl"
    write(folder, torn, f'{{"t":1772442000000,"text":"{SAID}')
    assert [one.path for one in memory.forget(say(memory, SAID), purge=True).leftovers] == [torn]


@pytest.mark.parametrize(
    "place", ["archived/{}.md", "current/{}.sync-conflict-20260302-120000-ABCDEFG.md"]
)
def test_a_stale_copy_that_arrives_after_the_text_is_gone_is_cut(memory, folder, peer, place):
    id = say(memory, SAID)
    crystal = folder / memory.crystals.add(f"Ana said: {SAID}\nOther news.").path
    deliver(memory, peer)
    stale = crystal.read_bytes()
    memory.forget(id, purge=True)
    write(peer.folder, f"entities/personal/crystals/{place.format(crystal.stem)}", stale)
    deliver(memory, peer)
    deliver(peer, memory)
    deliver(memory, peer)
    assert holders(SECRET, memory, peer) == []
    assert len([p for p in holders("Other news", memory) if p.endswith(".md")]) == 2


@pytest.mark.parametrize("first", ["memory/**/*", "entities/**/*"])
def test_what_a_peer_made_while_apart_loses_only_the_quotation(memory, peer, first):
    id = say(memory, SAID)
    say(memory, OTHER)
    deliver(memory, peer)
    peer.reflect()
    peer.crystals.add(f"Ana said: {SAID}\nThe ferry is late.")
    peer.crystals.add("Nothing but the weather.")
    memory.forget(id, purge=True)
    deliver(memory, peer)
    deliver(peer, memory, first)
    deliver(peer, memory)
    deliver(memory, peer)
    assert holders(SECRET, memory, peer) == []
    texts = " ".join(crystal.content for crystal in peer.crystals.list())
    assert all(kept in texts for kept in ("lighthouse", "ferry is late", "but the weather"))
    assert memory.status().digest == peer.status().digest


def test_two_purges_of_one_crystal_at_once_both_hold(memory, folder, peer):
    one, two = say(memory, SAID), say(memory, "The door key is Mm4secondBB22")
    path = memory.crystals.add(f"{SAID}\nNews.\nThe door key is Mm4secondBB22").path
    deliver(memory, peer)
    memory.forget(one, purge=True)
    peer.forget(two, purge=True)
    copy = path.replace(".md", ".sync-conflict-20260302-120000-ABCDEFG.md")
    write(folder, copy, (peer.folder / path).read_bytes())
    deliver(peer, memory, f"memory/log/*{peer.device}*")
    for source, target in ((memory, peer), (peer, memory)):
        deliver(source, target)
    assert holders(SECRET, memory, peer) == holders("Mm4second", memory, peer) == []
    assert "News." in (folder / path).read_text()


def test_a_request_of_the_first_release_is_honoured(memory, folder):
    id = say(memory, SAID)
    path = memory.crystals.add(f"Ana said: {SAID}\nOther news.").path
    write(folder, path, (folder / path).read_text().replace(f"Ana said: {SAID}", "[purged]"))
    request = {"t": 1, "kind": "forget", "text": "", "target": id, "purge": True, "notes": [path]}
    write(folder, "memory/log/1970-01-01.personal.old-pc.jsonl", jsonl(request))
    memory.index()
    memory.upkeep()
    assert holders(SECRET, memory) == []


@pytest.mark.parametrize(("answer", "is_kept"), [(b"n\n", True), (b"y\n", False)])
def test_a_terminal_is_shown_the_plan_and_asked(memory, folder, home, answer, is_kept):
    id, (ours, theirs) = say(memory, SAID), pytest.importorskip("pty").openpty()
    os.write(ours, answer)
    command, env = [*PPS, "forget", id, "--purge"], pps_env(folder, home)
    subprocess.run(command, env=env, stdin=theirs, stdout=theirs, stderr=theirs, check=True)
    assert f"{id}  message  We decided".encode() in os.read(ours, 10_000)
    assert any(SECRET.encode() in data for data in tree(folder).values()) == is_kept
    os.close(ours)
    os.close(theirs)


def test_the_command_takes_the_text_from_stdin(memory, folder, home):
    id, where = say(memory, SAID), {"folder": folder, "home": home, "input": f"{SECRET}\n"}
    assert id in run_pps("forget", "--text", "-", "--purge", "--dry-run", **where).stdout
    done = pps_json("forget", "--text", "-", "--purge", **where)
    assert (done["ids"], done["purged"], SECRET in str(done)) == ([id], True, False)


def test_a_later_anchor_loses_its_quotation_and_an_earlier_one_does_not(memory, folder):
    early = write(
        folder, "entities/personal/memories/word_photos/a.md", f"---\ndate: 2024-01-02\n---\n{SAID}"
    )
    id = say(memory, SAID)
    late = folder / memory.anchors.save("Dawn", f"A calm day.\n{SAID}").path
    memory.forget(id, purge=True)
    assert "A calm day.\n[purged]." in late.read_text()
    assert SAID in early.read_text()


def test_the_tool_lists_and_hides_by_text_within_its_namespace(memory):
    id, other = say(memory, SAID), say(memory, SAID, ns="work")
    assert call(memory, "forget", text=SECRET, dry_run=True)["ids"] == [id]
    assert len(memory.search(SECRET, mode="keyword")) == 2
    assert call(memory, "forget", text=SECRET)["hidden"]
    assert [hit.id for hit in memory.search(SECRET, mode="keyword")] == [other]


def test_a_conflict_copy_of_another_devices_log_is_purged_where_it_lies(memory, folder):
    copy = "memory/log/2026-03-02.personal.old-pc (conflicted copy 2026-03-02 120400).jsonl"
    write(folder, copy, jsonl({"t": 1_772_442_000_000, "text": SAID, "id": "s"}))
    assert memory.forget("s", purge=True).still_held == []
    assert holders(SECRET, memory) == []


@pytest.mark.parametrize("is_deleted", [False, True])
def test_text_that_only_history_holds_is_listed_and_then_cut(memory, folder, home, is_deleted):
    def purge(*more):
        return run_pps(
            "forget", "--text", SECRET, "--purge", *more, folder=folder, home=home
        ).stdout

    write(folder, "Wifi.md", f"The code is {SECRET}\n\nThe router is upstairs.\n")
    memory.index(vectors=False)
    write(folder, "Wifi.md", "The router is upstairs.\n")
    if is_deleted:
        (folder / "Wifi.md").unlink()
    assert "Wifi.md: an earlier version" in purge()
    assert "Would cut from Wifi.md (its history)" in purge("--in", "Wifi.md", "--dry-run")
    done = purge("--in", "Wifi.md")
    assert "cut from Wifi.md (its history)" in done
    assert "may still hold" not in done
    assert memory.history.versions("Wifi.md")[0].text.startswith("The code is [purged]")
    assert "Nothing on this device holds that text" in purge()
