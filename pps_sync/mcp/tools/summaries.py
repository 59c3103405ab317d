"""Defines the tools that store, read and search summaries."""

from typing import TYPE_CHECKING, Any

from pps_sync.formats.times import iso
from pps_sync.mcp.tool import MAX_ROWS, Context, Limit, Offset, page, page_ahead, tool
from pps_sync.mcp.tools.views import here

if TYPE_CHECKING:
    from pps_sync.formats.summaries import Summary
    from pps_sync.layers.turns.turns import Turn


def optional_time(t: int | None) -> str | None:
    return None if t is None else iso(t)


def message_row(turn: "Turn") -> dict[str, Any]:
    return {
        "id": turn.id,
        "content": turn.text,
        "author_name": turn.author,
        "channel": turn.channel,
        "created_at": iso(turn.t),
        "is_lyra": turn.role == "assistant",
    }


def summary_row(summary: "Summary") -> dict[str, Any]:
    ends = [iso(t) for t in (summary.span_start, summary.span_end) if t is not None]
    return {
        "id": summary.id,
        "summary_text": summary.text,
        "summary_type": summary.summary_type,
        "message_count": summary.message_count,
        "time_span": " to ".join(ends) or None,
        "channels": summary.channels,
        "created_at": optional_time(summary.created),
        "path": summary.path,
    }


@tool()
def summarize_messages(
    c: Context, limit: Limit = 50, summary_type: str = "work", target_unsummarized: Offset = 0
) -> object:
    """Summarise the conversation turns that have no summary yet. If no LLM is configured, return
    the turns for you to summarise and save with store_summary."""
    batch = c.memory.summaries.due(ns=c.ns, limit=min(limit, MAX_ROWS))
    backlog = len(batch.turns) + batch.remaining
    nothing_stored = {"summarized_count": 0, "summaries_created": 0}
    if backlog <= target_unsummarized:
        return {"status": "completed", **nothing_stored, "remaining": backlog}
    done = c.memory.summarise(ns=c.ns)
    if done and (stored := [work for work in done.work if work.outcome == "done"]):
        return {
            "status": "completed" if len(stored) == len(done.work) + done.remaining else "capped",
            "summarized_count": sum(work.events for work in stored),
            "summaries_created": len(stored),
            "remaining": c.memory.summaries.stats(ns=c.ns).unsummarized_messages,
        }
    # Take the id range from the turns that fit in the result. Otherwise the summary would be
    # recorded as covering turns that the agent never saw.
    shown = page("turns", [message_row(turn) for turn in batch.turns])["turns"]
    return {
        "status": "needs_summary",
        "instruction": "Summarise these turns, keeping decisions, facts and open questions. "
        "Then call store_summary with summary_text and the values given here.",
        "start_id": min(row["id"] for row in shown),
        "end_id": max(row["id"] for row in shown),
        "channels": list(dict.fromkeys(row["channel"] for row in shown)),
        "summary_type": summary_type,
        "turns": shown,
        **nothing_stored,
        "remaining": backlog - len(shown),
    }


@tool()
def store_summary(
    c: Context,
    summary_text: str,
    start_id: int,
    end_id: int,
    channels: list[str] | None = None,
    summary_type: str = "work",
) -> object:
    """Save your summary of the turns from start_id to end_id."""
    summary = c.memory.summaries.store(
        summary_text, start_id, end_id, ns=c.ns, channels=channels or (), summary_type=summary_type
    )
    return {
        "success": True,
        "message": f"Saved as {summary.path}",
        "id": summary.id,
        "message_count": summary.message_count,
        "remaining": c.memory.summaries.stats(ns=c.ns).unsummarized_messages,
    }


@tool(read_only=True)
def get_recent_summaries(c: Context, limit: Limit = 5, offset: Offset = 0) -> object:
    """Read the newest summaries."""
    recent = here(c).summaries.recent
    found = page_ahead("summaries", lambda n: recent(ns=c.ns, limit=n), summary_row, limit, offset)
    hint = {"message": "There are no summaries yet; call summarize_messages."}
    return found if found["total_count"] else found | hint


@tool(read_only=True)
def search_summaries(c: Context, query: str, limit: Limit = 10, offset: Offset = 0) -> object:
    """Find the conversation summaries that contain every word of the query, newest first."""

    def row(summary: "Summary") -> object:
        about = summary_row(summary)
        text = about.pop("summary_text")
        about["summary_id"] = about.pop("id")
        occurrences = min(map(text.casefold().count, query.casefold().split()))
        return {
            "content": text,
            "source": f"summary:{summary.id}",
            "relevance_score": round(min(1.0, 0.3 + 0.2 * occurrences), 1),
            "metadata": about | {"start_msg_id": summary.start_id, "end_msg_id": summary.end_id},
        }

    search = here(c).summaries.search
    return page_ahead("results", lambda n: search(query, ns=c.ns, limit=n), row, limit, offset)


@tool(read_only=True)
def summary_stats(c: Context) -> object:
    """Count the summaries, and the conversation turns that are not summarised yet."""
    stats = here(c).summaries.stats(ns=c.ns)
    return {
        "unsummarized_messages": stats.unsummarized_messages,
        "recent_summaries": min(stats.summaries, 3),
        "total_summaries": stats.summaries,
        "last_summary_date": optional_time(stats.last_summary),
        "needs_summarization": stats.needs_summarization,
    }
