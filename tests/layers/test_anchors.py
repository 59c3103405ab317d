from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp_support import call
from support import pps_json, write

from pps_sync.errors import NotFound

pytestmark = pytest.mark.usefixtures("fake_model")

PHOTOS = "entities/personal/memories/word_photos"


def test_awkward_titles_round_trip(memory):
    titles = ["a: b", "CON", "🕯" * 300, "../../x", "123", "[[x]] #y", "two\nlines"]
    content = "---\nmood: calm\n---\nThe lamp."
    for title in titles:
        call(memory, "anchor_save", title=title, content=content, location="quay: north")
    listed = memory.anchors.list()
    assert sorted(anchor.title for anchor in listed) == sorted(titles)
    assert {(a.content, a.location) for a in listed} == {(content, "quay: north")}


def test_parallel_saves_under_one_title_overwrite_nothing(memory):
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda n: memory.anchors.save("dawn", f"gull {n}"), range(20)))
    assert {a.content for a in memory.anchors.list()} == {f"gull {n}" for n in range(20)}


def test_both_written_forms_are_listed_once_newest_first(memory, folder):
    plain = "# First light\n\nDate: 2026-01-08\nLocation: Main room\n\nThe lamp caught.\n"
    write(folder, f"{PHOTOS}/light.md", plain)
    write(folder, f"{PHOTOS}/light (conflicted copy).md", plain + "More.\n")
    write(folder, f"{PHOTOS}/2026-02-01_low_tide.md", "---\nlocation: quay\n---\n\nMud.")
    assert call(memory, "anchor_resync")["stats"]["added"] == 3
    listed = [(a.title, a.location) for a in memory.anchors.list()]
    assert listed == [("low tide", "quay"), ("First light", "Main room")]
    assert call(memory, "anchor_list")["disk_files"] == ["2026-02-01_low_tide.md", "light.md"]


def test_a_long_word_photo_is_one_whole_hit_and_crowds_out_no_other(memory):
    long = "\n\n".join(f"## Part {n}\n\nThe heron, the heron {n}." for n in range(30))
    memory.anchors.save("heron", long)
    memory.anchors.save("walk", "We saw a heron far off, beyond the reeds and the old boats.")
    hits = call(memory, "anchor_search", query="heron", limit=2)["results"]
    assert [hit["metadata"]["title"] for hit in hits] == ["heron", "walk"]
    assert hits[0]["content"] == long
    assert call(memory, "anchor_search", ns="work", query="heron")["results"] == []


def test_only_its_namespace_deletes_one_and_history_keeps_it(memory):
    saved = memory.anchors.save("dawn", "A gull.")
    with pytest.raises(NotFound):
        call(memory, "anchor_delete", ns="work", filename=saved.path)
    call(memory, "anchor_delete", filename=saved.filename.removesuffix(".md"))
    assert memory.anchors.list() == []
    assert "A gull." in memory.history.deleted()[0].text


def test_anchor_commands(folder, home):
    saved = pps_json("anchor", "save", "a: b", "A gull.", folder=folder, home=home)
    assert pps_json("anchor", "list", folder=folder, home=home) == [saved]
