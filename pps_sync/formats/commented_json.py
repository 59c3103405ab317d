"""Reads and edits JSON that has comments or trailing commas, preserving both."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_STRING = r'"[^"\\]*+(?>(?:\\.[^"\\]*+)*)"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])")
_PUNCTUATION = re.compile(r"[\s,:]*")
_decode_at = json.JSONDecoder().raw_decode


def plain(text: str) -> str:
    """Replace comments and trailing commas with spaces, giving strict JSON at the same offsets."""
    return _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))


def rewritten(text: str, value: Any) -> str:
    """Return the JSON text edited to hold `value`. Unchanged parts keep layout and comments."""
    rewriter = _Rewriter(text)
    start = rewriter.next_token(0)
    if start == len(text):  # the text holds only comments, and no JSON value
        return rewritten(f"{text.rstrip()}\n{{}}\n", value)
    old, end = _decode_at(rewriter.plain, start)
    return text[:start] + rewriter.value(old, start, end, value, "") + text[end:]


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(".", " ", found[0]) if found[1] else found[0], text)


class _Member(NamedTuple):
    """Holds one member of a JSON object or array, with its offsets in the text. `key` is None for
    an array's member.
    """

    key: str | None
    value: Any
    start: int
    value_start: int
    end: int


class _Rewriter:
    def __init__(self, text: str) -> None:
        self._text, self._uncommented = text, _blanked(_COMMENT, text)
        self.plain = _blanked(_TRAILING_COMMA, self._uncommented)
        indent = re.search(r'\n([ \t]+)"', text)
        self._indent = indent[1] if indent else "  "

    def next_token(self, position: int) -> int:
        found = _PUNCTUATION.match(self.plain, position)
        return found.end() if found else position

    def value(self, old: Any, start: int, end: int, new: Any, margin: str) -> str:
        if old == new:
            return self._text[start:end]
        if type(old) is type(new) and isinstance(new, dict | list):
            return self._container(start, end, new, margin)
        return self._dumped(new, margin)

    def _container(self, start: int, end: int, new: Any, margin: str) -> str:
        members, inner = list(self._members(start, end)), margin + self._indent
        kept, added = _matched(members, new)
        items: list[tuple[str, str]] = []  # (the space and comments before an item, the item)
        position, gap = start + 1, ""
        for member in members:
            gap, position = _joined(gap, self._gap(position, member.start)), member.end
            if member.start in kept:
                name = self._text[member.start : member.value_start]
                span = member.value_start, member.end
                items.append(
                    (gap, name + self.value(member.value, *span, kept[member.start], inner))
                )
                gap = ""
        tail = _joined(gap, self._gap(position, end - 1))
        comments, space = tail.rstrip(), tail[len(tail.rstrip()) :]
        is_one_line = bool(members) and "\n" not in self._text[start:end]
        for name, value in added:
            if is_one_line:
                items.append((f"{comments} ", name + json.dumps(value, ensure_ascii=False)))
            else:
                items.append((f"{comments}\n{inner}", name + self._dumped(value, inner)))
            comments, space = "", space if members else f"\n{margin}"
        trailing = "," * (bool(items) and "," in self._uncommented[position : end - 1])
        inside = ",".join(map("".join, items)) + trailing + comments + space
        return self._text[start] + (inside if inside.strip() else "") + self._text[end - 1]

    def _members(self, start: int, end: int) -> Iterator[_Member]:
        position = start + 1
        while (first := self.next_token(position)) < end - 1:
            key, position = (
                _decode_at(self.plain, first) if self.plain[start] == "{" else (None, first)
            )
            value_start = self.next_token(position)
            value, position = _decode_at(self.plain, value_start)
            yield _Member(key, value, first, value_start, position)

    def _gap(self, start: int, end: int) -> str:
        """Return the whitespace and comments between two members, without the comma."""
        comma = self._uncommented.find(",", start, end)
        if comma < 0:
            return self._text[start:end]
        return self._text[start:comma] + self._text[comma + 1 : end]

    def _dumped(self, value: Any, margin: str) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return text.replace("\n", f"\n{margin}")


def _matched(members: list[_Member], new: Any) -> tuple[dict[int, Any], list[tuple[str, Any]]]:
    """Match a container's old members with its new contents.

    Return the new value of each member that stays, keyed by its start offset, and the (key prefix,
    value) pairs to append.
    """
    if isinstance(new, dict):
        keys = {member.key for member in members}
        added = [(f"{json.dumps(k, ensure_ascii=False)}: ", new[k]) for k in new if k not in keys]
        return {m.start: new[m.key] for m in members if m.key in new}, added
    kept: dict[int, Any] = {}
    for number, member in enumerate(members):
        is_needed = len(members) - number <= len(new) - len(kept)
        if is_needed or [member.value] == new[len(kept) : len(kept) + 1]:
            kept[member.start] = new[len(kept)]
    return kept, [("", value) for value in new[len(kept) :]]


def _joined(before: str, after: str) -> str:
    """Join the whitespace and comments from before and after a JSON member that was removed.

    If `before` ends in a comment, its newline is kept unless `after` starts with one, so that the
    next member does not become part of the comment.
    """
    keeps_its_end = before.strip() and not after.startswith("\n")
    return (before if keeps_its_end else before.rstrip()) + after
