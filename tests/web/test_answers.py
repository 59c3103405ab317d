import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import jsonl, write

from pps_sync.web.answers import finding
from pps_sync.web.differences import side_by_side
from pps_sync.web.excerpts import Marker
from pps_sync.web.markdown import markdown_tree
from web.visiting import ask

NOON = 1_773_144_000_000


@pytest.mark.parametrize(
    ("query", "text", "marks"),
    [
        ("who runs the ferry?", "The Ferries were running", ["Ferries", "running"]),
        ("cafe", "🙂 Café, not cafeteria", ["Café"]),
        ("流星", "今夜は流星群", ["流星"]),
        ("puffin", "gull " * 500 + "puffin" + " gull" * 500, ["puffin"]),
        ("(", "a ( b", []),
    ],
    ids=["stems", "accents", "unspaced", "far", "punctuation"],
)
def test_matches_are_marked_as_the_index_finds_them(query, text, marks):
    pieces = Marker(query).excerpt(text)
    assert pieces[1::2] == marks
    assert "".join(pieces).strip("…") in text
    assert len("".join(pieces)) < 300


@given(*[st.lists(st.sampled_from(["a b", "a c", "d", " ", "é 🙂"]), max_size=7)] * 2)
def test_each_side_of_a_comparison_is_its_whole_version(left, right):
    rows = side_by_side("\n".join(left), "\n".join(right)).rows
    for lines, shown in ((left, [r.left for r in rows]), (right, [r.right for r in rows])):
        assert [(x.number, "".join(x.text)) for x in shown if x] == list(enumerate(lines, 1))
    assert any(row.differs for row in rows) == (left != right)


def test_long_versions_are_folded_or_cut():
    lines = [f"line {n}" for n in range(20_000)]
    near = side_by_side("\n".join(lines), "\n".join([*lines[:9_000], "new", *lines[9_000:]]))
    assert [row.right.number for row in near.rows if row.differs] == [9_001]
    assert sum(row.skipped or 1 for row in near.rows) == 20_001
    assert not near.is_cut
    assert side_by_side("\n".join(lines), "\n".join(reversed(lines))).is_cut


def test_endlessly_nested_markdown_keeps_its_text():
    tree = markdown_tree("*" * 4_000 + "core" + "*" * 4_000)
    assert '"core"' in json.dumps(tree)


def test_timeline_pages_hold_every_entry_once_though_times_tie(fake_model, memory, folder):
    events = [
        {"t": NOON + n // 10, "kind": ("note", "message")[n % 2], "text": f"e{n}", "id": f"i{n:02}"}
        for n in range(25)
    ]
    write(folder, "memory/log/2026-03-10.jsonl", jsonl(*events))
    write(folder, "2026-03-01.md", "Dated.\n\n# In\n\nTwo passages.\n")
    write(folder, "undated.md", "Not on the timeline.\n")
    memory.index()
    memory.forget("i07")
    pages = [memory.browsing.timeline(limit=4)]
    while pages[-1].has_older:
        last = pages[-1].entries[-1]
        pages.append(memory.browsing.timeline(limit=4, past=(last.t, last.id)))
    *logged, note = [entry for page in pages for entry in page.entries]
    assert [entry.text for entry in logged] == [f"e{n}" for n in range(24, -1, -1) if n != 7]
    assert note.path == "2026-03-01.md"
    assert [page.has_newer for page in pages] == [False] + [True] * 6
    first = pages[3].entries[0]
    assert memory.browsing.timeline(limit=4, past=(first.t, first.id), newer=True) == pages[2]


def test_the_graph_joins_aliases_and_is_bounded(fake_model, memory, folder):
    write(folder, "Telescope.md", "---\naliases: [Old Squint]\n---\nA reflector.\n")
    for number in range(6):
        memory.texture.add_triplet(("old squint", "Telescope")[number % 2], "saw", f"star {number}")
    memory.texture.add_triplet("Telescope", "costs", "a secret", ns="work")
    memory.index()
    found = memory.browsing.around("Old Squint", limit=4)
    assert [node.label for node in found.nodes] == ["Telescope"] + [f"star {n}" for n in "5432"]
    assert [(edge.source, edge.target) for edge in found.edges] == [(0, 1), (0, 2), (0, 3), (0, 4)]
    assert found.has_more
    assert len(memory.browsing.around("Telescope").edges) == 6


def test_a_long_note_opens_at_the_part_that_holds_the_line(fake_model, memory, folder, address):
    paragraphs = [f"Paragraph {n}. " + "word " * 100 for n in range(500)]
    write(folder, "long.md", "---\ntitle: Long\n---\n" + "\n\n".join(paragraphs))
    memory.index(vectors=False)
    parts = [ask(address, "item", id="long.md", part=part) for part in (1, 2, 3)]
    blocks = [(block["line"], block["children"]) for part in parts for block in part["body"]]
    assert blocks == [(4 + 2 * n, [text.strip()]) for n, text in enumerate(paragraphs)]
    for part in parts:
        for block in (part["body"][0], part["body"][-1]):
            assert ask(address, "item", id="long.md", line=block["line"])["part"] == part["part"]


def test_a_crystal_still_cites_its_turns_once_archived(fake_model, memory, address):
    turn = memory.log.add("The goat is back", kind="message", session_id="s")
    for number in range(6):
        memory.crystals.add(f"Stretch {number}")
    (backlink,) = ask(address, "item", id=turn["id"])["backlinks"]
    assert "/archived/crystal_1." in backlink["path"]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("telesc", "The telescope"),
        ("Cour", "Of course"),
        ("runni", "Running late"),
        ("crè", "Crème"),
        ("tele", "tele"),  # a word that is known is taken as meant
        ("telesc ", None),
        ('"telesc', None),
        ("zzz", None),
    ],
)
def test_a_half_typed_word_is_completed(fake_model, memory, typed, found):
    for text in ("The telescope", "Of course", "Running late", "Crème", "tele"):
        memory.log.add(text)
    memory.index(vectors=False)
    rows = finding.search(memory, typed, mode="keyword")["rows"]
    assert ["".join(row["text"]) for row in rows] == ([found] if found else [])


def test_the_timeline_says_what_a_hooks_event_was(fake_model, memory):
    memory.capture.session_event("session_start", {}, session="s", ns="personal")
    assert [entry.text for entry in memory.browsing.timeline().entries] == ["session start"]


def test_locks_are_unknown_while_the_folder_is_away(fake_model, memory, folder, address):
    memory.log.add("The goat is back")
    assert ask(address, "locks") == []
    folder.rename(folder.with_name("away"))
    assert ask(address, "locks") is None
