"""Listens for other processes' requests in the resident, the folder's one server process.

client.py describes the exchange.
"""

import json
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

from pps_sync.errors import PpsError
from pps_sync.home.files import write_atomically
from pps_sync.home.state import State
from pps_sync.resident.channel import Channel, Listener, connect
from pps_sync.resident.client import Address, Refused, circumstances, read_address

_MESSAGE_TIMEOUT = 5.0  # seconds for each message to or from a caller
_CLOSE_TIMEOUT = 1.0

log = logging.getLogger("pps_sync")


class Request(NamedTuple):
    """Describes one piece of work for the handler that `op` names."""

    op: str
    arguments: dict[str, Any]
    cwd: str = ""  # the caller's working directory; empty for this process's
    # The `time.time()` at which the caller stops waiting and does the work itself.
    deadline: float | None = None
    # Refuse unless this process serves the default folder in the settings.
    only_if_default: bool = False


class Response(NamedTuple):
    """Holds a handler's result, which must be encodable as JSON, and its follow-up work."""

    result: Any
    on_delivered: Callable[[], None] = lambda: None  # runs once the caller has the result
    afterwards: Callable[[], None] = lambda: None  # runs when the caller no longer waits


class Server:
    """Holds the resident's lock, writes the address file, and answers each caller on a thread.

    Raises TimeoutError if another process is the resident. One thread must create and close it.
    """

    def __init__(self, state: State, folder: str, handle: Callable[[Request], Response]) -> None:
        self._state, self._handle = state, handle
        self._circumstances = circumstances()
        self._is_closed = False
        # Set at each request. `Host` clears the flag when it checks whether pps-sync has been
        # upgraded.
        self.was_called = False
        with ExitStack() as held:
            held.enter_context(state.lock("resident").acquire(blocking=False))
            self._listener = Listener(str(state.directory))
            held.callback(self._listener.close)
            secret = os.urandom(16).hex()
            self._address = Address(folder, self._listener.address, secret, os.getpid())
            saved = json.dumps(self._address._asdict()).encode()
            write_atomically(state.resident, saved, durable=False)
            self._held = held.pop_all()
        self._acceptor = threading.Thread(target=self._accept, name="pps-resident", daemon=True)
        self._acceptor.start()

    def is_reachable(self) -> bool:
        """Tell whether the address file and the socket are still there."""
        return read_address(self._state.resident) == self._address and self._listener.is_reachable()

    def close(self) -> None:
        """Stop listening, so that another process can take over. Running requests still finish."""
        self._is_closed = True
        with suppress(OSError):
            if read_address(self._state.resident) == self._address:
                self._state.resident.unlink()
        with suppress(OSError):
            # Connect to ourselves, to wake the thread that is blocked in `accept`.
            connect(self._address.address, _CLOSE_TIMEOUT).close()
            self._acceptor.join(_CLOSE_TIMEOUT)
        self._held.close()

    def _accept(self) -> None:
        while not self._is_closed:
            try:
                channel = Channel(self._listener.accept(60), _MESSAGE_TIMEOUT)
            except OSError:  # the wait timed out, or this process is out of file descriptors
                time.sleep(0.01)
                continue
            threading.Thread(target=self._serve, args=[channel], daemon=True).start()

    def _serve(self, channel: Channel) -> None:
        try:
            with channel:
                response = self._exchange(channel)
            if response:
                response.afterwards()
        except (PpsError, OSError):  # the caller has gone, or this process is closing
            log.debug("left a request unfinished", exc_info=True)

    def _exchange(self, channel: Channel) -> Response | None:
        """Receive one request and reply to it.

        Return the handler's response once the caller has acknowledged it, or None if the request
        was refused.
        """
        channel.send(self._address.secret)
        message = channel.receive()
        self.was_called = True
        try:
            with _collecting_warnings() as warnings:
                response = self._handle(self._checked(message))
        # Refuse the request. The caller then does the work itself, meets the same error, and
        # reports it.
        except Exception as error:
            log.debug("left a request to its caller", exc_info=True)
            channel.set_timeout(_MESSAGE_TIMEOUT)
            channel.send({"refusal": str(error)})
            return None
        channel.set_timeout(_MESSAGE_TIMEOUT)
        channel.send({"result": response.result, "warnings": warnings})
        channel.receive()
        response.on_delivered()
        return response

    def _checked(self, message: dict[str, Any]) -> Request:
        theirs = message.pop("circumstances")
        for name, ours in (circumstances() | {"version": self._circumstances["version"]}).items():
            if theirs.get(name) != ours:
                raise Refused(f"its {name} is not the same")
        return Request(**message)


@contextmanager
def _collecting_warnings() -> Iterator[list[str]]:
    """Divert the warnings that this thread logs into a list, since they are for the caller."""
    thread, warnings = threading.get_ident(), []

    def divert(record: logging.LogRecord) -> bool:
        if is_ours := record.thread == thread and record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return not is_ours

    log.addFilter(divert)
    try:
        yield warnings
    finally:
        log.removeFilter(divert)
