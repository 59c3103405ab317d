import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from mcp_support import call
from support import pps_json, write

from pps_sync.agents.recall.budget import Recalled, Section, brief
from pps_sync.errors import InvalidInput
from pps_sync.formats.tokens import count_tokens


@pytest.fixture
def lived_in(fake_model, memory, folder):
    write(folder, "entities/personal/identity.md", "# Wick\n\nI keep the log.\n<!-- guidance -->\n")
    write(folder, "entities/personal/current_scene.md", "The dome, at dusk.\n")
    write(folder, "entities/personal/relationships.md", "# People\n\n<!-- who matters -->\n")
    memory.index()
    for number in range(1, 7):
        call(memory, "store_message", content=f"old turn {number}")
        call(memory, "crystallize", content=f"Crystal text {number}. " + "More of it. " * 300)
        call(memory, "anchor_save", title=f"Moment {number}", content=f"Photo text {number}.")
    call(memory, "texture_add_triplet", source="Ana", relationship="KEEPS", target="bees")
    for number in range(70):
        call(memory, "store_message", content=f"new turn {number}", author_name="Ana")
    return memory


def test_start_up_gives_each_layer_in_order_and_names_what_it_left_out(lived_in):
    found = lived_in.recall()
    layers = ["identity", "scene", *["crystal"] * 4, *["anchor"] * 5, "fact", *["message"] * 60]
    assert [item.layer for item in found.items] == layers
    assert [item.text[:14] for item in found.items[2:6]] == [
        f"Crystal text {n}" for n in range(3, 7)
    ]
    assert found.items[-1].text == "Ana: new turn 69"
    assert "guidance" not in found.text
    assert "old turn" not in found.text
    assert [gap.count for gap in found.left_out] == [1, 10]
    for item in found.items:
        assert f"{item.source} | {item.id}]" in found.text
        assert lived_in.show(item.id).path == item.source


def test_a_small_budget_keeps_something_of_every_layer(lived_in):
    found = lived_in.recall(budget=1500)
    assert found.tokens <= 1500
    assert {item.layer for item in found.items} >= {"identity", "crystal", "anchor", "fact"}
    assert found.items[-1].text == "Ana: new turn 69"
    assert "`read` with the id" in found.text
    with pytest.raises(InvalidInput, match="200 or more"):
        lived_in.recall(budget=5)


texts = st.builds(str.__mul__, st.text(min_size=1, max_size=8), st.integers(1, 600))
sections = st.builds(
    Section,
    st.just("Title"),
    st.lists(st.builds(Recalled, *map(st.just, ("note", "id", None, "a.md")), texts), max_size=12),
    st.just("search"),
    share=st.integers(1, 7),
    longest=st.sampled_from([None, 80]),
    beyond=st.integers(0, 3),
)


@settings(derandomize=True, deadline=None, phases=[Phase.generate], max_examples=60)
@given(st.lists(sections, max_size=5), st.integers(200, 3000))
def test_any_briefing_keeps_its_budget_and_accounts_for_every_item(parts, budget):
    found = brief("# Memory", parts, budget)
    assert count_tokens(found.text) <= budget
    total = sum(len(part.items) + part.beyond for part in parts)
    assert len(found.items) + sum(gap.count for gap in found.left_out) == total


def test_a_query_gets_what_is_relevant_and_current_or_nothing(memory, folder, home):
    write(folder, "knowledge/ana.md", "# Ana\n\nAna is allergic to peanuts.\n")
    memory.log.add("The ferry leaves at noon on Fridays.")
    memory.log.add("Bram is allergic to shellfish.", ns="work")
    old = memory.texture.add_triplet("Ana", "LIVES_IN", "the north cottage")
    memory.texture.add_triplet("Ana", "LIVES_IN", "the lighthouse", supersedes=[old["id"]])
    memory.index()
    assert memory.recall("who has a food allergy?").items[0].source == "knowledge/ana.md"
    assert "shellfish" not in memory.recall("who has a food allergy?").text
    assert "lighthouse" in memory.recall("where does Ana live?").text
    assert "cottage" not in memory.recall("where does Ana live?").text
    assert memory.recall("refactor the JSON parser").text == ""
    assert "noon" in pps_json("recall", "ferry times", folder=folder, home=home)["text"]


def test_a_sentence_that_states_several_relations_is_recalled_once(fake_model, memory):
    said = "Tobias is allergic to shellfish, and I prefer metric units."
    memory.log.add(said, kind="message", author="Marit")
    for relation in ("AVOIDS", "MENTIONS", "PREFERS"):
        memory.texture.add_triplet("Marit", relation, "shellfish", text=f"Marit: {said}")
    memory.index()
    assert [item.layer for item in memory.recall().items] == ["fact", "message"]
    assert memory.recall("Tobias allergic to shellfish").text.count(said) == 1


def test_start_up_does_not_deny_the_notes_that_search_would_find(fake_model, memory):
    memory.log.add("The spare key is under the pot")
    assert "no conversations yet. `search` finds" in memory.recall().text
