"""In a note's history, a purge takes all of the text and none of what else stood in its place."""

import pytest
from purge_support import SAID, SECRET, deliver, holders, say
from support import write

pytestmark = pytest.mark.usefixtures("fake_model")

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


@pytest.mark.parametrize("line", ["{}", "Password: {}"])
def test_what_stood_in_its_place_before_and_after_stays_on_every_device(memory, peer, line):
    def versions(*values):
        return [f"# Router\n\n{line.format(value)}\n" for value in values]

    first = f"It is {SECRET}, I think.\n"
    save(memory, first, *versions("on the box", SECRET), peer=peer)
    cut_secret(memory)
    deliver(memory, peer)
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
    assert (folder / "Router.md").read_bytes() == note.format("[purged]").encode()
    deliver(memory, peer)
    assert holders(SECRET, memory, peer) == []


def test_a_file_that_is_named_after_the_text_does_not_bring_it_into_the_log(memory, peer):
    path = memory.anchors.save(f"Key {SECRET}", f"We used {SECRET} today.").path
    deliver(memory, peer)
    done = memory.forget(text=SECRET, purge=True, notes=[path])
    assert "rename the file" in [leftover.remedy for leftover in done.leftovers]
    deliver(memory, peer)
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
