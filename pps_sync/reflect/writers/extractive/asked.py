"""Finds the statements that a person asks an agent to remember, so that they can be quoted
whole."""

import re
from collections.abc import Sequence

from pps_sync.reflect.writers.extractive.references import opens_with_pronoun
from pps_sync.reflect.writers.extractive.sentences import Sentence
from pps_sync.reflect.writers.extractive.worth import content_words

_LEAST_WORDS, _MOST_CHARACTERS = 3, 300
_BARE_WORDS = 4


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


def asked_to_keep(sentences: Sequence[Sentence]) -> dict[Sentence, str]:
    """Return each sentence that its speaker wants remembered, with the words to keep."""
    asked = {}
    for at, sentence in enumerate(sentences):
        if sentence.is_assistants or sentence.is_question or len(sentence.text) > _MOST_CHARACTERS:
            continue
        if found := _KEEP_WHAT_WAS_SAID.fullmatch(sentence.plain):
            if found["kept"]:
                asked[sentence] = _in_context(sentences, at, sentence.text[: found.end("kept")])
            elif before := _before(sentences, at):
                asked[before] = _in_context(sentences, at - 1, before.text)
        elif found := _KEEP_WHAT_FOLLOWS.fullmatch(sentence.plain):
            asked[sentence] = sentence.text[found.start("kept") :]
    # Keep only requests made to an agent. Between two people, "remember that" is more often
    # reminiscence or advice.
    kept = {s: text for s, text in asked.items() if _is_for_an_agent(s) and content_words(text)}
    joined = {s.place - 1 for s, text in kept.items() if len(text) > len(s.text)}
    return {s: text for s, text in kept.items() if s.place not in joined}


def _is_for_an_agent(sentence: Sentence) -> bool:
    return sentence.said.role == "user" or sentence.speaker == "User"


def _before(sentences: Sequence[Sentence], at: int) -> Sentence | None:
    is_same_turn = at > 0 and sentences[at - 1].turn == sentences[at].turn
    return sentences[at - 1] if is_same_turn and not sentences[at - 1].is_question else None


def _in_context(sentences: Sequence[Sentence], at: int, text: str) -> str:
    """Prefix the previous sentence if it is needed to explain a pronoun or a bare number."""
    before = _before(sentences, at)
    is_bare_figure = re.search(r"\b\d", text) and len(content_words(text)) <= _BARE_WORDS
    if before and (opens_with_pronoun(text) or is_bare_figure):
        tells = len(content_words(before.text)) >= _LEAST_WORDS
        return f"{before.text} {text}" if tells and len(before.text) <= _MOST_CHARACTERS else text
    return text
