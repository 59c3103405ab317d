import json
import shutil

import import_sources as build
import pytest
from import_sources import ms
from import_support import counts, reasons
from support import tree, write

from pps_sync import Memory
from pps_sync.errors import InvalidInput

pytestmark = pytest.mark.usefixtures("fake_model")


def test_unseen_line_by_line(memory, tmp_path):
    source = build.unseen(tmp_path / "Unseen")
    report = memory.import_from(source)
    assert counts(report) == {
        "events": (6, 3),
        "facts": (2, 1),
        "meetings": (1, 1),
        "notes": (1, 1),
        "other files": (1, 0),
    }
    with Memory(source, home=memory.home) as in_place:
        assert memory.log.show() == in_place.log.show()
        assert memory.status().digest == in_place.status().digest
    assert len(memory.search("mirror", mode="keyword")) == 1


def test_unseens_files_arriving_by_sync_later_add_nothing(memory, tmp_path):
    source = build.unseen(tmp_path / "Unseen")
    memory.import_from(source)
    before = memory.status().digest
    shutil.copytree(source, memory.folder, dirs_exist_ok=True)
    memory.index(vectors=False)
    assert memory.status().digest == before


def test_unseen_into_one_namespace(memory, tmp_path):
    memory.import_from(build.unseen(tmp_path / "Unseen"), ns="old")
    assert [each["ns"] for each in [*memory.log.show(), *memory.facts.list()]] == ["old"] * 4


def test_the_mcp_memory_server_line_by_line(memory, tmp_path):
    report = memory.import_from(build.mcp_memory(tmp_path / "source"))
    assert counts(report) == {
        "entities": (2, 2),
        "observations": (3, 1),
        "relations": (2, 1),
        "other lines": (1, 0),
    }
    assert [(e["text"], e.get("object_type")) for e in memory.log.show()] == [
        ("Ana is a person", None),
        ("Dome is a place", None),
        ("Ana works at Dome", "place"),
    ]
    assert [(f["subject"], f["value"]) for f in memory.facts.list()] == [("Ana", "Avoids peanuts")]


def test_markdown_is_copied_byte_for_byte(memory, tmp_path):
    source = build.markdown(tmp_path)
    report = memory.import_from(source)
    assert counts(report) == {"notes": (4, 3), "other files": (2, 0)}
    copied = {name: tree(source)[name] for name in ("Home.md", "list.txt", "people/Ana.md")}
    assert tree(memory.folder / "knowledge/Vault") == copied


def test_markdown_for_one_namespace_is_hidden_from_others(memory, tmp_path):
    memory.import_from(build.markdown(tmp_path), ns="work")
    found = [len(memory.search("candles", ns=ns, mode="keyword")) for ns in ("work", "personal")]
    assert found == [1, 0]


def test_a_vault_about_identity_is_no_pps_entity(memory, tmp_path):
    source = build.markdown(tmp_path)
    for name in ("identity.md", "relationships.md", "data/survey.md"):
        write(source / "psychology", name, "A topic.")
    assert counts(memory.import_from(source))["notes"] == (7, 6)


def test_a_second_source_in_the_same_folder_is_pointed_out(memory, tmp_path, caplog):
    build.pps_spec(tmp_path / ".claude/data")
    assert memory.import_from(build.claude_code(tmp_path / ".claude").parent).source == "pps"
    assert "also holds claude-code" in caplog.text


def test_markdown_overwrites_nothing_and_follows_no_link(memory, tmp_path):
    source = build.markdown(tmp_path)
    (source / "secret.md").symlink_to(write(tmp_path, "secret", "hidden"))
    write(memory.folder, "knowledge/Vault/Home.md", "Mine")
    write(memory.folder, "knowledge/Vault/people", "A file, where a folder would go")
    assert reasons(memory.import_from(source), "notes") == {
        "the folder has another version, which was kept": 1,
        "its place in the folder cannot be written": 1,
        "a symbolic link, which is not followed": 1,
        "not text": 1,
    }
    assert (memory.folder / "knowledge/Vault/Home.md").read_text() == "Mine"


def test_the_folder_is_never_imported_into_itself(tmp_path):
    source = build.markdown(tmp_path)
    Memory.init(source / "Memory", home=source / "home")
    with Memory(source / "Memory", home=source / "home") as memory:
        assert [memory.import_from(source).written for _ in range(2)] == [3, 0]
        with pytest.raises(InvalidInput, match="inside the memory folder"):
            memory.import_from(memory.folder)


