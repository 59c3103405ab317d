"""Creates and stores the tag that names this device in the files it writes."""

import os
import re
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from pps_sync.home.files import write_atomically
from pps_sync.home.state import DEVICE, OsLock


class _Identity(msgspec.Struct):
    tag: str
    # A hash of the machine id and of the local directory's (home's) path, so that a copy of that
    # directory gets a new device tag.
    place: str


def device_tag(home: Path) -> str:
    path = home / DEVICE
    place = sha256(os.fsencode(f"{machine_id()}\0{home}")).hexdigest()[:32]
    if tag := _saved_tag(path, place):
        return tag
    with OsLock(path.with_suffix(".lock")):
        if tag := _saved_tag(path, place):
            return tag
        host = re.sub(r"[^a-z0-9]+", "-", _host_name().partition(".")[0].lower())[:12].strip("-")
        tag = f"{host or 'device'}-{os.urandom(3).hex()}"
        write_atomically(path, msgspec.json.encode(_Identity(tag, place)))
        return tag


def machine_id() -> str:
    """Return the system's machine id. The host name is a last resort, since it can change."""
    with suppress(OSError, AttributeError):
        if sys.platform == "win32":
            import winreg

            key_name = r"SOFTWARE\Microsoft\Cryptography"
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, key_name) as key:
                return str(winreg.QueryValueEx(key, "MachineGuid")[0])
        if sys.platform == "darwin":
            import ctypes

            uuid, timeout = ctypes.create_string_buffer(16), (ctypes.c_long * 2)(1, 0)
            if ctypes.CDLL(None).gethostuuid(uuid, timeout) == 0:
                return uuid.raw.hex()
    for name in ("/etc/machine-id", "/var/lib/dbus/machine-id"):
        with suppress(OSError, ValueError):
            if found := Path(name).read_text(encoding="ascii").strip():
                return found
    return _host_name()


def _host_name() -> str:
    if sys.platform == "win32":
        return os.environ.get("COMPUTERNAME", "")
    return os.uname().nodename


def _saved_tag(path: Path, place: str) -> str | None:
    try:
        saved = msgspec.json.decode(path.read_bytes(), type=_Identity)
    except (FileNotFoundError, msgspec.DecodeError, ValueError):
        return None
    usable = saved.place == place and re.fullmatch(r"[a-z0-9_-]{1,40}", saved.tag)
    return saved.tag if usable else None
