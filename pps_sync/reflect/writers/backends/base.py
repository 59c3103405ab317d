"""Defines the back ends' interface, and the failures that are worth a retry."""

import re
from typing import Any, NamedTuple, Protocol

from pps_sync.errors import WriterFailed

DIRECTORY_PREFIX = "pps-writer-"  # of the directory that a program runs in

_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window|limit)|(?:prompt|input) is too long", re.IGNORECASE
)


class BadReply(WriterFailed):
    """Signals a refusal, or a reply in the wrong form. The same request may succeed next time."""


class TooLong(BadReply):
    """Signals that the prompt or the reply did not fit. Half of the material may fit."""


class OnlyThought(TooLong):
    """Signals that the model spent all the reply's tokens on thinking."""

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
        """Send the prompt and return the whole reply. Raises BadReply or WriterUnavailable."""


def says_too_long(complaint: str) -> bool:
    """Tell from an error's words whether the prompt was too long; no status code says so."""
    return bool(_TOO_LONG.search(complaint))
