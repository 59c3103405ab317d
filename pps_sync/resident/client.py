"""Sends a request to the resident, the long-running process that keeps the model loaded.

server.py receives the requests. The resident greets with its secret, and the caller sends `{op,
arguments, cwd}`. The reply is a result, which the caller acknowledges, or a refusal. Only work that
is safe to repeat is ever sent, so a caller that gets no result simply does the work itself.
"""

from __future__ import annotations

import json
import os
import sys
import time
from collections import namedtuple

from pps_sync.home.location import ADDRESS_FILE, FOLDERS
from pps_sync.resident.channel import Channel, connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PACKAGE = os.path.dirname(os.path.dirname(__file__))
# Seconds to wait for the resident to answer a search or another read.
READ_TIMEOUT = 20.0

# The content of the address file. `secret` distinguishes the resident from a program that has since
# taken over its socket's name.
Address = namedtuple("Address", ["folder", "address", "secret", "pid"])
Reply = namedtuple("Reply", ["result", "warnings"])


class NoReply(Exception):
    """Signals that the resident gave no result, so the caller must do the work itself."""


class Refused(NoReply):
    """Signals that the resident declined a request, for example because its result could differ
    from the caller's own."""


class TimedOut(NoReply):
    """Signals that the resident is stopped, hung or too busy to answer in time."""


def read_address(file: str | os.PathLike[str]) -> Address | None:
    """Read the file that says where the resident listens; None if missing or damaged."""
    try:
        with open(file, "rb") as stream:
            found = Address(**json.load(stream))
    except (OSError, ValueError, TypeError):
        return None
    return found if isinstance(found.address, str) else None


def addresses_in(home: str) -> list[Address]:
    """List where each folder's resident listens. A killed process leaves a stale address."""
    folders = os.path.join(os.path.expanduser(home), FOLDERS)
    try:
        files = [os.path.join(folders, name, ADDRESS_FILE) for name in os.listdir(folders)]
    except (OSError, ValueError):
        return []
    return list(filter(None, map(read_address, files)))


def circumstances() -> dict[str, object]:
    """Return this process's version, time zone, model and home directory.

    The resident process answers a request only if its own are the same, since results depend on
    them.
    """
    installed_at = os.stat(os.path.join(PACKAGE, "__init__.py")).st_mtime_ns
    return {
        "version": f"{sys.prefix} {PACKAGE} {installed_at}",
        "time zone": [*time.tzname, time.localtime().tm_gmtoff],
        "PPS_MODEL": os.environ.get("PPS_MODEL", "").strip(),
        "user's home": os.path.expanduser("~"),
    }


def send(
    resident: Address,
    op: str,
    arguments: dict[str, Any],
    *,
    timeout: float,
    connect_timeout: float = 1.0,
    only_if_default: bool = False,
) -> Reply:
    """Send one request and return its reply, or raise NoReply.

    The resident has `connect_timeout` seconds to greet, and then `timeout` to reply. With
    `only_if_default`, it refuses unless its folder is the one that the settings name.
    """
    try:
        request: dict[str, Any] = {"op": op, "arguments": arguments, "cwd": os.getcwd()}
        request |= {"circumstances": circumstances(), "only_if_default": only_if_default}
        with Channel(connect(resident.address, connect_timeout), connect_timeout) as channel:
            if channel.receive() != resident.secret:
                raise NoReply("another program listens there")
            request["deadline"] = time.time() + timeout
            channel.set_timeout(timeout)
            channel.send(request)
            reply = channel.receive()
            if "result" not in reply:
                raise Refused(reply.get("refusal"))
            _acknowledge(channel, connect_timeout)
            return Reply(reply["result"], reply["warnings"])
    # BlockingIOError means that the connection backlog of the resident is full.
    except (TimeoutError, BlockingIOError) as error:
        raise TimedOut(error) from None
    except OSError as error:
        raise NoReply(error) from None


def ask(
    home: str, folder: str | None, op: str, arguments: dict[str, Any], *, timeout: float
) -> Reply | None:
    """Send a request to the resident process of `folder`, or of the default folder.

    Returns None if there is no such process, or it gives no result.
    """
    # when debugging, do the work here, so that its log and tracebacks are visible
    if os.environ.get("PPS_DEBUG"):
        return None
    folder = folder and os.path.realpath(os.path.expanduser(folder))
    for resident in addresses_in(home):
        if not folder or resident.folder == folder:
            try:
                return send(resident, op, arguments, timeout=timeout, only_if_default=not folder)
            except NoReply:
                continue
    return None


def _acknowledge(channel: Channel, timeout: float) -> None:
    """Tell the resident that its result arrived, and wait for it to hang up.

    Before hanging up, it records what was delivered, such as the memories that a hook gave an
    agent. Waiting ensures that the next request sees that record.
    """
    channel.set_timeout(timeout)
    try:
        channel.send(True)
        channel.receive()
    except OSError:
        return
