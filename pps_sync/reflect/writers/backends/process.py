"""Runs a program that answers a prompt: in an empty directory, with a time limit."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, gettempdir
from typing import IO, NamedTuple

from pps_sync.errors import WriterUnavailable
from pps_sync.home.programs import popen_args
from pps_sync.reflect.writers.backends.base import DIRECTORY_PREFIX, BadReply

_MOST_OUTPUT_BYTES = 4_000_000
_ABANDONED_SECONDS = 24 * 3600


class Finished(NamedTuple):
    status: int
    output: str
    errors: str

    def last_lines(self) -> str:
        """Return the end of the program's output, which is where programs say why they failed."""
        return "\n".join([*self.errors.splitlines()[-3:], *self.output.splitlines()[-3:]])


@contextmanager
def empty_directory() -> Iterator[Path]:
    """Make an empty temporary directory in which to run an LLM program, so that the program finds
    no project's files or instructions.

    Also deletes such directories that killed processes left over a day ago, since they may hold a
    prompt.
    """
    prefix = f"{DIRECTORY_PREFIX}call-"
    for left in Path(gettempdir()).glob(prefix + "?" * 8):
        with suppress(OSError):
            if time.time() - left.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(left, ignore_errors=True)
    with TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as directory:
        yield Path(directory).resolve()


def run(
    command: Sequence[str],
    stdin: str,
    *,
    name: str,
    directory: Path,
    environment: Mapping[str, str],
    timeout: float,
    is_hopeless: Callable[[str], object] = lambda errors: False,
) -> Finished:
    """Run a command until it exits, or until `is_hopeless` finds a fatal error in its stderr.

    `name` is the program's name in error messages. The pps-sync hooks ignore the program's
    activity.
    """
    # Use files, not pipes. If the program leaves a server running, that would hold a pipe open, and
    # we would wait for ever.
    with TemporaryFile() as given, TemporaryFile("a+b") as output, TemporaryFile("a+b") as errors:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        try:
            process = subprocess.Popen(
                popen_args(command),
                stdin=given,
                stdout=output,
                stderr=errors,
                cwd=directory,
                env={**environment, "PWD": str(directory), "PPS_INTERNAL": "1"},
                start_new_session=True,
                # On Windows, open no console window when run by the background service.
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise WriterUnavailable(
                f"cannot run {name} ({error.strerror}); check the writer setting"
            ) from None
        deadline = time.monotonic() + timeout
        try:
            while not _exits_within(process, 0.1):
                if is_hopeless(_text(errors)):
                    # Give the program a second to finish its error message.
                    _exits_within(process, 1)
                    break
                if max(os.fstat(f.fileno()).st_size for f in (output, errors)) > _MOST_OUTPUT_BYTES:
                    raise BadReply("the command kept on printing")
                if time.monotonic() > deadline:
                    raise WriterUnavailable(
                        f"{name} did not answer in {timeout} s; "
                        "try later, or raise writer_timeout_seconds"
                    )
        finally:
            if process.returncode is None:
                _end_with_children(process)
        return Finished(process.returncode, _text(output), _text(errors))


def _exits_within(process: "subprocess.Popen[bytes]", seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def _end_with_children(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(_MOST_OUTPUT_BYTES).decode("utf-8-sig", "replace")
