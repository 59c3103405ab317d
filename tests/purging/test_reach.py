"""How far a purge reaches: what it spares when repeated, and what it lists."""

import shutil

import pytest
from purge_support import SECRET, holders, say
from support import FakeClock, write

from pps_sync import Memory

pytestmark = pytest.mark.usefixtures("fake_model")

KEY = "-----BEGIN KEY-----\nb3BlbnNzaC1rZXk\nQyNTUxOQAAACDx9\n-----END KEY-----"


@pytest.fixture
def memory(folder, home):
    with Memory(folder, home=home, clock=FakeClock()) as opened:
        yield opened


def listed(done):
    return {left.id or left.path for left in done.leftovers}


def plant(memory):
    """An anchor and a crystal that had the word a day before it became a password."""
    memory.anchors.save("Garden", "We planted a sunflower by the gate.")
    memory.crystals.add("The sunflower is in the garden plan.")
    memory._engine.clock.advance(days=1)
    write(memory.folder, "Router.md", "pw sunflower\n")
    return say(memory, "my password is sunflower")


@pytest.mark.parametrize(
    ("first", "notes"), [("text", []), ("text", ["Router.md"]), ("id", ["Router.md"])]
)
def test_purging_again_still_spares_what_is_older_than_the_event(memory, folder, first, notes):
    id = plant(memory)
    memory.forget(**{"text": "sunflower"} if first == "text" else {"id": id}, purge=True)
    done = memory.forget(text="sunflower", purge=True, notes=notes)
    memory.upkeep()
    assert [cut.path for cut in done.cuts] == notes
    assert [p.name for p in folder.rglob("*.md") if "[purged]" in p.read_text()] == notes
    assert len(done.leftovers) == 3 - len(notes)


def test_an_earlier_purge_of_something_else_exposes_no_older_file(memory, folder):
    memory.forget(say(memory, SECRET), purge=True)
    memory._engine.clock.advance(days=1)
    plant(memory)
    assert memory.forget(text="sunflower", purge=True).cuts == []
    assert not any("[purged]" in path.read_text() for path in folder.rglob("*.md"))


def test_a_text_that_was_never_an_event_goes_from_what_an_agent_wrote(memory):
    memory.anchors.save("Router", "It opens with sunflower.")
    memory.forget(text="sunflower", purge=True)
    assert holders("sunflower", memory) == []


@pytest.mark.parametrize(
    ("said", "echo"),
    [
        (
            "My passphrase is correct horse battery staple. Please keep it.",
            "Noted: your passphrase is *correct horse battery staple*.",
        ),
        ("我的银行密码是蓝色龙虾八八六，请记住。", "用户说我的银行密码是蓝色龙虾八八六，已保存。"),
    ],
)
def test_an_echo_or_a_note_with_part_of_a_sentence_is_listed(memory, folder, said, echo):
    id = say(memory, said)
    reply = say(memory, echo, role="assistant")
    say(memory, "The horse needs a new battery.")
    write(folder, "Bank.md", echo)
    write(folder, "Farm.md", "The horse needs a new battery.")
    assert listed(memory.forget(id, purge=True)) == {reply, "Bank.md"}


@pytest.mark.parametrize(
    "header",
    [
        "key: |\n  " + KEY.replace("\n", "\n  "),
        "key: >\n    " + KEY.replace("\n", " ").replace(" KEY", "\n    KEY"),
        'key: "' + KEY.replace("\n", "\\n") + '"',
    ],
)
def test_a_key_of_many_lines_is_cut_from_a_header_however_yaml_holds_it(memory, folder, header):
    note = write(folder, "Server.md", f"---\nport: 22\n{header}\n---\nIn the shed.\n")
    say(memory, f"Here it is: {KEY}")
    assert listed(memory.forget(text=KEY, purge=True)) == {"Server.md"}
    memory.forget(text=KEY, purge=True, notes=["Server.md"])
    assert holders("QyNTUxOQAAACDx9", memory) == []
    assert note.read_text().startswith("---\nport: 22\nkey: ")
    assert note.read_text().endswith("\n---\nIn the shed.\n")


def test_files_that_are_not_read_as_memory_are_searched_too(memory, folder):
    write(folder, ".ppsignore", "Keys.md\narchive/\n")
    paths = {"Keys.md", "archive/2024/old.md", "logins.csv", "Router.md~", ".env"}
    for path in paths:
        write(folder, path, f"pw {SECRET}\n".encode("utf-16" if "csv" in path else "utf-8"))
    write(folder, "archive/harmless.md", "Nothing here.")
    say(memory, SECRET)
    assert listed(memory.forget(text=SECRET, purge=True)) == paths


def test_what_the_home_kept_for_a_former_path_is_listed_until_it_follows(tmp_path, home):
    old, new = tmp_path / "old", tmp_path / "new"
    Memory.init(old, home=home)
    with Memory(old, home=home) as memory:
        say(memory, SECRET)
    shutil.copytree(old, new)
    Memory.init(new, home=home)
    shutil.rmtree(old)
    with Memory(new, home=home) as memory:
        (left,) = memory.forget(text=SECRET, purge=True).leftovers
    assert "--moved-from" in left.remedy and str(old) in left.remedy
    Memory.init(new, home=home, moved_from=old)
    with Memory(new, home=home) as memory:
        memory.index()
        assert holders(SECRET, memory) == []
