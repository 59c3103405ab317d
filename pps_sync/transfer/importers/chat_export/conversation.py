"""Defines the records into which both Claude's and ChatGPT's conversations are read."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pps_sync.formats.events import derived_id


class Message(NamedTuple):
    """Holds a turn, or a document shown with a turn, such as a canvas, an artifact or a long
    paste.
    """

    id: str
    role: str | None  # None if the user was never shown the message
    text: str  # as the user saw it
    t: object  # the time, in any form that `stored_time` accepts
    # A turn's text as the export has it, with markup. Version 0.1 of pps-sync stored this form, so
    # it is needed to choose the event's id. Empty for a document.
    exported: str = ""
    # true if the messages before it were copied from another conversation
    opens_branch: bool = False
    also_in: Sequence[str] = ()  # the ids of the branches that contain this same message


class Conversation(NamedTuple):
    channel: str
    assistant: str
    id: str
    title: str
    t: object
    messages: list[Message]  # the messages on the branch that was last shown, oldest first
    off_branch: int
    attachments: int = 0
    branched_from: Sequence[str] = ()  # the conversations whose beginning it repeats
    root: str = ""  # a digest of its first turn, which its branches share


def path_to(leaf: str, parents: Mapping[str, str]) -> list[str]:
    """Return the ids of the nodes from the root down to `leaf`."""
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def stand_in_id(title: str, t: object, messages: list[Message]) -> str:
    """Derive an id for a conversation that has none, from its title, time and first message.

    Later exports repeat those, and so give the same id.
    """
    return derived_id("", title, str(t), *(f"{m.id} {m.t}" for m in messages[:1]))
