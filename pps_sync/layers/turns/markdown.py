"""Renders a conversation as Markdown for people to read."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import groupby
from typing import NamedTuple

from markdown_it import MarkdownIt

from pps_sync.formats.terminal import without_terminal_codes

_MARKUP = re.compile(r"[\\`*\[\]<>&~]|(?<!\w)_|_(?!\w)|#(?=#*$)")
_MAY_STAY_OPEN = re.compile(r"```|~~~|^ {0,3}<", re.MULTILINE)
_parser = MarkdownIt().disable("inline")


class Said(NamedTuple):
    t: int
    author: str
    text: str


def render_conversation(
    title: str, facts: Sequence[str], turns: Sequence[Said], zone: tzinfo | None = None
) -> str:
    """Render turns under a heading for each day, with times in `zone` or else local time."""
    timed = [(_moment(turn.t, zone), turn) for turn in turns]
    about = [*facts, f"{len(turns):,} turn{'s' * (len(turns) != 1)}"]
    blocks = [f"# {_plain(title)}", " · ".join(map(_plain, about))]
    for (day, offset), of_day in groupby(timed, lambda pair: (pair[0].date(), f"{pair[0]:%z}")):
        blocks.append(f"## {day} (UTC{offset[:3]}:{offset[3:5]})")
        for moment, turn in of_day:
            blocks += [f"**{_plain(turn.author)}** · {moment:%H:%M}", _contained(turn.text)]
    return "\n\n".join(blocks) + "\n"


def _moment(t: int, zone: tzinfo | None) -> datetime:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=t)
    try:
        return moment.astimezone(zone)
    except (OSError, OverflowError, ValueError):  # Windows has no local time before 1970
        return moment


def _plain(label: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(without_terminal_codes(label).split()))


def _contained(text: str) -> str:
    """Close any code block or HTML comment left open, which would swallow later turns."""
    text = re.sub(r"\r\n?", "\n", without_terminal_codes(text)).strip("\n").rstrip()
    if not _MAY_STAY_OPEN.search(text):
        return text
    last = _parser.parse(f"{text}\n\nend")[-1]
    if last.type == "fence":
        return f"{text}\n{last.markup}"
    if last.type == "html_block":
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{fence}\n{text}\n{fence}"
    return text
