"""In a note's history, a purge takes all of the text and none of what else stood in its place."""

import os
import random

import pytest
from purge_support import SAID, SECRET, deliver, holders, say
from support import write

from pps_sync.formats.times import iso

pytestmark = pytest.mark.usefixtures("fake_model")

COPY = "Router.sync-conflict-20260101-101010-ABCDEFG.md"
LOOKALIKE = "moth3wren8sail"
FERRY = "The ferry leaves the north pier at seven every morning."


def save(memory, *texts, path="Router.md", peer=None):
    for text in texts:
        write(memory.folder, path, text)
        memory.index(vectors=False)
        if peer:
            deliver(memory, peer)


def history(memory, path="Router.md"):
    return [version.text for version in memory.history.versions(path)]


def cut_secret(memory):
    return memory.forget(text=SECRET, purge=True, notes=["Router.md"])


def back(memory):
    return [one.path for one in memory.doctor() if "holds purged text again" in one.message]


def doubts(memory):
    found = [
        [one.path for one in report if "history here may still hold" in one.message]
        for report in (memory.doctor(), memory.status().problems)
    ]
    assert found[0] == found[1]
    return found[0]


def finish(memory, peer, path="Router.md"):
    """The peer never had the text, so it keeps its history and asks for the command."""
    deliver(memory, peer)
    assert holders(SECRET, peer)
    assert doubts(peer) == [path]
    peer.forget(text=SECRET, purge=True, notes=[path])
    deliver(peer, memory)
    assert doubts(memory) == doubts(peer) == []


@pytest.mark.parametrize("line", ["{}", "Password: {}"])
def test_what_stood_in_its_place_before_and_after_stays_on_every_device(memory, peer, line):
    def versions(*values):
        return [f"# Router\n\n{line.format(value)}\n" for value in values]

    first = f"It is {SECRET}, I think.\n"
    save(memory, first, *versions("on the box", SECRET), peer=peer)
    cut_secret(memory)
    finish(memory, peer)
    save(memory, *versions("ask Ana"), "Gone.\n", peer=peer)
    memory.forget(say(memory, "Another matter entirely."), purge=True)  # one more pass
    deliver(memory, peer)
    kept = versions("on the box", "[purged]", "[purged]", "ask Ana")
    assert history(memory) == history(peer) == ["It is [purged], I think.\n", *kept, "Gone.\n"]


@pytest.mark.parametrize("is_first", [True, False])
def test_naming_a_note_does_not_open_it_to_other_purges(memory, is_first):
    save(memory, f"{FERRY}\nPassword: {SECRET}\n")
    steps = [lambda: cut_secret(memory), lambda: memory.forget(say(memory, FERRY), purge=True)]
    for step in steps if is_first else steps[::-1]:
        step()
    assert set(history(memory)) == {f"{FERRY}\nPassword: [purged]\n"}


def test_a_deleted_anchor_loses_its_quotation(memory):
    id = say(memory, SAID)
    path = memory.anchors.save("Dawn", f"A calm day. {SAID}").path
    memory.index(vectors=False)
    (memory.folder / path).unlink()
    assert [cut.path for cut in memory.forget(id, purge=True).cuts] == [path]
    assert holders(SECRET, memory) == []
    assert holders("A calm day.", memory)


def test_a_note_is_cut_under_its_earlier_names(memory, folder):
    save(memory, f"Password: {SECRET}\n", path="Untitled.md")
    for old, new in [("Untitled.md", "Wifi.md"), ("Wifi.md", "Router.md")]:
        (folder / old).rename(folder / new)
        memory.index(vectors=False)
    assert cut_secret(memory).leftovers == []
    assert holders(SECRET, memory) == []


def test_a_header_is_cut_when_asked_and_every_line_keeps_its_end(memory, peer, folder):
    note = "---\r\npassword: {}\r\n---\r\nIn the hall.\nBy the door.\r\n"
    save(memory, note.format(SECRET).encode(), peer=peer)
    assert cut_secret(memory).leftovers == []
    assert (folder / "Router.md").read_bytes() == note.format('"[purged]"').encode()
    finish(memory, peer)
    assert holders(SECRET, memory, peer) == []


def test_a_file_that_is_named_after_the_text_does_not_bring_it_into_the_log(memory, peer):
    path = memory.anchors.save(f"Key {SECRET}", f"We used {SECRET} today.").path
    deliver(memory, peer)
    done = memory.forget(text=SECRET, purge=True, notes=[path])
    assert "rename the file" in [leftover.remedy for leftover in done.leftovers]
    finish(memory, peer, path)
    assert not any("#" in held or held.endswith(".jsonl") for held in holders(SECRET, memory, peer))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("secret", [SECRET, "пароль-от-сарая"])
