"""Prepares a user's command line so that the program receives its arguments unchanged."""

import re
import shutil
import sys
from collections.abc import Sequence


def popen_args(command: Sequence[str]) -> Sequence[str] | str:
    """Return the `args` to pass to `Popen` for a command.

    On Windows, a bare name finds only an .exe. npm installs a .cmd, whose arguments pass through
    the shell, so it is looked up here and its arguments are quoted.
    """
    if sys.platform == "win32":
        program = shutil.which(command[0]) or command[0]
        if program.lower().endswith((".cmd", ".bat")):
            return " ".join(map(_quoted_for_cmd, (program, *command[1:])))
    return command


def _quoted_for_cmd(word: str) -> str:
    if re.fullmatch(r"[\w./\\:@+-]+", word):
        return word
    # The program behind the .cmd would take a backslash before a quote for an escape.
    doubled = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return f'"{doubled}"'
