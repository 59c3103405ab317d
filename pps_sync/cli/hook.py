"""Defines `pps hook`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from pps_sync.agents.clients.known import DEFAULT, HOOKED
from pps_sync.cli.common import chosen_folder, namespace_option
from pps_sync.errors import PpsError


class _NeverBlocking(click.Command):
    """Exits with 1 on a usage error, because a client erases the prompt if a hook exits with 2."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            raise PpsError(f"{error.format_message()} See `pps hook --help`.") from None


@click.command(cls=_NeverBlocking)
@click.option(
    "--client",
    "name",
    type=click.Choice(HOOKED),
    default=DEFAULT,
    show_default=True,
    help="The client that is calling the hook.",
)
@namespace_option
@click.option(
    "--home",
    type=click.Path(path_type=Path),
    help="The device's home, where PPS_HOME cannot be set. Give `pps --dir` with it.",
)
def hook(name: str, ns: str, home: Path | None) -> None:
    """Handle a hook call: store the conversation, and print memories for the agent.

    An agent's client runs this command, with the hook's JSON on stdin.
    """
    from pps_sync.cli.hook_call import run_hook

    sys.exit(run_hook(name, ns, str(home or ""), chosen_folder()))
