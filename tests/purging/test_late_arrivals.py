"""Wrong clocks, torn files and late news, each of which once left purged text behind."""

import os
import sqlite3
from contextlib import closing

import pytest
from purge_support import OTHER, SAID, SECRET, deliver, holders, say
from support import jsonl, write

from pps_sync.upkeep.purge import plan

pytestmark = pytest.mark.usefixtures("fake_model")

DAY = 86_400_000


@pytest.mark.parametrize("kind", ["message", "action", "remembered"])
def test_a_crystal_from_a_slow_clock_is_not_taken_for_older_than_what_it_quotes(memory, kind):
    id = say(memory, SAID, kind=kind, t=memory._store.clock() + DAY)
    memory.crystals.add("This one covers the turn.")
    memory.crystals.add(f"Ana said: {SAID}")
    memory.forget(id, purge=True)
    assert holders(SECRET, memory) == []


def test_a_misdated_event_does_not_make_a_crystal_later_than_it_is(memory):
    now = memory._store.clock()
    say(memory, OTHER, t=now + 400 * DAY)
    memory.crystals.add(SAID)
    memory.forget(say(memory, SAID, t=now + DAY), purge=True)
    assert memory.crystals.recent()[0].content.strip() == SAID


def test_words_that_another_turn_shares_do_not_spare_the_rest_of_a_quotation(memory):
    id, similar = say(memory, SAID), SAID.replace(SECRET, "plumtree")
    memory.crystals.add("This one covers the turn.")
    say(memory, similar)
    memory.crystals.add(f"Then: {SAID}\nNow: {similar}")
    memory.forget(id, purge=True)
    assert memory.crystals.recent()[-1].content.strip() == f"Then: [purged].\nNow: {similar}"


@pytest.mark.parametrize("writer", ["offline", "agent"])
def test_a_half_delivered_version_is_cut_on_a_device_that_never_had_the_event(memory, peer, writer):
    id = say(memory, SAID)
    say(memory, OTHER)
    memory.reflect() if writer == "offline" else memory.crystals.add(f"Ana said: {SAID}")
    path = memory.crystals.recent()[0].path
    whole = (memory.folder / path).read_bytes()
    write(peer.folder, path, whole[: whole.index(b" for the office")])
    peer.index()
    assert holders(SECRET, peer)
    memory.forget(id, purge=True)
    deliver(memory, peer)
    assert holders(SECRET, peer) == []


def test_a_line_that_one_purge_cut_does_not_vouch_for_a_like_line_of_another(memory, peer):
    first, second = say(memory, OTHER), say(memory, SAID)
    path = memory.crystals.add(f"{OTHER}\n{SAID}").path
    memory.forget(first, purge=True)
    half_cut = (memory.folder / path).read_bytes()
    memory.forget(second, purge=True)
    write(peer.folder, path, half_cut)
    deliver(memory, peer, "memory/**/*")
    deliver(memory, peer)
    assert holders(SECRET, peer) == []


@pytest.mark.parametrize("arrives_whole", [False, True])
def test_a_device_that_purged_a_half_delivered_lesson_does_not_know_its_words(
    memory, peer, arrives_whole
):
    kept = memory.remember(SAID, everywhere=True)
    whole = (memory.folder / kept.path).read_bytes()
    (peer if arrives_whole else memory).crystals.add(f"Ana said: {SAID}")
    write(
        peer.folder, kept.path, whole[: whole.rindex(b" router" if arrives_whole else b" to set")]
    )
    peer.forget(kept.id, purge=True)
    deliver(memory, peer, "**/*" if arrives_whole else "entities/**/*")
    deliver(peer, memory, "memory/log/*")
    deliver(memory, peer)
    assert holders(SECRET, memory, peer) == []


def test_a_message_that_arrives_after_its_request_still_gives_its_words(memory, peer):
    id = say(memory, SAID)
    stale = (memory.folder / memory.show(id).path).read_bytes()
    peer.crystals.add(f"Ana said: {SAID}")
    memory.forget(id, purge=True)
    deliver(memory, peer)
    write(peer.folder, f"memory/log/2026-03-02.personal.{memory.device} (1).jsonl", stale)
    peer.index()
    peer.upkeep()
    assert holders(SECRET, peer) == []


def test_a_lesson_that_is_deleted_as_its_request_arrives_still_gives_its_words(memory, peer):
    kept = memory.remember(SAID, everywhere=True)
    deliver(memory, peer)
    peer.crystals.add(f"Ana said: {SAID}")
    memory.forget(kept.id, purge=True)
    (peer.folder / kept.path).unlink()
    deliver(memory, peer)
    assert holders(SECRET, peer) == []


