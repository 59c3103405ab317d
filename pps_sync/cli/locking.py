"""Defines `pps lock`, with acquire, release, status and run."""

from __future__ import annotations

import os
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import (
    json_option,
    local_time,
    open_memory,
    print_json,
    print_result,
    say,
    warn,
)

if TYPE_CHECKING:
    from pps_sync.folder.locks.survey import LockClaim

_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT")
_PASSED_ON = (*_FROM_THE_KEYBOARD, "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_STATES = {
    None: "live",
    "expired": "stale: not renewed in time",
    "unchanged": "stale: seen unchanged for too long",
    "dead": "stale: its process has ended",
    "released": "stale: already released",
    "copy": "ignored: a conflict copy",
    "unreadable": "ignored: unreadable or partly delivered",
}

_context_option = click.option("--context", default="", help="What the lock is for.")
_wait_option = click.option(
    "--wait", type=float, default=0, metavar="SECONDS", help="Keep trying for this long."
)


@click.group()
def lock() -> None:
    """Lock a namespace, so that two devices or processes do not do the same job.

    Exits with 3 if another device or process holds the lock.
    """


@lock.command()
@click.argument("ns")
@_context_option
@click.option("--renew", is_flag=True, help="Extend this device's claim, if it has one.")
@_wait_option
@json_option
def acquire(ns: str, context: str, renew: bool, wait: float, as_json: bool) -> None:
    """Hold a namespace's lock until it is released or expires."""
    with open_memory() as memory:
        claim = memory.locks.acquire(ns, context, renew=renew, wait=wait)
    print_result(claim, f"{ns} is locked by {claim.device}", as_json)


@lock.command()
@click.argument("ns")
@json_option
def release(ns: str, as_json: bool) -> None:
    """Release this device's lock on a namespace. Other devices' lock files are left alone."""
    with open_memory() as memory:
        released = memory.locks.release(ns)
        holder = memory.locks.status(ns).holder
    if as_json:
        print_json({"ns": ns, "released": released, "holder": holder})
        return
    say(f"released {ns}" if released else f"this device has no claim on {ns}")
    if holder:
        say(_headline(holder))


@lock.command()
@click.argument("ns", required=False)
@json_option
def status(ns: str | None, as_json: bool) -> None:
    """Show who holds the lock of one namespace, or of each. Every device's claim is listed."""
    with open_memory() as memory:
        found = memory.locks.status(ns)
    if as_json:
        print_json(found)
        return
    for holder in found.holders.values():
        say(_headline(holder), bold=True)
    if not found.holders:
        say(f"{ns or 'every namespace'} is free", bold=True)
    for claim in found.claims:
        state = f"lost: {claim.lost_to} claimed it first" if claim.lost_to else _STATES[claim.why]
        parts = (claim.path, claim.device, local_time(claim.t), state, claim.context)
        say("  " + "  ".join(filter(None, parts)), dim=not claim.live or bool(claim.lost_to))


@lock.command()
@click.argument("ns")
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
@_context_option
@_wait_option
def run(ns: str, command: tuple[str, ...], context: str, wait: float) -> None:
    """Hold the lock while a command runs: pps lock run NS -- COMMAND.

    Signals are forwarded to the command, and pps exits with the command's status.
    """
    # `context` says what the lock is for, and is written to a lock file that syncs to other
    # devices. So by default use only the program's name, since its arguments may hold secrets.
    context = context or os.path.basename(command[0])
    with open_memory() as memory, memory.locks.hold(ns, context, wait):
        exit_status = _run_to_its_end(command)
    sys.exit(exit_status)


def _headline(holder: LockClaim) -> str:
    since = "" if holder.since is None else f" since {local_time(holder.since)}"
    return f"{holder.ns} is locked by {holder.device}{' (this device)' * holder.ours}{since}"


def _run_to_its_end(command: tuple[str, ...]) -> int:
    import subprocess

    from pps_sync.home.programs import popen_args

    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, _frame: object) -> None:
        if child is None:
            early.append(number)
        elif not (signal.Signals(number).name in _FROM_THE_KEYBOARD and _shares_the_keyboard()):
            child.send_signal(number)

    for name in _PASSED_ON:
        # A signal that is ignored already, as under nohup, stays ignored for the child too.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, pass_on)
    try:
        child = subprocess.Popen(popen_args(command), close_fds=False)
    except OSError as error:
        warn(f"cannot run {command[0]!r} ({error.strerror}); check its name and rights", "error")
        return 127 if isinstance(error, FileNotFoundError) else 126
    for number in early:
        child.send_signal(number)
    code = child.wait()
    return code if code >= 0 else 128 - code


def _shares_the_keyboard() -> bool:
    """Return whether the child gets Ctrl-C straight from the terminal, and so needs no relay."""
    if sys.platform == "win32":
        return True
    with suppress(OSError):
        return os.tcgetpgrp(0) == os.getpgrp()
    return False
