"""Prints warnings and errors, and turns a failure into an exit status."""

import io
import logging
import os
import re
import sys
from collections.abc import Callable

from pps_sync.errors import InvalidInput, LockHeld, PpsError

CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def warn(message: str, label: str = "warning") -> None:
    print(f"pps: {label}: {CONTROL_CHARACTER.sub(' ', message)}", file=sys.stderr, flush=True)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(self.format(record))


def run_reporting(command: Callable[[], object]) -> int:
    """Run a command with warnings logged to stderr, report any error, and return the exit
    status.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # whatever the locale, JSON is UTF-8
            stream.reconfigure(encoding="utf-8", errors="replace")
    logger = logging.getLogger("pps_sync")
    logger.addHandler(_Warnings())
    logger.propagate = False
    is_debugging = bool(os.environ.get("PPS_DEBUG"))
    logger.setLevel(logging.DEBUG if is_debugging else logging.WARNING)
    try:
        command()
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if is_debugging:
            raise
        warn(_describe(error), label="error")
        return 2 if isinstance(error, InvalidInput) else 3 if isinstance(error, LockHeld) else 1
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, PpsError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}; check the path, its access and the free space"
    return f"unexpected {type(error).__name__}: {error}; run again with PPS_DEBUG=1 and report it"
