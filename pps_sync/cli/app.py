"""Builds the top-level `pps` command, which imports each subcommand only when it is needed."""

import os
import sys
from importlib import import_module
from pathlib import Path

import click

from pps_sync.cli import common
from pps_sync.cli.reporting import run_reporting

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
# The key in click's `Context.meta` that makes the help list every command.
_LISTS_ALL = "pps.lists_all"
# Words that people try as commands, listed under the command that does what they want.
_SYNONYMS = {
    "forget --purge": ("purge", "erase", "wipe"),
    "forget": ("delete", "remove", "rm", "hide", "drop"),
    "forget --undo": ("undo", "unforget"),
    "remember": ("add", "save"),
    "remember --replaces": ("edit", "correct", "replace"),
    "lessons": ("list", "ls", "rules"),
    "search": ("find", "query", "grep"),
    "setup": ("install", "connect"),
    "setup --remove": ("uninstall", "disconnect"),
    "doctor": ("check",),
    "doctor --fix": ("fix", "repair"),
    "config": ("settings",),
    "ui": ("web", "browse"),
    "--version": ("version",),
}


def _no_such_command(word: str, names: list[str]) -> str:
    """Return the error for an unknown command, suggesting commands of similar meaning or
    spelling.
    """
    from difflib import get_close_matches

    meant = [command for command, words in _SYNONYMS.items() if word.lower() in words]
    meant = meant or get_close_matches(word.lower(), names, 3, 0.75)
    hint = f" Did you mean {' or '.join(f'`pps {one}`' for one in meant)}?" if meant else ""
    return f"No such command {word!r}.{hint} `pps help --all` lists every command."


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
            ctx.fail(_no_such_command(args[0], names))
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
        # Handle Ctrl-C here, since click would report it as an ordinary failure.
        except KeyboardInterrupt:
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


def run() -> int:
    """Run the command line, and return its exit status."""
    # On Windows, click expands variables and wildcards in arguments by default. Turn that off,
    # since it would replace `$TOKEN` in a text to be saved with the variable's value.
    status = run_reporting(lambda: pps(prog_name="pps", windows_expand_args=False))
    return 1 if status == 2 and _is_meant_as_hook(sys.argv[1:]) else status


def _is_meant_as_hook(args: list[str]) -> bool:
    """Return whether this failed command was probably run as a client's hook.

    A client erases the user's prompt if a hook exits with 2, so the caller must avoid that status.
    A hook's command can fail before reaching `pps hook` if a bad option comes before the word
    `hook`, or if Claude Code runs `pps` without the `args` in its settings.
    """
    if not args:
        return "CLAUDE_PROJECT_DIR" in os.environ
    return "hook" in args[:3] and args[0].startswith("-")
