"""Assembles the commands, and turns every failure into a message and an exit status."""

import logging
import os
import sys
from importlib import import_module
from pathlib import Path

import click

from pps_sync.cli import common
from pps_sync.cli.handing import use_utf8
from pps_sync.errors import InvalidInput, LockHeld, PpsError

# What `pps --help` shows: the commands of everyday use, by what a person wants to do.
_EVERYDAY = {
    "Get started": {
        "init": "Choose the folder that holds your memory.",
        "setup": "Connect Claude Code, Codex and other agents to it.",
        "import": "Bring in earlier conversations, notes or another memory.",
    },
    "See what your agents know": {
        "lessons": "List the rules, decisions and facts that they are told.",
        "search": "Find something in lessons, conversations and notes.",
        "told": "Show what an agent was told, and why.",
        "ui": "Browse and correct it all in a local web page.",
    },
    "Correct it": {
        "remember": "Save a rule or a decision, or replace one.",
        "forget": "Hide something on every device, or erase it for good.",
    },
    "Keep it working": {
        "status": "Show projects, lessons, connected agents and what waits.",
        "doctor": "Find what is wrong, and say how to fix it.",
        "backup": "Save the whole folder as one archive.",
    },
}

# Every command, by its heading in `pps help --all` and then by its module. Only the module of the
# command being run is imported, since start-up time counts.
_SECTIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "Set up": {
        "setting_up": ("init", "config", "completion"),
        "clients": ("setup",),
        "service": ("service",),
        "importing": ("import",),
        "app": ("help",),
    },
    "Write and find": {
        "remembering": ("remember", "lessons", "remembered", "told"),
        "log": ("log",),
        "note": ("note",),
        "searching": ("search", "related", "show", "links"),
        "ui": ("ui",),
        "sql": ("sql",),
        "forgetting": ("forget",),
    },
    "Keep it working": {
        "status": ("status",),
        "indexing": ("index", "rebuild", "watch"),
        "health": ("devices", "doctor"),
        "conflicts": ("conflicts",),
        "history": ("history",),
        "locking": ("lock",),
        "backups": ("backup", "restore", "export"),
    },
    "An agent's memory": {
        "agents": ("mcp", "recall"),
        "hook": ("hook",),
        "reflecting": ("reflect", "facts"),
        "entity": ("entity",),
        "turns": ("turns",),
        "summary": ("summary",),
        "crystal": ("crystal",),
        "anchor": ("anchor",),
        "texture": ("texture",),
        "inventory": ("inventory", "space"),
        "projects": ("learn", "project"),
    },
}
COMMANDS = {module: names for section in _SECTIONS.values() for module, names in section.items()}
_LISTS_ALL = "pps.lists_all"  # a key in click's `Context.meta`


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in COMMANDS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in COMMANDS.items():
            if cmd_name in names:
                found = vars(import_module(f"pps_sync.cli.{module}")).values()
                return next(c for c in found if isinstance(c, click.Command) and c.name == cmd_name)
        return None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if close := get_close_matches(args[0], names, 1, 0.75):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {close[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if not ctx.meta.get(_LISTS_ALL):
            for title, summaries in _EVERYDAY.items():
                with formatter.section(title):
                    formatter.write_dl([(f"{name:8}", text) for name, text in summaries.items()])
            formatter.write_paragraph()
            formatter.write_text(
                "`pps help COMMAND` explains one. `pps help --all` lists them all."
            )
            return
        for title, modules in _SECTIONS.items():
            names = [name for names in modules.values() for name in names]
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:10}", c.get_short_help_str(200)) for c in commands])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # click would report it as a plain failure
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder. Else PPS_DIR, else the one from `pps init`.",
)
@click.version_option(package_name="pps-sync", prog_name="pps-sync")
def pps(folder: Path | None) -> None:
    """Long-term memory for agents and people, as plain files in a synced folder."""
    common.choose_folder(folder)


@click.command("help")
@click.argument("words", metavar="[COMMAND]...", nargs=-1)
@click.option("--all", "lists_all", is_flag=True, help="List every command.")
@click.pass_context
def show_help(context: click.Context, words: tuple[str, ...], lists_all: bool) -> None:
    """Explain a command, or list the commands."""
    context = context.find_root()
    context.meta[_LISTS_ALL] = lists_all
    for word in words:
        if isinstance(group := context.command, click.Group):
            name, command, _ = group.resolve_command(context, [word])
            context = click.Context(command or group, parent=context, info_name=name)
    click.echo(context.get_help())


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        common.warn(self.format(record))


def main() -> None:
    if os.name == "posix" and sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        # Synced names are UTF-8 whatever this device's locale says.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-m", "pps_sync", *sys.argv[1:]])
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # one thread starts sooner than many
    status = _run()
    sys.exit(1 if status == 2 and _is_meant_as_hook(sys.argv[1:]) else status)


def _is_meant_as_hook(args: list[str]) -> bool:
    """Whether 2 would erase a prompt: `hook` follows a bad option, or a client dropped `args`."""
    if not args:
        return "CLAUDE_PROJECT_DIR" in os.environ
    return "hook" in args[:3] and args[0].startswith("-")


def _run() -> int:
    use_utf8()
    logger = logging.getLogger("pps_sync")
    logger.addHandler(_Warnings())
    logger.propagate = False
    is_debugging = bool(os.environ.get("PPS_DEBUG"))
    logger.setLevel(logging.DEBUG if is_debugging else logging.WARNING)
    try:
        pps(prog_name="pps", windows_expand_args=False)  # or `$TOKEN` in a text becomes its value
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if is_debugging:
            raise
        common.warn(_describe(error), label="error")
        return _exit_status(error)
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, PpsError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}; check the path, its access and the free space"
    return f"unexpected {type(error).__name__}: {error}; run again with PPS_DEBUG=1 and report it"


def _exit_status(error: Exception) -> int:
    return 2 if isinstance(error, InvalidInput) else 3 if isinstance(error, LockHeld) else 1
