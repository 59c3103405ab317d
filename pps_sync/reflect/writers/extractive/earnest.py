"""Leaves out the sentences that a speaker does not assert: jokes, make-believe and pasted text."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from pps_sync.reflect.writers.extractive.memos import memoised
from pps_sync.reflect.writers.extractive.sentences import Sentence

_LONGEST_TYPED = 4000  # characters; a longer message from a person is taken to be pasted
_LONGEST_OPENING = 500  # in such a message, a first line up to this long counts as typed

_JOKE = re.compile(
    r"\b(?:(?<!no )(?<!not )(?:kidding|joking)|jk|yeah,? right|as if|said no one|in my dreams"
    r"|sarcas(?:m|tic)|(?:a|that's a) joke)\b|(?<!\S)/s\b|\W not!$|[🙄🙃🤡]",
    re.IGNORECASE,
)
_TAKES_BACK = re.compile(r"(?:not|not really|i wish|scratch that|never mind)\W*$", re.IGNORECASE)
_MAKE_BELIEVE = re.compile(
    r"(?:let's |now |just )?(?:imagine|suppose|pretend|role-?play|hypothetically|translate)\b"
    r"|let's say\b|what if\b|.*\b(?:had a dream|dream(?:t|ed) that)\b",
    re.IGNORECASE,
)
_PASTE = re.compile(
    r"\b(?:e-?mail|message|letter|article|post|review|story|draft|transcript|text|wrote|writes"
    r"|sent|says|said|summari[sz]e|proofread|rewrite)\b.*:$|^-+ ?forwarded",
    re.IGNORECASE,
)
_SHORT = 40  # characters; a "just kidding" shorter than this refers to the sentence before


@memoised
def _is_make_believe(text: str) -> bool:
    return _MAKE_BELIEVE.match(text) is not None


@memoised
def _is_joke(text: str) -> bool:
    return _JOKE.search(text) is not None


def in_earnest(sentences: Sequence[Sentence]) -> list[Sentence]:
    turns = groupby(sentences, lambda sentence: sentence.turn)
    return [sentence for _, turn in turns for sentence in _of_turn(list(turn))]


def _of_turn(turn: list[Sentence]) -> Iterator[Sentence]:
    said = turn[0].said
    if said.role and not turn[0].is_assistants and len(said.text) > _LONGEST_TYPED:
        opening = said.text.strip().partition("\n")[0]
        own = " ".join(opening.split()) if len(opening) <= _LONGEST_OPENING else ""
        turn = list(takewhile(lambda sentence: sentence.text in own, turn))
        if not turn:
            return
    for sentence, after in zip(turn, [*(s.plain for s in turn[1:]), ""], strict=True):
        text = sentence.plain[:400]
        if _is_make_believe(text):
            return
        is_taken_back = len(after) < _SHORT and (_JOKE.search(after) or _TAKES_BACK.match(after))
        if not is_taken_back and not _is_joke(text):
            yield sentence
        if not sentence.is_assistants and _PASTE.search(text):
            return
