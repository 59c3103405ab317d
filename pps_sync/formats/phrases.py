"""Looks for many phrases in one pass over a text."""

from collections.abc import Iterable


def find_phrases(
    phrases: Iterable[str], texts: Iterable[str], *, half_typed: bool = False
) -> set[str]:
    """Return the phrases that occur, as consecutive words, in any of the texts.

    With `half_typed`, a phrase's last word may match the start of a longer word, unless it ends in
    a digit: "1" does not match "12".
    """
    steps: dict[tuple[int, str], int] = {}  # a trie of all words but the last; 0 is its root
    endings: dict[int, dict[str, str]] = {}
    for phrase in phrases:
        *words, last = phrase.split()
        node = 0
        for word in words:
            node = steps.setdefault((node, word), len(steps) + 1)
        endings.setdefault(node, {})[last] = phrase
    found: set[str] = set()
    for text in texts if endings else ():
        reached: list[int] = []
        for word in text.split():
            reached.append(0)
            for ends in filter(None, map(endings.get, reached)):
                cuts = range(1, min(len(word), 40)) if half_typed else ()
                starts = [word[:cut] for cut in cuts if not word[cut - 1].isdigit()]
                found.update(ends[last] for last in (word, *starts) if last in ends)
            reached = [steps[node, word] for node in reached if (node, word) in steps]
    return found
