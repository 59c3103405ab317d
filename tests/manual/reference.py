"""Writes docs/reference/ from the code: `make reference`."""

import inspect
import json
from importlib import import_module
from pathlib import Path

import click

from pps_sync.cli.app import pps
from pps_sync.home.settings import describe_settings
from pps_sync.mcp.tool import Tool
from pps_sync.mcp.tools import GROUPS

PLACE = Path(__file__).parents[2] / "docs" / "reference"
NOTICE = "<!-- Written by `make reference`; change the code, not this page. -->"
_IMPLIED = ("[OPTIONS]", "COMMAND [ARGS]...")


def every_command(command=pps, parent=None, name="pps"):
    """Yields a context for each command and subcommand, in the order of `--help`."""
    context = click.Context(command, parent=parent, info_name=name)
    yield context
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            found = command.get_command(context, child)
            if not found.hidden:
                yield from every_command(found, context, child)


def commands_page():
    lines = [
        "# Commands",
        NOTICE,
        "`pps --dir DIR COMMAND` names the folder. `--json` prints UTF-8 JSON; progress and "
        "warnings go to\nstderr. The exit status is 0 for done (even with problems in single "
        "files), 1 for failed, 2 for\nwrong usage and 3 for a lock that is held.",
    ]
    for context in list(every_command())[1:]:
        command = context.command
        options = [p for p in command.params if isinstance(p, click.Option)]
        usage = [p for p in command.collect_usage_pieces(context) if p not in _IMPLIED]
        usage += ["[--json]" for option in options if "--json" in option.opts]
        level = "##" if context.parent.parent is None else "###"
        lines += [f"{level} `{' '.join([context.command_path, *usage])}`"]
        lines += [_prose(command.help or "")]
        records = [p.get_help_record(context) for p in options if "--json" not in p.opts]
        rows = [(f"`{flags}`", text) for flags, text in filter(None, records)]
        if rows:
            lines += [_table(("Option", "Meaning"), rows)]
    return "\n\n".join(lines) + "\n"


def tools_page():
    lines = [
        "# MCP tools",
        NOTICE,
        "Each heading is a [group](../guide/agents.md#the-tools) that can be switched off. "
        "Arguments in bold are\nrequired. Every tool accepts PPS's `token` and ignores it.",
    ]
    for group in GROUPS:
        found = vars(import_module(f"pps_sync.mcp.tools.{group}")).values()
        rows = [
            (f"`{tool.name}`", _arguments(tool.schema), _effect(tool), tool.description)
            for tool in found
            if isinstance(tool, Tool)
        ]
        lines += [f"## {group}", _table(("Tool", "Arguments", "Effect", "Description"), rows)]
    return "\n\n".join(lines) + "\n"


def settings_page():
    rows = [
        (
            f"`{setting.name}`",
            "unset" if setting.default is None else f"`{json.dumps(setting.default)}`",
            setting.description.replace("<", "&lt;"),
        )
        for setting in describe_settings()
    ]
    introduction = (
        "Settings belong to one device and never sync. `pps config KEY VALUE` changes one, and\n"
        "`pps config KEY --unset` restores its default."
    )
    table = _table(("Setting", "Default", "Meaning"), rows)
    return "\n\n".join(["# Settings", NOTICE, introduction, table]) + "\n"


PAGES = {"commands.md": commands_page, "tools.md": tools_page, "settings.md": settings_page}


def _prose(help_text):
    """Click leaves a paragraph that starts with \\b as it is: here, a code block."""
    paragraphs = inspect.cleandoc(help_text).split("\n\n")
    return "\n\n".join(f"```{p[1:]}\n```" if p.startswith("\b") else p for p in paragraphs)


def _arguments(schema):
    def one(name, part):
        if name in schema["required"]:
            return f"**{name}**"
        return f"{name}={json.dumps(part['default'])}" if "default" in part else name

    return ", ".join(one(name, part) for name, part in schema["properties"].items())


def _effect(tool):
    return "reads" if tool.read_only else "replaces or removes" if tool.destructive else "writes"


def _table(header, rows):
    def line(cells):
        return "| " + " | ".join(" ".join(c.split()).replace("|", "\\|") for c in cells) + " |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


if __name__ == "__main__":
    for file_name, page in PAGES.items():
        (PLACE / file_name).write_text(page(), encoding="utf-8")
