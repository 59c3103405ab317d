"""Being the resident: holding its lock, listening, and the exchange with each caller."""

import json
import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

from pps_sync.errors import PpsError
from pps_sync.handover import errand
from pps_sync.handover.card import Card, circumstances, read_card
from pps_sync.handover.channel import Channel, Listener, connect
from pps_sync.home.files import write_atomically
from pps_sync.home.state import State
from pps_sync.resident.answers import Answer, Refusal, Request

_CALLER_SECONDS = 5.0  # for each of its messages
_LEAVING_SECONDS = 1.0

log = logging.getLogger("pps_sync")


class Seat:
    """Raises TimeoutError if another process is the resident. One thread takes and leaves it."""

    def __init__(self, state: State, folder: str, answer: Callable[[Request], Answer]) -> None:
        self._state, self._answer = state, answer
        self._is_left = False
        self.has_met_another_version = False
        with ExitStack() as held:
            held.enter_context(state.lock("resident").acquire(blocking=False))
            self._listener = Listener(str(state.directory))
            held.callback(self._listener.close)
            self._card = Card(folder, self._listener.address, os.urandom(16).hex(), os.getpid())
            card = json.dumps(self._card._asdict()).encode()
            write_atomically(state.resident, card, durable=False)
            self._held = held.pop_all()
        self._acceptor = threading.Thread(target=self._accept, name="pps-resident", daemon=True)
        self._acceptor.start()

    def is_reachable(self) -> bool:
        """False if the card or the socket was deleted."""
        return read_card(self._state.resident) == self._card and self._listener.is_reachable()

    def leave(self) -> None:
        """Let another process take it. Requests that have begun are still answered."""
        self._is_left = True
        with suppress(OSError):
            if read_card(self._state.resident) == self._card:
                self._state.resident.unlink()
        with suppress(OSError):
            connect(self._card.address, _LEAVING_SECONDS).close()  # wakes the acceptor
            self._acceptor.join(_LEAVING_SECONDS)
        self._held.close()

    def _accept(self) -> None:
        while not self._is_left:
            try:
                channel = Channel(self._listener.accept(60), _CALLER_SECONDS)
            except OSError:  # nobody called, or this process is out of files
                time.sleep(0.01)
                continue
            threading.Thread(target=self._serve, args=[channel], daemon=True).start()

    def _serve(self, channel: Channel) -> None:
        if answer := self._converse(channel):
            errand.current.set(None)
            try:
                answer.afterwards()
            except (PpsError, OSError):  # such as that this process is closing
                log.debug("left some work after an answer", exc_info=True)

    def _converse(self, channel: Channel) -> Answer | None:
        """The answer, if it was delivered."""
        with channel, suppress(OSError, errand.CallerGone):
            channel.send(self._card.secret)
            request = channel.receive()
            try:
                answer = self._work(request, channel)
            except Exception as error:  # the caller meets it again, and reports it in its own way
                log.debug("left a request to its caller", exc_info=True)
                channel.allow(_CALLER_SECONDS)
                channel.send({"refusal": str(error)})
                return None
            channel.allow(_CALLER_SECONDS)
            channel.send({"answer": answer.value})
            channel.receive()
            answer.once_delivered()
            return answer
        return None

    def _work(self, request: Request, channel: Channel) -> Answer:
        for name, ours in circumstances().items():
            if request["circumstances"].get(name) != ours:
                self.has_met_another_version |= name == "version"
                raise Refusal(f"its {name} is not the same")
        ask_consent = partial(_ask_consent, channel)
        errand.current.set(errand.Errand(request["directory"], request["environment"], ask_consent))
        return self._answer(request)


def _ask_consent(channel: Channel, write: errand.Write) -> bool:
    channel.allow(_CALLER_SECONDS)
    try:
        channel.send({"write": write})
        return channel.receive() is True
    except OSError:
        return False
