"""Defines `pps mcp` and `pps recall`."""

import signal

import click

from pps_sync.cli.common import (
    folder_path,
    json_option,
    namespace_option,
    print_result,
    read,
    text_or_stdin,
)
from pps_sync.cli.free_text import FreeTextCommand
from pps_sync.mcp.tools import GROUPS, TOOL_SETS


@click.command()
@namespace_option
@click.option(
    "--tools",
    type=click.Choice(TOOL_SETS),
    default="all",
    show_default=True,
    help="core is the few that remember, search, read and forget.",
)
@click.option(
    "--without",
    metavar="GROUPS",
    help=f"Leave out these tool groups, separated by commas: {', '.join(GROUPS)}.",
)
def mcp(ns: str, tools: str, without: str | None) -> None:
    """Run the MCP server through which an agent uses the memory.

    It serves one namespace on stdio, and keeps the indices up to date while it runs.
    """
    from pps_sync.cli.handlers import open_host
    from pps_sync.folder.names import check_namespace
    from pps_sync.home import Home
    from pps_sync.mcp.server import serve

    # Let Ctrl-C kill the process outright, since the thread reading stdin would delay an exit.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    off = Home().settings.mcp_groups_off if without is None else without
    serve(
        lambda: open_host(folder_path()),
        check_namespace(ns),
        (off or "").replace(",", " ").split(),
        core=tools == "core",
    )


@click.command(cls=FreeTextCommand)
@click.argument("query", nargs=-1)
@namespace_option
@click.option("--budget", type=int, help="The most tokens to print.")
@json_option
def recall(query: tuple[str, ...], ns: str, budget: int | None, as_json: bool) -> None:
    """Print the memories that an agent working in this directory would be given.

    Without QUERY, print the start-up briefing. With QUERY, print the memories about that subject.
    """
    asked = text_or_stdin(" ".join(query)) or None
    found = read("recall", query=asked, ns=ns, budget=budget)
    print_result(found, found["text"], as_json)
