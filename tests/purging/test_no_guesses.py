"""A purge takes only what it showed, and an undo brings back only what one call hid."""

import json

import pytest
from purge_support import OTHER, SAID, SECRET, deliver, holders, say
from support import jsonl, pps_json, write

from pps_sync.errors import NotFound
from pps_sync.upkeep.purge.redaction import hash_of

pytestmark = pytest.mark.usefixtures("fake_model")


def shown(memory):
    return {event["id"] for event in memory.log.show() if event["text"]}


@pytest.mark.parametrize("purge", [False, True])
@pytest.mark.parametrize(
    "fields",
    [
        {"id": "ab4471"},
        {"sessionId": "9c1e07aa-52d0-4471"},
        {"promptId": "p4471", "project": "pier-4471", "author": "u4471", "channel": "c4471"},
        {"events": ["e4471"], "replaces": "r4471", "origin": "o4471", "of": "s4471"},
        {"details": {"call_id": "4471"}, "seen": "2026-03-02T10:00:00.4471Z", "size": 4471},
    ],
)
def test_a_text_matches_no_id_or_fixed_field(memory, folder, fields, purge):
    other = {"t": 1_772_442_004_471, "id": "other", "text": OTHER, **fields}
    write(folder, f"memory/log/2026-03-02.personal.{memory.device}.jsonl", jsonl(other))
    id = say(memory, "the door code is 4471")
    done = memory.forget(text="4471", purge=purge)
    assert (done.ids, done.leftovers, shown(memory)) == ([id], [], {other["id"]})


def test_a_text_matches_nothing_in_an_event_that_only_keeps_the_books(memory):
    memory._store.events.append([{"kind": "covered", "job": "summary", "output": "4471.md"}])
    assert memory.forget(text="4471", purge=True).ids == []


def test_what_appears_after_the_plan_was_shown_is_left_and_listed(memory, folder):
    say(memory, SAID)
    edited = folder / memory.crystals.add(f"Ana gave {SECRET} to Bram.").path
    late = []

    def meanwhile(plan):
        late.append(say(memory, f"Again: {SECRET}"))
        late.append(folder / memory.crystals.add(f"Bram has {SECRET}.").path)
        edited.write_text(f"{edited.read_text()}\nAn added line.\n")
        return True

    done = memory.forget(text=SECRET, purge=True, confirm=meanwhile)
    assert shown(memory) == {late[0]}
    assert SECRET in late[1].read_text()
    assert edited.read_text().endswith("An added line.\n")
    assert {edited, late[1]} < {folder / left.path for left in done.leftovers}


def test_a_request_is_the_same_whatever_the_text_was(memory):
    def requests_for(text):
        before = len(memory.log.show())
        write(memory.folder, "Router.md", f"Password: {text}\n")
        memory.forget(text=text, purge=True, notes=["Router.md"])
        return [event | {"t": 0, "id": "", "target": ""} for event in memory.log.show()[before:]]

    (short,), (long,) = requests_for("4471"), requests_for(SAID)
    assert short == long
    assert short["cut"] == ["Router.md"]


def test_words_that_a_message_which_stays_also_holds_stay_in_its_quote(memory):
    id, similar = say(memory, SAID), SAID.replace(SECRET, "plumtree")
    say(memory, similar)
    memory.reflect()
    memory.crystals.add(f"One: {SAID}\nTwo: {similar}")
    memory.forget(id, purge=True)
    assert memory.crystals.recent()[-1].content.strip() == f"One: [purged].\nTwo: {similar}"
    assert holders(SECRET, memory) == []


def test_a_statement_made_after_the_purge_may_say_the_text_again(memory):
    say(memory, "my password is sunflower")
    memory.forget(text="sunflower", purge=True)
    later = {"t": memory._store.clock() + 5, "kind": "triplet", "text": "Ana grows a sunflower"}
    (triplet,) = memory._store.events.append([later])
    memory.upkeep()
    assert shown(memory) == {triplet["id"]}


@pytest.mark.parametrize("had_it", [True, False])
def test_only_a_device_that_never_had_the_event_drops_versions_and_only_those_named(
    memory, peer, had_it
):
    id = say(memory, SAID)
    named, other = (
        memory.crystals.add(text).path for text in (f"Draft one.\n{SAID}", "Draft two.")
    )
    for _ in range(2):
        deliver(memory, peer, "**/*" if had_it else "entities/**/*")
        for path in (named, other):
            write(memory.folder, path, (memory.folder / path).read_text().replace("Draft", "Take"))
    memory.forget(id, purge=True)
    deliver(memory, peer)
    assert holders(SECRET, peer) == []
    assert (bool(holders("Draft one", peer)), bool(holders("Draft two", peer))) == (had_it, True)


