"""Locates the folders of iCloud Drive and Dropbox. `platform` is a value of `sys.platform`."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from pps_sync.errors import NotFound


class _Account(msgspec.Struct):
    path: str = ""


class _DropboxInfo(msgspec.Struct):
    personal: _Account | None = None
    business: _Account | None = None


def icloud_root(platform: str, user_home: Path, environment: Mapping[str, str]) -> Path:
    if platform == "darwin":
        places = [user_home / "Library/Mobile Documents/com~apple~CloudDocs"]
    else:  # Apple has no client for Linux, where other tools may use the names from Windows
        profile = _profile(platform, user_home, environment)
        places = [profile / "iCloudDrive", profile / "iCloud Drive"]
    return _first_directory("iCloud Drive", places)


def dropbox_root(platform: str, user_home: Path, environment: Mapping[str, str]) -> Path:
    """Return the folder that Dropbox syncs, preferring a personal account to a business one."""
    for info in _dropbox_info_files(platform, user_home, environment):
        if declared := _declared_folder(info):
            # Dropbox's info.json says where its folder is. If that folder is missing, as on an
            # unplugged disk, raise an error and do not try ~/Dropbox, which would be a leftover
            # that no longer syncs.
            return _first_directory("Dropbox", [declared])
    places = [_profile(platform, user_home, environment) / "Dropbox"]
    if platform == "darwin":
        places.insert(0, user_home / "Library/CloudStorage/Dropbox")
    return _first_directory("Dropbox", places)


def _profile(platform: str, user_home: Path, environment: Mapping[str, str]) -> Path:
    if platform == "win32" and (profile := environment.get("USERPROFILE")):
        return Path(profile)
    return user_home


def _dropbox_info_files(
    platform: str, user_home: Path, environment: Mapping[str, str]
) -> list[Path]:
    if platform != "win32":
        return [user_home / ".dropbox/info.json"]
    bases = (environment.get(name) for name in ("APPDATA", "LOCALAPPDATA"))
    return [Path(base, "Dropbox/info.json") for base in bases if base]


def _declared_folder(info_file: Path) -> Path | None:
    try:
        info = msgspec.json.decode(info_file.read_text(encoding="utf-8-sig"), type=_DropboxInfo)
    except (OSError, ValueError, msgspec.DecodeError):
        return None
    accounts = (info.personal, info.business)
    return next((Path(account.path) for account in accounts if account and account.path), None)


def _first_directory(provider: str, places: list[Path]) -> Path:
    for place in places:
        if place.is_dir():
            return place
    raise NotFound(
        f"found no {provider} folder at {' or '.join(map(str, places))}; "
        f"set up {provider} first, or give the full path with `pps init DIR`"
    )
