"""Lists the supported clients, and the interface of their readers, which are imported on demand."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from pps_sync.errors import InvalidInput

if TYPE_CHECKING:
    from pps_sync.agents.clients.machine import Machine
    from pps_sync.agents.clients.records import Call, Client, Said, Transcript
    from pps_sync.formats.loose_json import Json

DEFAULT = "claude-code"
HOOKED = (DEFAULT, "codex", "gemini-cli", "opencode", "cursor")
NAMES = (*HOOKED, "claude-desktop")


class Hooked(Protocol):
    CLIENT: Client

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


class Appending(Hooked, Protocol):
    """Describes a client for which `CLIENT.only_appends` is set."""

    def read_transcript(self, lines: Iterable[bytes], session: str) -> Transcript: ...


def hooked(name: str) -> Hooked:
    return cast(Hooked, client_module("pps_sync.agents.clients", name, HOOKED))


def client_module(package: str, name: str, among: tuple[str, ...]) -> object:
    """Import a client's module from `package`. Raise InvalidInput if `among` lacks the client."""
    if name not in among:
        raise InvalidInput(f"{name!r} is not a known client; give one of {', '.join(among)}")
    return import_module(f"{package}.{name.replace('-', '_')}")
