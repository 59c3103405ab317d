"""Holds what the commands share: opening the folder, common options, and printing."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pps_sync.cli.free_text import decoded_argument
from pps_sync.cli.reporting import CONTROL_CHARACTER
from pps_sync.cli.reporting import warn as warn

if TYPE_CHECKING:
    from pps_sync.memory import Memory
    from pps_sync.resident.host import Host

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
any_namespace_option = click.option("--ns", help="Only this namespace.")
namespace_option = click.option("--ns", default="personal", show_default=True, help="Namespace.")

_chosen_folder: Path | None = None


def choose_folder(folder: Path | None) -> None:
    global _chosen_folder
    _chosen_folder = folder


def chosen_folder() -> str:
    """Return the folder that --dir or PPS_DIR names, or an empty string."""
    return str(_chosen_folder or os.environ.get("PPS_DIR", ""))


def folder_path() -> Path:
    from pps_sync.home import Home

    return Path(chosen_folder() or Home().default_folder())


@contextmanager
def open_memory(*, for_agent: bool = False) -> Iterator[Memory]:
    """Open the memory folder that --dir, PPS_DIR or the settings name.

    Changed files are not indexed until the first read, so a command that only writes is quick.
    """
    from pps_sync.cli.progress import ProgressDisplay
    from pps_sync.memory import Memory

    with (
        ProgressDisplay() as progress,
        Memory(folder_path(), catch_up=False, progress=progress, for_agent=for_agent) as memory,
    ):
        yield memory


def read(op: str, **arguments: object) -> Any:
    """Run a read from `handlers.READS`, and return its result as plain JSON types.

    It runs in the resident (the shared process that keeps the model loaded) if there is one, and
    otherwise here.
    """
    from pps_sync.home.location import chosen_home
    from pps_sync.resident.client import READ_TIMEOUT, ask

    if reply := ask(chosen_home(), chosen_folder(), op, arguments, timeout=READ_TIMEOUT):
        for warning in reply.warnings:
            warn(warning)
        return reply.result
    import msgspec

    from pps_sync.cli.handlers import READS

    with open_memory() as memory:
        return msgspec.to_builtins(READS[op](memory, **arguments))


@contextmanager
def residing(
    *,
    poll: bool = False,
    vectors: bool = True,
    on_change: Callable[[list[str]], None] | None = None,
) -> Iterator[Host]:
    """Keep the chosen folder's indices up to date while a long-running command runs.

    This process watches the folder for changes, unless another process already does.
    """
    from pps_sync.cli.handlers import open_host
    from pps_sync.cli.progress import ProgressDisplay
    from pps_sync.home import Home

    # Read the settings now, so that invalid ones stop the command at start-up. Once the watcher is
    # running, it only logs such an error.
    _ = Home().settings
    with (
        ProgressDisplay() as progress,
        open_host(
            folder_path(), poll=poll, vectors=vectors, on_change=on_change, progress=progress
        ) as host,
    ):
        yield host


def catch_stop_signals() -> list[int]:
    """Catch Ctrl-C and SIGTERM, and return a list to which the signal's number will be added.

    A command polls the list so that it can shut down cleanly.
    """
    signals: list[int] = []

    def on_signal(number: int, _: object) -> None:
        signals.append(number)
        signal.signal(number, signal.SIG_DFL)  # a second signal ends the process at once

    signal.signal(signal.SIGINT, on_signal)
    signal.signal(signal.SIGTERM, on_signal)
    return signals


def warn_of_secret(text: str, advice: str = "`pps doctor` shows how to purge it.") -> None:
    """Warn if a text that the user has just saved seems to hold a secret, without printing it."""
    from pps_sync.formats.credentials import MASK, find_secrets
    from pps_sync.home import Home

    if (found := find_secrets(text)) and Home().settings.mask_credentials:
        before = text[: found[0].start].rpartition("\n")[2][-40:]
        warn(f'this seems to hold a password or key ("{before}{MASK}"), saved as typed. {advice}')


@contextmanager
def saving(text: str) -> Iterator[str]:
    """Yield the text that a command is to save, reading it from stdin if the argument is "-".

    After the block has saved it, print a warning if it seems to contain a password or key.
    """
    yield (text := text_or_stdin(text))
    warn_of_secret(text)


def text_or_stdin(text: str) -> str:
    """Return the argument, or stdin if it is "-". The encoding is detected, ignoring the locale."""
    from pps_sync.formats.text import decode_text

    if text == "-":
        return decode_text(sys.stdin.buffer.read()).text.removesuffix("\n")
    return decoded_argument(text)


def say(text: str = "", *, bold: bool = False, dim: bool = False) -> None:
    """Print a line of human-readable output.

    Control characters are replaced, so that stored text cannot send escape sequences to the
    terminal.
    """
    text = CONTROL_CHARACTER.sub("\ufffd", text)
    if (bold or dim) and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        text = click.style(text, bold=bold or None, dim=dim or None)
    print(text)


def print_json(value: object) -> None:
    import msgspec

    print(msgspec.json.format(msgspec.json.encode(value), indent=2).decode())


def print_result(value: object, text: str, as_json: bool) -> None:
    """Print `value` if --json was given, and otherwise `text`."""
    if as_json:
        print_json(value)
    else:
        say(text)


def print_json_array(values: Iterable[object]) -> None:
    """Print a JSON array with one value on each line, without holding it all in memory."""
    import msgspec

    opening = "["
    for value in values:
        sys.stdout.write(f"{opening}\n{msgspec.json.encode(value).decode()}")
        opening = ","
    print("[]" if opening == "[" else "\n]")


def local_time(t: int | None) -> str:
    from datetime import UTC, datetime

    if t is None:
        return ""
    try:
        return datetime.fromtimestamp(t / 1000, UTC).astimezone().strftime("%Y-%m-%d %H:%M")
    except (OverflowError, OSError, ValueError):
        return str(t)


def note_time(t: int | None, is_zoneless: bool = False) -> str:
    """Format a note's time. A date, or a time without a zone, is shown as it was typed."""
    from pps_sync.formats.times import DAY_MS, iso

    if t is None or (t % DAY_MS and not is_zoneless):
        return local_time(t)
    return iso(t)[: 16 if t % DAY_MS else 10].replace("T", " ")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
