"""Each command, and the interface that scripts rely on."""

import shutil
from functools import partial

import pytest
from support import SAMPLE, pps_json, run_pps, tree, write


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    """The sample folder after `pps index`, for tests that only read."""
    base = tmp_path_factory.mktemp("indexed")
    device = {"folder": shutil.copytree(SAMPLE, base / "sample"), "home": base / "home"}
    report = pps_json("index", **device)
    assert report["embedded"] > 0
    assert report["vectors_pending"] == 0
    yield device
    assert tree(device["folder"]) == tree(SAMPLE)


@pytest.fixture
def ask(indexed):
    return partial(pps_json, **indexed)


def test_index_and_rebuild_embed_nothing_twice(ask):
    assert ask("index")["embedded"] == 0
    assert ask("rebuild")["embedded"] == 0


def test_vectors_can_be_put_off_and_made_again(folder, home):
    ask = partial(pps_json, folder=folder, home=home)
    write(folder, "note.md", "One passage")
    assert ask("index", "--no-vectors").items() >= {"embedded": 0, "vectors_pending": 1}.items()
    assert ask("index")["embedded"] == 1
    assert ask("rebuild", "--reembed")["embedded"] == 1


@pytest.mark.parametrize("mode", ["hybrid", "keyword", "vector"])
def test_search_gives_hits_best_first(ask, mode):
    hits = ask("search", "Ana avoids peanuts", "-n", 3, "--mode", mode)
    assert [list(hit) for hit in hits] == [
        ["id", "kind", "ns", "path", "line", "t", "title", "text", "score", "excerpt", "project"]
    ] * 3
    assert hits == sorted(hits, key=lambda hit: -hit["score"])
    assert "knowledge/people/ana.md" in [hit["path"] for hit in hits]


def test_search_filters(ask):
    assert {hit["ns"] for hit in ask("search", "mirror", "--ns", "work")} == {"work", None}
    hits = ask("search", "mirror", "--kind", "fact", "--kind", "anchor")
    assert {hit["kind"] for hit in hits} == {"fact", "anchor"}
    hits = ask("search", "mirror", "--since", "2026-03-03T00:00Z", "--until", "2026-03-04T00:00Z")
    assert hits
    assert all(1772496000000 <= hit["t"] <= 1772582400000 for hit in hits)


def test_show_expands_a_hit_and_a_path(ask):
    hit = ask("search", "humidity limit", "--mode", "keyword", "--kind", "note")[0]
    shown = ask("show", hit["id"])
    assert shown["text"] == hit["text"]
    assert shown["before"] + shown["after"]
    assert "600 litres" in ask("show", "knowledge/Power.md")["text"]


def test_links_backlinks_tags_and_broken_links(folder, home):
    ask = partial(pps_json, folder=folder, home=home)
    write(folder, "a.md", "[[b#Part]] [[nowhere]]")
    write(folder, "b.md", "# Part\n#garden/beans")
    about = ask("links", "b")
    assert [(link["source"], link["anchor_line"]) for link in about["backlinks"]] == [("a.md", 1)]
    assert ask("links", "--tag", "#garden") == ["b.md"]
    assert [link["target"] for link in ask("links", "--broken")] == ["nowhere"]


def test_status_agrees_between_devices_and_with_the_log(ask, sample, home):
    status = ask("status")
    for key in ("files", "events", "vectors_pending", "conflicts"):
        assert type(status[key]) is int
    assert status["problems"] == []
    assert status["events"] == len(ask("log", "show"))
    assert pps_json("status", folder=sample, home=home)["digest"] == status["digest"]


def test_a_bad_line_is_a_problem_and_not_a_failure(folder, home):
    path = "memory/log/2026-03-01.jsonl"
    write(folder, path, '{"t":1772355600000,"text":"sound"}\n{"t":\n')
    status = pps_json("status", folder=folder, home=home)
    assert [(p["path"], p["line"], list(p)) for p in status["problems"]] == [
        (path, 2, ["path", "line", "message"])
    ]
    assert status["events"] == 1
    assert f"{path}:2: " in run_pps("status", folder=folder, home=home).stdout


def test_log_add_and_show(folder, home):
    ask = partial(pps_json, folder=folder, home=home)
    assert ask("log", "show") == []
    options = ["--kind", "message", "--ns", "work", "--author", "Bram", "--channel", "radio"]
    later = ask("log", "add", "Over and out", *options)
    earlier = ask("log", "add", "Backdated", "--at", "2020-01-01T00:00Z")
    assert later.items() >= {"kind": "message", "author": "Bram", "channel": "radio"}.items()
    assert earlier.items() >= {"t": 1577836800000, "kind": "note", "ns": "personal"}.items()
    assert ask("log", "show") == [earlier, later]
    assert ask("log", "show", "-n", 1) == ask("log", "show", "--ns", "work") == [later]


def test_a_log_saved_as_one_json_array(folder, home):
    write(folder, "memory/log/a.jsonl", '[{"t":1772355600000,"text":"a"}, {"t":1772355600001}]')
    assert [e["text"] for e in pps_json("log", "show", folder=folder, home=home)] == ["a", ""]


@pytest.mark.parametrize("text", ["- check the north hatch", "-north", "--force is the flag"])
def test_text_that_begins_with_a_dash_is_text(folder, home, text):
    ask = partial(pps_json, folder=folder, home=home)
    assert ask("log", "add", text, "--ns=work")["text"] == text
    assert [hit["text"] for hit in ask("search", text, "-n1", "--mode", "keyword")] == [text]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["index"], "0 texts embedded"),
        (["search", "harbour", "VHF", "--explain"], "knowledge/radio.txt:"),
        (["show", "knowledge/Power.md"], "600 litres"),
        (["links", "Ferry"], "<- Home.md:"),
        (["log", "show", "--ns", "work"], "4,200 crowns"),
        (["config"], "rescan_seconds = 60"),
        (["search", "-h"], "--since"),
        (["--version"], "pps-sync, version"),
    ],
)
def test_output_for_people(indexed, command, expected):
    done = run_pps(*command, **indexed)
    assert expected in done.stdout
    assert done.stderr == ""


def test_config_sets_and_restores(home):
    ask = partial(pps_json, "config", folder=None, home=home)
    assert ask("rescan_seconds", "5") == {"rescan_seconds": 5}
    assert ask()["rescan_seconds"] == 5
    assert ask("rescan_seconds", "--unset") == {"rescan_seconds": 60}


def test_init_is_safe_to_repeat_and_later_commands_run_anywhere(tmp_path, home, monkeypatch):
    ask = partial(pps_json, folder=None, home=home)
    monkeypatch.chdir(tmp_path)
    assert ask("init", "new/notes")["created"]
    assert not ask("init", "new/notes", "--shared-log")["created"]
    assert tree(tmp_path / "new/notes") == {"pps-format.json": b'{"format": 1}\n'}
    monkeypatch.chdir(home)
    ask("log", "add", "from elsewhere")
    assert len(list(tmp_path.glob("new/notes/memory/log/*.jsonl"))) == 2
    assert [event["text"] for event in ask("log", "show")] == ["from elsewhere"]


def test_dir_outranks_the_environment_and_needs_no_init(sample, folder, home):
    assert pps_json("--dir", sample, "status", folder=folder, home=home)["folder"] == str(sample)
