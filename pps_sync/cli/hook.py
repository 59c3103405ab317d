"""pps hook."""

from __future__ import annotations

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from pps_sync.agents.clients.known import DEFAULT, HOOKED, hooked
from pps_sync.cli.common import guest, namespace_option, once_delivered, open_memory
from pps_sync.errors import InvalidInput, PpsError
from pps_sync.handover.errand import environment


class _NeverBlocking(click.Command):
    """To a client, exit status 2 means "erase the prompt", so usage errors exit with 1."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            raise PpsError(f"{error.format_message()} See `pps hook --help`.") from None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PpsError as error:
            raise PpsError(str(error)) from None


@click.command(cls=_NeverBlocking)
@click.option(
    "--client",
    "name",
    type=click.Choice(HOOKED),
    default=DEFAULT,
    show_default=True,
    help="Whose protocol to speak.",
)
@namespace_option
@click.option(
    "--home",
    type=click.Path(path_type=Path),
    help="The device's home, where PPS_HOME cannot be set. Give `pps --dir` with it.",
)
def hook(name: str, ns: str, home: Path | None) -> None:
    """Capture and recall for an agent's client, which runs this with a hook's JSON on stdin."""
    if environment().get("PPS_INTERNAL") == "1":
        return
    client = hooked(name)
    if (call := client.read_call(_fields_on_stdin())) is None:
        return
    with open_memory(for_agent=True, home=home) as memory:
        called = memory.hook(client, call, ns)
        print(called.answer(), end="")
        once_delivered(called.note_delivered)
        if hosted := guest.get():
            hosted.afterwards.append(partial(called.prepare, is_resident=True))
        else:
            called.prepare(is_resident=False)


def _fields_on_stdin() -> dict[str, Any]:
    if sys.stdin is None or sys.stdin.isatty():
        raise InvalidInput("an agent's client runs this command; see `pps setup`")
    try:
        fields = json.loads(sys.stdin.buffer.read().decode("utf-8", "replace").lstrip("\ufeff"))
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise InvalidInput("stdin is not a hook's JSON object; see `pps setup`")
    return fields