def test_an_earlier_version_is_listed_in_any_encoding(memory, secret, encoding):
    save(memory, f"Password: {secret}\n".encode(encoding), "Gone.\n")
    assert [left.path for left in memory.forget(text=secret, purge=True).leftovers] == ["Router.md"]


@pytest.mark.parametrize("line", ["{}", "Password: {}"])
def test_a_device_that_missed_the_text_keeps_what_it_saw_in_its_place(memory, peer, line):
    seen, missed, marked = (
        f"# Router\n\n{line.format(v)}\n" for v in ("on the box", SECRET, "[purged]")
    )
    save(memory, seen, peer=peer)
    save(memory, missed)
    cut_secret(memory)
    deliver(memory, peer)
    assert history(peer) == [seen, marked]


@pytest.mark.parametrize("seen", ["ab", "a", "b"])
def test_a_device_that_never_had_the_text_guesses_nothing(memory, peer, seen):
    versions = {"a": f"Password: {LOOKALIKE}\n", "b": f"Password: {SECRET}\n"}
    for name, text in versions.items():
        save(memory, text, peer=peer if name in seen else None)
    cut_secret(memory)
    deliver(memory, peer)
    assert history(peer) == [*(versions[name] for name in seen), "Password: [purged]\n"]
    assert doubts(peer) == ["Router.md"]


def test_a_device_that_has_the_event_cuts_the_notes_history_itself(memory, peer):
    say(memory, SAID)
    save(memory, f"Password: {SECRET}\n", peer=peer)
    cut_secret(memory)
    deliver(memory, peer)
    assert holders(SECRET, memory, peer) == doubts(peer) == []


def test_a_device_that_cannot_find_the_text_says_so_until_it_is_purged_there(memory, peer):
    save(memory, f"It is {SECRET}, I think.\n", peer=peer)
    save(memory, f"Password: {SECRET}\n")
    cut_secret(memory)
    deliver(memory, peer)
    assert (doubts(memory), doubts(peer)) == ([], ["Router.md"])
    cut_secret(peer)
    deliver(peer, memory)
    assert holders(SECRET, memory, peer) == doubts(memory) == doubts(peer) == []


def test_another_device_cuts_a_note_under_its_earlier_name(memory, peer):
    save(memory, f"It is {SECRET}.\n", f"Password: {SECRET}\n", path="Untitled.md", peer=peer)
    for device in (memory, peer):
        (device.folder / "Untitled.md").rename(device.folder / "Router.md")
        device.index(vectors=False)
    cut_secret(memory)
    finish(memory, peer)
    assert holders(SECRET, memory, peer) == doubts(peer) == []


@pytest.mark.parametrize("place", ["memories/word_photos/Dawn.md", "journals/Dawn.md"])
@pytest.mark.parametrize("seen", ["A calm day on the water.", SAID])
def test_a_dated_file_keeps_its_history_and_is_reported_on_a_device_that_slept(
    memory, peer, place, seen
):
    path, id = f"entities/personal/{place}", say(memory, SAID)
    created = iso(memory.show(id).t)
    first, second = (f"---\ncreated: {created}\n---\n{text}\n" for text in (seen, SAID))
    save(memory, first, path=path)
    deliver(memory, peer, path)
    save(memory, second, path=path)
    assert [cut.path for cut in memory.forget(id, purge=True).cuts] == [path]
    deliver(memory, peer)
    assert first in history(peer, path)
    assert doubts(peer) == [path]


@pytest.mark.parametrize("seed", range(int(os.environ.get("PPS_TEST_HISTORIES", "12"))))
def test_a_device_that_missed_versions_loses_no_other_word_and_hides_no_leftover(
    memory, peer, seed
):
    rng = random.Random(seed)
    shapes = ["{}", "Password: {}", "It is {}, I think.", "- {} (hall)"]
    lines = [(rng.choice(shapes), f"first{at}") for at in range(3)]
    for step in range(rng.randint(2, 7)):
        at, word = rng.randrange(len(lines)), f"moth{step}wren8sail" + "s" * rng.randrange(2)
        shape, word = rng.choice([(lines[at][0], word)] * 3 + [(rng.choice(shapes), lines[at][1])])
        lines[at : at + rng.choice((0, 1, 1, 1))] = [(shape, word)]
        text = "".join(f"{shape.format(word)}\n" for shape, word in lines)
        save(memory, text, peer=peer if rng.random() < 0.6 else None)
    secret = rng.choice([word for _, word in lines if word.startswith("moth")] or [lines[0][1]])
    before = history(peer) if peer._store.files.history.of("Router.md") else []
    memory.forget(text=secret, purge=True, notes=["Router.md"])
    deliver(memory, peer)
    assert history(peer)[: len(before)] == before
    assert not holders(secret, peer) or doubts(peer) == ["Router.md"]


