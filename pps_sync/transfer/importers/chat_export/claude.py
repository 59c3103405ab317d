"""Reads a claude.ai conversation.

The export lists the messages of every branch without marking the current one, so the branch with
the newest last message is taken.
"""

import re
from collections.abc import Iterator
from typing import Any

from pps_sync.formats.loose_json import list_at, object_at, text_at
from pps_sync.formats.times import stored_time
from pps_sync.transfer.importers.chat_export.conversation import (
    Conversation,
    Message,
    path_to,
    stand_in_id,
)
from pps_sync.transfer.importers.chat_export.markup import as_shown_by_claude, titled

_ROLES = {"human": "user", "assistant": "assistant"}
_ROOT = "00000000-0000-4000-8000-000000000000"
_PASTE = re.compile(r"(?:paste(?:d[ _-]?(?:text|content))?[ _\-\d()]*(?:\.txt)?)?", re.IGNORECASE)
# The tools whose input is shown to the user, each with the input fields that hold new text.
_WRITTEN = {
    "artifacts": ("content", "new_str"),
    "create_file": ("file_text",),
    "str_replace": ("new_str",),
    "memory_user_edits": ("control", "replacement"),
}


def read(value: Any) -> Conversation | None:
    if not isinstance(value, dict) or "chat_messages" not in value:
        return None
    listed = list_at(value, "chat_messages")
    by_id: dict[str, Message] = {}
    documents: dict[str, list[Message]] = {}
    parents, previous = {}, _ROOT
    for position, raw in enumerate(listed):
        message = _message(raw, str(position))
        documents[message.id] = _documents(raw, message)
        parent = text_at(raw, "parent_message_uuid")
        # Older exports do not name a message's parent, and a named parent may be missing from the
        # export. In both cases, use the previous message in the list as the parent.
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
    files -= sum(len(_pastes(raw)) for raw in listed)
    shown = []
    for message in messages:
        is_stood_for = documents[message.id] and not message.exported.strip()
        shown += documents[message.id] if is_stood_for else [message, *documents[message.id]]
    return Conversation("claude", "Claude", id, title, t, shown, len(listed) - len(messages), files)


def _message(raw: object, position: str) -> Message:
    blocks = list_at(raw, "content")
    texts = [text_at(block, "text") for block in blocks if text_at(block, "type") == "text"]
    # Prefer the content blocks, because the `text` field has placeholders for tool blocks.
    text = "\n\n".join(filter(str.strip, texts)) if blocks else text_at(raw, "text")
    if not text and len(texts) == len(blocks):
        text = text_at(raw, "text")
    role = None if blocks and not texts else _ROLES.get(text_at(raw, "sender"))
    shown = as_shown_by_claude(text) if role == "assistant" else text
    return Message(text_at(raw, "uuid") or position, role, shown, text_at(raw, "created_at"), text)


def _documents(raw: object, turn: Message) -> list[Message]:
    role = _ROLES.get(text_at(raw, "sender"))
    found = [*_pastes(raw), *_written(list_at(raw, "content"))]
    return [Message(f"{turn.id}/{key}", role, text, turn.t) for key, text in found if text.strip()]


def _pastes(raw: object) -> list[tuple[str, str]]:
    """Return (key, text) for each long paste, which is exported as an attachment with no real
    name.
    """
    return [
        (f"paste/{number}", text)
        for number, attachment in enumerate(list_at(raw, "attachments"))
        if _PASTE.fullmatch(text_at(attachment, "file_name"))
        and (text := text_at(attachment, "extracted_content")).strip()
    ]


def _written(blocks: list[Any]) -> Iterator[tuple[str, str]]:
    """Yield (key, text) for each artifact, file, draft, saved memory and voice note.

    For an edit, the text is the replacement.
    """
    for number, block in enumerate(blocks):
        type, tool, call = text_at(block, "type"), text_at(block, "name"), object_at(block, "input")
        if type == "voice_note":
            yield str(number), titled(text_at(block, "title"), text_at(block, "text"))
        elif type == "tool_use" and tool.startswith("message_compose"):
            drafts = list_at(call, "variants")
            texts = (titled(text_at(draft, "subject"), text_at(draft, "body")) for draft in drafts)
            yield str(number), "\n\n".join(texts)
        elif type == "tool_use" and tool in _WRITTEN:
            name = text_at(call, "title") or text_at(call, "path").rpartition("/")[2]
            yield str(number), titled(name, "".join(text_at(call, key) for key in _WRITTEN[tool]))
