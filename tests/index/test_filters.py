"""Filters, and the project and excerpt of a hit."""

import pytest
from mcp_support import call
from support import indexing_elsewhere, jsonl, pps_json, write

from pps_sync.errors import InvalidInput
from pps_sync.index.scope import Scope

MODES = ["hybrid", "keyword", "vector"]
FILLER = "among many other things that were said on that long and rainy afternoon"
NOTES = {
    "Kitchen/soup.md": "---\ntags: [recipes/winter]\nStatus: Tested\nserves: 4\nvegan: true\n---\n",
    "Kitchen/tea.md": "---\nauthor: Zoë\nwith: ['[[Ida]]', Noor]\n---\n#Drinks ",
    "Kitchenette.md": "---\nproject: '[[Orrery]]'\nstatus: untested\n---\n",
    "projects/wick--atlas/plan.md": "",
}
EVENTS = {
    "mara": {"author": "Mara", "project": "wick--atlas", "done": True},
    "ida": {"author": "Ida", "project": "moth--lamp", "tags": ["drinks"], "done": 1},
    "odd": {"author": "Ida", "project": 7, "größe": "XL"},
    "lamp": {"project": "wick--lamp"},
}


def turn(id, text, number=0, **fields):
    about = {"id": id, "t": 1_773_144_000_000 + number, "kind": "message", "ns": "personal"}
    return about | {"text": text, "sessionId": "one"} | fields


@pytest.fixture
def crowded(fake_model, memory, folder):
    """Whatever a filter keeps matches "kettle" worse than 150 other records do."""
    for path, opening in NOTES.items():
        write(folder, path, f"{opening}A kettle, {FILLER}.\n")
    crowd = [turn(f"c{n}", f"kettle kettle {n}", 2 * n, author="Noor") for n in range(150)]
    rare = [turn(id, f"a kettle {FILLER} {id}", 9, **fields) for id, fields in EVENTS.items()]
    write(folder, "memory/log/2026-03-10.personal.other.jsonl", jsonl(*crowd, *rare))
    memory.index()
    return memory


def names(hits):
    return {hit.id if hit.kind == "message" else hit.path for hit in hits}


FILTERS = [
    ({"tag": "recipes"}, {"Kitchen/soup.md"}),
    ({"tag": "#drinks"}, {"Kitchen/tea.md", "ida"}),
    ({"tag": "recipe"}, set()),
    ({"tag": ["recipes", "drinks"]}, set()),
    ({"path": "./Kitchen/"}, {"Kitchen/soup.md", "Kitchen/tea.md"}),
    ({"path": "Kitchen"}, {"Kitchen/soup.md", "Kitchen/tea.md", "Kitchenette.md"}),
    ({"path": "%"}, set()),
    ({"where": "status=tested"}, {"Kitchen/soup.md"}),
    ({"where": {"serves": 4, "vegan": True}}, {"Kitchen/soup.md"}),
    ({"where": "with=Ida"}, {"Kitchen/tea.md"}),
    ({"where": "done=true"}, {"mara"}),
    ({"where": "größe=xl"}, {"odd"}),
    ({"author": "ida"}, {"ida", "odd"}),
    ({"author": "ZOË"}, {"Kitchen/tea.md"}),
    ({"author": "Ida", "tag": "drinks", "path": "memory/", "kind": "message"}, {"ida"}),
    ({"author": "Ida", "path": "Kitchen"}, set()),
    ({"project": "atlas"}, {"mara", "projects/wick--atlas/plan.md"}),
    ({"project": "Moth/Lamp"}, {"ida"}),
    ({"project": "orrery"}, {"Kitchenette.md"}),
    ({"project": "tlas"}, set()),
]


@pytest.mark.parametrize("mode", MODES)
def test_a_narrow_filter_finds_all_its_records_and_no_others(crowded, mode):
    found = [
        (given, names(crowded.search("kettle", 5, mode=mode, **given))) for given, _ in FILTERS
    ]
    assert found == FILTERS


