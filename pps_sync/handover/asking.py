"""The caller's side of one request. resident/seat.py has the other.

The resident greets, and the caller sends its request. Before each change to the folder, the
resident says what it is about to write and waits for the caller's consent, so a caller that has
given up knows all that may have been written. Last comes an answer, which the caller confirms,
or a refusal.
"""

from __future__ import annotations

import os
import time

from pps_sync.handover.card import Card, circumstances
from pps_sync.handover.channel import Channel, connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Unanswered(Exception):
    """The caller must do the work itself."""

    def __init__(self, reason: object, consented: list[dict[str, Any]]) -> None:
        super().__init__(reason)
        self.consented = consented  # the writes that the resident may have made
        self.is_refusal = isinstance(reason, str)
        # A stopped resident's queue of callers fills up, and then there is no waiting in it.
        self.is_silence = isinstance(reason, TimeoutError | BlockingIOError)


def ask(card: Card, request: dict[str, Any], *, patience: float, longest: float) -> Any:
    """The resident's answer, else Unanswered.

    It must greet within `patience` seconds, and again after each such wait, to show that it is
    only busy. After `longest` seconds it is given up in any case.
    """
    consented: list[dict[str, Any]] = []
    deadline = time.monotonic() + longest

    def next_message() -> Any:
        while True:
            channel.allow(patience)
            try:
                return channel.receive()
            except TimeoutError:
                if time.monotonic() > deadline or not greets(card, patience):
                    raise

    try:
        with Channel(connect(card.address, patience), patience) as channel:
            caller = {"directory": os.getcwd(), "environment": dict(os.environ)}
            request = request | caller | {"circumstances": circumstances()}
            if channel.receive() != card.secret:
                raise ConnectionRefusedError("another program listens there")
            channel.allow(patience)
            channel.send(request)
            while "write" in (message := next_message()):
                consented.append(message["write"])
                channel.send(True)
            if "answer" not in message:
                raise Unanswered(str(message.get("refusal")), consented)
            _confirm(channel, patience)
            return message["answer"]
    except OSError as error:
        raise Unanswered(error, consented) from None


def greets(card: Card, patience: float) -> bool:
    try:
        with Channel(connect(card.address, patience), patience) as channel:
            return bool(channel.receive() == card.secret)
    except OSError:
        return False


def _confirm(channel: Channel, patience: float) -> None:
    """Wait until the resident has noted what was delivered, and closes the channel."""
    channel.allow(patience)
    try:
        channel.send(True)
        channel.receive()
    except OSError:
        return
