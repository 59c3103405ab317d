"""The caller's side of one request. resident/seat.py has the other.

The resident greets, and the caller sends its request. Before each change to the folder, the
resident says what it is about to write and waits for the caller's consent, so a caller that has
given up knows all that may have been written. Last comes an answer, which the caller confirms,
or a refusal.
"""

from __future__ import annotations

import os

from pps_sync.handover.card import Card, circumstances
from pps_sync.handover.channel import Channel, connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

GREETING_SECONDS = 1.0
ANSWER_SECONDS = 10.0


class Unanswered(Exception):
    """The caller must do the work itself."""

    def __init__(self, reason: object, consented: list[dict[str, Any]]) -> None:
        super().__init__(reason)
        self.consented = consented  # the writes that the resident may have made
        self.is_refusal = isinstance(reason, str)
        # A stopped resident's queue of callers fills up, and then there is no waiting in it.
        self.is_silence = isinstance(reason, TimeoutError | BlockingIOError)


def ask(card: Card, request: dict[str, Any], seconds: float = ANSWER_SECONDS) -> Any:
    """The resident's answer. Raises Unanswered, at the latest `seconds` after its greeting."""
    consented: list[dict[str, Any]] = []
    try:
        with Channel(connect(card.address, GREETING_SECONDS), GREETING_SECONDS) as channel:
            caller = {"directory": os.getcwd(), "environment": dict(os.environ)}
            request = request | caller | {"circumstances": circumstances()}
            if channel.receive() != card.secret:
                raise ConnectionRefusedError("another program listens there")
            channel.allow(seconds)
            channel.send(request)
            while "write" in (message := channel.receive()):
                consented.append(message["write"])
                channel.send(True)
            if "answer" not in message:
                raise Unanswered(str(message.get("refusal")), consented)
            _confirm(channel)
            return message["answer"]
    except OSError as error:
        raise Unanswered(error, consented) from None


def _confirm(channel: Channel) -> None:
    """Wait a moment, while the resident notes what was delivered."""
    channel.allow(GREETING_SECONDS)
    try:
        channel.send(True)
        channel.receive()
    except OSError:
        return
