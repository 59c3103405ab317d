"""Imports a Claude or ChatGPT data export, zipped or not, whether its conversations are in one JSON
file or split over several (shards).
"""

from collections import defaultdict
from pathlib import Path

from pps_sync.errors import PpsError
from pps_sync.formats.times import stored_time
from pps_sync.transfer.importers.chat_export import chatgpt, claude
from pps_sync.transfer.importers.chat_export.conversation import Conversation
from pps_sync.transfer.importers.chat_export.events import entries
from pps_sync.transfer.importers.chat_export.shards import UNFINISHED, recognises, shards_of
from pps_sync.transfer.importers.entries import Context, Found, Skip
from pps_sync.transfer.importers.reading.json_array import JsonArray
from pps_sync.transfer.importers.report import UNKNOWN_FORMAT

__all__ = ["NAME", "UNFINISHED", "read", "recognises"]

NAME = "chat-export"

# A conversation's first turn may be dated up to this many milliseconds before the conversation,
# because of clock differences. If it is earlier still, it was copied from another conversation.
_SKEW = 2_000


def read(path: Path, context: Context) -> Found:
    shards = shards_of(path, context.scratch)
    branches: list[tuple[Conversation, str]] = []
    # Maps the digest of a first turn to the id of the conversation (not a branch) that it opens.
    originals: dict[str, str] = {}
    done, total = 0, sum(shard.size for shard in shards)
    for shard in shards:
        known = number = 0
        with shard.open() as stream:
            array = JsonArray(stream, shard.name, "conversations")
            for number, value in enumerate(array, 1):
                where = f"{Path(shard.name).name}: conversation {number}"
                if conversation := claude.read(value) or chatgpt.read(value):
                    known += 1
                    if _is_branch(conversation):
                        branches.append((conversation, where))
                    else:
                        originals[conversation.root] = conversation.id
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
    yield from _branches(branches, originals, context)


def _branches(
    branches: list[tuple[Conversation, str]], originals: dict[str, str], context: Context
) -> Found:
    """Yield the import entries of conversations that the user branched off from other
    conversations.

    A branch repeats the turns from before the branch point. So each branch is given the ids of the
    other conversations that have those turns, which lets the import store each turn only once.
    """
    holders: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for branch, _ in branches:
        for message in branch.messages if branch.root else ():
            holders[branch.root, message.id, message.text].append(branch.id)
    # Branches are read last and oldest first, so that a turn which a branch repeats stays with the
    # conversation that had it first.
    for conversation, where in sorted(branches, key=lambda b: (stored_time(b[0].t) or 0, b[0].id)):
        root = conversation.root
        origins = [*conversation.branched_from, *filter(None, [root and originals.get(root)])]
        messages = [m._replace(also_in=holders[root, m.id, m.text]) for m in conversation.messages]
        known = conversation._replace(branched_from=origins, messages=messages)
        yield from entries(known, where, context)


def _is_branch(conversation: Conversation) -> bool:
    """Return whether a conversation was branched from another.

    It was if it is marked or titled as a branch, or was created after its own first turn.
    """
    if conversation.branched_from or conversation.title.startswith("Branch · "):
        return True
    first = next((stored_time(m.t) for m in conversation.messages if m.role), None)
    return bool(conversation.root and first and first < (stored_time(conversation.t) or 0) - _SKEW)
