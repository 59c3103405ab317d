"""A conversation of ChatGPT: a tree of nodes, one of which is current."""

from typing import Any

from pps_sync.formats.times import MAX_TIME, stored_time
from pps_sync.transfer.importing.reading.loose_json import list_at, object_at, text_at
from pps_sync.transfer.importing.sources.chat_export.conversation import (
    Conversation,
    Message,
    path_to,
    stand_in_id,
)


def read(value: Any) -> Conversation | None:
    if not isinstance(value, dict) or "mapping" not in value:
        return None
    nodes = object_at(value, "mapping")
    parents = {id: text_at(node, "parent") for id, node in nodes.items()}
    raw = {id: found for id, node in nodes.items() if (found := object_at(node, "message"))}
    leaf = text_at(value, "current_node")
    if leaf not in nodes:
        inner = set(parents.values())
        leaves = (id for id in reversed(nodes) if id not in inner)
        leaf = max(leaves, key=lambda id: _time(raw.get(id, {})) or 0, default="")
    shown = [id for id in path_to(leaf, parents) if id in raw]
    messages = [_message(id, raw[id]) for id in shown]
    title, t = text_at(value, "title"), _time(value)
    id = (
        text_at(value, "conversation_id") or text_at(value, "id") or stand_in_id(title, t, messages)
    )
    files = sum(len(list_at(object_at(each, "metadata"), "attachments")) for each in raw.values())
    return Conversation("chatgpt", "ChatGPT", id, title, t, messages, len(raw) - len(shown), files)


def _message(id: str, raw: dict[str, Any]) -> Message:
    content, role = object_at(raw, "content"), text_at(object_at(raw, "author"), "role")
    is_shown = (
        role in ("user", "assistant")
        and text_at(raw, "recipient") in ("", "all")
        and text_at(content, "content_type") in ("", "text", "multimodal_text")
        and not object_at(raw, "metadata").get("is_visually_hidden_from_conversation")
    )
    parts = (p if isinstance(p, str) else text_at(p, "text") for p in list_at(content, "parts"))
    return Message(id, role if is_shown else None, "\n".join(filter(None, parts)), _time(raw))


def _time(holder: dict[str, Any]) -> int | None:
    """Epoch seconds, with 0 for none. One too large for seconds is in milliseconds."""
    value = holder.get("create_time")
    if isinstance(value, str) and value.replace(".", "", 1).isdecimal():
        value = float(value)
    if isinstance(value, int | float) and 0 <= value * 1000 <= MAX_TIME:
        return round(value * 1_000_000) // 1000 or None
    return stored_time(value)
