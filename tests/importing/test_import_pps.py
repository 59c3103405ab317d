import json
import os
import shutil
import sqlite3
from contextlib import closing

import import_sources as build
import pytest
from import_sources import ms
from import_support import counts, messages, reasons
from support import jsonl, tree, write

pytestmark = pytest.mark.usefixtures("fake_model")

SAID = [
    (ms("2024-12-24 08:00:00"), "email:dome", "Suzu", "user", "流星 tonight\u2028bring tea"),
    (ms("2025-03-01 23:30:00"), "terminal", "Bram", "user", "Is the ferry running?"),
    (ms("2025-03-01 23:30:05"), "discord:#dome", "Ana", "user", "yes"),
    (ms("2025-03-01 23:30:05") + 1, "discord:#dome", "Ana", "user", "yes"),
    (ms("2025-03-01 23:30:05") + 2, "terminal", "Wick", "assistant", "It sails at nine."),
    (ms("2025-03-02 10:00:00"), "terminal", "Bram", "user", "the barometer takes [masked]"),
]
FIELDS = "t", "channel", "author", "role", "text"
DAY = ms("2025-03-02 09:00:00")


def test_the_specs_database_row_by_row(memory, tmp_path):
    report = memory.import_from(build.pps_spec(tmp_path / "source"))
    assert counts(report) == {
        "messages": (8, 6),
        "summaries": (1, 1),
        "system events": (1, 1),
        "inventory items": (1, 1),
        "other rows": (1, 0),
    }
    assert reasons(report, "messages") == {"no text": 1, "no readable time": 1}
    assert report.namespaces == ["wick"]
    assert messages(memory, *FIELDS) == SAID
    (event,) = (event for event in memory.log.show() if event["kind"] == "system")
    assert (event["t"], event["event_type"], event["details"]) == (DAY, "session_end", {"n": 4})
    item = memory.inventory.get("Oilskin: long", "clothing", ns="wick")
    assert (item.subcategory, item.description) == ("coats", "Smells of tar.")
    assert (item.attributes, item.t) == ({"size": 3}, DAY)


@pytest.mark.parametrize("make", [build.pps_spec, build.pps_entity])
def test_a_summary_covers_its_range_of_ids_not_of_times(make, memory, tmp_path):
    memory.import_from(make(tmp_path / "wick"))
    (summary,) = memory.summaries.recent(ns="wick")
    assert (summary.text, summary.created) == ("The timetable was settled.", DAY)
    assert (summary.message_count, summary.span_start, summary.span_end) == (
        4,
        SAID[1][0],
        SAID[4][0],
    )
    due = {turn.text for turn in memory.summaries.due(ns="wick").turns}
    assert due - {"Oil the shutter"} == {SAID[0][-1], SAID[5][-1]}


def test_a_real_install_row_by_row(memory, tmp_path):
    source = build.pps_install(tmp_path / "source")
    report = memory.import_from(source)
    assert counts(report) == {
        "messages": (10, 7),
        "summaries": (1, 1),
        "sessions": (1, 1),
        "inventory items": (5, 5),
        "visits": (3, 3),
        "lessons": (1, 1),
        "relations": (3, 2),
        "notes": (1, 1),
        "word-photos": (1, 1),
        "crystals": (2, 2),
        "journals": (1, 1),
        "journal entries": (2, 1),
        "other files": (3, 0),
        "other rows": (1, 0),
    }
    assert reasons(report, "other files")["a token, which is never copied"] == 1
    assert messages(memory, *FIELDS) == sorted(
        [*SAID, (DAY, "terminal", "User", "user", "Oil the shutter")]
    )
    identity = "entities/wick/identity.md"
    assert (memory.folder / identity).read_bytes() == (source / identity).read_bytes()
    assert [crystal.number for crystal in memory.crystals.list(ns="wick")] == [1, 2]
    sextant = memory.inventory.get("sextant", "artifacts", ns="wick")
    assert (sextant.description, sextant.attributes) == ("Brass.\n\nDented.", {"age": 90})
    assert [
        (s.name, s.description, s.emotional_quality, s.visit_count, s.last_visited)
        for s in memory.inventory.spaces(ns="wick")
    ] == [("Galley", "Narrow.", "warm: busy", 3, DAY), ("Attic", "Dusty.", None, 0, None)]
    assert [
        (e["subject"], e["object"], e["text"]) for e in memory.log.show() if "subject" in e
    ] == [
        ("Ana", "Hives", "Ana tends the hives"),
        ("Bram", "Ana", "Bram relates to Ana"),
    ]
    for word, kind in (("quiet", "journal"), ("flash", "anchor"), ("sooner", "note")):
        assert memory.search(word, ns="wick", mode="keyword")[0].kind == kind


def test_a_running_server_is_read_and_its_later_rows_follow(memory, tmp_path):
    path = build.pps_entity(tmp_path / "wick") / "data/conversations.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as server:
        server.execute("SELECT count(*) FROM messages")
        assert memory.import_from(path).namespaces == ["wick"]
        build.insert(server, "messages", build.MESSAGES[0], [(9, *build.MESSAGES[1][2][1:])])
        server.execute("BEGIN")
        build.insert(server, "messages", "author_name content", [("Ana", "uncommitted")])
        assert memory.import_from(path).written == 1
    assert messages(memory, "text").count(("yes",)) == 3