def test_a_carried_quote_leaves_the_history_of_a_device_that_saw_only_that(memory, peer):
    id = say(memory, f"We plan to bury the {SECRET} tomorrow.")
    say(memory, "ok")
    memory.reflect()
    say(memory, OTHER)
    say(memory, "ok")
    memory.reflect()
    deliver(memory, peer, "**/crystal_2.*")
    assert holders(SECRET, peer)
    memory.forget(id, purge=True)
    deliver(memory, peer)
    assert holders(SECRET, peer) == []


def test_a_copy_that_came_and_went_between_two_passes_is_cut_from_history(memory, folder):
    id = say(memory, SAID)
    crystal = folder / memory.crystals.add(f"Ana said: {SAID}").path
    stale = crystal.read_bytes()
    memory.forget(id, purge=True)
    memory.upkeep()
    copy = write(crystal.parent, f"{crystal.stem}.sync-conflict-20260302-120000-ABCDEFG.md", stale)
    memory._engine.reconcile()
    copy.unlink()
    memory._engine.reconcile()
    memory.upkeep()
    assert holders(SECRET, memory) == []


@pytest.mark.parametrize("end", [f"{SECRET} for the", SECRET[:-2], '"sessionId"'])
@pytest.mark.parametrize("is_recovered", [True, False])
def test_a_line_that_a_crash_tore_loses_the_text_too(memory, peer, end, is_recovered):
    kept, id = say(memory, OTHER), say(memory, SAID)
    deliver(memory, peer)
    (log,) = memory.folder.glob("memory/log/*")
    whole = log.read_bytes()
    log.write_bytes(whole[: whole.rindex(end.encode()) + len(end)])
    memory.index()
    if is_recovered:
        assert memory.upkeep().recovered == 1
    peer.forget(id, purge=True)
    deliver(peer, memory, f"memory/log/*{peer.device}*")
    assert holders(SECRET[:6], memory) == []
    assert memory.show(kept).text == OTHER


def test_a_slow_clock_that_never_saw_the_event_does_not_spare_a_carried_quote(memory, peer):
    later = memory._store.clock() + DAY
    id = say(memory, f"We plan to bury the {SECRET} tomorrow.", t=later)
    say(memory, "ok", t=later + 1)
    memory.reflect()
    deliver(memory, peer, "entities/**/*")
    peer.crystals.add(f"Still open: we plan to bury the {SECRET} tomorrow.")
    memory.forget(id, purge=True)
    for source, target in ((memory, peer), (peer, memory), (memory, peer)):
        deliver(source, target)
    assert holders(SECRET, memory, peer) == []


@pytest.mark.parametrize("ending", [" 2", " (1)", "-LAPTOP-a"])
def test_a_copy_of_a_summary_that_no_longer_looks_like_it_is_cut(memory, folder, ending):
    ids = say(memory, SAID), say(memory, OTHER)
    memory.reflect()
    summary = folder / memory.summaries.recent()[0].path
    stale = summary.read_bytes()
    for id in ids:
        memory.forget(id, purge=True)
    write(summary.parent, f"{summary.stem}{ending}.md", stale)
    memory.index()
    memory.upkeep()
    assert holders(SECRET, memory) == []


def test_reflection_recovers_a_rolled_back_log_before_a_purge_rewrites_it(memory, peer):
    say(memory, "Good morning.")
    id = say(memory, SAID)
    deliver(memory, peer)
    (log,) = memory.folder.glob("memory/log/*")
    old, kept = log.read_bytes(), say(memory, OTHER)
    log.write_bytes(old)
    os.utime(log, (1, 1))
    peer.forget(id, purge=True)
    for request in peer.folder.glob(f"memory/log/*{peer.device}*"):
        write(log.parent, request.name, request.read_bytes())
    memory.reflect()
    memory.upkeep()
    assert (memory.show(kept).text, holders(SECRET, memory)) == (OTHER, [])


def test_a_torn_line_that_names_its_id_goes_on_a_device_that_never_had_the_event(memory, folder):
    copy = "memory/log/2026-03-02.personal.old-pc (conflicted copy 2026-03-02 120400).jsonl"
    write(folder, copy, f'{{"t":1772442000000,"text":"{SAID}","id":"5d1c0a7be3f2')
    request = {"t": 1, "kind": "forget", "target": "5d1c0a7be3f24968a0b1", "purge": True}
    write(folder, "memory/log/1970-01-01.personal.old-pc.jsonl", jsonl(request))
    memory.index()
    memory.upkeep()
    assert holders(SECRET, memory) == []


def test_every_key_of_a_long_session_is_cut(memory):
    keys = [f"kelp{number}gull9rope" for number in range(60)]
    for key in keys:
        say(memory, f"Edited {key}", kind="action")
    memory.crystals.add(f"We touched {' and '.join(keys)}.")
    memory.forget(session="s", purge=True)
    assert holders("gull9rope", memory) == []


