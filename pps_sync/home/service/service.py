"""Installs, removes and reports on the background indexing service (`pps watch`) for one folder, on
any system."""

import os
import re
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from pps_sync.errors import InvalidInput, PpsError
from pps_sync.home.files import write_atomically
from pps_sync.home.home import real_path
from pps_sync.home.service import log_file
from pps_sync.home.service.launchd import Launchd
from pps_sync.home.service.manager import Launch, Manager
from pps_sync.home.service.scheduled_task import ScheduledTask
from pps_sync.home.service.systemd import Systemd
from pps_sync.home.state import SERVICE_LOGS

# A service inherits few of the shell's variables, so these are copied into its file. API keys are
# not, because the file is plain text.
_CACHES = ("HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "XDG_CACHE_HOME")
_SWITCHES = ("PPS_MODEL", "HF_HUB_OFFLINE")
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


class ServiceFile(msgspec.Struct, frozen=True):
    name: str
    file: str
    text: str
    log: str


class ServiceStatus(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    manager: str
    file: str
    installed: bool
    running: bool
    problem: str | None
    log: str
    log_tail: list[str]


class Service:
    def __init__(
        self,
        folder: Path,
        home: Path,
        *,
        platform: str = sys.platform,
        python: str = sys.executable,
    ) -> None:
        self._folder, self._home = real_path(folder), real_path(home)
        self._platform, self._python = platform, python
        places = os.fsencode(f"{self._folder}\0{self._home}")
        self.name = f"pps-sync-{sha256(places).hexdigest()[:8]}"
        self._log = self._home / SERVICE_LOGS / f"{self.name}.log"
        self._manager: Manager
        if platform == "win32":
            self._manager = ScheduledTask(self.name, self._home)
        else:
            self._manager = Launchd(self.name) if platform == "darwin" else Systemd(self.name)

    def describe(self) -> ServiceFile:
        text = self._manager.render(self._launch())
        return ServiceFile(self.name, str(self._manager.file), text, str(self._log))

    def install(self) -> ServiceFile:
        manager, described = self._manager, self.describe()
        if absence := self._absence():
            raise PpsError(
                f"{absence}, so nothing was installed; try from a desktop login, "
                "or have your own start-up script run `pps watch --log-file FILE`"
            )
        is_new = not manager.file.exists()
        manager.file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(manager.file, described.text.encode(manager.encoding))
        try:
            manager.start()
        except PpsError as error:
            if is_new:
                with suppress(PpsError):
                    manager.remove()
                manager.file.unlink(missing_ok=True)
            raise PpsError(f"{error}; fix that, then run `pps service install` again") from error
        return described

    def uninstall(self) -> bool:
        """Stop and remove the service. Return False if it was not installed."""
        manager = self._manager
        was_there = manager.file.exists()
        if absence := self._absence():
            if log_file.is_in_use(self._log):
                raise PpsError(
                    f"{absence}, so the watcher cannot be stopped; try from a desktop login"
                )
        elif was_there or manager.is_registered():
            manager.remove()
            was_there = True
        manager.file.unlink(missing_ok=True)
        return was_there

    def status(self) -> ServiceStatus:
        manager, problem = self._manager, self._absence()
        installed, running = manager.file.exists(), log_file.is_in_use(self._log)
        if installed and not problem:
            if not manager.is_registered():
                problem = f"{manager.title} does not have it enabled; run `pps service install`"
            elif not running:
                problem = "it is starting, was stopped or has failed; see the log"
        return ServiceStatus(
            name=self.name,
            manager=manager.title,
            file=str(manager.file),
            installed=installed,
            running=running,
            problem=problem,
            log=str(self._log),
            log_tail=log_file.last_lines(self._log, 5),
        )

    def _absence(self) -> str | None:
        try:
            self._manager.probe()
        except PpsError as error:
            return f"{self._manager.title} does not answer for this user ({error})"
        return None

    def _launch(self) -> Launch:
        environment = {"PPS_HOME": str(self._home)}
        environment |= {n: str(real_path(os.environ[n])) for n in _CACHES if os.environ.get(n)}
        # Copy PATH too, so that the service can find the program when the setting `writer` is
        # `command:<command line>`. A Windows task inherits PATH, so it needs no copy.
        copied = _SWITCHES if self._platform == "win32" else (*_SWITCHES, "PATH")
        environment |= {name: os.environ[name] for name in copied if os.environ.get(name)}
        kind, _, model = environment.get("PPS_MODEL", "").partition(":")
        if model and os.path.isdir(model):
            environment["PPS_MODEL"] = f"{kind}:{os.path.abspath(model)}"
        arguments = ["--dir", str(self._folder), "watch", "--log-file", str(self._log)]
        for value in (self._python, *arguments, *environment.values()):
            if _UNWRITABLE.search(value):
                raise InvalidInput(
                    f"{value!r} has a control character or is not UTF-8, "
                    "which a service's file cannot hold; rename it"
                )
        return Launch(self._python, arguments, environment)
