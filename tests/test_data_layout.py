"""data-layout.md is true of the real readers.

An example's fence is `language path`. All of them are written into one folder.
"""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support import write

from pps_sync import Memory
from pps_sync.folder.layout import classify
from pps_sync.folder.root import MARKER, MARKER_BYTES
from pps_sync.formats.events import derived_id, turn_number

CONTRACT = (Path(__file__).parent.parent / "data-layout.md").read_text(encoding="utf-8")
FENCES = [token for token in MarkdownIt().parse(CONTRACT) if token.type == "fence"]
EXAMPLES = {fence.info.partition(" ")[2]: fence.content for fence in FENCES}
NOT_MEMORY = (MARKER, ".ppsignore")


@pytest.fixture
def examples(folder, home, fake_model):
    for path, text in EXAMPLES.items():
        write(folder, path, text)
    with Memory(folder, home=home) as memory:
        yield memory


def found(memory, query):
    return memory.search(query, mode="keyword")


def test_every_example_names_a_path_of_its_own():
    assert "" not in EXAMPLES
    assert len(EXAMPLES) == len(FENCES)


def test_the_examples_together_are_a_sound_folder(examples):
    status = examples.status()
    assert status.problems == []
    assert status.files == len(EXAMPLES) - len(NOT_MEMORY)


@pytest.mark.parametrize("path", [path for path in EXAMPLES if path not in NOT_MEMORY])
def test_each_example_gives_records(examples, path):
    assert examples._engine.select("path = ?", [path])


def test_the_marker_is_shown_byte_for_byte():
    assert EXAMPLES[MARKER].encode() == MARKER_BYTES


def test_the_ignore_example_ignores(examples, folder):
    for path in ("drafts/plan.md", "sketch.excalidraw.md", "kept.md"):
        write(folder, path, "walrus")
    examples.index()
    assert [hit.path for hit in found(examples, "walrus")] == ["kept.md"]


def test_repeated_lines_count_once(examples):
    assert [hit.id for hit in found(examples, "peanuts")] == ["5d1c0a7be3f24968a0b1"]
    assert [hit.path for hit in found(examples, '"mirror ships"')] == [
        "memory/log/2026-03-02.jsonl"
    ]


def test_forget_hides_and_restore_brings_back(examples):
    assert found(examples, '"gate code"') == []
    assert [hit.title for hit in found(examples, '"ferry running"')] == ["Bram"]


def test_the_values_to_check_a_client_against(examples):
    table = CONTRACT.partition("## Values to check a client against")[2]
    peanuts = found(examples, "peanuts")[0]
    assert set(re.findall(r"\| `(\w+)` \|$", table, re.MULTILINE)) >= {
        found(examples, '"mirror ships"')[0].id,
        derived_id("work", "chat", "42"),
        str(turn_number(peanuts.t, peanuts.id)),
        found(examples, '"British English"')[0].id,
        found(examples, "recoat")[0].id,
        found(examples, '"leaves at nine"')[0].id,
    }


def test_the_lessons_that_stand(examples):
    *typed, learned = (one for one in examples.lessons.list() if one.source != "project")
    assert [one.text for one in typed] == [
        "Answer in British English.",
        "Before a release: sign the tag",
    ]
    assert (learned.id, learned.project, learned.is_learned) == ("4be1a07c92", "orrery", True)
    assert (learned.times, learned.from_) == (2, ["70c5d1e2a98b4f36c0d1", "1be84a53d70f4c29e6a8"])


def test_the_table_of_note_kinds():
    table = CONTRACT.partition("| Path | Kind |")[2].partition("\n\n")[0]
    rows = re.findall(r"^\| (`.+`) \| `(\w+)` \|$", table, re.MULTILINE)
    assert rows
    for paths, kind in rows:
        for path in re.findall(r"`(.+?)`", paths):
            place = classify(f"entities/wick/{path}" + "any.md" * path.endswith("/"))
            assert (place.kind, place.ns) == (kind, "wick")
