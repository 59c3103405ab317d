"""One conversation, whichever service exported it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pps_sync.formats.events import derived_id


class Message(NamedTuple):
    """A turn, or a document that was shown with one: a canvas, an artifact, a long paste."""

    id: str
    role: str | None  # None if it was not shown
    text: str  # as it was shown
    t: object  # as `stored_time` reads it
    exported: str = (
        ""  # a turn's text with its codes, as version 0.1 stored it; of a document, none
    )
    opens_branch: bool = False  # what comes before was copied from another conversation
    also_in: Sequence[str] = ()  # the branches that have this same message


class Conversation(NamedTuple):
    channel: str
    assistant: str
    id: str
    title: str
    t: object
    messages: list[Message]  # of the branch last shown, oldest first
    off_branch: int
    attachments: int = 0
    branched_from: Sequence[str] = ()  # the conversations whose beginning it repeats
    root: str = ""  # a digest of its first turn, which its branches share


def path_to(leaf: str, parents: Mapping[str, str]) -> list[str]:
    """The nodes from the root down to `leaf`."""
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def stand_in_id(title: str, t: object, messages: list[Message]) -> str:
    """For a conversation without an id: how it began, which later exports repeat."""
    return derived_id("", title, str(t), *(f"{m.id} {m.t}" for m in messages[:1]))