def test_in_memoria_row_by_row(memory, tmp_path):
    report = memory.import_from(build.in_memoria(tmp_path))
    once = "patterns, features, entry points, key directories, decisions, work sessions, insights"
    expected = dict.fromkeys(once.split(", "), (1, 1))
    assert counts(report) == expected | {"concepts": (3, 2), "other rows": (1, 0)}
    assert not any(b"bram" in data for data in tree(memory.folder).values())
    blueprint = (memory.folder / "projects/orrery/blueprint.in-memoria.md").read_text()
    assert "Written by `pps import` from In Memoria" in blueprint

    projects, day = memory.projects, ms("2025-05-01 10:00:00")
    snapshot = projects.snapshot("orrery")
    train, crank = snapshot.concepts
    assert (train.name, train.file, train.start, train.end) == ("GearTrain", "src/gears.ts", 3, 9)
    assert crank.relations == {"calls": [train.id]}
    assert (snapshot.patterns[0].frequency, snapshot.patterns[0].examples) == (7, ["turnCrank()"])
    assert snapshot.blueprint.stack == ["typescript", "express"]
    assert snapshot.blueprint.features[0].primary_files == ["src/api.ts"]
    (decision,) = projects.decisions(project="orrery")
    assert (decision.key, decision.value, decision.made) == ("angle_unit", "Radians", day)
    work = projects.session(project="orrery")
    assert (work.files, work.pending, work.completed) == (
        ["src/gears.ts"],
        ["Add Titan"],
        ["Count teeth"],
    )
    assert (work.notes, work.started) == ("Blocked by: No brass", day)
    (insight,) = projects.insights(project="orrery")
    assert (insight.id, insight.text, insight.confidence) == ("insight_1_ab", "Ratios drift", 0.8)


def test_one_in_memoria_database_of_two_projects_and_two_checkouts(memory, tmp_path):
    paths = "/srv/almanac", "/srv/orrery", "C:\\src\\orrery"
    source = build.database(
        tmp_path / "orrery/in-memoria.db",
        build.IN_MEMORIA_SCHEMA,
        project_metadata=(
            "project_path language_primary",
            list(zip(paths, ("go", "c", "c"), strict=True)),
        ),
        semantic_concepts=(
            "concept_name file_path",
            [("Tide", "/srv/almanac/main.go"), ("Gear", "/srv/orrery/main.c")],
        ),
        project_decisions=(
            "project_path decision_key decision_value made_at",
            [
                (paths[0], "store", "Paper", "2025-05-03 10:00:00"),
                (paths[1], "store", "Wood", "2025-05-01 10:00:00"),
                (paths[2], "store", "Brass", "2025-05-02 10:00:00"),
            ],
        ),
    )
    assert counts(memory.import_from(source))["decisions"] == (3, 3)
    (own,), (other,) = (memory.projects.decisions(project=name) for name in ("orrery", "almanac"))
    assert (own.value, [old.value for old in own.earlier]) == ("Brass", ["Wood"])
    assert (other.value, other.earlier) == ("Paper", [])
    snapshot = memory.projects.snapshot("orrery")
    assert ([c.name for c in snapshot.concepts], snapshot.blueprint.stack) == (["Gear"], ["c"])


@pytest.mark.parametrize(
    ("said", "encoding", "read"),
    [
        ("cut \ud83d", None, "cut \ufffd"),
        ("café", "cp1252", "café"),
        ("流星\u2028上", "utf-16", "流星\u2028上"),
    ],
)
def test_a_transcript_that_is_not_strict_utf8(said, encoding, read, memory, tmp_path):
    lines = [build.transcript_line(n, "user", text) for n, text in enumerate(("Hello", said))]
    text = "".join(json.dumps(line, ensure_ascii=not encoding) + "\n" for line in lines)
    memory.import_from(write(tmp_path, "s1.jsonl", text.encode(encoding or "ascii")))
    assert [e["text"] for e in memory.log.show() if e["kind"] == "message"] == ["Hello", read]


@pytest.mark.parametrize("learn_first", [True, False])
def test_what_pps_learned_answers_rather_than_in_memoria(learn_first, memory, tmp_path):
    repository = build.in_memoria(tmp_path).parent
    write(repository, "moons.py", "def orbit(): ...\n")
    write(repository, ".git/HEAD", "ref: refs/heads/main")
    write(repository, ".git/config", '[remote "origin"]\nurl = https://git.example/wick/orrery')
    steps = [memory.projects.learn, memory.import_from]
    for step in steps if learn_first else reversed(steps):
        step(repository)
    assert memory.projects.names() == ["wick--orrery"]
    assert list(memory.projects.snapshot(repository).files) == ["moons.py"]
    assert memory.projects.decisions(project=repository)[0].value == "Radians"
