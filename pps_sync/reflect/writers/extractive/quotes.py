"""Formats quotes as Markdown, escaped so that their text cannot change its structure."""

import re
from collections.abc import Sequence
from itertools import groupby

from pps_sync.formats.text import scrub
from pps_sync.formats.times import local_day
from pps_sync.formats.tokens import cut_to_tokens
from pps_sync.reflect.writers.extractive.memos import memoised
from pps_sync.reflect.writers.extractive.sentences import Sentence

_MOST_TOKENS = 80
_CONTROL = re.compile(r"[\0-\x1f]")
_ACTIVE = re.compile(r"(?<!`)(`[^`]+`)(?!`)|[\\`*<\[]|(?<!\S)[#_]|~(?=~)|%(?=%)")
_day_at = memoised(local_day)


@memoised
def escaped(text: str) -> str:
    """Put a text on one line, and escape comments, links, tags and emphasis, but not code."""
    line = _CONTROL.sub("", " ".join(scrub(text).split()))
    return _ACTIVE.sub(lambda found: found[1] or f"\\{found[0]}", line)


def name_of(sentence: Sentence) -> str:
    return re.sub(r"^(\d*)([-+>.)])", r"\1\\\2", escaped(sentence.speaker))


def day_of(sentence: Sentence) -> str:
    return _day_at(sentence.said.t)


def bullet(sentence: Sentence, *, dated: bool = False) -> str:
    day = f" ({day_of(sentence)})" if dated else ""
    return f"- {name_of(sentence)}{day}: “{escaped(cut_to_tokens(sentence.text, _MOST_TOKENS))}”"


def by_day(sentences: Sequence[Sentence]) -> str:
    return "\n\n".join(
        "\n".join([f"**{day}**", *map(bullet, some)]) for day, some in groupby(sentences, day_of)
    )
