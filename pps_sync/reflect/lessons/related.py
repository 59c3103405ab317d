"""Chooses which existing lessons the LLM is shown when it draws new lessons from a conversation."""

import math
from collections.abc import Sequence

from pps_sync.formats.tokens import count_tokens
from pps_sync.layers.lessons.lesson import Lesson
from pps_sync.layers.lessons.likeness import rarities, words_of
from pps_sync.reflect.lessons.condensing import Line
from pps_sync.reflect.lessons.prompt import standing_line

_RULES_SHARE = 0.5


def related_lessons(standing: Sequence[Lesson], lines: Sequence[Line], room: int) -> list[Lesson]:
    """Choose up to `room` tokens of existing lessons to show to the LLM with a conversation, so
    that it can confirm or replace them instead of writing duplicates.

    `standing` lists the lessons in force, the most important first. Rules get up to half of the
    room, even if they share no word with the conversation, since a user who repeats an instruction
    seldom uses the rule's wording. The rest goes to the lessons that share the most rare words with
    the conversation.
    """
    said = words_of(" ".join(line.text for line in lines))
    words = {one.id: words_of(f"{one.text} {one.when} {one.error}") for one in standing}
    rarity = rarities(list(words.values()))

    def nearness(lesson: Lesson) -> float:
        own = words[lesson.id]
        shared, whole = (math.fsum(rarity[word] for word in some) for some in (own & said, own))
        return shared / (whole + 1)

    rules = [lesson for lesson in standing if lesson.kind == "rule"]
    nearest = sorted(standing, key=lambda lesson: -nearness(lesson))
    chosen: dict[str, Lesson] = {}
    used = 0
    for candidates, limit in ((rules, room * _RULES_SHARE), (nearest, room)):
        for lesson in candidates:
            size = count_tokens(standing_line(len(chosen), lesson))
            if lesson.id not in chosen and used + size <= limit:
                chosen[lesson.id], used = lesson, used + size
    return sorted(chosen.values(), key=lambda lesson: (lesson.t or 0, lesson.text))
