"""Fits memories into a token budget, as text for an agent, and reports which memories did not
fit."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from pps_sync.agents.recall.lines import one_line, quote
from pps_sync.formats.times import iso
from pps_sync.formats.tokens import count_tokens, cut_to_tokens, share_out

LEAST_BUDGET = 200

_LEAST_ITEM = 30  # in tokens; a shorter excerpt would be useless


class Recalled(msgspec.Struct, frozen=True):
    layer: str
    id: str
    t: int | None
    source: str  # the file that holds it
    text: str
    is_cut: bool = False


class LeftOut(msgspec.Struct, frozen=True):
    layer: str
    count: int
    how: str  # the MCP tool with which the agent can fetch the omitted items


class Recall(msgspec.Struct, frozen=True):
    text: str  # the other fields, formatted for the agent and never over the budget
    items: list[Recalled]
    left_out: list[LeftOut]
    tokens: int


class Section(NamedTuple):
    title: str
    items: Sequence[Recalled]  # in order of priority
    how: str
    share: float = 1.0
    longest: int | None = None  # the most tokens for one item; None shares the room evenly
    is_reversed: bool = False  # if True, `items` is newest first but is shown oldest first
    beyond: int = 0  # how many further items exist that are not in `items`


def brief(opening: str, sections: Sequence[Section], budget: int) -> Recall:
    sections = [section for section in sections if section.items or section.beyond]
    room = budget
    while True:
        recall = _compose(opening, sections, max(room, 0))
        if recall.tokens <= budget:
            return recall
        if room <= 0:
            text = cut_to_tokens(recall.text, budget)
            return Recall(text, [], recall.left_out, count_tokens(text))
        # The headings and footer overran the budget, so try again with less room.
        room -= max(recall.tokens - budget, budget // 50)


def _compose(opening: str, sections: Sequence[Section], room: int) -> Recall:
    needs = [sum(_cost(item, s.longest) for item in s.items) for s in sections]
    rooms = share_out(room, needs, [section.share for section in sections])
    parts, items, left_out = [opening], [], []
    for section, its_room in zip(sections, rooms, strict=True):
        chosen = _fit(section, its_room)
        if chosen:
            items += chosen[::-1] if section.is_reversed else chosen
            parts += [f"## {section.title}", *map(_entry, items[-len(chosen) :])]
        if missing := len(section.items) - len(chosen) + section.beyond:
            left_out.append(LeftOut(section.title, missing, section.how))
    notes = [f"- {gap.layer}: {gap.count:,} more, through {gap.how}" for gap in left_out]
    if cut := sum(item.is_cut for item in items):
        notes.append(f"- {cut} above end in …: `read` with the id gives the whole")
    if notes:
        parts.append("## Left out\n" + "\n".join(notes))
    text = "\n\n".join(parts)
    return Recall(text, items, left_out, count_tokens(text))


def _fit(section: Section, room: int) -> list[Recalled]:
    items = list(section.items)
    if section.longest is None:
        while sum(_cost(item, _LEAST_ITEM) for item in items) > room:
            items.pop()
        room -= sum(_cost(item, 0) for item in items)
        sizes = share_out(room, [count_tokens(item.text) for item in items], [1.0] * len(items))
        return [_cut(item, size) for item, size in zip(items, sizes, strict=True)]
    chosen = []
    for item in items:
        if _cost(item, _LEAST_ITEM) > room:
            break
        chosen.append(_cut(item, min(section.longest, room - _cost(item, 0))))
        room -= _cost(chosen[-1], None)
    return chosen


def _cut(item: Recalled, tokens: int) -> Recalled:
    text = cut_to_tokens(item.text, tokens)
    return item if text == item.text else msgspec.structs.replace(item, text=text, is_cut=True)


def _label(item: Recalled) -> str:
    when = "undated" if item.t is None else f"{iso(item.t)[:16]}Z"
    return one_line(f"[{when} | {item.source} | {item.id}]")


def _entry(item: Recalled) -> str:
    return f"{_label(item)}\n{quote(item.text)}"


def _cost(item: Recalled, longest: int | None) -> int:
    tokens = count_tokens(item.text)
    return count_tokens(_label(item)) + 1 + (tokens if longest is None else min(tokens, longest))
