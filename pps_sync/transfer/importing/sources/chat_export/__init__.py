"""A Claude or ChatGPT data export: zipped or not, whole or in shards."""

from pathlib import Path

from pps_sync.errors import PpsError
from pps_sync.formats.times import stored_time
from pps_sync.transfer.importing.entries import Context, Found, Skip
from pps_sync.transfer.importing.reading.json_array import JsonArray
from pps_sync.transfer.importing.sources.chat_export import chatgpt, claude
from pps_sync.transfer.importing.sources.chat_export.conversation import Conversation
from pps_sync.transfer.importing.sources.chat_export.events import entries
from pps_sync.transfer.importing.sources.chat_export.shards import UNFINISHED, recognises, shards_of

__all__ = ["NAME", "UNFINISHED", "read", "recognises"]

NAME = "chat-export"


def read(path: Path, context: Context) -> Found:
    shards = shards_of(path, context.scratch)
    branches: list[tuple[Conversation, str]] = []
    done, total = 0, sum(shard.size for shard in shards)
    for shard in shards:
        known = number = 0
        with shard.open() as stream:
            array = JsonArray(stream, shard.name, "conversations")
            for number, value in enumerate(array, 1):
                where = f"{Path(shard.name).name}: conversation {number}"
                if conversation := claude.read(value) or chatgpt.read(value):
                    known += 1
                    if conversation.branched_from:
                        branches.append((conversation, where))
                    else:
                        yield from entries(conversation, where, context)
                else:
                    yield Skip("conversations", "neither Claude's shape nor ChatGPT's", where)
                context.progress(done + array.bytes_read, total)
        if number and not known:
            raise PpsError(
                f"{shard.name} holds conversations of neither Claude nor ChatGPT; "
                "give one of their data exports"
            )
        done += shard.size
    # Last, so that the turns which a branch repeats stay with the conversation that had them first.
    for conversation, where in sorted(branches, key=lambda b: (stored_time(b[0].t) or 0, b[0].id)):
        yield from entries(conversation, where, context)
