"""Merges YAML headers key by key, and their lists item by item, so that no key is written twice."""

import re
from typing import Any, NamedTuple

from pps_sync.formats.front_matter import render_front_matter, split_front_matter
from pps_sync.formats.merging.ancestry import Ancestry
from pps_sync.formats.merging.hunks import Lines, Piece, State, are_equal, together

_KEY = re.compile(r"""("[^"]*"|'[^']*'|[^\s#\]}-][^:]*?)[ \t]*:(?:\s|$)""")
_COMMENT = re.compile(r"(?:^|\s)(#(?: .*)?)$")
_TAGS = ("tags", "tag")  # may be written as words, without brackets


class Header(NamedTuple):
    opening: Lines
    # maps a key to its lines; "" maps to the comments above the first key
    entries: dict[str, Lines]
    closing: Lines


def split_header(lines: Lines) -> tuple[Header, Lines]:
    """Split a note's lines into its header, which is empty if it has none, and its body."""
    end = split_front_matter("\n".join(line.rstrip("\r") for line in lines)).body_line - 1
    if not end:
        return Header([], {}, []), lines
    start = next(at for at, line in enumerate(lines) if line.strip()) + 1
    entries: dict[str, Lines] = {}
    key = ""
    for line in lines[start : end - 1]:
        key = found[1].strip("\"'") if (found := _KEY.match(line)) else key
        entries.setdefault(key, []).append(line)
    return Header(lines[:start], entries, lines[end - 1 : end]), lines[end:]


def merge_headers(base: Header | None, sides: list[Header], ancestry: Ancestry) -> list[Piece]:
    if not any(side.opening for side in sides):
        return []
    orders = sorted(list(side.entries) for side in sides)
    pieces = []
    for key in sorted(dict.fromkeys(together(orders)), key=bool):
        options = [side.entries.get(key, []) for side in sides]
        old = None if base is None else base.entries.get(key, [])
        pieces.append(_merge_key(key, old, options, ancestry))
    opening, _, closing = max(sides, key=lambda side: (side.opening, side.closing))
    top, bottom = (Piece("same", [rule] * len(sides), rule) for rule in (opening, closing))
    return [top, *pieces, bottom]


def _merge_key(key: str, old: Lines | None, options: list[Lines], ancestry: Ancestry) -> Piece:
    if are_equal(options):
        return Piece("same", options, options[0])
    lists = [_items(key, lines) for lines in options if lines]
    are_lists = all(items is not None for items in lists)
    everything = _with_items(key, options, []) if are_lists else _one_value(key, options)
    if old is None:
        return Piece("open", options, everything)
    changes = {side: new for side, new in enumerate(options) if new != old}
    doubted = {
        side: [line for line in old if line not in new and not ancestry.had(side, line)]
        for side, new in changes.items()
    }
    is_sure = not any(
        doubted[side] or ancestry.may_be_older(side) or ancestry.may_be_undone(old, new)
        for side, new in changes.items()
    )
    state: State = "merged" if is_sure else "unsure"
    is_one_change, new = are_equal(list(changes.values())), max(changes.values())
    if is_one_change and not any(doubted.values()):
        return Piece(state, options, new)
    if are_lists and all(options):
        gone = [
            item
            for side, lines in changes.items()
            for item in _items(key, old) or []
            if not doubted[side] and item not in (_items(key, lines) or [])
        ]
        return Piece(state, options, _with_items(key, options, gone))
    # The merge base's value for this key may itself be a recent edit, made in one conflicting
    # version and never received by the other. If the other version then has a different value, both
    # have changed the key, which is a real conflict.
    is_contested = any(
        ancestry.before(line) is not None and side not in ancestry.watched
        for side, lines in doubted.items()
        for line in lines
    )
    if not is_one_change or (new and is_contested):
        return Piece("open", options, everything)
    return Piece(state, options, new or old)


def _items(key: str, lines: Lines) -> list[Any] | None:
    text = "".join(line.rstrip("\r") + "\n" for line in lines)
    front = split_front_matter(f"---\n{text}---\n")
    value = None if front.warning else front.meta.get(key)
    if key.lower() in _TAGS and isinstance(value, str):
        return value.replace(",", " ").split()
    return value if isinstance(value, list) else None


def _with_items(key: str, options: list[Lines], gone: list[Any]) -> Lines:
    """Render a header's list with the items of every conflicting version, except those in `gone`,
    in the YAML style of one of the versions.
    """
    options = sorted(filter(None, options))
    items: list[Any] = []
    for item in (item for lines in options for item in _items(key, lines) or []):
        items += [] if item in items or item in gone else [item]
    end = "\r" * options[0][0].endswith("\r")
    name = options[0][0].partition(":")[0]
    written = [render_front_matter({"k": item}, "").split("\n")[1][3:] for item in items]
    dashes = [found[0] for line in options[0] if (found := re.match(r"\s*- ", line))]
    if dashes and items:
        own = [f"{name}:", *(dashes[0] + item for item in written)]
    else:
        own = [f"{name}: [{', '.join(written)}]"]
    remarks = (_COMMENT.search(line.rstrip("\r")) for lines in options for line in lines)
    comments = dict.fromkeys(found[1] for found in remarks if found)
    merged = [line + end for line in (*own, *comments)]
    whole = (
        o for o in options if _items(key, o) == items and all(c in "".join(o) for c in comments)
    )
    return next(whole, merged)


def _one_value(key: str, options: list[Lines]) -> Lines:
    """Resolve a header key that has conflicting values: keep the value that sorts last, and turn
    the others into YAML comments.

    That order prefers the later date, and `private: true` over `private: false`.
    """
    kept, *others = sorted(options, key=lambda lines: ("".join(lines).lower(), lines), reverse=True)
    rest = [line for line in together(others) if line not in kept]
    return kept + [
        line if line.lstrip().startswith("#") or not key else f"# {line}" for line in rest
    ]