def test_a_bulk_load_in_one_second_stays_in_it_and_in_order(memory, tmp_path):
    rows = [("2025-03-02 09:00:00", "Ana", str(n)) for n in range(2100)]
    source = build.database(
        tmp_path / "pps.db",
        build.SPEC_SCHEMA,
        messages=("created_at author_name content", rows),
        summaries=("summary_text start_id end_id", [("Counting.", 1, 2099)]),
    )
    memory.import_from(source)
    assert messages(memory, "t", "text") == [(DAY + min(n, 999), str(n)) for n in range(2100)]
    assert [turn.text for turn in memory.summaries.due().turns] == ["2099"]


def test_summaries_of_one_second_keep_their_order(memory, tmp_path):
    rows = [(f"Part {n}", "2025-03-02 09:00:00") for n in range(6)]
    tables = {"summaries": ("summary_text created_at", rows)}
    memory.import_from(build.database(tmp_path / "pps.db", build.SPEC_SCHEMA, **tables))
    assert [s.text for s in memory.summaries.recent(limit=6)] == [text for text, _ in rows[::-1]]


def test_several_entities_keep_their_names_and_what_is_shared_takes_the_chosen_one(
    memory, tmp_path
):
    top = tmp_path / "source"
    build.pps_entity(top / "entities/wick")
    write(build.pps_entity(top / "entities/second"), ".entity_owner", "Old Moth\n")
    build.pps_spec(top / "data")
    assert memory.import_from(top, ns="dome").namespaces == ["dome", "old-moth", "wick"]
    assert [ns for (ns,) in messages(memory, "ns")].count("old-moth") == 7
    assert memory.inventory.get("Oilskin: long", "clothing", ns="wick")


def test_life_after_the_import_is_not_undone_by_another(memory, tmp_path):
    source = build.pps_entity(tmp_path / "wick")
    memory.import_from(source)
    for number in range(4):
        memory.crystals.add(f"Later {number}", ns="wick")
    memory.inventory.add("Sextant", "artifacts", description="Mended.", ns="wick")
    attic = memory.folder / "entities/wick/inventory/spaces/attic.md"
    attic.rename(attic.with_name("Top floor.md"))
    before = tree(memory.folder)
    report = memory.import_from(source)
    assert reasons(report, "inventory items")["the folder has another version, which was kept"] == 2
    assert tree(memory.folder) == before


def test_mirrors_stand_in_for_a_lost_inventory_database(memory, tmp_path):
    source = build.pps_entity(tmp_path / "wick")
    for file in source.glob("data/inventory.db*"):
        file.unlink()
    header = 'name: Tea: "green" #1\ncategory: food\nattributes: {"a": "b: c"}'
    mirror = f"---\n{header}\nfirst_seen: 2025-03-02 09:00:00\n---\n\nHot.\n---\nOr cold."
    write(source, "inventory_mirror/food/tea_green_1.md", mirror)
    memory.import_from(source)
    items = memory.inventory.items(ns="wick")
    assert [(item.name, item.description, item.attributes, item.t) for item in items] == [
        ("Sextant", "Brass.", {}, None),
        ('Tea: "green" #1', "Hot.\n---\nOr cold.", {"a": "b: c"}, DAY),
    ]
    assert memory.status().problems == []


def test_a_space_that_only_its_mirror_describes(memory, tmp_path):
    spaces = "name description", [("Loft", ""), ("Attic", "Dusty.")]
    build.database(tmp_path / "wick/data/inventory.db", build.INVENTORY_SCHEMA, spaces=spaces)
    write(tmp_path, "wick/.entity_owner", "wick")
    for name in ("Loft", "Attic", "Gone"):
        mirror = f"---\nname: {name}\ncategory: spaces\nfirst_recorded: 1\n---\n\nAiry."
        write(tmp_path, f"wick/inventory_mirror/spaces/{name}.md", mirror)
    memory.import_from(tmp_path / "wick")
    found = {space.name: space.description for space in memory.inventory.spaces(ns="wick")}
    assert found == {"Loft": "Airy.", "Attic": "Dusty."}


def awaiting_a_crystal(memory):
    work = memory.reflect(ns="wick", since="2024", dry_run=True).work
    return sum(step.events for step in work if step.job == "crystal")


def entity_with_crystals(top, texts, mtimes):
    """One message at noon on each of the first nine days of March."""
    rows = [("Ana", f"Day {day}", f"2025-03-0{day} 12:00:00") for day in range(1, 10)]
    said = "author_name content created_at", rows
    build.database(top / "data/conversations.db", build.CONVERSATIONS_SCHEMA, messages=said)
    for number, (text, day) in enumerate(zip(texts, mtimes, strict=True), 1):
        file = write(top, f"crystals/current/crystal_00{number}.md", text)
        os.utime(file, (ms(f"2025-03-{day:02}") / 1000,) * 2)
    return top


