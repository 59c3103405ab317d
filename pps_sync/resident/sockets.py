"""Carries the channel's bytes on Linux and macOS, over a Unix socket in a private directory."""

import _socket as socket  # the module `socket` only adds to it, and takes 3 ms to import
import os
import sys

assert sys.platform != "win32"

_NAME = "resident.sock"
_LONGEST_PATH = 100  # bytes; the system's limit is 104 on macOS


class Stream:
    def __init__(self, connected: socket.socket) -> None:
        self._socket = connected
        self.close = connected.close

    def read(self, seconds: float) -> bytes:
        self._socket.settimeout(seconds)
        return self._socket.recv(1 << 16)

    def write(self, data: bytes, seconds: float) -> None:
        self._socket.settimeout(seconds)
        self._socket.sendall(data)


def connect(address: str, seconds: float) -> Stream:
    caller = socket.socket(socket.AF_UNIX)
    try:
        caller.settimeout(seconds)
        caller.connect(address)
    except OSError:
        caller.close()
        raise
    return Stream(caller)


class Listener:
    """Listens on a Unix socket in `directory`, which must be private and have no other listener."""

    def __init__(self, directory: str) -> None:
        self._temporary = None
        if len(os.fsencode(os.path.join(directory, _NAME))) > _LONGEST_PATH:
            import tempfile

            self._temporary = tempfile.TemporaryDirectory(prefix="pps-")
            directory = self._temporary.name
        self.address = os.path.join(directory, _NAME)
        # Remove a socket file that a killed server left behind, since binding would fail on it.
        if os.path.lexists(self.address):
            os.unlink(self.address)
        from socket import socket as listening_socket

        self._socket = listening_socket(socket.AF_UNIX)
        self._socket.bind(self.address)
        os.chmod(self.address, 0o600)
        self._socket.listen()

    def accept(self, seconds: float) -> Stream:
        self._socket.settimeout(seconds)
        return Stream(self._socket.accept()[0])

    def is_reachable(self) -> bool:
        return os.path.exists(self.address)

    def close(self) -> None:
        self._socket.close()
        if self._temporary is not None:
            self._temporary.cleanup()
