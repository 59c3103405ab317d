import random

import pytest

from pps_sync.layers.notes.merge import Unmergeable, merge

BASE = b"one\n\ntwo\n\nthree\n"
LEFT, RIGHT = BASE.replace(b"one", b"one left"), BASE.replace(b"three", b"three right")
MERGED = b"one left\n\ntwo\n\nthree right\n"


def edited(lines, rng):
    lines, at = list(lines), rng.randrange(len(lines))
    fresh = " ".join(f"w{rng.getrandbits(40)}" for _ in range(rng.randint(1, 6)))
    choices = [fresh], [lines[at], fresh], [f"{lines[at]} {fresh}"], [lines[at], "", fresh], []
    lines[at : at + 1] = rng.choice(choices)
    return lines


def packed(lines):
    return "\n".join(lines).encode()


def test_no_added_text_is_dropped_even_when_history_holds_one_sides_saves():
    merged_count = 0
    for seed in range(1500):
        rng = random.Random(seed)
        history = [[f"line {n} of the note" for n in range(25)]]
        for _ in range(rng.randrange(4)):
            history.append(edited(history[-1], rng))
        base, sides = history[-1], []
        for device in range(rng.randint(2, 3)):
            side = base
            for _ in range(rng.randint(1, 3)):
                side = edited(side, rng)
                if device == 0:
                    history.append(side)
            sides.append(side)
        history.append(rng.choice(sides))
        past, files = [*map(packed, history)], [*map(packed, sides)]
        try:
            result = merge(files, past)
        except Unmergeable:
            continue
        merged_count += 1
        added = {line for side in sides for line in side} - set(base)
        assert added <= set(result.decode().split("\n")), seed
        assert merge(reversed(files), past) == result
    assert merged_count > 500


def test_an_earlier_save_does_not_hide_that_both_sides_changed_one_line():
    saved = BASE.replace(b"one", b"Tuesday")
    with pytest.raises(Unmergeable, match="overlap"):
        merge([saved + b"more\n", BASE.replace(b"one", b"Friday")], [BASE, saved])


def test_a_side_is_no_base_for_a_version_that_lacks_its_lines():
    with pytest.raises(Unmergeable, match="no version"):
        merge([LEFT, RIGHT], [LEFT, RIGHT])
    assert merge([BASE, BASE + b"four\n"], [BASE]) == BASE + b"four\n"


def test_a_deletion_on_one_side_is_kept():
    assert merge([LEFT, b"one\n\ntwo\n"], [BASE, LEFT]) == b"one left\n\ntwo\n"


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: data.decode().encode("utf-16"),
        lambda data: data.replace(b"two\n", b"tw\xf6\r\n"),
    ],
)
def test_marks_encodings_and_line_ends_stay(saved):
    assert merge([saved(LEFT), saved(RIGHT)], [saved(BASE)]) == saved(MERGED)
