import pytest
from mcp_support import call
from support import pps_json, tree, write

from pps_sync.errors import FileChanged, FolderUnavailable, InvalidInput, NotFound

pytestmark = pytest.mark.usefixtures("fake_model")


def test_replacing_needs_the_current_version(memory, folder):
    path = call(memory, "note_write", path="ferry", content="At nine.")["path"]
    assert path == "knowledge/ferry.md"
    with pytest.raises(FileChanged):
        call(memory, "note_write", path="Ferry", content="At ten.")
    stale = call(memory, "read", id="ferry")["version"]
    write(folder, path, "At noon.\n")
    with pytest.raises(FileChanged):
        call(memory, "note_write", path=path, content="At ten.", version=stale, overwrite=True)
    call(
        memory,
        "note_write",
        path=path,
        content="At ten.",
        version=call(memory, "read", id=path)["version"],
    )
    assert (folder / path).read_text() == "At ten.\n"


def test_an_append_keeps_every_byte_before_it(memory, folder):
    odd = [
        b'---\ndescription: "a "b" c"\n---\nBody',
        b"\xef\xbb\xbf---\r\n# why\r\nzip: 01234\r\n---\r\nBody\n",
        "Wide\r\n".encode("utf-16"),
    ]
    for number, data in enumerate(odd):
        write(folder, f"{number}.md", data)
        call(memory, "note_append", path=f"{number}.md", content="Café 🕯")
        assert (folder / f"{number}.md").read_bytes().startswith(data)
        assert memory.notes.read(f"{number}.md").text.endswith("\n\nCafé 🕯\n")


def test_no_path_reaches_outside_the_namespace(memory, folder, tmp_path):
    write(folder, "entities/work/identity.md", "secret")
    write(folder, ".ppsignore", "drafts/\n")
    (folder / "door").symlink_to(folder / "entities/work")
    before = tree(folder)
    for path in (
        "../x.md", str(tmp_path / "x.md"), "entities/work/identity.md", "Entities/WORK/x.md",
        "entities./work/x.md", "entities/personal/../work/identity.md", "door/identity.md",
        "entities/personal/config/x.md", "entities/personal/Cache/x.md", "memory/x.md",
        "Locks/x.md", ".obsidian/x.md", "drafts/x.md", "other/x.txt", "a/\0.md", "..", " ",
    ):  # fmt: skip
        with pytest.raises(InvalidInput):
            call(memory, "note_append", path=path, content="x")
        with pytest.raises(InvalidInput):
            call(memory, "read", id=path)
    assert tree(folder) == before


def test_awkward_names_round_trip(memory):
    for name in ("a: b", "CON", "🕯" * 300):
        call(memory, "note_write", path=name, content=name)
        assert call(memory, "read", id=name)["text"] == f"{name}\n"


def test_an_evicted_note_is_not_taken_for_a_missing_one(memory, folder):
    write(folder, "knowledge/.ferry.md.icloud", "")
    with pytest.raises(FolderUnavailable, match="cloud"):
        memory.notes.append("ferry", "x")


def test_a_long_event_or_note_can_be_read_whole(memory):
    text = "".join(f"wave {n}\n" for n in range(4000))
    for id in (memory.log.add(text)["id"], memory.notes.write("waves", text).path):
        pages = [call(memory, "read", id=id)]
        while pages[-1]["next_offset"]:
            pages.append(call(memory, "read", id=id, offset=pages[-1]["next_offset"]))
        assert len(pages) > 1
        assert "".join(page["text"] for page in pages) == text
    assert call(memory, "read", id="waves", line=3, lines=2)["text"] == "wave 2\nwave 3\n"


def test_forgetting_a_hit_and_undoing_it(memory):
    memory.log.add("the walrus sleeps")
    (hit,) = call(memory, "search", query="walrus")["results"]
    for tool in ("forget", "read"):
        with pytest.raises(NotFound):
            call(memory, tool, ns="work", id=hit["id"])
    call(memory, "forget", id=hit["id"])
    assert call(memory, "search", query="walrus")["results"] == []
    call(memory, "forget", id=hit["id"], undo=True)
    assert call(memory, "search", query="walrus")["results"] == [hit]


def test_backlinks_leave_out_other_namespaces(memory):
    memory.notes.write("ferry", "At nine.")
    memory.notes.write("entities/work/plan.md", "[[ferry]]", ns="work")
    assert len(call(memory, "note_links", ns="work", path="ferry")["backlinks"]) == 1
    assert call(memory, "note_links", path="ferry")["backlinks"] == []


def test_note_commands(folder, home):
    place = {"folder": folder, "home": home}
    pps_json("note", "append", "ferry", "- at nine", **place)
    assert pps_json("note", "read", "ferry", **place)["text"] == "- at nine\n"
    assert pps_json("note", "delete", "ferry", **place) == {"deleted": "knowledge/ferry.md"}
