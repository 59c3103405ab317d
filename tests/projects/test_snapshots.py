"""Snapshots in a shared folder: which one answers, and how search, the graph and SQL see it."""

import json
import shutil

import pytest
from msgspec.structs import replace
from support import FakeClock, tree, write

from pps_sync import Memory
from pps_sync.errors import InvalidInput, NotFound
from pps_sync.formats.projects import encoding
from pps_sync.projects.snapshots import Snapshots

pytestmark = pytest.mark.usefixtures("fake_model")

NAME = "wick--orrery"


def checkout(path, code, url="https://wick:hush@git.example/wick/orrery.git"):
    write(path, ".git/HEAD", "ref: refs/heads/main\n")
    write(path, ".git/config", f'[remote "origin"]\n\turl = {url}\n' if url else "")
    write(path, "gears/train.py", code)
    write(path, "run.py", "import flask\ndef main(): pass\n")
    return path


def store(memory):
    return Snapshots(memory._store)


def symbols(memory, query):
    return [hit.title.rpartition(".")[2] for hit in memory.search(query, kind="symbol")]


@pytest.fixture
def repo(tmp_path):
    return checkout(tmp_path / "here", "def countGearTeeth(): pass\ndef turn_moon_dial(): pass\n")


@pytest.fixture
def other(memory, folder, tmp_path):
    """A second device, whose clock is months behind."""
    with Memory(folder, home=tmp_path / "other-home", clock=FakeClock()) as opened:
        yield opened


def test_a_device_writes_its_two_files_without_paths_or_credentials(memory, folder, repo):
    store(memory).learn(repo)
    device, written = memory.status().device, tree(folder / "projects" / NAME)
    assert set(written) == {f"learned/{device}.json", f"blueprint.{device}.md"}
    assert b"Written by `pps learn`" in written[f"blueprint.{device}.md"]
    assert not any(b"hush" in data or bytes(repo) in data for data in written.values())
    assert memory.status().problems == []


def test_an_unchanged_repository_is_not_written_or_indexed(memory, folder, repo, monkeypatch):
    store(memory).learn(repo)
    memory.index()
    before = tree(folder)
    monkeypatch.delattr(encoding, "parse_snapshot")
    assert not store(memory).learn(repo).is_changed
    memory.index()
    assert tree(folder) == before


def test_symbols_are_found_only_on_request_and_need_no_vectors(memory, repo, fake_model):
    store(memory).learn(repo)
    assert memory.index().vectors_pending == 0
    assert not any("countGearTeeth" in text for text in fake_model.embedded)
    assert symbols(memory, "teeth") == symbols(memory, "countGearTeeth")[:1] == ["countGearTeeth"]
    assert symbols(memory, '"moon dial"') == ["turn_moon_dial"]
    memory.log.add("The dentist counted my teeth")
    assert [hit.kind for hit in memory.search("teeth", mode="keyword")] == ["note"]
    assert "symbol" not in {hit.kind for hit in memory.search("countGearTeeth")}
    both = memory.search("teeth", kind=["note", "symbol"], ns="personal")
    assert {hit.kind for hit in both} == {"note", "symbol"}


def test_symbols_do_not_change_the_scores_of_other_hits(memory, folder, repo):
    for text in ("My teeth ache", "The moon is up", "Teeth and the moon"):
        memory.log.add(text)
    store(memory).learn(repo)

    def scores():
        memory.index()
        return [memory.search("moon teeth", mode="keyword", ns=ns) for ns in (None, "personal")]

    with_symbols = scores()
    shutil.rmtree(folder / "projects" / NAME / "learned")
    assert scores() == with_symbols
    assert symbols(memory, "teeth") == []


def test_devices_on_two_branches_agree_and_do_not_fight(memory, other, folder, repo, tmp_path):
    branch = checkout(
        tmp_path / "there", "def oil_bearing(): pass\n", "git@git.example:wick/orrery"
    )
    store(memory).learn(repo)
    store(other).learn(branch)
    before = tree(folder)
    assert store(memory).learn(repo).answering_device == other.status().device
    assert tree(folder) == before
    assert store(memory).current(NAME) == store(other).current(NAME)
    for device in (memory, other):
        assert symbols(device, "teeth bearing") == ["oil_bearing"]
    store(memory).learn(repo, force=True)
    other.index()
    assert symbols(other, "teeth bearing") == ["countGearTeeth"]
    other.rebuild()
    assert symbols(other, "teeth bearing") == ["countGearTeeth"]


def test_of_equally_new_snapshots_the_last_tag_answers(memory, other, repo):
    store(memory).learn(repo)
    snapshot = store(memory).current(NAME)
    store(other)._write(snapshot)
    last = max(memory.device, other.device)
    for device in (memory, other):
        device.index()
        assert store(device).current(NAME) == replace(snapshot, device=last)
        assert store(device).summary(NAME) == replace(snapshot, device=last, concepts=[])


def test_a_given_name_is_found_again_by_remote_or_path(memory, other, repo, tmp_path, monkeypatch):
    store(memory).learn(repo, name="Brass")
    clone = checkout(tmp_path / "there", "", "git@git.example:wick/orrery")
    other.index()
    assert store(other).find(clone / "gears" / "train.py") == "brass"
    assert store(other).learn(clone).project == "brass"
    private = checkout(tmp_path / "private", "", None)
    store(memory).learn(private, name="dome")
    monkeypatch.chdir(private / "gears")
    assert store(memory).find(None) == store(memory).learn(private).project == "dome"
    checkout(clone, "", "git@git.example:bram/orrery")
    with pytest.raises(NotFound, match="brass"):
        store(other).find(clone)


