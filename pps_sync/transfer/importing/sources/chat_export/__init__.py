"""A Claude or ChatGPT data export: zipped or not, whole or in shards."""

from pathlib import Path

from pps_sync.errors import PpsError
from pps_sync.formats.events import derived_id
from pps_sync.formats.times import stored_time
from pps_sync.transfer.importing.entries import NO_TEXT, NO_TIME, Context, Entry, Found, Skip
from pps_sync.transfer.importing.reading.json_array import JsonArray
from pps_sync.transfer.importing.sources.chat_export import chatgpt, claude
from pps_sync.transfer.importing.sources.chat_export.conversation import Conversation
from pps_sync.transfer.importing.sources.chat_export.shards import UNFINISHED, recognises, shards_of

__all__ = ["NAME", "UNFINISHED", "read", "recognises"]

NAME = "chat-export"

_SECOND = 1000


def read(path: Path, context: Context) -> Found:
    shards = shards_of(path)
    done, total = 0, sum(shard.size for shard in shards)
    for shard in shards:
        known = number = 0
        with shard.open() as stream:
            array = JsonArray(stream, shard.name, "conversations")
            for number, value in enumerate(array, 1):
                where = f"{Path(shard.name).name}: conversation {number}"
                if conversation := claude.read(value) or chatgpt.read(value):
                    known += 1
                    yield from _entries(conversation, where, context)
                else:
                    yield Skip("conversations", "neither Claude's shape nor ChatGPT's", where)
                context.progress(done + array.bytes_read, total)
        if number and not known:
            raise PpsError(
                f"{shard.name} holds conversations of neither Claude nor ChatGPT; "
                "give one of their data exports"
            )
        done += shard.size


def _entries(conversation: Conversation, where: str, context: Context) -> Found:
    ns, channel, session = context.ns, conversation.channel, conversation.id
    yield Skip("messages", "on a branch that was edited away", rows=conversation.off_branch)
    yield Skip("attachments", "only messages are imported", rows=conversation.attachments)
    last, title = None, conversation.title
    for message in conversation.messages:
        t = _in_order(stored_time(message.t), last, stored_time(conversation.t))
        if message.role is None:
            yield Skip("messages", "tool use, thinking or instructions")
        elif not message.text.strip():
            yield Skip("messages", NO_TEXT)
        elif t is None:
            yield Skip("messages", NO_TIME, where)
        else:
            event = {
                "t": t,
                "kind": "message",
                "ns": ns,
                "text": context.masked(message.text),
                "id": derived_id(ns, channel, session, message.id),
                "author": "User" if message.role == "user" else conversation.assistant,
                "channel": channel,
                "role": message.role,
                "sessionId": session,
            }
            titled = {"title": context.masked(title)} if title else {}
            yield Entry("messages", [event | titled], where=where)
            last, title = t, ""


def _in_order(t: int | None, last: int | None, start: int | None) -> int | None:
    """A reply with no time, or one stamped just before its question, follows the question."""
    if last is None:
        return start if t is None else t
    return last + 1 if t is None or last - _SECOND < t <= last else t
