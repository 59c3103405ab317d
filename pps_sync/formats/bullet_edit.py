"""Changes or removes one bullet of a `rules.md`, and leaves every other byte alone."""

import re

from pps_sync.formats.lessons import BULLET
from pps_sync.formats.text import decode_text, encode_raw

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_COMMENTS = re.compile(r"(?:[ \t]*(?:<!--.*?-->|%%.*?%%))*\s*\Z")
_ASIDE = re.compile(r"[ \t]*(?:<!--.*?-->|%%.*?%%|<private>.*?</private>)", re.IGNORECASE)
_ENDS_AN_ITEM = re.compile(r"#{1,6}\s|<!--|%%|(?:[-*_] ?){3,}\s*\Z")


def edit_bullet(data: bytes, line: int, old: str, new: str | None) -> bytes:
    """Replace the text of the bullet at `line`, counted from 1, with `new`. None removes the
    bullet.

    `old` is the rule as it was parsed. A parsed rule may begin with words inherited from a parent
    item or heading, such as "Never". Those words stay in the parent, and are not repeated in the
    bullet.
    """
    decoded = decode_text(data)
    lines, first = _LINE.findall(decoded.raw), line - 1
    marker = BULLET.match(lines[first])
    assert marker is not None
    own = [first, *_continuation(lines, first, old)]
    if new is None:
        replacement = ""
    else:
        rest = lines[first][marker.end() :]
        # Comments and private spans are no part of the rule, so they stay, after its new words.
        asides = (one for at in own for one in _ASIDE.findall(lines[at]) if one.strip() not in old)
        ending = "".join(asides) + rest[len(rest.rstrip()) :]
        words = " ".join(new.split()).removeprefix(_introduction(lines, first, old))
        replacement = marker[0] + words + ending
    kept = ("" if at in own else text for at, text in enumerate(lines[first:], first))
    return encode_raw("".join([*lines[:first], replacement, *kept]), decoded)


def _continuation(lines: list[str], first: int, rule: str) -> list[int]:
    """Return the indices of a bullet's continuation lines, with any fences and blanks between."""
    own: list[int] = []
    is_fenced = False
    for at in range(first + 1, len(lines)):
        text = lines[at].strip()
        is_fence = text.startswith(("```", "~~~"))
        is_outside = not lines[at - 1].strip() and not lines[at][0].isspace()
        is_next = BULLET.match(lines[at]) or _ENDS_AN_ITEM.match(text) or is_outside
        if text and not is_fenced and is_next:
            break
        is_fenced ^= is_fence
        if is_fence or (text and _COMMENTS.sub("", text) in rule):
            own = list(range(first + 1, at + 1))
        elif text:
            break
    return own


def _introduction(lines: list[str], first: int, rule: str) -> str:
    """Return the prefix, if any, that a rule in a bullet list inherits from its parent items or
    heading."""
    own = _COMMENTS.sub("", BULLET.sub("", lines[first], count=1)).strip()
    before = rule[: max(rule.find(f" {own}") + 1, 0)]
    return "" if rule.startswith(own) else before
