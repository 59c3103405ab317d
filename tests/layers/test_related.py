"""`pps related`, with the real model."""

import pytest
from mcp_support import call
from support import pps_json, write

from pps_sync import Memory
from pps_sync.errors import NotFound

NOTES = {
    "food/Sourdough.md": "Feed the starter, then knead the dough.\n\n# Oven\n\nBake the loaf hot.",
    "food/Baguettes.md": "French bread needs yeast and flour.\n\n# Crust\n\nSteam makes it crisp.",
    "food/Sourdough (conflicted copy 2026-01-02).md": "Feed the starter, then knead it.",
    "Taxes.md": "File the income tax return before April.",
    "Engine.md": "Change the diesel filter every spring.",
    "entities/work/Bakery.md": "The bakery kneads sourdough and bakes each loaf at dawn.",
    "Secret loaf.md": "---\nprivate: true\n---\nKnead the dough and bake the loaf with rye.",
}


@pytest.fixture(autouse=True)
def notes(folder):
    folder.mkdir(exist_ok=True)
    for path, text in NOTES.items():
        write(folder, path, text)


def test_each_other_note_comes_once_and_the_likest_first(memory):
    for name in ("sourdough", "food/Sourdough.md", memory.folder / "food/Sourdough.md"):
        paths = [hit.path for hit in memory.related(name, ns="personal")]
        assert sorted(paths[:2]) == ["Secret loaf.md", "food/Baguettes.md"]
        assert sorted(paths[2:]) == ["Engine.md", "Taxes.md"]
    with pytest.raises(NotFound, match="no note is called"):
        memory.related("Rigging")


def test_without_a_model_words_and_links_serve(folder, home):
    write(folder, "Rigging.md", "A diesel smell. See [[Taxes]].")
    Memory.init(folder, home=home)
    hits = pps_json("related", "Rigging", folder=folder, home=home, env={"PPS_MODEL": "none"})
    assert [hit["path"] for hit in hits] == ["Taxes.md", "Engine.md"]


def test_an_agent_gets_no_private_note_and_none_of_another_namespace(memory):
    with Memory(memory.folder, home=memory.home, for_agent=True) as agent:
        found = call(agent, "note_related", path="Sourdough")["results"]
        assert found[0]["source"].startswith("food/Baguettes.md")
        assert len(found) == 3
        with pytest.raises(NotFound):
            agent.related("Secret loaf")
