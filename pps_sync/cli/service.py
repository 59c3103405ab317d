"""Defines `pps service`, which runs the watcher in the background from login."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import folder_path, json_option, open_memory, print_json, print_result, say

if TYPE_CHECKING:
    from pps_sync.home.service import Service


def _chosen() -> Service:
    """Return the chosen folder's service without opening the folder, which may no longer exist."""
    from pps_sync.home import Home
    from pps_sync.home.service import Service

    return Service(folder_path(), Home().path)


@click.group()
def service() -> None:
    """Run a background service that keeps the indices current, starting at login."""


@service.command()
@click.option("--dry-run", is_flag=True, help="Print the service's file and change nothing.")
@json_option
def install(dry_run: bool, as_json: bool) -> None:
    """Install and start the background service. Repeat this after an upgrade, to restart it."""
    # Open the folder once, so that a wrong path or setting fails here and not in the background.
    with open_memory():
        chosen = _chosen()
    installed = chosen.describe() if dry_run else chosen.install()
    if as_json:
        print_json(installed)
    elif dry_run:
        click.echo(f"This would be {installed.file}:", err=True)
        say(installed.text.removesuffix("\n"))
    else:
        say(f"Installed {installed.file}.")
        say(f"The watcher starts now and at each login. Its log is {installed.log}.")


@service.command()
@json_option
def status(as_json: bool) -> None:
    """Show whether the background service is installed and running. Also print the end of its
    log."""
    found = _chosen().status()
    if as_json:
        print_json(found)
        return
    lines = {
        "Service": f"{found.name} ({found.manager})",
        "Installed": found.file if found.installed else "no; run `pps service install`",
        "Running": "yes" if found.running else "no",
        "Problem": found.problem,
        "Log": found.log if found.installed or found.log_tail else None,
    }
    for label, value in lines.items():
        if value:
            say(f"{label:<12}{value}")
    for line in found.log_tail:
        say(f"  {line}", dim=True)


@service.command()
@json_option
def uninstall(as_json: bool) -> None:
    """Stop and remove the background service. The folder, the indices and the log are kept."""
    chosen = _chosen()
    removed = chosen.uninstall()
    text = f"Removed {chosen.name}." if removed else "No service is installed for this folder."
    print_result({"name": chosen.name, "removed": removed}, text, as_json)
