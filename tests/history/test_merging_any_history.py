"""Edit histories whose true base is known. Run this file with FIRST LAST for other seeds."""

import random
import sys
from collections import Counter

from pps_sync.formats.merging.plan import Plan

WORDS = (  # noqa: SIM905
    "the a of to and in is for on at ferry lamp tide pier oil wick gate shed boat rope hens flour "
    "post tank mast chart keys rent fuel bell buy check call order mend paint lock bring north "
    "south early late daily nine ten 07:40 08:10 300 400"
).split()


class Story:
    """A note is a list of (identity, text), so that what each side did to each line is known."""

    def __init__(self, seed):
        self.rng, self.used = random.Random(seed), set()
        rng, note = self.rng, []
        is_spaced = rng.random() < 0.5
        for _ in range(rng.randint(6, 30)):
            note += [self.line(), *[(None, "")] * (is_spaced and rng.random() < 0.7)]
        shared = self.saves(note, rng.randrange(6))
        self.base = shared[-1]
        branches = [
            self.saves(self.base, rng.randint(1, 3))[1:] for _ in range(rng.choice((2, 2, 3)))
        ]
        self.sides = [branch[-1] for branch in branches]
        *saves, own = branches[0]
        # The device saw one side's saves, and perhaps nothing before them.
        seen = [] if saves and rng.random() < 0.15 else shared[rng.randrange(len(shared)) :]
        self.watched = [0] * (rng.random() < 0.8)
        self.history = [*seen, *saves, *[own] * len(self.watched), rng.choice(self.sides)]
        if saves and rng.random() < 0.15:  # a third device: the winner came first, the copy later
            self.watched, self.history = [1], [*seen, *saves, self.sides[1]]

    def fresh(self, make):
        while (text := make()) in self.used:
            pass
        self.used.add(text)
        return text

    def line(self):
        text = self.fresh(lambda: " ".join(self.rng.choices(WORDS, k=self.rng.randint(2, 10))))
        return text, text

    def saves(self, note, count):
        found = [note]
        for _ in range(count):
            note = list(note)
            for _ in range(self.rng.choice((1, 1, 2))):
                self.edit(note)
            found.append(note)
        return found

    def edit(self, note):
        rng = self.rng
        lines = [at for at, (name, _) in enumerate(note) if name]
        how = rng.choice(["word", "word", "extend", "rewrite", "insert", "append", "delete"])
        if how == "append" or not lines:
            note.append(self.line())
            return
        name, text = note[at := rng.choice(lines)]

        def changed():
            words = text.split()
            start = rng.randrange(len(words)) if how == "word" else len(words)
            words[start : start + 1] = rng.choices(WORDS, k=1 if how == "word" else 2)
            return " ".join(words)

        if how == "insert":
            note[at:at] = [self.line(), *[(None, "")] * rng.randrange(2)]
        elif how == "delete":
            del note[at]
        else:
            note[at] = name, self.line()[1] if how == "rewrite" else self.fresh(changed)


def packed(note):
    return "".join(f"{text}\n" for _, text in note).encode()


def judge(seed):
    """Checks one merge, and says how it went."""
    story = Story(seed)
    base, sides = dict(story.base), [dict(side) for side in story.sides]
    plan = Plan([*map(packed, story.sides)], [*map(packed, story.history)], watched=story.watched)
    right, contested = set(), set()
    for name in {name for side in sides for name in side if name}:
        edits = [side.get(name) for side in sides if side.get(name) != base.get(name)]
        (contested if len(edits) > 1 else right).update(edits or [base[name]])
    right.discard(None)
    flagged = [piece for piece in plan.pieces if piece.state in ("unsure", "open")]
    announced = {line for piece in flagged for lines in piece.options for line in lines}
    result = Counter(filter(None, plan.result().decode().split("\n")))
    lost, extra = right - result.keys(), set(result - Counter(right))
    assert lost <= announced, (seed, "lost", lost - announced)
    revived = extra & {text for note in (story.base, *story.history) for _, text in note}
    assert revived - contested <= announced, (seed, "revived", revived - announced)
    for text in contested - {None}:  # merged by words, so look for the side's own words
        own = set(text.split()) - {word for line in base.values() for word in line.split()}
        assert text in announced or own <= set(" ".join(result).split()), (seed, "lost", text)
    if contested:
        return "same line"
    if any(piece.state == "open" for piece in plan.pieces):
        return "asked"
    assert extra <= announced | {line for piece in flagged for line in piece.result}, seed
    return "replaced a line" if lost else "kept a line" if extra else "exact"


def figures(seeds):
    found = Counter(map(judge, seeds))
    return 1 - found["asked"] / (found.total() - found["same line"]), found


def test_no_line_is_lost_or_revived_unannounced_and_few_merges_ask():
    unasked, found = figures(range(1500))
    assert unasked >= 0.95, found
    assert found["exact"] > 0.45 * (found.total() - found["same line"]), found  # not all doubt


if __name__ == "__main__":
    print(*figures(range(int(sys.argv[1]), int(sys.argv[2]))))
