"""Estimates a text's size in LLM tokens, in the same way on every device."""

from collections.abc import Sequence

from pps_sync.formats.lazy_pattern import LazyPattern

_WIDE = LazyPattern("[^\0-\u2e7f]")


def count_tokens(text: str) -> int:
    """Estimate the number of tokens in a text, at about four bytes of UTF-8 for each token. The
    estimate is close for English, and never far too low for other languages."""
    wide = 0 if text.isascii() else len(_WIDE.findall(text))
    return (len(text.encode(errors="replace")) + wide + 3) // 4


def cut_to_tokens(text: str, limit: int) -> str:
    """Cut a text to `limit` tokens, preferably at a word boundary, adding an ellipsis if cut."""
    if count_tokens(text[: 4 * limit + 4]) <= limit:
        return text
    start = text[: 4 * limit]
    while start and count_tokens(f"{start}…") > limit:
        start = start[: len(start) * 19 // 20]
    end = max(start.rfind("\n"), start.rfind(" "))
    return f"{start[:end] if end > len(start) // 2 else start}…"


def share_out(room: int, needs: Sequence[int], shares: Sequence[float]) -> list[int]:
    """Divide a budget (`room`) among items in proportion to `shares`. If an item needs less than
    its share, the surplus goes to the other items."""
    given, left = [0] * len(needs), sum(shares)
    for i in sorted(range(len(needs)), key=lambda i: needs[i] / shares[i]):
        given[i] = min(needs[i], int(room * shares[i] / left + 0.5))
        room, left = room - given[i], left - shares[i]
    return given
