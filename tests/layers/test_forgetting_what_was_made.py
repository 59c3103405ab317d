"""Forgetting a turn also hides what reflection made of it."""

import pytest
from support import jsonl, write

pytestmark = pytest.mark.usefixtures("fake_model")


def found(memory):
    return {hit.id: hit.kind for hit in memory.search("shellfish", mode="keyword")}


@pytest.fixture
def turn(fake_model, memory):
    event = memory.log.add("Tobias is allergic to shellfish.", kind="message", author="Marit")
    memory.reflect()
    assert set(found(memory).values()) == {"message", "fact", "triplet"}
    return event["id"]


def test_its_facts_and_triplets_go_and_come_back_with_it(memory, turn):
    before = found(memory)
    assert set(memory.forget(turn).ids) == set(before)
    memory.reflect()
    assert found(memory) == {}
    assert "shellfish" not in memory.recall().text
    memory.unforget(turn)
    assert found(memory) == before


def test_undoing_leaves_hidden_a_fact_that_was_forgotten_first(memory, turn):
    before = found(memory)
    fact = next(id for id, kind in before.items() if kind == "fact")
    memory.forget(fact)
    memory.forget(turn)
    memory.unforget(turn)
    assert found(memory).keys() == before.keys() - {fact}


def test_what_also_rests_on_another_event_stays_until_that_goes(memory, folder, turn):
    other = memory.log.add("No prawns for him.")["id"]
    parts = {"subject": "Tobias", "predicate": "AVOIDS", "object": "shellfish"}
    both = {"t": 1, "kind": "triplet", "id": "both", "text": "He avoids shellfish", **parts}
    write(folder, "memory/log/1970-01-01.jsonl", jsonl(both | {"events": [turn, other]}))
    memory.index()
    memory.forget(turn)
    assert list(found(memory)) == ["both"]
    memory.forget(other)
    assert found(memory) == {}
