"""Assembles the commands, and turns every failure into a message and an exit status."""

import io
import logging
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from pps_sync.cli import common
from pps_sync.errors import InvalidInput, PpsError

# Only the module of the command being run is imported: start-up time counts.
COMMANDS = {
    "setting_up": ("init", "config"),
    "indexing": ("index", "rebuild", "watch", "status"),
    "searching": ("search", "show", "links"),
    "log": ("log",),
}


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"pps-sync {version('pps-sync')}")
        raise typer.Exit


def _options(
    folder: Annotated[
        Path | None,
        typer.Option("--dir", help="The folder. Else PPS_DIR, else the one from `pps init`."),
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Long-term memory for agents and people, as plain files in a synced folder."""
    common.choose_folder(folder)


def build_app(command: str | None = None) -> typer.Typer:
    """The application with every command, or at least with the one named."""
    needed = [module for module, names in COMMANDS.items() if command in names]
    app = typer.Typer(
        name="pps",
        no_args_is_help=True,
        add_completion=not needed,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for module in needed or COMMANDS:
        app.add_typer(import_module(f"pps_sync.cli.{module}").app)
    return app


def _command_in(arguments: list[str]) -> str | None:
    while arguments and arguments[0].startswith("--dir"):
        arguments = arguments[1 if "=" in arguments[0] else 2 :]
    return arguments[0] if arguments else None


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        common.warn(self.format(record))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # whatever the locale, JSON is UTF-8
            stream.reconfigure(encoding="utf-8", errors="replace")
    logger = logging.getLogger("pps_sync")
    logger.addHandler(_Warnings())
    logger.propagate = False
    is_debugging = bool(os.environ.get("PPS_DEBUG"))
    logger.setLevel(logging.DEBUG if is_debugging else logging.WARNING)
    try:
        build_app(_command_in(sys.argv[1:]))(prog_name="pps")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if is_debugging:
            raise
        common.warn(_describe(error), label="error")
        sys.exit(_exit_status(error))


def _describe(error: Exception) -> str:
    if isinstance(error, PpsError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}; check the path, its access and the free space"
    return f"unexpected {type(error).__name__}: {error}; run again with PPS_DEBUG=1 and report it"


def _exit_status(error: Exception) -> int:
    return 2 if isinstance(error, InvalidInput) else 1
