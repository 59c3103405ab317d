"""What the offline writer keeps of talk with a coding agent, with the real model."""

import pytest

from pps_sync.reflect.writers.base import Said
from pps_sync.reflect.writers.extractive.writer import ExtractiveWriter

RULE = "We never store tide heights as floats."
DECISION = "We dropped the Redis plan because the ferries have no network."


def say(memory, text, project="tides", role="user", kind="message"):
    event = {"kind": kind, "ns": "personal", "text": text, "role": role, "project": project}
    memory._store.events.append([event])


def kept(memory):
    memory.reflect()
    return {(f["value"].split(" (said on")[0], f.get("project")) for f in memory.facts.list()}


def triplets(memory):
    events = [event for event in memory.log.show() if event["kind"] == "triplet"]
    return [(e["subject"], e["predicate"], e["object"], e.get("project")) for e in events]


def test_rules_and_decisions_are_kept_and_the_work_in_hand_is_not(memory):
    for text in (
        f"Rename the helper. {RULE}",
        DECISION,
        "Export the table to Excel and open a PR.",
        "I added a column to the Harbour table yesterday.",
        "I like option 3, go on.",
        "don't push yet",
        "The build is failing on my laptop.",
    ):
        say(memory, text)
    say(memory, "We decided to use Kafka.", role="assistant")
    say(memory, "Always use uv. Ana lives in Wick.", kind="action", role=None)
    assert kept(memory) == {(RULE, "tides"), (DECISION, "tides")}
    assert triplets(memory) == []


def test_a_fact_carries_its_project_unless_it_holds_for_all(memory):
    everywhere = "In all my projects, always write commit messages in English."
    say(memory, everywhere)
    say(memory, RULE)
    say(memory, RULE, project="buoys")
    say(memory, "The gauge service belongs to Bram.")
    facts = kept(memory)
    assert {project for value, project in facts if value.startswith(RULE)} == {"tides", "buoys"}
    assert (everywhere, None) in facts
    assert triplets(memory) == [("gauge service", "BELONGS_TO", "Bram", "tides")]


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
    found = ExtractiveWriter(None).distil([Said("e", 0, None, "user", text, project="tides")])
    assert [fact.value.split(" (said on")[0] for fact in found.facts] == values


def test_an_episode_is_in_the_graph_at_once_and_a_pass_does_not_double_it(memory):
    episode = memory.texture.add("Bram lives in Wick")
    assert [fact.predicate for fact in memory.texture.explore("Wick")] == ["LIVES_IN"]
    memory.reflect()
    assert triplets(memory) == [("Bram", "LIVES_IN", "Wick", None)]
    memory.texture.delete(episode["id"])
    assert memory.texture.search("Wick") == []


def test_of_an_agent_at_work_only_the_summing_up_is_quoted():
    texts = [
        "Now I need to open `gauge.py` and 3 helpers.",
        "I fixed `gauge.py`, and 12 tests pass.",
    ]
    turns = [Said(f"e{n}", n, None, "assistant", t, project="tides") for n, t in enumerate(texts)]
    summary = ExtractiveWriter(None).summarise(turns)
    assert [text in summary for text in texts] == [False, True]
