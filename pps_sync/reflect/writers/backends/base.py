"""Defines the interface of the LLM back ends, and the failures that are worth a retry."""

import re
from typing import Any, NamedTuple, Protocol

from pps_sync.errors import WriterFailed

# Starts the name of the temporary directory in which an LLM program is run.
DIRECTORY_PREFIX = "pps-writer-"

_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window|limit)|(?:prompt|input) is too long", re.IGNORECASE
)


class BadReply(WriterFailed):
    """Signals that the LLM refused, or replied in the wrong form. A retry may succeed."""


class TooLong(BadReply):
    """Signals that the prompt or the reply exceeded the LLM's token limit. The caller may retry
    with half of the input.
    """


class OnlyThought(TooLong):
    """Signals that the model spent all the reply's tokens on thinking."""

    def __init__(self, tokens: int) -> None:
        super().__init__(f"the model was still thinking after all {tokens:,} tokens of its reply")


class Prompt(NamedTuple):
    instructions: str
    material: str
    schema: dict[str, Any]  # the reply's JSON schema, for servers that can enforce one


class Backend(Protocol):
    name: str  # names the LLM in synced files, so it must hold no address, path or argument
    destination: str
    usual_context_tokens: int

    def complete(self, prompt: Prompt, most_tokens: int) -> str:
        """Send the prompt and return the whole reply. Raises BadReply or WriterUnavailable."""


def says_too_long(complaint: str) -> bool:
    """Tell from an error's words whether the prompt was too long; no status code says so."""
    return bool(_TOO_LONG.search(complaint))