def test_a_summary_from_a_slow_clock_does_not_make_a_key_an_older_word(memory):
    id = say(memory, SAID, t=memory._store.clock() + DAY)
    say(memory, OTHER)
    memory.reflect()
    memory.crystals.add(f"Bram was given {SECRET}.")
    memory.forget(id, purge=True)
    assert holders(SECRET, memory) == []


QUOTING = {
    "anchor": lambda memory: memory.anchors.save("Dawn", f"A calm day.\n{SAID}"),
    "decision": lambda memory: memory.projects.decide("router", f"A calm day. {SAID}", project="p"),
}


@pytest.mark.parametrize("kind", QUOTING)
@pytest.mark.parametrize("first", ["request", "file"])
def test_a_dated_file_written_while_apart_loses_its_quotation(memory, peer, kind, first):
    id = say(memory, SAID)
    deliver(memory, peer)
    QUOTING[kind](peer)
    memory.forget(id, purge=True)
    one, other = (memory, peer) if first == "request" else (peer, memory)
    deliver(one, other)
    deliver(other, one)
    deliver(one, other)
    assert holders(SECRET, memory, peer) == []
    assert holders("A calm day.", memory) and holders("A calm day.", peer)


def test_an_anchor_written_after_the_purge_may_say_the_words_again(memory, peer):
    memory.forget(say(memory, SAID), purge=True)
    later = memory._store.clock() + DAY
    peer._store.clock = lambda: later
    path = peer.anchors.save("Dawn", SAID).path
    deliver(peer, memory)
    assert SAID in (memory.folder / path).read_text()


def test_no_copy_of_a_moved_row_stays_in_the_catalog_of_another_device(memory, peer):
    id = say(memory, SAID)
    deliver(memory, peer)
    (catalog,) = peer.home.rglob("catalog.sqlite")
    with closing(sqlite3.connect(catalog, isolation_level=None)) as db:  # as a move leaves it
        db.execute("PRAGMA secure_delete = OFF")
        db.execute("INSERT INTO problems VALUES (0, 0, ?, 0)", [SAID])
        db.execute("DELETE FROM problems WHERE file = 0")
    memory.forget(id, purge=True)
    deliver(memory, peer)
    assert holders(SECRET, memory, peer) == []


@pytest.mark.parametrize("kind", ["crystal", "anchor"])
def test_two_devices_that_both_cut_a_file_do_not_wait_for_each_other(memory, peer, kind):
    id = say(memory, SAID)
    text = f"Ana said: {SAID}"
    saved = memory.crystals.add(text) if kind == "crystal" else memory.anchors.save("Dawn", text)
    path = saved.path
    stale = (memory.folder / path).read_bytes()
    deliver(memory, peer)
    for device in (memory, peer):
        device.forget(id, purge=True)
    for source, target in ((memory, peer), (peer, memory)):
        deliver(source, target, f"memory/log/*{source.device}*")
    write(memory.folder, path, stale)  # an older version won the conflict
    memory.index()
    memory.upkeep()
    assert SECRET not in (memory.folder / path).read_text()


@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_history_loses_the_text_though_the_cut_crystal_never_arrives(memory, peer, fate):
    ids = say(memory, SAID), say(memory, OTHER)
    path = memory.crystals.add(f"The fence is done.\nAna: {SAID} Bram: {OTHER} Ring the bell.").path
    whole = (memory.folder / path).read_text()
    for text in (whole[: whole.index(" for the office")], whole):
        copy = write(peer.folder, path, text)
        peer.index()
    copy.unlink() if fate == "deleted" else copy.write_text("Another crystal.\n")
    peer.index()
    for id in ids:
        memory.forget(id, purge=True)
    deliver(memory, peer, "memory/log/*")
    assert holders(SECRET, peer) == holders("lighthouse", peer) == []
    assert bool(holders("Another crystal.", peer)) == (fate == "replaced")


@pytest.mark.parametrize("places", [7, [{}], [{"file": "crystal_1.md", "spans": "all"}]])
def test_a_request_with_malformed_places_is_still_followed(memory, folder, places):
    id = say(memory, SAID)
    request = {"t": 1, "kind": "forget", "target": id, "purge": True, "places": places}
    write(folder, "memory/log/1970-01-01.personal.old-pc.jsonl", jsonl(request))
    memory.index()
    memory.upkeep()
    assert holders(SECRET, memory) == []


def delete_from_the_log(memory, kind):
    for log in memory.folder.glob("memory/log/*"):
        lines = log.read_text().splitlines(keepends=True)
        log.write_text("".join(line for line in lines if f'"kind":"{kind}"' not in line))
    memory.index()


