"""What a program wrote for its own use is never a hit, and what lies beside it still is."""

import pytest
from support import write

from pps_sync.formats.crystals import render_crystal
from pps_sync.formats.summaries import render_summary
from pps_sync.formats.templates import entity_files

T = 1_773_144_000_000
DEVICE = "laptop-1a2b3c"
HEADER = f"---\ndevice: {DEVICE}\n---\n"
CRYSTAL = render_crystal(
    {"Field State": "The kiln is warm."},
    number=2,
    previous=1,
    created=T,
    span=(T, T),
    turns=64,
    raw_tokens=900,
    channels=["terminal"],
    writer="extractive",
)
FILES = {
    f"entities/wick/crystals/current/crystal_2.{DEVICE}.md": HEADER + CRYSTAL,
    "entities/wick/crystals/current/crystal_3.md": "# Spring\n\n**Timespan**: May\n\nA new kiln.",
    f"entities/wick/summaries/{T}.{DEVICE}.md": render_summary(
        "We fired the kiln.", created=T, channels=["terminal"], writer="extractive"
    ),
    f"entities/wick/memories/word_photos/2026-03-10_glaze.{DEVICE}.md": "The kiln glowed.",
    f"projects/pots/insights/insight_{T}_3e8a51b6.md": "The kiln cracks when it is rushed.",
    f"projects/pots/sessions/2026-03-10_7d20c4.{DEVICE}.md": "---\nfeature: Tidy\n---\n- [ ] kiln",
    "Firings.md": f"| kiln | cone |\n|{'-' * 600}|{'-' * 600}|\n| kiln two | 6 |",
    "202603101200.md": "A kiln, on a numbered card.",
}


@pytest.fixture
def pottery(fake_model, memory, folder):
    templates = {f"entities/wick/{name}": data for name, data in entity_files("wick").items()}
    for path, text in (FILES | templates).items():
        write(folder, path, text)
    memory.index()
    return memory


def test_no_word_of_machine_text_finds_anything(pottery):
    words = f"created timespan compressed builds extractive terminal {DEVICE} {T} 3e8a51b6 7d20c4"
    assert pottery.search(f"{words} recalled", mode="keyword") == []


def test_all_that_can_be_a_hit_has_words_and_its_true_line(pottery, folder):
    hits = pottery.search("anything", 100, mode="vector")
    assert {hit.path for hit in hits} == set(FILES)
    for hit in hits:
        assert "kiln" in hit.text and DEVICE not in hit.title and str(T) not in hit.title
        lines = (folder / hit.path).read_text().split("\n")
        assert lines[hit.line - 1].endswith(hit.text.split("\n")[0])


@pytest.mark.parametrize("name", ["glaze", "202603101200", "Spring", "Tidy"])
def test_a_name_that_a_person_chose_is_still_found(pottery, name):
    (hit,) = pottery.search(name, mode="keyword")
    assert name in hit.title
