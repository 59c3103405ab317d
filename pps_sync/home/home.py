"""Provides the home, the directory that holds everything local to one device."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from glob import escape
from hashlib import sha256
from pathlib import Path

from pps_sync.errors import InvalidInput
from pps_sync.home.device import device_tag
from pps_sync.home.files import keep_private, make_directory
from pps_sync.home.location import chosen_home
from pps_sync.home.settings import Settings, load_settings, save_setting
from pps_sync.home.state import FOLDERS, SETTINGS, OsLock


def real_path(path: Path | str) -> Path:
    try:
        return Path(os.path.realpath(os.path.expanduser(path)))
    except ValueError as error:
        raise InvalidInput(f"{str(path)!r} is not a path ({error}); give another") from None


class Home:
    """Gives access to pps-sync's local directory on this device (the home). The directory is
    created only when something is stored.
    """

    def __init__(self, path: Path | str | None = None) -> None:
        self.path = real_path(path or chosen_home())
        self._settings_file = self.path / SETTINGS

    @cached_property
    def device(self) -> str:
        with self._storing():
            return device_tag(self.path)

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self._settings_file)

    def default_folder(self) -> str:
        """Return the path of the synced folder from the setting `folder`. Raise InvalidInput if it
        is not set.
        """
        if not (folder := self.settings.folder):
            raise InvalidInput("no folder is chosen; run `pps init DIR`, or give --dir or PPS_DIR")
        return folder

    def settings_as_saved(self) -> bytes:
        """Return the settings file's current bytes, to check whether `settings` is out of date."""
        try:
            return self._settings_file.read_bytes()
        except OSError:
            return b""

    def change_setting(self, key: str, text_value: str | None) -> None:
        """Set a value as a user typed it, or with None restore the default."""
        with self._storing(), OsLock(self._settings_file.with_suffix(".lock")):
            save_setting(self._settings_file, key, text_value)
        vars(self).pop("settings", None)

    def state_dir(self, folder: Path) -> Path:
        """Create and return the local directory in which this device keeps its state for one synced
        folder, such as indices and queued events.
        """
        folder = real_path(folder)
        if self._lies_inside(folder):
            raise InvalidInput(
                f"the device's home {self.path} lies inside {folder}, where it would be synced; "
                "set PPS_HOME to a directory outside it"
            )
        state = self.state_path(folder)
        with self._storing():
            make_directory(state.parent)
            keep_private(state.parent)
            make_directory(state)
        return state

    def knows(self, folder: Path) -> bool:
        """Return whether this device has opened the folder before."""
        return os.path.isdir(self.state_path(folder))

    def state_dirs(self) -> list[Path]:
        """Return the state directory of each folder that this device has opened."""
        return sorted((self.path / FOLDERS).glob("*"))

    def redirected_copies(self) -> list[Path]:
        """Return the private copies of our local directory that Windows made for packaged apps,
        whose writes to AppData it redirects.
        """
        return sorted(
            self.path.parent.glob(f"Packages/*/LocalCache/Local/{escape(self.path.name)}")
        )

    def state_path(self, folder: Path) -> Path:
        """Return the path of a folder's state directory, without creating it."""
        return self.path / FOLDERS / sha256(os.fsencode(real_path(folder))).hexdigest()[:16]

    def _lies_inside(self, folder: Path) -> bool:
        if self.path.is_relative_to(folder):
            return True
        # Paths that differ in case, or by a bind mount, can still be one directory.
        return os.path.exists(folder) and any(
            os.path.exists(above) and os.path.samefile(above, folder)
            for above in (self.path, *self.path.parents)
        )

    @contextmanager
    def _storing(self) -> Iterator[None]:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            keep_private(self.path)
            yield
        except OSError as error:
            raise InvalidInput(
                f"cannot write to the device's home {self.path} ({error.strerror or error}); "
                "check its permissions and free space, or set PPS_HOME to another directory"
            ) from error
