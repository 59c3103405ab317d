"""Makes quoted sentences clear on their own, so that a quote never has a pronoun such as "it" or
"she" without the noun that it refers to."""

import re
from collections.abc import Sequence

from pps_sync.reflect.writers.extractive.memos import memoised
from pps_sync.reflect.writers.extractive.sentences import Sentence
from pps_sync.reflect.writers.extractive.words import EMPTY, PAST, PET, RELATIVE, WHEN
from pps_sync.reflect.writers.extractive.worth import worth_of

_MOST_JOINED = 280  # the most characters in a quote that joins two sentences
# A sentence with an unexplained pronoun is quoted together with the sentence before it only if both
# are informative. These are the minimum scores (see worth.py) of the earlier and the later
# sentence.
_LEAST_BEFORE, _LEAST_ADDED = 0.4, 1.2

_WHEN = re.compile(rf"\b{WHEN}\b", re.IGNORECASE)
_POINTER = re.compile(
    r"\b(?:(?P<thing>it|its)|(?P<many>they|them|their)|(?P<person>he|him|his|she|her)"
    r"|(?P<shown>here's|check (?:it |this )?out|take a look)"
    r"|this|these|those|(?:the same|similar|such)"
    r"|(?:^|(?<=[,–—-] )|(?<=\band )|(?<=\bbut )|(?<=\bto )|(?<=\bof )|(?<=\bfrom )|(?<=\bfor )"
    r"|(?<=\babout )|(?<=\blike )|(?<=\bwith )|(?<=\bon )|(?<=\bin )|(?<=\bat )|(?<=\bdo ))that"
    r"|(?<=ed )that(?! (?:i|we|the|a|my|our|you)\b)"
    r"|that(?=\W*$| (?:for|to|with|up|out) )"
    r"|(?<=go )there|(?<=went )there|there(?=\W*$))\b",
    re.IGNORECASE,
)
_OPENING_POINTER = re.compile(
    r"(?:(?:and|but|so) )?(?:it|he|she|they|such|these|those|that|this(?= is| was| \w+s\b))\b"
    r"(?!.{0,60}:)",
    re.IGNORECASE,
)
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]|`")
_PERSON = re.compile(rf"\b(?:{RELATIVE}|{PET}|woman|man|girl|boy|guy|lady|baby)\b", re.IGNORECASE)
_SEVERAL = ("people", "family", "children", "team", "group")
_VERB = re.compile(PAST)


def self_contained(sentences: Sequence[Sentence]) -> list[Sentence]:
    """List the sentences that are clear on their own.

    A sentence that depends on the previous sentence is joined to that sentence if both are
    informative, and is otherwise left out.
    """
    worth = worth_of(sentences)
    quotes: list[Sentence] = []
    for n, sentence in enumerate(sentences):
        if not has_unresolved_pronoun(sentence.plain):
            quotes.append(sentence)
        elif n and worth[n] >= _LEAST_ADDED and worth[n - 1] >= _LEAST_BEFORE:
            both = sentence._replace(text=f"{sentences[n - 1].text} {sentence.text}")
            is_short = len(both.text) <= _MOST_JOINED
            if (
                is_short
                and both.text in sentence.said.text
                and not has_unresolved_pronoun(both.plain)
            ):
                quotes.append(both)
    return quotes


def opens_with_pronoun(text: str) -> bool:
    """Tell whether a text opens with a pronoun for something named earlier.

    "This project" does not count, since it needs no introduction.
    """
    return _OPENING_POINTER.match(text) is not None


@memoised
def has_unresolved_pronoun(text: str) -> bool:
    """Tell whether a text has a pronoun, or a word like "this", that nothing in it explains."""
    text = _WHEN.sub("then", text[:400])
    return any(not _is_explained(found, text[: found.start()]) for found in _POINTER.finditer(text))


def _is_explained(pointer: re.Match[str], before: str) -> bool:
    if pointer["shown"]:
        return False
    if pointer["person"]:
        return bool(_NAME.search(before) or _PERSON.search(before))
    words = re.findall(r"\w{3,}", before.lower())
    things = [word for word in words if word not in EMPTY and not _VERB.fullmatch(word)]
    if pointer["many"]:
        is_plural = any(word.endswith("s") for word in things) or " and " in before
        return bool(things and is_plural) or any(word in _SEVERAL for word in words)
    if pointer["thing"]:
        # "It" cannot refer to something in its own clause, so an earlier clause is needed.
        return bool(things) and bool(re.search(r"[,.!;:–—-]| (?:and|but|so|because) ", before))
    return len(things) >= 3 and bool(re.search(r"[.!;:–—]|- | (?:and|but) ", before))
