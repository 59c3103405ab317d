"""Defines the tools that store and read the raw turns of conversations."""

from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from pps_sync.formats.times import iso
from pps_sync.mcp.tool import MAX_ROWS, Context, Limit, Offset, page, page_ahead, tool
from pps_sync.mcp.tools.knowledge import excerpt_if_long
from pps_sync.mcp.tools.summaries import message_row, optional_time, summary_row
from pps_sync.mcp.tools.views import here

if TYPE_CHECKING:
    from pps_sync.layers.turns.turns import Turn, TurnHit

_MAX_SUMMARIES = 10


def _turn_row(turn: "Turn") -> dict[str, Any]:
    about = {"id": turn.id, "timestamp": iso(turn.t), "channel": turn.channel}
    return about | {"author": turn.author, "content": turn.text}


def _hit_row(hit: "TurnHit") -> dict[str, Any]:
    found = {"source": f"{hit.channel}:{hit.id}", "relevance_score": hit.score}
    return excerpt_if_long(hit.text, hit.excerpt) | _turn_row(hit) | found


def _page_from_newest(
    key: str, rows: list[dict[str, Any]], offset: int, total: int
) -> dict[str, Any]:
    """Return a page of rows in time order, dropping the oldest if they do not all fit."""
    result = page(key, rows[::-1], offset, total=total)
    result[key].reverse()
    return result


@tool()
def store_message(
    c: Context,
    content: str,
    author_name: str = "Unknown",
    channel: str = "terminal",
    is_lyra: bool = False,
    session_id: str | None = None,
) -> object:
    """Store one message of a conversation. Set is_lyra if you, the assistant, wrote the message."""
    role = "assistant" if is_lyra else "user"
    turn = c.memory.turns.add(
        content,
        ns=c.ns,
        author=author_name,
        channel=channel,
        role=role,
        session_id=session_id,
        directory=c.directory,
    )
    return {"success": True, "id": turn.id, "channel": turn.channel, "author": turn.author}


@tool(read_only=True)
def raw_search(c: Context, query: str, limit: Limit = 20, offset: Offset = 0) -> object:
    """Find turns of past conversations by keyword."""
    return page_ahead(
        "results",
        lambda count: here(c).turns.search(query, ns=c.ns, limit=count),
        _hit_row,
        limit,
        offset,
    )


@tool(read_only=True)
def get_turns_since_summary(
    c: Context,
    limit: Limit = 50,
    offset: Offset = 0,
    min_turns: Annotated[int, Meta(ge=0)] = 10,
    channel: str = "",
    oldest_first: bool = False,
) -> object:
    """Read the conversation turns that have not been summarised yet, the newest page first."""
    limit = min(limit, MAX_ROWS)
    due = c.memory.summaries.unsummarized(
        ns=c.ns, limit=limit, offset=offset, channel=channel, oldest_first=oldest_first
    )
    rows, total = [_turn_row(turn) for turn in due.turns], due.total
    if total < min(min_turns, MAX_ROWS):
        rows = _topped_up(c, min(min_turns, MAX_ROWS), channel)
        total = len(rows)
        rows = rows[offset:][:limit] if oldest_first else rows[: max(0, total - offset)][-limit:]
    if oldest_first:
        result = page("turns", rows, offset, total=total)
    else:
        result = _page_from_newest("turns", rows, offset, total)
    newest = here(c).summaries.recent(ns=c.ns, limit=1)
    last = optional_time(newest[0].span_end or newest[0].created) if newest else None
    return result | {"unsummarized_count": due.total, "last_summary_time": last}


def _topped_up(c: Context, wanted: int, channel: str) -> list[dict[str, Any]]:
    due = c.memory.summaries.unsummarized(ns=c.ns, limit=wanted, channel=channel).turns
    latest = here(c).turns.latest(ns=c.ns, limit=wanted, channel=channel)
    covered = [turn for turn in reversed(latest) if turn not in due][: wanted - len(due)]
    # A turn that is not waiting to be summarised may still have no summary, since turns from
    # projects are never queued for one. So look up which turns lack one, to set `summarized`
    # correctly.
    uncovered = here(c).summaries.context(wanted, ns=c.ns).turns
    rows = [_turn_row(turn) | {"summarized": turn not in uncovered} for turn in covered]
    return sorted([*rows, *map(_turn_row, due)], key=lambda row: row["id"])


@tool(read_only=True)
def get_turns_since(
    c: Context,
    timestamp: str,
    include_summaries: bool = True,
    limit: Limit = 1000,
    offset: Offset = 0,
) -> object:
    """Read the conversation since a time. Turns that have been summarised are replaced by their
    summaries."""
    start, limit = c.memory.turns.time_of(timestamp), min(limit, MAX_ROWS)
    everything = here(c).turns.since(start, ns=c.ns, limit=limit, offset=offset)
    turns, total, summaries = everything.turns, everything.total, []
    if include_summaries:
        found = here(c).summaries.since(start, ns=c.ns, limit=limit, offset=offset)
        turns, total, summaries = found.turns, found.unsummarized, found.summaries
    result = page("messages", [message_row(turn) for turn in turns], offset, total=total)
    shown = [] if offset else summaries[-_MAX_SUMMARIES:]
    return result | {
        "success": True,
        "timestamp_start": iso(start),
        "messages_count": result["count"],
        "total_messages_count": total,
        "summaries": [summary_row(summary) for summary in shown],
        "summaries_count": len(shown),
        "total_summaries_count": len(summaries),
        "summarized_turns": everything.total - total,
        "limited": result["has_more"],
    }


@tool(read_only=True)
def get_turns_around(
    c: Context, timestamp: str, count: Limit = 40, before_ratio: float = 0.5, offset: Offset = 0
) -> object:
    """Read the turns before and after a time."""
    found = here(c).turns.around(timestamp, ns=c.ns, count=count, before_ratio=before_ratio)
    return page("messages", [message_row(t) for t in found.before + found.after], offset) | {
        "success": True,
        "center_timestamp": found.centre,
        "before_count": len(found.before),
        "after_count": len(found.after),
    }


@tool(read_only=True)
def get_conversation_context(c: Context, turns: Limit, offset: Offset = 0) -> object:
    """Catch up on about the last `turns` conversation turns: summaries for the older turns, and the
    rest in full."""
    found = here(c).summaries.context(turns, ns=c.ns)
    total = len(found.turns)
    rows = [message_row(turn) for turn in found.turns[: max(0, total - offset)]]
    result = _page_from_newest("raw_turns", rows, offset, total)
    shown = [] if offset else found.summaries[-_MAX_SUMMARIES:]
    return result | {
        "success": True,
        "unsummarized_count": found.unsummarized,
        "summaries": [summary_row(summary) for summary in shown],
        "summaries_count": len(shown),
        "total_summaries_count": len(found.summaries),
        "raw_turns_count": result["count"],
        "turns_covered_approx": result["count"] + sum(s.message_count or 0 for s in shown),
    }
