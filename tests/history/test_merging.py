import random

import pytest

from pps_sync.formats.front_matter import split_front_matter
from pps_sync.formats.merging.blocks import as_blocks
from pps_sync.formats.merging.plan import Plan

FIRST = "Ferry at 07:40 from the north pier.\nBring bags.\nDogs ride free.\n"
BASE = FIRST + "Book three days ahead.\n"  # holding the last line proves that a side had the others


def merged(sides, history=(FIRST, BASE), **options):
    """The text and the states of its hunks, which no order of the sides may change."""
    past = [text.encode() for text in history]
    plan = Plan([side.encode() for side in sides], past, **options)
    if not options:
        assert Plan([side.encode() for side in sides[::-1]], past).result() == plan.result()
    return plan.result().decode(), {piece.state for piece in plan.pieces} - {"same"}


def test_neighbouring_lines_and_words_of_one_line_merge():
    sides = [BASE.replace("07:40", "08:10"), BASE.replace("north", "south").replace("bags", "tea")]
    assert merged(sides) == (sides[1].replace("07:40", "08:10"), {"merged"})


@pytest.mark.parametrize("other", ["07:55", "07:40 sharp"])
def test_a_value_is_never_made_from_two_sides(other):
    assert merged([BASE.replace("07:40", "08:40"), BASE.replace("07:40", other)])[1] == {"open"}


def test_an_edit_against_a_deletion_is_open():
    assert merged([BASE.replace("bags", "tea"), BASE.replace("Bring bags.\n", "")])[1] == {"open"}


def test_lines_added_at_one_place_are_both_kept():
    assert merged([BASE + "b\n", BASE + "a"]) == (BASE + "a\nb\n", {"merged"})


def test_a_line_goes_only_if_the_side_is_known_to_have_had_it():
    sides = [BASE + "More.\n", BASE.replace("Bring bags.\n", "")]
    assert merged(sides) == (sides[1] + "More.\n", {"merged"})
    assert merged(sides, [BASE]) == (sides[0], {"unsure"})


def test_a_side_that_half_arrived_takes_no_line_away():
    base = "A first line that came later.\n" + FIRST
    for cut in range(len(base) - len(FIRST), len(base)):
        text, states = merged(["Top.\n" + base, base[:cut]], [FIRST, base])
        assert text == "Top.\n" + base or "open" in states, cut


@pytest.mark.parametrize("count", range(5))
def test_a_note_begun_anew_takes_no_line_away(count):
    base = "# Plan\nThink of oil.\nThink of hens.\nThink of flour.\n"
    added = "".join(f"Think of rope {number}.\n" for number in range(count))
    anew = "# Plan\n" + added
    for text, _ in (
        merged([anew, "Top.\n" + base], [base, anew], watched=[0]),
        merged([anew + "More.\n", "Top.\n" + base + added], [base, base + added]),  # merged before
    ):
        assert set(text.split("\n")) >= set((base + anew).split("\n"))


def test_a_short_rival_that_was_merged_in_is_no_proof_that_it_saw_another():
    ours, theirs = "# Plan\nThink of tar.\n", "# Plan\nThink of some rope.\n"
    both = "# Plan\nThink of oil.\nThink of hens.\nThink of some rope.\nThink of tar.\nThe end.\n"
    text, _ = merged([both + "More.\n", theirs + "Less.\n"], [ours, both])
    assert "Think of tar." in text


@pytest.mark.parametrize("count", range(1, 5))
def test_the_new_lines_of_a_side_that_half_arrived_are_no_edits_of_its_lost_end(count):
    base = "# Plan\n" + "".join(f"- Think of old{number}.\n" for number in range(6))
    torn = "# Plan\n- Think of old0.\n" + "- Think of new.\n" * count + "- Think of ne"
    text, _ = merged([torn, "Top.\n" + base], [base, torn])
    assert set(text.split("\n")) >= set(base.split("\n"))


def test_the_last_line_of_a_note_that_never_had_a_final_break_can_be_edited():
    base = "# Trip\nBring bags.\nThe ferry is at 07:40"
    text, _ = merged([base.replace("07:40", "08:10"), base + "\nDogs ride free.\n"], [base])
    assert text == "# Trip\nBring bags.\nThe ferry is at 08:10\nDogs ride free.\n"


def test_a_line_that_went_and_came_back_was_not_seen_to_go():
    base = "# Plan\nThink of oil.\nThink of hens.\nThink of flour.\nThink of salt.\n"
    anew = "# Plan\nRope.\n"
    history = [base, base.replace("Think of hens.\n", ""), base, anew]
    text, _ = merged([anew, "Top.\n" + base, base + "End.\n"], history, watched=[0])
    assert "Think of hens." in text


@pytest.mark.parametrize("kept", ["", "Think of oil.\nThink of hens.\n"])
def test_a_rival_that_took_the_place_of_a_side_is_no_edit_of_it(kept):
    side = "# Plan\nThink of oil.\nThink of hens.\nThink of flour.\n"
    rival = f"# Plan\n{kept}Think of rope.\n"
    later = rival + "Think of tar.\n"
    text, _ = merged([later, side], [side, rival, later])
    assert set(text.split("\n")) == set((side + later).split("\n"))


