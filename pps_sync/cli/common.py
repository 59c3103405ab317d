"""What the commands share: opening the folder, common options, and printing."""

from __future__ import annotations

import os
import re
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

import click

from pps_sync.errors import InvalidInput
from pps_sync.handover.errand import environment

if TYPE_CHECKING:
    from pps_sync.memory import Memory
    from pps_sync.resident.residence import Residence

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
any_namespace_option = click.option("--ns", help="Only this namespace.")
namespace_option = click.option("--ns", default="personal", show_default=True, help="Namespace.")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_chosen_folder: Path | None = None


class Guest(NamedTuple):
    """Another process, whose command this thread of the resident is running."""

    memory: Memory
    streams: dict[str, IO[str]]
    once_delivered: list[Callable[[], None]]
    afterwards: list[Callable[[], None]]  # when the caller has gone


guest: ContextVar[Guest | None] = ContextVar("guest", default=None)


def once_delivered(action: Callable[[], None]) -> None:
    """Run `action` when what was printed so far has reached the process that was asked for it."""
    if hosted := guest.get():
        hosted.once_delivered.append(action)
    else:
        sys.stdout.flush()
        action()


def choose_folder(folder: Path | None) -> None:
    global _chosen_folder
    _chosen_folder = folder


def folder_path() -> Path:
    from pps_sync.home import Home

    folder = _chosen_folder or os.environ.get("PPS_DIR") or Home().settings.folder
    if not folder:
        raise InvalidInput("no folder is chosen; run `pps init DIR`, or give --dir or PPS_DIR")
    return Path(folder)


@contextmanager
def open_memory(*, for_agent: bool = False, home: Path | None = None) -> Iterator[Memory]:
    """The chosen folder. It catches up at the first read, so a write alone is quick."""
    from pps_sync.cli.progress import ProgressDisplay
    from pps_sync.memory import Memory

    if hosted := guest.get():
        yield hosted.memory.for_agent() if for_agent else hosted.memory
        return
    with (
        ProgressDisplay() as progress,
        Memory(
            folder_path(), home=home, catch_up=False, progress=progress, for_agent=for_agent
        ) as memory,
    ):
        yield memory


@contextmanager
def residing(
    *,
    poll: bool = False,
    vectors: bool = True,
    on_change: Callable[[list[str]], None] | None = None,
) -> Iterator[Residence]:
    """For a command that stays: the chosen folder is watched, by this process or the resident."""
    from pps_sync.cli.progress import ProgressDisplay
    from pps_sync.home import Home
    from pps_sync.resident.residence import Residence

    _ = Home().settings  # a fault in them ends the command now; later ones are only reported
    with (
        ProgressDisplay() as progress,
        Residence(
            folder_path(), poll=poll, vectors=vectors, on_change=on_change, progress=progress
        ) as residence,
    ):
        yield residence


def catch_stop_signals() -> list[int]:
    """A list that gains the first Ctrl-C or SIGTERM, so that a command can stop in good order."""
    signals: list[int] = []

    def on_signal(number: int, _: object) -> None:
        signals.append(number)
        signal.signal(number, signal.SIG_DFL)  # a second one ends it at once

    signal.signal(signal.SIGINT, on_signal)
    signal.signal(signal.SIGTERM, on_signal)
    return signals


def text_or_stdin(text: str) -> str:
    """The argument, or for "-" what is piped in, whatever the locale says its encoding is."""
    from pps_sync.formats.text import decode_text

    if text == "-":
        return decode_text(sys.stdin.buffer.read()).text.removesuffix("\n")
    try:
        text.encode()
    except UnicodeEncodeError:  # bytes that the locale could not decode
        return decode_text(os.fsencode(text)).text
    return text


def say(text: str = "", *, bold: bool = False, dim: bool = False) -> None:
    """Print for people. Text from a memory never gets to control the terminal."""
    text = _CONTROL.sub("\ufffd", text)
    if (bold or dim) and sys.stdout.isatty() and not environment().get("NO_COLOR"):
        text = click.style(text, bold=bold or None, dim=dim or None)
    print(text)


def warn(message: str, label: str = "warning") -> None:
    print(f"pps: {label}: {_CONTROL.sub(' ', message)}", file=sys.stderr, flush=True)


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
    """One value a line, so that a million of them need no memory."""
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
    """A note's day, or its time without a zone, shows as it was typed in any time zone."""
    from pps_sync.formats.times import DAY_MS, iso

    if t is None or (t % DAY_MS and not is_zoneless):
        return local_time(t)
    return iso(t)[: 16 if t % DAY_MS else 10].replace("T", " ")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
