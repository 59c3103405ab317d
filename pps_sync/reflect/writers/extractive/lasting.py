"""Finds the rules and decisions in what a person tells an agent, by meaning, to be quoted whole."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pps_sync.reflect.writers.extractive.references import opens_with_pointer
from pps_sync.reflect.writers.extractive.sentences import Sentence
from pps_sync.reflect.writers.extractive.worth import content_words

# For each text, how much it is a standing rule and how much a fact: about 1 if it is, 0 if not.
Judge = Callable[[Sequence[str]], Sequence[tuple[float, float]]]

_LEAST_SCORE = 0.5  # of the two together
_LEAST_WORDS, _MOST_CHARACTERS = 3, 300
_BARE_WORDS = 4
_LONGEST_TURN = 800  # characters; a longer one is a plan, a log or a review of the work in hand

_REMEMBER = r"(?:(?:and|so|please|also),? )*(?:remember|keep in mind|don't forget|do not forget)"
_KEEP_WHAT_FOLLOWS = re.compile(
    rf"{_REMEMBER}(?: that| this)?[:,]? (?!(?:to|when|how|what|the time)\b)(?P<kept>.+)", re.I
)
_KEEP_WHAT_WAS_SAID = re.compile(
    rf"(?:(?P<kept>.+?)(?:[,;]| [-–—]+| (?=and |so |please )) ?)?"
    rf"(?:{_REMEMBER} (?:that|this|it)|(?:please )?keep (?:that|this|it) in mind)"
    r"(?:,? (?:please|for \w+(?: \w+){0,2}|from now on|going forward))?[\s.!]*",
    re.I,
)
_OUTPUT = re.compile(r"\w\.\w+:\d|\blines? \d|(?i:error|fatal|warning):|[\da-f]{12}|^[✓✗❯⏺]|:$")
# Signs of the work in hand, which the model mostly overlooks. Each takes this much off a score.
_DOUBT = 0.2
_PASSING = [
    re.compile(pattern, re.I)
    for pattern in (
        r"\b(?:i think|i guess|maybe|perhaps|probably|might|seems?|looks like|consider|question)\b",
        r"\b(?:should|could|would|need to|let's|let me)\b",
        r"\b(?:this|that|these|those)\b(?! (?:project|repo\w*|codebase|service|app|team|we|i)\b)",
        r"\b(?:for now|right now|today|yet|still|currently|i (?:see|saw|got|get|noticed))\b",
        r"\b(?:you|we|i) (?:just )?(?:did|had|added|changed|ran)\b|\b(?:was|were|happened)\b",
        r"\b(?:fail(?:s|ed|ing)|broken|bug|wrong|missing|lacks|crash\w*|here is|you are)\b",
    )
]
_CODE = re.compile(r"`[^`]+`|\S*(?:\w[_/.]\w\w|[a-z][A-Z][a-z]|[{}\[\]]|\w\()\S*")


class Remark(NamedTuple):
    text: str
    is_rule: bool
    is_requested: bool = False  # the speaker asked for it to be remembered


def lasting(sentences: Sequence[Sentence], judge: Judge | None) -> dict[Sentence, Remark]:
    """Without a judge, only what someone asks to have remembered."""
    requested, candidates = {}, {}
    for at, sentence in enumerate(sentences):
        if sentence.is_assistants or sentence.is_question or len(sentence.text) > _MOST_CHARACTERS:
            continue
        if found := _KEEP_WHAT_WAS_SAID.fullmatch(sentence.plain):
            if found["kept"]:
                requested[sentence] = _in_context(sentences, at, sentence.text[: found.end("kept")])
            elif before := _before(sentences, at):
                requested[before] = _in_context(sentences, at - 1, before.text)
        elif found := _KEEP_WHAT_FOLLOWS.fullmatch(sentence.plain):
            requested[sentence] = sentence.text[found.start("kept") :]
        elif _may_last(sentence):
            candidates[sentence] = _in_context(sentences, at, sentence.text)
    texts = {s: text for s, text in candidates.items() if judge and not opens_with_pointer(text)}
    # Among friends, "remember that" is more often reminiscence or advice.
    texts |= (requested := {s: text for s, text in requested.items() if _is_for_an_agent(s)})
    scores = judge([s.plain for s in texts]) if judge and texts else [(0.0, 0.0)] * len(texts)
    remarks = {
        sentence: Remark(text, rule > fact, sentence in requested)
        for (sentence, text), (rule, fact) in zip(texts.items(), scores, strict=True)
        if (sentence in requested and content_words(text)) or rule + fact >= _bar(sentence)
    }
    joined = {s.place - 1 for s, remark in remarks.items() if len(remark.text) > len(s.text)}
    return {s: remark for s, remark in remarks.items() if s.place not in joined}


def _bar(sentence: Sentence) -> float:
    """The score that it needs. A turn that is full of code is mostly about that code."""
    signs = sum(pattern.search(sentence.plain) is not None for pattern in _PASSING)
    code = min(len(_CODE.findall(sentence.said.text)), 4) / 2
    length = len(sentence.said.text) / _LONGEST_TURN
    return _LEAST_SCORE + _DOUBT * (signs + code + length)


def _is_for_an_agent(sentence: Sentence) -> bool:
    return sentence.said.role == "user" or sentence.speaker == "User"


def _may_last(sentence: Sentence) -> bool:
    return (
        sentence.said.role == "user"
        and len(sentence.said.text) <= _LONGEST_TURN
        and len(content_words(sentence.text)) >= _LEAST_WORDS
        and not _OUTPUT.search(sentence.text)
        and _bar(sentence) < 1  # or it is not worth embedding
    )


def _before(sentences: Sequence[Sentence], at: int) -> Sentence | None:
    is_same_turn = at > 0 and sentences[at - 1].turn == sentences[at].turn
    return sentences[at - 1] if is_same_turn and not sentences[at - 1].is_question else None


def _in_context(sentences: Sequence[Sentence], at: int, text: str) -> str:
    """With the sentence before, if it needs that to say who "she" is or what a figure counts."""
    before = _before(sentences, at)
    is_bare_figure = re.search(r"\b\d", text) and len(content_words(text)) <= _BARE_WORDS
    if before and (opens_with_pointer(text) or is_bare_figure):
        tells = len(content_words(before.text)) >= _LEAST_WORDS
        return f"{before.text} {text}" if tells and len(before.text) <= _MOST_CHARACTERS else text
    return text
