"""A Claude or ChatGPT data export: zipped or not, whole or in shards."""

from collections import defaultdict
from pathlib import Path

from pps_sync.errors import PpsError
from pps_sync.formats.times import stored_time
from pps_sync.transfer.importing.entries import Context, Found, Skip
from pps_sync.transfer.importing.reading.json_array import JsonArray
from pps_sync.transfer.importing.report import UNKNOWN_FORMAT
from pps_sync.transfer.importing.sources.chat_export import chatgpt, claude
from pps_sync.transfer.importing.sources.chat_export.conversation import Conversation
from pps_sync.transfer.importing.sources.chat_export.events import entries
from pps_sync.transfer.importing.sources.chat_export.shards import UNFINISHED, recognises, shards_of

__all__ = ["NAME", "UNFINISHED", "read", "recognises"]

NAME = "chat-export"

_SKEW = 2_000  # milliseconds by which the clocks of a conversation and its first turn may differ


def read(path: Path, context: Context) -> Found:
    shards = shards_of(path, context.scratch)
    branches: list[tuple[Conversation, str]] = []
    sharing: dict[str, list[str]] = defaultdict(list)  # conversations, by their first turn
    done, total = 0, sum(shard.size for shard in shards)
    for shard in shards:
        known = number = 0
        with shard.open() as stream:
            array = JsonArray(stream, shard.name, "conversations")
            for number, value in enumerate(array, 1):
                where = f"{Path(shard.name).name}: conversation {number}"
                if conversation := claude.read(value) or chatgpt.read(value):
                    known += 1
                    alike = sharing[conversation.root] if conversation.root else []
                    alike.append(conversation.id)
                    if conversation.branched_from or alike[1:] or _begins_early(conversation):
                        branches.append((conversation, where))
                    else:
                        yield from entries(conversation, where, context)
                else:
                    yield Skip("conversations", UNKNOWN_FORMAT, where)
                context.progress(done + array.bytes_read, total)
        if number and not known:
            raise PpsError(
                f"{shard.name} holds conversations of neither Claude nor ChatGPT; "
                "give one of their data exports"
            )
        done += shard.size
    # Last, so that the turns which a branch repeats stay with the conversation that had them first.
    for conversation, where in sorted(branches, key=lambda b: (stored_time(b[0].t) or 0, b[0].id)):
        others = {*conversation.branched_from, *sharing[conversation.root]} - {conversation.id}
        yield from entries(conversation._replace(branched_from=sorted(others)), where, context)


def _begins_early(conversation: Conversation) -> bool:
    """Whether the first turn is older than its conversation, as in a branch that is not marked."""
    first = next((stored_time(m.t) for m in conversation.messages if m.role), None)
    return bool(conversation.root and first and first < (stored_time(conversation.t) or 0) - _SKEW)
