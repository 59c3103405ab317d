"""What the back ends share: their interface, and the failures that are worth another try."""

import re
from typing import Any, NamedTuple, Protocol

from pps_sync.errors import WriterFailed

DIRECTORY_PREFIX = "pps-writer-"  # of the directory that a program runs in

_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window|limit)|(?:prompt|input) is too long", re.IGNORECASE
)


class BadReply(WriterFailed):
    """A refusal, or not what was asked for. The same request may do better next time."""


class TooLong(BadReply):
    """The prompt or the reply did not fit. Half of the material may."""


class OnlyThought(TooLong):
    """The model spent the reply's tokens on thinking."""

    def __init__(self, tokens: int) -> None:
        super().__init__(f"the model was still thinking after all {tokens:,} tokens of its reply")


class Prompt(NamedTuple):
    instructions: str
    material: str
    schema: dict[str, Any]  # of the reply, for a server that can hold a model to one


class Backend(Protocol):
    name: str  # goes into synced files, so it holds no address, path or argument
    destination: str
    usual_context_tokens: int

    def complete(self, prompt: Prompt, most_tokens: int) -> str:
        """The whole reply. Raises BadReply or WriterUnavailable."""


def says_too_long(complaint: str) -> bool:
    """Servers share no code for this, only some words."""
    return bool(_TOO_LONG.search(complaint))