def test_an_owner_is_needed_only_where_two_have_the_name(memory, repo, tmp_path):
    store(memory).learn(repo)
    assert store(memory).find("orrery") == NAME
    store(memory).learn(checkout(tmp_path / "fork", "", "git@git.example:bram/orrery"))
    assert store(memory).find("Wick/Orrery") == NAME
    with pytest.raises(NotFound, match=f"bram--orrery, {NAME}"):
        store(memory).find("orrery")


def test_bad_snapshots_are_problems_and_the_sound_one_answers(memory, folder, repo):
    store(memory).learn(repo)
    (own,) = (folder / "projects" / NAME / "learned").iterdir()
    sound = own.read_bytes()
    bad = {
        "cut": sound[:200],
        "far": json.dumps(json.loads(sound) | {"learned": 10**30}),
        "list": "[]",
        "next": '{"format": 2}',
    }
    for device, data in bad.items():
        write(own.parent, f"{device}.json", data)
    memory.index()
    problems = memory.status().problems
    assert [p.path.rpartition("/")[2] for p in problems] == [f"{name}.json" for name in bad]
    assert "upgrade" in problems[-1].message
    assert store(memory).current(NAME).device == own.stem
    own.write_bytes(sound[:200])
    assert store(memory).current(NAME) is None
    assert store(memory).learn(repo).is_changed
    own.write_text('{"format": 2}')
    with pytest.raises(InvalidInput, match="upgrade"):
        store(memory).learn(repo)


def test_a_symbol_is_explored_by_name_unless_a_memory_has_that_name(memory, tmp_path):
    code = "class Gear: pass\nclass Crown(Gear):\n def spin(self): oil(); len([])\n"
    repo = checkout(tmp_path / "here", f"{code}def oil(): pass\ndef apart(): len([])\n")

    def around(name, depth=1):
        facts = memory.texture.explore(name, depth=depth)
        return {(f.subject.split(".")[-1], f.predicate, f.object.split(".")[-1]) for f in facts}

    store(memory).learn(repo)
    assert ("Crown", "INHERITS", "Gear") in around("gear")
    assert ("spin", "CALLS", "oil") in around("oil")
    assert ("Crown", "CONTAINS", "spin") in around("oil", depth=2) - around("oil")
    assert memory.show(memory.texture.explore("apart")[0].id).kind == "symbol"
    assert not any("apart" in edge for edge in around("spin", depth=2))

    write(repo, "gears/train.py", "def oil(): pass\n")
    store(memory).learn(repo)
    assert ("spin", "CALLS", "oil") not in around("oil")
    with pytest.raises(NotFound):
        around("Crown")

    memory.texture.add_triplet("Ana", "BUYS", "oil")
    assert around("oil", depth=3) == {("Ana", "BUYS", "oil")}


def test_the_graph_has_the_project_and_not_its_symbols(memory, other, folder, repo, tmp_path):
    old = checkout(tmp_path / "old", "import django\n")
    store(other).learn(old)
    for kind in ("decisions", "sessions", "insights"):
        write(folder, f"projects/{NAME}/{kind}/a.md", f"# One of the {kind}")
    store(memory).learn(repo)
    edges = {(f.predicate, f.object) for f in memory.texture.explore(NAME, depth=3)}
    assert edges == {
        *((f"{kind}_OF", NAME) for kind in ("BLUEPRINT", "DECISION", "WORK", "INSIGHT")),
        ("USES", "Python"),
        ("USES", "Flask"),
        ("HAS_ENTRY_POINT", "run.py"),
        *(("HAS_FEATURE", f.name) for f in store(memory).summary(NAME).blueprint.features),
    }


@pytest.mark.parametrize(
    ("column", "source", "expected"),
    [
        ("line_range ->> 'start'", "semantic_concepts WHERE concept_name = 'turn_moon_dial'", 2),
        ("frequency", "developer_patterns WHERE pattern_content ->> 'case' = 'camelCase'", 1),
        ("primary_files ->> 0", "feature_map WHERE feature_name = 'gears'", "gears/train.py"),
        ("framework", "entry_points WHERE file_path = 'run.py'", "Flask"),
        ("file_count", "key_directories WHERE directory_path = 'gears'", 1),
    ],
)
def test_sql_has_the_answering_snapshot_once(memory, other, repo, column, source, expected):
    store(memory).learn(repo)
    store(other).learn(repo, force=True)
    rows = other.sql(f"SELECT project_path, {column} AS found FROM {source}")
    assert rows == [{"project_path": NAME, "found": expected}]


def test_a_blueprint_is_one_hit_and_its_parts_are_symbols(memory, repo):
    store(memory).learn(repo)
    [hit] = memory.search("flask gears train python", mode="keyword")
    assert (hit.kind, "Flask" in hit.text) == ("blueprint", True)
    assert memory.search("train", mode="keyword") == []
    assert "gears/train.py" in memory.show(hit.path).text
    for query, start in (("feature gears", "feature in"), ("camelCase", "pattern in")):
        assert memory.search(query, kind="symbol")[0].text.startswith(start)
