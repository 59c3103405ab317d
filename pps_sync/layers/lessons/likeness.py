"""Compares short statements by their words, without a model, so all devices get one result."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import chain

# Two statements count as near-duplicates if at least this share of their combined words is in both
# (Jaccard similarity).
_ALIKE = 0.6


def wording_of(text: str) -> str:
    """Normalise a statement's case, spacing and final punctuation, to detect duplicates."""
    return " ".join(text.casefold().split()).rstrip(".!。")


def words_of(text: str) -> set[str]:
    """Return the stems of a text's content words, or character pairs for unspaced scripts."""
    from pps_sync.index.keywords.analysis import content_terms

    return set(content_terms(without_hiragana(text)))


def without_hiragana(text: str) -> str:
    """Remove hiragana, which spells Japanese particles and endings, unless nothing is left."""
    if text.isascii():
        return text
    rest = re.sub("[\u3041-\u3096]+", " ", text)
    return rest if re.search(r"\w", rest) else text


def rarities(texts: Sequence[Set[str]]) -> dict[str, float]:
    """Weigh each word by its inverse document frequency among these texts."""
    counts = Counter(word for words in texts for word in words)
    return {word: math.log(1 + len(texts) / count) for word, count in counts.items()}


def alike_pairs(texts: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of near-duplicate texts: texts that share most of their words, and
    contain the same numbers.
    """
    words = [words_of(text) for text in texts]
    counts = Counter(chain.from_iterable(words))
    # maps the numbers in a text, and then one of its rare words, to the texts that have them
    by_numbers: dict[frozenset[str], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for at, own in enumerate(words):
        holders = by_numbers[frozenset(re.findall(r"\d+", texts[at]))]
        # Prefix filtering: two similar texts must share one of the rarest few words of each, so
        # only those words are indexed.
        rarest = sorted(sorted(own), key=counts.__getitem__)
        rarest = rarest[: len(own) - math.ceil(_ALIKE * len(own)) + 1]
        for other in sorted(set[int]().union(*(holders[word] for word in rarest))):
            shared = len(own & words[other])
            if shared >= _ALIKE * (len(own) + len(words[other]) - shared):
                yield other, at
        for word in rarest:
            holders[word].append(at)