@pytest.mark.parametrize("path", ["Router.md", COPY])
def test_an_edit_made_while_apart_that_brings_the_text_back_is_reported(memory, path):
    save(memory, f"Password: {SECRET}\n")
    cut_secret(memory)
    assert back(memory) == []
    save(memory, f"Password: {SECRET}\nIn the hall.\n", path=path)
    assert back(memory) == [path]
    memory.forget(text=SECRET, purge=True, notes=[path])
    assert back(memory) == holders(SECRET, memory) == []


def test_a_tag_that_differs_from_the_text_in_case_stays_and_is_not_reported(memory):
    note = "---\ntags: [lighthouse]\n---\nPassword: {}\n"
    save(memory, note.format("Lighthouse"))
    memory.forget(text="Lighthouse", purge=True, notes=["Router.md"])
    assert set(history(memory)) == {note.format("[purged]")}
    assert back(memory) == []


def test_words_that_the_other_device_never_saw_stay(memory, peer):
    save(peer, "Door: 1984\nBuilt in 1984.\n")
    save(peer, "Door: on the card\nBuilt in 1984.\n", peer=memory)
    before = history(peer)
    save(memory, "Door: 7731\nBuilt in 1984.\n")
    memory.forget(text="7731", purge=True, notes=["Router.md"])
    deliver(memory, peer)
    assert history(peer) == [*before, "Door: [purged]\nBuilt in 1984.\n"]


def test_words_that_lost_a_conflict_with_the_text_stay(memory, peer):
    save(memory, "Password: none\n", peer=peer)
    save(memory, f"Password: {SECRET}\n")
    save(peer, rival := f"Password: {LOOKALIKE}\n")
    cut_secret(memory)
    (peer.folder / "Router.md").rename(peer.folder / COPY)
    deliver(memory, peer)
    assert rival in history(peer)
    assert history(peer, COPY) == [rival]
    assert doubts(peer) == ["Router.md"]


@pytest.mark.parametrize(("first", "last"), [(SECRET, f"`{SECRET}`"), (SECRET.upper(), SECRET)])
def test_another_device_cuts_the_text_in_any_case_or_markup(memory, peer, first, last):
    save(memory, f"Password: {first}\n", f"Password: {last}\n", peer=peer)
    cut_secret(memory)
    finish(memory, peer)
    assert holders(SECRET, memory, peer) == doubts(peer) == []


def test_a_name_that_only_the_other_device_knew_is_cut_too(memory, peer):
    save(peer, f"Password: {SECRET}\n", path="Untitled.md")
    (peer.folder / "Untitled.md").rename(peer.folder / "Router.md")
    peer.index(vectors=False)
    deliver(peer, memory)
    cut_secret(memory)
    finish(memory, peer)
    assert holders(SECRET, memory, peer) == []


def test_no_other_purge_ends_a_doubt(memory, peer):
    save(memory, f"Wifi: {LOOKALIKE}\nIt is {SECRET}\nPin: 998877\n", peer=peer)
    save(memory, f"Wifi: {LOOKALIKE}\nAdmin: {SECRET}\nPin: 998877\n")
    for text in (LOOKALIKE, SECRET):
        memory.forget(text=text, purge=True, notes=["Router.md"])
    deliver(memory, peer)
    assert doubts(peer) == ["Router.md"]
    peer.forget(text="998877", purge=True, notes=["Router.md"])
    assert doubts(peer) == ["Router.md"]


def test_a_note_that_was_renamed_before_its_cut_arrived_is_in_doubt(memory, peer):
    save(memory, f"Password: {SECRET}\n", peer=peer)
    cut_secret(memory)
    (memory.folder / "Router.md").rename(memory.folder / "Wifi.md")
    (peer.folder / "Router.md").unlink()
    deliver(memory, peer)
    assert doubts(peer) == ["Router.md"]
    cut_secret(peer)
    assert holders(SECRET, peer) == doubts(peer) == []


def test_a_device_that_first_saw_the_note_cut_has_no_doubt(memory, peer):
    save(memory, f"Password: {SECRET}\n- [ ] Buy a cable\n")
    cut_secret(memory)
    deliver(memory, peer)
    save(peer, "Password: [purged]\n- [x] Buy a cable\n")
    assert doubts(peer) == []
