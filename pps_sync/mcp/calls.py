"""Runs one MCP tool call against an open Memory."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from pps_sync.errors import InvalidInput, PpsError
from pps_sync.formats.json_lines import scrubbed
from pps_sync.formats.text import scrub
from pps_sync.mcp.server import load_tools, unexpected
from pps_sync.mcp.tool import Context

if TYPE_CHECKING:
    from pps_sync.memory import Memory

_PARTIAL = "This answer is partial: the memory is still being indexed. Ask again in a moment."
# These tools only remove things, so they are allowed even in a project that the user has excluded
# from memory.
_ONLY_REMOVE = (
    "forget",
    "anchor_delete",
    "crystal_delete",
    "texture_delete",
    "inventory_delete",
    "delete_space",
)
# These tools write for the project in their `path` argument, so check whether the user has excluded
# that project from memory.
_BY_PATH = ("learn_codebase_intelligence", "contribute_insights")


def call_tool(memory: "Memory", call: dict[str, Any]) -> tuple[list[str], bool]:
    """Run a tool, and return the texts for the model and whether the call failed."""
    tool = load_tools(core=call["core"])[call["name"]]
    context = Context(memory, call["ns"], call["directory"])
    try:
        arguments = scrubbed(call["arguments"])
        if not tool.read_only and tool.name not in _ONLY_REMOVE:
            _check_not_excluded(
                context, arguments.get("path" if tool.name in _BY_PATH else "project")
            )
        text, is_error = tool.call(context, arguments), False
    except PpsError as error:
        text, is_error = scrub(str(error)), True
    except Exception as error:
        return [unexpected(tool.name, error)], True
    return [text, *[_PARTIAL] * memory.is_partial], is_error


def _check_not_excluded(context: Context, project: object) -> None:
    """Refuse a write made in a directory, or for a project, that the user excluded from memory."""
    named: list[Path | str] = [project] if isinstance(project, str) and project.strip() else []
    if any(context.memory.projects.is_excluded(one) for one in [Path(context.directory), *named]):
        raise InvalidInput(
            "Nothing was saved: the user keeps this project out of the memory, with the setting "
            "capture_exclude or a .ppsexclude file. Do not save it in another way."
        )
