"""Defines `pps devices` and `pps doctor`."""

from __future__ import annotations

import sys
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import count, json_option, local_time, open_memory, print_json, say

if TYPE_CHECKING:
    from pps_sync.health.checks import Finding
    from pps_sync.health.clients import ClientStatus
    from pps_sync.health.secrets import Occurrence
    from pps_sync.upkeep.forgetting import Forgotten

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
    """Take over a retired device's files. This device can then rewrite them, so that purges can
    erase text there.

    Use this only for a device that will never write again. If two devices write one file, the sync
    tool makes conflict copies.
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
@click.option(
    "--purge-secrets",
    is_flag=True,
    help="Purge the events and facts that hold a secret. Cannot be undone.",
)
@click.option("--clients", "only_clients", is_flag=True, help="Only list the agents' clients.")
@json_option
@click.pass_context
def doctor(
    context: click.Context, fix: bool, purge_secrets: bool, only_clients: bool, as_json: bool
) -> None:
    """Check the folder, indices, locks, clocks, names and clients, and look for stored secrets.

    Without --fix nothing is written to the folder, unless you choose to purge secrets. On a
    terminal, you are asked whether to purge each secret that is found. Exits with 1 only if an
    error remains.
    """
    asks = sys.stdin.isatty() and sys.stderr.isatty()
    if purge_secrets:
        _purge_secrets(asks=asks)
    with open_memory() as memory:
        clients, findings = memory.clients(), [] if only_clients else memory.doctor(fix=fix)
    if as_json:
        print_json(clients if only_clients else findings)
    elif only_clients:
        _show_clients(clients)
    else:
        _show_clients(clients)
        _show(findings)
        is_logged = any(one.area == "secrets" and one.severity == "warning" for one in findings)
        offers = is_logged and asks and not purge_secrets
        if offers and click.confirm("Go through the secrets, to purge them?", err=True):
            _purge_secrets(asks=True)
    if any(finding.severity == "error" and not finding.fixed for finding in findings):
        context.exit(1)


def _purge_secrets(*, asks: bool) -> None:
    """Purge the events and facts that hold each stored secret. People's notes are not changed."""
    purged: set[str] = set()
    with open_memory() as memory:
        for secret in memory.stored_secrets():
            logged = [one for one in secret.occurrences if one.id and one.id not in purged]
            if not logged:
                continue
            confirm = partial(_confirm_purge, logged[0]) if asks else None
            forget = partial(memory.forget, purge=True, confirm=confirm)
            if secret.is_distinctive:
                results = [forget(text=secret.value)]
            else:  # The secret is an ordinary word that other records may use, so purge only by id.
                results = [forget(id) for id in dict.fromkeys(one.id for one in logged)]
            purged.update(id for done in results if not done.dry_run for id in done.ids)
    advice = " Change each secret where it is used: backups may still hold it." * bool(purged)
    click.echo(f"Purged {count(len(purged), 'record')}.{advice}", err=True)


def _confirm_purge(first: Occurrence, plan: Forgotten) -> bool:
    """Ask whether to run a purge. Only ids and paths are shown, since the texts hold the secret."""
    lines = [f"A secret is in {first.path}, line {first.line}. `pps show ID` shows a record."]
    lines += [f"  would purge {record.id} ({record.kind})" for record in plan.records]
    lines += [f"  would change {cut.path}" for cut in plan.cuts]
    for line in lines:
        click.echo("".join(filter(str.isprintable, line)), err=True)
    return click.confirm("Purge for good?", err=True)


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
