"""Starting a program that the user names, with its arguments as they were given."""

import re
import shutil
import sys
from collections.abc import Sequence


def startable(command: Sequence[str]) -> Sequence[str] | str:
    """What to give `Popen`.

    Windows finds only an .exe by its bare name, and has its shell read the arguments of a .cmd,
    which is what npm installs.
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
