"""pps devices and pps doctor."""

from __future__ import annotations

import sys
from itertools import groupby
from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import count, json_option, local_time, open_memory, print_json, say

if TYPE_CHECKING:
    from pps_sync.health.checks import Finding
    from pps_sync.health.clients import ClientStatus

_SHOWN_OF_AN_AREA = 20


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def devices(context: click.Context, as_json: bool) -> None:
    """List the devices that have written to the folder."""
    if context.invoked_subcommand:
        return
    with open_memory() as memory:
        found = memory.devices.list()
    if as_json:
        print_json(found)
        return
    width = max(len("Device"), *(len(device.tag) for device in found))
    say(f"{'Device':<{width}}  {'Events':>9}  {'First seen':<16}  Last seen", bold=True)
    for device in found:
        first, last = (local_time(t) or "-" for t in (device.first_seen, device.last_seen))
        mark = "this device" * device.is_this_device or "taken over" * device.is_taken_over
        say(f"{device.tag:<{width}}  {device.events:>9,}  {first:<16}  {last:<16}  {mark}".rstrip())


@devices.command("take-over")
@click.argument("tag")
@click.option("--yes", is_flag=True, help="Do not ask.")
@json_option
@click.pass_context
def take_over(context: click.Context, tag: str, yes: bool, as_json: bool) -> None:
    """Look after a retired device's files, so that purges reach them.

    Only for a device that will never write again: two writers of one file make conflicts.
    """
    with open_memory() as memory:
        device = memory.devices.get(tag)
        if not (yes or device.is_this_device) and sys.stdin.isatty():
            seen = local_time(device.last_seen) or "at an unknown time"
            click.confirm(f"{tag} was last seen {seen}. Is it retired?", abort=True, err=True)
        memory.devices.take_over(tag)
        memory.upkeep()
        device = memory.devices.get(tag)
    if as_json or (context.parent and context.parent.params["as_json"]):
        print_json(device)
    else:
        say(f"This device now looks after the {count(device.files, 'file')} of {tag}.")


@click.command()
@click.option("--fix", is_flag=True, help="Repair what is safe to repair.")
@click.option("--clients", "only_clients", is_flag=True, help="Only list the agents' clients.")
@json_option
@click.pass_context
def doctor(context: click.Context, fix: bool, only_clients: bool, as_json: bool) -> None:
    """Check the folder, indices, locks, clocks, names and clients.

    Without --fix nothing is written to the folder. Exits with 1 only if an error remains.
    """
    with open_memory() as memory:
        clients, findings = memory.clients(), [] if only_clients else memory.doctor(fix=fix)
    if as_json:
        print_json(clients if only_clients else findings)
    elif only_clients:
        _show_clients(clients)
    else:
        _show_clients(clients)
        _show(findings)
    if any(finding.severity == "error" and not finding.fixed for finding in findings):
        context.exit(1)


def _show_clients(clients: list[ClientStatus]) -> None:
    if not clients:
        say("No agent's client was found.")
        return
    say(f"{'Client':<16}{'State':<18}Hook last ran", bold=True)
    for one in clients:
        last_ran = local_time(one.hook_last_ran) or ("never" if one.has_hooks else "it has none")
        say(f"{one.client:<16}{one.state:<18}{last_ran}")


def _show(findings: list[Finding]) -> None:
    for area, group in groupby(findings, key=lambda finding: finding.area):
        listed = list(group)
        say(area.capitalize(), bold=True)
        for finding in listed[:_SHOWN_OF_AN_AREA]:
            place = f"{finding.path}: " if finding.path not in (None, ".") else ""
            say(f"  {'fixed' if finding.fixed else finding.severity:<9}{place}{finding.message}")
            if not finding.fixed:
                say(f"{'':<11}Remedy: {finding.remedy}", dim=True)
        if len(listed) > _SHOWN_OF_AN_AREA:
            say(f"  and {len(listed) - _SHOWN_OF_AN_AREA:,} more: see `pps doctor --json`")
    fixed = sum(finding.fixed for finding in findings)
    fixable = sum(finding.fixable and not finding.fixed for finding in findings)
    summary = count(len(findings), "finding") if findings else "Nothing is wrong"
    summary += f", {fixed:,} fixed" * bool(fixed)
    say(summary + f"; `pps doctor --fix` can repair {fixable:,}" * bool(fixable) + ".")
