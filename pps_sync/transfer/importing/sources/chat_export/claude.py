"""A conversation of claude.ai. Its list holds every branch, and names no current one."""

from typing import Any

from pps_sync.formats.times import stored_time
from pps_sync.transfer.importing.reading.loose_json import list_at, text_at
from pps_sync.transfer.importing.sources.chat_export.conversation import (
    Conversation,
    Message,
    path_to,
    stand_in_id,
)

_ROLES = {"human": "user", "assistant": "assistant"}
_ROOT = "00000000-0000-4000-8000-000000000000"


def read(value: Any) -> Conversation | None:
    if not isinstance(value, dict) or "chat_messages" not in value:
        return None
    listed = list_at(value, "chat_messages")
    by_id: dict[str, Message] = {}
    parents, previous = {}, _ROOT
    for position, raw in enumerate(listed):
        message = _message(raw, str(position))
        parent = text_at(raw, "parent_message_uuid")
        # Older exports name no parents, and a parent may be missing from the list.
        parents[message.id] = parent if parent == _ROOT or parent in by_id else previous
        by_id[message.id], previous = message, message.id
    inner = set(parents.values())
    leaves = (id for id in reversed(by_id) if id not in inner)
    leaf = max(leaves, key=lambda id: stored_time(by_id[id].t) or 0, default=previous)
    is_a_list = not any(text_at(raw, "parent_message_uuid") for raw in listed)
    messages = [by_id[id] for id in (by_id if is_a_list else path_to(leaf, parents))]
    title, t = text_at(value, "name"), value.get("created_at")
    id = text_at(value, "uuid") or stand_in_id(title, t, messages)
    files = sum(len(list_at(raw, "attachments") or list_at(raw, "files")) for raw in listed)
    return Conversation(
        "claude", "Claude", id, title, t, messages, len(listed) - len(messages), files
    )


def _message(raw: object, position: str) -> Message:
    blocks = list_at(raw, "content")
    texts = [text_at(block, "text") for block in blocks if text_at(block, "type") == "text"]
    # `text` has placeholders where the tool blocks were.
    text = "\n\n".join(filter(str.strip, texts)) if blocks else text_at(raw, "text")
    if not text and len(texts) == len(blocks):
        text = text_at(raw, "text")
    role = None if blocks and not texts else _ROLES.get(text_at(raw, "sender"))
    return Message(text_at(raw, "uuid") or position, role, text, text_at(raw, "created_at"))