@pytest.mark.parametrize("mode", MODES)
def test_a_scope_can_add_the_records_of_no_project(crowded, mode):
    scope = Scope(project="wick--atlas", or_no_project=True)
    search = crowded._store.search
    hits = search.hits(search.ranked("kettle", scope, 200, mode))
    assert {hit.project for hit in hits} == {None, "wick--atlas"}
    assert len(hits) == 150 + 5


def test_filters_follow_an_edit_even_before_it_is_committed(crowded, folder):
    with indexing_elsewhere(crowded):
        crowded.notes.write("Kitchen/new.md", "---\ntags: recipes\nproject: p\n---\nA kettle.")
        assert names(crowded.search("kettle", tag="recipes", project="p")) == {"Kitchen/new.md"}
    soup = folder / "Kitchen/soup.md"
    soup.write_text(soup.read_text().replace("tags: [recipes/winter]", "project: p"))
    crowded.index()
    assert names(crowded.search("kettle", tag="recipes")) == {"Kitchen/new.md"}
    assert names(crowded.search("kettle", project="p")) == {"Kitchen/new.md", "Kitchen/soup.md"}


def test_a_project_is_found_by_a_path_in_its_repository(crowded, tmp_path, monkeypatch):
    write(tmp_path, "work/.git/HEAD", "ref: refs/heads/main")
    write(tmp_path, "work/.git/config", '[remote "origin"]\nurl = git@example.org:wick/lamp.git')
    source = write(tmp_path, "work/src/main.py", "")
    monkeypatch.chdir(source.parent)
    for given in (".", source, str(tmp_path / "work")):
        assert names(crowded.search("kettle", project=given)) == {"lamp"}


def test_the_store_lists_the_projects_that_records_have(crowded):
    assert crowded._store.census.projects() == ["moth--lamp", "orrery", "wick--atlas", "wick--lamp"]


@pytest.mark.parametrize(
    ("given", "remedy"),
    [
        ({"where": "status"}, "KEY=VALUE"),
        ({"where": '"=1'}, "no quote"),
        ({"tag": "#"}, "blank"),
        ({"project": " "}, "blank"),
        ({"project": "lamp"}, "moth--lamp or wick--lamp"),
    ],
)
def test_a_bad_filter_names_its_remedy(crowded, given, remedy):
    with pytest.raises(InvalidInput, match=remedy):
        crowded.search("kettle", **given)


def test_the_command_and_the_tool_take_every_filter(crowded, folder, home):
    given = {"tag": "drinks", "path": "memory", "where": "done=1", "author": "Ida"}
    given |= {"project": "moth--lamp", "mode": "keyword"}
    flags = [f"--{name}={value}" for name, value in given.items()]
    printed = pps_json("search", "kettle", *flags, folder=folder, home=home)
    for hits in (printed, call(crowded, "search", query="kettle", **given)["results"]):
        assert [(hit["id"], hit["project"]) for hit in hits] == [("ida", "moth--lamp")]
    (plain,) = pps_json("search", "kettle", "-n1", "--mode=keyword", folder=folder, home=home)
    assert (plain["project"], plain["excerpt"]) == (None, plain["text"])


@pytest.mark.parametrize("mode", ["keyword", "hybrid"])
def test_a_range_of_time_finds_as_many_dated_notes_as_are_asked_for(
    fake_model, memory, folder, mode
):
    for number in range(50):
        day = "2026-03-04" if number % 2 else f"2026-03-04T12:{number:02}:00Z"
        write(folder, f"{number}.md", f"---\ndate: {day}\n---\nA heron by pond {number}.\n")
    write(folder, "earlier.md", "---\ndate: 2025-03-04\n---\nA heron.\n")
    memory.index()
    for limit in (10, 30, 50):
        hits = memory.search("heron", limit, mode=mode, since="2026-03-01", until="2026-03-08")
        assert len({hit.path for hit in hits} - {"earlier.md"}) == limit
