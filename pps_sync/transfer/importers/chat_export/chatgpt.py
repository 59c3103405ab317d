"""Reads a ChatGPT conversation, which is a tree of nodes with one marked as current."""

from typing import Any

from pps_sync.formats.events import derived_id
from pps_sync.formats.loose_json import decoded, list_at, object_at, text_at
from pps_sync.formats.times import MAX_TIME, stored_time
from pps_sync.transfer.importers.chat_export.conversation import (
    Conversation,
    Message,
    path_to,
    stand_in_id,
)
from pps_sync.transfer.importers.chat_export.markup import as_shown_by_chatgpt, titled

_WIDGET_STATE = "The latest state of the widget is: "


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
    origins = sorted(set(filter(None, map(_origin, raw.values()))))
    left = len(raw) - len(shown)
    root = next((derived_id("", m.id, str(m.t), m.text) for m in messages if m.role and m.t), "")
    return Conversation("chatgpt", "ChatGPT", id, title, t, messages, left, files, origins, root)


def _message(id: str, raw: dict[str, Any]) -> Message:
    role, text = text_at(object_at(raw, "author"), "role"), _text(raw)
    is_turn = (
        role in ("user", "assistant")
        and text_at(raw, "recipient") in ("", "all")
        and text_at(object_at(raw, "content"), "content_type") in ("", "text", "multimodal_text")
        and not object_at(raw, "metadata").get("is_visually_hidden_from_conversation")
    )
    message = Message(id, None, "", _time(raw), opens_branch=bool(_origin(raw)))
    if is_turn and text.strip():
        shown = as_shown_by_chatgpt(text) if role == "assistant" else text
        # If the message has a Deep Research report, its text is only an announcement of it. So
        # append the report, unless the text already contains it.
        if (report := _report(raw)) not in shown:
            shown = titled(shown, report)
        return message._replace(role=role, text=shown, exported=text)
    if document := _report(raw) or (role == "assistant" and _written(raw)):
        return message._replace(role="assistant", text=document)
    return message._replace(role=role if is_turn else None)


def _text(raw: dict[str, Any]) -> str:
    parts = list_at(object_at(raw, "content"), "parts")
    return "\n".join(filter(None, (p if isinstance(p, str) else text_at(p, "text") for p in parts)))


def _report(raw: dict[str, Any]) -> str:
    """Return the message's Deep Research report, which ChatGPT keeps in a widget's state."""
    state = object_at(object_at(raw, "metadata"), "chatgpt_sdk").get("widget_state")
    if not state and (text := _text(raw)).startswith(_WIDGET_STATE):
        state = text.removeprefix(_WIDGET_STATE)
    return as_shown_by_chatgpt(_text(object_at(decoded(state), "report_message")))


def _written(raw: dict[str, Any]) -> str:
    """Return the text that ChatGPT saved to its memory feature or wrote in a canvas (its document
    editor) with this tool call, or "" for any other message. For an edit of a canvas, return only
    the replacement text.
    """
    recipient = text_at(raw, "recipient")
    body = _text(raw) or text_at(object_at(raw, "content"), "text")
    if recipient == "bio":
        return body
    if not recipient.startswith("canmore."):
        return ""
    call = decoded(body)
    if call is None:  # the JSON is cut short because the reply was stopped, or it is malformed
        call = decoded(body + '"}') or {"content": body}
    edits = [text_at(update, "replacement") for update in list_at(call, "updates")]
    remarks = [text_at(comment, "comment") for comment in list_at(call, "comments")]
    text = "\n\n".join(filter(None, [text_at(call, "content"), *edits, *remarks]))
    return titled(text_at(call, "name"), as_shown_by_chatgpt(text))


def _origin(raw: dict[str, Any]) -> str:
    return text_at(object_at(raw, "metadata"), "branching_from_conversation_id")


def _time(holder: dict[str, Any]) -> int | None:
    """Return `create_time` in epoch milliseconds, or None if it is missing or 0.

    The export gives seconds, but a number too large for seconds is read as milliseconds.
    """
    value = holder.get("create_time")
    if isinstance(value, str) and value.replace(".", "", 1).isdecimal():
        value = float(value)
    if isinstance(value, int | float) and 0 <= value * 1000 <= MAX_TIME:
        return round(value * 1_000_000) // 1000 or None
    return stored_time(value)