@pytest.mark.parametrize(
    ("text", "mtimes", "due"),
    [
        ("The thaw.", (3, 8), 2),
        ("# Crystal 2\n\n**Created**: 2025-03-06 14:30 UTC", (30, 30), 3),
        ("*Crystallization: March 6, 2025*", (30, 30), 4),
        ("**Timespan**: 2025-03-03 to 2025-03-05", (30, 30), 5),
    ],
)
def test_only_turns_after_the_last_crystal_await_another(text, mtimes, due, memory, tmp_path):
    report = memory.import_from(entity_with_crystals(tmp_path / "wick", ["Frost.", text], mtimes))
    assert counts(report)["crystals"] == (2, 2)
    assert awaiting_a_crystal(memory) == due


def test_a_later_copy_covers_more_only_with_a_new_crystal(memory, tmp_path):
    source = entity_with_crystals(tmp_path / "wick", ["Frost."], [4])
    memory.import_from(source)
    before = tree(memory.folder)
    copy = shutil.copytree(source, tmp_path / "copy/wick", copy_function=shutil.copy)
    memory.import_from(copy)
    assert (tree(memory.folder), awaiting_a_crystal(memory)) == (before, 6)
    write(copy, "crystals/current/crystal_002.md", "**Created**: 2025-03-08 13:00 UTC")
    memory.import_from(copy)
    assert awaiting_a_crystal(memory) == 1
    memory.crystals.delete_newest(ns="wick")
    assert awaiting_a_crystal(memory) == 6


def test_journal_entries_are_known_by_what_they_say_not_where(memory, tmp_path):
    def entries(*texts):
        return jsonl(*({"timestamp": "2025-03-02T04:00:00+00:00", "response": t} for t in texts))

    write(tmp_path, "wick/.entity_owner", "wick")
    write(tmp_path, "wick/journals/discord/2025-03-02.jsonl", entries("Gulls"))
    for texts in (("Fog", "Rain", "Rain"), ("Rain", "Rain")):
        write(tmp_path, "wick/journals/reflection/2025-03-02.jsonl", entries(*texts))
        memory.import_from(tmp_path / "wick")
    assert sorted(e["text"] for e in memory.log.show()) == ["Fog", "Gulls", "Rain", "Rain"]


def test_what_lies_in_the_corners_of_an_install_is_found(memory, tmp_path):
    top = tmp_path / "source"
    edges = {"entity": "Ana", "edges": [{"other_entity": "Hives", "fact": "Ana tends them"}]}
    for name, text in {
        "entities/wick/.entity_owner": "wick",
        "entities/wick/a/b/c/d/entity_edges_ana.json": json.dumps(edges),
        "entities/moth/identity.md": "No hidden file, and its empty folders were lost.",
        "entities/_template/identity.md": "Nobody.",
        ".claude/journals/reflection/reflection_2025-03-02_040000.md": "A quiet watch.",
        ".claude/crystals/archive/crystal_001.md": "The frost.",
        ".claude/CLAUDE.md": "Not PPS's.",
    }.items():
        write(top, name, text)
    memory.import_from(top)
    assert sorted(tree(memory.folder / "entities")) == [
        "moth/identity.md",
        "personal/crystals/archive/crystal_001.md",
        "personal/journals/reflection/reflection_2025-03-02_040000.md",
    ]
    assert [(e["ns"], e["text"]) for e in memory.log.show()] == [("wick", "Ana tends them")]
    assert counts(memory.import_from(top / ".claude", ns="wick"))["journals"] == (1, 1)


def test_a_session_that_pps_stored_is_not_repeated_by_its_transcript(memory, tmp_path):
    memory.import_from(build.pps_spec(tmp_path / "pps"))
    report = memory.import_from(build.claude_code(tmp_path / "claude"), ns="wick")
    assert reasons(report, "messages") == {"already in the folder": 2}


@pytest.mark.parametrize(
    "export",
    [
        {
            "nodes": [{"id": "1", "label": "Ana", "relevance": 1}, {"id": "2", "label": "Hives"}],
            "edges": [{"source": "1", "target": "2", "label": "TENDS", "content": "In May: daily"}],
        },
        {
            "results": [
                {
                    "content": "Ana → TENDS → Hives: In May: daily",
                    "relevance_score": 1,
                    "metadata": {"subject": "Ana", "predicate": "TENDS", "object": "Hives"},
                },
                {"content": "Ana: a beekeeper", "metadata": {"type": "node", "entity": "Ana"}},
            ]
        },
        {
            "results": [
                {
                    "content": "Ana -[TENDS]-> Hives: In May: daily",
                    "relevance_score": 1,
                    "metadata": {
                        "source_name": "Ana",
                        "edge_type": "TENDS",
                        "target_name": "Hives",
                    },
                }
            ]
        },
    ],
)
def test_saved_searches_of_the_graph(export, memory, tmp_path):
    memory.import_from(write(tmp_path, "saved.json", json.dumps(export)))
    (event,) = memory.log.show()
    found = [event[key] for key in ("subject", "predicate", "object", "text")]
    assert found == ["Ana", "TENDS", "Hives", "In May: daily"]
