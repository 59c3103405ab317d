"""Lists the supported clients, and the interface of their modules, which are imported on demand."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from pps_sync.errors import InvalidInput

if TYPE_CHECKING:
    from pps_sync.agents.clients.launch import Json, Launch, Machine
    from pps_sync.agents.clients.records import Call, Client, Said, Transcript

DEFAULT = "claude-code"
HOOKED = (DEFAULT, "codex", "gemini-cli", "opencode", "cursor")
NAMES = (*HOOKED, "claude-desktop")


class Connectable(Protocol):
    CLIENT: Client
    NEEDS: str  # tells the user what is left to do once set-up has written the settings

    def is_installed(self, machine: Machine) -> bool: ...

    def settings(self, machine: Machine, launch: Launch) -> dict[Path, Json]:
        """Return our entries, by the settings file that they belong in. The server's file is
        first.
        """


class Hooked(Connectable, Protocol):
    def history(self, machine: Machine) -> Path:
        """Return the path of the client's conversations, in the form that `pps import` takes."""

    def read_call(self, fields: Json) -> Call | None:
        """Read a hook's JSON; None for a call that is not to be answered.

        `pps hook` adds the field `hook_environment`, with the variables in cli/hook_call.py.
        """

    def answer(self, call: Call, context: str) -> str:
        """Return the output that the hook prints for this client, cut to the client's size limit.
        `context`, the text for the agent, may be empty."""

    def read_prompt(self, prompt: str, session: str, prompt_id: str | None = None) -> Said:
        """Read a prompt from a hook call into the same turn that the transcript will later give."""

    def read_live(self, file: Path, session: str) -> Transcript:
        """Read a running conversation's transcript, as far as it has been written."""


def connectable(name: str) -> Connectable:
    return cast(Connectable, _module(name, NAMES))


def hooked(name: str) -> Hooked:
    return cast(Hooked, _module(name, HOOKED))


def _module(name: str, among: tuple[str, ...]) -> object:
    if name not in among:
        raise InvalidInput(f"{name!r} is not a known client; give one of {', '.join(among)}")
    return import_module(f"pps_sync.agents.clients.{name.replace('-', '_')}")
