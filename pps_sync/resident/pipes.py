"""Carries the channel's bytes on Windows, over a named pipe that only this user can open.

`multiprocessing.connection` would let every user open it, and could wait for ever on a write.
"""

import os
import sys
import time

assert sys.platform == "win32"

import _winapi  # noqa: E402

_BUFFER = 1 << 16
_REJECT_REMOTE_CLIENTS = 0x8
_ANONYMOUS = 0x100000  # SECURITY_SQOS_PRESENT: the other end cannot act in the caller's name
_TOKEN_QUERY, _TOKEN_USER = 0x8, 1


def _finish(operation: "_winapi.Overlapped", seconds: float) -> int:
    """Wait for an overlapped operation, and return the number of bytes that it transferred."""
    try:
        _winapi.WaitForMultipleObjects([operation.event], False, int(1000 * seconds) + 1)
    finally:
        operation.cancel()  # has no effect if the operation has finished
        moved, error = operation.GetOverlappedResult(True)
    if error == _winapi.ERROR_OPERATION_ABORTED:
        raise TimeoutError("timed out")
    return moved


class Stream:
    def __init__(self, handle: int) -> None:
        self._handle = handle

    def read(self, seconds: float) -> bytes:
        operation, _ = _winapi.ReadFile(self._handle, _BUFFER, overlapped=True)
        _finish(operation, seconds)
        return operation.getbuffer() or b""

    def write(self, data: bytes, seconds: float) -> None:
        operation, _ = _winapi.WriteFile(self._handle, data, overlapped=True)
        if _finish(operation, seconds) < len(data):
            raise TimeoutError("timed out")

    def close(self) -> None:
        _winapi.CloseHandle(self._handle)


def connect(address: str, seconds: float) -> Stream:
    access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
    flags, deadline = _winapi.FILE_FLAG_OVERLAPPED | _ANONYMOUS, time.monotonic() + seconds
    while True:
        try:
            return Stream(
                _winapi.CreateFile(address, access, 0, 0, _winapi.OPEN_EXISTING, flags, 0)
            )
        except OSError as error:
            if error.winerror != _winapi.ERROR_PIPE_BUSY:
                raise
        if time.monotonic() > deadline:
            raise TimeoutError("timed out")
        # Another caller took the free pipe instance, and the server process is creating the next
        # instance.
        time.sleep(0.002)


class Listener:
    """Listens on a named pipe, which is guarded by a random name and an access control list."""

    def __init__(self, directory: str) -> None:
        import ctypes

        self.address = rf"\\.\pipe\pps-sync-{os.urandom(16).hex()}"
        size = ctypes.sizeof(ctypes.c_void_p)
        # SECURITY_ATTRIBUTES: its own size, the descriptor, and no inheritance.
        self._attributes = (ctypes.c_void_p * 3)(3 * size, _only_this_user(), 0)
        self._attributes_at = ctypes.addressof(self._attributes)
        self._free_end = self._new_end(_winapi.FILE_FLAG_FIRST_PIPE_INSTANCE)

    def _new_end(self, flags: int = 0) -> int:
        return _winapi.CreateNamedPipe(
            self.address,
            _winapi.PIPE_ACCESS_DUPLEX | _winapi.FILE_FLAG_OVERLAPPED | flags,
            _REJECT_REMOTE_CLIENTS,
            _winapi.PIPE_UNLIMITED_INSTANCES,
            _BUFFER,
            _BUFFER,
            0,
            self._attributes_at,
        )

    def accept(self, seconds: float) -> Stream:
        try:
            _finish(_winapi.ConnectNamedPipe(self._free_end, overlapped=True), seconds)
        except OSError as error:
            # This error only means that the caller has already disconnected.
            if error.winerror != _winapi.ERROR_NO_DATA:
                raise
        taken, self._free_end = self._free_end, self._new_end()
        return Stream(taken)

    def is_reachable(self) -> bool:
        return True

    def close(self) -> None:
        _winapi.CloseHandle(self._free_end)


def _only_this_user() -> int | None:
    """Return the address of a security descriptor that admits only this process's user."""
    import ctypes
    from ctypes import byref, c_ulong, c_void_p, c_wchar_p

    security = ctypes.WinDLL("advapi32", use_last_error=True)

    def call(function: str, *arguments: object) -> None:
        if not getattr(security, function)(*arguments):
            raise ctypes.WinError(ctypes.get_last_error())

    token, descriptor, name = c_void_p(), c_void_p(), c_wchar_p()
    user = (c_void_p * 32)()  # TOKEN_USER, which begins with the address of the user's SID
    call("OpenProcessToken", c_void_p(_winapi.GetCurrentProcess()), _TOKEN_QUERY, byref(token))
    call("GetTokenInformation", token, _TOKEN_USER, user, ctypes.sizeof(user), byref(c_ulong()))
    _winapi.CloseHandle(token.value or 0)
    call("ConvertSidToStringSidW", c_void_p(user[0]), byref(name))
    rights = f"D:P(A;;GA;;;{name.value})"
    call("ConvertStringSecurityDescriptorToSecurityDescriptorW", rights, 1, byref(descriptor), None)
    return descriptor.value
