"""Builds the text that is logged for an agent's command or edit (an action).

The text is short, and has no file contents and none of this machine's paths.
"""

import os
import re
from collections.abc import Callable

from pps_sync.agents.clients.failures import error_lines
from pps_sync.agents.clients.records import Action, Event
from pps_sync.formats.credentials import mask_command
from pps_sync.formats.privacy import Passwords

_COMMAND_CHARACTERS, _ERROR_CHARACTERS, _LINE_CHARACTERS = 700, 700, 240
_FIRST_LINES = 4
_HEREDOC = re.compile(
    r"(?<!<)<<-? ?\\?(['\"]?)([A-Za-z_][\w-]*+)\1([^\n]*+)\n(.*?)(?:^\s*\2\b|\Z)",
    re.DOTALL | re.MULTILINE,
)
_MESSAGE_FOLLOWS = re.compile(r"\bgit\b[^\n]* commit\b[^\n]*\$\(cat $")
_WRITTEN = re.compile(
    r"""\b(echo|printf)(?>(?: -\w+)*)(?>(?: ++(?:'[^']*+'|"(?>(?:[^"\\]|\\.)*)"))+)"""
    r"(?= *+(?:>(?!&)|\| *+(?:sudo )?tee\b))",
    re.DOTALL,
)


def describe(action: Action, root: str, file: str | None, conceal: Callable[[str], str]) -> Event:
    """Return the `text`, `tool` and related fields of an action's event.

    `file` is an edited file's path within the repository at `root`. `conceal` masks secrets.
    """

    def shown(text: str) -> str:
        # Mask before shortening, since half a secret would no longer be recognised.
        return _without_local_paths(conceal(text), root)

    fields: Event = {"tool": action.tool}
    if action.tool == "edit":
        name = conceal(file or re.split(r"[\\/]", action.subject)[-1])[:_COMMAND_CHARACTERS]
        text = f"{'Edited' if action.error is None else 'Tried to edit'} {name}"
        if file and action.error is None:
            fields["files"] = [name]
    elif action.tool == "command":
        text = f"Ran: {_cut(shown(_without_contents(action.subject)), _COMMAND_CHARACTERS)}"
    else:
        text = f"Used {_cut(shown(action.subject), _LINE_CHARACTERS)}"
    if action.error is not None:
        lines = [_cut(line, _LINE_CHARACTERS) for line in _error(action, shown(action.error))]
        text += "\nFailed: " + _cut("\n".join(lines) or "no message", _ERROR_CHARACTERS)
        fields["failed"] = True
    return {"text": text, **fields}


def masked_command(text: str, passwords: Passwords) -> str:
    """Mask the secrets in a command or its error output. `passwords` lists the passwords that were
    mentioned in the conversation."""
    return passwords.mask_echoes(mask_command(text))


def _without_contents(command: str) -> str:
    """Remove the text that a command writes to a file. Keep only a commit message's subject."""

    def shorten(heredoc: re.Match[str]) -> str:
        before = command[max(0, heredoc.start() - 200) : heredoc.start()]
        subject = heredoc[4].strip().partition("\n")[0] if _MESSAGE_FOLLOWS.search(before) else "…"
        return f"<<{heredoc[2]}{heredoc[3]} {subject} {heredoc[2]}"

    return _WRITTEN.sub(r"\1 …", _HEREDOC.sub(shorten, command)).strip()


def _without_local_paths(text: str, root: str) -> str:
    for place, inside, itself in ((root, "", "."), (os.path.expanduser("~"), "~/", "~")):
        if len(place) > 3 and place in text:
            start = rf"(?<![\w.-]){re.escape(place)}"
            text = re.sub(rf"{start}[\\/](?=[\w.])", inside, text)
            text = re.sub(rf"{start}(?![\w.-])", itself, text)
    return text


def _error(action: Action, output: str) -> list[str]:
    if action.tool == "command":
        return error_lines(action.subject, output)
    lines = [*dict.fromkeys(filter(None, map(str.strip, output.splitlines())))]
    # An edit's error goes on to quote the file, so only its first line is kept.
    return lines[: 1 if action.tool == "edit" else _FIRST_LINES]


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
