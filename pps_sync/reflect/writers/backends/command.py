"""Sends prompts to a program, such as `llm`, that reads stdin and prints its reply."""

import os
import re
import shlex
import shutil
import sys

from pps_sync.errors import InvalidInput, WriterUnavailable
from pps_sync.home.keys import keys_in_command, quotable, without_keys, without_values
from pps_sync.home.settings import Settings
from pps_sync.reflect.writers.backends.base import Prompt, TooLong, says_too_long
from pps_sync.reflect.writers.backends.process import empty_directory, run

_SHELL_OPERATORS = {"|", "||", "&&", ";", "<", ">", ">>", "2>&1", "2>/dev/null"}


class Command:
    """Runs the user's command for each prompt, without a shell."""

    usual_context_tokens = 32_000

    def __init__(self, line: str, settings: Settings) -> None:
        self._words, self._timeout = _split(line), settings.writer_timeout_seconds
        self._keys = keys_in_command(line)
        self._program = without_keys(os.path.basename(self._words[0]))
        self.name = f"command:{self._program}"
        self.destination = f"the command `{without_keys(line, *self._keys)}`"

    def complete(self, prompt: Prompt, most_tokens: int) -> str:
        program = shutil.which(self._words[0])
        if program is None:
            raise WriterUnavailable(
                f"cannot find a program {self._program} to run; give its full path in `writer`"
            )
        with empty_directory() as directory:
            done = run(
                [os.path.abspath(program), *self._words[1:]],
                f"{prompt.instructions}\n\n{prompt.material}\n",
                name=self._program,
                directory=directory,
                environment=os.environ,
                timeout=self._timeout,
            )
        if done.status == 0:
            return without_values(done.output, *self._keys)
        said = quotable(done.last_lines(), *self._keys)
        if says_too_long(done.last_lines()):
            raise TooLong(f"the prompt was too long ({said})")
        raise WriterUnavailable(
            f"{self._program} exited with {done.status} ({said or 'no message'}); "
            "check that it works in a terminal"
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
