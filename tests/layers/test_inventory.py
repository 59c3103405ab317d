from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp_support import call
from support import pps_json, run_pps, tree, write

from pps_sync.errors import NotFound

pytestmark = pytest.mark.usefixtures("fake_model")

DIR = "entities/personal/inventory"
COPY = ".sync-conflict-20260310-120000-ABCDEFG.md"


def test_awkward_names_round_trip_inside_the_namespace(memory, folder):
    attributes = {"size": 1e-07, "tags": ["#a", "[[b]]"], "note": "x: y"}
    for name in ["a: b", "con", "🌊" * 300, "../../x", "/abs", "007", "null", "[[x]] #y", "a\nb"]:
        call(memory, "inventory_add", name=name, category=name, attributes=attributes)
        item = call(memory, "inventory_get", name=name.upper(), category=name)["item"]
        assert (item["name"], item["attributes"]) == (name, attributes)
    assert all(path.startswith(DIR) for path in tree(folder) if path.endswith(".md"))
    assert call(memory, "inventory_categories")["count"] == 9
    assert call(memory, "inventory_list", ns="work")["items"] == []


def test_an_upsert_changes_only_what_was_asked(memory, folder):
    before = (
        "\ufeff---\r\n# mine\nsubcategory: old # why\r\nattributes:\r\n  a: 1\r\nname: Cape\r\n"
    )
    path = write(folder, f"{DIR}/clothing/any.md", f"{before}---\r\n\r\nWool.")
    memory.inventory.add("CAPE", "Clothing", subcategory="new", attributes={"b": 2})
    after = before.replace("old", "new").replace("\r\n  a: 1", ' {"b": 2}')
    assert path.read_bytes().decode() == f"{after}---\r\n\r\nWool."
    memory.inventory.add("cape", "clothing", description="Silk.")
    assert path.read_bytes().decode() == f"{after}---\r\n\r\nSilk.\r\n"


def test_a_file_without_a_header_is_named_by_its_title(memory, folder):
    path = write(folder, f"{DIR}/food/x.md", "# Plum jam\n\nSharp.\n")
    item = memory.inventory.add("plum jam", "food", description="Sweet.")
    assert (item.name, item.category, item.description) == ("Plum jam", "food", "Sweet.")
    assert path.read_text() == "# Plum jam\n\nSweet.\n"


def test_a_mirror_that_is_not_yaml_is_read_and_changed(memory, folder):
    header = 'name: Key #2: brass\ncategory: artifacts\nattributes: {"a": 1}\n'
    write(folder, f"{DIR}/k.md", f"---\n{header}first_seen: 2026-01-02 03:04:05\n---\n\nOld.")
    memory.inventory.add("key #2: brass", "artifacts", subcategory='a "b"')
    (row,) = call(memory, "inventory_list", category="artifacts")["items"]
    assert (row["subcategory"], row["attributes"]) == ('a "b"', {"a": 1})
    assert (row["description"], row["first_seen"]) == ("Old.", "2026-01-02T03:04:05.000Z")


def test_a_conflict_copy_is_not_listed_twice_or_overwritten(memory, folder):
    copy = write(folder, f"{DIR}/food/tea{COPY}", "# Tea\n\nGreen.\n")
    memory.inventory.add("tea", "food", description="Black.")
    assert [item.description for item in memory.inventory.items()] == ["Black."]
    assert "Green" in copy.read_text()
    call(memory, "inventory_delete", name="tea", category="food")
    assert memory.inventory.items() == []


def test_spaces_are_items_and_only_entering_writes(memory, folder):
    call(memory, "add_space", space_name="Attic", emotional_quality="still")
    memory.inventory.add("Porch", "spaces", created="2020-01-01T00:00Z")
    call(memory, "update_space", space_name="porch", description="Windy.")
    assert call(memory, "enter_space", space_name="PORCH")["description"] == "Windy."
    before = tree(folder)
    assert memory.inventory.get("porch", "spaces").t == 1_577_836_800_000
    spaces = call(memory, "list_spaces")["spaces"]
    assert [(s["name"], s["visit_count"]) for s in spaces] == [("Porch", 1), ("Attic", 0)]
    assert tree(folder) == before
    call(memory, "delete_space", space_name="attic")
    with pytest.raises(NotFound, match="Porch"):
        call(memory, "enter_space", space_name="attic")


def test_parallel_upserts_lose_no_field(memory):
    changes = [{"description": "Wool."}, {"subcategory": "winter"}, {"attributes": {"a": 1}}] * 7
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda change: memory.inventory.add("cape", "clothing", **change), changes))
    (item,) = memory.inventory.items()
    assert (item.description, item.subcategory, item.attributes) == ("Wool.", "winter", {"a": 1})


def test_the_commands(folder, home):
    place = {"folder": folder, "home": home}
    saved = pps_json("space", "add", "Attic", "--description", "-", input="Dusty.", **place)
    assert pps_json("inventory", "list", **place) == [saved]
    assert "Dusty." in run_pps("space", "enter", "attic", **place).stdout
