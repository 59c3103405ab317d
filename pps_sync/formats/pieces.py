"""Cuts a long event's text into chunks (pieces), each of which a search matches and shows
separately."""

import re
from itertools import pairwise

# The target size of a chunk, in UTF-8 bytes. Across writing systems, bytes predict a model's token
# count better than characters do.
PIECE_BYTES = 400

# The most chunks that one text is cut into. A text that would need more gets larger chunks instead,
# of which the embedding model reads only the start.
_MOST_PIECES = 256
# Where a chunk of a long text may end, from the best place to the worst: paragraphs, lines,
# sentences, words.
_BREAKS = [re.compile(end) for end in (r"\n\s*\n", r"\n", r"[.!?]\s|[。！？]", r"\s")]


def count_pieces(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return 1 if size <= PIECE_BYTES else min(_MOST_PIECES, round(size / PIECE_BYTES))


def pieces_of(text: str) -> list[str]:
    """Cut a text into `count_pieces(text)` pieces of similar length, without losing any of it."""
    if (count := count_pieces(text)) == 1:
        return [text]
    step, edges = len(text) / count, [0]
    for number in range(1, count):
        aim = round(number * step)
        start, end = aim - int(step * 0.35), aim + int(step * 0.35)
        found = ([m.end() for m in pattern.finditer(text, start, end)] for pattern in _BREAKS)
        edges.append(min(next(filter(None, found), [aim]), key=lambda at: abs(at - aim)))
    return [text[start:end] for start, end in pairwise([*edges, len(text)])]