def test_a_paragraph_kept_in_doubt_keeps_its_spacing():
    base = "One.\n\nTwo.\n\nThree.\n"
    assert merged([base + "Four.\n", "One.\n\nThree.\n"], [base])[0] == base + "Four.\n"


def test_text_that_both_sides_added_does_not_prove_the_rest_of_that_save():
    shared = "The harbour office opens at nine.\n"
    saved = BASE + shared + "Ours alone.\n"
    text, _ = merged([saved + "More.\n", BASE + shared], [FIRST, BASE, saved])
    assert text == saved + "More.\n"


def test_an_earlier_save_does_not_hide_that_both_sides_changed_one_value():
    saved = BASE.replace("07:40", "08:10")
    sides = [saved + "More.\n", BASE.replace("07:40", "09:00")]
    assert "open" in merged(sides, [FIRST, BASE, saved], watched=[0])[1]


def test_an_old_version_that_came_back_does_not_undo_an_edit_unasked():
    edited = BASE.replace("bags", "tea")
    sides = [BASE, edited + "More.\n"]
    text, _ = merged(sides, [BASE, edited, sides[1], BASE], watched=[0, 1])
    assert "Bring tea." in text


def test_a_side_is_no_base_for_a_version_that_lacks_its_lines():
    sides = [BASE + "a\n", BASE + "b\n"]
    assert merged(sides, sides)[1] == {"open"}


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "meta"),
    [
        ("tags: [a, b]", "tags: [a, b, c]", "tags: [b, d]", {"tags": ["b", "c", "d"]}),
        ("x:\n  - a", "x:\n  - a\n  - b: 1", "x:\n  - a\n  - c", {"x": ["a", {"b": 1}, "c"]}),
        ("tags: a", "tags: a, b", "tags: a c", {"tags": ["a", "c", "b"]}),
        ("a: 1\nb: 1", "b: 1\na: 2", "a: 1\nb: 2", {"a": 2, "b": 2}),
        ("a: 1", "b: 2\na: 1", "a: 1\nb: 2", {"a": 1, "b": 2}),
    ],
)
def test_headers_merge_by_key(base, ours, theirs, meta):
    first, *notes = (
        f"---\n{header}\n---\n{body}"
        for header, body in ((base, FIRST), (base, BASE), (ours, BASE), (theirs, BASE))
    )
    text, states = merged(notes[1:], [first, notes[0]])
    assert split_front_matter(text).meta == meta and "open" not in states
    assert all(text.count(f"\n{key}:") == 1 for key in meta)


def test_keeping_two_values_of_a_key_leaves_a_sound_header():
    sides = [f"---\nprivate: {v}\ntags: [{v}1] # {v}\n---\nHi\n" for v in ("true", "false")]
    text, _ = merged([*sides, "Hi\n"], [])
    assert split_front_matter(text).meta == {"private": True, "tags": ["false1", "true1"]}
    assert {"# private: false", "# true", "# false"} <= set(text.split("\n"))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode().replace(b"bags.\n", b"b\xf6gs.\r\n"),
    ],
)
def test_marks_encodings_and_line_ends_stay(saved):
    ours, theirs = BASE.replace("north", "south"), BASE.replace("free", "cheaply")
    plan = Plan([saved(ours), saved(theirs)], [saved(BASE)])
    assert plan.result() == saved(ours.replace("free", "cheaply"))


@pytest.mark.parametrize(
    "entry",
    [
        "\n## {}\nStatus: paid in full\n",
        "\n## Met {0}\n\n### Actions\n\n- Call {0}\n- File the papers\n",
        "\n{}\nStatus: paid\n",
        "- {}\n  - paid\n",
        "\n{} came by.\n",
    ],
)
def test_entries_added_at_one_place_stay_whole_though_they_share_lines(entry):
    ana, bo = entry.format("Ana"), entry.format("Bo")
    assert merged([BASE + ana, BASE + bo])[0] == BASE + ana + bo
    assert merged([BASE + ana + bo, BASE + bo])[0] == BASE + ana + bo  # a copy that comes late


def test_entries_added_at_the_top_stay_whole():
    ana, bo = (f"{name}\nStatus: paid\n\n" for name in ("Ana", "Bo"))
    assert merged([ana + BASE, bo + BASE])[0] == ana + bo + BASE


def test_what_both_sides_added_to_one_list_comes_once():
    sides = [f"{BASE}\n## Buy\n- {item}\n- milk\n" for item in ("eggs", "tea")]
    assert merged(sides)[0] == f"{BASE}\n## Buy\n- eggs\n- tea\n- milk\n"


def test_putting_lines_together_keeps_each_side_whole_and_in_order():
    def is_within(lines, whole):
        rest = iter(whole)
        return all(line in rest for line in lines)

    rng, kinds = random.Random(7), ["", "", "# A", "## B", "## C", "- x", "  - y", "z", "w"]
    for _ in range(3_000):
        sides = [rng.choices(kinds, k=rng.randrange(9)) for _ in range(rng.choice((2, 3)))]
        assert all(is_within(side, as_blocks(sides)) for side in sides), sides
        assert as_blocks([sides[0], sides[0]]) == sides[0]
