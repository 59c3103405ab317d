"""A program that reads a prompt on stdin and prints its reply, such as `claude -p` or `llm`."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from pps_sync.errors import InvalidInput, WriterUnavailable
from pps_sync.home.keys import keys_in_command, quotable, without_keys, without_values
from pps_sync.home.programs import startable
from pps_sync.home.settings import Settings
from pps_sync.reflect.writers.backends.base import BadReply, Prompt, TooLong, says_too_long

_MOST_OUTPUT_BYTES = 4_000_000
_SHELL_OPERATORS = {"|", "||", "&&", ";", "<", ">", ">>", "2>&1", "2>/dev/null"}


class Command:
    usual_context_tokens = 32_000

    def __init__(self, line: str, settings: Settings) -> None:
        self._words, self._timeout = _split(line), settings.writer_timeout_seconds
        self._keys = keys_in_command(line)
        self._program = without_keys(os.path.basename(self._words[0]))
        self.name = f"command:{self._program}"
        self.destination = f"the command `{without_keys(line, *self._keys)}`"

    def complete(self, prompt: Prompt, most_tokens: int) -> str:
        try:
            status, output, errors = self._run(f"{prompt.instructions}\n\n{prompt.material}\n")
        except OSError as error:
            raise WriterUnavailable(
                f"cannot run {self._program} ({error.strerror}); check the writer setting"
            ) from None
        if status == 0:
            return without_values(output, *self._keys)
        complaint = "\n".join([*errors.splitlines()[-3:], *output.splitlines()[-3:]])
        said = quotable(complaint, *self._keys)
        if says_too_long(complaint):
            raise TooLong(f"the prompt was too long ({said})")
        raise WriterUnavailable(
            f"{self._program} exited with {status} ({said or 'no message'}); "
            "check that it works in a terminal"
        )

    def _run(self, prompt: str) -> tuple[int, str, str]:
        program = shutil.which(self._words[0])
        if program is None:
            raise WriterUnavailable(
                f"cannot find a program {self._program} to run; give its full path in `writer`"
            )
        # Files, not pipes: a server that it leaves running would hold a pipe open for ever.
        # An empty directory, so that an agent picks up no project's files or instructions.
        with (
            TemporaryFile() as given,
            TemporaryFile() as output,
            TemporaryFile() as errors,
            TemporaryDirectory(prefix="pps-writer-", ignore_cleanup_errors=True) as directory,
        ):
            given.write(prompt.encode(errors="replace"))
            given.seek(0)
            process = subprocess.Popen(
                startable([os.path.abspath(program), *self._words[1:]]),
                stdin=given,
                stdout=output,
                stderr=errors,
                cwd=directory,
                env={**os.environ, "PPS_INTERNAL": "1"},
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # under the service
            )
            try:
                status = self._wait(process, output, errors)
            except BaseException:
                _end_with_children(process)
                raise
            return status, _text(output), _text(errors)

    def _wait(self, process: "subprocess.Popen[bytes]", *outputs: IO[bytes]) -> int:
        deadline = time.monotonic() + self._timeout
        while time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                return process.wait(0.1)
            if any(os.fstat(file.fileno()).st_size > _MOST_OUTPUT_BYTES for file in outputs):
                raise BadReply("the command kept on printing")
        raise WriterUnavailable(
            f"{self._program} did not answer in {self._timeout} s; "
            "try later, or raise writer_timeout_seconds"
        )


def _split(line: str) -> list[str]:
    try:
        words = shlex.split(line.replace("\\", "\\\\") if sys.platform == "win32" else line)
    except ValueError as error:
        raise InvalidInput(f"the writer's command is malformed ({error}); correct it") from None
    if not words or not words[0]:
        raise InvalidInput("the writer's command is blank; name a program, as in command:llm")
    if _SHELL_OPERATORS.intersection(words) or re.match(r"\w+=", words[0]):
        raise InvalidInput(
            "the writer's command runs without a shell; put pipes and variables in a script"
        )
    return [os.path.expanduser(word) for word in words]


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