def test_a_mark_for_one_text_does_not_clear_a_late_version_that_holds_another(memory, peer):
    known = say(memory, SAID.replace(SECRET, "plumtree"))
    deliver(memory, peer)
    say(memory, SAID)
    path = memory.crystals.add(SAID).path
    stale = (memory.folder / path).read_bytes()
    assert known in memory.forget(session="s", purge=True).ids
    write(peer.folder, path, stale)
    peer.index()
    deliver(memory, peer)
    assert holders(SECRET, peer) == []


def test_a_purge_here_does_not_lose_the_words_of_one_that_has_just_arrived(memory, peer):
    id = say(memory, SAID)
    deliver(memory, peer)
    peer.crystals.add(f"Ana said: {SAID}")
    memory.forget(id, purge=True)
    for log in memory.folder.glob("memory/log/*"):
        write(peer.folder, log.relative_to(memory.folder), log.read_bytes())
    peer.forget(say(peer, OTHER), purge=True)
    peer.upkeep()
    assert holders(SECRET, peer) == []


def test_an_ordinary_word_leaves_the_history_of_a_device_that_knows_only_the_event(memory, peer):
    say(memory, "use sunflower please")
    memory.crystals.add("Logged in (sunflower) at last.")
    deliver(memory, peer)
    memory.forget(text="sunflower", purge=True)
    deliver(memory, peer)
    assert holders("sunflower", memory, peer) == []


def test_a_file_rests_on_the_events_in_its_header_whatever_its_date(memory, folder):
    id = say(memory, SAID)
    text = f"---\ncreated: 2024-01-02\nfrom: [{id}]\nquote: {{}}\n---\nThe router is locked.\n"
    file = write(folder, "entities/personal/summaries/a.md", text.format(SAID))
    (left,) = memory.forget(id, purge=True).leftovers
    assert file.read_text() == text.format('"[purged]"')
    assert "other words" in left.why


def test_stored_traces_and_a_stored_request_with_retired_fields_are_followed(memory, folder):
    id, now = say(memory, OTHER), memory._store.clock()
    trace = {"t": 1, "ns": "personal", "made": now, "hashes": [hash_of(SECRET, 5)]}
    memory._store.state.purge_traces.write_text(json.dumps({"salt": 5, "events": {id: trace}}))
    retired = {"outputs": ["a.md"], "lengths": [14], "lookalikes": 0, "places": [{}]}
    request = {"t": 1, "kind": "forget", "target": id, "purge": True, **retired}
    write(folder, "memory/log/1970-01-01.personal.old-pc.jsonl", jsonl(request))
    memory.crystals.add(f"Ana gave {SECRET} to Bram.")
    memory.index()
    memory.upkeep()
    assert holders(SECRET, memory) == holders(OTHER, memory) == []


@pytest.mark.parametrize("which", [{"text": "Orrery"}, {"session": "s"}])
@pytest.mark.parametrize("is_first", [True, False])
def test_undo_brings_back_all_that_one_call_hid_and_only_that(memory, peer, which, is_first):
    say(memory, "I work at Orrery Labs.")
    apart = say(memory, "Orrery, hm")
    memory.reflect()
    before = shown(memory)
    assert len(before) > 2  # with what reflection made
    steps = [lambda: memory.forget(apart), lambda: memory.forget(**which)]
    for step in steps if is_first else steps[::-1]:
        step()
    assert shown(memory) == set()
    deliver(memory, peer)
    assert apart not in peer.unforget(**which)
    assert shown(peer) == before - {apart}
    with pytest.raises(NotFound):
        peer.unforget(**which)


def test_undo_of_one_text_leaves_hidden_what_another_text_hid(memory):
    ids = [say(memory, text) for text in ("alpha", "alpha beta", "beta", "alpha, purged")]
    for text in ("alpha", "beta", "alpha"):
        memory.forget(text=text)
    memory.forget(ids[3], purge=True)
    assert memory.unforget(text="alpha") == ids[:1]
    assert set(memory.unforget(text="beta")) == set(ids[1:3])


def test_a_text_that_was_hidden_twice_or_within_another_is_undone_by_itself(memory):
    both, one = say(memory, "alpha beta"), say(memory, "alpha")
    for text in ("alpha", "beta", "alpha"):
        memory.forget(text=text)
    assert (memory.unforget(text="alpha"), memory.unforget(text="beta")) == ([one], [both])


def test_the_command_undoes_a_text_from_stdin(memory, folder, home):
    id, where = say(memory, SAID), {"folder": folder, "home": home, "input": f"{SECRET}\n"}
    pps_json("forget", "--text", "-", **where)
    assert pps_json("forget", "--text", "-", "--undo", **where) == {"ids": [id]}
