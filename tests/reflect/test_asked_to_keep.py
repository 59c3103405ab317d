"""What the offline writer keeps because it was asked to."""

import pytest

from pps_sync.reflect.writers.base import Said
from pps_sync.reflect.writers.extractive.writer import ExtractiveWriter


def triplets(memory):
    events = [event for event in memory.log.show() if event["kind"] == "triplet"]
    return [(e["subject"], e["predicate"], e["object"], e.get("project")) for e in events]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("The gauge is upside down. Remember that.", ["The gauge is upside down."]),
        ("the gauge is upside down, remember that!", ["the gauge is upside down"]),
        ("Remember: the gauge is upside down", ["the gauge is upside down"]),
        ("Please remember that gauge 4 lies.", ["gauge 4 lies."]),
        (
            "Bram swapped the north gauge. It reads low. Keep that in mind.",
            ["Bram swapped the north gauge. It reads low."],
        ),
        ("The gauge is upside down. Do you remember that?", []),
        ("The gauge was upside down. I remember that.", []),
        ("Remember to close the file.", []),
        ("Remember that.", []),
    ],
)
def test_what_is_to_be_remembered_is_a_fact_even_without_a_model(text, values):
    found = ExtractiveWriter(None).distil([Said("e", 0, None, "user", text)])
    assert [fact.value.split(" (said on")[0] for fact in found.facts] == values


def test_an_episode_is_in_the_graph_at_once_and_a_pass_does_not_double_it(memory):
    episode = memory.texture.add("Bram lives in Wick")
    assert [fact.predicate for fact in memory.texture.explore("Wick")] == ["LIVES_IN"]
    memory.reflect()
    assert triplets(memory) == [("Bram", "LIVES_IN", "Wick", None)]
    memory.texture.delete(episode["id"])
    assert memory.texture.search("Wick") == []