def test_a_triplet_that_only_the_homes_copy_of_a_log_still_holds_goes_too(memory):
    id = say(memory, f'I prefer the key "{SECRET}" for Postgres, because the old one leaked.')
    say(memory, OTHER)
    memory.reflect()
    assert any('"kind":"triplet"' in log.read_text() for log in memory.folder.glob("memory/log/*"))
    delete_from_the_log(memory, "triplet")
    memory.forget(id, purge=True)
    assert holders(SECRET, memory) == []


@pytest.mark.parametrize("is_said_again", [False, True])
def test_an_offline_quote_goes_though_the_log_has_lost_the_list_of_its_turns(memory, is_said_again):
    id = say(memory, SAID)
    say(memory, OTHER)
    if is_said_again:
        say(memory, SAID, session="later", author="Bram")
    memory.reflect()
    delete_from_the_log(memory, "covered")
    memory.forget(id, purge=True)
    written = memory.crystals.recent()[0].content
    assert (SECRET in written, OTHER in written) == (False, True)
    assert is_said_again or holders(SECRET, memory) == []


def test_a_device_that_gets_the_request_with_the_rewritten_log_still_knows_the_text(memory, peer):
    id = say(memory, SAID)
    deliver(memory, peer)
    path = peer.crystals.add(f"The gate is done.\n\nAna said: {SAID}\n").path
    memory.forget(id, purge=True)
    deliver(memory, peer)
    assert holders(SECRET, peer) == []
    assert "The gate is done." in (peer.folder / path).read_text()


def test_a_line_that_is_only_deleted_from_a_log_is_not_kept_for_its_traces(memory):
    memory.forget(say(memory, SAID))
    memory.index()
    delete_from_the_log(memory, "message")
    assert memory._store.events.purged_elsewhere() == []


def test_a_line_as_long_that_later_stands_in_a_cut_lines_place_stays_in_history(memory):
    id, quoting = say(memory, SAID), f"Ana said: {SAID}"
    path = memory.crystals.add(quoting).path
    memory.forget(id, purge=True)
    file, other = memory.folder / path, OTHER.ljust(len(quoting), "!")
    for old, new in (("Ana said:", f"{other}\nAna said:"), ("Ana said:", "Ana wrote:")):
        file.write_text(file.read_text().replace(old, new))
        memory.index()
        memory.upkeep()
    assert sum(other.encode() in old.data for old in memory._store.files.history.of(path)) == 2


def test_a_text_in_a_field_is_known_too_when_the_rewritten_log_comes_with_the_request(memory, peer):
    (event,) = memory._store.events.append([{"kind": "action", "text": "", "input": SECRET}])
    deliver(memory, peer)
    peer.crystals.add(f"Used {SECRET} to log in.\n")
    memory.forget(event["id"], purge=True)
    deliver(memory, peer)
    assert holders(SECRET, peer) == []


def test_a_purge_from_elsewhere_brings_back_no_line_that_was_deleted_on_an_earlier_day(
    memory, peer
):
    earlier = memory._store.clock() - 5 * DAY
    say(memory, "Good morning.", t=earlier)
    say(memory, OTHER, t=earlier + 1, kind="note")
    delete_from_the_log(memory, "note")
    id = say(memory, SAID)
    deliver(memory, peer)
    peer.forget(id, purge=True)
    deliver(peer, memory, f"memory/log/*{peer.device}*")
    assert not any(OTHER in log.read_text() for log in memory.folder.glob("memory/log/*"))


def test_a_lesson_found_clean_is_searched_again_only_for_a_new_purge(memory, monkeypatch):
    first, second = say(memory, OTHER), say(memory, SAID)
    memory.remember(f"Keep {SECRET} out of the logs", everywhere=True)
    memory.forget(first, purge=True)
    memory.upkeep()
    monkeypatch.setattr(plan, "_clean", set())  # as in a new process
    searched, find = [], plan.find
    monkeypatch.setattr(
        plan, "find", lambda text, *rest: searched.append(text) or find(text, *rest)
    )
    memory.remember("Indent with tabs", everywhere=True)
    memory.upkeep()
    assert [text for text in searched if SECRET in text] == []
    memory.forget(second, purge=True)
    assert holders(SECRET, memory) == []


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_a_lesson_that_arrives_after_all_was_clean_is_cut(memory, folder, is_rebuilt):
    id = say(memory, SAID)
    for number in range(20):  # the purge leaves gaps in the catalog's rows, and a rebuild none
        memory.notes.write("log.md", f"Entry {number}", overwrite=True)
        memory.index()
    memory.forget(id, purge=True)
    memory.upkeep()
    write(folder, "memory/lessons/late.md", f"---\nfrom: [{id}]\n---\nThe router takes {SECRET}.\n")
    memory.rebuild() if is_rebuilt else memory.index()
    memory.upkeep()
    assert holders(SECRET, memory) == []
